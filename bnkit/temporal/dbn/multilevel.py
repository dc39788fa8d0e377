"""Logistic regression with a random intercept for each group, by adaptive quadrature."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy

from bnkit.temporal.maximum_likelihood import ascend, measure

Spreads = Mapping[str, tuple[float, float]]  # a mean and a standard deviation for each name

_POINTS = 25
_FORECAST_POINTS = {0: 1, 1: 41, 2: 17, 3: 9}  # for each effect, by how many there are
_SOBOL_POINTS = 1024


@dataclass(frozen=True, eq=False)
class Logistic:
    """logit P(second state) = coefficients . (1, parents, covariates) + the group's effect."""

    terms: tuple[str, ...]
    covariates: tuple[str, ...]  # the last of the terms
    coefficients: np.ndarray | None = None
    sigma: float = 0.0
    effects: Spreads = field(default_factory=dict)  # of the groups
    replicates: np.ndarray | None = None  # each row has the coefficients, then sigma

    @property
    def correlation(self) -> float:
        """Between two patients of one group, on the latent scale."""
        return self.sigma**2 / (self.sigma**2 + math.pi**2 / 3)


class Estimate(NamedTuple):
    coefficients: np.ndarray
    errors: np.ndarray
    sigma: float
    sigma_error: float
    effects: np.ndarray  # (groups, 2): each shrunken effect and its standard deviation
    log_likelihood: float
    converged: bool
    replicates: np.ndarray


def normal_points(n: int) -> tuple[np.ndarray, np.ndarray]:
    points, weights = np.polynomial.hermite_e.hermegauss(n)
    return points, weights / weights.sum()


def effect_points(n_effects: int) -> tuple[np.ndarray, np.ndarray]:
    """Points (n, effects) and weights that average over independent standard normal effects."""
    if n_effects in _FORECAST_POINTS:
        points, weights = normal_points(_FORECAST_POINTS[n_effects])
        grid = np.array(list(product(range(len(points)), repeat=n_effects)), int)
        return points[grid], weights[grid].prod(axis=1)
    from scipy.stats.qmc import Sobol

    points = scipy.special.ndtri(
        Sobol(n_effects, scramble=False).random(_SOBOL_POINTS) + 0.5 / _SOBOL_POINTS
    )
    return points, np.full(_SOBOL_POINTS, 1 / _SOBOL_POINTS)


class _Integral:
    """The marginal log-likelihood of rows sorted by group. Effects are sigma times z."""

    def __init__(
        self, design: np.ndarray, events: np.ndarray, trials: np.ndarray, groups: np.ndarray, n: int
    ) -> None:
        self.design, self.events, self.trials, self.groups = design, events, trials, groups
        self.firsts = np.flatnonzero(np.diff(groups, prepend=-1))
        self.points, self.weights = normal_points(n)
        self.modes = np.zeros(len(self.firsts))

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.firsts, axis=-1)

    def _grid(self, logits: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
        """Gauss-Hermite points around each group's mode, since a large group's peak is narrow."""
        for _ in range(200):
            chances = scipy.special.expit(logits + sigma * self.modes[self.groups])
            slope = sigma * self._sums(self.events - self.trials * chances) - self.modes
            curvature = 1 + sigma**2 * self._sums(self.trials * chances * (1 - chances))
            step = slope / curvature
            self.modes = self.modes + step / np.maximum(np.abs(sigma * step), 1)
            if np.abs(step).max() < 1e-8:
                break
        z = self.modes + self.points[:, None] / np.sqrt(curvature)
        own = np.log(self.weights) + self.points**2 / 2
        return z, own[:, None] - z**2 / 2 - np.log(curvature) / 2

    def __call__(
        self, coefficients: np.ndarray, sigma: float
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The value, its gradient with sigma last, and each group's mean and sd of z."""
        fixed = self.design @ coefficients
        z, logs = self._grid(fixed, sigma)
        logits = fixed + sigma * z[:, self.groups]
        softplus = np.logaddexp(0, logits)
        logs += self._sums(self.events * logits - self.trials * softplus)
        totals = np.logaddexp.reduce(logs, axis=0)
        shares = np.exp(logs - totals)
        residuals = (self.events - self.trials * np.exp(logits - softplus)) * shares[:, self.groups]
        gradient = np.append(residuals.sum(axis=0) @ self.design, (self._sums(residuals) * z).sum())
        means = (shares * z).sum(axis=0)
        sds = np.sqrt((shares * (z - means) ** 2).sum(axis=0))
        return float(totals.sum()), gradient, np.column_stack([means, sds])


def fit_logistic(
    design: np.ndarray,
    outcomes: np.ndarray,
    groups: np.ndarray,
    n: int = 0,
    seed: np.random.Generator | None = None,
) -> Estimate:
    """design: (rows, terms), the first a column of ones. groups: numbered from 0 without gaps.

    With a single group, sigma is 0. The `n` replicates are draws from the normal approximation.
    """
    rows, which = np.unique(np.column_stack([groups, design]), axis=0, return_inverse=True)
    events, trials = np.bincount(which.ravel(), outcomes), np.bincount(which.ravel()).astype(float)
    n_groups, n_terms = groups.max() + 1, design.shape[1]
    spreads = np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), 1)
    standard = np.diag(1 / spreads)  # coefficients from those of the standardised terms
    standard[0, 1:] = -(design.mean(axis=0) / spreads)[1:]
    random, scale = n_groups > 1, math.sqrt(n_groups)
    integral = _Integral(
        rows[:, 1:] @ standard, events, trials, rows[:, 0].astype(np.intp), _POINTS if random else 1
    )

    def function(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient, _ = integral(point[:n_terms] / scale, point[-1] / scale * random)
        return value, gradient[: len(point)] / scale

    odds = (events.sum() + 0.5) / ((trials - events).sum() + 0.5)
    start = np.array([math.log(odds), *[0] * (n_terms - 1), *[0.5] * int(random)]) * scale
    reach = np.full(len(start), 30 * scale)
    top = measure(function, ascend(function, start, reach), reach)
    own, sigma = top.point[:n_terms] / scale, abs(top.point[-1]) / scale * random
    sigma = sigma if sigma > 1e-4 else 0.0
    errors = np.sqrt(np.diag(standard @ top.covariance[:n_terms, :n_terms] @ standard.T)) / scale
    errors[top.errors[:n_terms] > 10 * scale] = np.inf
    effects = sigma * integral(own, sigma)[2]
    sigma_error = top.errors[-1] / scale if random else np.nan
    draws = top.draws(n, np.random.default_rng(seed)) / scale
    replicates = np.column_stack(
        [draws[:, :n_terms] @ standard.T, np.abs(draws[:, -1]) * bool(sigma)]
    )
    return Estimate(
        standard @ own,
        errors,
        float(sigma),
        sigma_error,
        effects,
        top.value,
        top.converged,
        replicates,
    )
