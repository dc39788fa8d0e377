"""Scores as distinct values with counts, which is all that cutting them needs."""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np

_MOST_STRAYS = 10  # distinct values at either end


class Sample(NamedTuple):
    """Rising values with their counts. Each stands for a small spread, of variance `blurs`."""

    values: np.ndarray
    counts: np.ndarray
    blurs: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray, blurs: np.ndarray | float = 0) -> Sample:
        if len(values) and np.ndim(blurs) == 0 and (weights == 1).all():  # then a sort will do
            distinct, rows = np.unique(values, return_counts=True)
            return cls(distinct, rows.astype(float), np.full(len(rows), blurs, float))
        distinct, places = np.unique(values, return_inverse=True)
        counts = np.bincount(places, weights)
        return cls(distinct, counts, np.bincount(places, weights * blurs) / counts)

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def mean(self) -> float:
        return float(np.clip((self.counts * self.values).sum() / self.total, *self.values[[0, -1]]))

    @property
    def sd(self) -> float:
        spread = np.square(self.values - self.mean) + self.blurs
        return float(np.sqrt((self.counts * spread).sum() / self.total))

    @property
    def step(self) -> float:
        """The recording step: the gap from a typical score to its nearest other value."""
        if len(self.values) < 2:
            return 1.0
        gaps = np.diff(self.values)
        nearest = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
        typical = Sample.of(nearest, self.counts).quantiles(np.array(0.5))
        return float(f"{typical:.6g}")

    def without(self, places: list[int]) -> Sample:
        return Sample(*(np.delete(part, places) for part in self))

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """The lowest values that reach these shares of the cases."""
        running = self.counts.cumsum()
        return self.values[np.searchsorted(running, shares * running[-1])]

    def pooled(self, least: float) -> Sample:
        """Neighbours merged until each holds `least` cases. Nothing, if all hold fewer."""
        starts, held = [0], 0.0
        for place, count in enumerate(self.counts.tolist(), 1):
            if (held := held + count) >= least:
                starts.append(place)
                held = 0.0
        return self._merged(np.array(starts[:-1], int))

    def thinned(self, most: int) -> Sample:
        """At most `most` values: near neighbours merge, keeping their mean and variance."""
        if len(self.values) <= most:
            return self
        shares = np.arange(1, most // 2) / (most // 2)
        even = self.values[0] + shares * (self.values[-1] - self.values[0])
        edges = np.searchsorted(self.values, np.append(even, self.quantiles(shares)), "right")
        return self._merged(np.unique(np.append(0, edges[edges < len(self.values)])))

    def _merged(self, starts: np.ndarray) -> Sample:
        if not len(starts):
            return Sample(*np.empty((3, 0)))
        counts = np.add.reduceat(self.counts, starts)
        means = np.add.reduceat(self.counts * self.values, starts) / counts
        gaps = self.values - means.repeat(np.diff(starts, append=len(self.values)))
        spread = np.add.reduceat(self.counts * (np.square(gaps) + self.blurs), starts)
        return Sample(means, counts, spread / counts)


def strays(scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The values, at either end, cut off from the rest by more than twice the rest's range.

    These are usually codes for "not measured" or typing slips. Two or three such values must
    hold under half the cases, and more of them under a tenth, or they are a population. If the
    rest is only two values, such as 0 and 1 errors, the gap must be twenty times theirs, and
    among fewer than ten cases, five times.
    """
    weights = np.ones(len(scores)) if weights is None else weights
    seen = ~np.isnan(scores) & (weights > 0)
    values = np.unique(scores[seen])
    counts = np.bincount(values.searchsorted(scores[seen]), weights[seen])
    gaps, found = np.diff(values), values[:0]
    if len(gaps) > 2 * _MOST_STRAYS and gaps.max() <= 2 * np.ptp(
        values[_MOST_STRAYS:-_MOST_STRAYS]
    ):
        return found
    for low, high in product(range(min(_MOST_STRAYS, len(gaps)) + 1), repeat=2):
        if (stop := len(values) - high) - low < 2 or low + high <= len(found):
            continue
        reach = (20 if stop - low == 2 else 2 if counts.sum() >= 10 else 5) * (
            values[stop - 1] - values[low]
        )
        if (not low or gaps[low - 1] > reach) and (not high or gaps[stop - 1] > reach):
            most = 1 if low + high == 1 else 0.5 if low + high <= 3 else 0.1
            if 1 - counts[low:stop].sum() / counts.sum() <= most:
                found = np.append(values[:low], values[stop:])
    return found
