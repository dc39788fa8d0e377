"""Visits as a likelihood for rates, whether they record the states or only findings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnkit.errors import DataError, LimitError
from bnkit.learning.fit import Settings
from bnkit.learning.objective import Objective
from bnkit.learning.preparation import scaled
from bnkit.network.evidence.records import read_records
from bnkit.network.model import Fitted
from bnkit.temporal.ctbn.covariates import design
from bnkit.temporal.ctbn.hidden import Emissions, Stages
from bnkit.temporal.ctbn.joint import Events, Joint, Swept, initial_of
from bnkit.temporal.ctbn.model import ContinuousNetwork, refuse_impossible
from bnkit.temporal.ctbn.parameters import Counts, Likelihood, Parameters
from bnkit.temporal.ctbn.pieces import Optimum
from bnkit.temporal.ctbn.process import Process, Rates
from bnkit.temporal.ctbn.timeline import Timeline, recorded
from bnkit.temporal.maximum_likelihood import Top, ascend, measure
from bnkit.temporal.model import impossible, learn_items
from bnkit.temporal.visits import Visits

DEFAULT_RESTARTS = 4  # each is already a mixture in the right order


class RecordedStudy:
    """Visits that show the states themselves. The likelihood is given each subject's first."""

    def __init__(self, network: ContinuousNetwork, visits: Visits) -> None:
        items, encoded = learn_items(network.items, visits)
        self.network, self.visits = replace(network, items=items), visits
        self.columns = self.network.state_columns(visits, encoded.columns)
        seen = np.array([recorded(column) for column in self.columns.values()])
        self.states = np.array([visits.latest(own, -1) for own in seen])
        self.n_gaps = int((seen[:, visits.later] >= 0).any(axis=0).sum())
        self.firsts = seen[:, visits.starts[:-1]]
        self.processes = tuple(map(_started, network.processes, self.firsts))
        self.design = design(network.processes[0].covariates, visits, items.missing)
        self.timeline = Timeline.of(visits, self.columns, self.processes, self.design)

    def change_times(self) -> np.ndarray:
        later, [states] = self.visits.later, self.states
        return self.visits.clock_times[
            later[(states[later] != states[later - 1]) & (states[later - 1] >= 0)]
        ]

    def optimum(self, cuts: tuple[float, ...], constant: Optimum | None = None) -> Optimum:
        processes = (self.processes[0].in_pieces(cuts), *self.processes[1:])
        counts = [count_changes(self.visits, self.states, *each) for each in enumerate(processes)]
        parameters = Parameters(processes, counts, self.visits.gaps)
        plain = not (cuts or self.design.size or any(process.censored for process in processes))
        if plain and all_dated(processes) and self.states.min() >= 0:
            likelihood = _counted(self.visits, self.states, processes, counts)
        else:
            likelihood = self._propagated(parameters)
        point = ascend(
            lambda at: parameters.evaluate(at, likelihood), parameters.start, parameters.reach
        )
        value = parameters.evaluate(point, likelihood)[0]
        return Optimum(parameters, point, value, parameters.n_parameters, likelihood)

    def swept(self, fit: Optimum, cuts: tuple[float, ...]) -> tuple[Events, Swept]:
        processes = [fit.parameters.at(fit.point)[0].in_pieces(cuts)]
        events = self.timeline.merged(1, cuts).events(joint := Joint(processes))
        return events, joint.sweep(events, Rates.of(processes), initial_of(processes))

    def _propagated(self, parameters: Parameters) -> Likelihood:
        processes, timeline = parameters.processes, self.timeline
        joint, initial = Joint(processes), initial_of(processes)
        if not any(process.every for process in processes):
            timeline = timeline.merged(len(processes), processes[0].cuts)
        events = timeline.events(joint)
        refuse_impossible(
            self.visits,
            events,
            joint.sweep(events, parameters.rates(parameters.start), initial).chances,
        )

        def likelihood(rates: Rates) -> tuple[float, Rates]:
            try:
                return joint.sweep(events, rates, initial)[1:3]
            except LimitError:  # only a wild step of the search gets here
                return -np.inf, rates

        return likelihood

    def model(
        self, best: Optimum, n: int, rng: np.random.Generator
    ) -> tuple[Top, ContinuousNetwork]:
        parameters, likelihood = best.parameters, best.problem
        assert not isinstance(likelihood, Stages)
        top = measure(lambda at: parameters.evaluate(at, likelihood), best.point, parameters.reach)
        replicates, ends = parameters.packed(top.draws(n, rng)), 0
        for written, process, firsts in zip(
            self.network.processes, parameters.at(top.point), self.firsts, strict=True
        ):
            if written.initial is None and firsts.max() >= 0:
                counts = process.start * (firsts >= 0).sum() + 1e-300
                replicates[:, ends : ends + len(counts)] = rng.dirichlet(counts, n)
            ends += len(process.packed())
        return top, replace(self.network, processes=parameters.at(top.point), replicates=replicates)


