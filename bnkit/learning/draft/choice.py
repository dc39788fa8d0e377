"""Connect a set of recorded nodes in the way that best predicts the target in held-out cases.

Scores share a correlated domain, or are independent. Categories are independent, or hang under
latent classes; and so do the scores, where they show subgroups. The parts' log odds add up.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnkit.families.node import Node, class_names
from bnkit.learning.doubts import reverses
from bnkit.learning.draft.censoring import drawn_within
from bnkit.learning.draft.discriminant import (
    INDEPENDENT,
    WEIGHT_COSTS,
    WEIGHTS,
    Discriminant,
    Setting,
    two_digits,
)
from bnkit.learning.draft.held_out import category_logs, log_loss, plausibility
from bnkit.learning.draft.hierarchy import Domains, hierarchies, unused
from bnkit.learning.preparation import scaled
from bnkit.network.evidence.records import Records
from bnkit.network.layout import Layout
from bnkit.network.specification import target_of

_SHRINKS = np.array([0.0, 15, 60, 250, 2000])  # cases that hold a category's rows to their mean
_CLEAR = 1.0  # the gain in log loss for which a file is made harder to read
_DOMAIN_SCORES = 150  # more are split, since a covariance grows with their square
_BIMODAL = 5 / 9  # Sarle's coefficient for a flat distribution; two humps give more
_SUBGROUP_CASES = 100  # in a class, from which humps can be told from chance


class _Part(NamedTuple):
    nodes: Sequence[Node]
    logs: np.ndarray  # held-out log odds, shaped (the target's states, cases)


def choose_structure(
    flat: Layout, records: Records, given: Domains, rng: np.random.Generator
) -> tuple[Node, ...]:
    """The nodes of `flat`, which has no arcs, connected. The `given` domains stay latent."""
    target = flat[target_of(flat)]
    records = records.take(np.flatnonzero(records.states[target.name] >= 0))
    truth = records.states[target.name]
    taken = {name for members in given.values() for name in members}
    scores = [node for node in flat.nodes if node.score and node.name not in taken]
    axes = _axes(flat, scores, records, {*flat.numbers, *given}, rng)
    scores = [node for node in scores if node.name in axes]
    best = _connected(flat, records, given, scores, [], axes, rng)
    if turning := [node for node in scores if reverses(records.numbers(node.name), truth)]:
        # A domain's covariances can follow such scores. Plain normal ones cannot.
        straight = [node for node in scores if node not in turning]
        other = _connected(flat, records, given, straight, turning, axes, rng)
        can_follow = any(node.options.get("pool") not in (None, "all") for node in best.nodes)
        best = _clearly_best(other, [best] * can_follow, 0, truth)
    return _ordered(flat, best.nodes)


def _connected(
    flat: Layout,
    records: Records,
    given: Domains,
    scores: list[Node],
    turning: list[Node],
    axes: dict[str, tuple[np.ndarray, np.ndarray]],
    rng: np.random.Generator,
) -> _Part:
    """With `scores` in a correlated domain or plain, and the `turning` ones under classes."""
    target, used = flat[target_of(flat)], {*flat.numbers, *given}
    truth, size = records.states[target.name], len(target.states)
    rest = [node for node in flat.nodes if node is not target and node not in scores]
    must = bool(given or turning)

    categories = {node.name: records.states[node.name] for node in rest if not node.score}
    rates = np.log(np.bincount(truth, minlength=size) + 0.5)[:, None] + np.zeros(len(truth))
    tables = sum(
        (category_logs(s, truth, size, _SHRINKS) for s in categories.values()),
        rates + np.zeros((len(_SHRINKS), 1, 1)),
    )
    found = hierarchies(flat, rest, records, given, used, rng, must or not scores, turning)
    latent = [_Part(*pair) for pair in found]
    if not scores:
        return _categories(target, rest, tables, latent, 0, truth, must)

    step = -(-len(scores) // -(-len(scores) // _DOMAIN_SCORES))
    groups = [scores[first : first + step] for first in range(0, len(scores), step)]
    domains = {
        axis: [np.column_stack([axes[node.name][k] for node in group]) for group in groups]
        for k, axis in enumerate(("power", "raw"))
    }
    discriminant = Discriminant(domains, categories, truth, size)
    rough = discriminant.logs(Setting(shrink=0.25)) / 2
    others = _categories(target, rest, tables, latent, rough, truth, must)
    own = _scores(target, groups, discriminant, others.logs, used)
    others = _categories(target, rest, tables, latent, own.logs, truth, must)
    best = _Part([*others.nodes, *own.nodes], others.logs + own.logs)
    if _has_subgroups(domains["power"][0], truth):
        found = hierarchies(flat, [*rest, *scores], records, given, used, rng, False, turning)
        best = _clearly_best(best, [_Part(*pair) for pair in found], 0, truth)
    return best


def _axes(
    flat: Layout, scores: list[Node], records: Records, used: set[str], rng: np.random.Generator
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each score that varies, as a domain would read it and raw, with a spread of 1 in a class."""
    target, found = flat[target_of(flat)], {}
    truth, name = records.states[target.name], unused("scores", used)
    for first in range(0, len(scores), _DOMAIN_SCORES):
        members = scores[first : first + _DOMAIN_SCORES]
        nodes = target, *_domain(name, (target.name,), {}, members)
        if not (scales := scaled(replace(flat, nodes=nodes), records).continuous):
            continue
        found_at = [
            (
                scale.axis.position(records.numbers(member), records.scores),
                *scale.ends(*records.bounds(member), records.scores),
            )
            for member, scale in scales.items()
        ]
        positions, low, high = np.transpose(found_at, (1, 2, 0))
        positions = drawn_within(positions, low, high, truth, rng)
        for (member, scale), own, cut in zip(
            scales.items(), positions.T, (low < high).T, strict=True
        ):
            raw = np.where(cut, scale.axis.score(own, records.scores), records.numbers(member))
            found[member] = _standard(own, truth), _standard(raw, truth)
    return found


