"""Fit the rival mixtures for one score, and rank them by BIC.

Every recorded score counts as the small interval it was rounded from, so a component gains
nothing by collapsing onto tied values. All rivals and all their starts climb together.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from bnkit.discretize.axis import Axis, Covariates, fit_axis
from bnkit.discretize.mixture import Mixture
from bnkit.discretize.sample import Sample
from bnkit.discretize.shapes import Shape, fit_shapes
from bnkit.engine.em import Effort, Run, climb
from bnkit.engine.jit import Kernel, inner
from bnkit.stats import bic

MOST_COMPONENTS = 4
CLOSE_BIC = 6  # a smaller lead is short of strong evidence (Kass and Raftery, 1995)
STARTS = 10  # fixed ones, so that cuts do not depend on a seed
_SHORT, _LONG = Effort(0.01, 8), Effort(1e-5, 200)  # for every start, and for each rival's best
_FIT_POINTS = 192
_SCORING_POINTS = 4096
_LEAST_CASES = 4  # in a component that counts as a population
_WIDEST_RATIO = 40  # of two components' spreads, past which the narrow one may be a coincidence
_LEAST_NARROW_CASES = 30  # from which even so narrow a component is no coincidence


@dataclass(frozen=True)
class Rival:
    """One fitted mixture. Its log-likelihood is of the scores in their own unit."""

    axis: Axis
    mixture: Mixture
    log_likelihood: float
    bic: float
    sound: bool  # no component is a single tied value or a handful of cases
    shape: Shape | None = None  # of one population that is not normal; `mixture` is its outline

    @property
    def shape_name(self) -> str:
        """The distribution of a component, in the score's own unit."""
        name = self.shape.kind.name if self.shape else "normal"
        return name if self.axis.log_shift is None or "gamma" in name else f"log-{name}"


def fit_rivals(
    scores: np.ndarray,
    weights: np.ndarray,
    covariates: Covariates,
    most: int,
    lowest: float,
    shapes: bool = False,
) -> list[Rival]:
    """Mixtures of 1 to `most` components, with either kind of spread and scale, best first.

    `lowest` is the lowest score that the scale must be able to place. With `shapes`, the best
    skewed, flat or heavy-tailed population competes too, if a mixture would otherwise win.
    """
    views = _views(scores, weights, covariates, lowest)
    kinds = [
        kind
        for kind in product(range(len(views)), range(2, most + 1), (False, True))
        if kind[1] * 2 <= len(views[kind[0]].points.values)
    ]
    rivals = [view.rival(np.array([[1], [view.origin], [1]])) for view in views]
    if kinds:
        for (view, size, _), run in zip(kinds, _best_runs(views, kinds, most), strict=True):
            rivals.append(views[view].rival(run.point.reshape(3, most)[:, :size]))
    if shapes and len(min(rivals, key=_rank).mixture) > 1:
        rivals.append(min((rival for view in views for rival in view.shapes()), key=_rank))
    return sorted(rivals, key=_rank)


def close_call(rivals: list[Rival]) -> tuple[Rival, Rival] | None:
    """The best single population and the best mixture, if BIC can hardly tell them apart."""
    one = next((rival for rival in rivals if len(rival.mixture) == 1), None)
    several = next((rival for rival in rivals if len(rival.mixture) > 1 and rival.sound), None)
    return (one, several) if one and several and abs(one.bic - several.bic) < CLOSE_BIC else None


def _rank(rival: Rival) -> tuple[bool, float]:
    return not rival.sound, rival.bic


