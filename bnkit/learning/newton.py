"""Newton's method for a large table, with the derivatives of EM's step on its miniature.

A fit is a fixed point of the step M. From a point x near it, the fit lies (I - DM)⁻¹ (M(x) - x)
away, and a sample gives DM well enough. So a few passes over all the rows do the work of dozens,
and a replicate takes one step. Chances are moved by their square roots, whose spread is even.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from bnkit.engine.em import Run
from bnkit.learning.driver import refine
from bnkit.learning.objective import Objective
from bnkit.learning.replicates import centre_of, reweighted
from bnkit.learning.standard_errors import stepped

_MOST_VALUES = 1000  # that are free; each takes a step on the sample
_CLEAR_GAIN = 1e-3  # in the objective, by a cycle of EM that a refit would need too
_SLOWEST = 0.99  # EM's rate, past which a direction is too flat for a sample to measure
_STEP = 1e-6  # in a finite difference
_STEEPEST = 100  # a derivative that only a jump gives
_LEAST_KEPT = 0.3  # of a chance's root in one move, since EM is slow to leave zero
_MOST_PASSES = 15
# The last gain in the objective, at a million rows; fewer can afford to go on. A gain of 0.5 is a
# move of one standard error in all directions together, and each is about a tenth of the last.
_LAST_GAIN = 0.2
_GROUP = 64  # replicates whose weights are held at once


@dataclass(frozen=True)
class Newton:
    """A sample's optimum, and how far that moves for each move of one step of EM."""

    sample: Objective
    centre: np.ndarray
    free: np.ndarray  # the places of the values that move
    gains: np.ndarray  # (I - DM)⁻¹, transposed

    @classmethod
    def near(cls, sample: Objective, point: np.ndarray, saved: float) -> Newton | None:
        """None if the optimum is flat, or if it takes more steps on the sample than are `saved`."""
        free = np.flatnonzero(
            np.r_[sample.prior.free, np.ones(len(point) - sample.positive.stop, bool)]
        )
        if not 0 < len(free) <= min(_MOST_VALUES, saved):
            return None
        centre = centre_of(sample, point)
        plain = cls(sample, centre, free, np.eye(len(free)))
        points = plain._moved(centre, _STEP * np.eye(len(free) + 1, len(free)))
        roots = plain._roots(stepped(sample, points))
        rates = (roots[:-1] - roots[-1]) / _STEP
        # A value that a step hands back as it was, or that jumps, is left to EM.
        smooth = (abs(rates.diagonal() - 1) > 100 * _STEP) & (abs(rates).max(axis=0) < _STEEPEST)
        rates = rates[np.ix_(smooth, smooth)]
        if not smooth.any() or abs(np.linalg.eigvals(rates)).max() > _SLOWEST:
            return None
        return cls(sample, centre, free[smooth], np.linalg.inv(np.eye(len(rates)) - rates))

    def climb(self, objective: Objective, point: np.ndarray) -> Run:
        """To the optimum of all the rows. Where a move fails, EM goes on from the best so far."""
        tolerance = _LAST_GAIN * min(objective.n_rows / 1e6, 1) ** 2
        run, places, moves = Run(point, [], False), [], []
        for _ in range(_MOST_PASSES):
            once, [value] = objective(point[None], np.arange(1))
            gain = value - run.objective if run.trace else math.inf
            if gain > 0:
                run = Run(point, [*run.trace, float(value)], False)
            if abs(gain) < tolerance:
                return run._replace(converged=True)
            if not gain > 0:
                break
            once = objective.valid(once)[0]
            places.append(self._roots(point))
            moves.append((self._roots(once) - places[-1]) @ self.gains)
            # The first move is too long to tell of the curvature near the optimum.
            goal = _anderson(places[1:] or places, moves[1:] or moves)
            point = objective.settled(self._moved(once, goal[None] - self._roots(once))[0])
        return refine(objective, run.point[None])[0]

    def replicates(self, point: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
        """Of the fit to all the rows: as `refits` of the sample, in one step each."""
        sample, ends = self.sample, []
        for size in map(len, np.array_split(np.arange(n), math.ceil(n / _GROUP))):
            ends.append(stepped(reweighted(sample, size, rng), np.tile(self.centre, (size, 1))))
        moves = self._roots(np.vstack(ends)) - self._roots(stepped(sample, self.centre[None]))
        return sample.settled(self._moved(point, moves @ self.gains))

    @property
    def _n_chances(self) -> int:
        return int(self.free.searchsorted(self.sample.positive.stop))

    def _roots(self, points: np.ndarray) -> np.ndarray:
        """The free values, with the chances as their roots."""
        roots = points[..., self.free]
        roots[..., : self._n_chances] **= 0.5
        return roots

    def _moved(self, point: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """A point for each row of moves."""
        roots, chances = self._roots(point), slice(self._n_chances)
        values, points = roots + moves, np.tile(point, (len(moves), 1))
        values[:, chances] = np.square(np.maximum(values[:, chances], _LEAST_KEPT * roots[chances]))
        points[:, self.free] = values
        return points


def steps_saved(run: Run) -> int:
    """By each refit that would go as this run did. None where EM itself arrives at once."""
    return 3 * max(int((np.diff(run.trace) > _CLEAR_GAIN).sum()) - 1, 0)


def _anderson(places: list[np.ndarray], moves: list[np.ndarray]) -> np.ndarray:
    """Where the moves lead, once their changes have corrected the sample's derivatives."""
    goals = np.add(places, moves)
    mix = np.linalg.lstsq(np.diff(moves, axis=0).T, moves[-1])[0]
    return goals[-1] - mix @ np.diff(goals, axis=0)
