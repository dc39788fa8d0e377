"""Keep out of a model the scores that fewer than three patients of a class had."""

from __future__ import annotations

from itertools import product

import numpy as np

from bnkit.errors import listing
from bnkit.learning.class_sizes import class_sizes, score_families
from bnkit.learning.objective import Objective
from bnkit.network.evidence.records import Records
from bnkit.network.layout import Layout

_FEWEST = 3  # patients behind a class's mean; with fewer, it would give their scores away
WITHHELD = "Fewer than three cases lie behind"
_SMALL = 20  # cases in a class, from which no replicate shrinks it to one or two


def without_lone_scores(layout: Layout, records: Records) -> tuple[Records, list[str]]:
    """The records without scores that under three patients of a recorded class had, and a doubt."""
    hidden, lacking = dict[str, np.ndarray](), []
    weights = np.maximum(records.weights, records.sampled * (records.weights >= 1))
    for _, family in score_families(layout):
        for parent, name in product(
            *([layout.nodes[v].name for v in own] for own in (family.scope, family.scores))
        ):
            if (states := records.states.get(parent)) is None:
                continue
            seen = (states >= 0) & (name in records and records.seen(name))
            counts = np.bincount(states[seen], weights[seen], len(layout.levels(parent)))
            few = counts < _FEWEST - 0.01
            if (rows := few[states] & seen).any():
                hidden[name] = rows | hidden.get(name, False)
            if few.any():
                lacking.append(f"{name} for {parent} = {layout.levels(parent)[few.argmax()]}")
    doubt = (
        f"Fewer than three cases had {listing(lacking, most=4)}. Such values are left out, to keep "
        "them private, and the model can only guess what that score says about that state."
    )
    return records.hiding(hidden) if hidden else records, [doubt] * bool(lacking)


def without_lone_classes(
    layout: Layout, objective: Objective, points: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """A fit and its replicates, with no mean that under three patients of a latent class gave.

    Such a mean, and its spread, become those of the other classes together. The list is a doubt.
    """
    found, lacking = points.copy(), dict[str, None]()
    for place, family in score_families(layout) if objective.evidence else ():
        if not any(layout.nodes[v].latent for v in family.scope):
            continue
        for number, point in enumerate(points):
            sizes = class_sizes(layout, place, point, objective)
            few = (sizes.effective < _FEWEST - 0.1) & (sizes.squares > 0)
            if few.any():
                family.withhold(found[number, None], few, sizes.counts)
            if number == 0:
                givens = list(family.givens(family.head))
                lacking |= {givens[row]: None for row in np.flatnonzero(few.any(axis=1))}
                if sizes.effective.min() > _SMALL:
                    break
    doubt = (
        f"{WITHHELD} some scores of {listing(list(lacking), most=4)}. To keep them private, the "
        "model has the other cases' means and spreads there. Try fewer classes."
    )
    return points if (found == points).all() else layout.tabulated(found), [doubt] * bool(lacking)
