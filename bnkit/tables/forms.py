"""Bring together a patient's findings that lie in different rows, one for each form or event."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnkit.errors import DataError
from bnkit.tables.cells import MISSING_WORDS, column_key
from bnkit.tables.identifiers import redcap_columns
from bnkit.tables.patients import Patients, identities, patients_of
from bnkit.tables.table import Table

_SAMPLE_ROWS = 2000  # which show what columns go together
_APART = 0.5  # how often a column is filled in another's rows, relative to the remaining rows
_LOST = 0.9  # share of patients for whom two columns never meet, from which the reading stops
_FEWEST_LOST = 5  # among fewer patients that can happen by chance


def merged_forms(
    table: Table,
    findings: Sequence[str],
    label: str | None = None,
    patients: Patients | None = None,
    *,
    strict: bool = True,
) -> Table:
    """The table with a patient's one value of each finding in all of that patient's rows.

    This is done only where findings lie apart from the `label`, or without a label from each
    other; otherwise the table itself is returned. A finding that changes between REDCap's events
    is shared within each event. If `strict`, a finding that still lies apart is an error.
    """
    names = [*([label] if label else []), *findings]
    if len(table) < 2 or not len(pairs := _apart(table, names, bool(label))):
        return table
    if not (patients := patients or patients_of(table, label, findings)):
        return table
    redcap, groupings = redcap_columns(table), [patients.codes]
    for event in (name for name in redcap if column_key(name).endswith("event name")):
        groupings.append(pd.factorize(patients.codes + len(table) * table.cells(event)[0])[0])
    values = [identities(table, name)[0] for name in names]
    sources = {}
    for place in range(bool(label), len(names)):
        found = (_only_source(values[place], groups) for groups in groupings)
        if (rows := next((each for each in found if each is not None), None)) is not None:
            sources[names[place]], values[place] = rows, values[place][rows]
    for first, second in pairs if strict and (label or redcap) else ():
        if _never_meet(values[first] >= 0, values[second] >= 0, patients.codes):
            row = _disagreeing(values[second], patients.codes).argmax()
            raise DataError(
                f"{table.where(int(row))}: this patient has several values of {names[second]}, "
                f"which is not recorded in the rows of {names[first]}, so it is unclear which "
                "belong together. Keep one value for each patient, such as the last before the "
                "diagnosis, or leave the column out."
            )
    return table.with_cells_from(sources) if sources else table


def _apart(table: Table, names: list[str], from_first: bool) -> np.ndarray:
    """The pairs of columns of which the second is seldom filled where the first is."""
    if len(names) == len(table.columns):  # then none says who is who
        return np.empty((0, 2), int)
    if len(table) > _SAMPLE_ROWS:
        table = table.take(np.random.default_rng(0).integers(len(table), size=_SAMPLE_ROWS))
    if from_first and _filled(table, names[0]).all():
        return np.empty((0, 2), int)
    filled = np.array([_filled(table, name) for name in names], float).reshape(-1, len(table))
    own = filled[:1] if from_first else filled
    beside, elsewhere = own @ filled.T, (1 - own) @ filled.T
    n_own = own.sum(axis=1, keepdims=True)
    return np.argwhere(beside * (len(table) - n_own) < _APART * elsewhere * n_own)


def _filled(table: Table, name: str) -> np.ndarray:
    if table.stores_numbers(name):
        return ~table.select([name]).empty_rows()
    codes, texts = table.cells(name)
    return np.array([*(text.casefold() not in MISSING_WORDS for text in texts), False])[codes]


def _last_filled(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row, the last one of its group that has a value, or else the row itself."""
    last, rows = np.full(groups.max() + 1, -1), np.flatnonzero(values >= 0)
    last[groups[rows]] = rows
    return np.where(last[groups] >= 0, last[groups], np.arange(len(groups)))


def _disagreeing(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return (values >= 0) & (values != values[_last_filled(values, groups)])


def _only_source(values: np.ndarray, groups: np.ndarray) -> np.ndarray | None:
    """The row that holds each row's group's value; None if any group has two values."""
    return None if _disagreeing(values, groups).any() else _last_filled(values, groups)


def _never_meet(first: np.ndarray, second: np.ndarray, patients: np.ndarray) -> bool:
    """Whether nearly all patients who have both columns have them only in different rows."""
    has = [np.bincount(patients, rows) > 0 for rows in (first, second, first & second)]
    both = has[0] & has[1]
    return bool((both & ~has[2]).sum() >= max(_LOST * both.sum(), _FEWEST_LOST))
