"""Tell who is who in a table, from what its columns hold as well as what they are called."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from bnkit.errors import DataError
from bnkit.tables.cells import MISSING_WORDS
from bnkit.tables.columns import merge
from bnkit.tables.groups import (
    CHANCE,
    NEARLY_ALL,
    clashes,
    counts_of,
    fixes_another,
    fixes_target,
    in_blocks,
    typical_count,
)
from bnkit.tables.identifiers import (
    BIRTH,
    DATE,
    FEWEST_NAMES,
    ID_NAME,
    JUDGED_ROWS,
    MOST_LABELS,
    MOST_POINTS,
    MOST_VISITS,
    PATIENT_NAME,
    are_full_names,
    identifier_columns,
    is_called_id,
    is_named_identifier,
    name_key,
    redcap_columns,
)
from bnkit.tables.table import Table

_SITE = re.compile(
    r"(study )?(site|cent(re|er)|clinic|hospital|practice|school|country|cohort|study)"
    r"( ?(id|code|name|no\.?|nr|number))?"
)
_SEX = re.compile(r"sex|gender")
_SAMPLE = re.compile(r"(.*\d)(?:[-_./ ]+(?:[a-z]+[-_ ]?)?|[a-z]+)\d{0,2}")  # p07-2, p07_v2, p07b
_FEW_SAMPLES = 5  # more numbers after one stem may be the patients of one site
_STEM_ROWS = 2000  # which hold the first hundred identifiers, even with many rows each
_STEM = " (but for its ending)"
_CLASHING = 0.25  # of the repeated identifiers with two sexes: half of what pairs of strangers have


class Patients(NamedTuple):
    """Who is who, in a table where patients have several rows."""

    column: str  # as a note would name it
    codes: np.ndarray  # each row's patient, from 0. A row without an identifier is one of its own
    certain: bool  # as opposed to a group, such as one doctor's patients


def patients_of(
    table: Table,
    target: str | None = None,
    findings: Collection[str] = (),
    column: str | None = None,
) -> Patients | None:
    """Who is who, if a column other than the `findings` shows that patients have several rows.

    `column` is the one that the user named, if any.
    """
    spare = [name for name in table.columns if name != target and name not in findings]
    called = [name for name in spare if PATIENT_NAME.fullmatch(name_key(name))]
    if column := column or next(iter(redcap_columns(table)), None):
        codes = identities(table, column)[0]
        return (
            Patients(table.require(column), _completed(codes), True) if _n_repeats(codes) else None
        )
    for names in (called, [name for name in spare if name not in called]):
        found = dict(_candidates(table, names, target))
        repeated = {name: each for name, each in found.items() if _shows_visits(name, each)}
        top = table.take(slice(JUDGED_ROWS))
        if any(codes.min() >= 0 and not _n_repeats(codes) for codes in found.values()):
            repeated = {
                n: c for n, c in repeated.items() if not _share_birthdays(top, n, target, c)
            }
        rare = (_few_returning(table, n, target, c) for n, c in found.items() if n not in repeated)
        if repeated:
            tops = {name: codes[:JUDGED_ROWS] for name, codes in repeated.items()}
            name = max(tops, key=lambda name: _standing(top, name, target, tops[name]))
            codes, strangers = repeated[name], _are_strangers(top, tops[name])
            if site := _restarting_site(table, name, codes, strangers):
                within = _completed(_pairs(identities(table, site)[0], codes))
                return (
                    Patients(f"{name} at one {site}", within, True) if _n_repeats(within) else None
                )
            certain = is_called_id(name) or _hold_one_patient(top, name, target, tops[name])
            best = Patients(name, _completed(codes), certain and not strangers)
            return best if best.certain else next(filter(None, rare), best)
        if returning := next(filter(None, rare), None):
            return returning
        if any((codes >= 0).mean() >= NEARLY_ALL for codes in found.values()):
            break  # the patients' own column says that each has one row
    return None


def _few_returning(
    table: Table, name: str, target: str | None, codes: np.ndarray
) -> Patients | None:
    """Who is who, if an identifier's few repeats are more alike than chance collisions are.

    They must keep their diagnosis or their sex: strangers with one postcode share a region too.
    """
    if not 0 < _n_repeats(codes) <= (1 - NEARLY_ALL) * len(codes) or _is_derived(table, name):
        return None
    sizes = np.append(counts_of(codes), 0)[codes]
    codes = np.where(sizes > MOST_VISITS, -1, codes)  # a stand-in, such as 9999999
    sexes = [each for each in table.columns if _SEX.fullmatch(name_key(each))]
    tests = [clashes(codes, table.categories(each)[0]) for each in (target, *sexes) if each]
    kept = [(found, chance) for found, chance in tests if found <= (1 - NEARLY_ALL) * chance]
    if tests and not kept:
        return None
    if not any(scipy.special.pdtr(*each) < CHANCE for each in kept):
        repeats = np.flatnonzero((sizes > 1) & (codes >= 0))
        repeats = repeats[np.argsort(codes[repeats], kind="stable")][:JUDGED_ROWS]
        rows = np.union1d(repeats, np.arange(min(len(codes), _STEM_ROWS)))
        judged = table.take(rows)
        if _are_strangers(judged, codes[rows]) or not fixes_another(judged, name, codes[rows]):
            return None
    return Patients(name, pd.factorize(_completed(codes))[0], True)


def _is_derived(table: Table, name: str) -> bool:
    """Whether a column ranks the rows just as another does, as a measurement's square would."""
    top = table.take(np.arange(min(len(table), JUDGED_ROWS)))
    ranks = {}
    for column in filter(top.stores_numbers, top.columns):
        with suppress(DataError):  # an infinite value, in a column that may never be used
            ranks[column] = pd.Series(top.numbers(column)).rank()
    own = ranks.pop(name, None)
    return own is not None and own.duplicated().any() and any(map(own.equals, ranks.values()))


