"""A fit without the priors that serve prediction alone, for estimates about the population.

`shrink` and `pool` trade bias for steadier diagnoses. An interval around such an estimate would
be narrow, and in the wrong place.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnkit.families.node import Node
from bnkit.learning.driver import refine
from bnkit.learning.objective import Objective
from bnkit.learning.sparse import backed_off
from bnkit.learning.withholding import without_lone_classes
from bnkit.network.layout import Layout

_TRACE = 1  # case, which keeps a covariance regular in a class with fewer cases than scores


class Estimate(NamedTuple):
    """A point, with the problem that it solves and that problem's miniature."""

    point: np.ndarray
    objective: Objective
    miniature: Objective


def tempered(layout: Layout) -> dict[int, Node]:
    """The nodes that are tempered, as they would be without that.

    Under a latent parent these priors stay, since they keep a class from closing on a few cases.
    """
    found = {}
    for v, node in enumerate(layout.nodes):
        if any(layout[name].latent for name in node.parents):
            continue
        keys = ("pool", "shrink") if node.is_correlated else node.options.keys() & {"pool"}
        traces = {
            key: _TRACE for key in keys if node.options.get(key, _TRACE + 1) not in (0, "all")
        }
        if node.shrink or traces:
            found[v] = replace(node, shrink=0, options={**node.options, **traces})
    return found


def untempered(layout: Layout, fit: Estimate) -> Estimate:
    """The same cases' estimate without tempering, or `fit` itself if it has none."""
    objective, nodes = fit.objective, tempered(layout)
    if not (nodes and objective.prior.strength):
        return fit
    plain = replace(
        layout.laid_out(layout.scaling),
        nodes=tuple(nodes.get(v, node) for v, node in enumerate(layout.nodes)),
    )
    counts = objective.batch.expect(fit.point[None], objective.weights).counts[0]
    prior = backed_off(plain, plain.prior(objective.prior.per_cell), counts)

    def freed(own: Objective) -> Objective:
        families = [
            replace(family, nodes={v: nodes.get(v, node) for v, node in family.nodes.items()})
            if family.nodes.keys() & nodes.keys()
            else family
            for family in own.families
        ]
        steadying = own.prior.counts - objective.prior.counts
        return replace(own, families=families).under(
            replace(prior, counts=prior.counts + steadying)
        )

    whole = freed(objective)
    point = whole.settled(refine(whole, fit.point[None])[0].point)
    point = without_lone_classes(layout, whole, point[None])[0][0]
    return Estimate(point, whole, whole if fit.miniature is objective else freed(fit.miniature))
