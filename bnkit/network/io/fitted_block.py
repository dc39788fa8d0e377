"""The `fitted:` block of a model file, read and written."""

import base64
import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np

from bnkit.discretize.axis import Axis, Power, Trend
from bnkit.discretize.continuous import Continuous
from bnkit.discretize.mixture import Mixture
from bnkit.discretize.scale import Banded, Graded, Scale
from bnkit.document import Item
from bnkit.families.node import Node, check_table, frozen
from bnkit.families.written import read_table, table_data
from bnkit.network.layout import Layout, Scaling
from bnkit.network.model import Fitted, Model, Summary
from bnkit.network.origin import origin_data, read_origin

_REFIT = "Fit the model again (bnkit fit), or remove the 'fitted:' block."
_VALUE_KEYS = ("estimates", "estimates_checksum", "values")
_NODE_KEYS = ("definition", "scale", "table", "checksum", "replicates", "worth")
_ALL_KEYS = (*_NODE_KEYS, *_VALUE_KEYS, "values_checksum")
_SCALE_KEYS = ("cuts", "methods", "bands", "components", "step")
_TREND_KEYS = ("mean", "sd", "low", "high", "step", "slope", "curve")
_OWN_KEYS = (  # of each kind of scale
    ("marks", "family", "power", "cut_intervals", "span"),
    ("mixture", "anchors"),
    ("values", "counts"),
)
_LEAST = 1e-150  # of a spread or a step, whose square must still be a number
_MIXTURE_KEYS = ("weights", "means", "sds")


def fitted_data(network: Model) -> dict[str, Any]:
    """The block as plain data."""
    fitted = network.fitted or Fitted()
    nodes: dict[str, Any] = {}
    learned = {*fitted.tables, *fitted.values}
    fitted_parents = {p for n in network.nodes if n.name in learned for p in n.parents}
    for node in network.nodes:
        entry: dict[str, Any] = {}
        if node.name in fitted.scales:
            entry["scale"] = scale_data(fitted.scales[node.name])
        if node.name in fitted.tables:
            axes = [network.levels(name) for name in (*node.parents, node.name)]
            entry["table"] = table_data(fitted.tables[node.name], axes)
        if node.name in fitted.replicates:
            entry["checksum"] = _checksum(_digits(fitted.tables[node.name].flat))
            entry["replicates"] = packed(fitted.replicates[node.name])
        if node.name in fitted.values:
            v = network.number(node.name)
            entry["estimates"] = network.family_of[v].describe(v, network.points[0])
            entry["estimates_checksum"] = _checksum(_digits(_numbers_in(entry["estimates"])))
            entry["values"] = packed(fitted.values[node.name])
            entry["values_checksum"] = _checksum(entry["values"].split())
        if node.name in fitted.worth:
            entry["worth"] = packed(fitted.worth[node.name])
        if entry or node.name in fitted_parents:
            nodes[node.name] = {"definition": fingerprint(node, network), **entry}
    summary = fitted.summary and asdict(fitted.summary)
    unseen = [
        {"nodes": names, "places": np.flatnonzero(mask).tolist()}
        for names, mask in fitted.unseen.items()
    ]
    covariates = _trends_data(fitted.covariates.values())
    parts = {
        "summary": summary,
        "covariates": covariates,
        "units": dict(fitted.units),
        "nodes": nodes,
        "unseen": unseen,
        "origin": fitted.origin and origin_data(fitted.origin),
    }
    # The count comes last, so that a file that was cut short is noticed.
    return {key: part for key, part in parts.items() if part} | {"n_nodes": len(nodes)}


