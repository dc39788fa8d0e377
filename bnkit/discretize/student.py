"""The standard Student t distribution, which is the normal when `tails` is infinite.

It uses NumPy alone, since SciPy takes longer to load than a whole diagnosis. Each function takes
arrays, and in a kernel single numbers.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from bnkit.engine.jit import inner

_KNOTS = 1024  # of the distribution function's spline, which is then right to 1e-8
_LEAST = 1e-300


def log_density(squares: np.ndarray, tails: float, dimensions: int = 1) -> np.ndarray:
    """At points that lie these squared distances from the centre."""
    return log_peak(tails, dimensions) - log_fall(squares, tails, dimensions)


@inner
def log_peak(tails: float, dimensions: int) -> float:
    """The log density at the centre."""
    if tails == math.inf:
        return -dimensions * math.log(2 * math.pi) / 2
    ratio = math.lgamma((tails + dimensions) / 2) - math.lgamma(tails / 2)
    return ratio - dimensions * math.log(tails * math.pi) / 2


@inner
def log_fall(squares: Any, tails: float, dimensions: int) -> Any:
    """How far the log density lies below its peak."""
    if tails == math.inf:
        return squares / 2
    return (tails + dimensions) / 2 * np.log1p(squares / tails)


@inner
def trust(squares: Any, tails: float, dimensions: int = 1) -> Any:
    """The weight of such points in an M-step. The t gives far ones less."""
    if tails == math.inf:
        return 1.0 * (squares > -math.inf)
    return (tails + dimensions) / (tails + squares)


def cdf(points: np.ndarray, tails: float) -> np.ndarray:
    beyond = np.exp(_log_tail(points, tails, spline(tails)))
    return np.where(points > 0, 1 - beyond, beyond)


@inner
def log_between(low: Any, high: Any, tails: float, terms: np.ndarray) -> Any:
    """The log chance of each interval, which stays exact far out. `terms` are the `spline`."""
    below, above = _log_tail(low, tails, terms), _log_tail(high, tails, terms)
    near, part = np.maximum(below, above), -np.expm1(-np.abs(below - above))
    across = 1.0 * ((low < 0) & (high > 0))
    chance = across * (1 - np.exp(near) * (2 - part)) + (1 - across) * part
    return (1 - across) * near + np.log(np.maximum(chance, _LEAST))


@inner
def moments(low: Any, high: Any, tails: float, terms: np.ndarray) -> tuple[Any, Any, Any, Any]:
    """For each interval: its log chance, and the means of u, uz and uz², where u is `trust`."""
    log_chance, reach = log_between(low, high, tails, terms), _reach(tails)
    low = np.minimum(np.maximum(low, -reach), reach)
    high = np.minimum(np.maximum(high, -reach), reach)
    height = log_peak(tails, 1) - log_chance
    left = np.exp(height - log_fall(low * low, tails, 1))
    right = np.exp(height - log_fall(high * high, tails, 1))
    second = 1 + low * left - high * right
    return log_chance, np.maximum(1 + (1 - second) / tails, 1e-9), left - right, second


@inner
def _log_tail(points: Any, tails: float, terms: np.ndarray) -> Any:
    """The log chance of lying further out on the same side."""
    reach = _reach(tails)
    far = np.minimum(np.abs(points), reach)
    places = np.log(far + np.sqrt(far * far + 1)) * (_KNOTS / math.asinh(reach))
    knots = np.minimum(np.intp(places), _KNOTS - 1)
    part, first = places - knots, 4 * knots
    return terms[first] + part * (
        terms[first + 1] + part * (terms[first + 2] + part * terms[first + 3])
    )


@inner
def _reach(tails: float) -> float:
    return 1e3 if tails == math.inf else 1e8


@lru_cache(maxsize=64)
def spline(tails: float) -> np.ndarray:
    """Hermite cubics through the log tail, at knots that are even in arcsinh, out to a reach."""
    reach = _reach(tails)
    width = math.asinh(reach) / _KNOTS
    points = np.sinh(np.arange(_KNOTS + 1) * width)
    # The tail over the density, by the exp-sinh rule, in steps of the density's own decay.
    grid = np.arange(-60, 53) / 16
    nodes = np.exp(math.pi / 2 * np.sinh(grid))
    decay = 1 / (1 / (1 + points) + points * trust(points**2, tails, 1))[:, None]
    here = log_density(points**2, tails)
    ahead = np.exp(log_density((points[:, None] + decay * nodes) ** 2, tails) - here[:, None])
    ratios = (ahead * decay) @ (nodes * np.cosh(grid)) * math.pi / 32
    logs, slopes = here + np.log(ratios), -width * np.hypot(1, points) / ratios
    rise, start, end = np.diff(logs), slopes[:-1], slopes[1:]
    terms = logs[:-1], start, 3 * rise - 2 * start - end, start + end - 2 * rise
    return np.column_stack(terms).ravel()
