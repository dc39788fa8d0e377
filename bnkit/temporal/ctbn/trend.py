"""How the rates go on changing in and past the last of the chosen pieces.

A last piece that held for ever would understate a risk that rises with age. So each rate keeps
its fitted mean in that piece, but moves along the log-linear trend that its latest changes show.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnkit.temporal.ctbn.joint import sum_by
from bnkit.temporal.ctbn.pieces import Optimum, Study
from bnkit.temporal.ctbn.process import Process
from bnkit.temporal.ctbn.reach import Reach

_STEPS = 32  # across the fitted times, in each of which a rate is taken as constant
_SPANS_AHEAD = 2  # of the fitted times, after which the rates stay level
_FURTHEST = np.log(50)  # from the last piece's rate: a greater factor only slows a forecast
_PRIOR_SPREAD = 5.0  # of the change in a log rate across the fitted times; mortality's is about 4
_NEWTON_STEPS = 12


class Trend(NamedTuple):
    """For each allowed change: when it has the last piece's rate, and its logarithm's slope."""

    centres: np.ndarray
    slopes: np.ndarray  # (sets, changes): the main fit, then each replicate

    def applied(self, process: Process, reach: Reach, number: int) -> Process:
        """One set's process, with short pieces that follow the trend in place of its last."""
        assert process.values is not None
        span, start = reach.last - reach.first, reach.start_of_trend(process.cuts)
        edges = np.arange(start, reach.last + _SPANS_AHEAD * span, span / _STEPS)
        logs = (edges[:, None] + span / _STEPS / 2 - self.centres) * self.slopes[number]
        steps = process.values[-1:].repeat(len(edges), axis=0)
        steps[:, process.allowed] *= np.exp(logs.clip(-_FURTHEST, _FURTHEST))
        kept = process.values[: len(process.cuts) or 1]
        cuts = (*process.cuts[:-1], *edges.tolist())
        return replace(process, cuts=cuts, values=np.vstack([kept, steps]))


class Lines(NamedTuple):
    """A trend as it was estimated, with each slope's standard error."""

    centres: np.ndarray
    slopes: np.ndarray
    errors: np.ndarray

    @classmethod
    def of(cls, study: Study, fit: Optimum, reach: Reach) -> Lines | None:
        """By Poisson regression of the expected changes, over as many last pieces as BIC likes."""
        if not (
            reach.first < reach.last and all(reach.first < c < reach.last for c in fit.cuts[-1:])
        ):
            return None
        span, process = reach.last - reach.first, fit.parameters.processes[0]
        cuts = np.union1d(np.linspace(reach.first, reach.last, _STEPS + 1)[1:-1], fit.cuts)
        events, swept = study.swept(fit, tuple(cuts.tolist()))
        edges = np.array([min(reach.first, cuts[0] - span / _STEPS), *cuts, reach.last])
        middles = (edges[1:] + edges[:-1]) / 2
        pieces, allowed = np.searchsorted(fit.cuts, middles), np.flatnonzero(process.allowed)
        changes, exposures = (
            sum_by(events.pieces, each[:, allowed], len(middles))
            for each in (swept.changes, swept.exposures)
        )
        times, exposures = (middles - reach.last) / span, exposures + 1e-100
        own, at_risk = (sum_by(pieces, each, pieces[-1] + 1) for each in (changes, exposures))
        # A level piece costs two parameters: its rate, and the cut that ends it.
        gains = own * np.log(own / (at_risk + 1e-100) + 1e-300) - np.log(own.sum(axis=0) + 1)
        lines = np.array(
            [
                _line(times[pieces >= k], changes[pieces >= k], exposures[pieces >= k])
                for k in range(len(gains))
            ]
        )
        first = (lines[:, 2] + gains.cumsum(axis=0) - gains).argmax(axis=0)
        slopes, errors, _ = lines[first, :, np.arange(len(first))].T
        last = exposures * (pieces == pieces[-1])[:, None] * np.exp(np.outer(times, slopes) / 2)
        return cls(middles @ last / last.sum(axis=0), slopes / span, errors / span)

    def margins(self, n_gaps: int) -> np.ndarray:
        """By how much BIC prefers each slope to none."""
        return np.square(self.slopes / self.errors) - np.log(n_gaps)

    def drawn(self, n: int, rng: np.random.Generator) -> Trend:
        """With `n` replicates, in opposite pairs."""
        half = rng.normal(size=((n + 1) // 2, len(self.slopes))) * self.errors
        return Trend(self.centres, self.slopes + np.vstack([0 * self.slopes, half, -half])[: n + 1])


def _line(times: np.ndarray, changes: np.ndarray, exposures: np.ndarray) -> np.ndarray:
    """Each column's slope, its standard error, and the log-likelihood but for a constant."""
    totals, slopes = changes.sum(axis=0), np.zeros(changes.shape[1])
    for _ in range(_NEWTON_STEPS):
        weights = exposures * np.exp(np.outer(times, slopes))
        masses = weights.sum(axis=0)
        means = times @ weights / masses
        information = totals * (times**2 @ weights / masses - means**2) + _PRIOR_SPREAD**-2
        score = times @ changes - totals * means - slopes / _PRIOR_SPREAD**2
        height = totals * np.log(totals / masses + 1e-300) + slopes * (times @ changes)
        slopes = slopes + (score / information).clip(-2, 2)
    return np.array([slopes, information**-0.5, height])