def read_fitted(item: Item, network: Layout) -> Fitted:
    entries = item.mapping(
        ("summary", "covariates", "units", "nodes", "unseen", "origin", "n_nodes")
    )
    items = entries["nodes"].mapping() if "nodes" in entries else {}
    if "n_nodes" not in entries or entries["n_nodes"].number() != len(items):
        raise item.error(f"the fitted block is incomplete, as if the file was cut short. {_REFIT}")
    nodes = {}
    for name, entry in items.items():
        nodes[name] = entry.mapping(_ALL_KEYS, ["definition"])
        if name not in network:
            raise entry.error(f"{name} was fitted, but is not among the nodes. {_REFIT}")
        if nodes[name]["definition"].text() != fingerprint(network[name], network):
            raise entry.error(f"{name} was edited after the fit. Undo the edit. Or: {_REFIT}")
        if "scale" in nodes[name] and not network[name].score:
            raise entry.error(f"the fitted block of {name} is damaged. {_REFIT}")
    scales = {name: read_scale(node["scale"]) for name, node in nodes.items() if "scale" in node}
    for name, scale in scales.items():
        above = network[name].parents
        key = "correlated" if any(network[p].is_correlated for p in above) else "normal"
        if not {trend.name for trend in scale.axis.trends} <= set(network.covariates) or (
            scale.family and (scale.family != key or not above)
        ):
            raise nodes[name]["scale"].error(f"the scale of {name} is damaged. {_REFIT}")
    covariates = _trends(entries.get("covariates"))
    if not all(
        min(t.sd, t.step) > _LEAST and -1e101 < t.low < t.mean < t.high < 1e101
        for t in covariates.values()
    ):
        raise entries["covariates"].error(f"these covariates are damaged. {_REFIT}")
    scaled = network.laid_out(Scaling(scales, covariates=covariates))
    tables, replicates = {}, {}
    for name, node in nodes.items():
        if "table" in node:
            family = (*network[name].parents, name)
            if not all(map(scaled.levels, family)):
                raise items[name].error(f"the fitted block of {name} is damaged. {_REFIT}")
            axes = [scaled.levels(member) for member in family]
            tables[name] = frozen(read_table(node["table"], family, axes))
            check_table(name, tables[name], axes, "fitted", "nodes", name, "table")
            if "replicates" in node:
                replicates[name] = _replicates(name, node, tables[name])
    if len({len(stack) for stack in replicates.values()}) > 1:
        raise item.error(f"the nodes have different numbers of replicates. {_REFIT}")
    summary = _summary(entries["summary"]) if "summary" in entries else None
    unseen = entries["unseen"].items() if "unseen" in entries else ()
    n_sets = 1 + max(map(len, replicates.values()), default=0) if tables else None
    values = {
        name: _values(items[name], scaled, n_sets) for name in nodes if "values" in nodes[name]
    }
    for v, own in scaled.family_of.items() if all(map(scaled.levels, scaled.numbers)) else ():
        name, span = network.nodes[v].name, own.spans[v]
        if name in nodes and name not in values and span.stop > span.start:
            raise items[name].error(f"the fitted block of {name} is damaged. {_REFIT}")
    found = tables, replicates, summary, dict(_unseen(each, scaled) for each in unseen), values
    named = entries["units"].mapping() if "units" in entries else {}
    units = {name: unit.text() for name, unit in named.items()}
    origin = read_origin(entries["origin"], scaled) if "origin" in entries else None
    worth = {name: unpacked(node["worth"]) for name, node in nodes.items() if "worth" in node}
    return Fitted(scales, *found, origin, worth, covariates=covariates, units=units)


