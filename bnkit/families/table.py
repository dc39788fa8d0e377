"""Tables: a free distribution for each combination of the parents' states."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnkit.discretize.scale import Scale
from bnkit.document import Item
from bnkit.families.base import Family, Update, taken
from bnkit.families.node import Node
from bnkit.families.prior import Prior
from bnkit.families.written import Axes, read_table

# Gamma shapes of a start's noise. Written tables stay near, so that classes keep their meaning.
_NEAR, _FAR = 20.0, 2.0


class Tables(Family):
    """All of a network's tables at once. It goes first, and other families overwrite their own."""

    key = "table"

    @classmethod
    def read(cls, item: Item, node: Node, axes: Callable[[], Axes]) -> dict[str, Any]:
        return {"table": read_table(item, (*node.parents, node.name), axes())}

    @classmethod
    def group(cls, node: Node, scale: Scale | None) -> object:
        return None

    def randomise(self, points: np.ndarray, prior: Prior, rng: np.random.Generator) -> None:
        shape = len(points), len(prior.centre)
        noise = rng.gamma(np.where(prior.written, _NEAR, _FAR), size=shape)
        self._cells(points)[:] = prior.centre * np.where(prior.free, noise, 1)

    def settle(self, points: np.ndarray) -> None:
        self._cells(points)[:] = self.tie(self.structure.normalise(self._cells(points)))

    def maximise(self, update: Update) -> np.ndarray:
        counts = self.pool(self._cells(update.counts)) * update.prior.free + update.prior_counts
        self._cells(update.points)[:] = self.tie(self.structure.normalise(counts))
        free = np.flatnonzero(update.prior.free)
        logs = np.log(update.before.take(free, axis=1) + 1e-300)
        return (update.prior_counts.take(free, axis=1) * logs).sum(axis=1)

    def worth(self, update: Update) -> dict[int, np.ndarray]:
        """The cases in each row."""
        counts = self.pool(self._cells(update.counts))[0] + update.prior_counts[0]
        learned = (v for v, node in self.nodes.items() if not node.fixed)
        return {v: self.structure.table(counts, v).sum(axis=-1).ravel() for v in learned}

    def pooled(self, update: Update, points: np.ndarray, worth: Mapping[int, np.ndarray]) -> Update:
        cases = np.zeros(self.structure.n_cells)
        for v in self.nodes.keys() & worth.keys():
            cases[self.structure.cells(v)] = worth[v].repeat(self.structure.sizes[v]) + 1e-9
        return update._replace(prior_counts=update.prior_counts + cases * self._cells(points))

    def retable(self, points: np.ndarray, variable: int, tables: np.ndarray) -> None:
        self.structure.table(points, variable)[:] = tables

    def n_parameters(self, variable: int, prior: Prior) -> int:
        return prior.n_parameters(self.structure.cells(variable))

    def directions(self, variable: int, prior: Prior, point: np.ndarray) -> Callable[..., Any]:
        """Each raises one cell of a row and lowers its neighbour."""
        cells = self.structure.cells(variable)
        possible = np.flatnonzero(prior.centre[cells] * prior.free[cells])
        same_row = np.diff(possible // self.structure.sizes[variable]) == 0
        return lambda by_cell: by_cell[possible[1:][same_row]] - by_cell[possible[:-1][same_row]]

    def take_classes(
        self, point: np.ndarray, source: Self, other: np.ndarray, latent: int, classes: np.ndarray
    ) -> None:
        for v in range(len(self.structure.sizes)):
            table = taken(
                source.structure.table(other, v), self.structure.family(v), latent, classes
            )
            own = self.structure.table(point, v)
            own[:] = table if table.shape == own.shape else 1  # then its own family fills it in

    def tie(self, tables: np.ndarray) -> np.ndarray:
        """Give each tied node the table of the node that it is tied to, in place."""
        copies, originals = self._ties
        tables[..., copies] = tables[..., originals]
        return tables

    def pool(self, counts: np.ndarray) -> np.ndarray:
        """Counts or gradients by cell, with each tied node's added to the table that it copies."""
        copies, originals = self._ties
        if len(copies):
            counts = counts.copy()
            np.add.at(counts.T, originals, counts.T[copies])
        return counts

    @cached_property
    def _ties(self) -> np.ndarray:
        """The cells of tied nodes, and those that they copy."""
        numbers, starts = {node.name: v for v, node in self.nodes.items()}, self.structure.starts
        pairs = [
            (starts[v] + state, starts[numbers[node.tied]] + state)
            for v, node in self.nodes.items()
            if node.tied
            for state in range(len(node.states))
        ]
        return np.array(pairs, int).reshape(-1, 2).T

    def _cells(self, points: np.ndarray) -> np.ndarray:
        return points[:, : self.structure.n_cells]
