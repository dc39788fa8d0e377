"""Score forecasts at a horizon against what happened, allowing for censoring."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnkit.errors import (
    DataError,
    NetworkError,
    UnknownNameError,
    require_count,
    require_seed,
    suggest,
)
from bnkit.evaluation import measures
from bnkit.evaluation.performance import Performance, flat, require_threshold, text
from bnkit.files import PathLike
from bnkit.stats import deal_folds, require_level
from bnkit.tables.display import Grid, Section
from bnkit.tables.progress import progress_bar
from bnkit.tables.reading import Cases
from bnkit.temporal.follow_up import Record, outcomes
from bnkit.temporal.forecasting import final_outlook
from bnkit.temporal.learning import refitted
from bnkit.temporal.loading import as_model
from bnkit.temporal.model import Model
from bnkit.temporal.visits import Visits, read_visits, require_span

KAPLAN_MEIER, CARRIED = "Kaplan-Meier", "last state carried forward"
ALIVE = "any stage"


@dataclass(frozen=True, repr=False, kw_only=True)
class Validation(Performance):
    """Forecasts of one node at a horizon. `rivals` are two that need no model."""

    node: str
    horizon: float
    label: str  # of times
    folds: int  # 0 if nothing was fitted again
    subjects: int  # with those whose state at the horizon is unknown
    rivals: dict[str, Performance]
    remarks: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        return [*self.remarks, *self.cautions()]

    def shares(self) -> pd.DataFrame:
        """Each state's observed share, by Kaplan-Meier weights, beside its mean forecast."""
        observed = np.bincount(self.truth, self.cohort.shares, len(self.states))
        expected = self.cohort.shares @ self.chances
        return pd.DataFrame({"state": self.states, "observed": observed, "expected": expected})

    def gains(self) -> dict[str, measures.Measure]:
        """How much lower the model's Brier score is than each rival's."""
        gains = {name: _squares(rival) - _squares(self) for name, rival in self.rivals.items()}
        means = {name: self.cohort.mean(gain) for name, gain in gains.items()}
        return {name: self.cohort.around(mean, gains[name] - mean) for name, mean in means.items()}

    def sections(self) -> Iterable[Section]:
        how = f"Each of {self.folds} folds was forecast from a fit to the others."
        yield (
            f"Forecasts of {self.node}, {self.horizon:g} ({self.label}) ahead, for "
            f"{self.subjects:,} subjects. The {self.cases:,} whose state is known then are "
            "weighted to stand for all. " + (how if self.folds else "Nothing was fitted again.")
        )
        yield from (f"! {note}" for note in self.notes)
        yield Grid.of(self.shares(), "Shares at the horizon")
        gains = {"the model": measures.Measure()} | self.gains()
        rows = [
            (name, text(own.overall["brier"]), text(own.overall["accuracy"]), text(gains[name]))
            for name, own in ({"the model": self} | self.rivals).items()
        ]
        header = "", "Brier score", "accuracy", "the model's gain in Brier score"
        yield Grid(header, rows, "Beside forecasts without a model")
        yield from self.outcome_grids()

    def to_dict(self) -> dict[str, Any]:
        rivals = {
            name: flat({key: own.overall[key] for key in ("brier", "accuracy")} | {"gain": gain})
            for (name, own), gain in zip(self.rivals.items(), self.gains().values(), strict=True)
        }
        head = {
            key: getattr(self, key) for key in ("node", "horizon", "folds", "subjects", "notes")
        }
        return (
            head
            | super().to_dict()
            | {"shares": self.shares().to_dict("records"), "rivals": rivals}
        )


def _squares(scored: Performance) -> np.ndarray:
    size = len(scored.states)
    return np.square(scored.chances - np.eye(size)[scored.truth]).sum(axis=1) / (1 + (size == 2))


