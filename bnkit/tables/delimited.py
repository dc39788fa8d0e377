"""CSV and its relatives, as spreadsheets save them.

The `csv` module reads the top of a file, to learn its layout. The rest goes through pandas'
C parser a stretch at a time. pandas pads short rows silently, so any stretch that is not a
perfect rectangle goes back to the `csv` module, which can name the row at fault.
"""

import csv
import gzip
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from bnkit.engine.parallel import spread
from bnkit.errors import DataError, LimitError
from bnkit.tables.cells import cell_name, holds_disarmed, is_blank, restore
from bnkit.tables.columns import categorical, side_by_side
from bnkit.tables.decimals import Notation, proven_marks
from bnkit.tables.layout import commonest_length, frame_of, name_columns, require_header
from bnkit.tables.parts import Part
from bnkit.tables.table import Origin

MAX_LINE_CHARACTERS = 2**22
HEAD_CHARACTERS = 2**17
STRETCH_CHARACTERS = 2**22

_STRETCHES_AT_ONCE = 4  # on as many cores
_MOST_BYTES = 24  # in a cell that is read as bytes, and not as an object of its own
_SEPARATORS = "\t;,|"
_GAPS = ["", "NA"]
_NO_SEPARATOR = "\x1f"
_QUOTED_FORMULA = re.compile(r'^="([^"]*)"$')  # how laboratory systems keep the zeros of 007
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949"),
)
# Before 3.1, pandas' default converter may change a number's last digit.
_EXACT: dict[str, Any] = (
    {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0")) else {}
)


@dataclass(frozen=True)
class _Layout:
    """What the top of a file says of the rest. Columns are known by their positions."""

    origin: Origin
    separator: str
    width: int
    header_width: int
    names: dict[int, str]
    kinds: list[Any]
    rooms: dict[int, int]  # for columns of short cells that repeat, bytes enough for each


def read_delimited(name: str, expect: Collection[str]) -> Iterator[Part]:
    """The rows under the header, in parts of bounded size. Blank lines are left out."""
    encoding = _encoding(name)
    try:
        with io.TextIOWrapper(_open(name), encoding) as stream:
            yield from _parts(name, stream, expect)
    except UnicodeError:
        raise DataError(
            f"{name} is not {encoding} text throughout. Save it again as CSV in UTF-8."
        ) from None


def _open(name: str) -> Any:
    return gzip.open(name) if name.lower().endswith(".gz") else Path(name).open("rb")


def _encoding(name: str) -> str:
    """The encoding of the first part of a file that is not plain ASCII."""
    with _open(name) as stream:
        while sample := stream.read(2**16) + stream.readline(2**12):
            if b"\0" in sample or not sample.isascii():
                break
        else:
            return "ascii"
    import chardet

    if b"\0" not in sample:  # digits and separators would only drown the few telling words
        sample = b" ".join(w for w in re.split(rb"[\x01-\x2f;]", sample) if not w.isascii())
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
    if encoding := max(guesses, key=_odds)["encoding"]:
        return encoding
    raise DataError(f"{name} is not a text file. Save the table as CSV or .xlsx.")


def _odds(guess: Any) -> float:
    """A few accents tell little, and most Windows files are Western."""
    western = guess["encoding"] == "Windows-1252"
    return 3 * guess["confidence"] + 0.002 if western else guess["confidence"]


def _parts(name: str, stream: IO[str], expect: Collection[str]) -> Iterator[Part]:
    rest = iter(lambda: _read(name, stream, 0), "")
    head = _read(name, stream, HEAD_CHARACTERS)
    whole = len(head) < HEAD_CHARACTERS
    declared = re.match(r'"?sep=(.)"?[,;\t]*\n', head, re.IGNORECASE)
    head = head[declared.end() :] if declared else head
    separator = declared[1] if declared else _separator(head)
    rows = _rows(name, head, rest, separator, 1)
    header = require_header(name, rows, expect)
    if len(rows[header.row]) == 1 and separator != _NO_SEPARATOR and _is_list(rows[header.row :]):
        rows, separator = [[separator.join(row)] if row else row for row in rows], _NO_SEPARATOR
    body, line = rows[header.row + 1 :], header.row + 2
    layout = _layout(name, separator, rows, header.row, expect, whole)
    yield _checked(layout, body, line)
    line += len(body)
    stretches, texts = iter(lambda: _read(name, stream, STRETCH_CHARACTERS), ""), list[str]()
    while texts := texts or list(islice(stretches, _STRETCHES_AT_ONCE)):
        for frame in list(spread(partial(_rectangle, layout), texts)):
            text, *texts = texts
            if frame is not None:
                yield _part(layout, frame, np.arange(line, line := line + len(frame)))
                continue
            following = list(map(io.StringIO, texts))
            body = _rows(name, text, chain(*following, rest), separator, line)
            yield _checked(layout, body, line)
            line += len(body)
            if following and following[0].tell():  # a cell with line breaks ran on into the next
                texts = [left for each in following if (left := each.read())]
                break


def _read(name: str, stream: IO[str], size: int) -> str:
    """About `size` characters, up to the end of a line. Padding with NULs becomes spaces."""
    text, tail = stream.read(size), stream.readline(MAX_LINE_CHARACTERS)
    if len(tail) == MAX_LINE_CHARACTERS:
        raise LimitError(
            f"{name} has a line past the limit of {MAX_LINE_CHARACTERS:,} characters. "
            "Check that it is a table."
        )
    text = (text + tail if tail else text.rstrip("\n")).replace("\0", " ")  # no blank lines last
    return text + "\n" if text and not text.endswith("\n") else text


def _separator(head: str) -> str:
    lines = [line for line in head[:8192].split("\n") if line.strip()][:40]
    uses = {sign: [sign in line for line in lines] for sign in _SEPARATORS}
    signs = [sign for sign, use in uses.items() if any(use[:1]) or 2 * sum(use) > len(use)]
    signs = signs or [sign for sign, use in uses.items() if any(use)]
    if len(signs) < 2:
        return signs[0] if signs else _NO_SEPARATOR
    import clevercsv

    dialect = clevercsv.Sniffer().sniff("\n".join(lines), delimiters=signs)
    return (dialect and dialect.delimiter) or signs[0]


def _is_list(rows: Sequence[list[str]]) -> bool:
    """Whether rows under a lone name are one column, split only by decimal commas or prose."""
    return all(len(row) <= 2 for row in rows) or commonest_length(rows[1:], 1) == 1


def _rows(name: str, text: str, rest: Iterable[str], separator: str, line: int) -> list[list[str]]:
    """The rows that start in `text`, the first being row `line`. A blank line has no cells."""
    rows: list[list[str]] = []
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for physical in chain(io.StringIO(text), rest, [""]):
            taken.append(physical)
            yield physical

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    count = text.count("\n")
    try:
        while reader.line_num < count:
            row = next(reader)
            if len(taken) > 1:
                _check_quotes(taken, separator, len(row))
            if _holds_guarded("".join(taken)):
                row = [restore(_QUOTED_FORMULA.sub(r"\1", cell)) for cell in row]
            rows.append(row if taken[0].strip(" \n") else [])
            taken.clear()
    except csv.Error:
        raise DataError(
            f'{name}, row {line + len(rows)}: a cell opens with a quote (") that is not closed. '
            "Close the quote or remove it."
        ) from None
    return rows


def _holds_guarded(text: str) -> bool:
    """Whether a stretch may have cells that are written to survive a spreadsheet."""
    return ('"' in text and '="' in text) or holds_disarmed(text)


def _check_quotes(lines: list[str], separator: str, width: int) -> None:
    """Raise csv.Error if a row that spans lines is really several, joined by stray quotes."""
    next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    if width > 2 and all(line.count(separator) == width - 1 for line in lines):
        raise csv.Error


def _layout(
    name: str, separator: str, rows: list[list[str]], top: int, expect: Collection[str], whole: bool
) -> _Layout:
    """The layout shown by a file's first rows, which may be the `whole` of it."""
    header, *body = rows[top:]
    filled = [row for row in body if any(map(str.strip, row))]
    width = commonest_length(filled, len(header))
    surplus = chain(header[width:], *(row[len(header) :] for row in filled))
    if not all(map(is_blank, surplus)):  # only trailing separators may set the rows apart
        width = len(header)
    names = name_columns(name, header, [row[: len(header)] for row in filled], expect)
    sample = [set(cells) for cells in zip(*(r for r in filled if len(r) == width), strict=True)]
    notation = Notation(proven_marks(map(str.strip, chain(*sample))), separator == ";")
    kinds = [object] * width
    if sample and not whole:
        kinds = [_kind(cells, len(filled), notation) for cells in sample]
    coded = (place for place, kind in enumerate(kinds) if kind == "category")
    longest = {place: max(len(cell.encode()) for cell in sample[place]) for place in coded}
    rooms = {place: 8 + (n + 2) // 8 * 8 for place, n in longest.items() if n < _MOST_BYTES}
    return _Layout(Origin(name, notation), separator, width, len(header), names, kinds, rooms)


def _kind(cells: set[str], rows: int, notation: Notation) -> Any:
    """How to hold a column of a long file: as floats, else as codes if cells repeat, else text.

    Floats are for decimal measurements whose text adds nothing. A column that could hold
    identifiers, because its cells hardly repeat, must look just as a program prints floats.
    """
    repeats = 2 * len(cells) <= rows
    if len(cells) > 20 and "," not in notation.marks and any("." in cell for cell in cells):
        spellings = (repr, cell_name) if repeats else (repr,)
        with suppress(ValueError):
            if all(any(c == spell(float(c)) for spell in spellings) for c in cells - {*_GAPS}):
                return float
    return "category" if repeats else object


def _rectangle(layout: _Layout, text: str) -> pd.DataFrame | None:
    """A stretch of lines through pandas; None unless each line is one row of the right width."""
    kinds = dict(enumerate(layout.kinds))
    rooms = {place: f"S{room}" for place, room in layout.rooms.items()}
    if _holds_guarded(text):
        return None
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=layout.separator,
            header=None,
            # Not "category", under which pandas would turn 007 into 7.
            dtype={place: object for place, kind in kinds.items() if kind is not float} | rooms,
            keep_default_na=False,
            na_values={place: _GAPS for place, kind in kinds.items() if kind is float},
            skipinitialspace=True,
            low_memory=False,
            engine="c",
            **_EXACT,
        )
    except ValueError:
        return None
    lines = text.count("\n")
    if frame.shape != (lines, layout.width):
        return None
    coded = {place: _coded(np.asarray(frame[place], room)) for place, room in rooms.items()}
    if any(column is None for column in coded.values()):
        roomy = {place: room for place, room in layout.rooms.items() if coded[place] is not None}
        return _rectangle(replace(layout, rooms=roomy), text)
    frame = _compact(layout, side_by_side(coded.get(place, frame[place]) for place in kinds))
    # pandas refuses long rows, so if the separators add up there is no short one either.
    spare = text.count(layout.separator) - lines * (layout.width - 1)
    if '"' in text:
        spare -= sum(_occurrences(layout.separator, column) for _, column in frame.items())
    beyond = frame.iloc[:, layout.header_width :]
    return None if spare or (beyond != "").any(axis=None) else frame


def _coded(cells: np.ndarray) -> pd.Categorical | None:
    """Cells of a fixed number of bytes as small codes; None if one may have been cut short."""
    words = np.ascontiguousarray(cells).view("<u8").reshape(len(cells), -1).T
    if words[-1].max() >> np.uint64(56):
        return None
    codes = pd.factorize(words[0])[0]
    for word in words[1:]:
        codes = pd.factorize(codes * len(cells) + pd.factorize(word)[0])[0]
    examples = np.empty(codes.max() + 1, np.intp)
    examples[codes] = np.arange(len(codes))
    texts = pd.Index([cell.decode() for cell in cells[examples].tolist()], dtype=object)
    return pd.Categorical.from_codes(codes, texts, validate=False)


def _compact(layout: _Layout, frame: pd.DataFrame) -> pd.DataFrame:
    if all(kind is object for kind in layout.kinds):
        return frame
    return side_by_side(map(_held_as, layout.kinds, (column for _, column in frame.items())))


def _held_as(kind: Any, column: pd.Series) -> Any:
    if kind == "category":
        return categorical(column)
    if kind is float and column.dtype == object:
        cells = ["nan" if cell in (None, *_GAPS) else str(cell) for cell in column.tolist()]
        with suppress(ValueError):  # a column with any other text stays text
            return column if "_" in "".join(cells) else np.array(cells, float)
    return column


def _occurrences(sign: str, column: pd.Series) -> int:
    if column.dtype == "category":
        counts = np.array([cell.count(sign) for cell in column.array.categories.tolist()])
        return int(counts[column.array.codes].sum()) if counts.any() else 0
    return sum(cell.count(sign) for cell in column.tolist() if isinstance(cell, str))


def _checked(layout: _Layout, rows: list[list[str]], line: int) -> Part:
    """Rows as a table, once each is known to have its cells under the right names."""
    for place, row in enumerate(rows):
        misfit = len(row) != layout.width or any(map(str.strip, row[layout.header_width :]))
        if misfit and any(map(str.strip, row)):
            raise _ragged(layout, row, line + place)
    # With one column, a blank line is how an empty cell is saved.
    kept = [place for place, row in enumerate(rows) if row or layout.width == 1]
    frame = _compact(layout, frame_of(layout.origin.name, [rows[p] for p in kept], layout.width))
    return _part(layout, frame, np.array(kept, int) + line)


def _ragged(layout: _Layout, row: list[str], line: int) -> DataError:
    width = layout.width if len(row) != layout.width else layout.header_width
    remedy = (
        f"Put quotes around any cell that holds {layout.separator!r}, and name every column."
        if len(row) > width
        else "Give it a cell for every column, empty or not, or delete it if it is not a case."
    )
    cells = "1 cell" if len(row) == 1 else f"{len(row)} cells"
    return DataError(
        f"{layout.origin.name}, row {line}: the row that starts '{cell_name(row[0])[:30]}' has "
        f"{cells}, but the table has {width} columns. {remedy}"
    )


def _part(layout: _Layout, frame: pd.DataFrame, lines: np.ndarray) -> Part:
    named = frame.iloc[:, list(layout.names)].set_axis(list(layout.names.values()), axis="columns")
    return Part(named, layout.origin, lines)
