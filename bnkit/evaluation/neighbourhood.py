"""The part of a network that a latent node's classes bear on, as a small network of its own.

While the rest is held at its fit, all that hangs on one node is a likelihood on that node for each
row. A search for classes then costs as little in a large network as in a small one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnkit.engine.batch import Column
from bnkit.families.node import Node
from bnkit.families.scores import Scores
from bnkit.network.evidence.encoding import Evidence
from bnkit.network.layout import Layout


class _Factor(NamedTuple):
    """One node, or scores that are read together, and the uncertain variables that it joins."""

    nodes: frozenset[int]
    variables: frozenset[int]


@dataclass(frozen=True)
class Neighbourhood:
    """Variables are numbered as in the whole network, whatever the latent node's count."""

    free: frozenset[int]  # the latent node, its children, and the nodes on loops through them
    variables: tuple[int, ...]  # those and their parents: the small network's, in its order
    hanging: dict[int, frozenset[int]]  # for some of the variables, the held nodes that tell of it

    @classmethod
    def of(cls, layout: Layout, latent: int, evidence: Evidence) -> Neighbourhood:
        """Factors that share at most one variable with the others are folded in, leaves first."""
        known = {
            v for v, own in evidence.columns.items() if own.is_known and layout.nodes[v].states
        }
        tied = (name for node in layout.nodes if node.tied for name in (node.name, node.tied))
        needed = {latent, *layout.structure.children[latent], *map(layout.number, tied)}
        factors, users = set(_factors(layout, known)), defaultdict(set)
        for factor in factors:
            for v in factor.variables:
                users[v].add(factor)
        hanging, waiting = defaultdict[int, frozenset[int]](frozenset), list(factors)
        while waiting:
            factor = waiting.pop()
            shared = [v for v in factor.variables if len(users[v]) > 1]
            if factor not in factors or factor.nodes & needed or len(shared) > 1:
                continue
            factors.remove(factor)
            held = factor.nodes.union(*(hanging.pop(v, ()) for v in factor.variables))
            for v in shared:
                users[v].remove(factor)
                hanging[v] = held
                waiting += users[v] if len(users[v]) == 1 else ()
        free = frozenset(v for factor in factors for v in factor.nodes)
        return cls(free, tuple(sorted(_with_parents(layout, free))), dict(hanging))

    def layout(self, whole: Layout) -> Layout:
        nodes = tuple((_freed if v in self.free else _given)(whole, v) for v in self.variables)
        names = (whole.nodes[v].name for v in self.free)
        scales = {name: whole.scales[name] for name in names if name in whole.scales}
        scaling = replace(whole.scaling, scales=scales)
        return Layout(nodes, hard_cuts=whole.hard_cuts, scaling=scaling)

    def evidence(self, whole: Layout, point: np.ndarray, evidence: Evidence) -> Evidence:
        """The same rows for the small network, with the held nodes at `point`."""
        flat, columns = point.copy(), dict(evidence.columns)
        for v in self.free:
            flat[whole.structure.cells(v)] = 1 / whole.structure.sizes[v]
        for v, held in self.hanging.items():
            read = _with_parents(whole, held) & evidence.columns.keys()
            part = evidence._replace(columns={u: evidence.columns[u] for u in read})
            tables, *others = whole.families
            families = [f.for_rows(part, fitting=True) for f in others if held & f.nodes.keys()]
            found = part.batch(whole, (v,), [tables, *families]).posteriors(flat[None])
            columns[v] = _column(np.nan_to_num(found, nan=1))
        own = {place: columns[v] for place, v in enumerate(self.variables) if v in columns}
        return evidence._replace(columns=own)

    def point(self, small: Layout, whole: Layout, point: np.ndarray) -> np.ndarray:
        """The small network's part of a point."""
        own = np.empty(small.n_values)
        own[: small.structure.n_cells] = small.prior(0).centre
        for place, v in enumerate(self.variables):
            if v in self.free:
                own[_places(small, place)] = point[_places(whole, v)]
        return own

    def put_back(
        self, small: Layout, own: np.ndarray, whole: Layout, held: Layout, point: np.ndarray
    ) -> np.ndarray:
        """A point of `whole`: the small network's `own`, and the rest from a `point` of `held`."""
        joined = np.empty(whole.n_values)
        for v in range(len(whole.nodes)):
            if v in self.free:
                joined[_places(whole, v)] = own[_places(small, self.variables.index(v))]
            else:
                joined[_places(whole, v)] = point[_places(held, v)]
        return joined


def _factors(layout: Layout, known: set[int]) -> Iterator[_Factor]:
    for family in layout.families:
        if isinstance(family, Scores):
            yield _Factor(frozenset(family.nodes), frozenset(family.scope) - known)
        else:
            for v in family.nodes:
                yield _Factor(frozenset([v]), frozenset(layout.structure.family(v)) - known)


def _with_parents(layout: Layout, variables: Iterable[int]) -> set[int]:
    return {each for v in variables for each in layout.structure.family(v)}


def _freed(layout: Layout, variable: int) -> Node:
    """A node without its references to others, which the small network may lack."""
    node = layout.nodes[variable]
    return replace(node, anchor={}, score=node.score and replace(node.score, optimal=False))


def _given(layout: Layout, variable: int) -> Node:
    """A parent with a flat table, since its own is part of what hangs on it."""
    name, size = layout.nodes[variable].name, layout.structure.sizes[variable]
    return Node(name, layout.levels(name), table=np.full(size, 1 / size), fixed=True)


def _column(likelihoods: np.ndarray) -> Column:
    """Equal rows share a code, so that cases can still be merged."""
    keys = likelihoods @ np.random.default_rng(0).random(likelihoods.shape[1])
    codes, distinct = pd.factorize(keys)
    vectors = np.empty((len(distinct), likelihoods.shape[1]))
    vectors[codes] = likelihoods
    return Column(codes, vectors)


def _places(layout: Layout, variable: int) -> np.ndarray:
    """Where a node's table and its own values lie in a point."""
    cells, values = layout.structure.cells(variable), layout.family_of[variable].spans[variable]
    return np.append(np.arange(cells.start, cells.stop), np.arange(values.start, values.stop))
