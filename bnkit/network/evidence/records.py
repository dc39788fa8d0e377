"""A table of cases, read against a network: checked, compact, and not yet cut into levels."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

import numpy as np

from bnkit.discretize.codes import likely_codes
from bnkit.discretize.sample import Sample, strays
from bnkit.discretize.scale import short
from bnkit.engine.parallel import spread
from bnkit.errors import DataError, EvidenceError
from bnkit.network.evidence.readers import BLANK, Bound, Reader, is_measurement
from bnkit.network.layout import Layout
from bnkit.tables.cells import cell_name, column_key
from bnkit.tables.quantities import converted, is_implied
from bnkit.tables.reading import Cases, read_blocks
from bnkit.tables.table import Table
from bnkit.tables.weights import Weights, checked_weights

_SHARED_ROWS = 20_000  # from which columns are read on every core
_CENTRED = 0.1  # share of negative times or ages, from which they are differences


@dataclass(frozen=True)
class Records:
    """Arrays with one item for each row, by node or covariate. Absent columns are left out."""

    weights: np.ndarray
    states: dict[str, np.ndarray]  # a state's number, or -1
    scores: dict[str, np.ndarray]  # a raw score, or NaN
    entries: dict[str, dict[int | Bound, np.ndarray]]  # a score's bands and bounds -> their rows
    places: Sequence[Table] = field(default=(), repr=False)  # without columns, to name rows
    remarks: dict[str, np.ndarray] = field(default_factory=dict)  # a message -> a mask of its rows
    sampled: bool = False  # whether the weights are sampling weights, with mean 1
    shares: np.ndarray | None = None  # each row's part in its patient, which `weights` includes
    units: dict[str, str] = field(default_factory=dict)  # found for the scores that declare none

    @property
    def variances(self) -> np.ndarray:
        """Of each row's weight in a new sample. A patient's rows come and go together."""
        if not self.sampled:
            return self.weights
        return self.weights**2 / (1 if self.shares is None else self.shares.clip(1e-300))

    @property
    def effective_weights(self) -> np.ndarray:
        """Sampling weights that add up to what the cases are worth (Kish, 1965); or frequencies."""
        if not self.sampled:
            return self.weights
        return self.weights * self.weights.sum() / (self.variances.sum() or 1)

    def __len__(self) -> int:
        return len(self.weights)

    def __contains__(self, name: str) -> bool:
        return name in self.states or name in self.scores

    def where(self, row: int) -> str:
        for table in self.places:
            if row < len(table):
                return table.where(row)
            row -= len(table)
        return "some row"

    def seen(self, name: str) -> np.ndarray:
        """Whether each row has a value for a node."""
        if name in self.states:
            return self.states[name] >= 0
        seen = ~np.isnan(self.scores[name])
        for rows in self.entries[name].values():
            seen[rows] = True
        return seen

    def places_in(self, names: Sequence[str], shape: Sequence[int]) -> np.ndarray:
        """Each row's cell in a table by these nodes, or -1 with a blank. A score has one state."""
        places, known = np.zeros(len(self), np.intp), np.ones(len(self), bool)
        for name, size in zip(names, shape, strict=True):
            known &= name in self and self.seen(name)
            places = places * size + self.states[name] if name in self.states else places
        return np.where(known, places, -1)

    def counts(self, names: Sequence[str], shape: Sequence[int], weights: np.ndarray) -> np.ndarray:
        """That table, with the sum of its rows' weights in each cell."""
        places = self.places_in(names, shape) + 1
        return np.bincount(places, weights, 1 + math.prod(shape))[1:].reshape(shape)

    def numbers(self, name: str) -> np.ndarray:
        """A score's values, with a bound such as >300 as the first score within it."""
        scores = self.scores[name].copy() if self.entries[name] else self.scores[name]
        for entry, rows in self.entries[name].items():
            if isinstance(entry, Bound):
                scores[rows] = entry.nearest
        return scores

    def bounds(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that each score can be: one array twice, if none is a bound."""
        low = high = self.scores[name]
        for entry, rows in self.entries[name].items():
            if isinstance(entry, Bound):
                low, high = (low.copy(), high.copy()) if low is high else (low, high)
                low[rows], high[rows] = entry.low, entry.high
        return low, high

    def target_states(self, network: Layout, name: str = "") -> np.ndarray | None:
        """The state in each row, or -1, of a target or else the first; None without a column."""
        name = name or next(iter(network.targets), "")
        if name not in self.scores:
            return self.states.get(name)
        scores = self.scores[name]
        states = np.where(np.isnan(scores), -1, network.scales[name].band(scores))
        for entry, rows in self.entries[name].items():
            states[rows] = entry if isinstance(entry, int) else -1
        return states

    def take(self, rows: np.ndarray | slice) -> Records:
        """The rows with these numbers, or a stretch of them, which shares their memory."""

        def among(at: np.ndarray) -> np.ndarray:
            if isinstance(rows, slice):
                return at[(at >= rows.start) & (at < rows.stop)] - rows.start
            return np.flatnonzero(np.isin(rows, at))

        return Records(
            self.weights[rows],
            {name: states[rows] for name, states in self.states.items()},
            {name: scores[rows] for name, scores in self.scores.items()},
            {
                name: {text: among(at) for text, at in entries.items()}
                for name, entries in self.entries.items()
            },
            remarks={remark: mask[rows] for remark, mask in self.remarks.items()},
            sampled=self.sampled,
            shares=None if self.shares is None else self.shares[rows],
            units=self.units,
        )

    def cases_at(self, marks: np.ndarray) -> Records:
        """The single cases that lie at these points of the running total of the weights."""
        rows = self.weights.cumsum()[:-1].searchsorted(marks, "right")
        return replace(self.take(rows), weights=np.ones(len(rows)), shares=None)

    def without(self, *names: str) -> Records:
        """The same rows without these columns."""
        states, scores = (
            {n: v for n, v in kind.items() if n not in names} for kind in (self.states, self.scores)
        )
        return replace(self, states=states, scores=scores)

    def hiding(self, hidden: dict[str, np.ndarray]) -> Records:
        """The same rows with some cells blank, given as a mask for each node."""
        states, scores, entries = dict(self.states), dict(self.scores), dict(self.entries)
        for name, mask in hidden.items():
            if name in states:
                states[name] = np.where(mask, -1, states[name])
            elif name in scores:
                scores[name] = np.where(mask, np.nan, scores[name])
                entries[name] = {text: rows[~mask[rows]] for text, rows in entries[name].items()}
        return replace(self, states=states, scores=scores, entries=entries)


def each_for(n_rows: int) -> Callable[..., Iterator[Any]]:
    """`map`, on every core if columns of so many rows repay that."""
    return spread if n_rows >= _SHARED_ROWS else map


def columns_of(network: Layout) -> list[str]:
    """The columns that a network reads."""
    return [reader.node.heading for reader in network.readers if not reader.node.latent]


def read_records(
    network: Layout, cases: Cases, weights: Weights = None, sampling_weights: Weights = None
) -> Records:
    """All the cases for a fit, read block by block.

    A column may be absent only if its node has a written table. Either kind of weights is a
    column's name, or one number for each row.
    """
    records = read_part(network, cases, weights, sampling_weights)
    refuse_strays(network, records)
    return records


def read_part(
    network: Layout,
    cases: Cases,
    weights: Weights = None,
    sampling_weights: Weights = None,
    *,
    lenient: bool = False,
) -> Records:
    """`read_records` without the search for stray values, which needs all the rows.

    A `lenient` reading is that of new cases for a model: any column may be absent, and a draft
    leaves out findings that it never saw.
    """
    if weights is not None and sampling_weights is not None:
        raise DataError("Give weights, for frequencies, or sampling_weights, but not both.")
    drafted = [network.drafted.get(key) for key in ("weights", "sampling_weights")]
    parts, covariates = [], set(network.covariates)
    for table in (
        [cases] if isinstance(cases, Table) else read_blocks(cases, expect=columns_of(network))
    ):
        for reader in () if lenient else network.readers:
            if not reader.node.latent and (reader.node.table is None or reader.name in covariates):
                table.require(reader.node.heading)
        if weights is None and sampling_weights is None:
            weights, sampling_weights = (table.find(name) if name else None for name in drafted)
        given = weights if sampling_weights is None else sampling_weights
        if isinstance(given, str) and table.require(given) in map(table.find, columns_of(network)):
            raise DataError(f"{given} is both the weights and a node. Remove it from the network.")
        column, new = given if isinstance(given, str) else None, lenient and bool(network.drafted)
        parts.append(block_records(network, table, weights=column, allow_new=new))
    records, sampled = joined(parts), sampling_weights is not None
    if given is None:
        return records
    given = records.weights if isinstance(given, str) else given
    return replace(
        records, weights=checked_weights(given, records.places, sampled), sampled=sampled
    )


def block_records(
    network: Layout,
    table: Table,
    *,
    weights: str | None = None,
    skip: Collection[str] = (),
    allow_new: bool = False,
) -> Records:
    """Whichever of the network's columns a table has, except those of the nodes in `skip`.

    With `allow_new`, a finding that is like no state is left out with a remark, not refused.
    """
    frequencies = table.numbers(weights) if weights else np.ones(len(table))
    records = Records(frequencies, {}, {}, {}, [table.select([])])

    def read(reader: Reader) -> Any:
        if reader.node.score:
            return _scores(reader, table)
        return read_states(reader, table, allow_new and reader.name not in network.targets)

    wanted = [r for r in network.readers if not r.node.latent and r.name not in skip]
    readers = [reader for reader in wanted if table.find(reader.node.heading) is not None]
    for heading in (reader.node.heading for reader in readers):
        column = table.require(heading)
        if column_key(column) != column_key(heading) and column in columns_of(network):
            raise DataError(f"{table.name} has '{column}' but no column '{heading}'. Add it.")
    columns = each_for(len(table))(read, readers)
    for reader, (*column, remarks) in zip(readers, columns, strict=True):
        if reader.node.score:
            records.scores[reader.name], records.entries[reader.name], unit = column
            records.units.update({reader.name: unit} if unit and not reader.unit else {})
        else:
            [records.states[reader.name]] = column
        records.remarks.update(remarks)
    for name in set(network.covariates) - records.scores.keys():
        records.scores[name], records.entries[name] = np.full(len(table), np.nan), {}
    return records


def read_states(
    reader: Reader, table: Table, allow_new: bool
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    codes, texts = table.cells(reader.node.heading)
    stored = {label: code for code, label in table.labels(reader.node.heading).items()}
    blank = reader.exact.get(reader.node.blank, BLANK)
    states, remarked = np.full(len(texts) + 1, blank, np.int16), dict[str, list[int]]()
    for place, text in enumerate(texts):
        with _in_row(table, codes, place):
            meant = reader.unlabelled(text, stored) if stored else text
            states[place], remark = reader.category(meant, allow_new)
        if remark:
            remarked.setdefault(remark, []).append(place)
    return states[codes], {remark: np.isin(codes, places) for remark, places in remarked.items()}


def _scores(
    reader: Reader, table: Table
) -> tuple[np.ndarray, dict[int | Bound, np.ndarray], str, dict[str, np.ndarray]]:
    """The raw scores, the rows of each band or bound, the column's unit, and remarks."""
    name, entries, remarks = reader.node.heading, dict[int | Bound, list[int]](), list[int]()
    unit, factor = _unit(reader, table)
    if table.stores_numbers(name) and not reader.codes:
        scores = table.numbers(name, reader.missing)
        scores *= factor
    else:
        codes, numbers, words = table.values(name, reader.missing, unit)
        numbers = np.append(numbers, np.nan)
        coded = np.isin(numbers, [key for key in reader.codes if isinstance(key, float)])
        numbers[~coded] *= factor
        for place in np.flatnonzero((np.isnan(numbers) | coded)[:-1]).tolist():
            text = words[place] or cell_name(numbers[place])
            if reader.is_remark(text):
                remarks.append(place)
                continue
            with _in_row(table, codes, place):
                bare = factor != 1 and words[place][-1:].isdigit() and is_measurement(text)
                entry = reader.score(f"{text} {unit}" if bare else text, unit)
                if reader.is_covariate and not isinstance(entry, float | None):
                    raise reader.error(f"is '{text}', which is not a number. Correct the cell.")
            numbers[place] = entry if isinstance(entry, float) else np.nan
            if isinstance(entry, int | Bound):
                entries.setdefault(entry, []).append(place)
        scores = numbers[codes]
    if (outside := (scores < reader.limits[0]) | (scores > reader.limits[1])).any():
        with _in_row(table, outside, True):
            reader.checked(float(scores[outside][0]))
    rows = {entry: np.flatnonzero(np.isin(codes, places)) for entry, places in entries.items()}
    remark = f"{reader.name} left out: the cell holds text"
    return scores, rows, unit, {remark: np.isin(codes, remarks)} if remarks else {}


def _unit(reader: Reader, table: Table) -> tuple[str, float]:
    """The unit of a score's column, and what turns its numbers into the model's."""
    unit = table.unit(reader.node.heading, reader.unit)
    where = f"In {table.name}, {reader.node.heading} is in {unit}, but the model"
    if reader.is_settled and not (reader.unit or reader.is_covariate or is_implied(unit)):
        raise DataError(f"{where} has no unit for it. Give the score its 'unit' in the model.")
    if (factor := converted(1, unit, reader.unit)) is None:
        raise DataError(f"{where} has it in {reader.unit}. Convert the column.")
    return unit, factor


@contextmanager
def _in_row(table: Table, codes: np.ndarray, code: int) -> Iterator[None]:
    """Report a mistaken finding with the first row that has it."""
    try:
        yield
    except EvidenceError as error:
        raise DataError(f"{table.where(int(np.argmax(codes == code)))}: {error}") from None


def refuse_strays(network: Layout, records: Records) -> None:
    """Stop at values, such as 999, that stand apart from the others and are not declared."""

    def apart(name: str) -> np.ndarray:
        scores = records.scores[name]
        seen = ~np.isnan(scores) & (records.weights > 0)
        values, counts, _ = Sample.of(scores[seen], records.weights[seen])
        far = np.union1d(strays(values, counts), likely_codes(values, counts))
        negative = scores < 0
        timed = network.readers[name].is_time_or_age
        if timed and negative.sum() < _CENTRED * np.isfinite(scores).sum():
            far = np.union1d(far, scores[negative])
        return far

    names = [n for n in records.scores if (own := network.readers[n].node.score) and not own.range]
    for name, far in zip(names, each_for(len(records))(apart, names), strict=True):
        scores = records.scores[name]
        if len(far) and len(rest := scores[np.isfinite(scores) & ~np.isin(scores, far)]):
            first = int(np.isin(scores, far).argmax())
            raise DataError(
                f"{records.where(first)}: {name} is {cell_name(scores[first])}, far from its "
                f"other values ({short(rest.min())} to {short(rest.max())}). If that "
                f"means not measured, declare 'missing: [{', '.join(map(cell_name, far[:12]))}]'. "
                "If it is a real score, give the score a 'range' that admits it."
            )


def joined(parts: list[Records]) -> Records:
    """Consecutive blocks as one. Each column is let go once joined, to spare memory."""
    if len(parts) == 1:
        return parts[0]
    first = parts[0]
    pieces: dict[str, dict[int | Bound, list[np.ndarray]]] = {name: {} for name in first.entries}
    for start, part in zip(accumulate(map(len, parts), initial=0), parts, strict=False):
        for name, entries in part.entries.items():
            for text, rows in entries.items():
                pieces[name].setdefault(text, []).append(start + rows)
    return Records(
        np.concatenate([part.weights for part in parts]),
        {name: np.concatenate([p.states.pop(name) for p in parts]) for name in [*first.states]},
        {name: np.concatenate([p.scores.pop(name) for p in parts]) for name in [*first.scores]},
        {
            name: {text: np.concatenate(rows) for text, rows in entries.items()}
            for name, entries in pieces.items()
        },
        [table for part in parts for table in part.places],
        {
            remark: np.concatenate([p.remarks.get(remark, np.zeros(len(p), bool)) for p in parts])
            for remark in {remark: 0 for part in parts for remark in part.remarks}
        },
        first.sampled,
        None if first.shares is None else np.concatenate([p.shares for p in parts]),
        units=first.units,
    )
