"""A long table as each subject's visits in order, and those visits on an even grid."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np

from bnkit.engine.batch import Column
from bnkit.errors import DataError, LimitError, suggest
from bnkit.tables.cells import MISSING_WORDS, fold
from bnkit.tables.columns import recode
from bnkit.tables.reading import Cases, read_table
from bnkit.tables.table import Table
from bnkit.temporal.placeholders import placeholders

DAYS = {"hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 365.25 / 12, "year": 365.25}
BY_VISIT = "visit"  # the step that counts visits, whatever their spacing
MAX_STEPS = 20_000_000  # of all subjects together, missed visits included

_LIFETIME = 125  # years, which nobody has outlived
_SLACK = 0.02  # of a step
_MONTH_SLACK = 0.1  # of a month, as the calendar's months differ in length
_WHOLE = re.compile(r"\A(\d+)\.0+\Z")
_MOST_STEPS_A_GAP = 10  # on average; beyond that the shortest gap is an accident, not a schedule

Step = float | str | None


@dataclass(frozen=True)
class Clock:
    """How a table tells who was seen when. Dates become `unit`s; numbers already are."""

    subject: str = "subject"
    time: str = "time"
    unit: str = ""
    step: Step = None

    def __post_init__(self) -> None:
        if self.unit and self.unit not in DAYS:
            raise DataError(f"unit cannot be '{self.unit}'. {suggest(self.unit, DAYS)}")
        if self.step not in (None, BY_VISIT):
            object.__setattr__(self, "step", require_span("step", self.step))

    def given(self, **options: Step) -> Clock:
        """The clock with those options that are not None."""
        changes = {name: value for name, value in options.items() if value is not None}
        return replace(self, **changes)  # type: ignore[arg-type]

    @property
    def pace(self) -> float:
        """The length of a step as a number."""
        return self.step if isinstance(self.step, float) else 1.0

    @property
    def stride(self) -> str:
        """A step, in words."""
        return "one visit" if self.step == BY_VISIT else f"{self.pace:g} ({self.label})"

    @property
    def per(self) -> str:
        """What rates are per."""
        named = self.time.lower().removesuffix("s")
        return self.unit or (named if named in DAYS else f"unit of {self.time}")

    @property
    def label(self) -> str:
        """What times are counted in."""
        return "visits" if self.step == BY_VISIT else f"{self.unit}s" if self.unit else self.time


def require_span(name: str, value: object) -> float:
    """Return an argument that must be a length of time."""
    if not (isinstance(value, Real) and 1e-12 <= float(value) <= 1e15):
        raise DataError(f"{name} is {value!r}. Give a length of time above 0.")
    return float(value)


@dataclass(frozen=True)
class Visits:
    """Rows by subject and then time. Subject s has the rows `starts[s]` to `starts[s + 1]`."""

    table: Table
    clock: Clock
    starts: np.ndarray
    times: np.ndarray  # since the subject's first row
    origins: np.ndarray  # each subject's first time; 0 where the times were dates
    dated: bool

    def __len__(self) -> int:
        return len(self.times)

    @property
    def n_subjects(self) -> int:
        return len(self.origins)

    @cached_property
    def owners(self) -> np.ndarray:
        """Each row's subject."""
        return np.repeat(np.arange(self.n_subjects), np.diff(self.starts))

    @cached_property
    def later(self) -> np.ndarray:
        """The rows that follow another of the same subject."""
        return np.flatnonzero(np.diff(self.owners) == 0) + 1

    @cached_property
    def gaps(self) -> np.ndarray:
        """The time that leads up to each of the `later` rows."""
        return self.times[self.later] - self.times[self.later - 1]

    def carried(self, known: np.ndarray) -> np.ndarray:
        """For each row, the subject's latest row up to it that is `known`, or -1."""
        latest = np.maximum.accumulate(np.where(known, np.arange(len(self)), -1))
        return np.where(latest >= self.starts[self.owners], latest, -1)

    def latest(self, values: np.ndarray, blank: float = np.nan) -> np.ndarray:
        """Each row's value, or the subject's last before it. Blanks are NaN, or else negative."""
        known = ~np.isnan(values) if np.isnan(blank) else values >= 0
        return np.append(values, blank)[self.carried(known)]

    @cached_property
    def places(self) -> np.ndarray:
        """Each row's number among its subject's, from 0."""
        return np.arange(len(self)) - self.starts[self.owners]

    @cached_property
    def clock_times(self) -> np.ndarray:
        """Each row's time as the table gives it; for dates, since the subject's first."""
        return self.times + self.origins[self.owners]

    def take(self, rows: np.ndarray) -> Visits:
        """The rows of a mask. Each subject's clock starts at the first that is kept."""
        firsts = np.flatnonzero(np.diff(self.owners[rows], prepend=-1))
        starts, times = np.append(firsts, rows.sum()), self.times[rows]
        origins = self.origins[self.owners[rows][firsts]] + times[firsts]
        times = times - np.repeat(times[firsts], np.diff(starts))
        return Visits(self.table.take(rows), self.clock, starts, times, origins, self.dated)

    def per_subject(self, column: str) -> tuple[np.ndarray, list[str]]:
        """Each subject's code, and the labels, for a column that is filled at least once."""
        codes, labels = self.table.categories(column)
        own = np.maximum.reduceat(codes, self.starts[:-1])
        if (changed := (codes >= 0) & (codes != own[self.owners])).any():
            row = int(changed.argmax())
            raise DataError(
                f"{self.table.where(row)}: {column} is '{labels[codes[row]]}', but this subject "
                f"also has '{labels[own[self.owners[row]]]}'. Give each subject one {column}."
            )
        if own.min() < 0:
            where = self.table.where(self.starts[own.argmin()])
            raise DataError(f"{where}: this subject has no {column}. Fill it in.")
        return own, labels


