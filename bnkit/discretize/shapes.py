"""Single populations that are skewed, flat or heavy-tailed, which a mixture has to beat.

Normal components will gather under any shape, so beating one normal does not show that there
are several populations. No shape here has two peaks on its own axis.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from bnkit.discretize.axis import Numbers
from bnkit.discretize.quasi_newton import minimise
from bnkit.discretize.sample import Sample

_FIT_POINTS = 256  # on which a large sample's fit begins
_NUDGE = 1e-6  # of a parameter, to find its slope
_NODES = np.array([-1, 0, 1]) * math.sqrt(1.8)  # Gauss-Legendre's, in SDs of a score's rounding
_SHARES = np.array([5, 8, 5]) / 18
_EDGE = 1e6  # how steeply a log density falls outside its range; a cliff would have no slope
_PLACE = (-20.0, 20.0), (-8.0, 4.0)  # the bounds of a centre and of the log of a scale


class _Kind(NamedTuple):
    name: str
    log_density: Callable[..., np.ndarray]  # of standardised positions, and then each parameter
    start: tuple[float, ...]
    bounds: tuple[tuple[float, float], ...]


class Shape(NamedTuple):
    """One population, fitted to positions that were standardised by `middle` and `spread`."""

    kind: _Kind
    parameters: tuple[float, ...]
    middle: float
    spread: float
    log_likelihood: float

    def log_parts(self, positions: np.ndarray) -> np.ndarray:
        """Its log density, on a new last axis as for a mixture of one."""
        standard = (positions[..., None] - self.middle) / self.spread
        return self.kind.log_density(standard, *self.parameters) - math.log(self.spread)


def fit_shapes(sample: Sample, *, logs: bool) -> Iterator[Shape]:
    """Each shape at its greatest likelihood. `logs` says that the sample is of scores' logs."""
    low, middle, high = sample.quantiles(np.array([0.16, 0.5, 0.84]))
    spread = (high - low) / 2 or sample.sd
    sample = Sample((sample.values - middle) / spread, sample.counts, sample.blurs / spread**2)
    stages = [sample.thinned(_FIT_POINTS), sample][: 1 + (len(sample.values) > _FIT_POINTS)]

    def fitted(kind: _Kind) -> Shape:
        best = np.array(kind.start, float)
        for stage in stages:
            best, height = _maximise(kind, stage, best)
        log_likelihood = sample.total * (height - math.log(spread))
        return Shape(kind, tuple(best.tolist()), middle, spread, log_likelihood)

    kinds = [
        _Kind("sinh-arcsinh", _sinh_arcsinh, (0, 0, 0, 0), (*_PLACE, (-6, 6), (-1.5, 1))),
        _Kind("generalised normal", _generalised_normal, (0, 0.4, 0.7), (*_PLACE, (0, 5))),
        _Kind("Student's t", _student, (0, -0.2, 1.5), (*_PLACE, (0, 5))),
    ]
    if logs:
        shape = -2 * math.log(spread)
        kinds += [
            _Kind("gamma", partial(_gamma, spread), (0, shape), (_PLACE[0], (-4, 14))),
            _Kind("generalised gamma", _generalised_gamma, (0, 0, 1), (*_PLACE, (-4, 8))),
        ]
    else:
        beta = partial(_beta, *sample.values[[0, -1]])
        kinds += [
            _Kind("skewed t", _skewed_t, (0, -0.2, 1, 1), (*_PLACE, (-0.7, 4), (-0.7, 4))),
            _Kind("beta", beta, (-3, -3, 0.7, 0.7), ((-12, 4), (-12, 4), (0, 7), (0, 7))),
        ]
    return map(fitted, kinds)


