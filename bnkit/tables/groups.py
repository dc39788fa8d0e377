"""What the groups of rows that share a code are like. A row without a code has -1."""

from contextlib import suppress

import numpy as np
import scipy

from bnkit.errors import DataError
from bnkit.stats import chi_square_below
from bnkit.tables.table import Table

NEARLY_ALL = 0.95  # leaves room for slips and for codes such as 999
CHANCE = 1e-4  # low, because every column of every table is tried
_MOST_WITNESSES = 20  # other columns that are consulted, to bound the time


def crosses_target(table: Table, target: str | None, codes: np.ndarray) -> bool:
    """Whether most values meet several diagnoses, all equally often, as in a table of counts."""
    if target is None:
        return False
    states, labels = table.categories(target)
    known = (codes >= 0) & (states >= 0)
    _, rows = np.unique(codes[known].astype(int) * len(labels) + states[known], return_counts=True)
    return bool(len(rows) > 1.5 * (codes.max() + 1) and not np.ptp(rows))


def fixes_target(
    table: Table, target: str | None, codes: np.ndarray, erratic: bool = False
) -> bool:
    return target is not None and _fixes(codes, table.categories(target)[0], erratic)


def fixes_another(table: Table, name: str, codes: np.ndarray) -> bool:
    """Whether rows with one value share something else, as visits share a sex or a birth weight."""
    for other in [column for column in table.columns if column != name][:_MOST_WITNESSES]:
        with suppress(DataError):
            held, numbers, _ = table.values(other)
            ranks = np.append(np.argsort(np.argsort(numbers)), -1)
            if _fixes(codes, ranks[held], erratic=True):
                return True
    return False


def _fixes(codes: np.ndarray, other: np.ndarray, erratic: bool) -> bool:
    """Whether rows that share a code agree in `other` nearly always, and beyond chance.

    With `erratic`, neighbouring codes must also differ as strangers do. A score's points do not.
    """
    known = np.flatnonzero((codes >= 0) & (other >= 0))
    rows = np.random.default_rng(0).permutation(known)  # in a sorted table, neighbours agree
    rows = rows[np.argsort(codes[rows], stable=True)]
    within, steps = np.diff(codes[rows]) == 0, abs(np.diff(other[rows]))
    if not within.any() or within.all():
        return False
    differing = np.count_nonzero(steps[within])
    by_chance = within.sum() * (1 - np.square(counts_of(other[rows]) / len(rows)).sum())
    if (
        differing > (1 - NEARLY_ALL) * by_chance
        or scipy.special.pdtr(differing, by_chance) > CHANCE
    ):
        return False
    changes = steps[~within]  # a threshold or a normal range changes the outcome once or twice
    apart = np.count_nonzero(changes) > 3 and changes.mean() > other[rows].std() / 2
    return bool(apart or not erratic)


def clashes(codes: np.ndarray, states: np.ndarray) -> tuple[int, float]:
    """How often a row's state differs from the last with its code, and how often chance would."""
    known = (codes >= 0) & (states >= 0)
    rows = np.flatnonzero(known & (np.append(counts_of(codes), 0)[codes] > 1))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    within = np.diff(codes[rows]) == 0
    before, after = states[rows[:-1]][within], states[rows[1:]][within]
    shares = counts_of(states)[before] / max(np.count_nonzero(states >= 0), 1)
    return int(np.count_nonzero(before != after)), float((1 - shares).sum())


def are_even(counts: np.ndarray) -> bool:
    """Whether the values have more equal numbers of rows than chance would give them."""
    scatter = np.square(counts - counts.mean()).sum() / counts.mean()
    return bool(scatter < len(counts) - 1 and chi_square_below(scatter, len(counts) - 1) < CHANCE)


def in_blocks(codes: np.ndarray) -> bool:
    """Whether each value's rows follow each other."""
    codes = codes[codes >= 0]
    return bool(np.count_nonzero(np.diff(codes)) == codes.max())


def counts_of(codes: np.ndarray) -> np.ndarray:
    return np.bincount(codes[codes >= 0])


def typical_count(counts: np.ndarray) -> float:
    """How many rows share the median row's value."""
    return float(np.median(counts.repeat(counts)))
