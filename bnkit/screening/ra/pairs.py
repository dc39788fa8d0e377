"""Pairs of predictors that tell of the outcome together, though one says nothing alone.

A search that adds one predictor at a time has no reason to take the first step towards them.
"""

from math import log

import numpy as np

from bnkit.screening.ra.contingency import Sample

MAX_PAIRED_STATES = 600  # of all the predictors; with more, the pairs cost more than the search
_MOST = 5  # pairs, each of which is one more fit for each kept model at each level
_ROWS = 4096  # that are laid out at once


def can_pair(sample: Sample) -> bool:
    return sum(sample.sizes[:-1]) <= MAX_PAIRED_STATES


def hidden_pairs(sample: Sample) -> list[tuple[int, int]]:
    """The best by ΔBIC of the pairs that beat their members, one of which fails alone."""
    if not can_pair(sample):
        return []
    sizes = np.array(sample.sizes[:-1])
    df = np.outer(sizes, sizes)
    np.fill_diagonal(df, sizes)
    bic = _likelihood_ratios(sample) - (df - 1) * (sample.sizes[-1] - 1) * log(sample.n)
    alone = bic.diagonal().clip(0)
    margins = np.triu(bic - alone - alone[:, None], 1) * (np.outer(alone, alone) == 0)
    firsts, seconds = (margins > 0).nonzero()
    best = np.argsort(-margins[firsts, seconds], kind="stable")[:_MOST]
    return list(zip(firsts[best].tolist(), seconds[best].tolist(), strict=True))


def _likelihood_ratios(sample: Sample) -> np.ndarray:
    """Of the outcome given each two predictors, and on the diagonal given one."""
    sizes = sample.sizes[:-1]
    starts, owners = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    states = np.arange(len(owners)) - starts[owners]
    totals, cells = np.zeros((2, len(owners), len(owners)))
    for counts in sample.counts.T:
        table, seen = np.zeros_like(totals), counts.nonzero()[0]
        for rows in np.split(seen, range(_ROWS, len(seen), _ROWS)):
            held = (sample.codes[:, rows][owners] == states[:, None]) * np.sqrt(counts[rows])
            table += held @ held.T
        totals += table
        cells += _x_log_x(table)
    heights = np.add.reduceat(np.add.reduceat(cells - _x_log_x(totals), starts), starts, axis=1)
    return 2 * (heights - _x_log_x(sample.counts.sum(axis=0)).sum() + sample.n * log(sample.n))


def _x_log_x(counts: np.ndarray) -> np.ndarray:
    return counts * np.log(counts + 1e-300)
