"""A column as codes into its distinct cells, so that each cell is interpreted only once."""

import re
from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from bnkit.tables.cells import cell_name, is_blank

Key = TypeVar("Key", bound=Hashable)


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column is stored as numbers. True and False are states."""
    return column.dtype.kind in "iuf"


def is_number(cell: object) -> bool:
    """Whether a cell is stored as a number, as opposed to text that spells one."""
    return not isinstance(cell, str | bool) and isinstance(cell, Real)


def distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """A code for each row (-1 for some blanks) and the cells that occur, which may repeat."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, cells = column.array.codes, column.array.categories
        used = np.bincount(codes.astype(np.intp) + 1, minlength=len(cells) + 1)[1:] > 0
        return keep(codes, used), cells[used].tolist()
    if column.dtype == object or getattr(column.dtype, "storage", None) == "python":
        return _distinct_objects(np.asarray(column.array))
    codes, cells = pd.factorize(as_doubles(column) if _is_short_float(column) else column)
    return codes, cells.tolist()


def as_doubles(column: pd.Series) -> np.ndarray:
    """Stored numbers as they were typed: a float32 6.4 is 6.4, and not 6.400000095."""
    if not _is_short_float(column):
        return np.array(column.to_numpy(float, na_value=np.nan))
    stored = column.to_numpy(f"f{column.dtype.itemsize}", na_value=np.nan)
    values, places = np.unique(stored, return_inverse=True)
    return values.astype(str).astype(float)[places]


def _is_short_float(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) < 8


def _distinct_objects(objects: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Equal texts are mostly one object, and comparing addresses is far quicker than hashing."""
    codes, addresses = pd.factorize(np.frombuffer(objects.tobytes(), np.intp))
    examples = np.empty(len(addresses), np.intp)
    examples[codes] = np.arange(len(codes))
    cells = objects[examples]
    if pd.api.types.infer_dtype(cells) != "string":  # hashing would take True for 1
        return codes, cells.tolist()
    places, cells = pd.factorize(cells)
    return places[codes], cells.tolist()


def distinct_texts(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """A code for each row (-1 for a blank) and the distinct cells as trimmed text."""
    codes, cells = distinct(column)
    if set(map(type, cells)) == {str}:
        return merge(codes, [cell.strip() or None for cell in cells])
    return merge(codes, [None if is_blank(cell) else cell_name(cell) for cell in cells])


def recode(codes: np.ndarray, new: Sequence[int] | np.ndarray) -> np.ndarray:
    """Each code replaced by its entry in `new`; -1 stays -1."""
    return np.append(np.asarray(new, np.intp), -1).take(codes)


def keep(codes: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Codes renumbered to count only the cells that are kept; the others become -1."""
    return recode(codes, np.where(kept, np.cumsum(kept) - 1, -1))


def merge(codes: np.ndarray, keys: Sequence[Key | None]) -> tuple[np.ndarray, list[Key]]:
    """One code for each key, and those keys. A key of None becomes -1."""
    if len(unique := set(keys)) == len(keys) and None not in unique:
        return codes.astype(np.intp), cast("list[Key]", list(keys))
    places: dict[Key, int] = {}
    new = [-1 if key is None else places.setdefault(key, len(places)) for key in keys]
    return recode(codes, new), list(places)


def natural_order(key: float | str) -> tuple[int, Any]:
    """Sorts numbers by size, then words, with "stage 2" before "stage 10"."""
    if not isinstance(key, str):
        return 0, key
    parts = re.split(r"([0-9]{1,18})", key)
    return 1, [int(part) if place % 2 else part for place, part in enumerate(parts)]


def empty_rows(frame: pd.DataFrame) -> np.ndarray:
    """Whether each row is blank in every column."""
    empty = np.ones(len(frame), bool)
    for column in sorted((c for _, c in frame.items()), key=lambda c: c.dtype == object):
        rows = np.flatnonzero(empty)
        if not len(rows):
            break
        if holds_numbers(column):
            empty &= column.isna().to_numpy()
        else:
            codes, cells = distinct(column.iloc[rows])
            empty[rows] = np.array([*map(is_blank, cells), True])[codes]
    return empty


def join(parts: Sequence[pd.Series]) -> Any:
    """The parts of one column end to end, as codes if any part is held so."""
    kinds = [part.dtype for part in parts]
    if any(kind == "category" for kind in kinds) and any(kind != kinds[0] for kind in kinds):
        return pd.api.types.union_categoricals([categorical(part) for part in parts])
    return pd.concat(parts, ignore_index=True)


def categorical(column: pd.Series) -> pd.Categorical:
    """A column of texts, or None for blanks, held as small codes."""
    if column.dtype == "category" and column.dtype.categories.dtype == object:
        return column.array
    codes, texts = merge(*distinct(column))
    return pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object), validate=False)


def trimmed(column: pd.Series) -> pd.Series:
    """A column of text with its cells trimmed and its blanks None. Others are unchanged."""
    if column.dtype.kind != "O":
        return column
    codes, texts = distinct_texts(column)
    return pd.Series(np.array([*texts, None], object)[codes], column.index, dtype=object)


def side_by_side(columns: Iterable[Any], index: pd.Index | None = None) -> pd.DataFrame:
    """Columns as a frame, named by their positions."""
    return pd.DataFrame(dict(enumerate(columns)), index, copy=False)
