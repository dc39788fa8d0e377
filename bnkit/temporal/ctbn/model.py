"""A network in continuous time (Nodelman et al., 2002), some of whose nodes may tick."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd

from bnkit.engine.batch import Column
from bnkit.engine.propagation import log
from bnkit.errors import DataError, LimitError
from bnkit.families.written import table_data
from bnkit.network.evidence.records import Records, block_records, columns_of
from bnkit.network.io.fitted_block import fitted_data, packed
from bnkit.network.io.model_file import model_text
from bnkit.network.network import Network
from bnkit.tables.cells import parse_number
from bnkit.tables.words import truth
from bnkit.temporal.ctbn.covariates import FAR, design
from bnkit.temporal.ctbn.findings import findings_frame, with_findings
from bnkit.temporal.ctbn.hidden import Emissions
from bnkit.temporal.ctbn.joint import Events, Joint, Swept, initial_of
from bnkit.temporal.ctbn.process import AUTO, Process, Rates
from bnkit.temporal.ctbn.reach import Reach
from bnkit.temporal.ctbn.simulation import simulate_rows
from bnkit.temporal.ctbn.timeline import Timeline, recorded
from bnkit.temporal.ctbn.trend import Trend
from bnkit.temporal.definition import clock_data, in_newest_format
from bnkit.temporal.follow_up import Record
from bnkit.temporal.model import (
    Conditions,
    Course,
    Doubt,
    Model,
    Outlook,
    impossible,
    read_items,
    steps_in,
    with_covariates,
)
from bnkit.temporal.visits import Visits

FIRST = "first"  # as what is confirmed: each subject's first visit

_POINTS = 10  # in a forecast
_SETS, _CELLS = 32, 2**19  # of findings, and of beliefs, that are worked out at once


@dataclass(frozen=True, eq=False, repr=False)
class ContinuousNetwork(Model):
    """Each item changes as its `Process` says. Cycles are allowed.

    With `findings`, a network under the only node, that node's undated states are hidden stages.
    """

    in_steps = False

    processes: tuple[Process, ...]
    text: str  # as its author wrote it
    findings: Network | None = None
    confirmed: str = ""  # the column that says where a stage was not misread, or FIRST
    entry: float = 0  # the mean time of the fitted first visits, if the rates change with time
    replicates: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # of all `packed`
    reach: Reach | None = None
    trend: Trend | None = None

    @cached_property
    def _trending(self) -> tuple[Process, ...]:
        """The processes that forecasts and simulations follow, under the main fit."""
        return self._with_trend(self.processes, 0)

    def _with_trend(self, processes: tuple[Process, ...], number: int) -> tuple[Process, ...]:
        if not (self.trend and self.reach):
            return processes
        return (self.trend.applied(processes[0], self.reach, number),)

    @property
    def extra_columns(self) -> list[str]:
        names = [covariate.name for covariate in self.processes[0].covariates]
        return names + [self.confirmed] * (self.confirmed not in ("", FIRST))

    @property
    def columns(self) -> list[str]:
        if not self.findings:
            return columns_of(self.items)
        own = columns_of(self.items) * bool(self.processes[0].dated.any())
        return list(dict.fromkeys([*columns_of(self.findings), *own]))

    @property
    def first_time(self) -> float:
        return self.entry

    def states(self, node: str) -> tuple[str, ...]:
        return self.processes[self.items.number(node)].states

    def ahead(self, horizon: float | None) -> np.ndarray:
        return np.linspace(0, horizon or _POINTS * self.clock.pace, _POINTS + 1)

    def answerable(self, visits: Visits) -> Visits:
        covariates = self.processes[0].covariates
        return with_covariates(
            visits, (c.read(visits, self.items.missing)[:, 0] for c in covariates)
        )

    def generator(self) -> pd.DataFrame:
        """The matrix Q over the joint states. Ticks are no part of it.

        It holds in the first piece of time, at the covariates' means.
        """
        joint = Joint(self.processes)
        flat = np.concatenate([process.local.ravel() for process in self.processes])
        matrix = np.zeros((joint.size, joint.size))
        matrix[joint.exits[0], joint.exits[1]] = flat[joint.exits[2]]
        states = pd.MultiIndex.from_product([process.states for process in self.processes])
        states = states.set_names([process.name for process in self.processes])
        return pd.DataFrame(matrix - np.diag(matrix.sum(axis=1)), states, states)

    def state_columns(self, visits: Visits, read: Mapping[int, Column]) -> dict[int, Column]:
        """The items as evidence on the states. A code for censoring allows several."""
        columns = {}
        for (v, column), process in zip(read.items(), self.processes, strict=True):
            sets = [np.isin(process.states, own) for own in process.censored.values()]
            members = np.vstack([np.eye(len(process.states)), *sets])
            columns[v] = Column(column.codes, (column.vectors @ members).clip(0, 1))
        if self._misread:
            states = recorded(columns[0])
            doubted = (states >= 0) & ~self.processes[0].dated[states] & ~self._sure(visits)
            columns[0] = Column(columns[0].codes * ~doubted, columns[0].vectors)
        return columns

    def unconfirmed(self, visits: Visits, records: Records) -> Records:
        """The findings without the readings of the stage that are known to be true."""
        return records.hiding(dict.fromkeys(self._misread, self._sure(visits)))

    @cached_property
    def _misread(self) -> list[str]:
        """The findings that are the stage's own column, as it was read."""
        nodes = self.findings.nodes[1:] if self.findings else ()
        return [n.name for n in nodes if n.heading == self.items.nodes[0].heading and not n.score]

    def _sure(self, visits: Visits) -> np.ndarray:
        if self.confirmed == FIRST:
            return visits.places == 0
        if not self.confirmed or visits.table.find(self.confirmed) is None:
            return np.zeros(len(visits), bool)
        codes, labels = visits.table.categories(self.confirmed)
        if None in (says := list(map(truth, labels))):
            where = visits.table.where(int(np.argmax(codes == says.index(None))))
            raise DataError(f"{where}: {self.confirmed} must be yes or no, or 1 or 0. Correct it.")
        return np.array([*says, False])[codes]

    def _columns(self, visits: Visits) -> dict[int, Column]:
        """Where a score shares the stage's column, only its codes need to be read as states."""
        node = self.items.nodes[0]
        shared = self.findings and any(
            n.score and n.heading == node.heading for n in self.findings.nodes
        )
        if not (shared and visits.table.find(node.heading)):
            return self.state_columns(visits, read_items(self.items, visits).columns)
        cells, numbers, _ = visits.table.values(node.heading)
        codes = [parse_number(code) or 0 for code in (*node.codes, *node.states)]
        rows = np.append(np.isnan(numbers) | np.isin(numbers, codes), False)[cells]
        states = np.full(len(visits), -1)
        if rows.any():
            states[rows] = block_records(self.items, visits.table.take(rows)).states[node.name]
        return self.state_columns(visits, {0: Column.of_states(states, len(node.states))})

    def timeline(self, visits: Visits) -> Timeline:
        columns = self._columns(visits)
        terms = design(self.processes[0].covariates, visits, self.items.missing)
        return Timeline.of(visits, columns, self.processes, terms)

    def _pasts(
        self, visits: Visits, timeline: Timeline, joint: Joint, replicated: bool = False
    ) -> Iterator[tuple[Events, Rates, np.ndarray, float]]:
        """For each set of numbers: the events, the rates, the start, and the findings' divisor."""
        events, hidden = timeline.events(joint), ~self.processes[0].dated
        if self.findings:
            points = self.findings.points
            records = self.unconfirmed(visits, block_records(self.findings, visits.table))
            emissions = Emissions.of(self.findings, records)
        ends = np.cumsum([len(process.packed()) for process in self.processes])
        rows = (np.split(row, ends) for row in (self.replicates if replicated else ()))
        sets = [
            self.processes,
            *(tuple(map(Process.unpacked, self.processes, row)) for row in rows),
        ]
        for number, processes in enumerate(map(self._with_trend, sets, count())):
            own, divisor = events, 0.0
            if self.findings:
                if number % _SETS == 0:
                    logs = emissions.logs(
                        points.take(range(number, len(sets))[:_SETS], 0, mode="wrap")
                    )
                own, divisor = emissions.weigh(events, logs[number % _SETS], hidden)
            yield own, Rates.of(processes), initial_of(processes), divisor

    def _smoothed(self, visits: Visits, timeline: Timeline) -> tuple[Events, Swept]:
        """The visits under the main fit. Hidden stages count the first visit's evidence too."""
        [(events, rates, initial, divisor)] = self._pasts(
            visits, timeline, joint := Joint(self._trending)
        )
        swept = joint.sweep(events, rates, initial, keep=True)
        firsts = log(swept.chances[events.starts[:-1]]).sum() if self.findings else 0
        return events, swept._replace(log_likelihood=float(swept.log_likelihood + firsts + divisor))

    def course(self, visits: Visits, horizon: float | None, together: Conditions) -> Course:
        """The log evidence is given the first visit, unless the stages are hidden."""
        with self._checking_covariates(visits):
            return self._course(visits, horizon, together)

    def _course(self, visits: Visits, horizon: float | None, together: Conditions) -> Course:
        summary = self.items.fitted and self.items.fitted.summary
        free, timeline = Joint(self._trending, watched=False), self.timeline(visits)
        events, past = self._smoothed(visits, timeline)
        refuse_impossible(visits, events, past.chances)
        coming = timeline.ahead(offsets := self.ahead(horizon)).events(free)
        future = free.forward([coming], [Rates.of(self._trending)], past.filtered[-1])[1][0]
        filtered, smoothed = (
            np.vstack([beliefs[events.visits], future[coming.visits[1:]]])
            for beliefs in (past.filtered, past.smoothed)
        )
        held = np.all([free.states[v] == state for v, state in together.items()], axis=0)
        return Course(
            np.append(visits.times, visits.times[-1] + offsets[1:]),
            len(visits),
            free.by_node(filtered),
            free.by_node(smoothed),
            smoothed @ held if together else None,
            past.log_likelihood,
            tuple(f"About this model: {note}" for note in (summary.notes if summary else ())),
        )

    def doubts(self, visits: Visits, horizon: float) -> Iterator[Doubt]:
        process, firsts = self.processes[0], visits.starts[:-1]
        for covariate in process.covariates:
            far = covariate.distances(visits, self.items.missing) > FAR
            yield (
                np.logical_or.reduceat(far, firsts),
                f"{covariate.name} is over {FAR} spreads from its fitted mean: this extrapolates.",
            )
        if self.findings:
            scores = block_records(self.findings, visits.table).scores
            for name, (low, high) in self.findings.fitted_ranges.items():
                if name in scores:
                    yield (
                        np.logical_or.reduceat(
                            (scores[name] < low) | (scores[name] > high), firsts
                        ),
                        f"{name} lies outside the fitted {low:g} to {high:g}. Check the value.",
                    )
        if self.reach:
            yield from self.reach.doubts(visits, horizon, bool(process.cuts), bool(self.trend))

    @contextmanager
    def _checking_covariates(self, visits: Visits) -> Iterator[None]:
        """Refuse codes, and name a covariate whose far value makes the rates too fast to follow."""
        covariates = self.processes[0].covariates
        distances = np.array([own.distances(visits, self.items.missing) for own in covariates])
        try:
            yield
        except LimitError:
            if distances.max(initial=0) <= FAR:
                raise
            which, row = divmod(int(distances.argmax()), len(visits))
            raise DataError(
                f"{visits.table.where(row)}: {covariates[which].name} is {distances.max():,.0f} "
                f"spreads from its fitted mean of {covariates[which].means[0]:.4g}, too far for a "
                "forecast. Check the value and its unit."
            ) from None

    def outlook(self, visits: Visits, offsets: np.ndarray, replicated: bool = False) -> Outlook:
        """Covariates keep their latest values."""
        with self._checking_covariates(visits):
            return self._outlook(visits, offsets, replicated)

    def _outlook(self, visits: Visits, offsets: np.ndarray, replicated: bool) -> Outlook:
        free, timeline = Joint(self._trending, watched=False), self.timeline(visits)
        coming, joint, found = timeline.ahead(offsets).events(free), Joint(self._trending), []
        at, pasts = (
            coming.visits.reshape(visits.n_subjects, -1),
            self._pasts(visits, timeline, joint, replicated),
        )
        most = max(_CELLS // ((len(visits) + len(coming.spans)) * joint.size), 1)
        while sets := list(islice(pasts, most)):
            events, rates, initial, _ = zip(*sets, strict=True)
            starts = events[0].starts
            chances, filtered, _ = joint.forward(events, rates, np.repeat(initial, len(at), axis=0))
            possible = np.logical_and.reduceat(chances > 0, starts[:-1], axis=1)[..., None]
            now = np.where(possible, filtered[:, starts[1:] - 1], 1)
            _, future, spent = free.forward([coming] * len(sets), rates, now)
            both = np.array([future[:, at], (spent[:, at] - spent[:, at[:, :1]]).clip(0)])
            found.append(free.by_node(np.where(possible[..., None], both, np.nan)))
        stacked = {name: np.hstack([each[name] for each in found]) for name in found[0]}
        return Outlook(*({name: own[part] for name, own in stacked.items()} for part in range(2)))

    def recorded(self, visits: Visits) -> dict[str, Record]:
        columns = self._columns(visits)
        seen = [recorded(column) for column in columns.values()]
        if self.findings:
            events, past = self._smoothed(visits, self.timeline(visits))
            seen = [np.where(seen[0] >= 0, seen[0], past.smoothed[events.visits].argmax(axis=1))]
        return {
            p.name: Record(
                *(states, visits.times, p.dated, p.final & (p.dated | (not self.findings))),
                complete=not (p.allowed.any(axis=0) & ~p.dated).any(),
                inferred=bool(self.findings),
            )
            for p, states in zip(self.processes, seen, strict=True)
            if p.allowed.any() and states.max() >= 0
        }

    def simulated(self, n: int, duration: float, rng: np.random.Generator) -> pd.DataFrame:
        times = np.arange(1 + steps_in(duration, self.clock.pace)) * self.clock.pace
        drawn = {
            each.name: each.draw(n, rng) for each in self.processes[0].covariates if each.means
        }
        terms = np.hstack([np.empty((n, 0)), *(own for _, own in drawn.values())])
        owners, times, levels = simulate_rows(self._trending, terms, times, self.entry, rng)
        frame = self.long_table(owners, self.entry + times, levels.clip(0), rng)
        for node, own in zip(self.items.nodes, levels, strict=True):
            frame[node.heading] = frame[node.heading].mask(own < 0)
        if self.findings:
            sure = (times == 0) & bool(self.confirmed)
            frame = with_findings(frame, self.findings, self.items.nodes[0], levels[0], sure, rng)
            frame = frame.assign(
                **({self.confirmed: sure * 1} if self.confirmed in self.extra_columns else {})
            )
        return frame.assign(**{name: cells[owners] for name, (cells, _) in drawn.items()})

    def findings_frame(self, level: float = 0.9) -> pd.DataFrame:
        return findings_frame(self.findings, level)

    def to_frame(self) -> pd.DataFrame:
        """Each rate, or for a ticking node each probability, that may be above zero."""
        rows = [
            (
                p.name,
                p.states[i],
                p.states[j],
                p.terms[term],
                "probability" if p.every else "rate",
                x,
            )
            for p in self.processes
            for term, i, j in np.argwhere(p.allowed[None].repeat(len(p.terms), 0))
            for x in [np.nan if p.values is None else p.values[term, i, j]]
        ]
        return pd.DataFrame(rows, columns=["node", "from", "to", "given", "kind", "value"])

    def to_yaml(self) -> str:
        if not self.items.fitted:
            return self.text
        fitted = clock_data(self.clock) | {
            "nodes": {process.name: _process_data(process) for process in self.processes},
            "entry": self.entry,
            "reach": self.reach and self.reach._asdict(),
            "trend": self.trend and _trend_data(self.trend),
            "replicates": packed(self.replicates),
            "findings": self.findings and fitted_data(self.findings),
            "items": fitted_data(self.items),
        }
        fitted = {key: part for key, part in fitted.items() if part}
        return model_text(
            in_newest_format(self.text, bool(self.replicates.size or self.reach)), fitted
        )


def refuse_impossible(visits: Visits, events: Events, chances: np.ndarray) -> None:
    if not chances.all():
        raise impossible(visits.table.where(events.rows[chances == 0].min()))


def _trend_data(trend: Trend) -> dict[str, Any]:
    slopes = trend.slopes.reshape(len(trend.slopes), -1)
    data = {"centres": trend.centres.ravel().tolist(), "slopes": slopes[0].tolist()}
    return data | ({"replicates": packed(slopes[1:])} if len(slopes) > 1 else {})


def _process_data(process: Process) -> dict[str, Any]:
    data: dict[str, Any] = {"definition": fingerprint(process), "initial": process.start.tolist()}
    if process.values is None or process.fixed:
        return data
    axes = [states for _, states in process.parents.values()]
    if process.every:
        table = process.values.swapaxes(0, 1).reshape(-1, *process.shape, len(process.states))
        return data | {"table": table_data(table, [process.states, *axes, process.states])}
    if process.pieces == AUTO:
        data["pieces"] = process.cuts
    if process.covariates:
        data["covariates"] = {
            c.name: {"levels": c.levels, "means": c.means, "sds": c.sds} for c in process.covariates
        }
        data["log_hazard_ratios"] = dict(
            zip(
                process.covariate_terms,
                process.log_ratios[:, process.allowed].tolist(),
                strict=True,
            )
        )
    rates: dict[str, Any] = {}
    for i, j in np.argwhere(process.allowed):
        values = process.values[:, i, j]
        own = _additive(process, values) if process.additive else _nested(values, axes)
        rates.setdefault(process.states[i], {})[process.states[j]] = own
    return data | {"rates": rates}


def _nested(values: np.ndarray, axes: list[tuple[str, ...]]) -> Any:
    parts = zip(axes[0], np.split(values, len(axes[0])), strict=True) if axes else ()
    return {state: _nested(part, axes[1:]) for state, part in parts} or (
        values.item() if values.size == 1 else values.tolist()
    )


def _additive(process: Process, values: np.ndarray) -> dict[str, Any]:
    numbers = iter(values.tolist())
    leak, parents = next(numbers), process.parents.values()
    causes = {name: {state: next(numbers) for state in states[1:]} for name, states in parents}
    return {"leak": leak, "causes": causes}


def fingerprint(process: Process) -> str:
    """A checksum of what a node's fit depends on. Part of format 1."""
    words: list[object] = [
        *process.states,
        "|",
        *replace(process, cuts=()).terms,
        "|",
        process.additive,
        process.every,
    ]
    words += [process.fixed, *process.allowed.flat, *process.dated.flat]
    words += [*process.pieces, *process.censored.items(), *(c.name for c in process.covariates)]
    return f"crc-{zlib.crc32(' '.join(map(str, words)).encode()):08x}"