def validate(
    model: Model | PathLike,
    cases: Cases,
    *,
    horizon: float,
    node: str | None = None,
    history: int = 1,
    threshold: float | None = None,
    level: float = 0.9,
) -> Validation:
    """Score a model's forecasts on subjects that it never saw. Nothing is fitted again.

    Args:
        model: A model over time, or its path.
        cases: A long table, or its path.
        horizon: How far ahead to forecast.
        node: What to forecast; by default the first recorded node that ends, or else changes.
        history: How many of each subject's first visits the forecast may use.
        threshold: The probability from which an outcome is called; by default the likeliest is.
        level: The share of samples that each interval is meant to cover.

    Returns:
        Calibration and discrimination for each state, beside Kaplan-Meier's shares and beside
        carrying the last state forward.

    Example:
        >>> from bnkit import example, temporal
        >>> model = temporal.load(example("illness_death.yaml"))
        >>> result = temporal.validate(model, temporal.simulate(model, 500), horizon=5)
        >>> result.gains()["last state carried forward"].low > 0
        True
    """
    model = as_model(model)
    trial = _Trial.of(model, cases, horizon, node, history, threshold, level)
    return trial.scored([(model, np.ones(trial.visits.n_subjects, bool))])


def evaluate(
    model: Model | PathLike,
    cases: Cases,
    *,
    horizon: float,
    node: str | None = None,
    history: int = 1,
    folds: int = 5,
    threshold: float | None = None,
    level: float = 0.9,
    seed: int | None = 0,
) -> Validation:
    """As `validate`, but each subject is forecast from a new fit that never saw them.

    Each fit chooses its pieces afresh. Arguments not listed here are those of `validate`.

    Args:
        model: A written or fitted model over time, or its path. Only its form is used.
        folds: How many parts the subjects are dealt into.
        seed: For the dealing and the fits.

    Returns:
        The same figures as `validate`.

    Example:
        >>> from bnkit import example, temporal
        >>> path = example("illness_death.yaml")
        >>> result = temporal.evaluate(path, temporal.simulate(path, 300), horizon=5, folds=3)
        >>> list(result.rivals)
        ['Kaplan-Meier', 'last state carried forward']
    """
    model, folds = as_model(model), require_count("folds", folds, 2, 100)
    trial = _Trial.of(model, cases, horizon, node, history, threshold, level)
    visits, fits = trial.visits, []
    if visits.n_subjects < 2 * folds:
        raise DataError(f"{visits.n_subjects} subjects cannot fill {folds} folds. Ask for fewer.")
    places = deal_folds(
        np.zeros(visits.n_subjects), folds, np.random.default_rng(require_seed(seed))
    )
    with progress_bar("Folds", folds) as progress:
        for held in (places == fold for fold in range(folds)):
            fits.append((refitted(model, visits.table.take(~held[visits.owners]), seed), held))
            if progress:
                progress(1)
    return trial.scored(fits)


