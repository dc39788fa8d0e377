"""Stand-ins for scores that are only known to lie beyond a limit, as with <5.

Settings are ranked on single values. Piled up at the limit, these would pass for a misfit that the
fit itself, which reads them as intervals, does not have.
"""

import numpy as np
from scipy.special import ndtr, ndtri

_ROUNDS = 12  # of stochastic EM; each closes about half of the gap
_RIDGE = 1.0  # cases, so that a wide table's regression stays regular
_FURTHEST = 6.0  # spreads, past which a tail has no digits left


def drawn_within(
    positions: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    truth: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Positions shaped (cases, scores), each one that has a range drawn anew within it.

    A draw follows the score's regression on the case's class and its other scores.
    """
    found, classes = positions.copy(), np.eye(truth.max() + 1)[truth]
    for j in np.tile(np.flatnonzero((low < high).any(axis=0)), _ROUNDS):
        seen, cut = ~np.isnan(found[:, j]), low[:, j] < high[:, j]
        others = np.delete(np.nan_to_num(found - np.nanmean(found, axis=0)), j, axis=1)
        terms = np.hstack([classes, others])
        products = terms[seen].T @ terms[seen] + _RIDGE * np.eye(terms.shape[1])
        means = terms @ np.linalg.solve(products, terms[seen].T @ found[seen, j])
        spare = max(seen.sum() - terms.shape[1], seen.sum() / 4)
        sd = np.sqrt(np.square(found[seen, j] - means[seen]).sum() / spare) + 1e-9
        ends = (np.array([low[cut, j], high[cut, j]]) - means[cut]) / sd
        first, last = ndtr(ends.clip(-_FURTHEST, _FURTHEST))
        drawn = means[cut] + sd * ndtri(first + (last - first) * rng.random(len(first)))
        found[cut, j] = drawn.clip(low[cut, j], high[cut, j])
    return found
