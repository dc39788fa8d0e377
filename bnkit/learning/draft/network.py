"""From a table and a target to a commented network."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bnkit.errors import DataError, LimitError, listing, require_seed, suggest
from bnkit.families.node import Node, repeated
from bnkit.learning.draft.choice import choose_structure
from bnkit.learning.draft.columns import Columns, Reading, notes_on
from bnkit.learning.draft.hierarchy import Domains, signature
from bnkit.learning.draft.hill_climbing import Arcs, arc_rules, search_arcs
from bnkit.learning.draft.hints import hints, with_role
from bnkit.learning.leakage import leakage_notes
from bnkit.learning.patients import read_cases, shares_of
from bnkit.network.evidence.records import Records
from bnkit.network.io.model_file import definition
from bnkit.network.network import Network
from bnkit.tables.cells import cell_names, column_key
from bnkit.tables.forms import merged_forms
from bnkit.tables.identifiers import is_identifier
from bnkit.tables.patients import patients_of
from bnkit.tables.reading import Cases, read_table
from bnkit.tables.table import Table
from bnkit.tables.weights import Weights, checked_weights

STRUCTURES = ("latent", "search")
SAMPLE_ROWS = 2000  # a larger table's structure is chosen on a sample
MAX_COLUMNS = 2000
MAX_DIAGNOSES = 30
_COUNT_NAMES = {"n", "count", "counts", "freq", "frequency", "cases", "weight", "weights"}


def draft(
    cases: Cases,
    target: str,
    *,
    domains: Domains | None = None,
    ignore: Sequence[str] | str = (),
    missing: Sequence[str | float] | str | float = (),
    low: Sequence[str] | str = (),
    high: Sequence[str] | str = (),
    weights: Weights = None,
    sampling_weights: Weights = None,
    structure: str = "latent",
    required: Arcs = (),
    forbidden: Arcs = (),
    seed: int | None = 0,
) -> Network:
    """A network to start from, ready to fit, save or edit.

    Args:
        cases: A DataFrame or a table's file, with one row for each case.
        target: The column that holds the diagnosis.
        domains: The tests of each domain, by name. Other tests are grouped from the data.
        ignore: Columns to leave out, such as those recorded only after the diagnosis.
        missing: Codes and words for "not measured", in every column.
        low: Words among numbers that stand for a result below all of them.
        high: Likewise, above all of them.
        weights: As for `fit`, which remembers a column that is named here.
        sampling_weights: Likewise.
        structure: "latent" for domains and classes, "search" for arcs among the columns alone.
        required: Arcs that the search must keep, as pairs of a parent and its child.
        forbidden: Arcs that it may not draw. The reverse of each is still allowed.
        seed: Decides every random choice. None asks for fresh randomness.

    Returns:
        A network without a fit. Printing it shows what was left out, and why.

    Example:
        >>> import bnkit
        >>> lungs = bnkit.example("lung_cancer.yaml")
        >>> cases = bnkit.simulate(lungs, 1000)
        >>> bnkit.draft(cases, "cancer")["xray"].states
        ('negative', 'positive')
    """
    if structure not in STRUCTURES:
        raise DataError(f"There is no structure '{structure}'. {suggest(structure, STRUCTURES)}")
    if domains and structure != "latent":
        raise DataError("Domains are latent classes. Drop them, or use the structure 'latent'.")
    if (required or forbidden) and structure != "search":
        raise DataError("Required and forbidden arcs guide a search. Use the structure 'search'.")
    table = read_table(cases, expect=[target])
    target = table.require(target)
    weighted = {"weights": weights, "sampling_weights": sampling_weights}
    drafted = {key: table.require(name) for key, name in weighted.items() if isinstance(name, str)}
    ignored = {target, *map(table.require, cell_names(ignore)), *drafted.values()}
    counts = table.numbers(weights) if isinstance(weights, str) else weights
    frequencies = None if counts is None else checked_weights(counts, [table], sampled=False)
    names = [name for name in table.columns if name not in ignored]
    if len(names) > MAX_COLUMNS:
        raise LimitError(f"A draft is limited to {MAX_COLUMNS:,} columns. Screen them first.")
    merged, patients = table, patients_of(table, target)
    if patients:
        merged = merged_forms(table, names, target, patients, strict=False)
    if patients and merged is not table and frequencies is None:  # so that no copy is counted
        frequencies = np.ceil(shares_of(patients.codes, table.categories(target)[0] >= 0))
    declared = map(cell_names, (missing, low, high))
    columns = Columns(merged, patients.codes if patients else None, frequencies, *declared)
    readings = _readings(columns, target, names)
    nodes = tuple(with_role(node) for node, _ in readings.values() if node)
    given = _checked_domains(domains or {}, table, [node.name for node in nodes[1:]])
    drafted |= arc_rules(required, forbidden, table, [node.name for node in nodes])
    flat = Network(nodes, target=target, missing=tuple(columns.missing))
    records = read_cases(flat, table, weights, sampling_weights)
    notes = " ".join([*leakage_notes(flat, records), notes_on(readings)]).strip()
    drafted |= {"structure": structure, "given": "\t".join(given), "notes": notes}
    network = with_structure(flat, records, drafted, given, seed)
    return network.with_text(definition(network, _comments(network, table, readings)))


def with_structure(
    flat: Network, records: Records, drafted: dict[str, str], given: Domains, seed: int | None
) -> Network:
    """A network of unconnected recorded nodes, connected as the records suggest."""
    rng = np.random.default_rng(require_seed(seed))
    if not records.sampled and (records.weights != 1).any():  # so that a row's cases can part ways
        n = min(round(total := records.weights.sum()), SAMPLE_ROWS)
        records = records.cases_at((np.arange(n) + 0.5) * total / n)
    elif len(records) > SAMPLE_ROWS:
        records = records.take(np.sort(rng.choice(len(records), SAMPLE_ROWS, replace=False)))
    if drafted.get("structure") == "search":
        nodes = search_arcs(flat, records, drafted, rng)
    else:
        nodes = choose_structure(flat, records, given, rng)
    network = replace(flat, nodes=nodes)
    drafted = {key: text for key, text in drafted.items() if text}
    return replace(network, drafted=drafted | {"arcs": _checksum(network.nodes)})


def is_as_drafted(network: Network) -> bool:
    """Whether the data chose this structure, and nobody has changed it since."""
    return len(network.targets) == 1 and network.drafted.get("arcs") == _checksum(network.nodes)


def redraft(network: Network, records: Records, seed: int | None) -> Network:
    """A drafted network with its structure chosen again from other records."""
    given = {
        name: [node.name for node in network.nodes if name in node.parents]
        for name in network.drafted.get("given", "").split("\t")
        if name in network
    }
    nodes = tuple(replace(node, parents=(), shrink=0) for node in network.nodes if not node.latent)
    flat = replace(network, nodes=nodes, fitted=None)
    return with_structure(flat, records, dict(network.drafted), given, seed)


def _checksum(nodes: Sequence[Node]) -> str:
    return f"crc-{zlib.crc32(signature(nodes).encode()):08x}"


def _readings(columns: Columns, target: str, names: list[str]) -> dict[str, Reading]:
    """The target, and then the other columns."""
    table = columns.table
    readings = {
        target: columns.ticks(target, is_target=True) or columns.category(target, is_target=True)
    }
    if not (node := readings[target].node) or not 2 <= len(node.states) <= MAX_DIAGNOSES:
        raise DataError(
            f"The target {target} has {len(table.categories(target)[1]):,} different values in "
            f"{table.name}. Choose a column with 2 to {MAX_DIAGNOSES} diagnoses, of five patients "
            "or more each. If a column counts each row's patients, give it as the weights."
        )
    for name in names:
        aside = is_identifier(table, name, target)
        readings[name] = Reading(None, "an identifier") if aside else columns.read(name)
    nodes = [node for node, _ in readings.values() if node]
    if len(nodes) == 1:
        raise DataError(f"{table.name} has no findings to learn from. {notes_on(readings)}".strip())
    if columns.frequencies is None:
        refuse_counts(table, nodes, names)
    return readings


def refuse_counts(table: Table, nodes: list[Node], names: list[str]) -> None:
    """Stop at a table that has one row for each pattern of findings, and a column to count it."""
    for name in (name for name in names if column_key(name) in _COUNT_NAMES):
        others = [node for node in nodes if node.name != name]
        patterns = np.transpose([table.cells(node.name)[0] for node in others])
        if not any(node.score for node in others) and len(np.unique(patterns, axis=0)) == len(
            table
        ):
            raise DataError(
                f"{table.name} has one row for each pattern, and a column '{name}'. If that counts "
                f"the cases, give it as the weights (--weights {name}). If not, ignore it."
            )


def _checked_domains(domains: Domains, table: Table, findings: list[str]) -> Domains:
    given = {
        name: [table.require(test) for test in cell_names(tests)] for name, tests in domains.items()
    }
    for name, tests in given.items():
        if table.find(name) or len(tests) < 2:
            raise DataError(f"The domain {name} needs two tests or more, and a name no column has.")
        for test in set(tests) - set(findings):
            raise DataError(f"{test} is the target or was set aside. Take it out of {name}.")
    if twice := repeated([test for tests in given.values() for test in tests]):
        raise DataError(f"{twice} is listed twice among the domains. Keep one.")
    return given


def _comments(network: Network, table: Table, readings: dict[str, Reading]) -> dict[str, list[str]]:
    comments = {
        "": [
            f"Drafted from {Path(table.name).name} ({len(table):,} rows). Read it, then fit it.",
            "Remove any finding that would not be known before the diagnosis. In a score's {} "
            "you can add unit, higher (better or worse), range and adjust (such as [age]). Give "
            "'test: false' to whatever should never be proposed as the next test.",
            "While the arcs stay as drafted, cross-validation drafts them again in each fold.",
        ]
    }
    for node in network.nodes:
        tests = [child.name for child in network.nodes if node.name in child.parents]
        if node.name == network.target:
            comments[node.name] = ["The target: what is to be diagnosed."]
        elif node.is_correlated:
            comments[node.name] = [
                "These scores go together, and are read jointly so that nothing counts twice. "
                "Held-out cases chose the settings; write {} for the defaults."
            ]
        elif node.latent and node.parents:
            comments[node.name] = [f"What {listing(tests, most=6)} have in common."]
        elif node.latent:
            comments[node.name] = ["Kinds of patient, which make the findings go together."]
        elif network.target in node.parents and network[node.parents[0]].parents:
            comments[node.name] = ["Tells more about the target than the rest of its domain."]
        if node is next((each for each in network.nodes if each.shrink), None):
            comments[node.name] = [
                "'shrink' tempers a finding, as if so many cases showed no link."
            ]
        if node.name in readings and (remark := readings[node.name].remark):
            comments.setdefault(node.name, []).append(f"In {node.name}, {remark}.")
        comments.setdefault(node.name, []).extend(hints(node, node.name == network.target))
    return comments