class _View(NamedTuple):
    """The scores on one axis, and as standardised `points` moved to lie above zero."""

    axis: Axis
    sample: Sample
    log_stretch: float
    mean: float
    sd: float
    origin: float
    points: Sample

    def rival(self, parameters: np.ndarray) -> Rival:
        weights, means, sds = parameters[:, np.argsort(parameters[1])]
        fields = weights / weights.sum(), (means - self.origin) * self.sd + self.mean, sds * self.sd
        mixture = Mixture(*(tuple(field.tolist()) for field in fields))
        log_density = mixture.log_density(self.sample.values)
        log_likelihood = float((self.sample.counts * log_density).sum()) + self.log_stretch
        n_parameters = mixture.n_parameters + len(mixture) - 1 + self.axis.n_parameters
        criterion = bic(log_likelihood, n_parameters, self.sample.total)
        sound = len(mixture) == 1 or bool(self.are_sound(parameters[None])[0])
        return Rival(self.axis, mixture, log_likelihood, criterion, sound)

    def shapes(self) -> Iterator[Rival]:
        normal = self.rival(np.array([[1], [self.origin], [1]]))
        for shape in fit_shapes(self.sample, logs=self.axis.log_shift is not None):
            log_likelihood = shape.log_likelihood + self.log_stretch
            n_parameters = len(shape.parameters) + self.axis.n_parameters
            criterion = bic(log_likelihood, n_parameters, self.sample.total)
            yield replace(normal, log_likelihood=log_likelihood, bic=criterion, shape=shape)

    def are_sound(self, parameters: np.ndarray) -> np.ndarray:
        """For mixtures shaped (n, 3, components)."""
        weights, means, sds = parameters.transpose(1, 0, 2)
        blurs = np.interp(means, self.points.values, self.points.blurs)
        narrow = sds * _WIDEST_RATIO < sds.max(axis=1, keepdims=True)
        least = np.where(narrow, _LEAST_NARROW_CASES, _LEAST_CASES)
        return ((sds**2 >= 3 * blurs) & (weights * self.points.total >= least)).all(axis=1)


def _views(
    scores: np.ndarray, weights: np.ndarray, covariates: Covariates, lowest: float
) -> list[_View]:
    raw = Sample.of(scores, weights)
    step = raw.step
    shifts = [None] if lowest < 0 else [None, 0.0 if lowest > 0 else max(step, raw.mean / 20)]
    if not covariates:
        scores, weights = raw.values, raw.counts
    views = []
    for shift in shifts:
        axis = fit_axis(shift, scores, weights, covariates)
        log_stretch = axis.log_stretch(scores)
        widths = step * np.exp(np.minimum(log_stretch, -math.log(step) if shift is not None else 0))
        sample = Sample.of(axis.position(scores, covariates), weights, widths**2 / 12)
        mean, sd = sample.mean, sample.sd
        values, counts, blurs = sample.thinned(_FIT_POINTS)
        origin = 1 + (mean - values[0]) / sd
        points = Sample((values - mean) / sd + origin, counts, blurs / sd**2 + 1e-10)
        stretch = float((weights * log_stretch).sum())
        views.append(
            _View(axis, sample.thinned(_SCORING_POINTS), stretch, mean, sd, origin, points)
        )
    return views


