"""Multinomial ridge regression along a path of penalties, each fit starting from the last.

It has the objective of scikit-learn's, which takes longer to import than a small study to run.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

_NEWTON_LIMIT = 150  # coefficients, beyond which L-BFGS is quicker than Newton's method
_SETTLED = 1e-5  # of the loss for each case that a Newton step promises; it leaves its square
_MOST_STEPS = 100
_BLOCK_ROWS = 10_000  # in one part of a Hessian


def ridge_path(
    rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, inverse_penalties: Iterable[float]
) -> Iterator[np.ndarray]:
    """Coefficients shaped (1 + columns, states), the intercepts first. Every state must occur."""
    used, n_states = weights > 0, labels.max() + 1
    design = np.column_stack([np.ones(used.sum()), rows[used]])
    shares = weights[used] / weights.sum()
    events = labels[used] == np.arange(1, n_states)[:, None]
    coefficients = np.zeros((n_states - 1, design.shape[1]))  # against the first state
    coefficients[:, 0] = np.log(events @ shares / (shares @ (labels[used] == 0)))
    # It is the slopes' distances from their mean over the states that are penalised.
    centring = np.eye(n_states - 1) - (n_states > 2) / n_states
    solve = _newton if coefficients.size <= _NEWTON_LIMIT else _lbfgs
    for inverse in inverse_penalties:
        loss = _Loss(design, events, shares, centring / (inverse * weights.sum()))
        coefficients = solve(loss, coefficients.ravel()).reshape(coefficients.shape)
        yield np.vstack([np.zeros(design.shape[1]), coefficients]).T


@dataclass(frozen=True)
class _Loss:
    """The mean log loss and the penalty, for flat coefficients."""

    design: np.ndarray
    events: np.ndarray  # (states - 1, rows)
    shares: np.ndarray
    penalty: np.ndarray  # between the states' slopes

    def __call__(self, flat: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The value, its gradient, and the chances."""
        coefficients = flat.reshape(len(self.events), -1)
        logits = coefficients @ self.design.T
        tops = logits.max(axis=0, initial=0)
        chances = np.exp(logits - tops)
        totals = chances.sum(axis=0) + np.exp(-tops)
        chances /= totals
        pull = self.penalty @ coefficients
        pull[:, 0] = 0
        losses = np.log(totals) + tops - (logits * self.events).sum(axis=0)
        gradient = (chances - self.events) * self.shares @ self.design + pull
        return self.shares @ losses + np.vdot(pull, coefficients) / 2, gradient.ravel(), chances

    def hessian(self, chances: np.ndarray) -> np.ndarray:
        (n_rows, width), states = self.design.shape, np.arange(len(chances))
        slopes = np.diag(np.arange(width) > 0)
        hessian = self.penalty[:, None, :, None] * slopes[:, None]
        for rows in (slice(first, first + _BLOCK_ROWS) for first in range(0, n_rows, _BLOCK_ROWS)):
            scaled = self.design[rows].T * np.sqrt(self.shares[rows])
            parts = (chances[:, None, rows] * scaled).reshape(-1, scaled.shape[1])
            hessian -= (parts @ parts.T).reshape(hessian.shape)
            hessian[states, :, states] += (parts @ scaled.T).reshape(-1, width, width)
        return hessian.reshape(len(states) * width, -1)


def _newton(loss: _Loss, flat: np.ndarray) -> np.ndarray:
    value, gradient, chances = loss(flat)
    for _ in range(_MOST_STEPS):
        step = np.linalg.solve(loss.hessian(chances) + 1e-12 * np.eye(len(flat)), gradient)
        if gradient @ step < _SETTLED * value:
            return flat - step
        while (found := loss(flat - step))[0] > value:
            step /= 2
        flat, (value, gradient, chances) = flat - step, found
    return flat


def _lbfgs(loss: _Loss, flat: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    options = {"gtol": 3e-5, "ftol": 1e-14, "maxiter": 2000}
    return minimize(lambda at: loss(at)[:2], flat, method="L-BFGS-B", jac=True, options=options).x
