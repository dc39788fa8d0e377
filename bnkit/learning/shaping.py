"""The scales of the scores that are read by their densities: a shape before EM, and cuts after."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bnkit.discretize import ties
from bnkit.discretize.continuous import Continuous
from bnkit.discretize.crossings import Classes, with_cuts
from bnkit.discretize.sample import Sample
from bnkit.discretize.shape import EXPONENTS, TAILS, fit_shape, outlined
from bnkit.discretize.spec import Score
from bnkit.engine.batch import Batch, Column
from bnkit.families.node import Node
from bnkit.families.prior import DEFAULT_PRIOR
from bnkit.learning.class_sizes import score_families
from bnkit.learning.driver import SHAPED, refine
from bnkit.learning.objective import Objective
from bnkit.learning.withholding import without_lone_scores
from bnkit.network.evidence.encoding import encode, evidence_of
from bnkit.network.evidence.records import Records
from bnkit.network.layout import Layout

SHAPING_ROWS = 3000  # a larger table's shapes are chosen on a sample
_FEWEST_VALUES = 7  # with fewer, each value is a state of its own
_MOST_STEPS = 100  # in the range of a count
MOST_ROUNDED = 5  # scores of a domain, whose intervals cost the cube of their number
_ROUNDS = 3  # of finding classes and then shapes, at most
_STARTS = 6  # in each round


def outline(network: Layout, node: Node, records: Records) -> Continuous | None:
    """A score's scale before its classes are known, or None if a table reads it better."""
    assert node.score
    if not network.is_read_as_it_is(node) or node.name not in records:
        return None
    scores = records.numbers(node.name)
    used = ~np.isnan(scores + sum(records.scores[name] for name in node.score.adjust))
    used &= records.weights > 0
    if not used.any() or np.ptp(scores[used]) < 1e-100:
        return None
    sample = Sample.of(scores[used], records.weights[used])
    head = _head(network, node.name)
    rest = sample.without(ties.piled_ends(sample))
    is_count, is_even = ties.is_count(rest), np.ptp(sample.values) < _MOST_STEPS * sample.step
    if head.is_correlated or node.family != "table" or node.score.adjust:
        # Under a latent node, ties that are read as exact values would pass for classes.
        hidden = any(network[parent].latent for parent in head.parents)
        rounded = hidden and is_count and is_even and not node.score.adjust
        family = "correlated" if head.is_correlated else "normal"
        scale = outlined(sample, node.score, family, rounded, hidden or not head.is_correlated)
        is_wide = sum(head.name in each.parents for each in network.nodes) > MOST_ROUNDED
        return replace(scale, rounded=False) if is_wide else scale
    # Among many finely recorded values, one that is heavily tied is a code of some kind.
    if len(sample.values) < _FEWEST_VALUES or (is_count and not is_even):
        return None
    return outlined(sample, node.score, "normal", is_count)


def shaped(layout: Layout, records: Records) -> Layout:
    """The layout with each score's axis and tails, as they are within the classes above it.

    Where those are latent, a few quick fits find them, in turn with the shapes.
    """
    if not layout.continuous:
        return layout
    rng = np.random.default_rng(0)
    if len(records) > SHAPING_ROWS:
        records = records.cases_at(sample_marks(records.weights.sum()))
    records = without_lone_scores(layout, records)[0]  # or an axis's centre would give them away
    weights = records.effective_weights
    scopes = {name: _scope(layout, name) for name in layout.continuous}
    classes = {scope: _recorded(layout, scope, records) for scope in set(scopes.values())}
    hidden = [
        scope
        for scope in sorted(classes)
        if any(layout.nodes[v].name not in records.states for v in scope)
    ]
    heads = {_head(layout, name) for name in scopes}
    chosen = any(head.latent or not head.options.keys() >= {"axis", "tails"} for head in heads)
    for round_ in range(1 + _ROUNDS * bool(hidden and chosen)):
        if round_:
            classes |= _found(layout, records, hidden, rng)
        before = layout.continuous
        own = {name: classes[scope] * weights[:, None] for name, scope in scopes.items()}
        scales = dict(_shapes(layout, records, own))
        layout = layout.laid_out(replace(layout.scaling, scales={**layout.scales, **scales}))
        if round_ and all(_kind(scales[name]) == _kind(before[name]) for name in scales):
            break
    return layout


