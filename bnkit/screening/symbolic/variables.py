"""Read symbolic variables: columns of cells, or pairs of columns such as x_lo and x_hi."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bnkit.discretize.codes import is_code
from bnkit.discretize.privacy import LEAST_PATIENTS
from bnkit.discretize.sample import strays
from bnkit.discretize.ties import FEW_VALUES
from bnkit.errors import DataError, suggest
from bnkit.learning.labels import far_value, read_labels
from bnkit.screening.options import MAX_MAGNITUDE, is_words
from bnkit.screening.symbolic.histogram import Histogram
from bnkit.screening.symbolic.moments import Moments
from bnkit.tables.cells import cell_names, column_key, spelling_key
from bnkit.tables.identifiers import is_named_identifier
from bnkit.tables.reading import Cases, is_file, read_table
from bnkit.tables.table import Table
from bnkit.tables.words import truth, truths

_LOWER = re.compile(r"(.+)[ _.-](lo|low|lower|min)", re.IGNORECASE)
_ROW_LABELS = re.compile(r"row[._ ]?names?|unnamed: 0", re.IGNORECASE)  # as R and pandas write them
_UPPER = {"lo": "hi", "low": "high", "lower": "upper", "min": "max"}

# For each category, its levels. The first is the reference; each other has a term of its own.
Levels = Mapping[str, tuple[str, ...]]


class Variables:
    """A table, and the one or two columns that hold each of its variables."""

    def __init__(
        self,
        cases: Cases,
        expect: Sequence[str] = (),
        missing: Sequence[object] = (),
        keep_empty: bool = False,
    ) -> None:
        self.table = read_table(cases, expect=expect, keep_empty=keep_empty)
        if not (is_file(cases) or isinstance(cases, Table)):
            self.table = _with_typed_cells(self.table)
        self.missing, self.left_out = cell_names(missing), 0
        self._known: dict[str, tuple[np.ndarray, np.ndarray, list[str]]] = {}
        entries = [_variable(self.table, column) for column in self.table.columns]
        uppers = {upper for _, columns in entries for upper in columns[1:]}
        self.columns = {name: columns for name, columns in entries if name not in uppers}

    def require(self, name: str) -> str:
        """A variable's name as the table spells it."""
        near = [known for known in self.columns if column_key(known) == column_key(name)]
        if name in self.columns or len(near) == 1:
            return name if name in self.columns else near[0]
        raise DataError(
            f"{self.table.name} has no variable '{name}'. {suggest(name, self.columns)}"
        )

    def choose(self, names: Sequence[str] | None, target: str | None = None) -> list[str]:
        """The named variables, or by default all that measure most subjects.

        To predict a target, categories whose levels are all common are chosen too.
        """
        if names is None:
            others = [name for name in self.columns if name != target]
            names = [name for name in others if self._is_usable(name, target is not None)]
        if not len(names):
            raise DataError(
                f"{self.table.name} has no variables to use. "
                "Give columns of numbers, intervals or histograms."
            )
        return list(dict.fromkeys(map(self.require, cell_names(names))))

    def is_category(self, name: str) -> bool:
        """Whether it is declared one, or holds mostly words."""
        column, *upper = self.columns[name]
        _, _, words = self._values(column)
        if upper or any(word[0] in "[({" for word in words if word):
            return False
        return (any(words) or self.table.is_category(column)) and is_words(
            self.table, column, self.missing
        )

    def keep_complete(self, names: Sequence[str]) -> None:
        """Leave out the subjects who lack any of these variables."""
        if not len(self.table):
            raise DataError(f"{self.table.name} has no rows. Give one row for each subject.")
        blanks = np.array([self._blanks(name) for name in names])
        if (incomplete := blanks.any(axis=0)).all():
            raise DataError(
                f"Every subject has a blank, most often in {names[blanks.sum(axis=1).argmax()]}. "
                "Name the variables without it."
            )
        if incomplete.any():
            self._known = {}
            self.table, self.left_out = (
                self.table.take(np.flatnonzero(~incomplete)),
                int(incomplete.sum()),
            )

    def levels(self, names: Sequence[str]) -> Levels:
        """Of those that are categories."""
        categories = filter(self.is_category, names)
        return {name: tuple(read_labels(self.table, name, self.missing)[1]) for name in categories}

    def read(self, names: Sequence[str], levels: Levels) -> Moments:
        """The moments of each of the variables' `terms`, with NaN for blank cells."""
        each: list[Moments] = []
        for name in names:
            own = self.require(name)
            each += self._indicators(own, levels[name]) if name in levels else [self._read(own)]
        return Moments._make(np.stack(each, axis=-1))

    def refuse_codes(self, names: Sequence[str], levels: Levels) -> None:
        """A far-off number such as 999 is an error until it is declared."""
        for column in (c for name in names if name not in levels for c in self.columns[name]):
            codes, numbers, words = self._values(column)
            if not any(words):
                scores = numbers[codes]
                for value in filter(is_code, strays(scores)):
                    raise far_value(self.table, column, scores, value)

    def _values(self, column: str) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """Each check needs them, and reading them again would take as long as the bootstrap."""
        if column not in self._known:
            self._known[column] = self.table.values(column, self.missing)
        return self._known[column]

    def _blanks(self, name: str) -> np.ndarray:
        return np.any([self._values(c)[0] < 0 for c in self.columns[name]], 0)

    def _indicators(self, name: str, levels: Sequence[str]) -> list[Moments]:
        codes, labels = self.table.categories(name, self.missing)
        known = {spelling_key(level): place for place, level in enumerate(levels)}
        said = {word: place for place, word in enumerate(truths(levels))} | {None: -1}
        places = [known.get(spelling_key(x), said.get(truth(x), -1)) for x in labels]
        if -1 in places:
            label = labels[places.index(-1)]
            where = self.table.where(int(np.argmax(codes == places.index(-1))))
            raise DataError(f"{where}: {name} is '{label[:60]}'. {suggest(label, levels)}")
        flags = np.vstack([np.eye(len(levels))[places], np.full(len(levels), np.nan)])[codes]
        return [Moments.of_intervals(flag, flag) for flag in flags.T[1:]]

    def _read(self, name: str) -> Moments:
        with np.errstate(over="ignore", invalid="ignore"):
            if len(self.columns[name]) == 1:
                moments = self._read_cells(name)
            else:
                moments = Moments.of_intervals(
                    *(self.table.numbers(c, self.missing) for c in self.columns[name])
                )
        huge = np.maximum(-moments.low, moments.high) > MAX_MAGNITUDE
        self._refuse(huge[:, None], [name], f"is beyond ±{MAX_MAGNITUDE:g}. Use a larger unit.")
        self._refuse(moments.width[:, None] < 0, [name], "has its limits reversed. Swap them.")
        return moments

    def _read_cells(self, name: str) -> Moments:
        codes, numbers, words = self._values(name)
        numbers = np.append(numbers, np.nan)
        distinct = np.array(Moments.of_intervals(numbers, numbers))
        if typed := [code for code, word in enumerate(words) if word]:
            cells = [self._parse(name, words[code], codes, code) for code in typed]
            distinct[:, typed] = Moments.of_histograms(cells)
        return Moments._make(distinct[:, codes])

    def _parse(self, name: str, text: str, codes: np.ndarray, code: int) -> Histogram:
        try:
            return Histogram.parse(text)
        except DataError as error:
            where = self.table.where(int(np.argmax(codes == code)))
            raise DataError(f"{where}: {name} is '{text[:60]}'. {error}") from None

    def _is_usable(self, name: str, categories: bool) -> bool:
        # By name alone: in a sample of a dozen, a real predictor may well rise like a row number.
        if _ROW_LABELS.fullmatch(name) or is_named_identifier(self.table, self.columns[name][0]):
            return False
        if len(self.table) and self._blanks(name).mean() > 0.5:
            return False
        if not self.is_category(name):
            return True
        counts = np.bincount(self.table.categories(name, self.missing)[0] + 1)[1:]
        return categories and 2 <= len(counts) <= FEW_VALUES and counts.min() >= LEAST_PATIENTS

    def _refuse(self, faults: np.ndarray, names: Sequence[str], complaint: str) -> None:
        if faults.any():
            row, variable = np.argwhere(faults)[0]
            raise DataError(f"{self.table.where(int(row))}: {names[variable]} {complaint}")


