"""Tell whether some cases are those that a model was fitted on, and outline them for later."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np

from bnkit.discretize.privacy import LEAST_PATIENTS
from bnkit.errors import DataError, NetworkError
from bnkit.files import PathLike
from bnkit.learning.preparation import lay_out
from bnkit.network.evidence.records import Records, each_for
from bnkit.network.layout import Layout
from bnkit.network.loading import as_network
from bnkit.network.network import Network
from bnkit.network.origin import Histogram, Origin

COINCIDENCE = 10  # distinct rows, below which two samples may well have the same counts
_OUTLINED = 50  # cases, from which a table's own outline is kept; a smaller one would be telling
_MOST_OUTLINES = 12  # a year of monthly updates
_FIFTHS = (0.2, 0.4, 0.6, 0.8)
_SAME_FIT = 1e-7  # the relative difference that rounding leaves between two log-likelihoods

# Calls a function on each block of the cases, wherever they are, and gives the answers.
Each = Callable[[Callable[[Records], Any]], list[Any]]


def whole(records: Records) -> Each:
    return lambda function: [function(records)]


def origin_of(network: Layout, each: Each) -> Origin:
    """The checksum and outline of the cases of a fit."""
    edges = max(each(_edges), key=lambda found: sum(map(len, found.values())))
    parts = each(partial(histograms, network, edges=edges))
    columns = {name: _summed([part[name] for part in parts]) for name in edges}
    found = _checksums(each, columns)
    return Origin(tuple(found), columns, sizes=tuple(found.values()))


def extended(network: Network, origin: Origin, records: Records) -> Origin:
    """An origin with the cases of an update added."""
    new = histograms(network, records, {name: own.edges for name, own in origin.columns.items()})
    columns = {**origin.columns, **{n: _summed([origin.columns[n], new[n]]) for n in new}}
    found = _checksums(whole(records), origin.columns)
    large = [
        own
        for own in (*(origin.outlines or [origin.columns]), new)
        if any(sum(column.counts) >= _OUTLINED for column in own.values())
    ]
    return origin._replace(
        checksums=(*origin.checksums, *found),
        columns=columns,
        updates=origin.updates + 1,
        sizes=(*origin.sizes, *found.values()),
        outlines=tuple(large[-_MOST_OUTLINES:]),
    )


def rebased(origin: Origin, target: str, records: Records) -> Origin:
    """An origin that knows which cases gave a target its base rates."""
    checksums = {**origin.rebased, target: _own_checksum(records) or "none"}
    return origin._replace(updates=origin.updates + 1, rebased=checksums)


def gave_base_rates(model: Network, target: str, records: Records) -> bool:
    origin = model.fitted.origin if model.fitted else None
    return bool(
        origin and target in origin.rebased and origin.rebased[target] == _own_checksum(records)
    )


def learned_end(origin: Origin, records: Records) -> Iterator[tuple[str, np.ndarray]]:
    """The first or last rows, if they are a learned table, as in an export that has grown."""
    keys = _row_keys(records, origin.columns)
    cases = _frequencies(records).astype(np.uint64) * (keys != 0)
    hashes, rows = _mixed(keys) * cases, np.arange(len(keys))
    for end, order in (("first", rows), ("last", rows[::-1])):
        counts, totals = cases[order].cumsum(), hashes[order].cumsum()
        for last in counts.searchsorted(sorted(set(origin.sizes), reverse=True)):
            if last < len(rows) and _digest(int(totals[last])) in origin.checksums:
                yield end, order[: last + 1]


def has_seen(model: Network, each: Each) -> bool:
    """Whether these cases are the table that a model was fitted on, or one of its updates."""
    if not (model.fitted and model.fitted.summary):
        return False
    if (origin := model.fitted.origin) and (origin.checksums or origin.updates):
        return any(found in origin.checksums for found in _checksums(each, origin.columns))
    try:  # without a checksum, the fit's own log-likelihood serves as one
        found = sum(each(partial(_log_likelihood, model)))
    except DataError:
        return False
    return math.isclose(found, model.fitted.summary.log_likelihood, rel_tol=_SAME_FIT)


def is_own_table(model: Network, each: Each) -> bool:
    """Whether a fit to these cases would give the model again, and forget nothing."""
    origin = model.fitted.origin if model.fitted else None
    return not (origin and origin.updates) and has_seen(model, each)


def n_patterns(records: Records) -> int:
    return len(np.unique(_row_keys(records, [*records.states, *records.scores])))


def earlier_fit(network: Network | PathLike) -> Network | None:
    """The fitted model that was given, if any. One that was edited after its fit is none."""
    try:
        model = as_network(network)
    except NetworkError:
        return None
    return model if model.fitted and model.fitted.summary else None


def require_own_table(model: Network | None, each: Each, consequence: str) -> None:
    """Stop before a model's fit is silently replaced by one to other cases."""
    if model is None or is_own_table(model, each):
        return
    assert model.fitted and model.fitted.summary
    rows = model.fitted.summary.rows
    cause = (
        "The model learned from these cases, but an update brought in others too"
        if has_seen(model, each)
        else f"These are not the {rows:,.10g} cases that the model was fitted on"
    )
    raise DataError(
        f"{cause}, and {consequence}. To score the model as it stands, use 'validate'. To add new "
        "cases to it, use 'update'. To keep only its structure, give --afresh (afresh=True)."
    )


