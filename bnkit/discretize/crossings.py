"""A score's cuts, where the classes above it cross."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bnkit.discretize import student
from bnkit.discretize.continuous import Continuous
from bnkit.discretize.spec import Score
from bnkit.stats import interval

_MOST_BANDS = 5  # by default; more have no plain names
_GRID = np.sinh(np.linspace(-2.5, 2.5, 25))  # in spreads about each class's mean
_FINEST = 8  # classes with a whole grid each; more share as many points, to spare their square
_APART = 0.02  # spreads between two marks, at least
_OUTERMOST = 2.75  # normal deviates: 0.3% of scores lie beyond, so a reach can leave out just 1%


class Classes(NamedTuple):
    """A score's mixture on its axis. Each array is shaped (sets, classes)."""

    shares: np.ndarray
    means: np.ndarray
    sds: np.ndarray
    tails: float

    def take(self, where: Any) -> "Classes":
        return Classes(self.shares[where], self.means[where], self.sds[where], self.tails)

    def densities(self, positions: np.ndarray) -> np.ndarray:
        """Each weighted class's in the first set, on a new last axis."""
        z = (positions[:, None] - self.means[0]) / self.sds[0]
        return np.exp(student.log_density(z * z, self.tails)) * self.shares[0] / self.sds[0]

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """For levels shaped (sets, n)."""
        grid = self.means[..., None] + self.sds[..., None] * _GRID
        grid = np.sort(grid.reshape(len(grid), -1))[:, :: math.ceil(grid.shape[1] / _FINEST)]
        z = (grid[:, None] - self.means[..., None]) / self.sds[..., None]
        below = (self.shares[:, None] @ student.cdf(z, self.tails))[:, 0]
        return np.array(list(map(np.interp, levels, below, grid)))

    def crossings(self) -> np.ndarray:
        """Where each class meets the next between their means, or NaN if it does not."""
        gap, heights = np.diff(self.means), -np.diff(np.log(self.shares / self.sds + 1e-300))
        ratio = np.exp(2 * heights / (self.tails + 1))
        level = 2 * heights if self.tails == math.inf else self.tails * (ratio - 1)
        # With x a share of the gap, the lower class leads while a x² - b (1 - x)² < level.
        a, b = np.square(gap / self.sds[:, :-1]), ratio * np.square(gap / self.sds[:, 1:])
        with np.errstate(all="ignore"):
            x = (b + level) / (b + np.sqrt(b * b + (a - b) * (b + level)))
            points = self.means[:, :-1] + x * gap
        return np.where((-b < level) & (level < a) & (gap > 0), points, np.nan)


def with_cuts(scale: Continuous, score: Score, classes: Classes) -> Continuous:
    """The scale, cut by the main fit's classes, with an interval on each cut from the others."""
    order = np.argsort(classes.means[0])
    classes = classes.take((slice(None), order))
    main = classes.take(slice(1))
    crossed = classes.crossings()
    found = np.where(np.isnan(crossed), _by_weight(classes, np.isnan(crossed)), crossed)
    ends = np.clip(scale.span or (), scale.floor, scale.ceiling)
    low, high = scale.axis.position(ends + np.array([0.5, -0.5]) * scale.step)
    found = found.clip(low, high)

    wanted = (score.levels or min(max(len(order), 2), _MOST_BANDS)) - 1
    distances = np.diff(main.means[0]) / np.hypot(main.sds[0, 1:], main.sds[0, :-1])
    cuts: dict[float, int | None] = {}
    for k in np.argsort(-distances * np.where(np.isnan(crossed[0]), 0.5, 1)).tolist():
        if len(cuts) < wanted and all(abs(found[0, k] - cut) > _APART for cut in cuts):
            cuts[found[0, k]] = k
    if score.levels or not cuts:
        spare = main.quantiles(np.arange(1, 60)[None] / 60)[0].clip(low, high)
        cuts |= dict.fromkeys(_filled(list(cuts), spare, wanted)[len(cuts) :])
    marks = {m: float(scale.axis.score(m)) for m in _marks(scale, main, list(cuts))}

    cuts = dict(sorted(cuts.items()))
    methods = tuple(
        "conventional" if k is None or np.isnan(crossed[0, k]) else "crossing"
        for k in cuts.values()
    )
    spans = scale.axis.score(interval(found[1:].T)).T.tolist() if len(found) > 1 else None
    return replace(
        scale,
        cuts=tuple(marks[cut] for cut in cuts),
        methods=methods,
        bands=score.band_names(len(cuts) + 1),
        components=1 + methods.count("crossing"),
        marks=tuple(marks.values()),
        cut_intervals=tuple(
            (min(both := [marks[cut], *(() if k is None else spans[k])]), max(both))
            for cut, k in cuts.items()
            if spans is not None
        ),
    )


def _marks(scale: Continuous, classes: Classes, cuts: list[float]) -> list[float]:
    """The positions between slices, which hold ever fewer cases towards the tails.

    Small classes count as much as large ones, so that their scores are sliced as finely. Scores
    beyond a floor or a ceiling cannot be told apart, so they share a slice.
    """
    even = classes._replace(shares=np.full_like(classes.shares, 1 / classes.shares.size))
    steps = np.arange(len(scale.marks))
    deviates = np.sinh(np.linspace(-1, 1, len(steps)) * math.asinh(_OUTERMOST))
    spare = even.quantiles(student.cdf(deviates, math.inf)[None])[0]
    piles = np.array([scale.floor + scale.step / 2, scale.ceiling - scale.step / 2])
    ends = np.interp(piles, scale.axis.score(spare), steps)
    spare = np.interp(np.linspace(ends[0], ends[1], len(steps)), steps, spare)
    spare = np.maximum.accumulate(spare - _APART * steps) + _APART * steps
    for cut in cuts:
        spare = np.delete(spare, np.abs(spare - cut).argmin())
    return sorted([*cuts, *spare.tolist()])


def _by_weight(classes: Classes, needed: np.ndarray) -> np.ndarray:
    """Where `needed`, the quantile at the weight of all the classes up to each one."""
    found, sets = np.zeros(needed.shape), needed.any(axis=1)
    if sets.any():
        some = classes.take(sets)
        found[sets] = some.quantiles(some.shares.cumsum(axis=1)[:, :-1])
    return found


def _filled(marks: list[float], spare: np.ndarray, count: int) -> list[float]:
    """The marks and then some of the rising `spare`, each in the longest run of them left."""
    steps = np.arange(len(spare))
    spare = np.maximum.accumulate(spare - _APART * steps) + _APART * steps
    room = np.minimum(steps + 1.0, len(spare) - steps)
    for place in np.interp(marks, spare, steps):
        room = np.minimum(room, np.abs(steps - place))
    for _ in range(count - len(marks)):
        marks = [*marks, float(spare[place := room.argmax()])]
        room = np.minimum(room, np.abs(steps - place))
    return marks
