"""Read a continuous-time network from its YAML form."""

import math
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError
from itertools import pairwise

import numpy as np

from bnkit.document import Item
from bnkit.errors import suggest
from bnkit.families.node import Node, repeated
from bnkit.network.io.fitted_block import read_fitted
from bnkit.network.network import Network
from bnkit.temporal.ctbn.covariates import Covariate
from bnkit.temporal.ctbn.findings import read_findings
from bnkit.temporal.ctbn.model import ContinuousNetwork, fingerprint
from bnkit.temporal.ctbn.process import AUTO, Process, tick_order
from bnkit.temporal.ctbn.reach import Reach
from bnkit.temporal.ctbn.trend import Trend
from bnkit.temporal.definition import (
    CLOCK_FIELDS,
    FILE_KEYS,
    ITEM_KEYS,
    REFIT,
    check_cells,
    flag,
    node_names,
    only,
    read_chances,
    read_clock,
    read_network,
    read_replicates,
)
from bnkit.temporal.visits import BY_VISIT

MAX_PIECES = 100

_ALONE_KEYS = ("covariates", "pieces", "confirmed")  # for a network of one node
_RATE_KEYS = ("rates", "additive", "exact", *_ALONE_KEYS)
_FITTED_KEYS = (
    *CLOCK_FIELDS,
    "nodes",
    "entry",
    "reach",
    "trend",
    "replicates",
    "findings",
    "items",
)
_STORED_KEYS = (
    "definition",
    "initial",
    "rates",
    "table",
    "pieces",
    "covariates",
    "log_hazard_ratios",
)
_SHAPE_KEYS = ("transitions", "irreversible", "static")
_NODE_KEYS = (
    *ITEM_KEYS,
    "parents",
    *_SHAPE_KEYS,
    *_RATE_KEYS,
    "every",
    "table",
    "initial",
    "fixed",
    "censored",
)


def read_continuous(root: Item, text: str) -> ContinuousNetwork:
    entries = root.mapping((*FILE_KEYS, "findings"), ["nodes"])
    nodes = entries["nodes"].mapping()
    items = read_network(root, {name: only(node, ITEM_KEYS) for name, node in nodes.items()})
    for node in items.nodes:
        if len(node.declared_states) < 2:
            raise node.invalid("needs two or more states. Give a score published 'cuts'.")
    check_cells(items, ((*_parent_names(item, items), name, name) for name, item in nodes.items()))
    processes = tuple(_process(items[name], item, items) for name, item in nodes.items())
    try:
        tick_order(processes)
    except CycleError as error:
        first = items.nodes[error.args[1][0]]
        raise first.invalid("is in a cycle of ticking nodes. Remove an arc.", "parents") from None
    if (clock := read_clock(root)).step == BY_VISIT:
        raise entries["step"].error("here the step is the time between simulated visits.")
    alone = [
        own.mapping()[key] for own in nodes.values() for key in own.mapping() if key in _ALONE_KEYS
    ]
    for item in (*alone, *filter(None, [entries.get("findings")])):
        if len(processes) > 1 or processes[0].every or processes[0].additive or processes[0].fixed:
            raise item.error(
                f"'{item.key}:' is for one node, whose rates are learned. Leave out the rest."
            )
    items = replace(items, nodes=tuple(map(_with_codes, items.nodes, processes)))
    findings = (
        read_findings(entries["findings"], items, processes[0]) if "findings" in entries else None
    )
    confirmed = next((item.text() for item in alone if item.key == "confirmed"), "")
    network = ContinuousNetwork(items, clock, processes, text, findings, confirmed)
    return _fitted(network, entries["fitted"]) if "fitted" in entries else network


def _with_codes(node: Node, process: Process) -> Node:
    """A code for censoring is read as one more state."""
    return replace(node, states=(*node.states, *process.censored)) if process.censored else node


def _fitted(network: ContinuousNetwork, item: Item) -> ContinuousNetwork:
    entries = item.mapping(_FITTED_KEYS, ["nodes", "items", *["findings"] * bool(network.findings)])
    items, findings = network.items, network.findings
    stored = entries["nodes"].mapping(items.numbers, items.numbers)
    processes = tuple(_with_fit(process, stored[process.name]) for process in network.processes)
    network = replace(
        network,
        items=items.with_fit(read_fitted(entries["items"], items)),
        clock=read_clock(item),
        processes=processes,
        findings=findings and findings.with_fit(read_fitted(entries["findings"], findings)),
        entry=entries["entry"].number() if "entry" in entries else 0,
        reach=_reach(entries["reach"]) if "reach" in entries else None,
        replicates=read_replicates(
            entries.get("replicates"), sum(len(p.packed()) for p in processes)
        ),
    )
    return (
        replace(network, trend=_trend(entries["trend"], network)) if "trend" in entries else network
    )


