"""Decide which cases must share a fold, and which may part ways."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bnkit.errors import DataError
from bnkit.evaluation.copies import copies, linked
from bnkit.network.evidence.records import Records
from bnkit.tables.patients import names_each_once, patients_of
from bnkit.tables.table import Table

_MOST_CASES = 1_000_000  # into which rows with frequencies are split


@dataclass(frozen=True)
class Units:
    """The table's rows, with each frequency that stands for different people split into them."""

    rows: np.ndarray
    weights: np.ndarray
    cases: np.ndarray  # the weights if they are frequencies, or else 1
    patients: np.ndarray | None  # None if no two cases are known to be one patient
    notes: tuple[str, ...]
    shares: np.ndarray | None = None  # as in `Records`
    basis: str = ""  # what the rows of one patient do, to follow "rows"

    @property
    def evidence(self) -> np.ndarray:
        """How many independent observations each row is: a patient's rows add up to one."""
        if self.patients is None:
            return self.cases
        return self.cases / np.bincount(self.patients, self.cases).clip(1)[self.patients]


def units_of(
    table: Table,
    target: str | None,
    patient: str | None,
    findings: Iterable[tuple[str, Records]],
    weighted: Records,
) -> Units:
    """`patient` is the column that says who is who; without it, the table is left to show that."""
    weights = weighted.weights
    are_frequencies = not weighted.sampled and weighted.shares is None
    cases = weights if are_frequencies else (weights > 0).astype(float)
    if patient is None:
        patients, notes, basis = _shown_patients(table, target, list(findings), cases)
    else:
        patients = _named_patients(table, patient)
        notes = [_kept_together(table.require(patient), patients)]
        basis = f"have the same {table.require(patient)}"
    parts = np.ceil(cases / max(cases.sum() / _MOST_CASES, 1)).clip(1).astype(int)
    parts[patients >= 0] = 1
    rows = np.arange(len(table)).repeat(parts)
    patients = np.where(patients[rows] < 0, len(table) + np.arange(len(rows)), patients[rows])
    weights, cases = (weights / parts)[rows], (cases / parts)[rows]
    shares = None if weighted.shares is None else weighted.shares[rows]
    return Units(rows, weights, cases, patients if notes else None, tuple(notes), shares, basis)


def _named_patients(table: Table, column: str) -> np.ndarray:
    codes, _ = table.cells(column)
    if (codes < 0).any():
        raise DataError(f"{table.where(int(codes.argmin()))}: {column} is blank. Name the patient.")
    return codes.astype(np.intp)


def _shown_patients(
    table: Table, target: str | None, findings: list[tuple[str, Records]], cases: np.ndarray
) -> tuple[np.ndarray, list[str], str]:
    """Each row's patient, or -1 where the table does not show one, and what to tell the user."""
    if (cases <= 1).all() and names_each_once(table):
        return np.full(len(table), -1), [], ""
    bases = []
    scores = [records.numbers(name) for name, records in findings if name in records.scores]
    states = [records.states[name] for name, records in findings if name in records.states]
    patients, named, notes = copies(scores, states, cases), np.full(len(table), -1), []
    if found := patients_of(table, target):
        column, named, _ = found
        remedy = "If another column tells who is who, give it as 'patient'."
        notes.append(f"{_kept_together(column, named)} {remedy}")
        bases.append(f"have the same {column}")
        patients = linked(patients, named)
    if (patients != named).any() and (not found or len(np.unique(patients)) <= named.max()):
        bases.append("agree in more detail than two people would")
        notes.append(
            "Cases that agree in more detail than two people would, whether as repeated rows or "
            "through a row's weight, were taken for one patient and kept in one fold."
        )
    return patients, notes, " or ".join(bases)


def _kept_together(column: str, patients: np.ndarray) -> str:
    count = len(np.unique(patients))
    return f"Rows with the same {column} were kept in one fold, as {count:,} patients."
