"""Find the columns that give the target away, as a billing code or a treatment does."""

from itertools import pairwise

import numpy as np
import scipy

from bnkit.errors import listing
from bnkit.network.evidence.records import Records
from bnkit.network.network import Network

_MOST_ERRORS = 0.03  # the mean of the two error rates; very few honest tests do better
_MOST_ERRORS_EITHER_WAY = 0.05
_GOOD_TEST = 0.1  # an error rate that the cases must rule out, so that luck is not blamed
_CHANCE = 0.01
_MOST_CODES = 30  # numbers with no more values may be codes, in no order
_MOST_ROWS = 20_000  # settle an error rate of 3% well enough


def leaking_columns(network: Network, records: Records, target: str = "") -> list[str]:
    """The columns whose value or blankness alone tells the target, nearly without error."""
    truth = records.target_states(network, target)
    if truth is None:
        return []
    rows = np.flatnonzero((truth >= 0) & (records.weights > 0))
    if len(rows) > _MOST_ROWS:
        rows = np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False)
    truth, records = truth[rows], records.take(rows)
    if len(np.unique(truth)) < 2:
        return []
    return [
        reader.node.heading
        for reader in network.readers
        if reader.name in records
        and reader.name not in network.targets
        and _leaks(records, reader.name, truth)
    ]


def leakage_notes(network: Network, records: Records) -> list[str]:
    """For each target, a note that names the leaking columns, if there are any."""
    leaks = {target: leaking_columns(network, records, target) for target in network.targets}
    return [_note(columns, target) for target, columns in leaks.items() if columns]


def _note(columns: list[str], target: str) -> str:
    gives = "gives" if len(columns) == 1 else "each give"
    return (
        f"Check for leakage: {listing(columns, most=50)} {gives} {target} away, almost "
        "without error. A column that is filled in after the diagnosis, or that defines it, makes "
        "any model look better than it is. Leave such a column out: 'ignore' it in a draft, or "
        "delete its node."
    )


def _leaks(records: Records, name: str, truth: np.ndarray) -> bool:
    """A category, or a blank, need only tell one state. A score must tell all that can be judged.

    An honest measurement often sets one of several states apart.
    """
    seen, weights = records.seen(name), records.weights
    if name in records.states:
        levels = records.states[name].clip(-1) + 1
    else:
        levels = np.where(seen, _levels(records.numbers(name), truth, weights) + 1, 0)
    enough = any if name in records.states else all
    by_value = _verdicts(levels, truth, weights), _verdicts(levels, truth, weights * seen)
    by_blank = _verdicts(seen.astype(int), truth, weights)
    return any(by_blank) or any(verdicts and enough(verdicts) for verdicts in by_value)


def _levels(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A few numbers as they are; others cut where neighbouring states part best."""
    values, places = np.unique(scores, return_inverse=True)
    if len(values) <= min(_MOST_CODES, len(scores) / 10):
        return places
    known = weights * ~np.isnan(scores)
    counts = [np.bincount(places, known * (truth == state)) for state in np.unique(truth)]
    below = sorted((c.cumsum() / c.sum() for c in counts if c.any()), key=np.sum, reverse=True)
    cuts = sorted(np.argmax(lower - higher) for lower, higher in pairwise(below))
    return np.searchsorted(cuts, places)


def _verdicts(levels: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> list[bool]:
    """For each state with enough cases to judge, whether the level tells it from the rest."""
    counts = np.zeros((truth.max() + 1, levels.max() + 1))
    np.add.at(counts, (truth, levels), weights)
    counts = counts[:, counts.sum(axis=0) >= 2]  # a level of one case cannot be wrong
    verdicts = []
    for inside in counts:
        outside = counts.sum(axis=0) - inside
        n_in, n_out = inside.sum(), outside.sum()
        size = 4 * n_in * n_out / max(n_in + n_out, 1)  # of an equally telling, balanced sample
        if (1 - _GOOD_TEST) ** size > _CHANCE:
            continue
        # Each case is called from the other cases of its level.
        missed = inside[(inside - 1) / n_in <= outside / n_out].sum() / n_in
        false = outside[(outside - 1) / n_out <= inside / n_in].sum() / n_out
        errors = (missed + false) / 2
        verdicts.append(
            errors <= _MOST_ERRORS
            and max(missed, false) <= _MOST_ERRORS_EITHER_WAY
            and scipy.special.betainc(size * (1 - errors), size * errors + 1, 1 - _GOOD_TEST)
            < _CHANCE
        )
    return verdicts
