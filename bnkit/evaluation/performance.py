"""How well some probabilities matched the truth: the measures of `validate` and `evaluate`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bnkit.discretize.privacy import LEAST_PATIENTS
from bnkit.errors import DataError, UnknownNameError, listing, suggest
from bnkit.evaluation import measures
from bnkit.evaluation.measures import Cohort, Concordance, Measure
from bnkit.evaluation.subgroups import Subgroups
from bnkit.families.thresholds import SIDES, Thresholds
from bnkit.learning.class_order import positive_state
from bnkit.tables.cells import cell_name
from bnkit.tables.display import Grid, Result, Section

LABELS = {
    "log_loss": "log loss",
    "brier": "Brier score",
    "auc": "AUC",
    "accuracy": "accuracy",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
    "observed_over_expected": "observed over expected",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "positive predictive value",
    "npv": "negative predictive value",
    "lr_positive": "positive likelihood ratio",
    "lr_negative": "negative likelihood ratio",
}
FEW_EVENTS = 10  # below which the intervals fall short of their level
ENOUGH_EVENTS = 100  # the usual least for a validation study (Collins, 2016)
_DECISION_THRESHOLDS = (0.01, 0.02, *np.arange(1, 20) / 20)
_SHOWN_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5)
_OF_SUBGROUPS = ("auc", "calibration_slope", "observed_over_expected", "sensitivity", "specificity")
_OUTCOMES_ABREAST = 3
_BINS = 5


@dataclass(frozen=True, repr=False)
class Performance(Result):
    """`chances` has a row for each case and a column for each state; `truth` is a state's number.

    An *outcome* is a state or a named group of states, against the rest. A case is called positive
    from `threshold` upwards or, without one, if its likeliest state belongs to the outcome.
    """

    states: tuple[str, ...]
    truth: np.ndarray
    chances: np.ndarray
    cohort: Cohort
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    threshold: float | None = None
    thresholds: Mapping[str, Thresholds] = field(default_factory=dict)  # the model's, by outcome
    subgroups: Subgroups | None = None
    ranks: bool = True  # False for base rates, which differ between folds but rank nobody
    _found: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def outcomes(self) -> list[str]:
        return [*self.states, *self.groups]

    @property
    def main_outcomes(self) -> list[str]:
        """The outcomes, but of two states only the one that is looked for, or else the second."""
        if len(self.states) != 2:
            return self.outcomes
        return [*(self._sought or self.states[1:]), *self.groups]

    @property
    def seen_outcomes(self) -> list[str]:
        """The main outcomes that some cases have and others lack."""
        return [name for name in self.main_outcomes if self._is_seen(name)]

    @property
    def cases(self) -> float:
        return count(self.cohort.cases.sum())

    def events(self, outcome: str) -> float:
        """How many cases have an outcome."""
        return count(self.cohort.cases @ self._members(outcome)[self.truth])

    @cached_property
    def losses(self) -> np.ndarray:
        right = self.chances[np.arange(len(self.truth)), self.truth]
        return -np.log(right.clip(measures.SUREST, 1))

    @cached_property
    def overall(self) -> dict[str, Measure]:
        """Log loss, the Brier score, the mean of the states' AUCs, and accuracy."""
        cohort, everyone = self.cohort, np.ones(len(self.truth), bool)
        squares = np.square(self.chances - np.eye(len(self.states))[self.truth]).sum(axis=1)
        auc = Measure()
        if found := [self._concordance(state) for state in self.states if self._is_seen(state)]:
            aucs, influences, sizes = zip(*found, strict=True)
            mean = float(np.mean(aucs)), np.mean(influences, axis=0), min(sizes)
            auc = Concordance(*mean).measure(cohort)
        return {
            "log_loss": measures.mean_loss(self.losses, cohort),
            "brier": measures.mean_loss(squares / (2 if len(self.states) == 2 else 1), cohort),
            "auc": auc,
            "accuracy": measures.share(self._likeliest == self.truth, everyone, cohort),
        }

    def measures(self, outcome: str) -> dict[str, Measure]:
        """Each measure of one outcome as (estimate, low, high)."""
        if ("measures", outcome) not in self._found:
            predicted, events = self._binary(outcome)
            called = self._members(outcome)[self._likeliest]
            if self.threshold is not None:
                called = measures.is_called(predicted, self.threshold)
            seen = self._is_seen(outcome)
            self._found["measures", outcome] = {
                "auc": self._concordance(outcome).measure(self.cohort) if seen else Measure(),
                "brier": measures.mean_loss(np.square(predicted - events), self.cohort),
                **measures.calibration(predicted, events, self.cohort),
                **measures.at_threshold(called, events, self.cohort),
            }
        return self._found["measures", outcome]

    @cached_property
    def by(self) -> dict[str, Performance]:
        """The same for each subgroup or site. None has under five scored patients."""
        if (given := self.subgroups) is None:
            return {}
        same = {key: getattr(self, key) for key in ("groups", "threshold", "thresholds", "ranks")}
        return {
            name: Performance(
                self.states, self.truth[rows], self.chances[rows], self.cohort.take(rows), **same
            )
            for name, rows in given.shown(self.cohort).items()
        }

    def confusion(self) -> pd.DataFrame:
        """Cases by true state (rows) and likeliest state (columns), weighted as the figures are."""
        return self._confusion(self._likeliest)

    def calibration(self, outcome: str | None = None) -> pd.DataFrame:
        """Predicted against observed share, in fifths of probability, for each outcome apart."""
        rows = []
        for name in self.main_outcomes if outcome is None else [outcome]:
            predicted, events = self._binary(name)
            bins, weights = (predicted * _BINS).clip(0, _BINS - 1).astype(int), self.cohort.weights
            parts = weights, weights * predicted, weights * events, self.cohort.cases
            sums = zip(*(np.bincount(bins, part) for part in parts), strict=True)
            rows += [(name, p / total, o / total, count(n)) for total, p, o, n in sums if n]
        frame = pd.DataFrame(rows, columns=["outcome", "predicted", "observed", "cases"])
        return frame if outcome is None else frame.drop(columns="outcome")

    def calibration_curve(self, outcome: str) -> pd.DataFrame:
        """The observed share as a smooth function of the predicted, with a pointwise interval."""
        self._require_seen(outcome, "calibration curve")
        curve = measures.calibration_curve(*self._binary(outcome), self.cohort)
        return pd.DataFrame(curve, columns=["predicted", "observed", "low", "high"])

    def roc(self, outcome: str) -> pd.DataFrame:
        """Sensitivity and specificity at each threshold."""
        self._require_seen(outcome, "ROC curve")
        predicted, events = self._binary(outcome)
        ranks = self._ranks(outcome)
        counts = [
            np.bincount(ranks, self.cohort.weights * rows)[::-1] for rows in (~events, events)
        ]
        false, true = (np.append(0, each.cumsum()) / each.cumsum()[-1] for each in counts)
        edges = np.append(np.inf, pd.Series(predicted).groupby(ranks).min().to_numpy()[::-1])
        corners = np.r_[True, True, np.diff(counts)[:, 1:].any(axis=0), True][-len(edges) :]
        edges, true, false = edges[corners], true[corners], false[corners]
        return pd.DataFrame({"threshold": edges, "sensitivity": true, "specificity": 1 - false})

    def net_benefit(
        self, outcome: str, thresholds: Iterable[float] | float = _DECISION_THRESHOLDS
    ) -> pd.DataFrame:
        """The decision curve: treating by the `model`, with its interval, against `all` and `none`.

        Net benefit is in true positives for each case. A threshold of 0.1 says that missing a
        case is nine times as bad as treating one needlessly.
        """
        predicted, events = self._binary(outcome)
        rate, rows = self.cohort.mean(events), []
        for given in thresholds if isinstance(thresholds, Iterable) else [thresholds]:
            edge = 0.0 if given == 0 else require_threshold(given)
            found = measures.net_benefit(predicted, events, edge, self.cohort)
            rows.append((edge, *found, (rate - edge) / (1 - edge), 0.0))
        return pd.DataFrame(rows, columns=["threshold", "model", "low", "high", "all", "none"])

    def thresholds_in_use(self, outcome: str) -> list[float]:
        """The model's own for an outcome, and the one that was asked for."""
        own = self.thresholds[outcome].given.values() if outcome in self.thresholds else ()
        return sorted({edge for edge in (*own, self.threshold) if edge})

    def sides(self) -> pd.DataFrame:
        """Who falls on each side of the model's thresholds, and their `risk` of the outcome."""
        rows = []
        for outcome, thresholds in self.thresholds.items():
            predicted, events = self._binary(outcome)
            sides = thresholds.side(predicted)
            for place, side in enumerate(SIDES):
                if (here := sides == place).any():
                    counts = (count(self.cohort.cases @ each) for each in (here, here & events))
                    risk = measures.share(events, here, self.cohort)
                    rows.append((outcome, side, self.cohort.mean(here), *counts, *risk))
        names = ["outcome", "side", "share", "cases", "events", "risk", "low", "high"]
        return pd.DataFrame(rows, columns=names)

    def cautions(self) -> Iterator[str]:
        """Which figures the cases are too few for, and why any is blank."""
        rarer = {n: min(self.events(n), self.cases - self.events(n)) for n in self.main_outcomes}
        if never := [name for name in self.outcomes if not self.events(name)]:
            yield f"No case is {listing(never, 'or')}, so its AUC and calibration are blank."
        if few := [
            f"{name} ({self.events(name):,} of {self.cases:,})"
            for name, n in rarer.items()
            if 0 < n < ENOUGH_EVENTS
        ]:
            short = any(0 < n < FEW_EVENTS for n in rarer.values())
            yield (
                f"There are too few events to judge {listing(few)} closely. That takes about "
                f"{ENOUGH_EVENTS} cases with an outcome and {ENOUGH_EVENTS} without"
                + f", and with under {FEW_EVENTS} even the intervals are rough" * short
                + "."
            )
        slopes = {name: self.measures(name)["calibration_slope"] for name in self.seen_outcomes}
        if flat := [name for name, slope in slopes.items() if np.isnan(slope.estimate)]:
            yield (
                f"There is no calibration slope for {listing(flat)}: the predictions for cases "
                "with and without it do not overlap, or do not vary."
            )
        if self.subgroups and self.subgroups.has_pooled(self.by):
            yield (
                f"Groups of under {LEAST_PATIENTS} scored patients are not shown apart by "
                f"{self.subgroups.column}. They are pooled, so that no subtraction reveals them."
            )
        sparse = [
            name
            for name, own in self.by.items()
            if any(min(own.events(o), own.cases - own.events(o)) < FEW_EVENTS for o in slopes)
        ]
        if sparse:
            yield (
                f"Under {FEW_EVENTS} cases have an outcome, or lack it, in {listing(sparse)}. "
                "Figures there are rough, and blank where there is no such case."
            )

    def sections(self) -> Iterable[Section]:
        yield self.overall_grid()
        yield from self.outcome_grids()
        yield self.confusion_grid()
        yield from self.decision_grids()
        yield from self.subgroup_grids()

    def overall_grid(self) -> Grid:
        rows = [(LABELS[key], text(found)) for key, found in self.overall.items()]
        return Grid(("", ""), rows, f"Overall, with {self._level} intervals")

    def outcome_grids(self) -> Iterator[Grid]:
        called = "likeliest" if self.threshold is None else f"at {self.threshold:g} or more"
        title = f"Each outcome against the rest; called positive when {called}"
        shown = self.main_outcomes if self._sought else self.outcomes
        for first in range(0, len(shown), _OUTCOMES_ABREAST):
            names = shown[first : first + _OUTCOMES_ABREAST]
            found = [self.measures(name) for name in names]
            rows = [(LABELS[key], *(text(each[key]) for each in found)) for key in found[0]]
            counts = ("cases", *(f"{self.events(name):,}" for name in names))
            yield Grid(("", *names), [counts, *rows], "" if first else title)

    def confusion_grid(self) -> Grid:
        calls, how = self._likeliest, "by likeliest state"
        if self.threshold is not None and len(self._sought) == 1:
            place = self.states.index(self._sought[0])
            positive = measures.is_called(self.chances[:, place], self.threshold)
            calls, how = np.where(positive, place, 1 - place), f"at {self.threshold:g}"
        counts = self._confusion(calls).round().astype(int).rename(columns="called {}".format)
        return Grid.of(counts.reset_index(names="truly"), f"Confusion, {how}{self._weighted}")

    def decision_grids(self) -> Iterator[Grid]:
        """The sides of the model's thresholds, and net benefit at the thresholds in use."""
        rows: list[Sequence[object]]
        if self.thresholds:
            rows = [
                (*row[:2], f"{row[2]:.1%}", *row[3:5], text(Measure(*row[5:])))
                for row in self.sides().itertuples(index=False)
            ]
            header = (
                "outcome",
                "side",
                f"share{self._weighted}",
                "cases scored",
                "with the outcome",
                f"risk{self._weighted}",
            )
            yield Grid(header, rows, "At the model's thresholds")
        rows = []
        for name in self.seen_outcomes:
            curve = self.net_benefit(name, self.thresholds_in_use(name) or _SHOWN_THRESHOLDS)
            for edge, *found, everyone, _ in curve.to_numpy():
                rows.append((name, f"{edge:g}", text(Measure(*found)), everyone))
        yield Grid(
            ("outcome", "threshold", "by the model", "treating all"),
            rows,
            "Net benefit for each case; treating none gives 0",
        )

    def subgroup_grids(self) -> Iterator[Grid]:
        if self.subgroups is None:
            return
        column, keys = self.subgroups.column, ("log_loss", "brier", "accuracy")
        rows: list[Sequence[object]] = [
            (name, own.cases, *(text(own.overall[key]) for key in keys))
            for name, own in self.by.items()
        ]
        yield Grid((column, "cases", *map(LABELS.__getitem__, keys)), rows, f"By {column}")
        for outcome in self.seen_outcomes:
            rows = [
                (
                    name,
                    own.events(outcome),
                    *(text(own.measures(outcome)[k], 2) for k in _OF_SUBGROUPS),
                )
                for name, own in self.by.items()
            ]
            header = (column, "events", *map(LABELS.__getitem__, _OF_SUBGROUPS))
            yield Grid(header, rows, f"{outcome}, by {column}")

    def to_frame(self) -> pd.DataFrame:
        """A row for each measure. `subgroup` is blank for all cases, and `outcome` for overall."""
        rows = [
            (subgroup, outcome, key, *found)
            for subgroup, own in [("", self), *self.by.items()]
            for outcome in ["", *self.outcomes]
            for key, found in (own.measures(outcome) if outcome else own.overall).items()
        ]
        names = ["subgroup", "outcome", "measure", "estimate", "low", "high"]
        return pd.DataFrame(rows, columns=names).iloc[:, 0 if self.by else 1 :]

    def to_dict(self) -> dict[str, Any]:
        outcomes: dict[str, Any] = {}
        for name in self.outcomes:
            outcomes[name] = {"cases": self.events(name), **flat(self.measures(name))}
            if name in self.seen_outcomes:
                outcomes[name]["calibration_curve"] = self.calibration_curve(name).to_dict("list")
                outcomes[name]["net_benefit"] = self.net_benefit(name).to_dict("list")
        found = {"cases": self.cases, "level": self.cohort.level, "threshold": self.threshold}
        parts = {
            "sides": self.sides().to_dict("records"),
            "by": {name: own.to_dict() for name, own in self.by.items()},
        }
        return (
            found
            | flat(self.overall)
            | {"outcomes": outcomes}
            | {k: v for k, v in parts.items() if v}
        )

    @property
    def _level(self) -> str:
        return f"{100 * self.cohort.level:g}%"

    @cached_property
    def _likeliest(self) -> np.ndarray:
        return self.chances.argmax(axis=1)

    @property
    def _sought(self) -> list[str]:
        """Of two states, any with thresholds, or else the one whose name says yes or ill."""
        if len(self.states) != 2:
            return []
        place = positive_state(self.states)
        named = [] if place is None else [self.states[place]]
        return [state for state in self.states if state in self.thresholds] or named

    def _confusion(self, calls: np.ndarray) -> pd.DataFrame:
        n = len(self.states)
        counts = np.bincount(self.truth * n + calls, self.cohort.weights, n * n)
        counts = counts if (counts % 1).any() else counts.astype(int)
        return pd.DataFrame(counts.reshape(n, n), self.states, self.states)

    def _members(self, outcome: str) -> np.ndarray:
        if (name := cell_name(outcome)) not in self.outcomes:
            raise UnknownNameError(f"There is no outcome '{name}'. {suggest(name, self.outcomes)}")
        return np.isin(self.states, self.groups.get(name, [name]))

    def _binary(self, outcome: str) -> tuple[np.ndarray, np.ndarray]:
        inside = self._members(outcome)
        return (self.chances @ inside).clip(0, 1), inside[self.truth]

    def _ranks(self, outcome: str) -> np.ndarray:
        inside = self._members(outcome)
        return measures.ranks(self.chances @ inside, self.chances @ ~inside)

    @property
    def _weighted(self) -> str:
        return ", weighted" * bool((self.cohort.weights != self.cohort.cases).any())

    def _is_seen(self, outcome: str) -> bool:
        events = self._members(outcome)[self.truth]
        return bool(events.any() and not events.all())

    def _require_seen(self, outcome: str, what: str) -> None:
        if not self._is_seen(outcome):
            raise DataError(f"A {what} needs cases with and without {outcome}. Name another.")

    def _concordance(self, outcome: str) -> Concordance:
        if ("auc", outcome) not in self._found:
            events = self._members(outcome)[self.truth]
            found = measures.concordance(self._ranks(outcome) * self.ranks, events, self.cohort)
            self._found["auc", outcome] = found
        return self._found["auc", outcome]


def require_threshold(threshold: object) -> float:
    if not (isinstance(threshold, Real) and 0 < float(threshold) < 1):
        raise DataError(
            f"threshold is {threshold!r}. Give a probability between 0 and 1, such as 0.1 for 10%."
        )
    return float(threshold)


def count(cases: float) -> float:
    """A whole number where it is one."""
    return round(cases) if abs(cases - round(cases)) < 1e-6 else float(cases)


def flat(found: Mapping[str, Measure]) -> dict[str, float]:
    """Each measure under its name, with `_low` and `_high` for its interval."""
    ends = ("", "_low", "_high")
    return {key + end: value for key in found for end, value in zip(ends, found[key], strict=True)}


def text(found: Measure, decimals: int = 3) -> str:
    """As in "0.912 (0.880 to 0.935)"."""
    estimate, low, high = (
        "∞" if x > 1e6 else f"{x:z,.{decimals if abs(x) < 10 else 1}f}" for x in found
    )
    if np.isnan(found.estimate):
        return ""
    return estimate if np.isnan(found.low) else f"{estimate} ({low} to {high})"
