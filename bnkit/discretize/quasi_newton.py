"""Minimise a smooth function of a few bounded parameters.

It uses NumPy alone, since SciPy's optimisers take longer to load than all of `cut` takes to run.
"""

from collections.abc import Callable

import numpy as np

_TOLERANCE = 1e-7  # of the fall that a step promises
_MOST_STEPS = 100
_MOST_TRIALS = 12  # along one direction, each at most half as far
_ARMIJO = 0.1  # the share of the promised fall that a step must deliver
_POWELL = 0.2  # the least share of its curvature that an update leaves to a direction
_RIDGE = 1e-12  # keeps the Hessian invertible beside a cliff

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]  # a value and its gradient


def minimise(
    loss: Loss, start: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> tuple[np.ndarray, float]:
    """A local minimum and its value, by damped BFGS steps that keep within the bounds."""
    point, hessian = start.clip(lows, highs), np.eye(len(start))
    value, gradient = loss(point)
    for _ in range(_MOST_STEPS):
        step = _bounded_step(hessian, gradient, lows - point, highs - point)
        if not -gradient @ step > _TOLERANCE:
            break
        for _ in range(_MOST_TRIALS):
            promised, (reached, slopes) = gradient @ step, loss(point + step)
            if (rise := reached - value) <= _ARMIJO * promised:
                break
            step = step * max(0.1, promised / (promised - rise) / 2)  # to a parabola's minimum
        else:
            break
        hessian = _updated(hessian, step, slopes - gradient)
        point, value, gradient = point + step, reached, slopes
    return point, float(value)


def _bounded_step(
    hessian: np.ndarray, gradient: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> np.ndarray:
    """Head for the quadratic's minimum, holding each parameter at the bound that it meets."""
    step, same = np.zeros(len(gradient)), np.eye(len(gradient))
    hessian = hessian + _RIDGE * same * (1 + abs(hessian))
    if ((lows < (move := np.linalg.solve(hessian, -gradient))) & (move < highs)).all():
        return move
    free = np.where(gradient > 0, lows, -highs) < -_TOLERANCE
    while True:
        system = np.where(free & free[:, None], hessian, same)
        move = np.linalg.solve(system, -(gradient + hessian @ step) * free)
        room = np.where(move > 0, highs, lows) - step
        shares = np.divide(room, move, out=np.ones(len(step)), where=free & (abs(move) > abs(room)))
        if not shares[first := shares.argmin()] < 1:
            return step + move
        step, free[first] = step + shares[first] * move, False


def _updated(hessian: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """BFGS's update, with Powell's damping to keep it positive definite."""
    expected = hessian @ step
    curvature, found = step @ expected, step @ change
    if found < _POWELL * curvature:
        change = expected + (change - expected) * (1 - _POWELL) * curvature / (curvature - found)
    outer = np.multiply.outer
    return hessian + outer(change, change) / (step @ change) - outer(expected, expected) / curvature