def sample_marks(weight: float) -> np.ndarray:
    """Where, in the running total of a large table's weights, its sample for `shaped` lies."""
    return np.sort(np.random.default_rng(0).random(SHAPING_ROWS)) * weight


def _scope(layout: Layout, name: str) -> tuple[int, ...]:
    return layout.structure.parents[layout.numbers[_head(layout, name).name]]


def _head(layout: Layout, name: str) -> Node:
    parent = layout[layout[name].parents[0]]
    return parent if parent.is_correlated else layout[name]


def _kind(scale: Continuous) -> tuple[object, ...]:
    return scale.axis.name, scale.tails


def _recorded(layout: Layout, scope: tuple[int, ...], records: Records) -> np.ndarray:
    """Each row's class by its recorded parents alone. A blank counts as a state."""
    keys = np.zeros(len(records), int)
    for node in (layout.nodes[v] for v in scope):
        keys = keys * (len(node.states) + 1) + records.states.get(node.name, -1) + 1
    distinct, places = np.unique(keys, return_inverse=True)
    return np.eye(len(distinct))[places]


def _found(
    layout: Layout, records: Records, scopes: list[tuple[int, ...]], rng: np.random.Generator
) -> dict[tuple[int, ...], np.ndarray]:
    """Each row's share in each combination of some nodes' states, after a quick fit."""
    evidence = evidence_of(layout, records, encode(layout, records, densities=False))
    objective = Objective.of(layout, layout.prior(DEFAULT_PRIOR), evidence)
    starts = objective.starts(_STARTS, rng)
    with np.errstate(invalid="ignore"):  # an impossible case is reported by the fit itself
        runs = refine(objective, starts, SHAPED, parallel=len(records) >= SHAPING_ROWS)
    point = objective.settled(max(runs, key=lambda run: run.objective).point)[None]
    return {
        scope: np.nan_to_num(
            evidence.batch(layout, scope, objective.families).posteriors(point), nan=1e-9
        )
        for scope in scopes
    }


def _shapes(
    layout: Layout, records: Records, classes: dict[str, np.ndarray]
) -> Iterator[tuple[str, Continuous]]:
    """A domain's scores share their tails: the kind nearest to the mean of their own."""
    groups: dict[Node, dict[str, Continuous]] = {}
    for name, scale in layout.continuous.items():
        head, scores = _head(layout, name), records.numbers(name)
        covariates = {other: records.scores[other] for other in layout[name].covariates}
        used = ~np.isnan(scores + sum(covariates.values())) & (classes[name].sum(axis=1) > 0)
        asked = head.options.get("tails")
        tails = (math.inf if asked == "normal" else float(asked),) if asked else TAILS
        if not used.any() or np.ptp(scores[used]) == 0:  # a sample may miss a rare test
            scale = replace(scale, tails=tails[0])
        else:
            low, high = (end[used] for end in records.bounds(name))
            own = {other: values[used] for other, values in covariates.items()}
            exponents = EXPONENTS[: 1 if head.options.get("axis") else None]
            scale = fit_shape(
                scale, scores[used], (low, high), classes[name][used], own, exponents, tails
            )
        groups.setdefault(head, {})[name] = scale
    for head, scales in groups.items():
        common = shared_tails(scales.values())
        for name, scale in scales.items():
            yield name, scale if "tails" in head.options else replace(scale, tails=common)


def shared_tails(scales: Iterable[Continuous]) -> float:
    heaviness = np.mean([1 / scale.tails for scale in scales])
    return min(TAILS, key=lambda tails: abs(1 / tails - heaviness))


def score_classes(layout: Layout, points: np.ndarray) -> dict[str, Classes]:
    """Each score's mixture over the states of its first parent, or its domain's."""
    found = {}
    for _, family in score_families(layout):
        states = np.indices(family.shape).reshape(len(family.shape), -1)
        columns = dict(zip(family.scope, map(Column.of_states, states, family.shape), strict=True))
        batch = Batch(layout.structure, columns, states.shape[1])
        for v, classes in family.classes(points, np.exp(batch.log_evidence(points))).items():
            found[layout.nodes[v].name] = classes
    return found


def with_class_cuts(layout: Layout, points: np.ndarray) -> Layout:
    """The layout with cuts where the classes cross. `points` are the main fit, then replicates."""
    scales = {
        name: with_cuts(layout.continuous[name], layout[name].score or Score(), classes)
        for name, classes in score_classes(layout, points).items()
    }
    return layout.laid_out(replace(layout.scaling, scales=layout.scales | scales))
