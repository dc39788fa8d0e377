"""The rates of one multi-state variable that is seen at visits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from shlex import join
from typing import Any

import numpy as np

from bnkit.document import dump
from bnkit.errors import DataError, LimitError, listing, suggest
from bnkit.learning.fit import Settings
from bnkit.learning.labels import read_labels
from bnkit.network.io.definition import NEWEST_FORMAT
from bnkit.stats import require_level
from bnkit.tables.cells import cell_key, cell_name, cell_names
from bnkit.tables.reading import Cases
from bnkit.temporal.ctbn.dating import censoring, lists_events, refuse_codes
from bnkit.temporal.ctbn.estimation import RatesFit, fit_visits, require_return
from bnkit.temporal.ctbn.model import ContinuousNetwork
from bnkit.temporal.ctbn.process import AUTO, Process
from bnkit.temporal.definition import clock_data
from bnkit.temporal.loading import from_yaml
from bnkit.temporal.visits import Clock, Visits, read_visits

MAX_RATE_STATES = 50

Change = str | tuple[object, object]
Pieces = float | Sequence[float] | None

_MISREAD = 0.2  # of a state's readings, to start from
_NO_PRIOR = 1e-9  # cases that the starting table is worth


def fit_rates(
    cases: Cases,
    *,
    subject: str,
    time: str,
    state: str,
    transitions: Sequence[Change] | None = None,
    exact: Sequence[object] = (),
    seen: Sequence[object] = (),
    censored: Mapping[Any, Sequence[object]] | None = None,
    covariates: Sequence[str] = (),
    pieces: Pieces = None,
    misread: bool | Sequence[Change] = False,
    confirmed: str | None = None,
    missing: Sequence[str] = (),
    unit: str = "",
    replicates: int | None = None,
    level: float = 0.9,
    seed: int | None = 0,
) -> RatesFit:
    """Learn the rates between the states in one column, from visits at any times.

    Intervals come from the curvature in the log rates, or near zero in their square roots.

    Args:
        cases: A long table, or its path.
        subject: The column that says who was seen.
        time: The column of times or dates.
        state: The column of states.
        transitions: The direct changes, as "1-2" or (1, 2); by default those from visit to visit.
            Named states are shown in the order in which these leave them.
        exact: States, such as death, whose rows give the very time at which they were entered.
        seen: States that are only found at visits. They need naming only where the table could
            be a list of events.
        censored: Codes for "one of these states", as {99: [1, 2]}.
        covariates: Columns that multiply every rate, by a hazard ratio for each unit of a number or
            each level of a category against its first. A value holds from its row until the next.
        pieces: 1 for constant rates, or the times at which they change. By default they change
            if BIC prefers pieces or a trend, and AIC then picks the number of pieces. Dates count
            from each subject's first row.
        misread: True if a state may be read as its neighbour, or the errors, as "true-read".
        confirmed: With `misread`, a yes/no column for the rows that are true, or "first".
        missing: Codes for "not measured".
        unit: What dates are counted in; by default years.
        replicates: Draws that give forecasts their intervals; by default 200.
        level: The share of samples that each interval is meant to cover.
        seed: For the replicates.

    Returns:
        The rates and `hazard_ratios()` with their intervals, and the `model` that forecasts.

    Example:
        >>> from bnkit import example, temporal
        >>> visits = temporal.simulate(example("illness_death.yaml"), 400)
        >>> columns = {"subject": "patient", "time": "year", "state": "stage"}
        >>> fit = temporal.fit_rates(visits, **columns, exact=["dead"], covariates=["smoker"])
        >>> ratios = fit.hazard_ratios().set_index(["from", "to"])
        >>> bool(ratios.loc[("well", "ill"), "low"] > 1)
        True
    """
    settings, missing = Settings(replicates=replicates, seed=seed), cell_names(missing)
    visits = read_visits(cases, Clock(subject, time, unit), expect=[state], unit="year")
    name = visits.table.require(state)
    if not isinstance(censored or {}, Mapping):
        raise DataError("Give censored as a code and its states, as in {99: [1, 2]}.")
    sets = {cell_name(code): own for code, own in (censored or {}).items()}
    codes, states = read_labels(visits.table, name, [*missing, *sets])
    if not (begun := visits.carried(codes >= 0) >= 0).all() and begun.any():
        visits, codes = visits.take(begun), codes[begun]
    require_return(visits)
    if len(states) < 2:
        raise DataError(f"{name} is {'constant' if states else 'empty'}. Name a column of states.")
    if len(states) > MAX_RATE_STATES:
        raise LimitError(
            f"{name} has {len(states):,} different values, past the limit of {MAX_RATE_STATES} "
            "states. For a score, learn the stages behind it (bnkit temporal stages)."
        )
    dated, undated = (
        [read_state(each, states) for each in cell_names(own)] for own in (exact, seen)
    )
    changes = [] if transitions is None else read_changes(transitions, states)
    codes, states = _in_order_of(changes, codes, states)
    refuse_codes(visits, codes, states, {*dated, *undated, *(end for _, end in changes)}, dated)
    changes, notes = _seen(visits, codes, states) if transitions is None else changes, []
    unsaid = [each for each in states if each in {end for _, end in changes} - {*dated, *undated}]
    if unsaid and not misread and lists_events(visits, codes, unsaid, undated):
        dated += unsaid
        notes.append(
            f"The table has a row for each change and no visits between, so the rows of "
            f"{listing(unsaid)} are taken to give the very time. "
            f"If not, add {join(['--seen', *unsaid])}."
        )
    node = {
        "states": states,
        "transitions": {a: [j for i, j in changes if i == a] for a, _ in changes},
        "exact": dated,
        "censored": {
            c: [read_state(s, states) for s in cell_names(own)] for c, own in sets.items()
        },
        "covariates": cell_names(covariates),
        "confirmed": confirmed,
    }
    rest: dict[str, Any] = {"missing": missing}
    if misread:
        final = set(states) - {start for start, _ in (*changes, *_seen(visits, codes, states))}
        stages = [each for each in states if each not in dated]
        errors = (
            _neighbours([s for s in stages if s not in final], changes)
            if misread is True
            else read_changes(misread, stages)
        )
        reading = _reading(name, stages, errors) | {"missing": [*dated, *sets]}
        rest["findings"] = {f"{name} as read": reading}
    elif confirmed:
        raise DataError("confirmed says which rows were not misread. Give misread too.")
    fit = fitted(visits, name, node, rest, pieces, settings, level, notes)
    defaults = _default_notes(fit) if transitions is None and len(states) > 2 else ()
    notes = [*_undated_notes(fit.model.processes[0], undated), *defaults, *fit.notes]
    return replace(fit, summary=replace(fit.summary, notes=tuple(notes)))


def fitted(
    visits: Visits,
    name: str,
    node: dict[str, Any],
    rest: dict[str, Any],
    pieces: Pieces,
    settings: Settings,
    level: float,
    notes: Sequence[str],
) -> RatesFit:
    """Write the file that a user could have written, and fit it."""
    require_level(level)
    node = {key: value for key, value in (node | {"pieces": _pieces(pieces)}).items() if value}
    head = {
        "format": NEWEST_FORMAT,
        "kind": "continuous",
        **clock_data(visits.clock),
        "nodes": {name: node},
    }
    text = dump(head | {key: value for key, value in rest.items() if value})
    network = from_yaml(text, "the model")
    assert isinstance(network, ContinuousNetwork)
    fit = fit_visits(network, visits, settings)
    return replace(fit, level=level, summary=replace(fit.summary, notes=(*notes, *fit.notes)))


def _in_order_of(
    changes: list[tuple[str, str]], codes: np.ndarray, states: list[str]
) -> tuple[np.ndarray, list[str]]:
    """Alphabetical states go as the changes first leave them, and then as they reach them."""
    if states != sorted(states) or any(isinstance(cell_key(state), float) for state in states):
        return codes, states
    order = list(dict.fromkeys([*(a for a, _ in changes), *(b for _, b in changes), *states]))
    return np.array([*map(order.index, states), -1])[codes], order


def _pieces(pieces: Pieces) -> str | list[float]:
    if pieces is None:
        return AUTO
    if isinstance(pieces, Real) and pieces == 1:
        return []
    cuts = list(pieces) if isinstance(pieces, Sequence | np.ndarray) else [None]
    if not all(isinstance(cut, Real) and np.isfinite(float(cut)) for cut in cuts):
        raise DataError(
            f"pieces is {pieces!r}. Give 1, or a list of the times at which rates change."
        )
    return sorted(set(np.array(cuts, float).tolist()))


def _neighbours(stages: list[str], changes: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Numbered stages are neighbours by number, and named ones where one leads to the other."""
    numbered = all(isinstance(cell_key(stage), float) for stage in stages)
    pairs = (
        list(pairwise(stages)) if numbered else [pair for pair in changes if {*pair} <= {*stages}]
    )
    return [*pairs, *((b, a) for a, b in pairs)]


