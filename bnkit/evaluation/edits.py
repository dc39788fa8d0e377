"""Edits that would mend a misfit, worded so that a network accepts them as they stand."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from bnkit.errors import BnkitError, listing
from bnkit.evaluation.class_counts import CLEAR_BIC
from bnkit.evaluation.residuals import bivariate_residuals
from bnkit.evaluation.study import SIGNIFICANT, Candidate, Study
from bnkit.families.node import Node, class_names
from bnkit.network.evidence.records import Records
from bnkit.network.layout import Layout
from bnkit.network.model import Fitted
from bnkit.network.network import Network

_FEWEST_PAIRS = 3  # that go together, from which a hidden subgroup is tried
_STARTS = 6
_KEPT_BY_THIRDS = 0.63  # of a squared correlation, when two normal scores are cut in three

Pair = frozenset[str]


class Edit(NamedTuple):
    text: str
    gain: float  # by how much BIC would fall


def standing_out(residuals: pd.DataFrame) -> pd.DataFrame:
    """The pairs whose residuals are large even among so many."""
    return residuals[residuals["p"] * len(residuals) < SIGNIFICANT]


def arc_gains(model: Layout, residuals: pd.DataFrame, cases: float) -> dict[Pair, float]:
    """For each pair that stands out, about how much BIC would fall if they were joined."""
    gains = {}
    for *pair, residual, df, _ in standing_out(residuals).itertuples(index=False):
        gain, cost = df * residual, df
        if set(pair) <= model.continuous.keys():  # one correlation, of which thirds show a part
            shared = min((gain - df + 1) / cases / _KEPT_BY_THIRDS, 0.99)
            gain, cost = -cases * math.log(1 - shared), 1
        gains[frozenset(pair)] = gain - cost * math.log(cases)
    return gains


def explained(
    arcs: dict[Pair, float], richer: Candidate, gain: float, records: Records
) -> frozenset[Pair]:
    """The pairs that no longer stand out with more classes, if those gain more than their arcs."""
    if not arcs or gain <= CLEAR_BIC:
        return frozenset()
    layout = richer.layout
    model = Network(
        layout.nodes, hard_cuts=layout.hard_cuts, fitted=Fitted.of(layout, richer.point[None])
    )
    left = arc_gains(model, bivariate_residuals(model, records), records.weights.sum())
    gone = {pair: own for pair, own in arcs.items() if pair not in left}
    return frozenset(gone if gain > _together(gone) else ())


def _together(arcs: dict[Pair, float]) -> float:
    """What the best arcs gain between them. One that closes a loop adds nothing new."""
    joined = DisjointSet(name for pair in arcs for name in pair)
    ranked = sorted(arcs, key=arcs.__getitem__, reverse=True)
    return sum(max(arcs[pair], 0) for pair in ranked if joined.merge(*pair))


def subgroup(
    study: Study, fit: Candidate, arcs: dict[Pair, float], rng: np.random.Generator
) -> tuple[Edit, Candidate] | None:
    """Two latent classes within a recorded target's states, if they gain more than arcs would."""
    layout = fit.layout.laid_out(fit.layout.scaling)
    if len(layout.targets) != 1 or (target := layout[layout.targets[0]]).latent:
        return None
    free = {
        node.name
        for node in layout.nodes
        if node.parents == (target.name,) and node.states and node.table is None and not node.latent
    }
    among = {pair: gain for pair, gain in arcs.items() if pair <= free}
    if len(among) < _FEWEST_PAIRS:
        return None
    members = [node.name for node in layout.nodes if any(node.name in pair for pair in among)]
    name = next(n for k in count() if (n := f"subgroup{k + 1 if k else ''}") not in layout)
    nodes = [
        replace(node, parents=(target.name, name)) if node.name in members else node
        for node in layout.nodes
    ]
    latent = Node(name, class_names(2), parents=(target.name,), latent=True)
    rival = study.fit(
        replace(layout, nodes=(*nodes, latent)), lambda o: o.starts(_STARTS, rng), rng
    )
    gain = study.criteria(fit)["bic"] - study.criteria(rival)["bic"]
    if gain <= max(_together(among), CLEAR_BIC) or not rival.identified:
        return None
    text = (
        f"A hidden subgroup would explain why findings go together: BIC falls by {gain:.1f}. Add a "
        f"node {name} with 'latent: 2' and {target.name} as its parent, and add {name} to the "
        f"parents of {listing(members, most=len(members))}."
    )
    return Edit(text, gain), rival


