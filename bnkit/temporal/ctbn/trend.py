"""How the rates go on changing in and past the last of the chosen pieces.

A last piece that held for ever would understate a risk that rises with age. So each rate keeps
its fitted mean in that piece, but moves along the trend that its latest changes show. The visits
cannot tell how that goes on: the estimate takes a power of time (Weibull), as do a third of the
replicates. Another third are exponential in time (Gompertz), and the rest level off.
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
_HEAD_START = 0.01  # of the fitted times, added to a time so that 0 has a logarithm
# Where nobody is followed across this share of the fitted times, they are ages or the like. The
# estimate is then exponential in time, as mortality is with age.
_STAGGERED = 0.75
_AIC_COST = 2  # of one slope
_NEWTON_STEPS = 12


class Trend(NamedTuple):
    """Each allowed change's log rate as a line, on both of the `_axes`."""

    centres: np.ndarray  # (axes, changes): where a line has the last piece's rate
    slopes: np.ndarray  # (sets, axes, changes): the main fit, then each replicate

    def applied(self, process: Process, reach: Reach, number: int) -> Process:
        """One set's process, with short pieces that follow the trend in place of its last."""
        assert process.values is not None
        span, start = reach.last - reach.first, reach.start_of_trend(process.cuts)
        edges = np.arange(start, reach.last + _SPANS_AHEAD * span, span / _STEPS)
        places = _axes(edges + span / _STEPS / 2, reach)[..., None]
        centres, slopes = self.centres[:, None], self.slopes[number][:, None]
        steady, slowing = (places - centres) * slopes
        level = (places[1].clip(max=centres[1]) - centres[1]) * slopes[1]
        by_age = reach.longest < _STAGGERED * span
        logs = steady if by_age and not number else (slowing, steady, level)[number % 3]
        steps = process.values[-1:].repeat(len(edges), axis=0)
        steps[:, process.allowed] *= np.exp(logs.clip(-_FURTHEST, _FURTHEST))
        kept = process.values[: len(process.cuts) or 1]
        cuts = (*process.cuts[:-1], *edges.tolist())
        return replace(process, cuts=cuts, values=np.vstack([kept, steps]))


class Lines(NamedTuple):
    """A trend as it was estimated, with each slope's standard error: all (axes, changes)."""

    centres: np.ndarray
    slopes: np.ndarray
    errors: np.ndarray
    clear: bool = True  # if not, only the replicates follow it

    @classmethod
    def of(cls, study: Study, fit: Optimum, reach: Reach) -> Lines | None:
        """By Poisson regression of the expected changes in short bins of time."""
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
        centres, slopes, errors = np.stack(
            [
                _latest_line(places / span, pieces, changes, exposures + 1e-100)
                for places in _axes(middles, reach)
            ],
            axis=1,
        )
        return cls(centres * span, slopes / span, errors / span)

    def margins(self, n_gaps: int) -> np.ndarray:
        """By how much BIC prefers each slope in time to none."""
        return np.square(self.slopes[0] / self.errors[0]) - np.log(n_gaps)

    def after_constant_rates(self, n_gaps: int) -> Lines | None:
        """A trend that AIC prefers but BIC does not is a doubt, and leaves the estimate alone."""
        if self.margins(n_gaps).max() > 0:
            return self
        hinted = np.square(self.slopes[0] / self.errors[0]).mean() > _AIC_COST
        return self._replace(clear=False) if hinted else None

    def drawn(self, n: int, rng: np.random.Generator) -> Trend:
        """With `n` replicates, in opposite pairs."""
        half = rng.normal(size=((n + 1) // 2, 1, self.slopes.shape[1])) * self.errors
        slopes = [self.clear * self.slopes[None], self.slopes + half, self.slopes - half]
        return Trend(self.centres, np.vstack(slopes)[: n + 1])


def _axes(times: np.ndarray, reach: Reach) -> np.ndarray:
    """Time and its logarithm, both 0 at the end of the fitted times, and rising as fast there."""
    zero = min(reach.first, 0) - _HEAD_START * (reach.last - reach.first)
    logs = np.log((times.clip(min(reach.first, 0)) - zero) / (reach.last - zero))
    return np.array([times - reach.last, (reach.last - zero) * logs])


def _latest_line(
    times: np.ndarray, pieces: np.ndarray, changes: np.ndarray, exposures: np.ndarray
) -> np.ndarray:
    """Each column's centre, slope and standard error, over as many last pieces as BIC likes."""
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
    return np.array([times @ last / last.sum(axis=0), slopes, errors])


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