def _standard(values: np.ndarray, truth: np.ndarray) -> np.ndarray:
    seen = ~np.isnan(values)
    centred = np.where(seen, values - values[seen].mean(), 0)
    means = np.bincount(truth, centred) / np.bincount(truth, seen).clip(1)
    return centred / max((centred - means[truth])[seen].std(), 0.01 * centred[seen].std())


def _domain(
    name: str, parents: tuple[str, ...], options: dict[str, object], members: list[Node]
) -> list[Node]:
    domain = Node(name, class_names(1), parents, latent=True, family="correlated", options=options)
    return [domain, *(replace(node, parents=(name,)) for node in members)]


def _scores(
    target: Node,
    groups: list[list[Node]],
    discriminant: Discriminant,
    others: np.ndarray,
    used: set[str],
) -> _Part:
    truth, scores = discriminant.truth, [node for group in groups for node in group]
    plain = _Part(
        [replace(n, parents=(target.name,)) for n in scores], discriminant.logs(INDEPENDENT)
    )
    setting = discriminant.best(others)
    logs = discriminant.logs(setting)
    losses = log_loss(others + WEIGHTS[:, None, None] * logs, truth)
    weight = float(np.exp(plausibility(losses + WEIGHT_COSTS, 1) @ np.log(WEIGHTS)))
    gain = log_loss(others + logs, truth) - log_loss(others + weight * logs, truth)
    if gain < (_CLEAR / 2 if weight < 1 else 2 * _CLEAR):  # to be surer needs more proof
        weight = 1
    parents, options, nodes = (
        (target.name, *setting.shifts),
        discriminant.options(setting, weight),
        [],
    )
    for number, group in enumerate(groups, 1):
        name = unused("scores" if len(groups) == 1 else f"scores_{number}", used)
        nodes += _domain(name, parents, options, group)
    if len(scores) == 1 and not setting.shifts:
        return plain
    return _clearly_best(plain, [_Part(nodes, weight * logs)], others, truth)


def _categories(
    target: Node,
    nodes: list[Node],
    tables: np.ndarray,
    latent: list[_Part],
    others: np.ndarray | int,
    truth: np.ndarray,
    must_be_latent: bool,
) -> _Part:
    """The target, and the findings that are in no correlated domain."""
    if must_be_latent and latent:
        return _clearly_best(latent[0], latent[1:], others, truth)
    # A category that the scores make needless must still speak when it is given alone.
    each = (_shrink_shares(log_loss(tables + own, truth)) for own in (others, 0))
    shares = min(each, key=lambda shares: shares @ np.log(_SHRINKS + 4))
    shrink = round(two_digits(np.exp(shares @ np.log(_SHRINKS + 4)) - 4))
    plain = (replace(n, parents=(target.name,), shrink=0 if n.score else shrink) for n in nodes)
    return _clearly_best(
        _Part([target, *plain], np.tensordot(shares, tables, 1)), latent, others, truth
    )


def _shrink_shares(losses: np.ndarray) -> np.ndarray:
    shares = plausibility(losses, 1)
    return np.eye(len(shares))[0] if losses[0] < shares @ losses + _CLEAR else shares


def _clearly_best(
    simple: _Part, rivals: list[_Part], others: np.ndarray | int, truth: np.ndarray
) -> _Part:
    """Domains say more to a reader than one class for everything, so that must win by more."""

    def loss(part: _Part) -> float:
        lumped = any(
            node.latent and not node.parents and len(node.states) > 2 for node in part.nodes
        )
        return log_loss(part.logs + others, truth) * (1 + 0.02 * lumped) + _CLEAR * (
            part is not simple
        )

    return min([simple, *rivals], key=loss)


def _has_subgroups(scores: np.ndarray, truth: np.ndarray) -> bool:
    """Whether some large class has two humps along its main axis."""
    for state in np.flatnonzero(np.bincount(truth) >= _SUBGROUP_CASES):
        own = scores[truth == state] - scores[truth == state].mean(axis=0)
        main = own @ np.linalg.eigh(own.T @ own)[1][:, -1]
        main /= main.std() + 1e-12
        if np.mean(main**3) ** 2 + 1 > _BIMODAL * np.mean(main**4):
            return True
    return False


def _ordered(flat: Layout, nodes: Sequence[Node]) -> tuple[Node, ...]:
    """With the target first."""
    return tuple(sorted(nodes, key=lambda node: node.name != flat.target))
