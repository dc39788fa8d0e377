"""Use any model over time: one patient's course, a whole cohort's, and simulated cohorts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bnkit.errors import (
    DataError,
    LimitError,
    UnknownNameError,
    listing,
    require_count,
    require_seed,
    suggest,
)
from bnkit.files import PathLike
from bnkit.network.evidence.records import columns_of
from bnkit.stats import interval, require_level
from bnkit.tables.cells import cell_name, cell_names, column_key
from bnkit.tables.display import Grid, Result, Section
from bnkit.tables.reading import Cases, read_table
from bnkit.temporal.loading import as_model
from bnkit.temporal.model import Conditions, Course, Model, Outlook
from bnkit.temporal.visits import Visits, read_subjects, read_visits, require_span, subject_key

MAX_SIMULATED_VISITS = 20_000_000

_BLOCK = 2000  # subjects at a time
_CERTAIN = 1 - 1e-9  # but for rounding


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Result):
    """One patient's course. `forecast[node]` has a row for each time and a column for each state.

    Rows up to `now` are smoothed: they use all the visits. Later rows are the forecast.
    `low` and `high` have the ends of its intervals, and are blank for the past. They come from the
    model's replicates, and do not allow for the choice of its pieces or graphs.

    `filtered[node]` uses only the visits up to each time. `expected_times` is the time in each
    state from `now` to the horizon; in steps, a change counts as coming halfway through its step.
    `together` is the chance that the conditions all hold, beside the product of their chances. For
    irreversible conditions, that is the cumulative incidence of the combination.
    """

    smoothed: dict[str, pd.DataFrame]
    filtered: dict[str, pd.DataFrame]  # from the visits up to each time alone
    now: float
    together: pd.DataFrame | None  # the conditions jointly, and as if they were independent
    log_evidence: float
    notes: tuple[str, ...]
    low: dict[str, pd.DataFrame]
    high: dict[str, pd.DataFrame]
    expected_times: pd.DataFrame  # in each state up to the horizon: node, state, time, low, high
    level: float

    def __getitem__(self, node: str) -> pd.DataFrame:
        if node not in self.smoothed:
            raise UnknownNameError(f"There is no node '{node}'. {suggest(node, self.smoothed)}")
        return self.smoothed[node]

    def sections(self) -> Iterable[Section]:
        settled = self._settled()
        frames = {node: frame for node, frame in self.smoothed.items() if node not in settled}
        times = next(iter(frames.values())).index
        if self.together is not None:
            frames = {"The conditions": self.together} | frames
        header = [str(times.name), ""]
        columns: list[Any] = [
            [f"{time:.6g}" for time in times],
            ["forecast" if time > self.now else "so far" for time in times],
        ]
        for name, frame in frames.items():
            ends = (own.get(name, frame * np.nan).to_numpy().T for own in (self.low, self.high))
            cells = [
                list(map(_with_interval, *each))
                for each in zip(frame.to_numpy().T, *ends, strict=True)
            ]
            yield Grid([*header, *frame.columns], list(zip(*columns, *cells, strict=True)), name)
        spent = [
            (node, state, _with_interval(time, low, high, "#.4g"))
            for node, state, time, low, high in self.expected_times.values
            if node not in settled
        ]
        yield Grid(
            ["", "", header[0]], spent, "Expected time in each state, from now to the horizon"
        )
        if settled:
            yield f"Throughout: {', '.join(f'{node}={state}' for node, state in settled.items())}."
        if self.expected_times["low"].notna().any():
            yield f"In brackets are {100 * self.level:g}% intervals, for the fitted numbers."
        yield from ["\n".join(self.notes)] if self.notes else []

    def _settled(self) -> dict[str, str]:
        """The nodes that are surely in one state at all times, if any other is left to show."""
        sure = {
            node: state
            for node, frame in self.smoothed.items()
            for state in frame.columns[(frame > _CERTAIN).all()]
        }
        return sure if len(sure) < len(self.smoothed) else {}

    def to_frame(self) -> pd.DataFrame:
        parts = self.smoothed, self.filtered, self.low, self.high
        rows = [
            (time, node, state, *(own[node].at[time, state] for own in parts))
            for node, frame in self.smoothed.items()
            for time in frame.index
            for state in frame.columns
        ]
        return pd.DataFrame(
            rows, columns=["time", "node", "state", "probability", "filtered", "low", "high"]
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "times": next(iter(self.smoothed.values())).index.tolist(),
            "now": self.now,
            "probabilities": {n: frame.to_dict("list") for n, frame in self.smoothed.items()},
            "filtered": {n: frame.to_dict("list") for n, frame in self.filtered.items()},
            "low": {n: frame.to_dict("list") for n, frame in self.low.items()},
            "high": {n: frame.to_dict("list") for n, frame in self.high.items()},
            "level": self.level,
            "expected_times": self.expected_times.to_dict("records"),
            "together": None if self.together is None else self.together.to_dict("list"),
            "log_evidence": self.log_evidence,
            "notes": self.notes,
        }


def _with_interval(value: float, low: float, high: float, form: str = ".3f") -> str:
    text = "" if np.isnan(value) else f"{value:{form}}"
    return text if not high - low > 1e-9 else f"{text} ({low:{form}} to {high:{form}})"


def forecast(
    model: Model | PathLike,
    history: Cases | Mapping[str, Any] | None = None,
    *,
    horizon: float | None = None,
    patient: object = None,
    together: Mapping[str, Any] | None = None,
    level: float = 0.9,
) -> Forecast:
    """Filter, smooth and forecast one patient.

    Args:
        model: A model over time, or its path.
        history: Their visits as a long table, or the findings of a first visit as a mapping.
        horizon: How far past the last visit to look; by default ten steps or units of time.
        patient: Whose rows to take, if the table has several subjects.
        together: Conditions, such as {"diabetes": "yes", "stroke": "yes"}, to follow jointly.
        level: The share of samples that each interval is meant to cover.

    Returns:
        Each state's chance over time and the expected time in it. A fitted model adds intervals.

    Example:
        >>> from bnkit import example, temporal
        >>> patient = {"stage": "ill", "smoker": "no"}
        >>> course = temporal.forecast(example("illness_death.yaml"), patient, horizon=5)
        >>> round(float(course["stage"].loc[5, "dead"]), 3)
        0.346
    """
    require_level(level)
    model = as_model(model)
    horizon = None if horizon is None else require_span("horizon", horizon)
    visits, notes = _history(model, {} if history is None else history, patient)
    conditions = _conditions(model, together or {})
    course = model.course(visits, horizon, conditions)
    origin = 0 if model.clock.label == "visits" else visits.origins[0]
    times = pd.Index(
        [round(t, 10) for t in (origin + course.times).tolist()], name=model.clock.label
    )

    def frames(beliefs: dict[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        return {n: pd.DataFrame(p, times, list(model.states(n))) for n, p in beliefs.items()}

    outlook = model.outlook(visits, model.ahead(horizon), replicated=True)
    ends, spent = {}, []
    for node, beliefs in course.smoothed.items():
        ends[node] = np.full((2, *beliefs.shape), np.nan)
        chances, now = outlook.chances[node][:, 0], course.n_past - 1
        ends[node][:, now:] = _summed_up(chances, level)[1:]
        if not np.allclose(chances[0, 0], beliefs[now]):  # a finding that was seen at this visit
            ends[node][:, now] = np.nan
        own = _summed_up(outlook.spent[node][:, 0, -1], level)
        spent += [(node, *row) for row in zip(model.states(node), *own, strict=True)]
    return Forecast(
        frames(course.smoothed),
        frames(course.filtered),
        float(times[course.n_past - 1]),
        _jointly(model, course, conditions, times) if conditions else None,
        course.log_evidence,
        (
            *notes,
            *_doubts(model, visits, model.ahead(horizon)[-1])[0],
            *course.notes,
            *_without_intervals(model, outlook),
        ),
        frames({node: own[0] for node, own in ends.items()}),
        frames({node: own[1] for node, own in ends.items()}),
        pd.DataFrame(spent, columns=["node", "state", "time", "low", "high"]),
        level,
    )


def _doubts(model: Model, visits: Visits, horizon: float) -> list[list[str]]:
    """For each subject, where the forecast goes beyond what was fitted."""
    found = list(model.doubts(visits, horizon))
    return [[text for held, text in found if held[s]] for s in range(visits.n_subjects)]


def _summed_up(sets: np.ndarray, level: float) -> np.ndarray:
    """The main fit's values, and the ends of their intervals, which always hold them."""
    main, replicates = sets[0], np.where(np.isnan(sets[1:]), sets[0], sets[1:])
    if not len(replicates):
        return np.array([main, main * np.nan, main * np.nan])
    low, high = interval(np.moveaxis(replicates, 0, -1), level)
    return np.array([main, np.minimum(low, main), np.maximum(high, main)])


