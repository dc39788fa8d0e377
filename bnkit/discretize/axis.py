"""The scale on which a score is modelled: perhaps a power, with trends such as age removed."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnkit.discretize.privacy import outer_span
from bnkit.discretize.sample import Sample

Numbers = Any  # one float or an array of them
Covariates = Mapping[str, Numbers]


@dataclass(frozen=True)
class Trend:
    """How a score moves with one covariate. Beyond the covariate's fitted range it stays level."""

    name: str
    mean: float
    sd: float
    low: float
    high: float
    step: float
    slope: float = 0.0
    curve: float = 0.0

    @classmethod
    def level(cls, name: str, sample: Sample) -> Trend:
        """A covariate's own summary, without any slope."""
        return cls(name, sample.mean, sample.sd, *outer_span(sample), sample.step)

    def offset(self, value: Numbers) -> Numbers:
        distance = clamp(value, self.low, self.high) - self.mean
        return distance * (self.slope + self.curve * distance)


@dataclass(frozen=True)
class Power:
    """A Box-Cox power of the distance from `origin`, less `centre` and in units of `spread`.

    Beyond the scores `low` and `high` it runs straight, so that every score has a position.
    """

    exponent: float
    origin: float
    low: float
    high: float
    centre: float = 0.0
    spread: float = 1.0

    def position(self, scores: Numbers) -> Numbers:
        if self.exponent == 1:
            return (scores - self.centre) / self.spread
        near = clamp(scores, self.low, self.high)
        ratios = self._ratios(near)
        bent = ratios**self.exponent / self.exponent if self.exponent else np.log(ratios)
        return (bent - self.centre) / self.spread + (scores - near) * self.slope(near)

    def score(self, positions: Numbers) -> Numbers:
        if self.exponent == 1:
            return positions * self.spread + self.centre
        near = clamp(positions, self.position(self.low), self.position(self.high))
        bent = near * self.spread + self.centre
        ratios = (bent * self.exponent) ** (1 / self.exponent) if self.exponent else np.exp(bent)
        scores = self.origin + ratios * (self.high - self.origin)
        return scores + (positions - near) / self.slope(scores)

    def slope(self, scores: Numbers) -> Numbers:
        unit = self.spread * (1 if self.exponent == 1 else self.high - self.origin)
        return self._ratios(clamp(scores, self.low, self.high)) ** (self.exponent - 1) / unit

    def _ratios(self, scores: Numbers) -> Numbers:
        return (scores - self.origin) / (self.high - self.origin)


@dataclass(frozen=True)
class Axis:
    """Maps raw scores to positions: by a `power`, by log(score + `log_shift`), or as they are."""

    log_shift: float | None = None
    trends: tuple[Trend, ...] = ()
    power: Power | None = None

    def position(self, scores: Numbers, covariates: Covariates | None = None) -> Numbers:
        """Where scores lie. Without covariates they are taken as already adjusted, as cuts are."""
        if self.power:
            scores = self.power.position(scores)
        elif self.log_shift is not None:
            scores = np.log(clamp(scores + self.log_shift, 1e-300, math.inf))
        if covariates is not None:
            for trend in self.trends:
                scores = scores - trend.offset(covariates[trend.name])
        return scores

    def score(self, positions: Numbers, covariates: Covariates | None = None) -> Numbers:
        """The inverse of `position`."""
        if covariates is not None:
            positions = positions + sum(t.offset(covariates[t.name]) for t in self.trends)
        if self.power:
            return self.power.score(positions)
        return positions if self.log_shift is None else np.exp(positions) - self.log_shift

    def rescaled(self, centre: float, spread: float) -> Axis:
        """The axis of a power, on which positions are less `centre` and in units of `spread`."""
        old = self.power
        assert old
        power = replace(old, centre=old.centre + old.spread * centre, spread=old.spread * spread)
        trends = (replace(t, slope=t.slope / spread, curve=t.curve / spread) for t in self.trends)
        return Axis(None, tuple(trends), power)

    def adjusted(self, scores: Numbers, covariates: Covariates) -> Numbers:
        """Scores as they would be at the covariates' means."""
        return self.score(self.position(scores, covariates)) if self.trends else scores

    def log_stretch(self, scores: Numbers) -> Numbers:
        """log d(position)/d(score), which turns a density on the axis into one of the score."""
        if self.power:
            return np.log(self.power.slope(scores))
        return 0 * scores if self.log_shift is None else -self.position(scores)

    @property
    def n_parameters(self) -> int:
        bent = bool(self.power and self.power.exponent != 1)
        return bent + sum(1 + bool(trend.curve) for trend in self.trends)

    @property
    def name(self) -> str:
        """Such as 'log scale'; nothing for the raw one."""
        exponent = self.power.exponent if self.power else int(self.log_shift is None)
        return "" if exponent == 1 else f"power {exponent:.2g}" if exponent else "log scale"


def clamp(values: Numbers, low: float, high: float) -> Numbers:
    """`np.clip`, which would take longer than the rest of a diagnosis on single numbers."""
    return min(max(values, low), high) if isinstance(values, float) else np.clip(values, low, high)


def fit_axis(
    log_shift: float | None, scores: np.ndarray, weights: np.ndarray, covariates: Covariates
) -> Axis:
    """The raw or the log axis, with the covariates' trends."""
    return Axis(log_shift, fit_trends(Axis(log_shift).position(scores), weights, covariates))


def fit_trends(
    positions: np.ndarray,
    weights: np.ndarray,
    covariates: Covariates,
    classes: np.ndarray | None = None,
) -> tuple[Trend, ...]:
    """Regress positions on their covariates, with squared terms if BIC prefers them.

    classes: each row's share in each class, if the trend is that within classes.
    """
    if not covariates:
        return ()
    samples = {name: Sample.of(values, weights) for name, values in covariates.items()}
    centred = np.array([covariates[name] - sample.mean for name, sample in samples.items()])
    total, root = weights.sum(), np.sqrt(weights)
    levels = np.ones((1, len(positions))) if classes is None else classes.T

    def regress(terms: np.ndarray) -> tuple[float, list[float]]:
        design = (np.vstack([levels, terms]) * root).T
        coefficients = np.linalg.lstsq(design, positions * root)[0]
        error = np.square(design @ coefficients - positions * root).sum() + 1e-300
        bic = total * math.log(error) + len(terms) * math.log(max(total, 3))
        return bic, [*coefficients[len(levels) :].tolist(), *[0.0] * len(centred)]

    _, fitted = min(regress(centred), regress(np.vstack([centred, centred**2])))
    return tuple(
        replace(Trend.level(name, s), slope=slope, curve=curve)
        for (name, s), slope, curve in zip(
            samples.items(), fitted, fitted[len(samples) :], strict=False
        )
    )
