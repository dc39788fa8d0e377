"""Beam search up a lattice of models, from independence."""

from collections.abc import Iterable, Iterator
from math import log

import numpy as np

from bnkit.engine.parallel import checkpoint
from bnkit.screening.ra.contingency import Sample
from bnkit.screening.ra.lattice import Lattice, Node
from bnkit.screening.ra.newton import TIE
from bnkit.screening.ra.relations import Relation, delta_df, is_state_based, joined, nested

# Two fits of one model agree this closely, so models further apart skip the costlier test.
_SAME_LR, _SAME_LR_PER_CASE = 1e-4, 1e-9


def beam_search(lattice: Lattice, width: int, levels: int) -> Iterator[list[Node]]:
    """The models kept at each level above independence, best ΔBIC first.

    The best model that comes of a leap is kept beside the `width` others, for as long as it beats
    them. So it never crowds out one that single steps would have found.
    """
    sample, stepped, leapt = lattice.sample, [Node()], list[Node]()
    for _ in range(levels):
        checkpoint()
        rivals = [child for parent in (*stepped, *leapt) for child in lattice.leaps(parent)]
        rivals += _distinct(_children(lattice, leapt, 1), 1, sample)
        stepped = _distinct(_children(lattice, stepped, width), width, sample)
        if not stepped:
            return
        best = max(rivals, key=lambda node: node.delta_bic(sample.n), default=stepped[0])
        leapt = [best] * (best.delta_bic(sample.n) > stepped[0].delta_bic(sample.n) + _SAME_LR)
        yield leapt + stepped


def _distinct(children: Iterable[Node], width: int, sample: Sample) -> list[Node]:
    kept: list[Node] = []
    for child in children:
        if not any(_equivalent(child, other, sample) for other in kept):
            kept.append(child)
            if len(kept) == width:
                break
    return kept


def _children(lattice: Lattice, parents: list[Node], width: int) -> Iterator[Node]:
    """The extensions of all the parents in falling order of ΔBIC, with repeats."""
    sample, leaders = lattice.sample, np.full(width, -np.inf)
    price = log(sample.n)
    pool: list[tuple[int, int, Node, Relation, int, float]] = []
    for parent in parents:
        relations, df, gains = lattice.steps(parent, leaders)
        bic = parent.delta_bic(sample.n)
        for index in np.isfinite(gains).nonzero()[0].tolist():
            gain = max(float(gains[index]), 0.0)
            score = round((bic + gain - df[index] * price) / TIE)
            pool.append((-score, len(pool), parent, relations[index], df[index], gain))
    for _, _, parent, relation, added, gain in sorted(pool):
        child = Node(joined(parent.model, relation), parent.df + added, parent.lr + gain)
        idle = gain < 2 * TIE and is_state_based(child.model)
        if not idle or delta_df(child.model, sample) == child.df:
            yield child


def _equivalent(one: Node, other: Node, sample: Sample) -> bool:
    alike = one.df == other.df and abs(one.lr - other.lr) < _SAME_LR + _SAME_LR_PER_CASE * sample.n
    return alike and nested(one.model, other.model, other.df, sample)