def _reading(name: str, stages: list[str], errors: list[tuple[str, str]]) -> dict[str, Any]:
    """The state as it is read: a finding whose zeros are the errors that never happen."""
    wrong = np.array([[(true, read) in errors for read in stages] for true in stages])
    table = _MISREAD * wrong / wrong.sum(axis=1, keepdims=True).clip(1)
    rows = (table + np.diag(1 - table.sum(axis=1))).round(6).tolist()
    written = {"strength": _NO_PRIOR, "table": dict(zip(stages, rows, strict=True))}
    return {"states": stages, "column": name, "parents": [name], **written}


def _seen(visits: Visits, codes: np.ndarray, states: list[str]) -> list[tuple[str, str]]:
    before, after = visits.latest(codes, -1)[visits.later - 1], codes[visits.later]
    changed = (before >= 0) & (after >= 0) & (before != after)
    if not changed.any():
        raise DataError("No subject is seen to change state, so there is no rate to learn.")
    pairs = np.divmod(np.unique(before[changed] * len(states) + after[changed]), len(states))
    return [(states[i], states[j]) for i, j in zip(*pairs, strict=True)]


def read_changes(typed: Sequence[Change], states: list[str]) -> list[tuple[str, str]]:
    return [_change(change, states) for change in ([typed] if isinstance(typed, str) else typed)]


