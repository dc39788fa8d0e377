"""Exact inference for many rows: likelihoods, expected counts and posteriors.

Only what the rows leave unknown reaches the tape. Variables without evidence below them are
pruned, those known in every row select table rows, and a leaf's evidence is folded into its
table once for each distinct value.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import chain
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from bnkit.engine.ordering import Scope
from bnkit.engine.parallel import spread
from bnkit.engine.plan import Plan, make_plan, strides
from bnkit.engine.structure import Structure
from bnkit.engine.sweep import sweep
from bnkit.errors import LimitError

# Chunks depend on the rows alone, so that sums do not depend on the number of cores.
CHUNK_ROWS = 25_000  # at most; for posteriors twice as many, which must be under 2**16
MAX_ENTRIES = 2**24  # in the dictionaries of a chunk of _FEWEST_ROWS
_USUAL_ENTRIES = 2**23
_FEWEST_ROWS = 256
_BLOCK_CELLS = 2**16
_GIVEN_ENTRIES = 2**17  # of row factors, for as many sets as then stay in cache
_UNUSED = np.empty((0, 0))


@dataclass(frozen=True)
class Column:
    """Evidence on one variable: row r has the likelihoods `vectors[codes[r]]`, at most 1."""

    codes: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of_states(cls, states: np.ndarray, size: int) -> Column:
        """Hard evidence: one state number for each row, or -1 for a blank."""
        return cls(states + 1, np.vstack([np.ones(size), np.eye(size)]))

    def take(self, rows: np.ndarray) -> Column:
        return Column(self.codes[rows], self.vectors)

    @cached_property
    def is_known(self) -> bool:
        """Whether every row allows exactly one state."""
        return bool((np.count_nonzero(self.vectors, axis=1) == 1)[self.codes].all())


class RowFactor(Protocol):
    """A factor that differs from row to row, and is worked out from each set of parameters."""

    @property
    def scope(self) -> Scope:
        """Its variables. Its cells run over their states, the last fastest."""

    def chances(self, points: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """Values of at most 1, shaped (sets, cells, rows), and the log of each row's divisor."""

    def statistics(self, points: np.ndarray, rows: slice, counts: np.ndarray) -> np.ndarray:
        """What its M-step needs, from expected counts shaped as the values. Rows' parts add up."""


@runtime_checkable
class LookUp(RowFactor, Protocol):
    """A row factor whose rows repeat. Its `chances` have an entry for each code, not each row."""

    def codes(self, rows: slice) -> np.ndarray:
        """Each row's entry. Some row has the last."""


class Expected(NamedTuple):
    """The outcome of an E-step. Each array has the sets of parameters first."""

    counts: np.ndarray  # of the tables' cells
    log_likelihood: np.ndarray
    statistics: tuple[np.ndarray, ...] = ()  # of each row factor

    @classmethod
    def total(cls, parts: Iterable[Expected]) -> Expected:
        def add(a: Expected, b: Expected) -> Expected:
            return cls(a[0] + b[0], a[1] + b[1], tuple(map(np.add, a[2], b[2])))

        return reduce(add, parts)


class Batch:
    """Rows of evidence laid out once, to be run against many sets of parameters.

    Every method takes points shaped (sets, values): the flat tables, and then whatever the
    `row_factors` read. `query` is for `posteriors` alone.
    """

    def __init__(
        self,
        structure: Structure,
        columns: Mapping[int, Column],
        n_rows: int,
        query: Scope = (),
        row_factors: Sequence[RowFactor] = (),
    ) -> None:
        given = [factor.scope for factor in row_factors]
        factors = _factors(structure, columns, {*query, *chain(*given)})
        scopes = (*(factor.scope for factor in factors), *given)
        self.plan = make_plan(structure.sizes, scopes, range(0 if query else len(scopes)), query)
        self.n_rows = n_rows
        widths = [math.prod(structure.sizes[v] for v in scope) for scope in given]
        most = CHUNK_ROWS * (2 if query else 1)  # as each chunk's look-ups are made for every set
        n_chunks = max(
            math.ceil(n_rows / _chunk_rows(factors, columns, n_rows, sum(widths), most)), 1
        )
        edges = np.linspace(0, n_rows, 1 + n_chunks).astype(int).tolist()
        lay_out = partial(_Chunk.lay_out, self.plan, factors, columns, row_factors, widths)
        self.chunks = list(spread(lay_out, map(slice, edges, edges[1:])))

    def log_evidence(self, points: np.ndarray) -> np.ndarray:
        """log P(row), shaped (sets, rows); -inf for an impossible row."""
        return np.hstack(list(spread(partial(_Chunk.log_evidence, points=points), self.chunks)))

    def expect(self, points: np.ndarray, weights: np.ndarray) -> Expected:
        """The E-step of EM.

        weights: (sets or 1, rows). A leaf that is blank in a row is summed out, not imputed.
        """
        work = partial(_Chunk.expect, points=points, weights=weights)
        return Expected.total(spread(work, self.chunks))

    def posteriors(self, points: np.ndarray, tilts: np.ndarray | None = None) -> np.ndarray:
        """The mean over the sets of P(query | row), shaped (rows, joint states of the query).

        tilts: (sets, states), one more likelihood on the query. Impossible rows are NaN.
        """
        work = partial(_Chunk.posteriors, points=points, tilts=tilts)
        sums = np.hstack(list(spread(work, self.chunks)))
        with np.errstate(invalid="ignore"):
            return (sums / sums.sum(axis=0)).T


