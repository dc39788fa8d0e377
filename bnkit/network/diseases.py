"""Which nodes and states of a network are diseases, and what they are called."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from bnkit.errors import NetworkError, UnknownNameError, listing, suggest
from bnkit.families.node import Node, repeated
from bnkit.network.layout import Layout
from bnkit.network.specification import Specification
from bnkit.tables.cells import DASHES, cell_name, column_key, fold, parse_number
from bnkit.tables.words import truth

Target = str | Sequence[str] | None

_WELL = frozenset(["none", "normal", "healthy", "well", "typical", "control", "ok"])
# These mean absent only where no plainer state does: beside `none`, `benign` is a disease.
_ABSENT = re.compile(
    r"(?:no|without|free of|keine?|ohne|sans|pas de|sin|sem|geen|нет|без) .+|.+ (?:absent|free)"
    r"|not (?:present|detected|found|seen|affected)|un(?:affected|detected|infected)|excluded"
    r"|ruled out|nil|clear|controls|gesund|ausgeschlossen|sain|sano|ausente|assente|gezond"
    r"|нет|здоров|норма|nie|nej|nei|ei|όχι|hayır|否|无|無|なし"
)
# And these only beside one other state: among several, `non-Hodgkin` is a disease too.
_OPPOSITE = re.compile(r"(?:not|nicht|не) .+|non.{3,}|benign")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_TARGET_NAMES = frozenset(["diagnosis", "dx", "disease", "disorder", "fault"])
_DISEASE_NAME = re.compile(r"(itis|osis|oma|cancer|disease|syndrome)$", re.IGNORECASE)
_HUB_SHARE = 0.25  # of the most children that a condition has; fewer make a sign


class Disease(NamedTuple):
    """One state, or named group of states, of a target."""

    name: str  # as `focus` takes it
    node: str
    state: str
    label: str  # as it stands in a sentence


def chosen_targets(network: Specification, target: Target) -> tuple[str, ...]:
    """The nodes named, or else the network's own targets, or else a guess at them."""
    names = (target,) if isinstance(target, str) else tuple(target or ())
    if not all(name in network for name in names):
        labelled = {fold(label): name for name, label in network.labels.items()}
        names = tuple(n if n in network else labelled.get(fold(str(n)), n) for n in names)
    if twice := repeated(names):
        raise NetworkError(f"The target '{twice}' is named twice. Keep one.")
    for name in names:
        if not network[name].declared_states:
            raise NetworkError(f"{name} is a score without published cuts. Choose another target.")
        if network[name].is_correlated:
            raise NetworkError(f"{name} only groups correlated scores. Choose another target.")
    return names or network.targets or guessed_targets(network)


def guessed_targets(network: Specification) -> tuple[str, ...]:
    """What a network without a target seems to diagnose: the first of these that it has.

    1. A node that is simply called disease, diagnosis or the like.
    2. A node of several kinds, none of them absent, with twice the children of any other.
    3. The nodes that can be absent and explain many others, or are named like a disease.
    """
    children = Counter(parent for node in network.nodes for parent in node.parents)
    nodes = [
        node
        for node in network.nodes
        if len(node.states) > 1 and (node.has_classes or not node.latent)
    ]
    if named := [node.name for node in nodes if node.name.casefold() in _TARGET_NAMES]:
        return (named[0],)
    conditions = [node for node in nodes if any(truth(state) is False for state in node.states)]
    if nodes and (first := max(nodes, key=lambda node: children[node.name])) not in conditions:
        rivals = (children[node.name] for node in nodes if node is not first)
        if children[first.name] >= max(2 * max(rivals, default=0), 1):
            return (first.name,)
    most = max((children[node.name] for node in conditions), default=0)
    hubs = [node for node in conditions if children[node.name] >= max(_HUB_SHARE * most, 1)]
    risk_factors = {name for node in hubs for name in node.parents if not network[name].parents}
    found = {node.name for node in hubs} - risk_factors
    return tuple(
        node.name
        for node in conditions
        if node.name in found or _DISEASE_NAME.search(network.labels[node.name])
    )