def _maximise(kind: _Kind, sample: Sample, start: np.ndarray) -> tuple[np.ndarray, float]:
    """The best parameters and their mean log density, over each score's interval of rounding."""
    points = sample.values + np.outer(_NODES, np.sqrt(sample.blurs))
    shares, nudges = sample.counts / sample.total, _NUDGE * np.eye(len(start) + 1, len(start), -1)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs = kind.log_density(points, *(parameters + nudges).T[..., None, None])
        top = logs.max(axis=1)
        losses = -(top + np.log(_SHARES @ np.exp(logs - top[:, None]))) @ shares
        return losses[0], (losses[1:] - losses[0]) / _NUDGE

    best, least = minimise(loss, start, *np.transpose(kind.bounds))
    return best, -least


def _log_gamma(x: Numbers) -> np.ndarray:
    """Of a few parameters, for which SciPy is not worth loading."""
    x = np.asarray(x)
    return np.fromiter(map(math.lgamma, x.flat), float).reshape(x.shape)


def _log_beta(a: Numbers, b: Numbers) -> np.ndarray:
    return _log_gamma(a) + _log_gamma(b) - _log_gamma(a + b)


def _sinh_arcsinh(
    x: Numbers, centre: Numbers, log_scale: Numbers, skew: Numbers, log_tails: Numbers
) -> Numbers:
    z = (x - centre) / np.exp(log_scale)
    sinh = np.sinh(np.clip(np.exp(log_tails) * np.arcsinh(z) - skew, -30, 30))
    stretch = np.log((1 + sinh**2) / (1 + z**2) / (2 * math.pi)) / 2
    return log_tails - log_scale + stretch - sinh**2 / 2


def _generalised_normal(
    x: Numbers, centre: Numbers, log_scale: Numbers, log_power: Numbers
) -> Numbers:
    distance = np.log(np.abs(x - centre) + 1e-300) - log_scale
    height = -math.log(2) - log_scale - _log_gamma(1 + np.exp(-log_power))
    return height - np.exp(np.minimum(np.exp(log_power) * distance, 30))


def _student(x: Numbers, centre: Numbers, log_scale: Numbers, log_df: Numbers) -> Numbers:
    z, df = (x - centre) / np.exp(log_scale), np.exp(log_df)
    return -_log_beta(0.5, df / 2) - log_df / 2 - log_scale - (df + 1) / 2 * np.log1p(z**2 / df)


def _skewed_t(
    x: Numbers, centre: Numbers, log_scale: Numbers, log_left: Numbers, log_right: Numbers
) -> Numbers:
    """Jones and Faddy's, with a weight for each tail."""
    a, b = np.exp(log_left), np.exp(log_right)
    angle = np.arcsinh((x - centre) / np.exp(log_scale) / np.sqrt(a + b))
    height = 2 * math.log(2) - _log_beta(a, b) - np.log(a + b) / 2 - log_scale
    return height + (a - b) * angle - (a + b + 1) * np.logaddexp(angle, -angle)


def _beta(
    low: float,
    high: float,
    x: Numbers,
    below: Numbers,
    above: Numbers,
    log_a: Numbers,
    log_b: Numbers,
) -> Numbers:
    """Its ends lie beyond the sample's, by margins whose logs are `below` and `above`."""
    a, b, width = np.exp(log_a), np.exp(log_b), high - low + np.exp(below) + np.exp(above)
    z = (x - low + np.exp(below)) / width
    inside = z.clip(1e-12, 1 - 1e-12)
    logs = (a - 1) * np.log(inside) + (b - 1) * np.log1p(-inside) - _log_beta(a, b) - np.log(width)
    return logs - _EDGE * np.abs(z - inside)


def _generalised_gamma(
    x: Numbers, centre: Numbers, log_scale: Numbers, log_shape: Numbers
) -> Numbers:
    """The density of its logs. It includes Weibull's."""
    shape, log_scale = np.exp(log_shape), log_scale + log_shape / 2
    z = (x - centre) / np.exp(log_scale)
    return shape * (log_shape + z - np.exp(np.minimum(z, 30))) - _log_gamma(shape) - log_scale


def _gamma(spread: float, x: Numbers, centre: Numbers, log_shape: Numbers) -> Numbers:
    """The density of its logs, which were divided by `spread`."""
    return _generalised_gamma(x, centre, -math.log(spread) - log_shape / 2, log_shape)