class _Trial(NamedTuple):
    """The subjects who can be forecast, and how."""

    visits: Visits
    left_out: int
    horizon: float
    node: str | None
    history: int
    threshold: float | None
    level: float

    @classmethod
    def of(
        cls,
        model: Model,
        cases: Cases,
        horizon: float,
        node: str | None,
        history: int,
        threshold: float | None,
        level: float,
    ) -> _Trial:
        require_level(level)
        horizon = float(model.ahead(require_span("horizon", horizon))[-1])
        whole = read_visits(cases, model.clock, expect=model.columns, unit="")
        for column in model.columns:
            whole.table.require(column)
        visits = model.answerable(whole)
        history = require_count("history", history, 1, 10**6)
        threshold = None if threshold is None else require_threshold(threshold)
        return cls(
            visits, whole.n_subjects - visits.n_subjects, horizon, node, history, threshold, level
        )

    def scored(self, fits: list[tuple[Model, np.ndarray]]) -> Validation:
        """Each model forecasts the subjects of its mask."""
        model, visits = fits[0][0], self.visits
        node, record = self._chosen(model.recorded(visits))
        names, merged = _recordable(model.states(node), record)
        origins = np.flatnonzero(visits.places == self.history - 1)
        last = visits.latest(record.states, -1)[origins]
        going = (origins + 1 < visits.starts[visits.owners[origins] + 1]) & ~(
            record.final[last] & (last >= 0)
        )
        origins, last = origins[going], last[going]
        if not len(origins):
            raise DataError(
                f"No subject is followed beyond visit {self.history}. Use a shorter history."
            )
        if record.inferred:
            states = np.where(
                record.final[record.states] & (record.states >= 0),
                record.states,
                record.final.argmin(),
            )
            record, last = (
                record._replace(states=states, complete=True),
                last * 0 + record.final.argmin(),
            )
        found, owners = outcomes(record, visits, origins, self.horizon), visits.owners[origins]
        chances, shares = np.full((2, len(origins), len(merged)), np.nan)
        for fitted, held in fits:
            own = np.isin(visits.owners, owners[held[owners]]) & (visits.places < self.history)
            if own.any():
                chances[held[owners]] = final_outlook(
                    fitted, visits.take(own), self.horizon
                ).chances[node][0]
            taught = origins[~held[owners]] if len(fits) > 1 else origins
            shares[held[owners]] = outcomes(record, visits, taught, self.horizon).shares(
                len(merged)
            )
        if not (known := (found.states >= 0) & ~np.isnan(shares[:, 0])).any():
            raise DataError(
                f"Too few subjects have a known {node} at {self.horizon:g} ({model.clock.label}). "
                "Choose a horizon near which they were seen."
            )
        impossible = np.isnan(chances[:, :1])
        carried = np.where(last[:, None] >= 0, np.eye(len(merged))[last], shares)
        cohort = measures.Cohort(found.weights[known], np.ones(known.sum()), None, self.level)
        truth = merged.argmax(axis=1)[found.states[known]]
        forecasts = {KAPLAN_MEIER: shares, CARRIED: carried}
        return Validation(
            *(names, truth, np.where(impossible, shares, chances)[known] @ merged, cohort),
            threshold=self.threshold,
            node=node,
            horizon=self.horizon,
            label=model.clock.label,
            folds=len(fits) * (len(fits) > 1),
            subjects=len(origins),
            rivals={
                k: Performance(names, truth, p[known] @ merged, cohort)
                for k, p in forecasts.items()
            },
            remarks=tuple(self._remarks(int(impossible.sum()), record)),
        )

    def _remarks(self, impossible: int, record: Record) -> Iterator[str]:
        if self.left_out:
            yield f"Subjects left out, for lack of a covariate: {self.left_out:,}."
        if impossible:
            yield f"Impossible histories, which get Kaplan-Meier's shares: {impossible:,}."
        if record.inferred:
            yield "Nobody records the hidden stages, so they are scored together."

    def _chosen(self, records: dict[str, Record]) -> tuple[str, Record]:
        records = {n: own for n, own in records.items() if own.final.any() or not own.inferred}
        if not records:
            raise NetworkError(
                "These visits record no state that the model forecasts, so nothing can be scored. "
                "Hidden stages need a death, or another dated state that is never left."
            )
        if self.node is not None and self.node not in records:
            raise UnknownNameError(
                f"There is no recorded node '{self.node}'. {suggest(self.node, records)}"
            )
        node = self.node or max(records, key=lambda name: bool(records[name].final.any()))
        return node, records[node]


def _recordable(states: tuple[str, ...], record: Record) -> tuple[tuple[str, ...], np.ndarray]:
    """The outcomes that visits can show, and which each state belongs to, as (states, outcomes)."""
    if not record.inferred:
        return states, np.eye(len(states))
    merged = np.column_stack([~record.final, np.eye(len(states))[:, record.final]])
    return (ALIVE, *np.array(states, object)[record.final]), merged