def histograms(
    network: Layout, records: Records, edges: Mapping[str, tuple[float, ...]]
) -> dict[str, Histogram]:
    """Of those columns in `edges` that the cases have. Rows without any value are left out."""
    weights = records.effective_weights * (_row_keys(records, edges) != 0)
    names, total = [name for name in edges if name in records], weights.sum()

    def histogram(name: str) -> Histogram:
        if name in records.states:
            size = len(network[name].states)
            counts = np.bincount(records.states[name] + 1, weights, size + 1)[1:]
            blank = total - counts.sum()
        else:
            scores = records.numbers(name)
            above = [weights @ (scores > edge) for edge in (-np.inf, *edges[name])]
            counts, blank = -np.diff([*above, 0]), total - weights @ records.seen(name)
        return Histogram(tuple(map(round, counts)), round(blank), edges[name])

    return dict(zip(names, each_for(len(records))(histogram, names), strict=True))


def _summed(parts: list[Histogram]) -> Histogram:
    counts = tuple(map(sum, zip(*(part.counts for part in parts), strict=True)))
    return Histogram(counts, sum(part.blank for part in parts), parts[0].edges)


def _edges(records: Records) -> dict[str, tuple[float, ...]]:
    """For each score, round numbers near its quintiles, with five cases or more between any two."""
    edges: dict[str, tuple[float, ...]] = dict.fromkeys(records.states, ())
    rows = slice(None, None, 1 + len(records) // 20_000)
    cases = records.weights if records.shares is not None else _frequencies(records)
    for name in records.scores:
        scores, weights = records.numbers(name)[rows], cases[rows]
        known = np.isfinite(scores) & (weights > 0)
        scores, weights, kept = scores[known], weights[known], [-np.inf]
        if len(scores):
            near = np.quantile(scores, _FIFTHS, weights=weights, method="inverted_cdf")
            digits = -math.floor(math.log10((np.ptp(near) or abs(near[0]) or 2) / 2))
            for edge in (round(float(each), digits) + 0.0 for each in near):
                sides = (
                    weights @ ((scores > kept[-1]) & (scores <= edge)),
                    weights @ (scores > edge),
                )
                kept += [edge] * bool(min(sides) >= LEAST_PATIENTS)
        edges[name] = tuple(kept[1:])
    return edges


def _checksums(each: Each, columns: Iterable[str]) -> dict[str, int]:
    """A checksum with its cases; none of so few that they could be found by trying all values.

    It is 32 bits of SHA-256 over a sum of the rows' hashes. So it ignores the order of rows, no
    row can be subtracted from it, and countless tables share it.
    """
    totals, cases = zip(*each(partial(_total, columns=tuple(columns))), strict=True)
    return {_digest(sum(totals)): sum(cases)} if sum(cases) >= LEAST_PATIENTS else {}


def _own_checksum(records: Records) -> str:
    return next(iter(_checksums(whole(records), [*records.states, *records.scores])), "")


def _digest(total: int) -> str:
    return f"sha-{sha256((total % 2**64).to_bytes(8)).hexdigest()[:8]}"


def _total(records: Records, columns: Iterable[str]) -> tuple[int, int]:
    """The sum of the cases' hashes, and their number. A row of frequency f counts f times."""
    keys = _row_keys(records, columns)
    cases = _frequencies(records).astype(np.uint64)
    return int(_mixed(keys) @ cases), int(cases @ (keys != 0))


def _frequencies(records: Records) -> np.ndarray:
    """Other weights say how rows are used, and not what the table holds."""
    plain = records.sampled or records.shares is not None
    return np.ones(len(records)) if plain else records.weights


def _row_keys(records: Records, columns: Iterable[str]) -> np.ndarray:
    """Equal for rows that say the same, however they were written; 0 for a row that is blank."""
    keys = np.zeros(len(records), np.uint64)
    for name in (name for name in columns if name in records):
        if name in records.states:
            keys += (records.states[name] + 1).astype(np.uint64) * _salt(name)
            continue
        with np.errstate(over="ignore"):  # single precision is what every format keeps
            scores = records.scores[name].astype(np.float32) + np.float32(0)
        keys += (scores.view(np.uint32) + np.uint64(1)) * (scores == scores) * _salt(name)
        for entry, rows in records.entries[name].items():
            keys[rows] += _salt(f"{name}\n{np.array(entry, float).tolist()}")
    return keys


def _salt(text: str) -> np.uint64:
    return np.uint64(int.from_bytes(sha256(text.encode()).digest()[:8]) | 1)


def _mixed(keys: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser, so that swapping cells between rows changes the sum."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys


def _log_likelihood(model: Network, records: Records) -> float:
    objective, tally = lay_out(model, model.prior(0), records)
    return objective.log_likelihood(model.points[0]) + tally.log_factor