def _without_intervals(model: Model, outlook: Outlook) -> list[str]:
    lacking = model.items.fitted and len(next(iter(outlook.chances.values()))) == 1
    return ["This fit has no replicates, so there are no intervals. Fit it again."] * bool(lacking)


def predict(
    model: Model | PathLike,
    cases: Cases,
    *,
    horizon: float | None = None,
    nodes: Sequence[str] = (),
    level: float = 0.9,
) -> pd.DataFrame:
    """Forecast every subject of a table, each from their own last visit.

    Args:
        model: A model over time, or its path.
        cases: A long table, or its path.
        horizon: How far past the last visit to look; by default ten steps or units of time.
        nodes: Which to forecast; by default all.
        level: The share of samples that each interval is meant to cover.

    Returns:
        A row for each subject, node and state: the `probability` at the horizon with its `low`
        and `high`, and the `expected_time` there until then, with `time_low` and `time_high`.
        A subject who cannot be forecast has blanks, and a `note` that says why. The note
        also tells where a forecast extrapolates.

    Example:
        >>> from bnkit import example, temporal
        >>> path = example("illness_death.yaml")
        >>> found = temporal.predict(path, temporal.simulate(path, 100), horizon=5, nodes=["stage"])
        >>> len(found)
        300
    """
    require_level(level)
    model = as_model(model)
    horizon = float(model.ahead(None if horizon is None else require_span("horizon", horizon))[-1])
    whole = read_visits(cases, model.clock, expect=model.columns, unit="")
    if not any(map(whole.table.find, model.columns)):
        whole.table.require(model.columns[0])
    visits = model.answerable(whole)
    subjects = (
        whole.table.take(whole.starts[:-1]).select([model.clock.subject]).to_frame().iloc[:, 0]
    )
    keys = (read_subjects(each.table, model.clock.subject)[1] for each in (whole, visits))
    answered, blocks = pd.Index(next(keys)).isin(next(keys)), visits.owners // _BLOCK
    parts: dict[str, list[np.ndarray]] = {}
    for block in range(blocks[-1] + 1):
        chances, spent = final_outlook(
            model, visits.take(blocks == block), horizon, replicated=True
        )
        for node in cell_names(nodes) or chances:
            if node not in chances:
                raise UnknownNameError(f"There is no node '{node}'. {suggest(node, chances)}")
            parts.setdefault(node, []).append(
                np.vstack([_summed_up(own[node], level) for own in (chances, spent)])
            )
    labels = [(node, state) for node in parts for state in model.states(node)]
    values = np.full((6, len(subjects), len(labels)), np.nan)
    values[:, answered] = np.dstack([np.hstack(own) for own in parts.values()])
    notes = np.full(len(subjects), "a covariate is missing", object)
    notes[answered] = [" ".join(own) for own in _doubts(model, visits, horizon)]
    notes[answered & np.isnan(values[0]).all(axis=1)] = "the model finds this history impossible"
    frame = pd.DataFrame(labels * len(subjects), columns=["node", "state"])
    frame.insert(
        0, model.clock.subject, subjects.to_numpy().repeat(len(labels)), allow_duplicates=True
    )
    frame[["probability", "low", "high", "expected_time", "time_low", "time_high"]] = (
        values.reshape(6, -1).T
    )
    return frame.assign(note=notes.repeat(len(labels)))