class _Factor(NamedTuple):
    scope: Scope
    cells: np.ndarray | None  # the table cell of each entry; None for a bare likelihood
    selectors: dict[int, int]  # the known parents, and their strides in the table
    evidence: int | None  # the variable whose likelihoods are folded in


def _factors(structure: Structure, columns: Mapping[int, Column], query: set[int]) -> list[_Factor]:
    needed = structure.ancestry([*columns, *query])
    inside = {parent for v in needed for parent in structure.parents[v]}
    known = {v for v in inside if v in columns and v not in query and columns[v].is_known}
    factors = []
    for v in sorted(needed):
        folded = v in known or (v not in inside and v not in query)
        steps = strides(structure.sizes, structure.family(v))
        scope = tuple(u for u in steps if u not in known and not (folded and u == v))
        cells = np.array([structure.starts[v]])
        for u in scope:
            cells = np.add.outer(cells, np.arange(structure.sizes[u]) * steps[u]).ravel()
        selectors = {u: steps[u] for u in structure.parents[v] if u in known}
        factors.append(_Factor(scope, cells, selectors, v if folded else None))
        if v in columns and not folded:
            factors.append(_Factor((v,), None, {}, v))
    return factors


def _chunk_rows(
    factors: list[_Factor], columns: Mapping[int, Column], n_rows: int, given: int, rows: int
) -> int:
    """As many of `rows` as keep a chunk's dictionaries small."""
    cells = np.array([1 if factor.cells is None else len(factor.cells) for factor in factors])
    read = ([*f.selectors, *([] if f.evidence is None else [f.evidence])] for f in factors)
    codes = np.array([math.prod(float(len(columns[v].vectors)) for v in own) for own in read])
    while (
        entries := cells @ np.minimum(codes, min(rows, n_rows)) + given * min(rows, n_rows)
    ) > _USUAL_ENTRIES:
        if rows // 2 < _FEWEST_ROWS:
            break
        rows //= 2
    if entries > MAX_ENTRIES:
        raise LimitError(
            f"A table has {max(cells.max(), given):,} combinations of its parents' states, which "
            "is too many to hold for each distinct value of its node. Give that node fewer parents."
        )
    return rows