def _best_runs(views: list[_View], kinds: list[tuple[int, int, bool]], most: int) -> list[Run]:
    """For each (view, components, equal spreads), its best sound start, run to convergence."""
    data = np.zeros((len(views), 3, max(len(view.points.values) for view in views)))
    for layer, points in zip(data, (each.points for each in views), strict=True):
        layer[:, : len(points.values)] = points
    layout = np.repeat(np.array(kinds), STARTS, axis=0)

    def step(points: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        updated, objective = np.zeros(points.shape), np.empty(len(points))
        _update(points, runs, layout, data, updated, objective, np.empty((most + 2, data.shape[2])))
        return updated, objective

    starts = np.vstack([_starts(views[view].points, size, most) for view, size, _ in kinds])
    short = climb(step, starts, _SHORT, positive=slice(None), parallel=False)
    ends = np.array([run.point for run in short])
    merits = np.array([run.objective for run in short]).reshape(-1, STARTS)
    for merit, end, (view, size, equal) in zip(
        merits, ends.reshape(-1, STARTS, 3, most), kinds, strict=True
    ):
        if not equal:  # only unequal spreads have spurious maxima
            merit[~views[view].are_sound(end[:, :, :size])] -= 1e12
    best = merits.argmax(axis=1) + STARTS * np.arange(len(kinds))
    return climb(step, ends[best], _LONG, best, positive=slice(None), parallel=False)


def _starts(points: Sample, size: int, most: int) -> np.ndarray:
    """Means spread by rank, or by distance to catch a small outlying group."""
    shares = _start_shares(size)
    starts = np.zeros((STARTS, 3, most))
    starts[:, 0, :size] = 1 / size
    starts[0::2, 1, :size] = points.quantiles(shares[0::2])
    starts[1::2, 1, :size] = points.values[0] + shares[1::2] * np.ptp(points.values)
    starts[:, 1, :size] += 0.01 * np.arange(size)
    starts[:, 2, :size] = np.linspace(1, 0.5, STARTS)[:, None] / math.sqrt(size)
    return starts.reshape(STARTS, -1)


@cache
def _start_shares(size: int) -> np.ndarray:
    """The same for every seed, so that cut points depend on the scores alone."""
    shares = np.sort(np.random.default_rng(size).random((STARTS, size)), axis=1)
    shares[:2] = (np.arange(size) + 0.5) / size
    shares[2:6] = np.linspace([0.01, 0.01, 0.5, 0.4], [0.6, 0.5, 0.99, 0.99], size).T
    return shares


@Kernel
def _update(
    points: np.ndarray,  # (n, 3 * most): weights, means, spreads
    runs: np.ndarray,
    layout: np.ndarray,  # for each run: view, components, equal spreads
    data: np.ndarray,  # (views, 3, length): values, counts, blurs
    updated: np.ndarray,
    objective: np.ndarray,
    scratch: np.ndarray,  # (most + 2, length)
) -> None:
    """One EM step of each mixture."""
    most = points.shape[1] // 3
    for r in range(len(points)):
        view, size, equal = layout[runs[r], 0], layout[runs[r], 1], layout[runs[r], 2]
        objective[r] = _expect(points[r], size, data[view], scratch)
        cases = pooled = 0.0
        for k in range(size):
            members, shift, squares = 1e-100, 0.0, 0.0
            for i in range(data.shape[2]):
                share, gap = (
                    scratch[k, i] * scratch[most + 1, i],
                    data[view, 0, i] - points[r, most + k],
                )
                members += share
                shift += share * gap
                squares += share * (gap * gap + data[view, 2, i])
            variance = max(squares / members - (shift / members) ** 2, 1e-10)
            cases += members
            pooled += variance * members
            updated[r, k] = members
            updated[r, most + k] = points[r, most + k] + shift / members
            updated[r, 2 * most + k] = math.sqrt(variance)
        for k in range(size):
            updated[r, k] /= cases
            if equal:
                updated[r, 2 * most + k] = math.sqrt(pooled / cases)


@inner
def _expect(point: np.ndarray, size: int, data: np.ndarray, scratch: np.ndarray) -> float:
    """The log-likelihood. Row k of `scratch` times its last is component k's counts."""
    most, length = len(point) // 3, data.shape[1]
    top, total = scratch[most], scratch[most + 1]
    weight = log_likelihood = 0.0
    for k in range(size):
        weight += point[k]
    for i in range(length):
        top[i], total[i] = -math.inf, 0.0
    for k in range(size):
        mean, sd = point[most + k], point[2 * most + k]
        height, curve = math.log(point[k] / weight / sd), -0.5 / (sd * sd)
        for i in range(length):
            scratch[k, i] = value = height + curve * ((data[0, i] - mean) ** 2 + data[2, i])
            top[i] = value if value > top[i] else top[i]
    for k in range(size):
        for i in range(length):
            scratch[k, i] = value = _exp(scratch[k, i] - top[i])
            total[i] += value
    for i in range(length):
        log_likelihood += data[1, i] * (top[i] + math.log(total[i]))
        total[i] = data[1, i] / total[i]
    return log_likelihood


@inner
def _exp(x: float) -> float:
    """exp(x) for x <= 0, to within 1e-13, in arithmetic that vectorises as `math.exp` does not."""
    t = (x if x > -64 else -64.0) / 128
    series = 1 / 120 + t * (1 / 720 + t * (1 / 5040 + t / 40320))
    return (1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * series))))) ** 128
