"""A network and its cases as a problem for EM: the starts, and one step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from bnkit.engine.batch import Expected
from bnkit.families.base import Family, Update
from bnkit.families.prior import Prior
from bnkit.network.evidence.encoding import Evidence
from bnkit.network.layout import Layout

_MOST_HELD = 2**21  # numbers for all the points of one step; more points take turns


class Counter(Protocol):
    """The E-step of `Batch`, wherever the rows are."""

    n_rows: int

    def expect(self, points: np.ndarray, weights: np.ndarray) -> Expected: ...


@dataclass(frozen=True)
class Objective:
    """The log-likelihood plus the log prior. Calling it is one step of EM.

    `weights` and `prior_counts` have one row for all runs, or a row for each run.
    """

    families: Sequence[Family]
    prior: Prior
    batch: Counter
    weights: np.ndarray
    prior_counts: np.ndarray
    variances: np.ndarray | None = None  # of each row's weight in a new sample, if not Poisson
    evidence: Evidence | None = None  # the rows, if they are on this machine

    @classmethod
    def of(cls, layout: Layout, prior: Prior, evidence: Evidence) -> Objective:
        families = [family.for_rows(evidence, fitting=True) for family in layout.families]
        batch = evidence.batch(layout, families=families)
        return cls(
            families, prior, batch, evidence.weights[None], prior.counts[None], evidence=evidence
        )

    @property
    def n_rows(self) -> int:
        return self.batch.n_rows

    @property
    def positive(self) -> slice:
        return slice(self.prior.structure.n_cells)

    def under(self, prior: Prior) -> Objective:
        return replace(self, prior=prior, prior_counts=prior.counts[None])

    def unsmoothed(self) -> Objective:
        """The likelihood alone. A trace of a prior keeps chances from underflowing."""
        counts = np.where(self.prior.free, 1e-10 * self.prior.centre, self.prior.counts)
        return self.under(replace(self.prior, counts=counts, per_cell=0))

    def starts(self, n: int, rng: np.random.Generator) -> np.ndarray:
        points = np.empty((n, max(self.positive.stop, self.families[-1].span.stop)))
        for family in self.families:
            family.randomise(points, self.prior, rng)
        return self.valid(points)

    def settled(self, points: np.ndarray) -> np.ndarray:
        """One point or several, made valid."""
        settled = self.valid(points)
        for family in self.families:
            family.tabulate(settled)
        return settled.reshape(points.shape)

    def valid(self, points: np.ndarray) -> np.ndarray:
        valid = np.array(points, ndmin=2, order="C")
        for family in self.families:
            family.settle(valid)
        return valid

    def loosened(self, points: np.ndarray, share: float) -> np.ndarray:
        """Points with a little added to their tables, so that EM can leave a zero."""
        loose = points.copy()
        loose[..., self.positive] += share * self.prior.centre
        return loose

    def log_likelihood(self, point: np.ndarray) -> float:
        return float(self.batch.expect(point[None], self.weights).log_likelihood[0])

    def worth(self, point: np.ndarray) -> dict[int, np.ndarray]:
        """How much the cases and the prior tell of each node: see `Family.worth`."""
        pairs = zip(self.families, self.expect(point[None], np.arange(1))[1], strict=True)
        return {v: own for family, update in pairs for v, own in family.worth(update).items()}

    def expect(self, points: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, list[Update]]:
        """The E-step: the log-likelihoods, and what each family's M-step starts from."""
        weights, priors = (a[runs] if len(a) > 1 else a for a in (self.weights, self.prior_counts))
        points, updated = self.valid(points), np.empty(points.shape)
        counts, log_likelihoods, statistics = self.batch.expect(points, weights)
        rest = iter(statistics)
        found = (next(rest) if family.row_factor else None for family in self.families)
        return log_likelihoods, [
            Update(points, counts, own, self.prior, priors, updated) for own in found
        ]

    def __call__(self, points: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        held = len(points) * sum(family.n_held for family in self.families)
        if held > _MOST_HELD and (half := len(points) // 2):
            first, rest = self(points[:half], runs[:half]), self(points[half:], runs[half:])
            return np.vstack([first[0], rest[0]]), np.append(first[1], rest[1])
        objective, updates = self.expect(points, runs)
        for family, update in zip(self.families, updates, strict=True):
            objective = objective + family.maximise(update)
        return updates[0].points, objective
