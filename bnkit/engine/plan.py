"""Lay an elimination out as a flat tape of pairwise contractions.

Every factor, given or computed, owns a run of slots in one workspace, and its derivative
lies `Plan.size` slots further on. The derivative of a contraction is two more contractions,
so the reverse pass is simply the rest of the tape.
"""

import math
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bnkit.engine.ordering import Scope, elimination_order
from bnkit.errors import LimitError

MAX_SLOTS = 2**28  # 4 GB of workspace with the derivatives
MAX_CLIQUE_CELLS = 2**31
_TILE_OUTPUTS = 1024
_TILE_CELLS = 16384
_SHARED_CELLS = 2**19  # a stage this large is worth sharing among cores
_SHARES = 8


@dataclass(frozen=True)
class Plan:
    """A tape. Slot 0 holds the constant one, and the given factors follow it in order.

    Each row of `tiles` is (out, x, y, pattern, n_kept, n_summed, adds) and means

        work[out + i] (+)= sum over j of work[x + xi[i] + xj[j]] * work[y + yi[i] + yj[j]]

    where xi, yi, xj and yj lie one after another in `offsets`, from `pattern` on.
    """

    starts: tuple[int, ...]
    root: slice
    size: int
    tiles: np.ndarray
    n_forward: int
    offsets: np.ndarray
    cost: int  # multiplications for one lane
    stages: list[list[slice]]  # the tiles in order; the runs within a stage are independent


class _Factor(NamedTuple):
    cells: int
    start: int
    scope: Scope
    wanted: bool  # whether its derivative is needed


_ONE = _Factor(1, 0, (), False)
_Step = tuple[_Factor, _Factor, _Factor]


@lru_cache(maxsize=32)
def make_plan(
    sizes: tuple[int, ...], scopes: tuple[Scope, ...], wanted: range, keep: Scope = ()
) -> Plan:
    """Plan the product of factors, summed over all but `keep`, and its `wanted` derivatives."""
    order = elimination_order(sizes, scopes, keep, MAX_CLIQUE_CELLS)
    if order is None:
        raise _too_wide()
    return plan_in_order(sizes, scopes, order.variables, wanted, keep)


def plan_in_order(
    sizes: Sequence[int],
    scopes: Sequence[Scope],
    order: Sequence[int],
    wanted: Container[int],
    keep: Scope = (),
) -> Plan:
    """The same, for a given order of elimination."""
    product = _Product(sizes, [*order, *keep], keep)
    given = [product.add(scope, number in wanted) for number, scope in enumerate(scopes)]
    root = product.eliminate()
    if product.size > MAX_SLOTS:
        raise _too_wide()

    def gradient(factor: _Factor) -> _Factor:
        return factor._replace(start=factor.start + product.size)

    tape = _Tape(sizes)
    for step in product.steps:
        tape.write_stage([step])
    n_forward = len(tape.tiles)
    for out, x, y in reversed(product.steps):
        tape.write_stage([(gradient(a), gradient(out), b) for a, b in ((x, y), (y, x)) if a.wanted])
    return Plan(
        starts=tuple(factor.start for factor in given),
        root=slice(root.start, root.start + root.cells),
        size=product.size,
        tiles=np.array(tape.tiles, np.uint32).reshape(-1, 7),
        n_forward=n_forward,
        offsets=np.concatenate([np.empty(0, np.uint32), *tape.offsets]),
        cost=tape.cost,
        stages=tape.stages,
    )


def _too_wide() -> LimitError:
    return LimitError(
        f"This network is too densely connected for exact inference, which is limited to "
        f"{MAX_SLOTS:,} table cells. Remove some arcs, or estimate a diagnosis by "
        f"likelihood-weighted sampling (bnkit.estimate, or bnkit diagnose --samples 100000)."
    )


class _Product:
    """Bucket elimination, recorded as steps that each multiply two factors and sum."""

    def __init__(self, sizes: Sequence[int], order: Sequence[int], keep: Scope) -> None:
        self.sizes = sizes
        self.rank = {variable: place for place, variable in enumerate(order)}
        self.keep = keep
        self.last = len(order) - len(keep)
        self.uses = Counter(keep)
        self.buckets: dict[int, list[_Factor]] = defaultdict(list)
        self.steps: list[_Step] = []
        self.size = 1

    def add(self, scope: Scope, wanted: bool) -> _Factor:
        """Give a factor its slots, and file it under the first of its variables to go."""
        factor = _Factor(self._cells(scope), self.size, scope, wanted)
        self.size += factor.cells
        self.uses.update(scope)
        insort(self.buckets[min([self.last, *map(self.rank.__getitem__, scope)])], factor)
        return factor

    def eliminate(self) -> _Factor:
        """Empty every bucket, and return the root: the factor over the kept variables."""
        for place in range(self.last):
            while self.buckets[place]:
                self._merge(self.buckets[place])
        rest = self.buckets[self.last]
        while not rest or len(rest) > 1 or rest[0].scope != self.keep:
            self._merge(rest)
        return rest[0]

    def _merge(self, bucket: list[_Factor]) -> None:
        """Multiply the smallest factor by the partner that enlarges it least."""
        x = bucket.pop(0) if bucket else _ONE
        y = _ONE
        if bucket:
            unions = [self._cells({*x.scope, *other.scope}) for other in bucket[:12]]
            y = bucket.pop(unions.index(min(unions)))
        self.uses.subtract(x.scope + y.scope)
        left = sorted({v for v in x.scope + y.scope if self.uses[v]}, key=self.rank.__getitem__)
        self.steps.append((self.add(tuple(left), x.wanted or y.wanted), x, y))

    def _cells(self, scope: Scope | set[int]) -> int:
        return math.prod([self.sizes[variable] for variable in scope])