def final_outlook(
    model: Model, visits: Visits, horizon: float, replicated: bool = False
) -> Outlook:
    """The outlook at the horizon alone, without the axis of times."""
    outlook = model.outlook(visits, np.array([0, horizon]), replicated)
    return Outlook(*({node: own[:, :, -1] for node, own in part.items()} for part in outlook))


def _history(
    model: Model, history: Cases | Mapping[str, Any], patient: object
) -> tuple[Visits, list[str]]:
    clock, headings = model.clock.given(step=model.clock.step or 1), model.columns
    if isinstance(history, Mapping):
        return read_visits(_first_visit(model, history), clock, unit=""), []
    table = read_table(history, expect=[clock.subject, clock.time, *headings])
    if patient is not None:
        codes, keys = read_subjects(table, clock.subject)
        if (key := subject_key(cell_name(patient))) not in keys:
            raise DataError(f"{table.name} has no {clock.subject} '{patient}'. Check the spelling.")
        table = table.take(codes == keys.index(key))
    elif table.find(clock.subject) is None:
        clock = replace(clock, subject="")
    elif (count := len(read_subjects(table, clock.subject)[1])) > 1:
        raise DataError(
            f"{table.name} has {count:,} subjects. Name one as the patient (--patient)."
        )
    absent = [heading for heading in headings if table.find(heading) is None]
    notes = [f"No column, so taken as not observed: {listing(absent)}."] if absent else []
    return read_visits(table, clock, unit=""), notes


