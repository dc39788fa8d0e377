"""A network's shape as the engine sees it: numbered variables and one flat vector of tables."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np


@dataclass(frozen=True)
class Structure:
    """Variable v has `sizes[v]` states, and a table at `starts[v]` in the flat vector.

    A table's axes are its parents, in order, and then its own state. Variables that share
    a start share a table, and their expected counts add up.
    """

    sizes: tuple[int, ...]
    parents: tuple[tuple[int, ...], ...]
    starts: tuple[int, ...]

    @classmethod
    def untied(cls, sizes: Sequence[int], parents: Sequence[Sequence[int]]) -> Structure:
        """The structure in which each variable has a table of its own, in variable order."""
        cells = [
            size * math.prod(sizes[parent] for parent in above)
            for size, above in zip(sizes, parents, strict=True)
        ]
        starts = tuple(accumulate(cells, initial=0))[:-1]
        return cls(tuple(sizes), tuple(map(tuple, parents)), starts)

    def family(self, variable: int) -> tuple[int, ...]:
        return (*self.parents[variable], variable)

    def shape(self, variable: int) -> tuple[int, ...]:
        return tuple(self.sizes[member] for member in self.family(variable))

    def cells(self, variable: int) -> slice:
        """Where a variable's table lies in the flat vector."""
        return self._cells[variable]

    @cached_property
    def _cells(self) -> list[slice]:
        return [slice(at, at + math.prod(self.shape(v))) for v, at in enumerate(self.starts)]

    def table(self, tables: np.ndarray, variable: int) -> np.ndarray:
        """A view of one variable's table, from flat vectors shaped (..., n_cells)."""
        return tables[..., self.cells(variable)].reshape(tables.shape[:-1] + self.shape(variable))

    @cached_property
    def n_cells(self) -> int:
        return max(self.cells(variable).stop for variable in range(len(self.sizes)))

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """Where each variable's states lie in a flat vector of likelihoods or beliefs."""
        ends = list(accumulate(self.sizes, initial=0))
        return tuple(map(slice, ends, ends[1:]))

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        below: list[list[int]] = [[] for _ in self.sizes]
        for child, parents in enumerate(self.parents):
            for parent in parents:
                below[parent].append(child)
        return tuple(map(tuple, below))

    def ancestry(self, variables: Iterable[int]) -> set[int]:
        """The variables and all their ancestors. Nothing else bears on their joint."""
        found = set(variables)
        pending = list(found)
        while pending:
            new = set(self.parents[pending.pop()]) - found
            found |= new
            pending += new
        return found

    def normalise(self, counts: np.ndarray) -> np.ndarray:
        """Tables from counts shaped (..., n_cells). A row without counts becomes uniform."""
        counts = counts + 1e-300 * self._empty(counts)
        return counts / self.row_sums(counts)

    def row_sums(self, counts: np.ndarray) -> np.ndarray:
        """For each cell, the sum of its table row."""
        starts, widths = self._rows
        return np.add.reduceat(counts, starts, axis=-1).repeat(widths, axis=-1)

    def _empty(self, counts: np.ndarray) -> np.ndarray | bool:
        return False if counts.all() else self.row_sums(counts) == 0

    @cached_property
    def _rows(self) -> tuple[np.ndarray, np.ndarray]:
        tables = {self.starts[v]: (self.cells(v).stop, size) for v, size in enumerate(self.sizes)}
        starts = np.concatenate([np.arange(start, *tables[start]) for start in sorted(tables)])
        return starts, np.diff(starts, append=self.n_cells)