class _Tape:
    """Cuts contractions into tiles, so that offsets stay small and are shared."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = sizes
        self.tiles: list[tuple[int, ...]] = []
        self.offsets: list[np.ndarray] = []
        self.n_offsets = 0
        self.stages: list[list[slice]] = []
        self.cost = 0
        self.patterns: dict[tuple[object, ...], int] = {}

    def write_stage(self, steps: list[_Step]) -> None:
        """Steps that do not depend on each other. Small stages are joined into one run."""
        first, before = len(self.tiles), self.cost
        runs = [run for step in steps for run in self._write(*step)]
        if self.cost - before < _SHARED_CELLS:
            if self.stages and len(self.stages[-1]) == 1:
                first = self.stages.pop()[0].start
            runs = [slice(first, len(self.tiles))]
        self.stages.append(runs)

    def _write(self, out: _Factor, x: _Factor, y: _Factor) -> list[slice]:
        """Returns the new tiles in a few runs, no two of which write the same slot."""
        start = len(self.tiles)
        in_x, in_y = strides(self.sizes, x.scope), strides(self.sizes, y.scope)
        axes = {v: (self.sizes[v], in_x.get(v, 0), in_y.get(v, 0)) for v in (*in_x, *in_y)}
        kept = [axes.pop(v, (self.sizes[v], 0, 0)) for v in out.scope]
        outer_kept, kept, n_kept = _split(kept, _TILE_OUTPUTS)
        outer_summed, summed, n_summed = _split(list(axes.values()), _TILE_CELLS // n_kept)
        pattern = self._pattern(kept, summed)
        shifts = _walk(outer_summed)
        for block, (xi, yi) in enumerate(_walk(outer_kept)):
            first = out.start + block * n_kept
            self.tiles += [
                (first, x.start + xi + xj, y.start + yi + yj, pattern, n_kept, n_summed, part > 0)
                for part, (xj, yj) in enumerate(shifts)
            ]
        stop = len(self.tiles)
        self.cost += (stop - start) * n_kept * n_summed
        share = len(shifts) * math.ceil((stop - start) / len(shifts) / _SHARES)
        return [slice(tile, min(tile + share, stop)) for tile in range(start, stop, share)]

    def _pattern(self, kept: list[tuple[int, int, int]], summed: list[tuple[int, int, int]]) -> int:
        key = (*kept, None, *summed)
        if key not in self.patterns:
            self.patterns[key] = self.n_offsets
            for axes in (kept, summed):
                self.offsets.append(_offsets(tuple(axes)).ravel())
                self.n_offsets += len(self.offsets[-1])
        return self.patterns[key]


def strides(sizes: Sequence[int], scope: Scope) -> dict[int, int]:
    """How far one state of each variable moves in a row-major table over `scope`."""
    steps, step = [], math.prod([sizes[variable] for variable in scope])
    for variable in scope:
        step //= sizes[variable]
        steps.append(step)
    return dict(zip(scope, steps, strict=True))


_Axes = list[tuple[int, int, int]]  # (length, stride in x, stride in y)


def _split(axes: _Axes, most: int) -> tuple[_Axes, _Axes, int]:
    """The outer axes, the trailing axes that fit in `most` cells, and how many cells they have."""
    edge, cells = len(axes), 1
    while edge and (cells == 1 or cells * axes[edge - 1][0] <= most):
        edge -= 1
        cells *= axes[edge][0]
    return axes[:edge], axes[edge:], cells


def _walk(axes: _Axes) -> list[list[int]]:
    """The offsets in x and in y of every cell of the axes, in row-major order."""
    return _offsets(tuple(axes)).T.tolist() if axes else [[0, 0]]


@lru_cache(maxsize=1024)
def _offsets(axes: tuple[tuple[int, int, int], ...]) -> np.ndarray:
    """The same, shaped (2, cells). Many steps share their trailing axes."""
    if not axes:
        return np.zeros((2, 1), np.uint32)
    length, *steps = axes[0]
    first = np.array(steps, np.uint32)[:, None, None] * np.arange(length, dtype=np.uint32)[:, None]
    return (first + _offsets(axes[1:])[:, None]).reshape(2, -1)
