"""All nodes as one chain over their joint states, since they become entangled over time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from bnkit.engine.propagation import log
from bnkit.errors import LimitError
from bnkit.temporal.ctbn.process import Process, Rates
from bnkit.temporal.ctbn.uniformisation import LONGEST_SPAN, MOST_TERMS, sweep_events

MAX_JOINT_STATES = 4096
MAX_EVENTS = 30_000_000
MAX_BELIEFS = 2**27  # the events that are held at once, times the joint states

_DENSE_CELLS = 2**14
_UNSEEN = 1e-20  # so that a first visit can show a state in which nobody was known to start


class Events(NamedTuple):
    """Chains of events, as in `uniformisation`. Spans are times; code 0 has no findings."""

    starts: np.ndarray
    weights: np.ndarray
    spans: np.ndarray
    actions: np.ndarray
    codes: np.ndarray
    regimes: np.ndarray
    likelihoods: np.ndarray
    rows: np.ndarray  # the visit that each event belongs or leads to
    visits: np.ndarray  # the event that holds each visit's findings
    pieces: np.ndarray  # each regime's piece of time
    design: np.ndarray  # and its covariates' terms

    @classmethod
    def joined(cls, parts: Sequence[Events]) -> Events:
        """Copies of the same chains, each with its own regimes and findings."""
        first, n = parts[0], len(parts)

        def shifted(values: np.ndarray, step: int) -> np.ndarray:
            return (values + step * np.arange(n)[:, None]).ravel()

        return first._replace(
            starts=np.append(shifted(first.starts[:-1], len(first.spans)), n * len(first.spans)),
            weights=np.tile(first.weights, n),
            spans=np.tile(first.spans, n),
            actions=np.tile(first.actions, n),
            codes=shifted(first.codes, len(first.likelihoods)),
            regimes=shifted(first.regimes, len(first.pieces)),
            likelihoods=np.vstack([part.likelihoods for part in parts]),
        )


class _Run(NamedTuple):
    chances: np.ndarray
    log_likelihood: float
    filtered: np.ndarray
    smoothed: np.ndarray
    spent: np.ndarray  # the time in each state, from the start of all chains up to each event
    rises: np.ndarray  # the gradient by each cell, as a change
    falls: np.ndarray  # and less it, as a way to leave a state


class Swept(NamedTuple):
    chances: np.ndarray  # of each event, given those before
    log_likelihood: float  # given each chain's first event
    gradients: Rates
    filtered: np.ndarray
    smoothed: np.ndarray
    changes: np.ndarray  # (regimes, cells): how many are expected, given the visits
    predicted: np.ndarray  # and how many the rates bring about in the time at risk
    exposures: np.ndarray  # that time, multiplied as the covariates multiply the rate


class Joint:
    """The sparse matrices of a network, each entry pointing at one node's local value.

    While a patient is `watched`, no dated change can happen between rows. `actions` numbers
    the others: ("rate", node, state), ("move", node, state) and ("tick", node, 0).
    """

    def __init__(self, processes: Sequence[Process], *, watched: bool = True) -> None:
        self.processes, self.sizes = processes, [len(process.states) for process in processes]
        self.size = require_joint(self.sizes)
        self.states = np.indices(self.sizes).reshape(len(processes), -1)
        self.places = self.states + np.cumsum([0, *self.sizes[:-1]])[:, None]
        cells = [math.prod(p.shape) * len(p.states) ** 2 for p in processes]
        self.ends = np.cumsum(cells)
        none = np.empty((3, 0), np.intp)
        exits, drifts, actions = [none], [none], {}
        for v, process in enumerate(processes):
            entries, entered = self._changes(v, self.ends[v] - cells[v])
            if process.every:
                actions["tick", v, 0] = entries
                continue
            exits.append(entries)
            drifts.append(entries[:, ~(process.dated[entered] & watched)])
            for state in np.flatnonzero(process.dated).tolist():
                source, target, cell = entries[:, entered == state]
                actions["rate", v, state] = np.array([source, source, cell])
                actions["move", v, state] = np.array([source, target, cell * 0 + self.ends[-1]])
        self.exits = np.hstack(exits)
        matrices = [np.hstack(drifts), *actions.values()]
        self.actions = {key: number + 1 for number, key in enumerate(actions)}
        self.bounds = np.cumsum([0, *(matrix.shape[1] for matrix in matrices)])
        self.sources, self.targets = np.ascontiguousarray(np.hstack(matrices)[:2], np.uint32)
        self.cells = np.hstack(matrices)[2]
        width, (sources, _, exit_cells) = self.ends[-1] + 1, self.exits
        self._leaving = _marks(np.arange(len(sources)), sources, (len(sources), self.size))
        self._entry_cells = _marks(np.arange(len(self.cells)), self.cells, (len(self.cells), width))
        self._exit_cells = _marks(sources, exit_cells, (self.size, width))

    def _changes(self, node: int, first_cell: int) -> tuple[np.ndarray, np.ndarray]:
        """The source, target and cell of each change of one node, and the state that it enters."""
        process, own, size = self.processes[node], self.states[node], self.sizes[node]
        sources, entered = np.nonzero(process.allowed[own])
        targets = sources + (entered - own[sources]) * math.prod(self.sizes[node + 1 :])
        rows = process.combinations(self.states)[sources] * size + own[sources]
        return np.array([sources, targets, first_cell + rows * size + entered]), entered

    def sweep(
        self, events: Events, rates: Rates, initial: np.ndarray, *, keep: bool = False
    ) -> Swept:
        """Forward and backward. With `keep`, every event's beliefs."""
        flat, factors = self._by_regime(events, rates)
        run = self._run(events, flat, initial, keep, True)
        gradients = self._gradients(
            events, rates, (run.rises - run.falls)[:, :-1], factors, flat[:, :-1]
        )
        counts = run.rises * flat, run.falls * flat, run.falls[:, :-1] * factors
        return Swept(
            run.chances, run.log_likelihood, gradients, run.filtered, run.smoothed, *counts
        )

    def forward(
        self, events: Sequence[Events], rates: Sequence[Rates], initial: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The same chains under several sets of rates. initial: (sets, chains, states).

        Each event's chance, the beliefs after it, and a running total of the time in each state.
        """
        flat = np.vstack([self._by_regime(*pair)[0] for pair in zip(events, rates, strict=True)])
        run = self._run(Events.joined(events), flat, initial.reshape(-1, self.size), True, False)
        shape = len(rates), -1, self.size
        return run.chances.reshape(shape[:2]), run.filtered.reshape(shape), run.spent.reshape(shape)

    def _run(
        self, events: Events, flat: np.ndarray, initial: np.ndarray, keep: bool, backward: bool
    ) -> _Run:
        exits = flat[:, self.exits[2]] @ self._leaving
        paces, values = exits.max(axis=1, keepdims=True).clip(1e-100), flat.take(self.cells, 1)
        values[:, : self.bounds[1]] /= paces
        split, ends = _in_short_spans(events, paces.ravel())
        n = len(split.spans)
        filtered = np.zeros(
            (_held(n if keep else np.diff(split.starts).max(), self.size), self.size)
        )
        smoothed, dwell = (np.zeros((n * wanted, self.size)) for wanted in (keep, not backward))
        chances, entries, stays = np.ones(n), np.zeros(values.shape), np.zeros(exits.shape)
        work = (20 * n + split.spans.sum()) * (self.size + values.shape[1])
        fewest = sum(self.sizes) - len(self.sizes) + 6
        terms = MOST_TERMS + fewest
        sweep_events.for_job(3e-6 * work if keep else np.inf)(
            *(*split[:7], self.places, np.array(initial, ndmin=2, order="C"), self.bounds),
            *(self.sources, self.targets, values, np.ascontiguousarray(1 - exits / paces)),
            *(fewest, backward),
            *(filtered, smoothed, dwell, chances, entries, stays),
            *(np.empty(terms), np.empty((terms, self.size)), np.empty((5, self.size))),
        )
        logs = log(chances)
        logs[split.starts[:-1]] = 0
        value = float(np.add.reduceat(logs, split.starts[:-1]) @ split.weights)
        entries[:, : self.bounds[1]] /= paces
        rises, falls = entries @ self._entry_cells, (stays / paces) @ self._exit_cells
        kept = ends if keep else slice(0)
        spent = dwell if backward else (dwell / paces[split.regimes]).cumsum(axis=0)[ends]
        return _Run(chances[ends], value, filtered[kept], smoothed[kept], spent, rises, falls)

    def _by_regime(self, events: Events, rates: Rates) -> tuple[np.ndarray, np.ndarray | float]:
        """Every cell in each regime, with a 1 for moves last, and what covariates multiply by."""
        cells = np.concatenate([own.ravel() for own in rates.local]).reshape(-1, self.ends[-1])
        flat, factors = np.ones((len(events.pieces), self.ends[-1] + 1)), np.float64(1)
        if rates.effects.size:
            factors = np.exp(
                (events.design @ rates.effects.reshape(len(rates.effects), -1)).clip(None, 50)
            )
        flat[:, :-1] = cells[events.pieces] * factors
        return flat, factors

    def _gradients(
        self,
        events: Events,
        rates: Rates,
        by_cell: np.ndarray,
        factors: np.ndarray | float,
        flat: np.ndarray,
    ) -> Rates:
        by_piece = sum_by(events.pieces, by_cell * factors, len(self.processes[0].cuts) + 1)
        parts = zip(np.split(by_piece, self.ends, axis=1), rates.local, strict=False)
        by_effect = (events.design.T @ (by_cell * flat)).reshape(rates.effects.shape)
        return Rates([part.reshape(own.shape) for part, own in parts], by_effect)

    def by_node(self, beliefs: np.ndarray) -> dict[str, np.ndarray]:
        return {
            process.name: beliefs @ np.eye(len(process.states))[own]
            for process, own in zip(self.processes, self.states, strict=True)
        }


def initial_of(processes: Sequence[Process]) -> np.ndarray:
    return reduce(np.kron, [process.start + _UNSEEN for process in processes])


def require_joint(sizes: Sequence[int]) -> int:
    if (size := math.prod(sizes)) > MAX_JOINT_STATES:
        raise LimitError(
            f"These {len(sizes)} nodes have {min(size, 10**300):.4g} joint states, past the limit "
            f"of {MAX_JOINT_STATES:,}. Use fewer nodes or states, or a dynamic network."
        )
    return size


def require_events(count: float) -> None:
    if not count <= MAX_EVENTS:
        raise LimitError(
            f"The rates or ticks are too fast for these times: they need {count:.3g} steps, past "
            f"the limit of {MAX_EVENTS:,}. Check the units of the times and any covariates."
        )


def sum_by(groups: np.ndarray, rows: np.ndarray, n: int) -> np.ndarray:
    """The sum of the rows in each of `n` groups."""
    return (np.arange(n)[:, None] == groups) @ rows


def _marks(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> Any:
    """A matrix with these ones, by which to add up columns. A large one is sparse."""
    if math.prod(shape) > _DENSE_CELLS:
        from scipy.sparse import csr_array

        return csr_array((np.ones(len(rows)), (rows, columns)), shape)
    marks = np.zeros(shape)
    marks[rows, columns] = 1
    return marks


def _held(n_events: int, size: int) -> int:
    if n_events * size > MAX_BELIEFS:
        raise LimitError(
            f"The events times the joint states is limited to {MAX_BELIEFS:,}. "
            "Use fewer nodes or a shorter time."
        )
    return n_events


def _in_short_spans(events: Events, paces: np.ndarray) -> tuple[Events, np.ndarray | slice]:
    """The events with spans in units of 1/pace, the long ones split, and where each one ends."""
    spans = events.spans * (paces[events.regimes] if len(paces) > 1 else paces)
    if spans.max(initial=0) <= LONGEST_SPAN:
        return events._replace(spans=spans), slice(None)
    parts = np.ceil(spans / LONGEST_SPAN).clip(1)
    require_events(parts.sum())
    counts = parts.astype(np.intp)
    ends = counts.cumsum() - 1
    actions, codes = np.zeros((2, ends[-1] + 1), np.intp)
    actions[ends], codes[ends] = events.actions, events.codes
    starts = np.append(0, ends + 1)[events.starts]
    spans, regimes = (np.repeat(each, counts) for each in (spans / parts, events.regimes))
    return Events(starts, events.weights, spans, actions, codes, regimes, *events[6:]), ends