def _first_visit(model: Model, findings: Mapping[str, Any]) -> pd.DataFrame:
    others = {column_key(name): name for name in [model.clock.time, *model.extra_columns]}
    others |= {column_key(name): name for name in model.columns if name not in model.items}
    row: dict[str, Any] = {model.clock.subject: 1, model.clock.time: model.first_time}
    for name, value in findings.items():
        if column_key(str(name)) in others:
            row[others[column_key(str(name))]] = value
        elif model.columns != columns_of(model.items) and name not in model.items:
            choices = [*model.columns, *others.values()]
            raise UnknownNameError(
                f"There is no finding '{name}'. {suggest(name, dict.fromkeys(choices))}"
            )
        elif (reader := model.items.readers[name]).node.latent:
            raise reader.error("is latent, so it cannot be observed.")
        else:
            row[reader.node.heading] = value
    return pd.DataFrame([row], index=["1 (the findings)"])


def _conditions(model: Model, together: Mapping[str, Any]) -> Conditions:
    readers = [model.items.readers[name] for name in together]
    conditions = {
        model.items.number(reader.name): reader.require_state(cell_name(state))
        for reader, state in zip(readers, together.values(), strict=True)
    }
    if any(
        state >= len(model.states(model.items.nodes[v].name)) for v, state in conditions.items()
    ):
        raise DataError("A code for censoring is not a condition. Name a state.")
    return conditions


def _jointly(model: Model, course: Course, conditions: Conditions, times: pd.Index) -> pd.DataFrame:
    each = [course.smoothed[model.items.nodes[v].name][:, state] for v, state in conditions.items()]
    return pd.DataFrame({"together": course.together, "if independent": np.prod(each, 0)}, times)


def simulate(
    model: Model | PathLike, n: int, *, duration: float | None = None, seed: int | None = 0
) -> pd.DataFrame:
    """Draw subjects from a model over time.

    A multilevel network draws about √n new groups, and normal covariates.

    Args:
        model: A written or fitted model, or its path.
        n: How many subjects.
        duration: How long each is followed; by default ten steps or units of time.
        seed: For the draws.

    Returns:
        A long table, with a row at every step and at every dated change.

    Example:
        >>> from bnkit import example, temporal
        >>> len(temporal.simulate(example("multimorbidity.yaml"), 20, duration=4))
        100
    """
    model, n = as_model(model), require_count("n", n, 1, MAX_SIMULATED_VISITS)
    duration = 10 * model.clock.pace if duration is None else require_span("duration", duration)
    if n * (1 + duration / model.clock.pace) > MAX_SIMULATED_VISITS:
        raise LimitError(
            f"A simulation is limited to {MAX_SIMULATED_VISITS:,} visits. "
            "Ask for fewer subjects or a shorter time."
        )
    return model.simulated(n, duration, np.random.default_rng(require_seed(seed)))
