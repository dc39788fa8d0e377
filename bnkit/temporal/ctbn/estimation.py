"""Learn a continuous-time network: by maximum likelihood, or with hidden stages by EM."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bnkit.errors import DataError, listing
from bnkit.learning.fit import Settings
from bnkit.network.model import Summary
from bnkit.stats import interval
from bnkit.tables.display import Grid, Section
from bnkit.tables.reading import Cases
from bnkit.temporal.ctbn.joint import require_joint
from bnkit.temporal.ctbn.model import ContinuousNetwork
from bnkit.temporal.ctbn.parameters import Parameters
from bnkit.temporal.ctbn.pieces import Optimum, chosen_pieces
from bnkit.temporal.ctbn.process import AUTO
from bnkit.temporal.ctbn.reach import Reach
from bnkit.temporal.ctbn.studies import HiddenStudy, RecordedStudy, all_dated
from bnkit.temporal.ctbn.trend import Lines
from bnkit.temporal.maximum_likelihood import Top
from bnkit.temporal.model import with_summary
from bnkit.temporal.prevalence import misfit
from bnkit.temporal.result import Fit
from bnkit.temporal.visits import Clock, Visits, read_visits

DEFAULT_REPLICATES = 200

_STORED_NUMBERS = 2**18  # in all replicates; a large network has fewer by default
_SHOWN_RATES = 40  # with more, rates in pieces are shown without their intervals


@dataclass(frozen=True, eq=False, repr=False)
class RatesFit(Fit[ContinuousNetwork]):
    """`estimates` has each learned value, its standard error and its interval."""

    parameters: Parameters
    top: Top
    level: float = 0.9

    @property
    def estimates(self) -> pd.DataFrame:
        return self.parameters.estimates(self.model.to_frame(), self.top, self.level)

    @property
    def pieces(self) -> tuple[float, ...]:
        """The times at which the rates change; none if they are constant."""
        return self.model.processes[0].cuts

    def hazard_ratios(self, level: float | None = None) -> pd.DataFrame:
        """What one unit of each covariate, or each level against the first, multiplies a rate by.

        Args:
            level: Of the intervals; by default the fit's.

        Returns:
            The columns `covariate`, `from`, `to`, `estimate`, `low` and `high`.
        """
        return self.parameters.hazard_ratios(self.top, self.level if level is None else level)

    def trends(self) -> pd.DataFrame:
        """What one unit of time multiplied each rate by, in the latest of the fitted times.

        Returns:
            The columns `from`, `to`, `estimate`, `low` and `high`; no rows if the visits show
            no clear change with time, or if the pieces were given.
        """
        process, rows = self.model.processes[0], []
        if self.model.trend and self.model.trend.slopes[0].any():
            factors = np.exp(self.model.trend.slopes[:, 0])
            ends = np.full((2, factors.shape[1]), np.nan)
            if len(factors) > 1:
                ends = interval(factors[1:].T, self.level)
            changes = np.array(process.states, object)[np.argwhere(process.allowed)]
            rows = list(zip(*changes.T, factors[0], *ends, strict=True))
        return pd.DataFrame(rows, columns=["from", "to", "estimate", "low", "high"])

    def findings(self) -> pd.DataFrame:
        """What hidden stages show: each finding's chances, or each score's centre and spread."""
        return self.model.findings_frame(self.level)

    def to_frame(self) -> pd.DataFrame:
        return self.estimates

    def details(self) -> Iterator[Section]:
        intervals, process = f", with {100 * self.level:g}% intervals", self.model.processes[0]
        per = f"Rates per {self.model.clock.per}" + " at the covariates' means" * bool(
            process.covariates
        )
        for kind, frame in self.estimates.groupby("kind", sort=False):
            if process.cuts and len(frame) > _SHOWN_RATES:
                changes = frame["from"] + " → " + frame["to"]
                wide = {
                    name: own.to_numpy()
                    for name, own in frame["value"].groupby(changes, sort=False)
                }
                yield Grid.of(
                    pd.DataFrame({self.model.clock.label: process.terms} | wide).map(_four_digits),
                    per,
                )
                continue
            unused = ["kind"] if any(frame["given"]) else ["kind", "given"]
            names = {"value": kind, "given": self.model.clock.label if process.cuts else "given"}
            shown = frame.drop(columns=unused).rename(columns=names).map(_four_digits)
            yield Grid.of(shown, (per if kind == "rate" else "Probabilities at a tick") + intervals)
        if len(trends := self.trends()) and self.model.reach:
            start = self.model.reach.start_of_trend(process.cuts)
            yield Grid.of(
                trends.map(_four_digits),
                f"Trends, for forecasts past {start:.10g}: what each {self.model.clock.per} has "
                f"lately multiplied a rate by{intervals}",
            )
        if process.covariates:
            firsts = [f"{own.name}={own.levels[0]}" for own in process.covariates if own.levels]
            against = f", against {listing(firsts)}" if firsts else ""
            yield Grid.of(
                self.hazard_ratios().map(_four_digits), f"Hazard ratios{against}{intervals}"
            )
        if self.model.findings:
            yield Grid(process.states, [process.start.round(3).tolist()], "At the first visit")
            yield Grid.of(self.findings().map(_four_digits), f"Findings in each stage{intervals}")

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "minus_2_log_likelihood": -2 * self.log_likelihood,
            "level": self.level,
            "pieces": self.pieces,
            "trends": self.trends().to_dict("records"),
            "hazard_ratios": self.hazard_ratios().to_dict("records"),
            "findings": self.findings().to_dict("records"),
        }


def _four_digits(cell: object) -> object:
    return f"{cell:.4g}".replace("nan", "") if isinstance(cell, float) else cell


def fit_continuous(
    network: ContinuousNetwork, cases: Cases, clock: Clock, settings: Settings
) -> RatesFit:
    if not all_dated(network.processes):
        require_joint([len(process.states) for process in network.processes])
    return fit_visits(
        network, read_visits(cases, clock, expect=network.columns, unit="year"), settings
    )


def require_return(visits: Visits) -> None:
    if not len(visits.later):
        raise DataError(
            "No subject has a second visit, so there is no change to learn from. "
            f"Check that {visits.clock.subject} names the subject, and not the row."
        )


def fit_visits(network: ContinuousNetwork, visits: Visits, settings: Settings) -> RatesFit:
    require_return(visits)
    network, visits, remarks = _with_covariates(network, visits)
    rng = np.random.default_rng(settings.seed)
    study = (
        HiddenStudy(network, visits, settings, rng)
        if network.findings
        else RecordedStudy(network, visits)
    )
    best, reach, lines = study.optimum(network.processes[0].cuts), Reach.of(visits), None
    if network.processes[0].pieces == AUTO:
        best, lines, said = _over_time(study, best, reach)
        remarks += said
    default = min(DEFAULT_REPLICATES, max(_STORED_NUMBERS // max(len(best.point), 1), 20))
    top, model = study.model(
        best, default if settings.replicates is None else settings.replicates, rng
    )
    if best.cuts or lines:
        model = replace(model, entry=float(f"{visits.origins.mean():.4g}"))
    summary = Summary(
        len(visits),
        top.value,
        best.n_parameters,
        top.converged,
        settings.prior * bool(network.findings),
    )
    model = replace(model, clock=visits.clock, reach=reach)
    if lines:
        model = replace(model, trend=lines.drawn(len(model.replicates), rng))
    fit = RatesFit(model, summary, visits, best.parameters, top)
    estimates = fit.estimates
    doubts = [*_doubts(fit, estimates), *best.notes]
    if len(model.processes) == 1:
        shares, process = fit.prevalence(), model.processes[0]
        seen = np.array(process.states)[process.dated | (not model.findings)]
        doubts += misfit(shares[shares["state"].isin(seen)], visits.clock.label)
    stored = with_summary(model.items, replace(summary, notes=tuple(doubts)))
    summary = replace(summary, notes=(*remarks, *_zeros(fit, estimates), *doubts))
    return replace(fit, model=replace(fit.model, items=stored), summary=summary)


def _over_time(
    study: RecordedStudy | HiddenStudy, constant: Optimum, reach: Reach
) -> tuple[Optimum, Lines | None, list[str]]:
    """The pieces that the visits ask for, and the trend that forecasts follow after them."""
    lines = Lines.of(study, constant, reach)
    margins = lines.margins(study.n_gaps) if lines else np.zeros(1)
    best, said = chosen_pieces(study, constant, study.n_gaps, margins.sum())
    if best.cuts:
        return best, Lines.of(study, best, reach), said
    return best, lines and lines.after_constant_rates(study.n_gaps), said


def _with_covariates(
    network: ContinuousNetwork, visits: Visits
) -> tuple[ContinuousNetwork, Visits, list[str]]:
    """The network with its covariates' levels and means, and the visits that have them all."""

    def learned(visits: Visits) -> ContinuousNetwork:
        first, *rest = network.processes
        own = tuple(each.learned(visits, network.items.missing) for each in first.covariates)
        return replace(network, processes=(replace(first, covariates=own), *rest))

    whole = learned(visits)
    if (kept := whole.answerable(visits)) is visits:
        return whole, visits, []
    require_return(kept)
    lacking = listing([each.name for each in network.processes[0].covariates], "or")
    return (
        learned(kept),
        kept,
        [f"Visits left out, for lack of {lacking}: {len(visits) - len(kept):,}."],
    )


