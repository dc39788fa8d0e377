"""Find the columns of new cases that are coded unlike those that a model learned from."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy

from bnkit.discretize.scale import short
from bnkit.network.evidence.records import Records
from bnkit.network.network import Network

_MOST_ROWS = 5000  # a miscoded column shows in far fewer
_CHANCE = 1e-4  # of a false stop; low, because every column of every batch is tried
_OUTLYING = 0.1  # the share of sound values that may lie outside a range, as after a small fit
_TAIL = 0.025  # of a state's simulated scores, at each end
_FEWEST_SIMULATED = 20  # of a state, from which its tails can be told
_CROWDED, _ROOMY = 0.8, 0.6  # shares in an outline's outermost range: now, and in the fitted cases
_NOISE = 0.12  # a correlation that 1,000 simulated cases hardly ever show by chance
_CLEAR = 0.2  # the least correlation with the other columns whose reversal means anything
_OPPOSED = 1 / 3  # of that correlation; swapping two of three states turns it into minus a half
_ERRORS = 3  # standard errors from 0, for the correlation as learned and as it is now


def miscodings(model: Network, records: Records, simulated: Records) -> Iterator[str]:
    """What is wrong with each such column, and how to mend it. `simulated` is from the model."""
    rows = np.flatnonzero(records.weights > 0)
    records = records.take(np.random.default_rng(0).permutation(rows)[:_MOST_ROWS])
    for name in (name for name in model.fitted_ranges if name in records.scores):
        if found := _off_scale(model, name, records, simulated):
            yield found
            records = records.without(name)
    while name := _most_reversed(model, records, simulated):
        yield (
            f"{model.readers[name].node.heading} goes against the other columns, in the opposite "
            "direction to what the model learned. Check whether its codes are swapped or reversed."
        )
        records = records.without(name)


def _off_scale(model: Network, name: str, records: Records, simulated: Records) -> str:
    """Most values are unlike any state's, or a good part lie far outside the fitted range."""
    values, (low, high) = records.numbers(name), model.fitted_ranges[name]
    known = np.isfinite(values)
    values, weights = values[known], _cases(records)[known]
    usual = _usual(model, name, simulated) if _crowds(model, name, values, weights) else (low, high)
    margin = (high - low) / 2
    for (least, most), share, by_chance in (
        (usual, 0.5, _OUTLYING),
        ((low - margin, high + margin), _OUTLYING, _OUTLYING**2),
    ):
        odd = (values < least) | (values > most)
        found, n = round(weights @ odd), round(weights.sum())
        if found > share * n and scipy.special.bdtrc(found - 1, n, by_chance) < _CHANCE:
            return (
                f"{model.readers[name].node.heading} has {found / n:.0%} of its values outside "
                f"{short(float(f'{usual[0]:.3g}'))} to {short(float(f'{usual[1]:.3g}'))}, where "
                "the model's cases lie. If they are in another unit, convert them."
            )
    return ""


def _cases(records: Records) -> np.ndarray:
    return records.weights.clip(max=1) if records.sampled else records.weights


def _crowds(model: Network, name: str, values: np.ndarray, weights: np.ndarray) -> bool:
    """Whether the values crowd at one end of the outline, as the fitted cases did not."""
    origin = model.fitted.origin if model.fitted else None
    if not (origin and (own := origin.columns.get(name)) and own.edges) or name in model.covariates:
        return False
    ends = (values <= own.edges[0], own.counts[0]), (values > own.edges[-1], own.counts[-1])
    return any(
        weights @ rows > _CROWDED * weights.sum() and before < _ROOMY * sum(own.counts)
        for rows, before in ends
    )


def _usual(model: Network, name: str, simulated: Records) -> tuple[float, float]:
    """Where a score lies in any state of a target, so that a batch of the ill is no surprise."""
    low, high = model.fitted_ranges[name]
    groups = [
        simulated.states[target] == state
        for target in model.targets
        if target in simulated.states
        for state in range(len(model.states(target)))
    ]
    if name not in simulated.scores or min(map(np.sum, groups), default=0) < _FEWEST_SIMULATED:
        return low, high
    ends = [np.nanquantile(simulated.scores[name][rows], [_TAIL, 1 - _TAIL]) for rows in groups]
    return max(low, float(np.min(ends))), min(high, float(np.max(ends)))


def _most_reversed(model: Network, records: Records, simulated: Records) -> str:
    """The column that most clearly falls where the other columns say that it should rise."""
    names = [name for name in (*records.states, *records.scores) if name in simulated]
    if len(names) < 2:
        return ""
    owners, learned = _standardised(model, names, simulated)
    new, weights = _standardised(model, names, records)[1], _cases(records)
    links = np.nan_to_num(learned).T @ np.nan_to_num(learned) / len(learned)
    links *= (np.abs(links) > _NOISE) & (owners[:, None] != owners)
    expected, _ = _agreement(learned, links, simulated.weights)
    found, cases = _agreement(new, links, weights)
    summary = model.fitted.summary if model.fitted else None
    clear = max(_CLEAR, _ERRORS / np.sqrt(summary.rows) if summary else 0)
    errors = found * np.sqrt(cases) * ((expected > clear) & (found < -_OPPOSED * expected))
    return names[owners[errors.argmin()]] if errors.min() < -_ERRORS else ""


def _standardised(
    model: Network, names: list[str], records: Records
) -> tuple[np.ndarray, np.ndarray]:
    """A column for each state and each score, NaN where blank; and the name that each is of."""
    parts = []
    for name in names:
        if name in records.states:
            states = records.states[name][:, None]
            parts.append(np.where(states < 0, np.nan, states == range(len(model.states(name)))))
        else:
            parts.append(records.numbers(name)[:, None])
    columns = np.ma.masked_invalid(np.hstack(parts))
    columns = (columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-12)
    owners = np.arange(len(names)).repeat([part.shape[1] for part in parts])
    return owners, columns.filled(np.nan)


def _agreement(
    columns: np.ndarray, links: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's correlation with the linked sum of the others, and the cases behind it."""
    weights, own = weights[:, None] * ~np.isnan(columns), np.nan_to_num(columns)
    cases = weights.sum(axis=0)
    x, y = (each - (weights * each).sum(axis=0) / (cases + 1e-12) for each in (own, own @ links))
    xy, xx, yy = ((weights * each).sum(axis=0) for each in (x * y, x * x, y * y))
    return xy / np.sqrt(xx * yy + 1e-9), cases
