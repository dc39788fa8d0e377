"""Keep out of a model the scores that fewer than three patients of a class had."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from bnkit.errors import listing
from bnkit.learning.class_sizes import class_sizes, score_families
from bnkit.learning.objective import Objective
from bnkit.network.evidence.records import Records
from bnkit.network.layout import Layout
from bnkit.network.model import Fitted
from bnkit.network.network import Network

_FEWEST = 3  # patients behind a class's mean; with fewer, it would give their scores away
WITHHELD = "Fewer than three cases lie behind"
_SMALL = 20  # cases in a class, from which no replicate shrinks it to one or two


Pair = tuple[tuple[str, ...], str]  # recorded parents, and a score


def without_lone_scores(layout: Layout, records: Records) -> tuple[Records, list[str]]:
    """The records without scores that under three patients of a recorded class had, and a doubt."""
    lone, doubts = lone_scores(layout, [recorded_counts(layout, records)])
    return hiding_lone(lone, records), doubts


def recorded_counts(layout: Layout, records: Records) -> dict[Pair, np.ndarray]:
    """The patients who had each score, in each state of its recorded parents.

    Outside a domain each combination of those states has a mean too, and is counted as well.
    """
    counts = dict[Pair, np.ndarray]()
    weights = np.maximum(records.weights, records.sampled * (records.weights >= 1))
    for _, family in score_families(layout):
        recorded = tuple(n for v in family.scope if (n := layout.nodes[v].name) in records.states)
        groups: list[tuple[str, ...]] = [(parent,) for parent in recorded]
        groups += [recorded] * (len(recorded) > 1 and family.head in family.scores)
        for parents in groups:
            shape = [*(len(layout.levels(parent)) for parent in parents), 1]
            for name in (layout.nodes[v].name for v in family.scores):
                counts[parents, name] = records.counts((*parents, name), shape, weights)[..., 0]
    return counts


def lone_scores(
    layout: Layout, parts: list[dict[Pair, np.ndarray]]
) -> tuple[dict[Pair, np.ndarray], list[str]]:
    """From the counts of a table's parts, the states that too few patients had, and a doubt."""
    lone, lacking = {}, []
    for parents, name in parts[0]:
        counts = np.sum([part[parents, name] for part in parts], 0)
        # A combination that no case had takes its mean from its parents' separate effects.
        few = (counts < _FEWEST - 0.01) & ((counts > 0) | (len(parents) == 1))
        if few.any():
            lone[parents, name], first = few, zip(parents, np.argwhere(few)[0], strict=True)
            states = (f"{parent} = {layout.levels(parent)[state]}" for parent, state in first)
            lacking.append(f"{name} for {' with '.join(states)}")
    doubt = (
        f"Fewer than three cases had {listing(lacking, most=4)}. Such values are left out, to keep "
        "them private, and the model can only guess what that score says about that state."
    )
    return lone, [doubt] * bool(lacking)


def hiding_lone(lone: Mapping[Pair, np.ndarray], records: Records) -> Records:
    hidden = dict[str, np.ndarray]()
    for (parents, name), few in lone.items():
        places = records.places_in(parents, few.shape)
        hidden[name] = np.append(few, False)[places] | hidden.get(name, False)
    return records.hiding(hidden) if hidden else records


def has_small_class(layout: Layout, objective: Objective, point: np.ndarray) -> bool:
    """Whether some mean rests on so few of these cases that it might have to be withheld."""
    places = (place for place, _ in score_families(layout))
    return any(class_sizes(layout, n, point, objective).effective.min() <= _SMALL for n in places)


def uninformed(layout: Layout, objective: Objective, point: np.ndarray) -> dict[int, list[str]]:
    """For each score, the classes whose mean no case gave, or whose own is withheld.

    If that is all of them, "" is there too, for what the classes share.
    """
    found = {}
    for place, family in score_families(layout):
        sizes = class_sizes(layout, place, point, objective)
        latent = any(layout.nodes[v].latent for v in family.scope)
        few = (sizes.counts < 1e-9) | (latent & (sizes.effective < _FEWEST - 0.1))
        for v, own in zip(family.scores, few.T, strict=True):
            found[v] = [*compress(family.givens(family.head), own), *[""] * bool(own.all())]
    return found


class Withheld(NamedTuple):
    """A fit and its replicates, fit to be shared."""

    points: np.ndarray
    lone: dict[int, np.ndarray]  # for a score or a domain, the classes whose means were replaced
    doubts: list[str]


def without_lone_classes(
    layout: Layout,
    objective: Objective,
    points: np.ndarray,
    earlier: Mapping[int, np.ndarray] | None = None,
) -> Withheld:
    """Replace each mean that under three patients of a latent class gave.

    Such a mean, and its spread, become those of the other classes together. In an update,
    `earlier` has the cases that each class had before, by score or by domain.
    """
    found, lone, lacking = points.copy(), dict[int, np.ndarray](), dict[str, None]()
    for place, family in score_families(layout):
        if not any(layout.nodes[v].latent for v in family.scope):
            continue
        before = np.zeros((family.n_combinations, len(family.scores)))
        if earlier:
            before += np.transpose([earlier.get(v, earlier[family.head]) for v in family.scores])
        for number, point in enumerate(points):
            sizes = class_sizes(layout, place, point, objective)
            behind = np.maximum(sizes.effective, before)
            few = (behind < _FEWEST - 0.1) & (sizes.squares > 0)
            if few.any():
                family.withhold(found[number, None], few, sizes.counts + before)
            if number == 0:
                if few.any():
                    lone |= {family.head: few.all(axis=1)} | dict(
                        zip(family.scores, few.T, strict=True)
                    )
                lacking |= dict.fromkeys(compress(family.givens(family.head), few.any(axis=1)))
                if behind.min() > _SMALL:
                    break
    doubt = (
        f"{WITHHELD} some scores of {listing(list(lacking), most=4)}. To keep them private, the "
        "model has the other cases' means and spreads there. Try fewer classes."
    )
    found = points if (found == points).all() else layout.tabulated(found)
    return Withheld(found, lone, [doubt] * bool(lacking))


def on_own_axes(model: Network, lone: Collection[int]) -> Network:
    """The same model, with these scores' axes centred and scaled by its classes alone.

    An axis is first centred on the mean of all the cases. From that and the other classes' means,
    a withheld one could be worked back.
    """
    if not (lone and (fitted := model.fitted)):
        return model
    points, scales = model.points.copy(), dict(fitted.scales)
    for family in (family for _, family in score_families(model) if family.head in lone):
        means, sds = family.moments(points)
        centres, spreads = means[0].mean(axis=0), sds[0].mean(axis=0)
        means[:] = (means - centres) / spreads
        family.divide_spreads(points, spreads)
        for (v, scale), centre, spread in zip(family.scores.items(), centres, spreads, strict=True):
            axis = scale.axis.rescaled(float(centre), float(spread))
            scales[model.nodes[v].name] = replace(scale, axis=axis)
    return model.with_fit(replace(fitted, scales=scales, values=Fitted.of(model, points).values))