class HiddenStudy:
    """Visits that show findings. The likelihood includes each subject's first."""

    def __init__(
        self,
        network: ContinuousNetwork,
        visits: Visits,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        assert network.findings
        self.network, self.visits, self.settings, self.rng = network, visits, settings, rng
        for column in network.columns:
            visits.table.require(column)
        records = network.unconfirmed(visits, read_records(network.findings, visits.table))
        layout = scaled(network.findings, records)
        self.emissions = Emissions.of(layout, records)
        if not self.emissions.informed.any():
            raise DataError("No visit has a finding, so there is nothing to learn from.")
        self.objective = Objective.of(layout, layout.prior(settings.prior), self.emissions.evidence)
        self.timeline = network.timeline(visits)
        self.n_gaps = int(
            (self.emissions.informed | (self.timeline.entered[0] >= 0))[visits.later].sum()
        )

    def change_times(self) -> np.ndarray:
        """Nobody saw the changes, so a sample of the visits' times stands in: one a subject."""
        times = np.sort(self.visits.clock_times[self.visits.later])
        return times[:: max(len(times) // self.visits.n_subjects, 1)]

    def optimum(self, cuts: tuple[float, ...], constant: Optimum | None = None) -> Optimum:
        visits, process = self.visits, self.network.processes[0]
        if constant:
            assert isinstance(constant.problem, Stages)
            rates = constant.parameters.values(constant.point[constant.problem.rates])[0]
            process = replace(process, values=rates + 1e-3 * rates.max() * process.possible)
        process = process.in_pieces(cuts)
        exposure = (
            _exposure(visits, np.zeros(len(visits.later), np.intp), 1, cuts)[..., None]
            / (~process.dated).sum()
        )
        changes = exposure / visits.gaps.sum() * visits.n_subjects * process.allowed
        parameters = Parameters(
            [process], [Counts(changes, exposure + 0 * changes[..., :1])], visits.gaps
        )
        stages = Stages(
            visits,
            self.emissions,
            self.objective,
            parameters,
            self.timeline.events(Joint([process])),
        )
        if constant:
            rest, effects = (
                constant.point[: stages.rates.start],
                constant.point[stages.rates][constant.parameters.ends[-1] :],
            )
            effects = effects / constant.parameters.effect_scales * parameters.effect_scales
            starts = np.concatenate([rest, parameters.start[: parameters.ends[-1]], effects])[None]
        else:
            starts = stages.starts(
                self.settings.restarts or (1 if stages.is_written else DEFAULT_RESTARTS), self.rng
            )
            refuse_impossible(visits, *stages.chances(starts[0]))
        solution = stages.solved(starts)
        point, lone = stages.settled(solution.best.point), solution.reached == 1 < len(starts)
        notes = [
            "Only one start reached the best fit, so a better one may exist. Try more restarts."
        ] * lone
        count = (
            parameters.n_parameters
            + self.emissions.layout.n_parameters
            + int(stages.may_start.sum())
            - 1
        )
        return Optimum(
            parameters,
            point,
            stages.step(point).log_likelihood,
            count,
            stages,
            (*notes, *stages.doubts(point)) if not constant else constant.notes,
        )

    def swept(self, fit: Optimum, cuts: tuple[float, ...]) -> tuple[Events, Swept]:
        stages, point = fit.problem, fit.point
        assert isinstance(stages, Stages)
        process = fit.parameters.at(point[stages.rates])[0].in_pieces(cuts)
        events = self.timeline.events(joint := Joint([process]))
        events = self.emissions.weigh(events, stages.weighed(point)[2], stages.hidden)[0]
        return events, joint.sweep(events, Rates.of([process]), point[stages.initial])

    def model(
        self, best: Optimum, n: int, rng: np.random.Generator
    ) -> tuple[Top, ContinuousNetwork]:
        stages, findings = best.problem, self.network.findings
        assert isinstance(stages, Stages)
        assert findings
        top, replicates = stages.curvature(best.point, n, rng)
        process = replace(best.parameters.at(top.point)[0], initial=best.point[stages.initial])
        packed = best.parameters.packed(replicates[:, stages.rates])
        packed[:, stages.initial] = replicates[:, stages.initial]
        fitted = Fitted.of(
            self.emissions.layout, np.vstack([best.point, replicates])[:, stages.findings]
        )
        return top, replace(
            self.network,
            processes=(process,),
            findings=findings.with_fit(fitted),
            replicates=packed,
        )


def _started(process: Process, firsts: np.ndarray) -> Process:
    if process.initial is not None or firsts.max() < 0:
        return process
    counts = np.bincount(firsts[firsts >= 0], minlength=len(process.states))
    return replace(process, initial=counts / counts.sum())


def count_changes(visits: Visits, states: np.ndarray, node: int, process: Process) -> Counts:
    """states: (nodes, rows), as last recorded. On a shared date, parents are as just before."""
    size, n_rows = len(process.states), int(np.prod(process.shape)) * len(process.states)
    known = states[[*process.parents, node]].min(axis=0)[visits.later - 1] >= 0
    rows = process.combinations(states[:, visits.later - 1]) * size + states[node, visits.later - 1]
    exposure = _exposure(visits, np.where(known, rows, n_rows), n_rows, process.cuts)
    pieces = np.searchsorted(process.cuts, visits.clock_times[visits.later])
    cells = ((pieces * n_rows + rows) * size + states[node, visits.later])[known]
    changes = np.bincount(cells, minlength=exposure.size * size).reshape(-1, size, size)
    return Counts(changes * process.allowed, exposure.reshape(-1, size, 1))


def _exposure(visits: Visits, groups: np.ndarray, n: int, cuts: tuple[float, ...]) -> np.ndarray:
    """The time between visits in each piece, for each of the first `n` groups of gaps."""
    ends = visits.clock_times[visits.later]
    passed = [np.clip(cut - ends + visits.gaps, 0, visits.gaps) for cut in (*cuts, np.inf)]
    return np.diff([np.bincount(groups, each, n + 1)[:n] for each in passed], axis=0, prepend=0)


def _counted(
    visits: Visits, states: np.ndarray, processes: Sequence[Process], counts: Sequence[Counts]
) -> Likelihood:
    """Where every change is dated, the likelihood needs only counts, and no joint states."""
    for own, process in zip(states, processes, strict=True):
        before, after = own[visits.later - 1], own[visits.later]
        possible = process.by_combination(process.possible.astype(float)) > 0
        rows = process.combinations(states[:, visits.later - 1])
        if (wrong := (before != after) & ~possible[rows, before, after]).any():
            raise impossible(visits.table.where(visits.later[wrong.argmax()]))

    def likelihood(rates: Rates) -> tuple[float, Rates]:
        pairs = [(local + 1e-300, *own) for local, own in zip(rates.local, counts, strict=True)]
        value = sum((m * np.log(q) - q * t).sum() for q, m, t in pairs)
        return value, rates._replace(local=[m / q - t for q, m, t in pairs])

    return likelihood


def all_dated(processes: Sequence[Process]) -> bool:
    return all(process.dated.all() or not process.allowed.any() for process in processes)
