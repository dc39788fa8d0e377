"""A network without its leaves, whose findings are looked up and put on their parents instead.

Most of a network's cells are in its leaves, so many rows go through the trunk far sooner.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from bnkit.engine.batch import Column
from bnkit.engine.propagation import Pass, Propagator, log
from bnkit.engine.structure import Structure
from bnkit.families.scores import LEAST_LOG

_LEAST_CHANCE = 1e-100  # in a leaf's table, so that it can be divided out again


class Leaf(NamedTuple):
    """One finding. The arrays have an entry for each of its codes."""

    parent: int
    codes: np.ndarray
    alone: np.ndarray  # log P(finding)
    lifts: np.ndarray  # log P(finding | parent's state) / P(finding), shaped (states, codes)
    drops: np.ndarray  # exp(-lifts)


class Trunk(NamedTuple):
    """Variables keep their numbers. A leaf that was taken off has one state and no parent."""

    propagator: Propagator
    tables: np.ndarray
    leaves: Mapping[int, Leaf]

    @classmethod
    def of(
        cls,
        structure: Structure,
        point: np.ndarray,
        shares: np.ndarray,
        columns: Mapping[int, Column],
    ) -> Trunk:
        """`shares` are P(level) before any finding. Leaves of a recorded parent stay."""
        sizes, parents, leaves = list(structure.sizes), list(structure.parents), {}
        tables = [structure.table(point, v) for v in range(len(sizes))]
        for v, table in enumerate(tables):
            if structure.children[v]:
                continue
            if column := columns.get(v):
                if table.ndim != 2 or parents[v][0] in columns or table.min() < _LEAST_CHANCE:
                    continue
                alone = np.maximum(column.vectors.dot(shares[structure.spans[v]]), 1e-300)
                lifts = np.maximum(table.dot(column.vectors.T), 1e-300) / alone
                leaves[v] = Leaf(parents[v][0], column.codes, log(alone), log(lifts), 1 / lifts)
            sizes[v], parents[v], tables[v] = 1, (), np.ones(1)
        flat = np.concatenate([table.ravel() for table in tables])
        return cls(Propagator(Structure.untied(sizes, parents)), flat[:, None], leaves)

    def absorb(self, likelihoods: np.ndarray, rows: slice) -> np.ndarray | float:
        """Put the leaves' lifts on their parents. Returns the log of what those were divided by."""
        divisors, spans = [], self.propagator.structure.spans
        for parent in sorted({leaf.parent for leaf in self.leaves.values()}):
            own = (leaf for leaf in self.leaves.values() if leaf.parent == parent)
            logs = reduce(np.add, (leaf.lifts.take(leaf.codes[rows], axis=1) for leaf in own))
            divisors.append(logs.max(axis=0))
            likelihoods[spans[parent]] = np.exp(np.maximum(logs - divisors[-1], LEAST_LOG))
        return sum(divisors)

    def misfits(self, run: Pass, rows: slice) -> np.ndarray:
        """For each leaf and row, log P(finding) / P(finding | all the others)."""
        beliefs, spans = run.beliefs[:, :, 0], self.propagator.structure.spans
        ratios = [
            np.einsum("sr,sr->r", beliefs[spans[leaf.parent]], leaf.drops.take(leaf.codes[rows], 1))
            for leaf in self.leaves.values()
        ]
        return log(np.array(ratios))
