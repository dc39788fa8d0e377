"""Each state's best graph, from the visits weighted by that state: structural EM's M-step."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from graphlib import TopologicalSorter
from itertools import accumulate, combinations

import numpy as np

from bnkit.engine.batch import Column, merge_rows
from bnkit.engine.propagation import log
from bnkit.engine.structure import Structure
from bnkit.temporal.hmm.baum_welch import Graph
from bnkit.temporal.hmm.sequences import Sequences
from bnkit.temporal.model import draw
from bnkit.temporal.visits import ranges

MOST_PARENTS = 2  # of an item; a state's share of the visits seldom fills a larger table

_CANDIDATES = 8  # for each item, the others that may be its parents; half as many among over 20
_COMPLETIONS = 10_000_000  # over the items squared, and shared among the incomplete visits
_BLOCK = 2048
_GAIN = 1e-6
_NEGLIGIBLE = 1e-7  # of a visit


@dataclass(frozen=True)
class Completions:
    """The ways to fill in each pattern: all of them, or an importance sample if they are many."""

    sizes: tuple[int, ...]
    rows: np.ndarray  # (variables, distinct complete rows)
    patterns: np.ndarray  # for each completion: its pattern,
    which: np.ndarray  # its row,
    offsets: np.ndarray  # and its log weight, apart from the row's probability

    @classmethod
    def of(cls, sequences: Sequences, rng: np.random.Generator) -> Completions:
        likelihoods = [column.vectors[column.codes] for column in sequences.columns.values()]
        ways = np.prod([(each > 0).sum(axis=1) for each in likelihoods], axis=0, dtype=float)
        uncertain = sequences.frequencies * (ways > 1) * sequences.informed
        budget = _COMPLETIONS // sequences.n_items**2
        most = np.clip(budget * uncertain // max(uncertain.sum(), 1), 4, 1024)
        counts = np.minimum(ways, most).astype(int) * sequences.informed
        patterns = np.repeat(np.arange(len(ways)), counts)
        digits, sampled = ranges(counts * 0, counts), (ways > most)[patterns]
        columns, offsets = {}, np.zeros(len(patterns))
        for v, each in enumerate(likelihoods):
            digits, digit = np.divmod(digits, (each > 0).sum(axis=1)[patterns])
            states = np.argsort(each == 0, axis=1, stable=True)[patterns, digit]
            shares = sequences.frequencies @ (each / each.sum(axis=1, keepdims=True)) + 1
            states[sampled] = draw(each[patterns[sampled]] * shares, rng)
            offsets += np.where(sampled, -np.log(shares)[states], log(each[patterns, states]))
            columns[v] = Column.of_states(states, each.shape[1])
        distinct, _, which = merge_rows(columns, np.ones(len(patterns)))
        rows = np.array([column.codes - 1 for column in distinct.values()], np.int16)
        return cls(sequences.sizes, rows, patterns, which, offsets)

    def keys(self, variables: Iterable[int]) -> np.ndarray:
        """Each row's cell in a table over these variables."""
        keys = np.zeros(self.rows.shape[1], np.intp)
        for v in variables:
            keys = keys * self.sizes[v] + self.rows[v]
        return keys

    def weights(self, part: Structure, tables: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The expected number of each complete row in a state that has these shares of patterns."""
        logs = np.log(tables + 1e-300)
        rows = sum(logs[at + self.keys(part.family(v))] for v, at in enumerate(part.starts))
        values = np.asarray(rows)[self.which] + self.offsets
        tops = np.full(len(shares), -np.inf)
        np.maximum.at(tops, self.patterns, values)
        chances = np.exp(values - tops[self.patterns])
        chances /= np.bincount(self.patterns, chances)[self.patterns]
        return np.bincount(self.which, chances * shares[self.patterns])

    def counts(self, variables: Sequence[int], weights: np.ndarray) -> np.ndarray:
        cells = math.prod(self.sizes[v] for v in variables)
        return np.bincount(self.keys(variables), weights, cells)

    def pairs(self, weights: np.ndarray) -> np.ndarray:
        """The counts for each two levels of any variables, as one matrix."""
        firsts, width = np.cumsum([0, *self.sizes[:-1]]), sum(self.sizes)
        counts = np.zeros((width, width))
        for at in range(0, len(weights), _BLOCK):
            levels = self.rows[:, at : at + _BLOCK].T + firsts
            marks = np.zeros((len(levels), width))
            np.put_along_axis(marks, levels, np.sqrt(weights[at : at + _BLOCK, None]), axis=1)
            counts += marks.T @ marks
        return counts


class Scorer:
    """The expected log-likelihood of families in one state, and the searches over it."""

    def __init__(self, completions: Completions, weights: np.ndarray, n_items: int) -> None:
        kept = weights >= min(_NEGLIGIBLE, weights.max())
        self.completions = replace(
            completions, rows=np.ascontiguousarray(completions.rows[:, kept])
        )
        self.weights, self.items = weights[kept], range(n_items)
        counts, firsts = (
            self.completions.pairs(self.weights),
            np.cumsum([0, *completions.sizes[:-1]]),
        )
        terms = counts * np.log(counts + 1e-300)
        terms = np.add.reduceat(np.add.reduceat(terms, firsts), firsts, axis=1)
        self._known = {frozenset(pair): term for pair, term in np.ndenumerate(terms)}
        alone = terms.diagonal()
        self.information = terms - alone - alone[:, None] + self._term(frozenset())

    def _term(self, variables: frozenset[int]) -> float:
        if variables not in self._known:
            counts = self.completions.counts(sorted(variables), self.weights)
            self._known[variables] = float(counts @ np.log(counts + 1e-300))
        return self._known[variables]

    def fit(self, item: int, parents: tuple[int, ...]) -> float:
        return self._term(frozenset((*parents, item))) - self._term(frozenset(parents))

    def tree(self, current: Graph) -> Graph:
        """The spanning tree of most information (Chow and Liu, 1968).

        Where the visit before is among the variables, it is the root (Kirshner et al., 2004).
        """
        from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

        n = len(self.items)
        costs = 1 + np.ptp(self.information) + self.information.max() - self.information
        costs[n:, n:] = 0.5  # so that the visit before is joined first, as one root
        tree, root = minimum_spanning_tree(costs), n % len(current)
        above = breadth_first_order(tree, root, directed=False)[1].tolist()
        graph = [(u,) if v < n and v != root else () for v, u in enumerate(above)]
        gain = sum(self.fit(v, graph[v]) - self.fit(v, current[v]) for v in self.items)
        return tuple(graph) if gain > _GAIN or not any(current) else current

    def network(self, current: Graph, penalty: float) -> Graph:
        """A graph with a higher score, by moving items within an order, or `current`."""
        sizes = self.completions.sizes

        def score(item: int, parents: tuple[int, ...]) -> float:
            cells = (sizes[item] - 1) * math.prod(sizes[u] for u in parents)
            return self.fit(item, parents) - penalty * cells

        ranked = [self._families(v, current[v], score) for v in self.items]

        @cache
        def best(item: int, before: int) -> tuple[float, tuple[int, ...]]:
            return next((s, parents) for s, bits, parents in ranked[item] if bits & before == bits)

        start = list(TopologicalSorter(dict(enumerate(current))).static_order())
        order = _improved(start, lambda item, before: best(item, before)[0])
        found = dict(zip(order, map(best, order, _prefixes(order)), strict=True))
        gain = sum(found[v][0] - score(v, current[v]) for v in self.items)
        return tuple(found[v][1] for v in self.items) if gain > _GAIN else current

    def _families(
        self, item: int, current: tuple[int, ...], score: Callable[[int, tuple[int, ...]], float]
    ) -> list[tuple[float, int, tuple[int, ...]]]:
        """An item's sets of parents, best first, with their scores and as bits."""
        others = sorted(set(self.items) - {item}, key=lambda u: -self.information[item, u])
        pool = sorted({*others[: _CANDIDATES if len(others) < 20 else _CANDIDATES // 2], *current})
        sets = [parents for n in range(MOST_PARENTS + 1) for parents in combinations(pool, n)]
        return sorted(((score(item, s), sum(1 << u for u in s), s) for s in sets), reverse=True)

    def tables(self, graph: Graph, per_cell: float) -> np.ndarray:
        """A graph's flat counts, to be normalised."""
        parts = [self.completions.counts((*graph[v], v), self.weights) for v in self.items]
        given = np.ones(sum(self.completions.sizes[len(self.items) :]))
        return np.concatenate([*parts, given]) + per_cell


def _prefixes(order: list[int]) -> list[int]:
    """The items before each place, and at last all of them, as bits."""
    return list(accumulate((1 << item for item in order), initial=0))


def _improved(order: list[int], score: Callable[[int, int], float]) -> list[int]:
    """Move one item at a time to its best place, until no move helps."""
    settled = False
    while not settled:
        settled = True
        for item in list(order):
            rest = [other for other in order if other != item]
            before = _prefixes(rest)
            losses = (
                score(u, b) - score(u, b | 1 << item) for u, b in zip(rest, before, strict=False)
            )
            totals = np.add(list(accumulate(losses, initial=0.0)), [score(item, b) for b in before])
            if totals.max() > totals[order.index(item)] + _GAIN:
                rest.insert(int(totals.argmax()), item)
                order, settled = rest, False
    return order
