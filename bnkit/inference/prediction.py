"""Diagnose every row of a table."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd

from bnkit.engine.parallel import spread, workers
from bnkit.errors import DataError, listing
from bnkit.files import PathLike
from bnkit.inference import flags
from bnkit.inference.absent import absent_columns
from bnkit.inference.nodes import Answers
from bnkit.inference.query import BaseRates, tilts
from bnkit.network.evidence.encoding import Encoded, encode, evidence_of
from bnkit.network.evidence.records import Records, block_records, columns_of
from bnkit.network.loading import as_network
from bnkit.network.network import Network
from bnkit.network.specification import target_of
from bnkit.tables.cells import cell_names
from bnkit.tables.forms import merged_forms
from bnkit.tables.reading import Cases, is_file, read_blocks, read_table
from bnkit.tables.table import Table

_BLOCK_ROWS = 50_000  # for each core at a time
_MOST_BLOCKS = 4  # at once, to stay within 1 GB


def predict(
    network: Network | PathLike,
    cases: Cases,
    *,
    nodes: Sequence[str] | str = (),
    base_rates: BaseRates | None = None,
) -> pd.DataFrame:
    """The probability of each of the target's states in each row, and then a `note`.

    With several targets the columns are named `node: state`.
    A target's own column is never evidence. A row without findings gets the base rates, and
    an impossible one gets no numbers; both say so in the note. The tests that have no column
    are named there and in `attrs["absent"]`; if a column that is not read could be one of them,
    that is an error. A patient's forms are merged, and each row gets the answer. The note
    also has the flags that `diagnose` would give. The model's
    doubts come as one warning, and in `attrs["doubts"]`.

    Args:
        network: A network, or its file.
        cases: A DataFrame or a table's file, with one row for each case.
        nodes: Nodes to answer for, in the target's place. Each gets the columns `node: state`.
            A class or category also gets its likeliest state, as `node`; a score or a numbered
            item gets `node (expected)`, which is its own value where it was measured.
        base_rates: A clinic's own share of each of the target's states, to replace the model's.

    Returns:
        A frame with one row for each case.

    Example:
        >>> import bnkit
        >>> lungs = bnkit.example("lung_cancer.yaml")
        >>> cases = bnkit.simulate(lungs, 1000)
        >>> list(bnkit.predict(lungs, cases))
        ['no', 'yes', 'note']
    """
    blocks = [frame for frame, _ in predict_blocks(network, cases, nodes, base_rates)]
    return pd.concat(blocks) if len(blocks) > 1 else blocks[0]


def predict_blocks(
    network: Network | PathLike,
    cases: Cases,
    nodes: Sequence[str] | str = (),
    base_rates: BaseRates | None = None,
) -> Iterator[tuple[pd.DataFrame, Table]]:
    """Each block's predictions, with those of its columns that were not evidence."""
    network = as_network(network)
    nodes = [network[name].name for name in cell_names(nodes)]
    targets = network.targets if nodes else network.targets or (target_of(network),)
    expected = columns_of(network)
    tilt = None if base_rates is None else tilts(network, base_rates, target_of(network))
    answers = {network[target].heading for target in targets}
    wanted = [column for column in expected if column not in answers]
    blocks = _merged_blocks(cases, expected, wanted)
    first = next(blocks)
    used = {first.find(column) for column in wanted}
    if wanted and used == {None}:
        raise DataError(
            f"{first.name} has none of the model's columns. "
            f"Name its columns after the findings: {listing(wanted)}."
        )
    absent = absent_columns(network, first, wanted)
    flags.warn(network, stacklevel=4)
    by_position = not (is_file(cases) and _has_identifiers(first, expected))

    def answer(table: Table) -> tuple[pd.DataFrame, Table]:
        if not by_position:  # rows have identifiers, so an empty line is no patient
            table = table.take(~table.empty_rows())
        # A draft's states are only those that its cases happened to hold.
        records = block_records(network, table, skip=targets, allow_new=bool(network.drafted))
        if absent:
            records.remarks[f"no column for {listing(absent, 'or')}"] = np.ones(len(table), bool)
        frame = predict_records(network, records, tilt, nodes=nodes).set_axis(table.index)
        frame.attrs["absent"] = absent
        frame.attrs["doubts"] = list(flags.doubts_of(network))
        return frame, table.select([name for name in table.columns if name not in used])

    blocks = chain([first], blocks)
    while some := list(islice(blocks, min(workers(), _MOST_BLOCKS))):
        yield from list(spread(answer, some))


def _merged_blocks(cases: Cases, expected: list[str], wanted: list[str]) -> Iterator[Table]:
    """The table in blocks. One that starts with a row for each form is merged as a whole."""
    blocks = read_blocks(cases, expect=expected, keep_empty=True, rows=_BLOCK_ROWS)
    first = next(blocks)
    findings = [*filter(None, map(first.find, wanted))]
    if (merged := merged_forms(first, findings)) is first:
        return chain([first], blocks)
    if next(blocks, None) is not None:
        merged = merged_forms(read_table(cases, expect=expected, keep_empty=True), findings)
    return read_blocks(merged, rows=_BLOCK_ROWS)


def _has_identifiers(table: Table, modelled: list[str]) -> bool:
    """Whether some column beside the model's gives each case a value of its own."""
    cases, known = int((~table.empty_rows()).sum()), set(map(table.find, modelled))
    return any(len(table.cells(name)[1]) == cases for name in set(table.columns) - known)


def predict_records(
    network: Network,
    records: Records,
    tilt: np.ndarray | None = None,
    *,
    nodes: Sequence[str] = (),
    notes: bool = True,
) -> pd.DataFrame:
    """`predict`, for cases that are already read. The target's own values are ignored."""
    records = records.without(*network.targets)
    encoded = encode(network, records, densities=False)
    answers = Answers(network, records, encoded, evidence_of(network, records, encoded), tilt)
    columns: dict[str, np.ndarray] = {}
    for name in nodes:
        columns |= answers.columns(name)
    for name in () if nodes else network.targets or (target_of(network),):
        labels = (f"{name}: " * (len(network.targets) > 1) + s for s in network.states(name))
        columns |= zip(labels, answers.chances(name).T, strict=True)
    frame = pd.DataFrame(columns)
    if notes:
        column = _notes(network, records, encoded, frame.iloc[:, -1].isna().to_numpy())
        frame.insert(frame.shape[1], "note_" if "note" in frame else "note", column)
    return frame


def warn_of_doubts(network: Network, records: Records) -> None:
    """Warn of the model's doubts and count the flagged rows, for callers that return no notes."""
    records = records.without(*network.targets)
    encoded = encode(network, records, densities=False)
    flags.warn(network, flags.for_records(network, records, encoded), stacklevel=4)


def _notes(
    network: Network, records: Records, encoded: Encoded, impossible: np.ndarray
) -> pd.Series:
    found = flags.for_records(network, records, encoded)
    remarks = [
        ("impossible findings", impossible),
        ("no findings: base rates", ~encoded.informed),
        *((flag.note, flag.rows) for flag in found),
    ]
    notes = np.full(len(records), "", object)
    for remark, rows in remarks:
        notes[rows] = np.where(notes[rows] == "", remark, notes[rows] + f"; {remark}")
    if doubts := " ".join(flags.doubts_on_target(network)):
        codes, texts = pd.factorize(notes)
        notes = np.where(texts == "", doubts, texts + f"; {doubts}")[codes]
    return pd.Series(notes, dtype=object)
