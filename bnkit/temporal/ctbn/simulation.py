"""Simulate a continuous-time network jump by jump, for all subjects at once."""

from collections.abc import Sequence

import numpy as np

from bnkit.errors import LimitError
from bnkit.temporal.ctbn.process import Process, Rates, tick_order
from bnkit.temporal.model import MAX_AHEAD, draw, steps_in

MAX_SIMULATED_JUMPS = 200_000_000

_VISIT, _CUT = -1, -2  # on the agenda, beside the numbers of the nodes that tick


class _Cohort:
    """The subjects' states, shaped (nodes, subjects), and the rows recorded so far."""

    def __init__(
        self, processes: Sequence[Process], terms: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.terms, self.piece, n = terms, 0, len(terms)
        self.processes, self.rng = processes, rng
        self.states = np.array([draw(np.tile(p.start, (n, 1)), rng) for p in processes])
        self.followed = np.ones(n, bool)
        self.rows: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self.nodes = np.repeat(np.arange(len(processes)), [len(p.states) for p in processes])
        self.entered = np.concatenate([np.arange(len(p.states)) for p in processes])
        self.dated = np.concatenate([p.dated for p in processes])
        self.final = np.concatenate(
            [p.dated & ~p.allowed.any(axis=1) & ~p.dated.all() for p in processes]
        )

    def outlook(self, node: int, subjects: np.ndarray) -> np.ndarray:
        process, states = self.processes[node], self.states[:, subjects]
        own = process.local[process.combinations(states) + self.piece, states[node]]
        if not process.covariates:
            return own
        return own * np.exp(
            np.einsum("sc,csj->sj", self.terms[subjects], process.log_ratios[:, states[node]])
        )

    def drift(self, start: float, stop: float) -> None:
        subjects = np.flatnonzero(self.followed)
        times = np.full(len(subjects), start)
        while len(subjects):
            rates = np.hstack(
                [self.outlook(v, subjects) * (not p.every) for v, p in enumerate(self.processes)]
            )
            times = times + self.rng.exponential(size=len(times)) / (rates.sum(axis=1) + 1e-300)
            subjects, times, rates = (each[times < stop] for each in (subjects, times, rates))
            jumps = draw(rates, self.rng)
            self.states[self.nodes[jumps], subjects] = self.entered[jumps]
            dated, final = self.dated[jumps], self.final[jumps]
            own = np.arange(len(self.processes))[:, None] == self.nodes[jumps[dated]]
            own |= np.array([process.dated.all() for process in self.processes])[:, None]
            levels = np.where(own, self.states[:, subjects[dated]], -1)
            self.rows.append((subjects[dated], times[dated], levels))
            self.followed[subjects[final]] = False
            subjects, times = subjects[~final], times[~final]

    def tick(self, node: int) -> None:
        self.states[node] = draw(self.outlook(node, np.arange(len(self.followed))), self.rng)

    def visit(self, time: float) -> None:
        subjects = np.flatnonzero(self.followed)
        self.rows.append((subjects, np.full(len(subjects), time), self.states[:, subjects]))


def _fastest(process: Process, terms: np.ndarray) -> np.ndarray | float:
    """The highest rate at which each subject leaves any state, with its covariates."""
    if not process.covariates:
        return process.local.sum(axis=2).max()
    states = zip(process.local.max(axis=0), process.log_ratios.swapaxes(0, 1), strict=True)
    return np.max([np.exp(np.minimum(terms @ logs, 700)) @ own for own, logs in states], axis=0)


def simulate_rows(
    processes: Sequence[Process],
    terms: np.ndarray,
    visits: np.ndarray,
    entry: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Subjects, times and states (-1 if unseen): a row for each visit and each dated change.

    A dated state that is never left, in a node whose other states are undated, ends the rows.
    terms: each subject's covariates. entry: the time of the first visit, on the scale of the cuts.
    """
    end, n, cuts = visits[-1], len(terms), np.subtract(processes[0].cuts, entry)
    Rates.of(processes)  # refuses a model that lacks any of its numbers
    most = end * sum((_fastest(p, terms) for p in processes if not p.every), np.zeros(n))
    if not (most.max(initial=0) <= 10 * MAX_AHEAD and most.sum() <= MAX_SIMULATED_JUMPS):
        raise LimitError("These rates make too many changes to simulate. Ask for a shorter time.")
    cohort, agenda = _Cohort(processes, terms, rng), [(time, _VISIT) for time in visits]
    for node in reversed(tick_order(processes)):
        every = processes[node].every or 1
        agenda[:0] = [(k * every, node) for k in range(1, 1 + steps_in(max(end, every), every))]
    agenda += [(cut, _CUT) for cut in cuts if 0 < cut < end]
    now = 0.0
    for time, node in sorted(agenda, key=lambda entry: round(entry[0] / end, 9)):
        cohort.piece = int(cuts.searchsorted((now + time) / 2))
        cohort.drift(now, min(time, end))
        now = time
        if node == _VISIT:
            cohort.visit(time)
        elif node != _CUT:
            cohort.tick(node)
    owners, times, levels = (np.hstack(field) for field in zip(*cohort.rows, strict=True))
    order = np.lexsort((times, owners))
    return owners[order], times[order], levels[:, order]
