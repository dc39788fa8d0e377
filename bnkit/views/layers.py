"""Arrange a directed acyclic graph in rows, parents above children, with few crossings.

Sibling leaves are stacked in columns, so that a battery of tests stays narrow. All of a node's
arcs that pass a row share one lane through it, so that no arc runs behind a box.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

_STACKED_FROM, _STACKED_TO = 3, 6  # siblings in one column
_LANE = 0.06  # its width, beside a column's of 1
_SWEEPS = 12


@dataclass(eq=False)
class Slot:
    """A place in a row: for one node, for a stack of leaves, or, without names, for a lane."""

    names: tuple[str, ...] = ()
    row: int = 0
    x: float = 0.0  # of its middle, in columns
    above: list[Slot] = field(default_factory=list)
    below: list[Slot] = field(default_factory=list)

    @property
    def width(self) -> float:
        return 1.0 if self.names else _LANE

    def route(self) -> list[Slot]:
        """The slots from the node that this lane comes from, down to this one."""
        route = [self]
        while not route[-1].names:
            route.append(route[-1].above[0])
        return route[::-1]


def arrange(parents: Mapping[str, Sequence[str]]) -> list[list[Slot]]:
    """The rows, from the top. `parents` lists each node after all of its own parents."""
    slots = _slots(parents)
    _assign_rows(slots, most=max(5, round(1.2 * math.sqrt(len(parents)))))
    slots += [lane for slot in slots for lane in _lanes(slot)]
    rows = [[s for s in slots if s.row == row] for row in sorted({s.row for s in slots})]
    rows = _untangled(rows)
    _align(rows)
    return rows


def _slots(parents: Mapping[str, Sequence[str]]) -> list[Slot]:
    inner = {parent for family in parents.values() for parent in family}
    siblings = defaultdict(list)
    for name, family in parents.items():
        siblings[name if name in inner or not family else frozenset(family)].append(name)
    slots = {names[0]: Slot(names) for group in siblings.values() for names in _stacks(group)}
    for name, slot in slots.items():
        for parent in parents[name]:
            _link(slots[parent], slot)
    return list(slots.values())


def _stacks(names: list[str]) -> list[tuple[str, ...]]:
    columns = math.ceil(len(names) / _STACKED_TO)
    depth = math.ceil(len(names) / columns) if len(names) >= _STACKED_FROM else 1
    return [tuple(names[start : start + depth]) for start in range(0, len(names), depth)]


def _link(upper: Slot, lower: Slot) -> None:
    upper.below.append(lower)
    lower.above.append(upper)


def _assign_rows(slots: list[Slot], most: int) -> None:
    """Each slot goes in the first row with room below its parents; stacks go at the bottom."""
    filled: Counter[int] = Counter()

    def place(slot: Slot, row: int, step: int) -> None:
        while filled[row] >= most:
            row += step
        slot.row = row
        filled[row] += 1

    def first_row(slot: Slot) -> int:
        return max((parent.row for parent in slot.above), default=0) + 1

    for slot in slots:
        if slot.above and slot.below:
            place(slot, first_row(slot), 1)
    for slot in slots:
        if not slot.below and len(slot.names) == 1:
            place(slot, first_row(slot), 1)
    stacks = [slot for slot in slots if len(slot.names) > 1]
    bottom = max([*filled, *map(first_row, stacks)])
    for slot in stacks:
        place(slot, bottom, 1)
    for slot in slots:
        if slot.below and not slot.above:
            place(slot, min(child.row for child in slot.below) - 1, -1)


def _lanes(slot: Slot) -> list[Slot]:
    """Lead a slot's arcs through one new lane in each row that they pass."""
    children, slot.below = slot.below, []
    chain = [slot]
    for row in range(slot.row + 1, max((child.row for child in children), default=0)):
        chain.append(Slot(row=row))
        _link(*chain[-2:])
    for child in children:
        child.above.remove(slot)
        _link(chain[child.row - slot.row - 1], child)
    return chain[1:]


def _untangled(rows: list[list[Slot]]) -> list[list[Slot]]:
    """Sort each row by its neighbours' places, down and up in turn, and keep the best round."""
    for row in rows:
        _pack(row)
    rounds = []
    for sweep in range(2 * _SWEEPS):
        for row in rows[:: -1 if sweep % 2 else 1]:
            row.sort(key=lambda slot: _mean_x(slot, slot.below if sweep % 2 else slot.above))
            _pack(row)
        rounds.append((sum(map(_crossings, rows)), [list(row) for row in rows]))
    return min(rounds, key=lambda found: found[0])[1]


def _pack(row: list[Slot]) -> None:
    middles = _middles(row)
    for slot, x in zip(row, middles - middles.mean(), strict=True):
        slot.x = x


def _middles(row: list[Slot]) -> np.ndarray:
    widths = np.array([slot.width for slot in row])
    return widths.cumsum() - widths / 2


def _mean_x(slot: Slot, neighbours: list[Slot]) -> float:
    return sum(other.x for other in neighbours) / len(neighbours) if neighbours else slot.x


def _crossings(row: list[Slot]) -> int:
    tops, ends = np.reshape([(s.x, child.x) for s in row for child in s.below], (-1, 2)).T
    return int(((tops[:, None] < tops) & (ends[:, None] > ends)).sum())


def _align(rows: list[list[Slot]]) -> None:
    """Move slots towards their neighbours, in order, apart, and within the widest row."""
    widths = [sum(slot.width for slot in row) for row in rows]
    for row in rows:
        _pack(row)
    for _ in range(_SWEEPS):
        for row, width in zip(rows, widths, strict=True):
            middles = _middles(row) - max(widths) / 2
            wanted = [_mean_x(slot, slot.above + slot.below) for slot in row]
            shifts = _rising(wanted - middles).clip(0, max(widths) - width)
            for slot, x in zip(row, (middles + shifts).tolist(), strict=True):
                slot.x = x


def _rising(values: np.ndarray) -> np.ndarray:
    """The nearest values that never fall, by pooling adjacent violators."""
    pools: list[tuple[float, int]] = []  # the sum and the size of each
    for total in values.tolist():
        size = 1
        while pools and pools[-1][0] * size > total * pools[-1][1]:
            total, size = total + pools[-1][0], size + pools.pop()[1]
        pools.append((total, size))
    return np.array([total / size for total, size in pools for _ in range(size)])