def _trend(item: Item, network: ContinuousNetwork) -> Trend:
    entries = item.mapping(("centres", "slopes", "replicates"), ("centres", "slopes"))
    centres, slopes = (np.array(entries[key].numbers()) for key in ("centres", "slopes"))
    process, reach = network.processes[0], network.reach
    others = read_replicates(entries.get("replicates"), max(len(slopes), 1))
    if not (
        len(centres) == len(slopes) == 2 * process.allowed.sum()
        and np.isfinite([centres, slopes]).all()
        and len(others) == len(network.replicates)
        and reach
        and reach.first < reach.start_of_trend(process.cuts) <= reach.last
    ):
        raise item.error(f"this trend is damaged. {REFIT}")
    return Trend(
        centres.reshape(2, -1), np.vstack([slopes, others]).reshape(1 + len(others), 2, -1)
    )


def _reach(item: Item) -> Reach:
    entries = item.mapping(Reach._fields, Reach._fields)
    return Reach(*(entries[key].number() for key in Reach._fields))


def _process(node: Node, item: Item, items: Network) -> Process:
    entries, states = item.mapping(_NODE_KEYS), node.declared_states
    every = entries["every"].number() if "every" in entries else None
    if every is not None and every <= 0:
        raise entries["every"].error("every is the time between ticks. Write a number above 0.")
    for key in entries.keys() & (_RATE_KEYS if every else ["table"]):
        raise entries[key].error("a node has either 'every:' and a table, or rates. Keep one kind.")
    process = Process(
        node.name,
        states,
        {items.number(u): (u, items[u].declared_states) for u in _parent_names(item, items)},
        _allowed(item, states, bool(every)),
        _dated(entries.get("exact"), states),
        additive=flag(item, "additive"),
        every=every,
        fixed=flag(item, "fixed"),
        censored=_censored(entries.get("censored"), node),
        covariates=tuple(
            map(Covariate, entries["covariates"].texts() if "covariates" in entries else ())
        ),
    )
    if pieces := entries.get("pieces"):
        cuts = () if pieces.value in (AUTO, "1") else _cuts(pieces)
        process = replace(process, pieces=AUTO if pieces.value == AUTO else cuts, cuts=cuts)
    if process.fixed and not entries.keys() & {"rates", "table"}:
        raise entries["fixed"].error(f"{node.name} is fixed but has no rates. Write them.")
    return _with_numbers(process, item)


def _censored(item: Item | None, node: Node) -> dict[str, tuple[str, ...]]:
    entries = item.mapping() if item else {}
    for code, entry in entries.items():
        if not node.states or code in node.states or not entry.texts():
            raise entry.error("censored gives each code that is not a state a list of states.")
        for state in set(entry.texts()) - set(node.states):
            raise entry.error(f"{node.name} has no state '{state}'. {suggest(state, node.states)}")
    return {code: entry.texts() for code, entry in entries.items()}


def _cuts(item: Item) -> tuple[float, ...]:
    if isinstance(item.value, str) or any(a >= b for a, b in pairwise(item.numbers())):
        raise item.error(
            f"pieces is 1, {AUTO}, or a list of the rising times at which rates change."
        )
    if len(item.numbers()) >= MAX_PIECES:
        raise item.error(f"pieces are limited to {MAX_PIECES}. Give fewer times.")
    return item.numbers()


def _parent_names(item: Item, items: Network) -> tuple[str, ...]:
    names = node_names(item.mapping().get("parents"), items)
    if twice := repeated([item.key, *names]):
        raise item.at(["parents"]).error(
            f"{twice} is a parent twice: a node's own state always counts."
        )
    return names


def _allowed(item: Item, states: tuple[str, ...], ticks: bool) -> np.ndarray:
    """The changes that the node lists or has rates for; else all, all forward, or none."""
    entries, stay = item.mapping(), np.eye(len(states), dtype=bool)
    if len(entries.keys() & _SHAPE_KEYS) > 1:
        raise item.error("keep one of 'transitions', 'irreversible' and 'static'.")
    allowed = ~stay & (not flag(item, "static"))
    allowed = np.triu(allowed) if flag(item, "irreversible") else allowed
    if listed := entries.get("transitions") or entries.get("rates"):
        chosen = np.zeros_like(stay)
        for i, j, _ in _changes(listed, states):
            chosen[i, j] = True
        allowed &= chosen
    return allowed | (stay & ticks)


def _changes(item: Item, states: tuple[str, ...]) -> Iterator[tuple[int, int, Item]]:
    """Each state that is left, with a list or a mapping of those that it may enter."""
    for left, entry in item.mapping(states).items():
        targets = (
            entry.value if isinstance(entry.value, dict) else {t.text(): t for t in entry.items()}
        )
        for entered, value in targets.items():
            if entered not in (others := [state for state in states if state != left]):
                raise value.error(
                    f"{left} cannot change to '{entered}'. {suggest(entered, others)}"
                )
            yield states.index(left), states.index(entered), value


