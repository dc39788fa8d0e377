"""Read cases to learn from, so that each patient counts once however many rows they have."""

from dataclasses import replace
from itertools import chain

import numpy as np

from bnkit.errors import DataError, listing
from bnkit.network.evidence.records import Records, columns_of, read_part, refuse_strays
from bnkit.network.layout import Layout
from bnkit.tables.forms import merged_forms
from bnkit.tables.identifiers import identifier_columns
from bnkit.tables.patients import (
    Patients,
    are_repeated,
    context_columns,
    fingerprints,
    numbered,
    patients_of,
    plain_identifiers,
)
from bnkit.tables.reading import Cases, is_file, read_blocks, read_table
from bnkit.tables.table import Table
from bnkit.tables.weights import Weights

COUNTS_ONCE = "each such patient counts once"


def read_cases(
    network: Layout,
    cases: Cases,
    weights: Weights = None,
    sampling_weights: Weights = None,
    patient: str | None = None,
    *,
    lenient: bool = False,
) -> Records:
    """`read_records`, with each patient's forms merged and their rows weighted to add up to one.

    `patient` is the column that says who is who; without it, the table is left to show that.
    Frequencies are taken as they are given. A `lenient` reading is `read_part`'s, unchecked.
    """
    cases, patients = merged_cases(network, cases, weights, sampling_weights, patient)
    records, counted = read_part(network, cases, weights, sampling_weights, lenient=lenient), None
    labelled = _labelled(network, records)
    if patients and patients.certain and (records.sampled or (records.weights == 1).all()):
        records = _by_patient(records, patients, labelled)
        counted = replace(records, weights=np.ceil(records.weights))
    if not lenient:
        refuse_strays(network, counted or records)
        _refuse_unlinked(records, labelled)
    return records


def merged_cases(
    network: Layout, cases: Cases, weights: Weights, sampling_weights: Weights, patient: str | None
) -> tuple[Cases, Patients | None]:
    """The cases with each patient's forms merged, and who is who if that is known."""
    named = [name for name in (weights, sampling_weights, patient) if isinstance(name, str)]
    patients = None
    if (table := _whole_table(network, cases, named, patient)) is not None:
        label, *findings = _columns(network, table)
        used = [name for name in (*findings, *_weight_columns(network, table, named)) if name]
        patients = patients_of(table, label, used, patient)
        cases = (
            merged_forms(table, [*filter(None, findings)], label, patients) if patients else table
        )
    return cases, patients


def shares_of(patients: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Each row's part in its patient: equal among the labelled rows, or among all if none is."""
    counted = labelled | (np.bincount(patients, labelled) == 0)[patients]
    return counted / np.bincount(patients, counted)[patients]


def _by_patient(records: Records, patients: Patients, labelled: np.ndarray) -> Records:
    shares = shares_of(patients.codes, labelled)
    weights = records.weights * shares
    weights *= shares[weights > 0].sum() / (weights.sum() or 1)  # a survey's keep a mean of 1
    shared = np.bincount(patients.codes)[patients.codes] > 1
    remark = (
        f"the same {patients.column} is in other rows too, and {COUNTS_ONCE} "
        "(if another column tells who is who, give it as 'patient')"
    )
    return replace(
        records, weights=weights, shares=shares, remarks=records.remarks | {remark: shared}
    )


def _whole_table(
    network: Layout, cases: Cases, named: list[str], patient: str | None
) -> Table | None:
    """The cases in one table; None for a long one that has no identifier, and so can stream."""
    expected = columns_of(network)
    if not is_file(cases) and not hasattr(cases, "npartitions"):
        return read_table(cases)
    blocks = read_blocks(cases, expect=expected)
    first, second = next(blocks), next(blocks, None)
    if second is None:
        return first
    label, *findings = _columns(network, first)
    spare = [name for name in first.columns if name != label and name not in findings]
    identifiers = list(identifier_columns(first, spare, label))
    if not (kept := [*identifiers, *map(first.require, named)]):
        return None
    if not is_file(cases):
        return read_table(cases)
    kept += context_columns(first)
    weights = _weight_columns(network, first, [name for name in named if name != patient])
    kept += filter(None, [label, *findings, *weights])
    names = [name for name in first.columns if name in kept]
    texts = (name for name in identifiers if name not in weights and not first.stores_numbers(name))
    selected = (block.select(names) for block in chain([first, second], blocks))
    return numbered(selected, list(plain_identifiers(first, texts)))


def own_columns(network: Layout, weights: str | None, top: Table) -> list[str] | None:
    """The columns that give each of some rows a value of its own; None if patients recur there."""
    label, *findings = _columns(network, top)
    used = [*filter(None, findings + _weight_columns(network, top, [weights] if weights else []))]
    if patients_of(top, label, used):
        return None
    spare = [name for name in top.columns if name != label and name not in used]
    found = identifier_columns(top, spare, label)
    return [name for name in found if not are_repeated(fingerprints(top, name))]


def _columns(network: Layout, table: Table) -> list[str | None]:
    """The table's name for the target's column, and then for each of the others."""
    target = _label(network)
    label = table.find(network[target].heading) if target else None
    return [label, *(name for name in map(table.find, columns_of(network)) if name != label)]


def _weight_columns(network: Layout, table: Table, named: list[str]) -> list[str | None]:
    drafted = (network.drafted.get(key) for key in ("weights", "sampling_weights"))
    return [table.find(name) for name in (*named, *drafted) if name]


def _label(network: Layout) -> str | None:
    return next((name for name in network.targets if not network[name].latent), None)


def _labelled(network: Layout, records: Records) -> np.ndarray:
    target = _label(network)
    return records.seen(target) if target and target in records else np.zeros(len(records), bool)


def _refuse_unlinked(records: Records, labelled: np.ndarray) -> None:
    """Stop at findings that share no row with the label, nor with any finding that does."""
    if labelled.all() or not labelled.any():
        return
    apart = {name: records.seen(name) for name in (*records.states, *records.scores)}
    linked = labelled
    while met := [name for name, rows in apart.items() if (rows & linked).any()]:
        linked = np.any([linked, *map(apart.pop, met)], axis=0)
    if lost := [name for name, rows in apart.items() if rows.any()]:
        raise DataError(
            f"No row has the diagnosis together with {listing(lost, 'or')}, and no column links "
            "such rows to a patient's others. Put each patient's findings in one row, or give "
            "the rows a column 'patient id'."
        )
