"""A weighted sample that stands for a large table, so that its doubt is the table's own.

Each case is drawn with a known chance and weighs the inverse of it (Horvitz and Thompson, 1952).
Rare states, rare tests and rare combinations of recorded parents get a greater chance, since an
even sample of a registry would hardly hold them.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from bnkit.families.prior import DEFAULT_PRIOR
from bnkit.network.evidence.records import Records, joined
from bnkit.network.layout import Layout

_ENOUGH = 400  # cases of one kind, which tell a spread to within a twentieth
_OWN_STREAM = 1952  # or the draws could be the very ones from which a table was simulated

Names = tuple[str, ...]
# Calls a function on each part of a table, with that part's item of any further lists.
Over = Callable[..., list[Any]]


class Miniature(NamedTuple):
    records: Records
    # Counts for the tables around latent nodes: half a drawn case in each cell. Without them the
    # sample's optimum may lie at a zero that the table's does not, where nothing varies.
    steadying: np.ndarray


def miniature_of(layout: Layout, over: Over, size: int, seed: int) -> Miniature:
    """About `size` cases, and at most as many again for what is rare."""
    lengths, weights, parts = zip(*over(partial(_counts, layout)), strict=True)
    even = min(size / sum(weights), 1.0)
    counts = {names: np.sum([part[names] for part in parts], 0) for names in parts[0]}
    n_rare = sum(int(((own > 0) & (own * even < _ENOUGH)).sum()) for own in counts.values())
    least = min(_ENOUGH, size / max(n_rare, 1))
    chances = {names: np.maximum(least / own.clip(1e-9), even) for names, own in counts.items()}
    rare = {
        names: own for names, own in chances.items() if (own * (counts[names] > 0) > even).any()
    }
    firsts = [*accumulate(lengths[:-1], initial=0)]
    records = joined(over(partial(_drawn, even, rare, seed), firsts))
    structure, steadying = layout.structure, np.zeros(layout.structure.n_cells)
    for v, node in enumerate(layout.nodes):
        if any(layout.nodes[u].latent for u in structure.family(v)):
            own = np.minimum(chances.get((node.name,), even), 1)
            structure.table(steadying, v)[:] = DEFAULT_PRIOR * (1 / own - 1)
    return Miniature(records, steadying)


def _counts(layout: Layout, records: Records) -> tuple[int, float, dict[Names, np.ndarray]]:
    """The rows, the cases, and the cases in each state of a node, alone and with its parents."""
    counts = {}
    for node in (node for node in layout.nodes if node.name in records):
        above = (layout[name] for name in node.parents)
        parents = (
            n for each in above for n in (each.parents if each.is_correlated else [each.name])
        )
        for names in {(node.name,), (*(n for n in parents if n in records.states), node.name)}:
            shape = [len(layout.levels(n)) if n in records.states else 1 for n in names]
            counts[names] = records.counts(names, shape, records.weights)
    return len(records), float(records.weights.sum()), counts


def _drawn(
    even: float, rare: dict[Names, np.ndarray], seed: int, records: Records, first: int
) -> Records:
    """Whether a row is drawn depends on its place in the table, and not on how that is parted."""
    chances = np.full(len(records), even)
    for names, own in rare.items():
        np.maximum(chances, np.append(own, 0)[records.places_in(names, own.shape)], out=chances)
    chances = np.minimum(chances * records.weights, 1)
    stream = np.random.PCG64([seed, _OWN_STREAM]).advance(first)
    draws = np.random.Generator(stream).random(len(records))
    taken, chances = records.take(np.flatnonzero(draws < chances)), chances[draws < chances]
    shares = (1 if taken.shares is None else taken.shares) / chances if taken.sampled else None
    return replace(taken, weights=taken.weights / chances, shares=shares)
