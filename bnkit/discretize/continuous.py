"""The scale of a score that is read as it is, by a family of normal scores."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from bnkit.discretize.axis import Covariates, Numbers, clamp
from bnkit.discretize.scale import Scale, short


@dataclass(frozen=True, kw_only=True)
class Continuous(Scale):
    """Its levels are narrow slices of its bands. They say what an untaken test might show.

    Evidence does not go through them: the score's `family` reads each value by its density.
    """

    marks: tuple[float, ...]  # the scores between the levels, which include the cuts
    rounded: bool = False  # whether scores are so coarse that each stands for a step's width
    tails: float = math.inf  # Student's degrees of freedom

    @cached_property
    def levels(self) -> tuple[str, ...]:
        marks = [short(mark) for mark in self.marks]
        return f"up to {marks[0]}", *map(" to ".join, pairwise(marks)), f"over {marks[-1]}"

    @cached_property
    def shares(self) -> np.ndarray:
        return np.full(len(self.levels), 1 / len(self.levels))

    @cached_property
    def knots(self) -> np.ndarray:
        """The positions of the marks."""
        return self.axis.position(np.array(self.marks))

    @property
    def n_parameters(self) -> int:
        return self.axis.n_parameters + (self.tails < math.inf)

    def ends(
        self, low: Numbers, high: Numbers, covariates: Covariates | None = None
    ) -> tuple[Numbers, Numbers]:
        """The positions between which scores, or ranges of them, lie. They are equal if exact."""
        if self.rounded:
            half = (low == high) * self.step / 2
            low, high = low - half, high + half
        if self.floor > -math.inf:
            high = _where(high <= self.floor, self.floor + self.step / 2, high)
            low = _where(low <= self.floor, -np.inf, low)
        if self.ceiling < math.inf:
            low = _where(low >= self.ceiling, self.ceiling - self.step / 2, low)
            high = _where(high >= self.ceiling, np.inf, high)
        start = self.axis.position(low, covariates)
        return start, start if high is low else self.axis.position(high, covariates)

    def log_stretch(self, scores: Numbers) -> Numbers:
        exact = (self.floor < scores) & (scores < self.ceiling) & (not self.rounded)
        return self.axis.log_stretch(scores) * exact

    def likelihoods(self, positions: Numbers) -> np.ndarray:
        return self.outcome_matrix[self.knots.searchsorted(positions)]

    def distinct(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        below = self.knots[:, None] < positions  # five times as quick as a search among so few
        codes = below.sum(axis=0, dtype=np.uint16) + ~np.isnan(positions)
        return codes.astype(np.int32), self._outer_edges[1:]

    def within(self, low: Numbers, high: Numbers) -> np.ndarray:
        """The share of each level's width, in which the outer two count as a spread wide."""
        edges = self._outer_edges
        starts, stops = edges[:-1], edges[1:]
        low, high = clamp(low, -math.inf, edges[-1] - 0.01), clamp(high, edges[0] + 0.01, math.inf)
        inside = np.minimum.outer(high, stops) - np.maximum.outer(low, starts)
        return np.maximum(inside / (stops - starts), 0)

    @cached_property
    def band_matrix(self) -> np.ndarray:
        bands = np.searchsorted(self.cuts, [*self.marks, math.inf])
        return np.eye(len(self.bands))[:, bands]

    @cached_property
    def outcome_matrix(self) -> np.ndarray:
        return np.eye(len(self.levels))

    def slices(self, count: int) -> np.ndarray:
        places = np.arange(1, count) * len(self.levels) // count - 1
        return np.array([-np.inf, *self.knots[np.unique(places[places >= 0])], np.inf])

    def _quantiles(self, level: int, shares: np.ndarray) -> np.ndarray:
        return np.interp(shares, [0, 1], self._outer_edges[level : level + 2])

    @cached_property
    def _outer_edges(self) -> np.ndarray:
        return np.array([self.knots[0] - 1, *self.knots, self.knots[-1] + 1])


def _where(marks: Numbers, marked: float, rest: Numbers) -> Numbers:
    """`np.where`, which is slow on single numbers."""
    return (marked if marks else rest) if isinstance(marks, bool) else np.where(marks, marked, rest)