def _named(rows: pd.DataFrame, fit: RatesFit) -> str:
    several = len(fit.model.processes) > 1
    fields = rows[["node", "from", "to", "given"]].values
    return listing(
        (f"{n} " * several + f"{a} → {b}" + f" ({g})" * bool(g) for n, a, b, g in fields), most=6
    )


def _zeros(fit: RatesFit, estimates: pd.DataFrame) -> Iterator[str]:
    if (
        zero := (estimates["value"] == 0) & np.isfinite(estimates["high"])
    ).any() and not fit.pieces:
        yield f"The likeliest value is 0 for {_named(estimates[zero], fit)}."


def _doubts(fit: RatesFit, estimates: pd.DataFrame) -> Iterator[str]:
    ratios = fit.hazard_ratios()
    if (loose := np.isinf(estimates["high"]) | np.isinf(estimates["error"])).any():
        yield f"These visits do not determine {_named(estimates[loose], fit)}. Do not rely on them."
    if (loose := ~(ratios["high"] < 1e6 * ratios["low"])).any():
        named = (f"{term} on {a} → {b}" for term, a, b in ratios[loose].values[:, :3])
        yield f"These visits do not determine the effect of {listing(named, most=6)}."
    if not fit.converged:
        yield "The search stopped before it converged. Allow fewer transitions."