def read_visits(cases: Cases, clock: Clock, *, expect: Iterable[str] = (), unit: str) -> Visits:
    """Sort a long table. `unit` is for dates, where the clock names none.

    Under a clock without a subject, all rows are one patient's.
    """
    table = read_table(cases, expect=[clock.subject, clock.time, *expect])
    if (empty := table.empty_rows()).any():
        table = table.take(~empty)
    if not len(table):
        raise DataError(f"{table.name} has no visits. Add a row for each subject and time.")
    if table.find(clock.subject) == table.require(clock.time):
        raise DataError(f"{clock.time} cannot be both the subject and the time. Name two columns.")
    owners, subjects = read_subjects(table, clock.subject)
    times, dated = table.times(clock.time)
    for name, blank in ((clock.subject, owners < 0), (clock.time, np.isnan(times))):
        if blank.any():
            where = table.where(int(blank.argmax()))
            raise DataError(f"{where}: {name} is empty. Fill it in, or remove the row.")
    if (odd := placeholders(times, dated, len(subjects))).any():
        cells, texts = table.cells(clock.time)
        raise DataError(
            f"{table.where(row := int(odd.argmax()))}: {clock.time} is {texts[cells[row]]}, far "
            f"from all other times, like a placeholder or a slip ({odd.sum():,} such rows). Give "
            "the true time, or remove the row. For a subject who is still alive, give the last "
            "time at which that was known."
        )
    if dated:
        clock = replace(clock, unit=clock.unit or unit)
        if not clock.unit:
            raise DataError(
                f"{clock.time} holds dates, but the model does not say what its times are in. "
                "Give the times as numbers, or add a line such as 'unit: week' to the model."
            )
    order = np.lexsort((times, owners))
    owners, times = owners[order], times[order]
    starts = np.searchsorted(owners, np.arange(len(subjects) + 1))
    origins = times[starts[:-1]]
    elapsed = (times - origins[owners]) / (DAYS[clock.unit] if dated else 1)
    visits = Visits(table.take(order), clock, starts, elapsed, origins * (not dated), dated)
    twice = visits.gaps == 0
    _refuse_pairs(visits, twice, f"have the same {clock.time}", "Merge them, or remove one.")
    _refuse_lifetimes(visits)
    return visits


def _refuse_lifetimes(visits: Visits) -> None:
    years = visits.times * DAYS.get(visits.clock.unit, 0) / DAYS["year"]
    if years[last := int(years.argmax())] > _LIFETIME:
        first, clock = visits.starts[visits.owners[last]], visits.clock
        remedy = f"Numbers are taken to be {clock.label} already: name the unit that they are in."
        raise DataError(
            f"{visits.table.where(first)} and {visits.table.where(last)} are one subject's, and "
            f"lie {years[last]:,.0f} years apart. {'Correct the date.' if visits.dated else remedy}"
        )


def subject_key(name: str) -> str:
    """What identifiers are matched by. They are names and not numbers: 007 is not 7, but 7.0 is."""
    return _WHOLE.sub(r"\1", fold(name)) if "." in name else fold(name)