def _dated(item: Item | None, states: tuple[str, ...]) -> np.ndarray:
    if item is None:
        return np.zeros(len(states), bool)
    if isinstance(item.value, str) and item.value.lower() in ("true", "false"):
        return np.full(len(states), item.truth())
    for state in set(item.texts()) - set(states):
        raise item.error(f"exact is true, or a list of states. {suggest(state, states)}")
    return np.isin(states, item.texts())


def _with_numbers(process: Process, item: Item) -> Process:
    entries, name, states = item.mapping(), process.name, process.states
    if "initial" in entries:
        process = replace(process, initial=read_chances(entries["initial"], [name], [states]))
    if not (written := entries.get("table" if process.every else "rates")):
        return process
    values = _table(process, written) if process.every else _rates(process, written)
    if values[:, ~process.allowed].any():
        raise written.error(f"this lets {name} make a change that it does not allow. Mend either.")
    return replace(process, values=values)


def _table(process: Process, item: Item) -> np.ndarray:
    """Keyed by the node's own state before the tick, and then by its parents."""
    own = process.name, process.states
    family, axes = zip(own, *process.parents.values(), own, strict=True)
    table = read_chances(item, list(family), axes)
    return table.reshape(len(process.states), -1, len(process.states)).swapaxes(0, 1)


def _rates(process: Process, item: Item) -> np.ndarray:
    values, absent = np.zeros((len(process.terms), *process.allowed.shape)), process.allowed.copy()
    axes = [states for _, states in process.parents.values()]
    for i, j, entry in _changes(item, process.states):
        if process.cuts and isinstance(entry.value, list):
            if len(entry.value) != len(values):
                raise entry.error(f"there are {len(values)} pieces. Write a rate for each.")
            values[:, i, j] = list(map(_rate, entry.items()))
        else:
            values[:, i, j] = (
                _additive(process, entry) if process.additive else _nested(entry, axes)
            )
        absent[i, j] = False
    for i, j in np.argwhere(absent):
        raise item.error(
            f"there is no rate from {process.states[i]} to {process.states[j]}. Add it."
        )
    return values


def _nested(item: Item, axes: list[tuple[str, ...]]) -> list[float]:
    """Rates keyed by each parent's state in turn. A number holds for all states below it."""
    if not axes or not isinstance(item.value, dict):
        return [_rate(item)] * math.prod(map(len, axes))
    entries = item.mapping(axes[0], axes[0])
    return [rate for state in axes[0] for rate in _nested(entries[state], axes[1:])]


def _additive(process: Process, item: Item) -> list[float]:
    if not isinstance(item.value, dict):
        return [_rate(item)] + [0.0] * (len(process.terms) - 1)
    entries, parents = item.mapping(("leak", "causes"), ["leak"]), dict(process.parents.values())
    causes = entries["causes"].mapping(parents) if "causes" in entries else {}
    rates = [_rate(entries["leak"])]
    for name, states in parents.items():
        own = causes[name].mapping(states[1:]) if name in causes else {}
        rates += [_rate(own[state]) if state in own else 0 for state in states[1:]]
    return rates


def _rate(item: Item) -> float:
    if not 0 <= (rate := item.number()) <= 1e15:
        raise item.error(f"this rate is {item.value}. Write a number, 0 or more.")
    return rate


def _with_fit(process: Process, item: Item) -> Process:
    entries = item.mapping(_STORED_KEYS, ("definition", "initial"))
    if entries["definition"].text() != fingerprint(process):
        raise item.error(f"{process.name} was edited after the fit. Undo the edit. Or: {REFIT}")
    if process.pieces == AUTO:
        process = replace(
            process, cuts=_cuts(item.mapping(required=["pieces"])["pieces"]), values=None
        )
    if process.covariates:
        process = _with_effects(process, item)
    return _with_numbers(process, item)


def _with_effects(process: Process, item: Item) -> Process:
    entries, covariates = item.mapping(required=("covariates", "log_hazard_ratios")), []
    names, keys = [each.name for each in process.covariates], ("levels", "means", "sds")
    for name in names:
        own = entries["covariates"].mapping(names, names)[name].mapping(keys, keys)
        covariates.append(
            new := Covariate(
                name, own["levels"].texts(), own["means"].numbers(), own["sds"].numbers()
            )
        )
        shares = not new.levels or (
            len(new.levels) > 1 and min([1 - sum(new.means), *new.means]) >= 0
        )
        if not (len(new.terms) == len(new.means) == len(new.sds) and min(new.sds) > 0 and shares):
            raise own["means"].error(f"this covariate is damaged. {REFIT}")
    process = replace(process, covariates=tuple(covariates))
    terms = process.covariate_terms
    effects, stored = (
        np.zeros((len(terms), *process.allowed.shape)),
        entries["log_hazard_ratios"].mapping(terms, terms),
    )
    for own_effects, term in zip(effects, terms, strict=True):
        if len(numbers := stored[term].numbers()) != process.allowed.sum():
            raise stored[term].error(f"these hazard ratios are damaged. {REFIT}")
        own_effects[process.allowed] = numbers
    return replace(process, effects=effects)