def not_tests(network: Specification, targets: Sequence[str]) -> set[str]:
    """The diseases, whichever are asked about, and the nodes that only restate several of them."""
    diseases = {*targets, *(network.targets or guessed_targets(network))}
    return diseases | {
        node.name
        for node in network.nodes
        if len(node.parents) > 1
        and diseases.issuperset(node.parents)
        and node.table is not None
        and (node.table.max(axis=-1) == 1).all()
    }


def faults_of(node: Node) -> tuple[str, ...]:
    """The states that are diseases: those declared, or else all that do not mean absent."""
    return node.faults or _unwell(node.declared_states)


def absence_notes(network: Specification, targets: Sequence[str]) -> list[str]:
    """A note on those of several targets whose every state counts as a disease, unasked."""
    unclear = [
        network.labels[node.name]
        for node in map(network.__getitem__, targets)
        if len(targets) > 1 and not node.faults and faults_of(node) == node.declared_states
    ]
    note = (
        f"No state of {listing(unclear, 'or')} is known to mean absent, so all are ranked. "
        "In the model, list the states that are diseases under 'faults:'."
    )
    return [note] if unclear else []


def diseases_of(network: Specification, targets: Sequence[str]) -> list[Disease]:
    """What a differential ranks: all the states of one target, or the faults of several."""
    alone = len(targets) == 1
    return [
        disease_of(network, targets, node.name, state)
        for node in map(network.__getitem__, targets)
        for state in (node.declared_states if alone else faults_of(node))
    ]


def focuses_of(network: Specification, targets: Sequence[str]) -> list[Disease]:
    """All that reasons are offered for: the diseases, and then the targets' named groups."""
    groups = [
        disease_of(network, targets, n, group) for n in targets for group in network[n].groups
    ]
    return [*diseases_of(network, targets), *groups]


def find_disease(network: Layout, targets: Sequence[str], name: object) -> Disease:
    """The disease with this name or label, or written as `node: state` or as a unique state."""
    text, offered = cell_name(name), focuses_of(network, targets)
    for spelling in (str, fold):
        if named := [each for each in offered if spelling(each.name) == spelling(text)]:
            return named[0]
    found = []
    for target in targets:
        reader, state = network.readers[target], text
        if fold(text[: len(target) + 1]) in (fold(f"{target}:"), fold(f"{target}=")):
            state = text[len(target) + 1 :].strip()
        if (number := reader.state(state)) is not None or state in reader.node.groups:
            state = state if number is None else reader.states[number]
            found.append(disease_of(network, targets, target, state))
    found = found or [each for each in offered if fold(each.label) == fold(text)]
    if len(found) == 1:
        return found[0]
    if not targets:
        raise NetworkError("This needs a target. Name one, as in 'target: diagnosis'.")
    lack = f"{targets[0]} has no state" if len(targets) == 1 else "The targets have no disease"
    raise UnknownNameError(f"{lack} '{text}'. {suggest(text, [each.name for each in offered])}")


def disease_of(network: Specification, targets: Sequence[str], node: str, state: str) -> Disease:
    """A state or group of one of the targets. A node's only fault goes by the node's name."""
    alone, title = len(targets) == 1, network.labels[node]
    is_fault = faults_of(network[node]) == (state,)
    name = state if alone else node if is_fault else f"{node}: {state}"
    usual = network.targets in ((), (node,))  # so that a bare state says what it is a state of
    if alone and usual and truth(state) is None and parse_number(state) is None:
        label = state
    elif is_fault:
        label = title
    else:
        others = tuple(each for each in network[node].declared_states if each != state)
        is_code_for_no = fold(state) in ("0", "false") and [*map(truth, others)] == [True]
        is_absence = (
            fold(state) in ("no", "absent")
            or is_code_for_no
            or others == network[node].faults != ()
        )
        label = f"no {title}" if is_absence else f"{title} ({state})"
    return Disease(name, node, state, label)


@lru_cache(maxsize=256)
def _unwell(states: tuple[str, ...]) -> tuple[str, ...]:
    well = [s for s in states if truth(s) is False or fold(s) in _WELL]
    words = {s: column_key(_WORD_START.sub(" ", s)) for s in states}
    well = well or [s for s in states if s in DASHES or _ABSENT.fullmatch(words[s])]
    if not well and len(states) == 2:
        well = [s for s in states if _OPPOSITE.fullmatch(words[s])]
    return tuple(s for s in states if s not in well) or states
