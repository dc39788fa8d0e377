"""A table of cases, whatever it was read from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from bnkit.errors import DataError, suggest
from bnkit.tables.cells import (
    cell_key,
    cell_name,
    column_key,
    fold,
    is_blank,
    is_numeral,
    spelling_key,
)
from bnkit.tables.columns import (
    as_doubles,
    distinct,
    distinct_texts,
    empty_rows,
    holds_numbers,
    is_number,
    join,
    keep,
    merge,
    natural_order,
    recode,
    side_by_side,
    trimmed,
)
from bnkit.tables.dates import (
    are_run_together,
    are_six_digits,
    in_either_century,
    read_dates,
    separated,
)
from bnkit.tables.decimals import BOUND_SIGNS, Notation
from bnkit.tables.quantities import (
    common_unit,
    converted,
    is_implied,
    split_heading,
    split_unit,
    unit_key,
)
from bnkit.tables.words import has_plus_signs, missing_keys, truths

_INFINITIES = {sign + word for sign in ("", "+", "-", "−") for word in ("inf", "infinity", "∞")}
_MOST_BARE = 0.1  # share of a column's numbers that may lack the others' unit by a slip


@dataclass(frozen=True)
class Origin:
    """Where a table came from. `labels` gives, by column, the label of each SPSS or Stata code."""

    name: str = "the table"
    notation: Notation = field(default_factory=Notation)
    labels: dict[str, dict[object, str]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)  # by column, from a row of headings
    clocks: frozenset[str] = frozenset()  # a workbook's columns in the format h:mm


class Table:
    """An immutable table of cases. `read_table` makes one.

    Columns are interpreted when they are asked for, so a fault in an unused column stops
    nothing. `lines` holds the row numbers that a spreadsheet shows for a file.
    """

    def __init__(
        self, frame: pd.DataFrame, origin: Origin | None = None, lines: np.ndarray | None = None
    ) -> None:
        self._frame = frame.copy(deep=False)
        self._origin = origin or Origin()
        self._lines = lines

    @classmethod
    def joined(cls, parts: Sequence[Table], start: int = 0) -> Table:
        """Consecutive parts of one file as a table, indexed from `start`."""
        first = parts[0]
        frame = first._frame
        if len(parts) > 1:
            pieces = zip(*([c for _, c in part._frame.items()] for part in parts), strict=True)
            frame = side_by_side(map(join, pieces))
            frame.columns = first._frame.columns
        lines = np.concatenate([part._lines for part in parts if part._lines is not None])
        table = cls(frame, first._origin, lines)
        table._frame.index = pd.RangeIndex(start, start + len(frame))
        return table

    def __len__(self) -> int:
        return len(self._frame)

    def __repr__(self) -> str:
        return f"<Table: {self.name}, {len(self):,} rows, {len(self.columns):,} columns>"

    @property
    def name(self) -> str:
        """The path as it was given, or "the table"."""
        return self._origin.name

    @property
    def index(self) -> pd.Index:
        """A DataFrame's own index, or each row's position among a file's cases."""
        return self._frame.index

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(map(cell_name, self._frame.columns))

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        return _places_of(self.columns)

    @cached_property
    def _without_units(self) -> dict[str, list[int]]:
        return _places_of([split_heading(column)[0] for column in self.columns])

    def find(self, name: str) -> str | None:
        """The column of this name, forgiving case, spacing and a unit that only one of them has."""
        name = cell_name(name)
        bare, unit = split_heading(name)
        places = self._places.get(column_key(name)) or (
            self._places if unit else self._without_units
        ).get(column_key(bare), [])
        found = [self.columns[place] for place in places]
        found = [column for column in found if column == name] or found
        if len(found) > 1:
            raise DataError(
                f"{self.name} has {len(found)} columns that could be '{name}'. "
                "Give each a name of its own."
            )
        return found[0] if found else None

    def require(self, name: str) -> str:
        """As `find`, but a missing column is an error."""
        found = self.find(name)
        if found is None:
            remedy = suggest(name, self.columns) if self.columns else "It has no columns at all."
            raise DataError(f"{self.name} has no column '{name}'. {remedy}")
        return found

    def cells(self, name: str) -> tuple[np.ndarray, list[str]]:
        """A code for each row (-1 for an empty cell) and the distinct cells or their labels."""
        codes, texts = distinct_texts(self._column(name))
        labels = self.labels(name)
        return (
            merge(codes, [labels.get(text, text) for text in texts]) if labels else (codes, texts)
        )

    def texts(self, name: str) -> list[str]:
        """Each row's trimmed cell, or "". Quicker than `cells` where few repeat."""
        column = self._column(name)
        if column.dtype.kind == "O" and column.dtype != "category":
            with suppress(TypeError):  # some cell is no text
                return list(map(str.strip, column.tolist()))
        codes, texts = distinct_texts(column)
        return np.array([*texts, ""], object)[codes].tolist()

    def labels(self, name: str) -> dict[str, str]:
        """The label of each SPSS or Stata code, in the order of the codes."""
        given = self._origin.labels.get(self.require(name), {})
        labels = {cell_name(code): cell_name(label) for code, label in given.items() if label}
        return dict(sorted(labels.items(), key=lambda pair: natural_order(cell_key(pair[0]))))

    def is_category(self, name: str) -> bool:
        """Whether its maker said that a column is categorical: by its type, or by labelling all."""
        column, labels = self._column(name), self.labels(name)
        if isinstance(column.dtype, pd.CategoricalDtype):  # as a long file's texts are held, too
            return self._lines is None or column.dtype.categories.dtype.kind in "iuf"
        return bool(labels) and labels.keys() >= set(distinct_texts(column)[1])

    def categories(self, name: str, missing: Sequence[str] = ()) -> tuple[np.ndarray, list[str]]:
        """As `cells`, with missing cells -1, like spellings merged and the labels in order."""
        codes, texts = self.cells(name)
        gone = self._missing(name, missing, texts)
        codes, texts = merge(codes, [None if cell_key(text) in gone else text for text in texts])
        says = truths(texts)
        keys = [
            spelling_key(text) if said is None else float(said)
            for text, said in zip(texts, says, strict=True)
        ]
        uses = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
        names = {keys[place]: texts[place] for place in np.argsort(-uses, stable=True)[::-1]}
        if len(set(map(spelling_key, texts))) > len(names):  # yes or no is spelt in several ways
            names |= {0.0: "no", 1.0: "yes"}
        order = list(dict.fromkeys(keys))
        if not getattr(self._column(name).dtype, "ordered", False):
            stored = {label: cell_key(code) for code, label in self.labels(name).items()}
            graded = has_plus_signs(texts)  # negative and trace come before +
            ranks = {key: natural_order(stored.get(n, _rank(key, n))) for key, n in names.items()}
            order.sort(key=lambda key: ("+" in str(key) and graded, ranks[key]))
        places = {key: place for place, key in enumerate(order)}
        return recode(codes, [places[key] for key in keys]), [names[key] for key in order]

    def values(
        self, name: str, missing: Sequence[str] = (), unit: str = ""
    ) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """A code for each row (-1 if missing), and each distinct cell's number and text.

        A cell has a number and the text "", or else NaN and its text, such as ">300". Numbers are
        in `unit`, or else in the column's own, and a cell in any other unit is text.
        """
        if not holds_numbers(self._column(name)):
            return self._typed_values(name, missing, unit)
        codes, numbers = pd.factorize(self._stored_numbers(name, missing))
        return codes, numbers, [""] * len(numbers)

    def numbers(self, name: str, missing: Sequence[str] = ()) -> np.ndarray:
        """A column as floats, with NaN for missing cells. Any other text is an error."""
        if holds_numbers(self._column(name)):
            return self._stored_numbers(name, missing)
        codes, numbers, words = self._typed_values(name, missing, "")
        if any(words):
            kind = f"a number in {unit}" if (unit := self.unit(name)) else "a number"
            fault = f"which is not {kind}. Correct the cell or leave it empty."
            raise self._fault(name, np.append(np.isnan(numbers), False)[codes], fault)
        return np.append(numbers, np.nan)[codes]

    def stated_unit(self, name: str) -> str:
        """The unit in a column's heading or in the row of units under it, if any."""
        column = self.require(name)
        return self._origin.units.get(column) or split_heading(column)[1]

    def unit(self, name: str, expected: str = "") -> str:
        """A column's stated unit, or else the `expected`, or the one its numbers are typed with.

        Numbers with a unit beside many without are an error, since two laboratories may differ.
        """
        unit = self.stated_unit(name) or expected
        if self.require(name) in self._origin.clocks and unit_key(unit) not in ("s", "h"):
            fault = (
                "in the format h:mm, which a spreadsheet also gives to typed minutes and seconds. "
                "End the heading with (h) for hours and minutes, or (s) for minutes and seconds."
            )
            raise self._fault(name, self.cells(name)[0] >= 0, fault)
        if unit or self.stores_numbers(name):
            return unit
        codes, texts = self.cells(name)
        parts = [split_unit(text) for text in texts]
        unit = common_unit(own for _, own in parts)
        if not is_implied(unit):
            typed = np.array([*(bool(own) for _, own in parts), False])[codes]
            bare = np.array([*map(is_numeral, texts), False])[codes]
            if bare.sum() > _MOST_BARE * (bare | typed).sum():
                fault = (
                    f"but {bare.sum():,} of its numbers have no unit. If they are in {unit} too, "
                    f"head the column '{self.require(name)} ({unit})'. If not, convert them."
                )
                raise self._fault(name, typed, fault)
        return unit

    def stores_numbers(self, name: str) -> bool:
        """Whether a column is held as numbers, so that there is no text in it to read."""
        return holds_numbers(self._column(name))

    def is_numeric(self, name: str) -> bool:
        """Whether every cell of a column is a number or missing."""
        if self.stores_numbers(name):
            return True
        texts = self.cells(name)[1]
        gone = self._missing(name, (), texts)
        numbers, _ = self._read(texts, "")
        return all(n is not None or fold(t) in gone for t, n in zip(texts, numbers, strict=True))

    def times(self, name: str) -> tuple[np.ndarray, bool]:
        """Numbers as they are with False, or dates as days since 1970 with True."""
        column = self._column(name)
        if column.dtype.kind in "mM":
            dated = column.dtype.kind == "M"
            epoch, day = pd.Timestamp(0, tz="UTC").as_unit("s"), np.timedelta64(1, "D")
            spans = pd.to_datetime(column, utc=True) - epoch if dated else column
            return (spans / day).to_numpy(float, na_value=np.nan), dated
        if self.is_numeric(name):
            if are_six_digits(numbers := self.numbers(name)):
                fault = (
                    "like a date of six digits, which could have the year or the day first. Write "
                    "dates as year-month-day, such as 2024-01-31. Count other times from 0."
                )
                raise self._fault(name, ~np.isnan(numbers), fault)
            if not are_run_together(numbers):
                return numbers, False
        return self._typed_dates(name), True

    def where(self, row: int) -> str:
        """The row at a position, as its owner would look for it."""
        if self._lines is None:
            return f"row {self.index[row]}"
        return f"{self.name}, row {self._lines[row]}"

    def take(self, rows: np.ndarray | Sequence[int] | slice) -> Table:
        """Some rows, by position, mask or slice."""
        chosen = rows if isinstance(rows, slice | np.ndarray) else list(rows)
        lines = None if self._lines is None else self._lines[chosen]
        return Table(self._frame.iloc[chosen], self._origin, lines)

    def with_cells_from(self, sources: Mapping[str, np.ndarray]) -> Table:
        """The table with each row's cell, in the named columns, taken from the given row."""
        frame = self._frame.copy(deep=False)
        for name, rows in sources.items():
            frame.isetitem(self._place(name), self._column(name).iloc[rows].set_axis(self.index))
        return Table(frame, self._origin, self._lines)

    def with_column(self, name: str, cells: np.ndarray) -> Table:
        """The table with these cells in the place of a column's."""
        frame = self._frame.copy(deep=False)
        frame.isetitem(self._place(name), cells)
        return Table(frame, self._origin, self._lines)

    def select(self, names: Sequence[str]) -> Table:
        """Some columns, in this order."""
        frame = self._frame.iloc[:, [self._place(name) for name in names]]
        return Table(frame, self._origin, self._lines)

    def to_frame(self) -> pd.DataFrame:
        """A DataFrame's columns as they were given, or a file's cells as typed."""
        frame = self._frame
        if self._lines is not None:
            columns = (column for _, column in frame.items())
            frame = side_by_side(map(self._shown, self.columns, columns), self.index)
        return frame.set_axis(self.columns, axis="columns")

    def empty_rows(self) -> np.ndarray:
        """Whether each row is blank in every column."""
        return empty_rows(self._frame)

    def _shown(self, name: str, column: pd.Series) -> pd.Series:
        if name not in self._origin.labels:
            return trimmed(column)
        codes, texts = self.cells(name)
        return pd.Series(np.array([*texts, None], object)[codes], column.index, dtype=object)

    def _place(self, name: str) -> int:
        found = self.require(name)
        return next(p for p in self._places[column_key(found)] if self.columns[p] == found)

    def _column(self, name: str) -> pd.Series:
        return self._frame.iloc[:, self._place(name)]

    def _missing(self, name: str, missing: Sequence[str], cells: list[str]) -> set[float | str]:
        """The keys of a column's missing cells. A code takes its label with it."""
        gone = missing_keys(missing, cells)
        labels = self.labels(name).items()
        return gone | {cell_key(label) for code, label in labels if cell_key(code) in gone}

    def _fault(self, name: str, wrong: np.ndarray, fault: str) -> DataError:
        """The error for the first row that is wrong in a column."""
        row = int(np.argmax(wrong))
        cell = cell_name(self._column(name).iloc[row])[:80]
        return DataError(f"{self.where(row)}: {self.require(name)} is '{cell}', {fault}")

    def _refuse_infinite(self, name: str, infinite: np.ndarray) -> None:
        if infinite.any():
            raise self._fault(name, infinite, "which is infinite. Give a number or leave it empty.")

    def _stored_numbers(self, name: str, missing: Sequence[str]) -> np.ndarray:
        numbers, gone = as_doubles(self._column(name)), missing_keys(missing, ())
        labelled = [code for code, label in self.labels(name).items() if cell_key(label) in gone]
        for code in {*gone, *map(cell_key, labelled)}:
            if not isinstance(code, str):
                numbers[numbers == code] = np.nan
        self._refuse_infinite(name, np.isinf(numbers))
        return numbers

    def _read(self, texts: list[str], unit: str) -> tuple[list[float | None], list[int]]:
        """Each text's number in one unit, and the places of those that could be two numbers."""
        parts = [split_unit(text, unit) for text in texts]
        numbers, ambiguous = self._origin.notation.read([numeral for numeral, _ in parts])
        if units := [own for _, own in parts if own]:
            unit = unit or common_unit(units)
            pairs = zip(numbers, parts, strict=True)
            numbers = [n if n is None else converted(n, own, unit) for n, (_, own) in pairs]
        return numbers, ambiguous

    def _typed_values(
        self, name: str, missing: Sequence[str], unit: str
    ) -> tuple[np.ndarray, np.ndarray, list[str]]:
        codes, cells = _numbers_and_texts(self._column(name))
        texts = [cell if isinstance(cell, str) else "" for cell in cells]
        unit = unit or self.stated_unit(name)
        (read, ambiguous), plain = self._read(texts, unit), texts
        # Without any number beside them, bounds are the names of categories.
        has_numbers = "" in texts or any(number is not None for number in read)
        if has_numbers and not ambiguous and any(t and t[0] in BOUND_SIGNS for t in texts):
            plain, ambiguous = self._origin.notation.bounds(texts, unit)
        if ambiguous:
            raise self._fault(name, codes == ambiguous[0], _ambiguity(texts[ambiguous[0]]))
        numbers = np.array(
            [n if t else c for n, t, c in zip(read, texts, cells, strict=True)], float
        )
        gone = self._missing(name, missing, texts)
        kept = ~np.isin(numbers, [code for code in gone if not isinstance(code, str)])
        infinite, words = np.isinf(numbers), [""] * len(texts)
        for place in np.flatnonzero(np.isnan(numbers)):
            word, words[place] = texts[place], plain[place]
            kept[place], infinite[place] = fold(word) not in gone, fold(word) in _INFINITIES
        self._refuse_infinite(name, np.append(infinite & kept, False)[codes])
        return keep(codes, kept), numbers[kept], [words[place] for place in np.flatnonzero(kept)]

    def _typed_dates(self, name: str) -> np.ndarray:
        codes, texts = self.cells(name)
        gone = self._missing(name, (), texts)
        codes, texts = merge(codes, [None if fold(t) in gone else separated(t) for t in texts])
        readings = [read_dates(texts, first) for first in (True, False)]
        day, month = (np.append(reading, np.nan)[codes] for reading in readings)
        not_day, not_month = np.isnan(day) & (codes >= 0), np.isnan(month) & (codes >= 0)
        remedy = "Write the dates as year-month-day, such as 2024-01-31."
        if (not_day & not_month).any():
            raise self._fault(name, not_day & not_month, f"which is not a date. {remedy}")
        if (early := np.append(in_either_century(texts, np.fmax(*readings)), False)[codes]).any():
            fault = f"which could be in either century ({early.sum():,} such rows)."
            raise self._fault(name, early, f"{fault} {remedy}")
        if not_day.any() and not_month.any():
            other = self.where(int(np.argmax(not_day)))
            fault = f"with the day first, but the month is first in {other}. {remedy}"
            raise self._fault(name, not_month, fault)
        if not_day.any() or not_month.any():
            return month if not_day.any() else day
        if (differ := abs(day - month) > 0).any():
            fault = f"which could have the day or the month first ({differ.sum():,} such rows)."
            raise self._fault(name, differ, f"{fault} {remedy}")
        return day


def _places_of(columns: Sequence[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, column in enumerate(columns):
        places.setdefault(column_key(column), []).append(place)
    return places


def _rank(key: float | str, name: str) -> float | str:
    """What a state is sorted by: its number, which may be that of no or yes, or else its name."""
    return key if isinstance(key, float) else fold(name)


def _numbers_and_texts(column: pd.Series) -> tuple[np.ndarray, list[float | str]]:
    """Codes and distinct cells. A stored number stays one, whatever the texts' decimal mark."""
    codes, cells = distinct(column)
    return merge(
        codes,
        [None if is_blank(c) else float(str(c)) if is_number(c) else cell_name(c) for c in cells],
    )


def _ambiguity(text: str) -> str:
    whole, decimal = text.replace(",", "").replace(".", ""), text.replace(",", ".")
    return (
        f"which could mean {whole} or {decimal}. Save the column without thousands separators, "
        "and any decimals in it with other than three digits, such as four."
    )
