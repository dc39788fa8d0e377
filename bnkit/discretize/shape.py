"""Choose the axis on which a score is normal within its classes, and how heavy its tails are."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnkit.discretize import student, ties
from bnkit.discretize.axis import Axis, Covariates, Power, fit_trends
from bnkit.discretize.continuous import Continuous
from bnkit.discretize.privacy import LEAST_PATIENTS, outer_span
from bnkit.discretize.sample import Sample
from bnkit.discretize.spec import Score

EXPONENTS = (1.0, -1.0, -0.5, 0.0, 0.25, 0.5, 0.75, 1.5, 2.0, 3.0)  # Tukey's ladder, raw first
TAILS = (math.inf, 10.0, 5.0, 3.0)
_LEVELS = 20  # slices: twelve keep 97% of what a score can tell, and the rest show its tails
_SLIGHT = 0.02  # a case's share in a class, under which it has no say in that class's shape
_STEPS = 4  # of EM for each candidate, which is enough to rank them
_POOL = 6.0  # cases that hold a class's spread to the common one
_PILE = 0.05  # of the cases, from which the end of a short scale is a floor or a ceiling
_BESIDE = 5  # values that lie closer together than the gap below them, if that is a limit's
_HEAVY = 3.3  # a kurtosis under which no t is tried


def outlined(
    sample: Sample, score: Score, family: str, rounded: bool = False, piled: bool = True
) -> Continuous:
    """A scale with all that the score alone shows. Its shape and its cuts are still to come."""
    low, high = span = outer_span(sample)
    piles = [end for end in ties.piled_ends(sample) if piled or (end == 0 and _stands_in(sample))]
    if rounded:
        piles = [
            end
            for end in (0, -1)
            if sample.counts[end] >= max(_PILE * sample.total, LEAST_PATIENTS)
        ]
    ends = {end: float(sample.values[end]) for end in piles}
    step = (sample if rounded else sample.without(piles)).step
    width = high - low
    if low < 0 or low > width:  # far from zero, a power of the score itself would hardly bend
        origin = float(f"{low - width / 10:.6g}")
    else:
        # The power goes on well below the scores, for those under a detection limit.
        origin, low = 0.0, low / 20 or float(f"{sample.values[sample.values > 0][0] / 2:.1g}")
    return Continuous(
        cuts=(),
        methods=(),
        bands=score.band_names(1),
        axis=Axis(power=Power(1, origin, low, high, sample.mean, sample.sd)),
        span=span,
        step=step,
        family=family,
        rounded=rounded,
        marks=tuple(np.linspace(*span, _LEVELS + 1)[1:-1].tolist()),
        floor=_floor(sample, step) if 0 in ends else -math.inf,
        ceiling=ends.get(-1, math.inf),
    )


def _stands_in(sample: Sample) -> bool:
    """Whether the lowest value lies apart, as does half a detection limit that stands for less."""
    pile, limit = sample.values[:2]
    return bool(pile > 0 and limit - pile > sample.values[:_BESIDE][-1] - limit)


def _floor(sample: Sample, step: float) -> float:
    """The pile's value, or for a stand-in a score just under the limit."""
    pile, limit = sample.values[:2].tolist()
    if not _stands_in(sample):
        return pile
    unit = 10.0 ** (math.floor(math.log10(limit)) - 1)  # two digits, which are no one's score
    return max(float(f"{math.floor(limit / unit + 1e-9) * unit - step:.12g}"), pile)


