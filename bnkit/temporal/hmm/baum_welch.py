"""EM for a hidden chain whose states' graphs are given: the layout, the starts and one step."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnkit.engine.batch import Batch
from bnkit.engine.em import Effort, Run
from bnkit.engine.structure import Structure
from bnkit.families.base import Update
from bnkit.families.prior import Prior
from bnkit.families.table import Tables
from bnkit.learning.driver import CONVERGED, refine
from bnkit.temporal.hmm.forward_backward import forward_backward
from bnkit.temporal.hmm.sequences import Sequences

Graph = tuple[tuple[int, ...], ...]  # each variable's parents

_INITIAL, _ARM, _MOVES = range(3)
_THREAD_STEPS = 20_000  # with fewer steps, threads would only queue


class Expected(NamedTuple):
    """The E-step. Each array but the beliefs has the sets of parameters first."""

    log_likelihood: np.ndarray
    first: np.ndarray
    jumps: np.ndarray
    shares: np.ndarray  # (sets, patterns, states)
    filtered: np.ndarray
    smoothed: np.ndarray


class Objective:
    """The log-likelihood plus the log prior. Calling it is one step for `engine.em`.

    A point holds the initial chances, each arm's moves and each living state's tables. Death,
    if it is followed, is one more state. `weights` and `arms` have one row of subjects for
    all runs, or a row for each run.
    """

    positive = slice(None)

    def __init__(
        self,
        sequences: Sequences,
        graphs: Sequence[Graph],
        n_arms: int,
        per_cell: float,
        *,
        weights: np.ndarray | None = None,
        arms: np.ndarray | None = None,
    ) -> None:
        self.sequences, self.graphs = sequences, tuple(graphs)
        self.n_arms, self.per_cell, self.n_rows = n_arms, per_cell, len(sequences.codes)
        self.n_states = len(graphs) + (sequences.vital is not None)
        self.weights = np.ones((1, len(sequences.arms))) if weights is None else weights
        self.arms = sequences.arms[None] if arms is None else arms
        self.parts = [Structure.untied(sequences.sizes, graph) for graph in graphs]
        sizes = [self.n_states, n_arms, self.n_states]
        parents: list[tuple[int, ...]] = [(), (), (_ARM, _INITIAL)]
        for graph in graphs:
            parents += [tuple(len(sizes) + u for u in above) for above in graph]
            sizes += sequences.sizes
        self.structure = Structure.untied(sizes, parents)
        firsts = self.structure.starts[_MOVES + 1 :: len(sequences.sizes)]
        self.cells = [at + np.arange(p.n_cells) for at, p in zip(firsts, self.parts, strict=True)]

    def initial(self, points: np.ndarray) -> np.ndarray:
        return self.structure.table(points, _INITIAL)

    def moves(self, points: np.ndarray) -> np.ndarray:
        return self.structure.table(points, _MOVES)

    def tables(self, point: np.ndarray) -> list[np.ndarray]:
        return [point[cells] for cells in self.cells]

    def pack(
        self, initial: np.ndarray, moves: np.ndarray, tables: Sequence[np.ndarray]
    ) -> np.ndarray:
        """A point from its parts. One arm's moves serve for all."""
        moves = np.broadcast_to(moves, (self.n_arms, self.n_states, self.n_states))
        point = np.concatenate([initial, np.ones(self.n_arms), moves.ravel(), *tables])
        return self.structure.normalise(point)

    @cached_property
    def prior(self) -> Prior:
        structure, living = self.structure, len(self.graphs)
        possible, free = np.ones(structure.n_cells), np.ones(structure.n_cells, bool)
        self.initial(possible)[living:] = self.moves(possible)[:, living:, :living] = 0
        free[structure.cells(_ARM)] = self.moves(free)[:, living:] = False
        for part, cells in zip(self.parts, self.cells, strict=True):
            free[cells[part.cells(self.sequences.n_items - 1).stop :]] = False
        counts = np.where(free, self.per_cell + 1e-200, 1.0) * possible  # an unreached row has some
        return Prior(structure, counts, structure.normalise(possible), np.zeros_like(free), free)

    def starts(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Random points, most of which have states that persist."""
        points = np.empty((n, self.structure.n_cells))
        Tables(self.structure).randomise(points, self.prior, rng)
        points = self.structure.normalise(points)
        persistence = 2.0 * (np.arange(n) % 4 < 3)
        self.moves(points)[:] += persistence[:, None, None, None] * np.eye(self.n_states)
        return self.structure.normalise(points)

    @cached_property
    def _batches(self) -> list[tuple[Batch, list[int], np.ndarray]]:
        """For each distinct graph its batch, its states and their cells."""
        found, columns = [], self.sequences.columns
        for graph in dict.fromkeys(self.graphs):
            states = [k for k, own in enumerate(self.graphs) if own == graph]
            batch = Batch(self.parts[states[0]], columns, len(self.sequences.informed))
            found.append((batch, states, np.array([self.cells[k] for k in states])))
        return found

    def log_emissions(self, points: np.ndarray) -> np.ndarray:
        """log P(pattern | state), shaped (sets, states, patterns)."""
        values = np.empty((len(points), len(self.graphs), len(self.sequences.informed)))
        for batch, states, cells in self._batches:
            own = batch.log_evidence(points[:, cells].reshape(-1, cells.shape[1]))
            values[:, states] = own.reshape(len(points), len(states), -1)
        return self.sequences.log_emissions(values)

    def expect(
        self, points: np.ndarray, runs: np.ndarray | None = None, logs: np.ndarray | None = None
    ) -> Expected:
        """logs: the log emissions, for one use of a model. Every step's beliefs are then kept."""
        sequences, keep = self.sequences, logs is not None
        logs = self.log_emissions(points) if logs is None else logs
        tops = np.maximum(logs.max(axis=1), -1e300)
        emissions = np.exp(logs - tops[:, None]).transpose(0, 2, 1).copy()
        initial, moves = self.initial(points).copy(), self.moves(points).copy()
        arms, weights = (a if len(a) == 1 else a[runs] for a in (self.arms, self.weights))
        filtered, smoothed = np.zeros(
            (2, len(sequences.codes) if keep else sequences.longest, self.n_states)
        )
        sums = [np.zeros(each.shape) for each in (initial, moves, emissions)]
        values = np.zeros(len(points))
        seconds = 3e-6 * len(sequences.codes) * self.n_states**2 if keep else np.inf
        forward_backward.for_job(seconds)(
            *(sequences.starts, sequences.codes, arms, weights, initial, moves, emissions),
            *(filtered, smoothed, *sums, values, *np.empty((2, self.n_states))),
        )
        first, jumps, shares = sums
        values += (np.einsum("spk->sp", shares) * tops).sum(axis=1)
        values += (weights * sequences.log_factors).sum(axis=1)
        return Expected(values, first, jumps, shares, filtered, smoothed)

    def __call__(self, points: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        prior, points = self.prior, self.structure.normalise(points)
        expected, counts = self.expect(points, runs), np.zeros(points.shape)
        self.initial(counts)[:], self.moves(counts)[:] = expected.first, expected.jumps
        shares = expected.shares.transpose(0, 2, 1) * self.sequences.informed
        for batch, states, cells in self._batches:
            tables = points[:, cells].reshape(-1, cells.shape[1])
            own = batch.expect(tables, shares[:, states].reshape(len(tables), -1)).counts
            counts[:, cells] = own.reshape(len(points), *cells.shape)
        update = Update(points, counts, None, prior, prior.counts[None], np.empty(points.shape))
        return update.points, expected.log_likelihood + Tables(self.structure).maximise(update)

    def is_large(self, n_runs: int) -> bool:
        return n_runs * self.n_rows > _THREAD_STEPS

    def refine(self, points: np.ndarray, effort: Effort = CONVERGED) -> list[Run]:
        return refine(self, points, effort, parallel=self.is_large(len(points)))

    def log_likelihood(self, point: np.ndarray) -> float:
        return float(self.expect(point[None]).log_likelihood[0])