def read_state(typed: str, states: list[str]) -> str:
    keys = {cell_key(state): state for state in states}
    if (key := cell_key(typed.strip())) not in keys:
        raise DataError(f"There is no state '{typed}'. {suggest(typed, states)}")
    return keys[key]


def _change(typed: Change, states: list[str]) -> tuple[str, str]:
    pair = _halves(typed, states) if isinstance(typed, str) else cell_names(typed)
    found = [read_state(half, states) for half in pair] if len(pair) == 2 else []
    if len(set(found)) != 2:
        example = f"{states[0]}-{states[1]}"
        raise DataError(f"'{typed}' is not one transition. Name two states, as in {example}.")
    return found[0], found[1]


def _halves(text: str, states: list[str]) -> Sequence[str]:
    """Divide at the hyphen that has a state on each side, since states may hold hyphens too."""
    keys = set(map(cell_key, states))
    splits = [(text[:i], text[i + 1 :]) for i, sign in enumerate(text) if sign == "-"]
    whole = [pair for pair in splits if {cell_key(half.strip()) for half in pair} <= keys]
    return next(iter(whole or splits), ())


def _undated_notes(process: Process, declared: Sequence[str]) -> Iterator[str]:
    living = np.array(process.states)[~process.final].tolist()
    for state in (
        s for s in np.array(process.states)[process.final & ~process.dated] if s not in declared
    ):
        yield (
            f"State {state} is never left, and is treated as seen at an ordinary visit: entered at "
            "some time since the visit before. If its rows give the very time, as for a death, "
            f"these rates are biased: add {join(['--exact', state])}. If it only means that "
            f"follow-up ended, the option is {censoring(state, living)}."
        )


def _default_notes(fit: RatesFit) -> Iterator[str]:
    yield "By default, each change seen from one visit to the next has a rate of its own."
    process = fit.model.processes[0]
    needed = _needed(process, fit)
    if (spare := process.allowed & ~needed).any():
        arrows, typed = (
            [f"{process.states[i]}{sign}{process.states[j]}" for i, j in np.argwhere(changes)]
            for changes, sign in ((spare, " → "), (needed, "-"))
        )
        yield (
            f"These visits show no need for {listing(arrows)}: such a change can pass through "
            f"other states, and its interval reaches 0. To fit the rest, add "
            f"{join(['--transitions', *typed])}."
        )


def _needed(process: Process, fit: RatesFit) -> np.ndarray:
    """The allowed changes, less each whose rate may be 0 and that the others can stand in for."""
    needed, changes = process.allowed.copy(), np.argwhere(process.allowed)
    ends = fit.estimates.groupby(["from", "to"], sort=False)[["value", "low", "high"]].max()
    doubtful = ends.reset_index().query("low == 0 and high < inf").sort_values("value")
    for i, j in changes[doubtful.index]:
        needed[i, j] = False
        unseen = np.eye(len(needed), dtype=bool) | (needed & ~process.dated)
        needed[i, j] = not (np.linalg.matrix_power(unseen, len(needed)) @ needed)[i, j]
    return needed
