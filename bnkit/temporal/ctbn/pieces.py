"""Choose the times at which rates change, where the visits reject constant rates."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from bnkit.errors import listing
from bnkit.stats import aic, bic
from bnkit.temporal.ctbn.hidden import Stages
from bnkit.temporal.ctbn.joint import Events, Swept, sum_by
from bnkit.temporal.ctbn.parameters import MAX_RATES, Likelihood, Parameters

# Of pieces, tried in turn. Each costs a fit and neighbouring counts fit much alike, so they grow by
# about half. Past 12, a piece would hold only one or two of the bins.
_COUNTS = (2, 3, 5, 8, 12)
_BINS = 32  # at whose edges, quantiles of the times of changes, a cut may lie
_CHANGES_A_RATE = 5  # in each piece, on average; with fewer, a rate is mostly noise
_SAME_TIME = 1e-9  # of the times' range: a smaller difference is rounding error
_EXACT_DIGITS = 8  # more, for a cut on a scheduled visit
_CUT_COST = 2  # parameters, in the test of constant rates: a cut was put where it gained most


class Optimum(NamedTuple):
    """The best numbers for one choice of pieces."""

    parameters: Parameters
    point: np.ndarray
    log_likelihood: float
    n_parameters: int
    problem: Likelihood | Stages
    notes: tuple[str, ...] = ()

    @property
    def cuts(self) -> tuple[float, ...]:
        return self.parameters.processes[0].cuts


class Study(Protocol):
    """Visits to which one node's rates can be fitted."""

    def change_times(self) -> np.ndarray: ...

    def optimum(self, cuts: tuple[float, ...], constant: Optimum | None = None) -> Optimum: ...

    def swept(self, fit: Optimum, cuts: tuple[float, ...]) -> tuple[Events, Swept]:
        """The E-step under a fit, with its counts kept apart by these cuts."""


def chosen_pieces(
    study: Study, constant: Optimum, n_gaps: int, by_trend: float
) -> tuple[Optimum, list[str]]:
    """Fit more and more pieces, for as long as AIC falls.

    Constant rates stand unless BIC prefers to them some pieces, or a trend (by the margin
    `by_trend`), since they are easier to read. Once they have fallen, AIC picks the number that
    should forecast best.
    """

    def by_bic(fit: Optimum) -> float:
        return bic(fit.log_likelihood, fit.n_parameters + _CUT_COST * len(fit.cuts), n_gaps)

    tried, margin = [best := constant], by_trend
    for cuts in _candidates(study, constant):
        tried.append(study.optimum(cuts, constant))
        best = min(tried, key=lambda fit: aic(fit.log_likelihood, fit.n_parameters + len(fit.cuts)))
        margin = max(margin, by_bic(constant) - by_bic(tried[-1]))
        # Later cuts gain less, so constant rates that BIC likes ever better will stand.
        hopeless = margin <= 0 and by_bic(tried[-1]) > by_bic(tried[-2])
        if len(tried) > 2 and (best is not tried[-1] or hopeless):
            break
    if margin <= 0 or not best.cuts:
        return constant, []
    return best, [
        f"The visits reject constant rates, by {margin:,.0f} in BIC, so the rates "
        f"change at {listing([f'{cut:.10g}' for cut in best.cuts], most=12)}. From then on "
        "forecasts follow each rate's trend. For constant rates, ask for 1 piece."
    ]


def _candidates(study: Study, constant: Optimum) -> Iterator[tuple[float, ...]]:
    """For each number of pieces, the cuts that best explain the expected changes in each bin.

    That is a Poisson likelihood, which dynamic programming maximises over all the cuts.
    """
    times, n_rates = study.change_times(), int(constant.parameters.ends[-1])
    if len(times) < 2 * _CHANGES_A_RATE * n_rates or not (edges := _edges(times)):
        return
    events, swept = study.swept(constant, edges)
    moved, n = np.append(constant.parameters.moved, False), len(edges) + 1
    by_bin = (sum_by(events.pieces, each[:, moved], n) for each in (swept.changes, swept.predicted))
    running = (np.pad(each.cumsum(axis=0), [(1, 0), (0, 0)]) for each in by_bin)
    changes, predicted = ((each - each[:, None]).clip(1e-12) for each in running)  # from, to, rate
    gains = (changes * np.log(changes / predicted)).sum(axis=2)
    gains[changes.sum(axis=2) < _CHANGES_A_RATE * n_rates] = -np.inf
    totals, paths = gains[0], [tuple[int, ...]()] * (n + 1)
    for count in range(2, _COUNTS[-1] + 1):
        lasts = (totals[:, None] + gains).argmax(axis=0)
        totals = totals[lasts] + gains[lasts, np.arange(n + 1)]
        paths = [(*paths[last], last) for last in lasts]
        if totals[n] == -np.inf or len(constant.point) + count * n_rates > MAX_RATES:
            return
        if count in _COUNTS:
            yield tuple(edges[place - 1] for place in paths[n])


def _edges(times: np.ndarray) -> tuple[float, ...]:
    """Quantiles short of the last time, rounded to two digits of the distance to the next.

    Few distinct quantiles are a schedule of visits, off which rounding must not move a cut.
    """
    edges = np.quantile(times, np.arange(1, _BINS + 1) / _BINS, method="lower")
    edges = edges[np.diff(edges, prepend=-np.inf) > _SAME_TIME * np.ptp(times)]
    digits = 1 - np.floor(np.log10(np.diff(edges))).astype(int)
    digits += _EXACT_DIGITS * (2 * len(edges) <= _BINS)
    return tuple(sorted(set(map(round, edges[:-1].tolist(), digits.tolist()))))
