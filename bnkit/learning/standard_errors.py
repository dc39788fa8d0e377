"""Sandwich standard errors for any family, from the derivatives of one step of EM.

A fit is a fixed point of the step M. If the cases' weights or the prior's counts change by a
little, and M by d, the fit moves by (I - DM)⁻¹ d. Giving each weight and count its variance
makes this the infinitesimal jackknife: what the replicates estimate, without their noise.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bnkit.engine.batch import Batch
from bnkit.engine.parallel import spread
from bnkit.learning.objective import Objective

_MOST_VALUES = 2000  # that are free; the work is four steps of EM for each, and a dense solve
_MOST_CELLS = 2**25  # of derivatives, for each free value by each row
_STEP = 1e-4  # of a value, in a finite difference
_AT_ZERO = 1e-8  # a chance this small lies on the boundary, and is held there
_RIDGE = 1e-9  # leaves redundant coefficients where they are
_GROUP = 32  # points in one step


def is_affordable(objective: Objective, point: np.ndarray) -> bool:
    n_free = len(point) - int((~objective.prior.free).sum())
    return n_free <= _MOST_VALUES and n_free * max(objective.n_rows, len(point)) <= _MOST_CELLS


def standard_errors(
    objective: Objective, point: np.ndarray, quantities: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The errors of some quantities at an optimum. They map (sets, values) to (sets, k)."""
    by_weight, by_prior = influences(objective, point, quantities)
    variances = objective.weights if objective.variances is None else objective.variances
    return np.sqrt(variances[0] @ np.square(by_weight) + np.square(by_prior).sum(axis=0))


def influences(
    objective: Objective, point: np.ndarray, quantities: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """How the quantities move with each row's weight, and with one spread of each prior count."""
    units, steps = np.ones(len(point)), _STEP * np.maximum(np.abs(point), 1)
    chances = point[objective.positive]
    units[objective.positive] = np.sqrt(chances)
    steps[objective.positive] = _STEP * chances * objective.prior.free
    moving = np.flatnonzero(steps > _STEP * _AT_ZERO)
    units, shifts = units[moving], steps * (np.arange(len(point)) == moving[:, None])
    raised, lowered = objective.settled(point + shifts), objective.settled(point - shifts)
    per_unit = (units / steps[moving])[:, None]

    slopes = (quantities(raised) - quantities(lowered)) * per_unit / 2
    rates = (stepped(objective, raised) - stepped(objective, lowered))[:, moving] * per_unit / 2
    feedback = (1 + _RIDGE) * np.eye(len(moving)) - rates / units
    basis, pushes = _pushes(objective, point, raised)
    moves = pushes[:, moving] / units @ np.linalg.solve(feedback, slopes)
    return basis @ moves[: basis.shape[1]], moves[basis.shape[1] :]


def _pushes(
    objective: Objective, point: np.ndarray, nearby: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far one step moves with the weights along each axis of a basis, then with the prior.

    A row acts through its score alone, so a basis of the scores stands for all the rows.
    """
    batch, weights, counts = objective.batch, objective.weights, objective.prior_counts
    assert isinstance(batch, Batch)
    spreads = np.sqrt(weights)
    logs = np.where(weights > 0, batch.log_evidence(np.vstack([point, nearby])), 0)
    scores = np.vstack([np.ones(batch.n_rows), logs[1:] - logs[0]])
    axes = np.linalg.qr((scores * spreads).T)[0].T
    of_rows = axes * spreads
    cells = np.flatnonzero(objective.prior.free * counts[0])
    of_prior = np.sqrt(counts) * (np.arange(counts.shape[1]) == cells[:, None])
    before, after = 1 + len(of_rows), len(of_prior)
    shaken = replace(
        objective,
        weights=weights + _STEP * np.pad(of_rows, [(1, after), (0, 0)]),
        prior_counts=counts + _STEP * np.pad(of_prior, [(before, 0), (0, 0)]),
    )
    moved = stepped(shaken, np.tile(point, (before + after, 1)))
    return (axes / np.where(weights > 0, spreads, np.inf)).T, (moved[1:] - moved[0]) / _STEP


def stepped(objective: Objective, points: np.ndarray) -> np.ndarray:
    """Each point after one step of EM, without the tables that only follow from its values."""

    def step(runs: np.ndarray) -> np.ndarray:
        return objective.valid(objective(points[runs], runs)[0])

    groups = np.array_split(np.arange(len(points)), 1 + len(points) // _GROUP)
    return np.vstack(list(spread(step, groups)))