def _values(item: Item, layout: Layout, n_sets: int | None) -> np.ndarray:
    """A node's own values. The estimates beside them are for reading, and must be as written."""
    entries, v = item.mapping(required=_VALUE_KEYS), layout.number(item.key)
    if entries["estimates_checksum"].text() != _checksum(
        _digits(_numbers_in(entries["estimates"]))
    ):
        raise entries["estimates"].error(f"these were edited. Undo the edit. Or: {_REFIT}")
    span, values = layout.family_of[v].spans[v], unpacked(entries["values"])
    known = layout.scaling.covariates.keys() >= set(layout.nodes[v].options.get("covariates", ()))
    known &= layout.trends.keys() >= set(layout.nodes[v].covariates)
    if "values_checksum" in entries:
        known &= entries["values_checksum"].text() == _checksum(entries["values"].text().split())
    n_sets = n_sets or max(values.size // max(span.stop - span.start, 1), 1)
    if not (
        known and values.size == n_sets * (span.stop - span.start) and np.isfinite(values).all()
    ):
        raise entries["values"].error(f"these values are damaged. {_REFIT}")
    return values.reshape(n_sets, -1)


def _numbers_in(data: Any) -> Iterator[float]:
    """The numbers in nested lists and mappings, as plain data or as they were read."""
    value = data.value if isinstance(data, Item) else data
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _numbers_in(part)
    else:
        yield data.number() if isinstance(data, Item) else data


def packed(numbers: np.ndarray) -> str:
    """Little-endian doubles in base64, in row-major order."""
    return base64.encodebytes(numbers.astype("<f8").tobytes()).decode()


def unpacked(item: Item) -> np.ndarray:
    try:
        return np.frombuffer(base64.b64decode(item.text()), "<f8")
    except ValueError:
        return np.empty(0)


def _unseen(item: Item, network: Layout) -> tuple[tuple[str, ...], np.ndarray]:
    entries = item.mapping(("nodes", "places"), ("nodes", "places"))
    names = entries["nodes"].texts()
    if not any(names in (node.parents, (node.name,)) for node in network.nodes):
        raise item.error(f"this list is damaged. {_REFIT}")
    mask = np.zeros([len(network.levels(name)) for name in names], bool)
    mask.flat[[place.whole(0, mask.size - 1) for place in entries["places"].items()]] = True
    return names, mask


def fingerprint(node: Node, network: Layout) -> str:
    """A checksum of all in a node's definition that its fit depends on. Part of format 1."""
    words: list[object] = [*node.states, "|", *node.parents, "|", node.latent, node.fixed]
    if node.table is not None:
        words += _digits([*np.ravel(node.strength).tolist(), *node.table.flat])
    words += [word for name, own in node.anchor.items() for word in (name, *own.items())]
    words += _digits([node.shrink] if node.shrink else [])
    words += [node.tied] if node.tied else []
    if node.family != "table":
        words += [node.family, *node.options.items()]
    if node.is_correlated:  # its values are in the order of its scores
        words += [each.name for each in network.nodes if node.name in each.parents]
    if score := node.score:
        words += [network.hard_cuts, score.levels, score.optimal, *score.names, "|"]
        words += [*_digits(score.cuts), "|", *score.adjust]
    return _checksum(words)


def _digits(numbers: Iterable[float]) -> list[str]:
    return [f"{number:.9g}" for number in numbers]


def _checksum(words: Iterable[object]) -> str:
    text = "\n".join(map(str, words))
    return f"crc-{zlib.crc32(text.encode()):08x}"


def _replicates(name: str, entries: dict[str, Item], table: np.ndarray) -> np.ndarray:
    item, shape = entries["replicates"], table.shape
    if "checksum" not in entries or entries["checksum"].text() != _checksum(_digits(table.flat)):
        raise entries["table"].error(
            f"the fitted table of {name} was edited, but its replicates cannot be. Undo the edit, "
            "or write the table under 'nodes:' with 'fixed: true' and fit again."
        )
    numbers = unpacked(item)
    stack = numbers[: 0 if numbers.size % table.size else None].reshape(-1, *shape)
    in_range = stack.size and ((stack >= 0) & (stack <= 1)).all()
    if not (in_range and np.abs(stack.sum(axis=-1) - 1).max() < 1e-9):
        raise item.error(f"these replicates are damaged. {_REFIT}")
    return stack


def _summary(item: Item) -> Summary:
    keys = Summary.__dataclass_fields__
    entries = item.mapping(keys, keys)
    rows = entries["rows"].number()
    if not 0 < rows < 2**62:
        raise entries["rows"].error(f"rows must be a number of cases. {_REFIT}")
    return Summary(
        rows=int(rows) if rows.is_integer() else rows,
        log_likelihood=entries["log_likelihood"].number(),
        n_parameters=entries["n_parameters"].whole(0, 10**9),
        converged=entries["converged"].truth(),
        prior=entries["prior"].number(),
        notes=entries["notes"].texts(),
    )


def scale_data(scale: Scale) -> dict[str, Any]:
    data = asdict(scale)
    axis = data.pop("axis")
    data["cut_intervals"] = scale.cut_intervals if scale.family else None
    axis["trends"] = _trends_data(scale.axis.trends) or None
    absent = (None, "", math.inf, -math.inf)
    return {key: value for key, value in (data | axis).items() if value not in absent}


def read_scale(item: Item) -> Scale:
    own = next((keys for keys in _OWN_KEYS if keys[0] in item.mapping()), _OWN_KEYS[-1])
    required, limits = (*_SCALE_KEYS, *own), ("tails", "floor", "ceiling") * ("marks" in own)
    entries = item.mapping((*required, *limits, "rounded", "span", "log_shift", "trends"), required)
    common: dict[str, Any] = {
        "cuts": entries["cuts"].numbers(),
        "methods": entries["methods"].texts(),
        "bands": entries["bands"].texts(),
        "components": entries["components"].whole(1, 100),
        "step": entries["step"].number(),
        "span": entries["span"].numbers() if "span" in entries else None,
        "axis": Axis(
            entries["log_shift"].number() if "log_shift" in entries else None,
            tuple(_trends(entries.get("trends")).values()),
            _power(entries["power"]) if "power" in entries else None,
        ),
    }
    scale: Scale
    if "marks" in own:
        common |= {key: entries[key].number() for key in limits if key in entries}
        scale = Continuous(
            family=entries["family"].text(),
            rounded="rounded" in entries and entries["rounded"].truth(),
            marks=entries["marks"].numbers(),
            cut_intervals=tuple(pair.numbers() for pair in entries["cut_intervals"].items()),
            **common,
        )
    elif "mixture" in own:
        parts = entries["mixture"].mapping(_MIXTURE_KEYS, _MIXTURE_KEYS)
        mixture = Mixture(*(parts[key].numbers() for key in _MIXTURE_KEYS))
        anchors = tuple(entry.numbers() for entry in entries["anchors"].items())
        scale = Graded(mixture=mixture, anchors=anchors, **common)
    else:
        values, counts = entries["values"].numbers(), entries["counts"].numbers()
        scale = Banded(values=values, counts=counts, **common)
    if not _is_whole(scale):
        raise item.error(f"this scale is damaged. {_REFIT}")
    return scale


def _power(item: Item) -> Power:
    keys = Power.__dataclass_fields__
    power = Power(**{key: entry.number() for key, entry in item.mapping(keys, keys).items()})
    if not (power.origin < power.low < power.high and power.spread > 0 and abs(power.exponent) < 9):
        raise item.error(f"this scale is damaged. {_REFIT}")
    return power


def _trends_data(trends: Iterable[Trend]) -> dict[str, Any]:
    return {trend.name: {key: getattr(trend, key) for key in _TREND_KEYS} for trend in trends}


def _trends(item: Item | None) -> dict[str, Trend]:
    trends = {}
    for name, own in item.mapping().items() if item else ():
        entries = own.mapping(_TREND_KEYS, _TREND_KEYS)
        trends[name] = Trend(name, *(entries[key].number() for key in _TREND_KEYS))
    return trends


def _is_whole(scale: Scale) -> bool:
    positive = [scale.step, *(trend.step for trend in scale.axis.trends)]
    positive += [trend.sd for trend in scale.axis.trends if trend.low < trend.high]
    rising = [scale.cuts, *((-1e100, t.low, t.mean, t.high, 1e100) for t in scale.axis.trends)]
    rising += [(-1e101, *(scale.span or ()), 1e101)]
    if isinstance(scale, Graded):
        mixture = scale.mixture
        lengths = {len(mixture), len(mixture.means), len(mixture.sds), len(scale.anchors)}
        positive += [*mixture.weights, len(mixture), *map(len, scale.anchors)]
        positive += [sd - _LEAST for sd in mixture.sds]
        positive += [100 - len(scale.levels)]
        rising += [mixture.means, *scale.anchors]
    elif isinstance(scale, Continuous):
        lengths = {2, *map(len, scale.cut_intervals)}
        positive += [scale.tails - 1, len(scale.marks) - 1, 100 - len(scale.marks)]
        positive += [
            set(scale.cuts) <= set(scale.marks),
            len(scale.cut_intervals) in (0, len(scale.cuts)),
        ]
        rising += [scale.marks, (scale.floor, scale.ceiling)]
    elif isinstance(scale, Banded):
        lengths = {len(scale.values), len(scale.counts)}
        positive += scale.counts
    return (
        len(lengths) == 1
        and len(set(scale.bands)) == len(scale.bands) == len(scale.cuts) + 1
        and len(scale.methods) == len(scale.cuts)
        and (scale.span is None or len(scale.span) == 2)
        and min(positive) > 0
        and all(a <= b for numbers in rising for a, b in pairwise(numbers))
    )