def _share_birthdays(top: Table, name: str, target: str | None, codes: np.ndarray) -> bool:
    """Whether a column holds dates of birth, and rows with the same one are otherwise unalike."""
    return bool(re.fullmatch(BIRTH, name_key(name))) and not _hold_one_patient(
        top, name, target, codes[:JUDGED_ROWS]
    )


def context_columns(table: Table) -> list[str]:
    """The columns that could show that one identifier stands for several people."""
    return [
        name
        for name in table.columns
        if _SITE.fullmatch(name_key(name)) or _SEX.fullmatch(name_key(name))
    ]


def _are_strangers(table: Table, codes: np.ndarray) -> bool:
    """Whether rows with one identifier differ in sex too often for slips."""
    for name in (name for name in table.columns if _SEX.fullmatch(name_key(name))):
        sexes = table.categories(name)[0]
        known = (codes >= 0) & (sexes >= 0)
        rows, kinds = (
            np.bincount(own)
            for own in (codes[known], np.unique(np.c_[codes, sexes][known], axis=0)[:, 0])
        )
        if (kinds > 1).sum() >= max(_CLASHING * (rows > 1).sum(), FEWEST_NAMES):
            return True
    return False


def _restarting_site(table: Table, name: str, codes: np.ndarray, strangers: bool) -> str | None:
    """The column of the sites, if each numbers its own patients.

    One patient at several sites is told apart by being rare, or by keeping a sex or the like.
    """
    for site in (
        each for each in table.columns if each != name and _SITE.fullmatch(name_key(each))
    ):
        sites = identities(table, site)[0]
        people = _pairs(sites, codes).max() + 1
        if people - (codes.max() + 1) <= (1 - NEARLY_ALL) * people:
            continue
        top, own = table.take(slice(JUDGED_ROWS)), codes[:JUDGED_ROWS]
        if strangers or (in_blocks(sites) and not fixes_another(top, name, own)):
            return site
    return None


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A code for each pair of codes, or -1 where the second is missing."""
    pairs, known = np.full(len(second), -1), second >= 0
    joined = first.astype(np.int64) * len(second) + second
    pairs[known] = np.unique(joined[known], return_inverse=True)[1]
    return pairs


def names_each_once(table: Table) -> bool:
    """Whether the patients' own columns, such as an MRN, say that every row is another patient."""
    called = [name for name in table.columns if PATIENT_NAME.fullmatch(name_key(name))]
    found = [codes for _, codes in _candidates(table, called, None)]
    return bool(found) and all(codes.min() >= 0 and not _n_repeats(codes) for codes in found)


def identities(table: Table, name: str) -> tuple[np.ndarray, list[str]]:
    """A code for each row's value, or -1 if it is missing; and the values, if they are text."""
    if table.take(slice(MOST_LABELS)).is_numeric(name):
        with suppress(DataError):
            return table.values(name)[0], []
    codes, texts = table.cells(name)
    keys = map(str.casefold, texts)
    return merge(codes, [None if key in MISSING_WORDS else key for key in keys])


def plain_identifiers(top: Table, names: Iterable[str]) -> Iterator[str]:
    """Those of a table's identifiers that would say as much if they were serial numbers.

    Such a one is called an identifier or never repeats in the `top`, and has no sample's ending.
    """
    for name in names:
        plain = not _have_stems(identities(top.take(slice(_STEM_ROWS)), name)[1])
        if plain and (is_called_id(name) or not are_repeated(fingerprints(top, name))):
            yield name


