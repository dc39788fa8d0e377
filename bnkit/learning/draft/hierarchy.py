"""Latent hierarchies over a set of findings, and how each predicts held-out cases.

Findings that go together given the target share a latent domain, so that they are not counted
twice.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bnkit.engine.batch import Column
from bnkit.engine.parallel import spread
from bnkit.families.node import Node, class_names
from bnkit.families.prior import DEFAULT_PRIOR
from bnkit.learning.draft.association import Associations
from bnkit.learning.driver import RANKED, refine
from bnkit.learning.identifiability import identifiability
from bnkit.learning.objective import Objective
from bnkit.learning.preparation import scaled
from bnkit.network.evidence.encoding import Evidence, encode, evidence_of
from bnkit.network.evidence.records import Records
from bnkit.network.layout import Layout
from bnkit.network.specification import target_of
from bnkit.stats import deal_folds

Domains = Mapping[str, Sequence[str]]

# Classes act as a histogram's bins, whose best number grows with the cube root of the cases.
_CLASSES, _MOST_CLASSES = 0.8, 8
_CORRELATIONS = (0.15, 0.25, 0.4)  # at which findings are joined in a domain
_DIRECT_P = 1e-4  # for an arc from the target past the domain
_FOLDS = 5
_FITS = 15


def hierarchies(
    flat: Layout,
    findings: Sequence[Node],
    records: Records,
    given: Domains,
    used: set[str],
    rng: np.random.Generator,
    thorough: bool,
    turning: Sequence[Node],
) -> list[tuple[Sequence[Node], np.ndarray]]:
    """A few proposals that keep the `given` domains, with their held-out log odds of the target.

    There are none if the findings are independent given the target. `used` names are avoided.
    Unless `thorough`, only the likeliest two are tried, with one fit for each fold.
    A `turning` score marks a state at both its ends, and always gets classes above it.
    """
    target, names = flat[target_of(flat)], [node.name for node in findings]
    if len(names) < 2 and not turning:
        return []
    associations = Associations(flat, records, names)
    if not (given or turning) and not associations.dependent():
        return []
    plain = target, *(replace(node, parents=(target.name,)) for node in findings)
    network = scaled(replace(flat, nodes=plain), records)
    proposed = _proposals(
        network, associations, given, used, len(records), thorough, {node.name for node in turning}
    )
    proposals = {signature(nodes): nodes for nodes in proposed}
    identified = (_identified(network, nodes) for nodes in proposals.values())
    candidates = {signature(n.nodes): n for n in identified if any(node.latent for node in n.nodes)}
    evidence = evidence_of(network, records, encode(network, records))
    named = {network.nodes[v].name: column for v, column in evidence.columns.items()}
    work = partial(
        _held_out_logs,
        named,
        evidence,
        records.states[target.name],
        _FITS if thorough else _FOLDS,
        int(rng.integers(2**32)),
    )
    found = spread(work, candidates.values())
    return [(each.nodes, logs) for each, logs in zip(candidates.values(), found, strict=True)]


def signature(nodes: Sequence[Node]) -> str:
    """A text that changes whenever the structure does."""
    return "\n".join(
        "\t".join([n.name, str(n.latent and len(n.states)), str(n.table is None), *n.parents])
        + "".join(map(str, filter(None, [float(n.shrink), *n.options.items()])))
        for n in nodes
    )


def _proposals(
    network: Layout,
    associations: Associations,
    given: Domains,
    used: set[str],
    n: int,
    thorough: bool,
    turning: set[str],
) -> Iterator[list[Node]]:
    target = network[target_of(network)]
    taken = {name for members in given.values() for name in members}
    rest = [name for name in associations.blocks if name not in taken]
    most = min(max(round(_CLASSES * n ** (1 / 3)), 2), _MOST_CLASSES)
    profile = unused("profile", used)
    for least in _CORRELATIONS if thorough else _CORRELATIONS[1:2]:
        groups = associations.domains(rest, least)
        found = [group for group in groups if len(group) > 1 or group[0] in turning]
        names = [unused(f"domain_{number + 1}", used) for number in range(len(found))]
        domains = {**given, **dict(zip(names, found, strict=True))}
        for above in ([], [_latent(profile, 2)])[: 1 + thorough]:
            parents = (*(node.name for node in above), target.name)
            nodes = [target, *above]
            nodes += [replace(network[g[0]], parents=parents) for g in groups if g not in found]
            for name, members in domains.items():
                nodes.append(_latent(name, min(len(members) + 2, max(most, 3)), parents))
                direct = _direct(associations, members)
                for member in members:
                    arcs = (name, target.name) if member in direct else (name,)
                    nodes.append(replace(network[member], parents=arcs))
            yield nodes
    if not given:
        yield [_latent(profile, most + 1), *(replace(n, parents=(profile,)) for n in network.nodes)]


def _direct(associations: Associations, members: Sequence[str]) -> list[str]:
    """The members that tell more about the target than their domain does. Two stay pure."""
    p = associations.beyond_domain(members)
    return [name for name in sorted(p, key=p.__getitem__)[:-2] if p[name] < _DIRECT_P]


def _identified(base: Layout, nodes: Sequence[Node]) -> Layout:
    """The proposal with classes removed until it is identified, where that can be done."""
    while True:
        network = replace(base, nodes=tuple(nodes))
        found = identifiability(network, [v for v, node in enumerate(nodes) if not node.latent])
        faults = [
            network[name] for name in (found.at_fault if found else ()) if network[name].latent
        ]
        if not faults:
            return network
        shrinking = [node for node in faults if len(node.states) > 2 and node.parents] or faults[:1]
        nodes = [
            _latent(n.name, len(n.states) - 1, n.parents) if n in shrinking else n for n in nodes
        ]
        for single in [node for node in nodes if node.latent and len(node.states) == 1]:
            nodes = [_bypassing(node, single) for node in nodes if node is not single]


def _bypassing(node: Node, removed: Node) -> Node:
    if removed.name not in node.parents:
        return node
    parents = dict.fromkeys(p for p in (*removed.parents, *node.parents) if p != removed.name)
    return replace(node, parents=tuple(parents))


def _held_out_logs(
    named: Mapping[str, Column],
    evidence: Evidence,
    truth: np.ndarray,
    fits: int,
    seed: int,
    network: Layout,
) -> np.ndarray:
    """The target's log chances in five folds, each predicted by a few quick fits to the others."""
    rng, target = np.random.default_rng(seed), network.number(target_of(network))
    evidence = evidence._replace(columns={network.number(n): own for n, own in named.items()})
    prior, folds = network.prior(DEFAULT_PRIOR), deal_folds(truth, _FOLDS, rng)
    held = folds == np.arange(fits)[:, None] % _FOLDS
    objective = replace(
        Objective.of(network, prior, evidence),
        weights=(rng.gamma(evidence.weights, size=held.shape) if fits > _FOLDS else 1) * ~held,
        prior_counts=np.tile(prior.counts, (fits, 1)),
    )
    runs = refine(objective, objective.starts(fits, rng), RANKED)
    points = objective.settled(np.array([run.point for run in runs]))
    del evidence.columns[target]
    chances = np.empty((len(truth), network.structure.sizes[target]))
    for fold in range(_FOLDS):
        if len(rows := np.flatnonzero(folds == fold)):
            batch = evidence.take(rows).batch(network, (target,))
            chances[rows] = batch.posteriors(points[fold::_FOLDS])
    return np.log(chances.T + 1e-300)


def _latent(name: str, classes: int, parents: Sequence[str] = ()) -> Node:
    return Node(name, class_names(classes), tuple(parents), latent=True)


def unused(name: str, used: set[str]) -> str:
    while name.casefold() in {other.casefold() for other in used}:
        name += "_class"
    return name