def directed(model: Layout, first: str, second: str) -> tuple[str, str]:
    """A pair as parent and child, in an order that makes no cycle."""
    above = model.number(second) in model.structure.ancestry([model.number(first)])
    return (second, first) if above else (first, second)


def joining(model: Layout, first: str, second: str) -> str:
    """How to let a model know that two findings go together."""
    first, second = directed(model, first, second)
    if {first, second} <= model.continuous.keys():
        return _in_one_domain(model, model[first], model[second])
    if first in model.continuous:
        first, second = second, first
    child = _domain(model, model[second]) or model[second]
    if first in child.parents:
        if child.is_correlated or second in model.continuous:
            return (
                f"Give {second} 'cuts', and the parents {_parents([child])}, or drop one of them."
            )
        return f"Let the cases decide the table of {second}, with no other form or prior."
    for parent, own in (first, child), (second, model[first]):
        if own.table is None and _accepts(model, replace(own, parents=(*own.parents, parent))):
            return f"Add {parent} to the parents of {own.name}, or drop one of them."
    freed = replace(child, parents=(*child.parents, first), table=None, fixed=False, strength=1)
    if child.table is not None and _accepts(model, freed):
        return (
            f"Add {first} to the parents of {child.name} and remove all that is written of its "
            "table, or drop one of them."
        )
    return "Drop one of them."


def _in_one_domain(model: Layout, *scores: Node) -> str:
    domains = [own for score in scores if (own := _domain(model, score))]
    alone = [score for score in scores if not _domain(model, score)]
    parents = [*domains, *alone]
    if not all(model[name].declared_states for node in parents for name in node.parents):
        return "Drop one of them."
    options = [score.name for score in alone if score.options]
    rest = f", remove 'normal:' from {listing(options)}" * bool(options) + ", or drop one of them."
    if not domains:
        return f"Put both under one 'correlated:' domain with the parents {_parents(alone)}{rest}"
    if alone:
        return f"Make {domains[0].name} the only parent of {alone[0].name}{rest}"
    kept, other = (domain.name for domain in domains)
    return f"Move the scores of {other} under {kept} and remove {other}{rest}"


def in_the_way(model: Layout, latent: str) -> str:
    """What is written for a latent node's present classes, and must go if their number changes."""
    node = model[latent]
    keys = [
        f"'{key}'" for key in ("anchor", "groups", "faults", "thresholds") if getattr(node, key)
    ]
    family = (own for own in model.nodes if own is node or latent in own.parents)
    tables = [own.name for own in family if own.table is not None]
    parts = [f"its {listing(keys)}"] * bool(keys)
    parts += [f"what is written of the table of {listing(tables, most=len(tables))}"] * bool(tables)
    return f" With that, remove {', and '.join(parts)}." * bool(parts)


def _domain(model: Layout, node: Node) -> Node | None:
    return next((model[name] for name in node.parents if model[name].is_correlated), None)


def _parents(nodes: Iterable[Node]) -> str:
    names = dict.fromkeys(name for node in nodes for name in node.parents)
    return listing(names, most=len(names))


def _accepts(model: Layout, edited: Node) -> bool:
    with suppress(BnkitError):
        nodes = tuple(edited if node.name == edited.name else node for node in model.nodes)
        Network(nodes, hard_cuts=model.hard_cuts)
        return True
    return False
