"""Make an ordinary table nominal: scores become bands, and a blank becomes a state."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from bnkit.discretize.sample import strays
from bnkit.discretize.ties import FEW_VALUES
from bnkit.errors import DataError, listing
from bnkit.learning.labels import far_value, read_labels, read_scores
from bnkit.network.evidence.readers import read_bound
from bnkit.screening.options import MAX_MAGNITUDE, read_weights, refuse_counts
from bnkit.screening.ra.bands import choose_bands
from bnkit.screening.ra.contingency import MISSING, Coded, Column, Variable
from bnkit.tables.cells import cell_key
from bnkit.tables.identifiers import is_identifier
from bnkit.tables.patients import patients_of
from bnkit.tables.reading import Cases, read_table
from bnkit.tables.table import Table

MOST_CATEGORIES = 50  # a text column with more is set aside, unless it is asked for
FEW_FRACTIONS = 4  # a column with more distinct numbers, not all whole, is a score


class _Rows:
    """The rows that count, how much each does, and the codes that mean blank."""

    def __init__(
        self, table: Table, target: str | None, weights: str | None, missing: Sequence[str]
    ) -> None:
        counts = read_weights(table, weights)
        codes = np.zeros(len(table)) if target is None else table.categories(target, missing)[0]
        if not len(rows := np.flatnonzero((counts > 0) & (codes >= 0))):
            needed = f" with {target}" if target else ""
            raise DataError(f"{table.name} has no cases{needed}. Add some.")
        self.table, self.counts, self.missing = table.take(rows), counts[rows], missing
        self.unlabelled = counts[codes < 0].sum()


def read_nominal(
    cases: Cases,
    target: str | None,
    variables: Sequence[str],
    weights: str | None,
    missing: Sequence[str],
    bins: int | None,
    test: Cases | None,
) -> Coded:
    expect = [name for name in (target, weights, *variables) if name is not None]
    table = read_table(cases, expect=expect)
    target, weights = (None if name is None else table.require(name) for name in (target, weights))
    if test is not None and target is None:
        raise DataError("Test cases measure how well an outcome is predicted. Name the target.")
    options = target, weights, missing
    train = _Rows(table, *options)
    held = None if test is None else _Rows(read_table(test, expect=expect), *options)
    names, notes = _choose(train, target, weights, variables)
    for name in [] if variables else [*names, *([target] if target else [])]:
        if not _is_score(name, train):
            read_labels(train.table, name, missing, train.counts)  # refuses typing slips
    columns = [_column(name, train, held, bins) for name in names]
    outcome = None if target is None else _column(target, train, held, bins, is_outcome=True)
    notes += _notes([*columns, *([outcome] if outcome else [])], train)
    if (
        weights is None
        and (patients := patients_of(train.table, target, names))
        and patients.certain
    ):
        notes.append(
            f"Rows with the same {patients.column} count as separate cases, so p, ΔBIC and "
            "cross-validation flatter. Give one row for each patient."
        )
    return columns, outcome, (train.counts, held.counts if held else np.empty(0)), notes


def _choose(
    rows: _Rows, target: str | None, weights: str | None, variables: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The columns to analyse, in the table's order, and a note of those set aside."""
    asked = {rows.table.require(name) for name in variables}
    names = [name for name in rows.table.columns if name not in (target, weights)]
    if asked:
        return [name for name in names if name in asked], []
    if weights is None:
        remedy = "name it as the weights. If not, name the variables to analyse."
        refuse_counts(rows.table, names, remedy)
    aside = [name for name in names if _identifies(name, rows)]
    note = f"Left out as identifiers or free text: {listing(aside)}."
    return [name for name in names if name not in aside], [note] if aside else []


def _identifies(name: str, rows: _Rows) -> bool:
    distinct = len(rows.table.values(name, rows.missing)[1])
    unique = distinct == rows.counts.sum()
    if distinct <= FEW_VALUES and not unique:
        return False
    is_text = distinct > FEW_VALUES and not _is_score(name, rows)
    return is_identifier(rows.table, name) or (is_text and (unique or distinct > MOST_CATEGORIES))