def read_subjects(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """Codes and keys. Subjects are numbered by name, so that the rows' order changes nothing."""
    codes, names = table.cells(column) if column else (np.zeros(len(table), int), ["1"])
    keys = [subject_key(name) for name in names]
    subjects = sorted(sorted(set(keys) - MISSING_WORDS), key=len)
    numbers = {key: number for number, key in enumerate(subjects)}
    return recode(codes, [numbers.get(key, -1) for key in keys]), subjects


def _refuse_pairs(visits: Visits, clash: np.ndarray, what: str, remedy: str) -> None:
    if clash.any():
        row = visits.later[clash.argmax()]
        more = f" ({clash.sum():,} such pairs)" if clash.sum() > 1 else ""
        raise DataError(
            f"{visits.table.where(row - 1)} and {visits.table.where(row)} are one subject's, "
            f"and {what}{more}. {remedy}"
        )


@dataclass(frozen=True)
class Schedule:
    """Even steps from each subject's first visit to the last. Row r lies in `slots[r]`."""

    clock: Clock
    starts: np.ndarray
    slots: np.ndarray
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return int(self.starts[-1])

    def place(self, values: np.ndarray, blank: float = 0) -> np.ndarray:
        """A value for each step, from one for each row."""
        placed = np.full(len(self), blank, values.dtype)
        placed[self.slots] = values
        return placed

    def column(self, column: Column) -> Column:
        return Column(self.place(column.codes), column.vectors)


def on_schedule(visits: Visits) -> Schedule:
    """Put the visits on the clock's steps, or else on the even steps that they keep."""
    clock = visits.clock.given(step=visits.clock.step or _even_step(visits))
    if clock.step == BY_VISIT:
        note = "Visit order stands in for time, however far apart the visits are."
        return Schedule(clock, visits.starts, np.arange(len(visits)), (note,))
    exact, steps = visits.times / clock.pace, _nearest(visits, clock.pace)
    lengths = steps[visits.starts[1:] - 1] + 1
    if lengths.sum() > MAX_STEPS:
        raise LimitError(
            f"A step of {clock.pace:g} makes {lengths.sum():,.0f} steps in all, past the limit of "
            f"{MAX_STEPS:,}. Check the times, or give a longer step."
        )
    clash = _clashes(visits, clock.pace)
    _refuse_pairs(visits, clash, f"fall in one step of {clock.pace:g}", "Give a shorter step.")
    starts = np.append(0, lengths.cumsum()).astype(np.int64)
    notes = []
    if (moved := np.abs(exact - steps) > _SLACK).any():
        most = np.abs(exact - steps).max() * clock.pace
        notes += [f"Visits moved to the nearest step, by {most:.3g} at most: {moved.sum():,}."]
    if missed := starts[-1] - len(visits):
        notes += [f"Steps without a visit, which keep their place in time: {missed:,}."]
    return Schedule(clock, starts, starts[visits.owners] + steps.astype(np.int64), tuple(notes))


def _nearest(visits: Visits, step: float) -> np.ndarray:
    return np.floor(visits.times / step + 0.5)


def _clashes(visits: Visits, step: float) -> np.ndarray:
    """Which of the `later` rows fall in the same step as the row before."""
    return np.diff(_nearest(visits, step))[visits.later - 1] == 0


def _even_step(visits: Visits) -> float:
    """The shortest gap if every other is a multiple of it, or else a number of calendar months."""
    gaps = visits.gaps
    if not len(gaps):
        return 1.0
    counts = np.rint(gaps / gaps.min())
    off = np.abs(gaps / gaps.min() - counts)
    if visits.dated and off.max() > 1e-9 and (step := _calendar_step(visits)):
        return step
    if off.max() > _SLACK or counts.mean() > _MOST_STEPS_A_GAP:
        raise _uneven(visits, int((off > _SLACK).argmax() if off.max() > _SLACK else gaps.argmax()))
    return float(f"{gaps.sum() / counts.sum():.12g}")


def _calendar_step(visits: Visits) -> float | None:
    """The step of dates that lie whole months apart, in the clock's unit."""
    month = DAYS["month"] / DAYS[visits.clock.unit]
    months = _nearest(visits, month)
    if np.abs(visits.times / month - months).max() > _MONTH_SLACK or _clashes(visits, month).any():
        return None
    counts = np.diff(months)[visits.later - 1]
    return None if (counts % counts.min()).any() else float(counts.min() * month)


def _uneven(visits: Visits, odd: int) -> DataError:
    """Shows the shortest gap beside the odd one, and offers a step that keeps all visits apart."""
    gaps = visits.gaps
    short, other = (visits.table.where(visits.later[i]) for i in (gaps.argmin(), odd))
    usual = [*np.quantile(gaps, [0.5, 0.25, 0.1, 0]), gaps.min() / 2]
    offers = (float(f"{step:.4g}") for step in usual)
    step = next(step for step in offers if not _clashes(visits, step).any())
    return DataError(
        f"The visits are unevenly spaced: {short} comes {gaps.min():g} after the visit before, "
        f"and {other} {gaps[odd]:g} (in {visits.clock.label}). Give a step, such as --step "
        f"{step:g}, to move each visit to the nearest one; give --step {BY_VISIT} to go by order "
        "alone; or use continuous time (bnkit temporal stages, or rates for a recorded state)."
    )


def ranges(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Runs of consecutive numbers, end to end."""
    return np.repeat(firsts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