def fingerprints(table: Table, name: str) -> np.ndarray:
    """A 64-bit hash of each row's identifier, the same in any process; 0 if it is missing."""
    if table.stores_numbers(name):
        numbers = table.numbers(name)
        return pd.util.hash_array(numbers + 0.5) * ~np.isnan(numbers)  # as 0 would give 0
    keys, gaps = (
        pd.util.hash_array(np.array(texts, object), categorize=False)
        for texts in (list(map(str.casefold, table.texts(name))), ["", *MISSING_WORDS])
    )
    keys[np.isin(keys, gaps)] = 0
    return keys


def are_repeated(keys: np.ndarray) -> bool:
    """Whether any of some `fingerprints` occurs twice."""
    return not np.diff(np.sort(keys[keys > 0])).all()


def numbered(blocks: Iterable[Table], names: list[str]) -> Table:
    """A file's blocks as one table, with serial numbers in the place of these identifiers.

    As texts, a million of them would take longer and more room than all the findings.
    """
    parts, keys = [], {name: list[np.ndarray]() for name in names}
    for block in blocks:
        for name in names:
            keys[name].append(fingerprints(block, name))
            block = block.with_column(name, np.zeros(len(block), bool))
        parts.append(block)
    table = Table.joined(parts)
    for name in names:
        own = np.concatenate(keys.pop(name))
        serials = pd.factorize(own)[0] + 1 if are_repeated(own) else np.cumsum(own > 0)
        table = table.with_column(name, np.where(own > 0, serials, np.nan))
    return table


def _have_stems(texts: list[str]) -> bool:
    return any(_SAMPLE.fullmatch(text) and not DATE.match(text) for text in texts[:MOST_POINTS])


def _completed(codes: np.ndarray) -> np.ndarray:
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes).astype(np.intp)


def _candidates(
    table: Table, names: list[str], target: str | None
) -> Iterator[tuple[str, np.ndarray]]:
    """The identifiers, and for those of samples, such as P007-2, the patient's part as well."""
    for name in identifier_columns(table, names, target):
        codes, texts = identities(table, name)
        if codes.max(initial=-1) + 1 >= FEWEST_NAMES:
            yield name, codes
        if _have_stems(texts):
            stems = [match[1] if (match := _SAMPLE.fullmatch(t)) else t for t in texts]
            codes, stems = merge(codes, stems)
            if len(stems) >= FEWEST_NAMES and typical_count(counts_of(codes)) <= MOST_VISITS:
                yield name + _STEM, codes


def _hold_one_patient(table: Table, name: str, target: str | None, codes: np.ndarray) -> bool:
    """Whether the few rows with one value agree in something such as sex, or in the diagnosis.

    So do those of a diagnosis's subtypes, which are told apart by being a few words.
    """
    typical, is_stem = typical_count(counts_of(codes)), name.endswith(_STEM)
    if typical > MOST_VISITS:
        return False
    few = not is_stem and codes.max() < MOST_LABELS and not is_named_identifier(table, name)
    if few and (words := identities(table, name)[1]) and not are_full_names(words):
        return False
    if is_stem and typical <= _FEW_SAMPLES:
        return True
    # A few large groups, such as batches or months, fix something too: their year, say.
    if not (few and typical > _FEW_SAMPLES) and fixes_another(table, name, codes):
        return True
    if target is None:
        return False
    states = table.categories(target)[0]
    pairs = np.unique(np.c_[codes, states][(codes >= 0) & (states >= 0)], axis=0)
    return len(np.unique(pairs[:, 0])) == len(pairs) or fixes_target(table, target, codes)


def _shows_visits(name: str, codes: np.ndarray) -> bool:
    """Whether some patients recur. Values that a crowd shares, such as a site's id, do not tell."""
    counts = counts_of(codes)
    if is_called_id(name):
        return bool(counts.max() > 1)
    crowded = typical_count(counts) > MOST_VISITS and ID_NAME.fullmatch(name_key(name))
    return _n_repeats(codes) > (1 - NEARLY_ALL) * len(codes) and not crowded


def _standing(table: Table, name: str, target: str | None, codes: np.ndarray) -> tuple[int, ...]:
    """Ranks the columns that could be the patient's: above a doctor's or a town's, for instance."""
    return is_called_id(name), fixes_target(table, target, codes), _n_repeats(codes)


def _n_repeats(codes: np.ndarray) -> int:
    return int((counts_of(codes) - 1).clip(0).sum())