def _is_score(name: str, rows: _Rows) -> bool:
    if rows.table.is_category(name):
        return False
    cells = rows.table.values(name, rows.missing)[1]
    numbers = cells[~np.isnan(cells)]
    most = FEW_FRACTIONS if (numbers % 1).any() else FEW_VALUES
    return len(numbers) > max(most, len(cells) / 2)


def _scores(name: str, rows: _Rows) -> np.ndarray:
    """A column's numbers. An entry such as >300 counts as the nearest score that it allows."""
    codes, _, words = rows.table.values(name, rows.missing)
    bounds = {word: bound for word in words if word and (bound := read_bound(word))}
    scores = read_scores(rows.table, name, [*rows.missing, *bounds])
    for word, bound in bounds.items():
        scores[codes == words.index(word)] = bound.nearest
    return scores


def _bands(
    name: str, rows: _Rows, bins: int | None, is_outcome: bool
) -> tuple[np.ndarray, list[str], tuple[float, ...]]:
    """Each row's band, or -1, with the names of the bands that have cases and their cuts."""
    scores = _scores(name, rows)
    if (huge := abs(scores) > MAX_MAGNITUDE).any():
        where = rows.table.where(int(huge.argmax()))
        raise DataError(f"{where}: {name} is beyond ±{MAX_MAGNITUDE:g}. Use a larger unit.")
    far = strays(scores)
    for value in far:
        if rows.counts[scores == value].sum() > 1:
            raise far_value(rows.table, name, scores, value)
    usual = np.where(np.isin(scores, far), np.nan, scores)
    cuts, names = choose_bands(usual, rows.counts, bins, is_outcome)
    codes, known = np.full(len(scores), -1), ~np.isnan(scores)
    taken, codes[known] = np.unique(np.searchsorted(cuts, scores[known]), return_inverse=True)
    return codes, [names[b] for b in taken], tuple(cuts[b] for b in taken[:-1])


def _column(
    name: str, train: _Rows, held: _Rows | None, bins: int | None, is_outcome: bool = False
) -> Column:
    """The training cases alone choose the states and the cuts."""
    if _is_score(name, train):
        codes, labels, cuts = _bands(name, train, bins, is_outcome)
    else:
        (codes, labels), cuts = train.table.categories(name, train.missing), ()
    states = (*labels, MISSING) if (codes < 0).any() else tuple(labels)
    abbreviation = name if re.fullmatch("[A-Z][a-z]{0,2}", name) else ""
    variable = Variable(name, states, abbreviation, cuts)
    test_codes = _test_codes(variable, held) if held else np.empty(0, int)
    return Column(variable, np.where(codes < 0, len(labels), codes), test_codes)


def _test_codes(variable: Variable, held: _Rows) -> np.ndarray:
    blank = len(variable.states) - 1 if MISSING in variable.states else -1
    if variable.cuts:
        scores = _scores(variable.name, held)
        return np.where(np.isnan(scores), blank, np.searchsorted(variable.cuts, scores))
    codes, labels = held.table.categories(variable.name, held.missing)
    places = {cell_key(state): index for index, state in enumerate(variable.states)}
    return np.array([*(places.get(cell_key(label), -1) for label in labels), blank])[codes]


def _notes(columns: list[Column], rows: _Rows) -> Iterator[str]:
    variables = [column.variable for column in columns]
    if binned := [v.name for v in variables if v.cuts]:
        yield f"Scores were cut into bands: {listing(binned)}."
    if gaps := [v.name for v in variables if MISSING in v.states and len(v.states) > 1]:
        yield f"A blank counts as the state '{MISSING}' in {listing(gaps)}."
    if rows.unlabelled:
        yield f"Cases left out for a blank outcome: {rows.unlabelled:,.10g}."