def terms(names: Sequence[str], levels: Levels) -> dict[str, str]:
    """Each term with its variable: a measure's own name, or one such as 'sex=male'."""
    own = {name: [f"{name}={level}" for level in each[1:]] for name, each in levels.items()}
    return {term: name for name in names for term in own.get(name, [name])}


def _with_typed_cells(table: Table) -> Table:
    frame = table.to_frame()
    if all(kind.kind != "O" for kind in frame.dtypes):
        return table
    return read_table(frame.apply(lambda cells: cells.map(_typed) if cells.dtype == "O" else cells))


def _variable(table: Table, column: str) -> tuple[str, tuple[str, ...]]:
    """The variable that starts at a column, and its columns."""
    if match := _LOWER.fullmatch(column):
        upper = table.find(column[: match.start(2)] + _UPPER[match[2].lower()])
        if upper and not table.find(match[1]):
            return match[1], (column, upper)
    return column, (column,)


def _typed(cell: object) -> object:
    """A Python pair, or a mapping from pairs to weights, as it would be typed in a file."""
    if isinstance(cell, Mapping):
        return ", ".join(f"{_typed(limits)}: {weight}" for limits, weight in cell.items())
    if isinstance(cell, list | tuple | np.ndarray):
        return f"[{'; '.join(map(str, cell))}]"
    return str(cell) if isinstance(cell, Histogram | pd.Interval) else cell
