"""How many cases lie behind the mean that each score has in each class."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from bnkit.families.scores import Scores
from bnkit.learning.objective import Objective
from bnkit.network.layout import Layout


class Sizes(NamedTuple):
    """Each is shaped (combinations of the parents' states, scores), and adds up over rows."""

    counts: np.ndarray  # the sum of the cases' weighted shares
    squares: np.ndarray  # the sum of their squares

    @property
    def effective(self) -> np.ndarray:
        """How many cases with equal shares would hide each other as well."""
        return np.square(self.counts) / (self.squares + 1e-300)


def score_families(layout: Layout) -> Iterator[tuple[int, Scores]]:
    """The families that read scores by their densities, each with its place among all."""
    for place, family in enumerate(layout.families):
        if isinstance(family, Scores) and family.scores:
            yield place, family


def class_sizes(layout: Layout, place: int, point: np.ndarray, objective: Objective) -> Sizes:
    """For the family at a place. Rows that are on a cluster are counted there."""
    if (evidence := objective.evidence) is None:
        parts = cast(Any, objective.batch).each(partial(class_sizes, layout, place, point))
        return Sizes(*np.sum(parts, axis=0))
    family = objective.families[place]
    assert isinstance(family, Scores)
    batch, seen = evidence.batch(layout, family.scope, objective.families), family.seen
    shares = np.nan_to_num(batch.posteriors(point[None])).T
    variances = evidence.weights if objective.variances is None else objective.variances[0]
    return Sizes((shares * evidence.weights) @ seen, (np.square(shares) * variances) @ seen)