def fit_shape(
    scale: Continuous,
    scores: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    classes: np.ndarray,
    covariates: Covariates,
    exponents: tuple[float, ...] = EXPONENTS,
    tails: tuple[float, ...] = TAILS,
) -> Continuous:
    """The scale with the shape that BIC prefers, and a spread of 1 within the classes.

    scores: without blanks. bounds: the least and the most that each can be.
    classes: each row's weight in each class.
    """
    assert scale.axis.power
    if not covariates:
        keys = scores + 1j * (bounds[0] < bounds[1])  # equal scores are one row
        _, first, places = np.unique(keys, return_index=True, return_inverse=True)
        classes = np.transpose([np.bincount(places, own) for own in classes.T])
        scores, bounds = scores[first], (bounds[0][first], bounds[1][first])
    weights = classes.sum(axis=1)
    shares = classes / weights[:, None]
    powers = [replace(scale.axis.power, exponent=e, centre=0.0, spread=1.0) for e in exponents]
    positions = np.array([power.position(scores) for power in powers])
    offsets = _offsets(positions, weights, shares, covariates)
    low, high = replace(scale, axis=Axis()).ends(*bounds)
    rows, owners = np.nonzero(shares > min(_SLIGHT, 0.5 / shares.shape[1]))
    cut = np.flatnonzero((low < high)[rows])
    a, b = (
        np.array([p.position(end[rows[cut]]) for p in powers]) - offsets[:, rows[cut]]
        if len(cut)
        else positions[:, :0]
        for end in (low, high)
    )
    slopes = np.array([power.slope(scores) for power in powers])
    cases = _Cases(
        (positions - offsets)[:, rows],
        classes[rows, owners],
        owners,
        cut,
        a,
        b,
        least=np.square(slopes.mean(axis=1, keepdims=True) * scale.step) / 12,
    )
    penalty = math.log(max(weights.sum(), 3)) / 2
    gains = np.log(slopes) @ (weights * (low == high)) - penalty * np.not_equal(exponents, 1)
    fits = [cases.fitted(tails[0])]
    if fits[0].kurtosis[np.argmax(fits[0].merit + gains)] > _HEAVY:
        fits += map(cases.fitted, tails[1:])
    merits = [fit.merit + gains - penalty * bool(k) for k, fit in enumerate(fits)]
    kind, best = np.unravel_index(np.argmax(merits), np.shape(merits))
    centre = float(np.average(positions[best], weights=weights))
    power = replace(powers[best], centre=centre, spread=float(fits[kind].spread[best]))
    axis = Axis(None, fit_trends(power.position(scores), weights, covariates, shares), power)
    reach = 1.7 * np.cov(axis.position(scores, covariates), aweights=weights, ddof=0) ** 0.5
    marks = axis.score(
        np.linspace(-reach, reach, len(scale.marks)) + 1e-3 * np.arange(len(scale.marks))
    )
    return replace(scale, axis=axis, tails=tails[kind], marks=tuple(marks.tolist()))


def _offsets(
    positions: np.ndarray, weights: np.ndarray, shares: np.ndarray, covariates: Covariates
) -> np.ndarray:
    """What the covariates add to the positions on each axis, within the classes."""
    if not covariates:
        return np.zeros_like(positions)
    centred = np.array([values - values.mean() for values in covariates.values()])
    terms, root = np.vstack([centred, centred**2]), np.sqrt(weights)
    design = (np.vstack([terms, shares.T]) * root).T
    return np.linalg.lstsq(design, (positions * root).T)[0][: len(terms)].T @ terms


class _Fitted(NamedTuple):
    merit: np.ndarray
    spread: np.ndarray
    kurtosis: np.ndarray


class _Cases(NamedTuple):
    """Each case once for each class that it may be in. Positions have a row for each axis."""

    positions: np.ndarray
    weights: np.ndarray
    owners: np.ndarray
    cut: np.ndarray  # the cases that are only known to lie between `low` and `high`
    low: np.ndarray
    high: np.ndarray
    least: np.ndarray  # the variance of rounding

    def fitted(self, tails: float) -> _Fitted:
        members = (self.owners[:, None] == np.unique(self.owners)) * self.weights[:, None]
        owners, counts = members.argmax(axis=1), members.sum(axis=0)
        free = max(counts.sum() - len(counts), counts.sum() / 2)
        means = self.positions @ members / counts
        squares = np.square(self.positions - means[:, owners]) @ members
        open_ended = self.weights[self.cut] @ np.isinf(self.high - self.low)[0] / counts.sum()
        steps = round(_STEPS * (int(tails < math.inf) + bool(len(self.cut)) + 12 * open_ended))
        for step in range(steps + 1):
            common = np.maximum(squares.sum(axis=1, keepdims=True) / free, self.least)
            sds = np.sqrt(np.maximum((squares + _POOL * common) / (counts + _POOL), self.least))
            centres, widths = means[:, owners], sds[:, owners]
            z = (self.positions - centres) / widths
            u = student.trust(z * z, tails)
            parts = [
                student.log_density(z * z, tails) - np.log(sds)[:, owners],
                u,
                u * z,
                u * z * z,
            ]
            if len(self.cut):
                a, b = (
                    (end - centres[:, self.cut]) / widths[:, self.cut]
                    for end in (self.low, self.high)
                )
                found = student.moments(a, b, tails, student.spline(tails))
                for part, own in zip(parts, found, strict=True):
                    part[:, self.cut] = own
            if step < steps:
                trust, first, second = (part @ members for part in parts[1:])
                means = means + sds * first / trust
                squares = sds**2 * (second - first**2 / trust) * counts / trust
        second, fourth = (z * z) @ self.weights, np.square(z * z) @ self.weights
        kurtosis = fourth * counts.sum() / (second**2 + 1e-300)
        return _Fitted(parts[0] @ self.weights, np.sqrt(common[:, 0]), kurtosis)