@dataclass(frozen=True)
class _Chunk:
    """A run of rows with dictionaries of its own, in the form that `sweep` takes."""

    plan: Plan
    rows: slice
    layout: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # terms, vectors, lookups, codes
    n_entries: int
    n_rows: int
    row_factors: Sequence[RowFactor]
    n_given: int  # their entries

    @classmethod
    def lay_out(
        cls,
        plan: Plan,
        factors: list[_Factor],
        columns: Mapping[int, Column],
        row_factors: Sequence[RowFactor],
        widths: list[int],
        rows: slice,
    ) -> _Chunk:
        codes = np.empty((len(factors) + len(widths), rows.stop - rows.start), np.uint16)
        lookups = np.empty((len(factors) + len(widths), 4), np.int64)
        terms, vectors = [np.empty((0, 4), np.int64)], [np.empty(0)]
        n_entries = n_values = 0
        for number, factor in enumerate(factors):
            codes[number], shifts, values = _dictionary(factor, columns, rows)
            terms.append(_terms(factor, shifts, values) + np.array([0, n_entries, n_values, 0]))
            vectors.append(values.ravel())
            n_cells = len(values) if factor.cells is None else len(factor.cells)
            lookups[number] = plan.starts[number], n_cells, n_entries, len(shifts)
            n_entries += n_cells * len(shifts)
            n_values += values.size
        n_fixed = n_entries
        for number, (own, width) in enumerate(zip(row_factors, widths, strict=True), len(factors)):
            codes[number] = own.codes(rows) if isinstance(own, LookUp) else 0
            n_codes = int(codes[number].max(initial=0)) + 1 if isinstance(own, LookUp) else 0
            lookups[number] = plan.starts[number], width, n_entries, n_codes
            n_entries += width * (n_codes or codes.shape[1])
        layout = np.concatenate(terms), np.concatenate(vectors), lookups, codes
        n_rows = codes.shape[1]
        return cls(plan, rows, layout, n_entries, n_rows, row_factors, n_entries - n_fixed)

    def log_evidence(self, points: np.ndarray) -> np.ndarray:
        log_evidence = np.empty((len(points), self.n_rows))
        for sets, given, log_divisors in self._given(points):
            self._sweep(points[sets], given, log_evidence=log_evidence[sets])
            log_evidence[sets] += log_divisors
        return log_evidence

    def expect(self, points: np.ndarray, weights: np.ndarray) -> Expected:
        weights = np.array(weights[:, self.rows], float, order="C")
        counts, log_evidence = np.zeros(points.shape), np.empty((len(points), self.n_rows))
        statistics = []
        for sets, given, log_divisors in self._given(points):
            own = weights[sets] if len(weights) > 1 else weights
            self._sweep(points[sets], given, own, None, log_evidence[sets], counts=counts[sets])
            if self.row_factors:
                log_evidence[sets] += log_divisors
                statistics.append(list(self._statistics(points[sets], given)))
        np.copyto(log_evidence, 0, where=weights == 0)
        joined = tuple(map(np.concatenate, zip(*statistics, strict=True)))
        return Expected(counts, (log_evidence * weights).sum(axis=1), joined)

    def posteriors(self, points: np.ndarray, tilts: np.ndarray | None) -> np.ndarray:
        sums = np.zeros((self.plan.root.stop - self.plan.root.start, self.n_rows))
        for sets, given, _ in self._given(points, divisors=False):
            self._sweep(
                points[sets], given, tilts=tilts if tilts is None else tilts[sets], posteriors=sums
            )
        return sums

    def _given(
        self, points: np.ndarray, divisors: bool = True
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray | float]]:
        """Some sets at a time, with their row factors' entries and the log of their divisors."""
        if not self.row_factors:
            yield slice(None), np.empty((len(points), 0)), 0.0
            return
        step = max(_GIVEN_ENTRIES // max(self.n_given, 1), 1)
        for sets in (slice(first, first + step) for first in range(0, len(points), step)):
            parts = [factor.chances(points[sets], self.rows) for factor in self.row_factors]
            given = np.concatenate([values.reshape(len(values), -1) for values, _ in parts], axis=1)
            coded = zip(
                parts, self.layout[2][-len(parts) :, 3], self.layout[3][-len(parts) :], strict=True
            )
            logs = (own[:, codes] if n_codes else own for (_, own), n_codes, codes in coded)
            yield sets, given, sum(logs) if divisors else 0.0

    def _statistics(self, points: np.ndarray, given: np.ndarray) -> Iterator[np.ndarray]:
        lookups, first = self.layout[2][-len(self.row_factors) :].tolist(), 0
        for factor, (_, width, _, n_codes) in zip(self.row_factors, lookups, strict=True):
            counts = given[:, first : (first := first + width * (n_codes or self.n_rows))]
            yield factor.statistics(points, self.rows, counts.reshape(len(given), width, -1))

    def _sweep(
        self,
        points: np.ndarray,
        given: np.ndarray,
        weights: np.ndarray = _UNUSED,
        tilts: np.ndarray | None = None,
        log_evidence: np.ndarray = _UNUSED,
        posteriors: np.ndarray = _UNUSED,
        counts: np.ndarray = _UNUSED,
    ) -> None:
        plan, lanes = self.plan, self._lanes
        shape = len(points), plan.root.stop - plan.root.start
        sweep(
            np.array(points, order="C"),
            weights,
            np.ones(shape) if tilts is None else np.array(tilts, order="C"),
            given,
            *self.layout,
            *(plan.tiles, plan.offsets, plan.n_forward, plan.root.start, plan.size, lanes),
            np.zeros(2 * plan.size * lanes),
            *np.empty((3, self.n_entries)),
            *(log_evidence, posteriors, counts),
        )

    @cached_property
    def _lanes(self) -> int:
        """As many as keep the workspace in cache, shared evenly among the blocks."""
        n_rows = self.n_rows
        most = min(248, max(_BLOCK_CELLS // self.plan.size, 32 if self.plan.size < 2**15 else 1))
        if most == 1 or n_rows < 4:
            return 1
        return 8 * math.ceil(n_rows / math.ceil(n_rows / most) / 8)


def _dictionary(
    factor: _Factor, columns: Mapping[int, Column], rows: slice
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Number the distinct (known parents, evidence) pairs among the rows.

    Returns each row's code, each code's shift within the table, and the likelihoods shaped
    (states, codes). A leaf's blanks are zero there, and marked in one more row at the end.
    """
    keys = np.zeros(rows.stop - rows.start, np.int64)
    for parent, stride in factor.selectors.items():
        column = columns[parent]
        keys += (column.vectors.argmax(axis=1) * stride)[column.codes[rows]]
    if factor.evidence is None:
        codes, shifts = compact(keys)
        return codes, shifts, np.ones((1, len(shifts)))
    column = columns[factor.evidence]
    codes, distinct = compact(keys * len(column.vectors) + column.codes[rows])
    shifts, used = np.divmod(distinct, len(column.vectors))
    values = column.vectors[used].T
    if factor.cells is not None:
        blank = (values == 1).all(axis=0)
        values = np.vstack([values * ~blank, blank])
    return codes, shifts, values


def _terms(factor: _Factor, shifts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The terms (see `sweep`) that build one factor's dictionary."""
    n_codes = len(shifts)
    if factor.cells is None:
        starts = np.arange(len(values)) * n_codes
        return np.column_stack(np.broadcast_arrays(-1, starts, starts, n_codes))
    # One term for each entry, state and run of codes that share their known parents.
    states, codes = np.nonzero(values)
    runs = np.flatnonzero(np.diff(states, prepend=-1) | np.diff(shifts[codes], prepend=-1))
    states, first, last = states[runs], codes[runs], np.maximum.reduceat(codes, runs)
    cells = factor.cells[:, None] + shifts[first] + states
    if factor.evidence is not None:
        cells[:, states == len(values) - 1] = -1
    entries = np.arange(len(factor.cells))[:, None] * n_codes + first
    fields = np.broadcast_arrays(cells, entries, states * n_codes + first, last + 1 - first)
    return np.stack(fields, axis=-1).reshape(-1, 4)


def compact(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each non-negative key's rank among the distinct keys, and those keys in order."""
    if keys.max(initial=0) > 8 * len(keys):
        distinct, ranks = np.unique(keys, return_inverse=True)
        return ranks, distinct
    present = np.bincount(keys) > 0
    return (present.cumsum() - 1)[keys], np.flatnonzero(present)


def distinct_rows(
    n_rows: int, columns: Mapping[int, Column], more: Iterable[tuple[np.ndarray, int]] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Which distinct row each row is, and an example of each. `more` are codes and their bound."""
    keys, bound = np.zeros(n_rows, np.int64), 1
    for codes, count in chain(((c.codes, len(c.vectors)) for c in columns.values()), more):
        if bound * count >= 2**62:
            keys, bound = compact(keys)[0], len(keys)
        keys, bound = keys * count + codes, bound * count
    merged, distinct = compact(keys)
    examples = np.empty(len(distinct), np.intp)
    examples[merged] = np.arange(len(merged))
    return merged, examples


def merge_rows(
    columns: Mapping[int, Column], weights: np.ndarray
) -> tuple[dict[int, Column], np.ndarray, np.ndarray]:
    """The distinct rows, their summed weights, and which of them each given row is."""
    merged, examples = distinct_rows(len(weights), columns)
    columns = {variable: column.take(examples) for variable, column in columns.items()}
    return columns, np.bincount(merged, weights), merged
