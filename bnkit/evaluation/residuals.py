"""Bivariate residuals: pairs of recorded nodes that go together otherwise than the model says."""

from collections.abc import Iterable, Iterator
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import block_diag
from scipy.special import chdtrc

from bnkit.discretize.continuous import Continuous
from bnkit.network.evidence.records import Records
from bnkit.network.network import Network

MAX_NODES = 300
_SLICES = 3
_BLOCK_CELLS = 2**18  # codes that are counted at once
_SCALINGS = 8  # of the expected table to the observed margins


class _Outcomes(NamedTuple):
    variable: int
    codes: np.ndarray  # each row's outcome, or -1
    matrix: np.ndarray  # P(outcome | level)


def bivariate_residuals(model: Network, records: Records) -> pd.DataFrame:
    """Pearson's X² for each pair's two-way table, largest evidence first.

    `residual` is X² over its degrees of freedom. The expected table is scaled to the observed
    margins, so only the association is tested; `p` is conservative, since the model was fitted.
    Two scores of one correlated domain are not compared.
    """
    names = [name for name in model.numbers if name in records][:MAX_NODES]
    outcomes = [_outcomes(model, records, name) for name in names]
    rows = [row for found in _pairs(model, records, names, outcomes) for row in found]
    frame = pd.DataFrame(rows, columns=["first", "second", "residual", "df", "p"])
    return frame.sort_values(["p", "residual"], ascending=[True, False], ignore_index=True)


def _pairs(
    model: Network, records: Records, names: list[str], outcomes: list[_Outcomes]
) -> Iterator[Iterable[tuple[object, ...]]]:
    """Each node with all the later ones, whose tables are stacked."""
    if len(names) < 2:
        return
    codes, sizes = (
        np.array([o.codes for o in outcomes]),
        np.array([len(o.matrix) for o in outcomes]),
    )
    matrix = block_diag([each.matrix for each in outcomes], "csr")
    levels = np.r_[tuple(model.structure.spans[each.variable] for each in outcomes)]
    heads = [next((p for p in model[n].parents if model[p].is_correlated), n) for n in names]
    domains, variances = np.array(heads), records.variances
    for place, first in enumerate(outcomes[:-1]):
        later = slice(place + 1, None)
        expected = (matrix @ _joints(model, first)[levels])[sizes[: place + 1].sum() :]
        observed = _counts(first, codes[later], sizes[later], records.weights)
        statistics, dfs, cases = _pearson(observed, expected, sizes[later])
        if not np.array_equal(variances, records.weights):  # the design effect
            squares = _totals(_counts(first, codes[later], sizes[later], variances), sizes[later])
            statistics /= np.maximum(squares.sum(axis=1) / (cases + 1e-300), 1)
        kept = (dfs > 0) & (domains[later] != domains[place])
        statistics, dfs, seconds = statistics[kept], dfs[kept], compress(names[later], kept)
        figures = (statistics / dfs).tolist(), dfs.tolist(), chdtrc(dfs, statistics).tolist()
        yield zip(repeat(names[place]), seconds, *figures)


def _counts(
    first: _Outcomes, codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Shaped (the other nodes' outcomes in turn, the first's outcomes)."""
    width, starts = len(first.matrix) + 1, np.append(0, np.cumsum(sizes + 1))  # blanks go first
    counts, step = np.zeros(starts[-1] * width), max(_BLOCK_CELLS // len(codes), 1)
    for rows in (slice(start, start + step) for start in range(0, len(weights), step)):
        cells = (codes[:, rows] + (starts[:-1, None] + 1)) * width + first.codes[rows] + 1
        counts += np.bincount(cells.ravel(), np.tile(weights[rows], len(codes)), len(counts))
    return np.delete(counts.reshape(-1, width)[:, 1:], starts[:-1], axis=0)


def _outcomes(model: Network, records: Records, name: str) -> _Outcomes:
    if name in records.states:
        return _Outcomes(model.number(name), records.states[name], model.readers[name].certainties)
    scale = model.scales[name]
    edges = scale.slices(_SLICES)
    positions = scale.axis.position(records.numbers(name), records.scores)
    if isinstance(scale, Continuous):
        low, high = scale.ends(*records.bounds(name), records.scores)
        edges = np.unique([_clear_of(edge, low, high) for edge in edges])
    codes = np.where(np.isnan(positions), -1, edges[1:-1].searchsorted(positions))
    return _Outcomes(model.number(name), codes, scale.within(edges[:-1], edges[1:]))


def _clear_of(edge: float, low: np.ndarray, high: np.ndarray) -> float:
    """An edge moved out of any floor, bound or rounding, whose cases could lie on either side."""
    if not (across := (low < edge) & (edge < high)).any():
        return edge
    end = min(low[across].min(), high[across].max(), key=lambda end: abs(end - edge))
    return float(end)


def _joints(model: Network, outcomes: _Outcomes) -> np.ndarray:
    """P(level, outcome) for every level of every node, shaped (levels, outcomes)."""
    run = model.given_each(outcomes.variable, outcomes.matrix)
    return (run.beliefs * np.exp(run.log_evidence))[:, :, 0]


def _totals(stacked: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The sums down the columns of each of some stacked tables."""
    return np.add.reduceat(stacked, np.cumsum(sizes) - sizes)


def _pearson(
    observed: np.ndarray, expected: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each stacked table's X², degrees of freedom and cases. Empty margins count for nothing."""
    rows, columns = observed.sum(axis=1, keepdims=True), _totals(observed, sizes)
    expected = (expected + 1e-12) * (columns > 0).repeat(sizes, axis=0)
    for _ in range(_SCALINGS):
        expected *= rows / (expected.sum(axis=1, keepdims=True) + 1e-300)
        expected *= (columns / (_totals(expected, sizes) + 1e-300)).repeat(sizes, axis=0)
    parts = np.square(observed - expected) / np.maximum(expected, 0.5)
    n_rows, n_columns = _totals(1 * (rows[:, 0] > 0), sizes), (columns > 0).sum(axis=1)
    dfs = (n_rows - 1).clip(0) * (n_columns - 1)
    return _totals(parts, sizes).sum(axis=1), dfs, columns.sum(axis=1)
