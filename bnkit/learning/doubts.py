"""Doubts that the cases raise before a fit: findings never seen together, and two-sided scores."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bnkit.network.evidence.records import Records
from bnkit.network.layout import Layout

_TOGETHER = 10  # cases expected to have two findings, from which none is no accident
_JUDGED_ROWS = 20_000
_TAILS = (0.03, 0.06, 0.12, 0.25)  # shares of the cases in which a reversal is looked for
_REVERSAL = 7.0  # in log-likelihood, which chance gives about once in 5,000 tries


def doubts_on_findings(layout: Layout, records: Records) -> Iterator[str]:
    if len(records) > _JUDGED_ROWS:
        records = records.take(np.linspace(0, len(records) - 1, _JUDGED_ROWS).astype(int))
    names = [n.name for n in layout.nodes if n.name in records and n.name not in layout.targets]
    seen = np.array([records.seen(name) for name in names], np.float32).reshape(
        len(names), len(records)
    )
    counts = seen.sum(axis=1)
    gappy = np.flatnonzero(counts < len(records))
    never = (seen[gappy] @ seen[gappy].T == 0) & (
        np.outer(counts[gappy], counts[gappy]) > _TOGETHER * len(records)
    )
    if pairs := [
        f"{names[a]} and {names[b]}" for a, b in gappy[np.argwhere(np.triu(never))].tolist()
    ]:
        more = f", nor {len(pairs) - 1:,} other pairs" * (len(pairs) > 1)
        yield (
            f"No case had both {pairs[0]}{more}. How they go together is unknown, so a diagnosis "
            "from both may count the same thing twice."
        )
    for name in layout.continuous:
        parent = layout[name].parents[0]
        if (
            name in records
            and parent in records.states
            and reverses(records.numbers(name), records.states[parent])
        ):
            yield (
                f"Both low and high values of {name} mark one state of {parent}, which a normal "
                f"score cannot follow. Put a node with 'latent: 3' between {parent} and {name}."
            )


def reverses(scores: np.ndarray, states: np.ndarray) -> bool:
    """Whether some state is commoner in both tails of a score than overall, and clearly so."""
    known = ~np.isnan(scores) & (states >= 0)
    order = np.argsort(scores[known], kind="stable")
    scores, n = scores[known][order], int(known.sum())
    if n < 2 / _TAILS[0]:
        return False
    members = states[known][order] == np.unique(states[known])[:, None]
    running = np.pad(members.cumsum(axis=1), [(0, 0), (1, 0)])
    places = (n * np.array(_TAILS)).astype(int)
    starts = scores.searchsorted(scores[places], "right")[:, None]
    stops = scores.searchsorted(scores[-1 - places], "left")[None]
    middle = running[:, stops] - running[:, starts], (stops - starts).clip(1)
    tails = (running[:, starts], starts), (running[:, -1:, None] - running[:, stops], n - stops)
    overall, clear = running[:, -1:, None] / n, starts < stops
    for hits, cases in tails:
        gain = _fit(hits, cases) + _fit(*middle) - _fit(hits + middle[0], cases + middle[1])
        clear = (
            clear & (gain > _REVERSAL) & (hits / cases > np.maximum(overall, middle[0] / middle[1]))
        )
    return bool(clear.any())


def _fit(hits: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """The binomial log-likelihood at its maximum."""
    share = (hits / cases).clip(1e-12, 1 - 1e-12)
    return hits * np.log(share) + (cases - hits) * np.log1p(-share)
