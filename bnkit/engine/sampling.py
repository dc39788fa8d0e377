"""Draw from a network, with likelihood weighting where there is evidence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from bnkit.engine.propagation import log
from bnkit.engine.structure import Structure


def sample(
    structure: Structure,
    tables: np.ndarray,
    order: Sequence[int],
    n: int,
    rng: np.random.Generator,
    likelihoods: Mapping[int, np.ndarray] | None = None,
    own_tables: Mapping[int, np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """States shaped (variables, n), drawn in `order`, parents first, and their log weights.

    own_tables: for some variables, a table for each of the n cases, stacked on a first axis.
    """
    states, log_weights = np.zeros((len(structure.sizes), n), np.int16), np.zeros(n)
    for variable in order:
        own = (own_tables or {}).get(variable)
        rows = np.zeros(n, np.intp) if own is None else np.arange(n)
        for parent in structure.parents[variable]:
            rows = rows * structure.sizes[parent] + states[parent]
        table = structure.table(tables, variable) if own is None else own
        table = table.reshape(-1, structure.sizes[variable])
        if likelihoods and variable in likelihoods:
            table = table * likelihoods[variable]
            log_weights += log(table.sum(axis=1))[rows]
        *steps, totals = table.cumsum(axis=1).T
        chances = rng.random(n) * totals[rows]
        for step in steps:
            states[variable] += chances >= step[rows]
    return states, log_weights
