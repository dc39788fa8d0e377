"""Tell who is who in a table, from what its columns hold as well as what they are called."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import scipy

from bnkit.errors import DataError
from bnkit.tables.cells import MISSING_WORDS, column_key
from bnkit.tables.columns import merge
from bnkit.tables.table import Table

_PERSON = "(subj|subject|pt|patient|participant)"
_UNIT = f"(case|record|row|index|{_PERSON})"
_NUMBERED = r"mrn|ssn|nhs|(nhs|hosp|hospital|chart) ?(no\.?|number|#)"
_PERSONAL = (
    rf"(({_UNIT}|first|last|given|family|full|sur|fore) ?)?name|initials|dob|date of birth"
    r"|birth ?date|e ?mail|phone( ?(no|number))?|address|post ?code"
)
_ID_NAME = re.compile(
    rf"(.* )?(id|identifier|mrn|uuid)|id .*|{_UNIT} ?(id|code)|{_NUMBERED}|{_PERSONAL}"
    r"|unnamed: \d+|"
)
_ROW_NAME = re.compile(rf"{_UNIT}( ?(no|nr|number|#))?\.?|pid")
_PATIENT_NAME = re.compile(rf"{_PERSON} ?(id|code|no\.?|nr|number|#)?|pid|{_NUMBERED}")
_OWN_NAME = re.compile(r"(record |study |case )?id")  # of a row or of a patient
_REDCAP = re.compile(r"(redcap )?(event name|repeat (instrument|instance))")
_SITE = re.compile(
    r"(study )?(site|cent(re|er)|clinic|hospital|practice|school|country|cohort|study)"
    r"( ?(id|code|name|no\.?|nr|number))?"
)
_SEX = re.compile(r"sex|gender")
_SAMPLE = re.compile(r"(.*\d)(?:[-_./ ]+(?:[a-z]+[-_ ]?)?|[a-z]+)\d{0,2}")  # p07-2, p07_v2, p07b
_CALENDAR = re.compile(
    r"(?i)jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|s[au]"
)
_DATE = re.compile(r"\d{1,4}([-./])\d{1,2}\1\d{2,4}")
_QUANTITY = re.compile(r"[<>≤≥=~ +-]*\d{1,4}([.,:/–-]\d{1,3})?(:\d\d)?\D*")  # 12 mg/L, 1:30, 5-9
_FULL_NAME = re.compile(r"[^\W\d_][^\d\s]*(,? [^\W\d_][^\d\s]*){1,3}")

_FEWEST_NAMES = 5  # fewer values are the states of a finding, whatever they look like
_FEWEST_VALUES = 8  # in which a pattern can be told from chance
_MOST_LABELS = 30  # more texts than this, each on a few rows, are no category
_MOST_POINTS = 101  # a rating scale runs from 0 to 100 at most
_MOST_VISITS = 20  # a value on more rows is a site or a group, unless there is other evidence
_FEW_SAMPLES = 5  # more numbers after one stem may be the patients of one site
_STEM = " (but for its ending)"
_NEARLY_ALL = 0.95  # leaves room for slips and for codes such as 999
_CHANCE = 1e-4  # low, because every column of every table is tried
_CLOSE = 0.02  # 1 - r, between sorted values and a curve's quantiles, up to which they follow it
_CLASHING = 0.25  # of the repeated identifiers with two sexes: half of what pairs of strangers have
_MOST_WITNESSES = 20  # other columns that are consulted, to bound the time
_JUDGED_ROWS = 50_000  # at the top of a table, which show what each column is


class Patients(NamedTuple):
    """Who is who, in a table where patients have several rows."""

    column: str  # as a note would name it
    codes: np.ndarray  # each row's patient, from 0. A row without an identifier is one of its own
    certain: bool  # as opposed to a group, such as one doctor's patients


def is_named_identifier(table: Table, name: str) -> bool:
    """Whether a column is called what identifiers and personal details are called."""
    if _ROW_NAME.fullmatch(_key(name)):
        return len(table.values(name)[1]) > min(max(10, len(table) / 20), len(table) - 1)
    return bool(_ID_NAME.fullmatch(_key(name))) or name in redcap_columns(table)


def redcap_columns(table: Table) -> list[str]:
    """The columns that start a REDCap export: the record, and then its event and repeats."""
    marks = [name for name in table.columns[1:] if _REDCAP.fullmatch(_key(name))]
    return [table.columns[0], *marks] if marks and marks[0] == table.columns[1] else []


def is_identifier(table: Table, name: str, target: str | None = None) -> bool:
    """Whether a column numbers or names rows or patients, by its name or by what it holds."""
    if is_named_identifier(table, name):
        return True
    codes, numbers, words = table.values(name)
    counts = np.bincount(codes + 1, minlength=len(words) + 1)[1:]
    if len(counts) < _FEWEST_NAMES or name == target or table.stated_unit(name):
        return False
    if any(word[:1] in tuple("<>≤≥") for word in words):  # only a measurement has a bound
        return False
    numeric = ~np.isnan(numbers)
    if counts[numeric].sum() <= counts.sum() / 2:
        return _names_patients(table, name, target, codes, words)
    if (numbers[numeric] % 1).any() or numeric.sum() < _FEWEST_VALUES:
        return False
    order = np.argsort(numbers)[: numeric.sum()]
    places = np.full(len(numbers) + 1, -1)
    places[order] = np.arange(len(order))
    numbers, counts = numbers[order], counts[order]
    return (
        _are_long_codes(numbers, counts)
        or _number_rows(numbers, counts)
        or _number_patients(table, name, target, places[codes], numbers)
    )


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
    called = [name for name in spare if _PATIENT_NAME.fullmatch(_key(name))]
    if column := column or next(iter(redcap_columns(table)), None):
        codes = identities(table, column)[0]
        return (
            Patients(table.require(column), _completed(codes), True) if _n_repeats(codes) else None
        )
    for names in (called, [name for name in spare if name not in called]):
        found = dict(_candidates(table, names, target))
        repeated = {name: each for name, each in found.items() if _shows_visits(name, each)}
        if repeated:
            top = table.take(slice(_JUDGED_ROWS))
            tops = {name: codes[:_JUDGED_ROWS] for name, codes in repeated.items()}
            name = max(tops, key=lambda name: _standing(top, name, target, tops[name]))
            codes, strangers = repeated[name], _are_strangers(top, tops[name])
            if site := _restarting_site(table, name, codes, strangers):
                within = _completed(_pairs(identities(table, site)[0], codes))
                return (
                    Patients(f"{name} at one {site}", within, True) if _n_repeats(within) else None
                )
            certain = _is_called_id(name) or _hold_one_patient(top, name, target, tops[name])
            return Patients(name, _completed(codes), certain and not strangers)
        if any((codes >= 0).mean() >= _NEARLY_ALL for codes in found.values()):
            break  # the patients' own column says that each has one row
    return None


def context_columns(table: Table) -> list[str]:
    """The columns that could show that one identifier stands for several people."""
    return [
        name for name in table.columns if _SITE.fullmatch(_key(name)) or _SEX.fullmatch(_key(name))
    ]


def _are_strangers(table: Table, codes: np.ndarray) -> bool:
    """Whether rows with one identifier differ in sex too often for slips."""
    for name in (name for name in table.columns if _SEX.fullmatch(_key(name))):
        sexes = table.categories(name)[0]
        known = (codes >= 0) & (sexes >= 0)
        rows, kinds = (
            np.bincount(own)
            for own in (codes[known], np.unique(np.c_[codes, sexes][known], axis=0)[:, 0])
        )
        if (kinds > 1).sum() >= max(_CLASHING * (rows > 1).sum(), _FEWEST_NAMES):
            return True
    return False


def _restarting_site(table: Table, name: str, codes: np.ndarray, strangers: bool) -> str | None:
    """The column of the sites, if each numbers its own patients.

    One patient at several sites is told apart by being rare, or by keeping a sex or the like.
    """
    for site in (each for each in table.columns if each != name and _SITE.fullmatch(_key(each))):
        sites = identities(table, site)[0]
        people = _pairs(sites, codes).max() + 1
        if people - (codes.max() + 1) <= (1 - _NEARLY_ALL) * people:
            continue
        top, own = table.take(slice(_JUDGED_ROWS)), codes[:_JUDGED_ROWS]
        if strangers or (_in_blocks(sites) and not _fixes_another(top, name, own)):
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
    called = [name for name in table.columns if _PATIENT_NAME.fullmatch(_key(name))]
    found = [codes for _, codes in _candidates(table, called, None)]
    return bool(found) and all(codes.min() >= 0 and not _n_repeats(codes) for codes in found)


def identifier_columns(table: Table, names: Iterable[str], target: str | None) -> Iterator[str]:
    """Those of the columns that could say who is who, judged by the top of the table."""
    top = table.take(slice(_JUDGED_ROWS))
    for name in names:
        with suppress(DataError):  # a fault in a column that nobody asked for stops nothing
            if _is_called_id(name) or is_identifier(top, name, target):
                yield name


def identities(table: Table, name: str) -> tuple[np.ndarray, list[str]]:
    """A code for each row's value, or -1 if it is missing; and the values, if they are text."""
    if table.take(slice(_MOST_LABELS)).is_numeric(name):
        with suppress(DataError):
            return table.values(name)[0], []
    codes, texts = table.cells(name)
    keys = map(str.casefold, texts)
    return merge(codes, [None if key in MISSING_WORDS else key for key in keys])


def _key(name: str) -> str:
    return column_key(re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", name))


def _is_called_id(name: str) -> bool:
    return bool(_PATIENT_NAME.fullmatch(_key(name)) or _OWN_NAME.fullmatch(_key(name)))


def _completed(codes: np.ndarray) -> np.ndarray:
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes).astype(np.intp)


def _candidates(
    table: Table, names: list[str], target: str | None
) -> Iterator[tuple[str, np.ndarray]]:
    """The identifiers, and for those of samples, such as P007-2, the patient's part as well."""
    for name in identifier_columns(table, names, target):
        codes, texts = identities(table, name)
        if codes.max(initial=-1) + 1 >= _FEWEST_NAMES:
            yield name, codes
        if any(_SAMPLE.fullmatch(t) and not _DATE.match(t) for t in texts[:_MOST_POINTS]):
            stems = [match[1] if (match := _SAMPLE.fullmatch(t)) else t for t in texts]
            codes, stems = merge(codes, stems)
            if len(stems) >= _FEWEST_NAMES and _typical(_counts(codes)) <= _MOST_VISITS:
                yield name + _STEM, codes


def _hold_one_patient(table: Table, name: str, target: str | None, codes: np.ndarray) -> bool:
    """Whether the few rows with one value agree in something such as sex, or in the diagnosis.

    So do those of a diagnosis's subtypes, which are told apart by being a few words.
    """
    typical, is_stem = _typical(_counts(codes)), name.endswith(_STEM)
    if typical > _MOST_VISITS:
        return False
    few = not is_stem and codes.max() < _MOST_LABELS and not is_named_identifier(table, name)
    if few and (words := identities(table, name)[1]) and not _are_full_names(words):
        return False
    if is_stem and typical <= _FEW_SAMPLES:
        return True
    # A few large groups, such as batches or months, fix something too: their year, say.
    if not (few and typical > _FEW_SAMPLES) and _fixes_another(table, name, codes):
        return True
    if target is None:
        return False
    states = table.categories(target)[0]
    pairs = np.unique(np.c_[codes, states][(codes >= 0) & (states >= 0)], axis=0)
    return len(np.unique(pairs[:, 0])) == len(pairs) or _fixes_target(table, target, codes)


def _shows_visits(name: str, codes: np.ndarray) -> bool:
    """Whether some patients recur. Values that a crowd shares, such as a site's id, do not tell."""
    counts = _counts(codes)
    if _is_called_id(name):
        return bool(counts.max() > 1)
    crowded = _typical(counts) > _MOST_VISITS and _ID_NAME.fullmatch(_key(name))
    return _n_repeats(codes) > (1 - _NEARLY_ALL) * len(codes) and not crowded


def _standing(table: Table, name: str, target: str | None, codes: np.ndarray) -> tuple[int, ...]:
    """Ranks the columns that could be the patient's: above a doctor's or a town's, for instance."""
    return _is_called_id(name), _fixes_target(table, target, codes), _n_repeats(codes)


def _names_patients(
    table: Table, name: str, target: str | None, codes: np.ndarray, words: list[str]
) -> bool:
    if len(words) <= 12 and all(map(_CALENDAR.match, words)):  # months or weekdays
        return False
    counts = _counts(codes)
    few_rows, personal = _typical(counts) <= _MOST_VISITS, _are_full_names(words)
    if few_rows and personal:
        return True
    quantities = [not word or bool(_QUANTITY.fullmatch(word)) for word in words[:_MOST_LABELS]]
    if len(counts) < _FEWEST_VALUES or np.mean(quantities) > 0.5:
        return False
    if _crosses_target(table, target, codes):
        return False
    if all(map(_DATE.match, words)):  # of birth, if the diagnosis goes with them
        return few_rows and _fixes_target(table, target, codes)
    if few_rows and len(counts) > _MOST_LABELS:
        return True
    regular = _are_even(counts) or _in_blocks(codes)
    if few_rows:
        terse = not any(" " in word for word in words)  # a phrase is a category within a wider one
        return (
            regular
            or _fixes_target(table, target, codes)
            or (terse and _fixes_another(table, name, codes))
        )
    return (regular or personal) and _fixes_target(table, target, codes)


def _are_full_names(words: list[str]) -> bool:
    """Two to four capitalised words each, which seldom recur as those of categories do."""
    words = words[:_MOST_LABELS]
    phrases = [word.split() for word in words if _FULL_NAME.fullmatch(word)]
    names = [each for each in phrases if each[0][0].isupper() and each[-1][0].isupper()]
    parts = [part for each in names for part in each]
    return len(names) >= 0.8 * len(words) and len(set(parts)) >= 0.8 * len(parts)


def _are_long_codes(numbers: np.ndarray, counts: np.ndarray) -> bool:
    """Record numbers, phone numbers and dates: of one length, and exact to the last digit."""
    digits = np.log10(numbers.clip(1)).astype(int) + 1
    width = int(np.median(digits))
    if width < 5 or np.mean(numbers % 10 == 0) > 0.5:
        return width >= 9 and np.ptp(digits) == 0 and np.mean(numbers % 1e6 == 0) < 0.5
    if width <= 8 and _are_dates(numbers):
        return True
    if width >= 8:  # a leading zero may have been lost
        return bool(np.mean(abs(digits - width) <= (width > 8)) >= _NEARLY_ALL)
    off_bell, off_flat = _misfits(numbers)
    if off_flat < min(_CLOSE, off_bell / 2) and np.median(counts) == 1:
        return True  # issued one after another or at random, whatever their length
    if np.mean(digits == width) < _NEARLY_ALL:
        return False
    off_bell, off_flat = _misfits(numbers[digits == width])
    if off_bell < min(_CLOSE, off_flat / 2):
        return False
    leading = numbers[digits == width] / 10 ** (width - 1)
    fills_width = leading[0] < 1.5 and leading[-1] > 9.5 and np.median(leading) > 4
    recurring = np.median(counts) > 1 and np.ptp(numbers) > 10 * counts.sum()
    return bool(width >= 6 or fills_width or recurring)


def _are_dates(numbers: np.ndarray) -> bool:
    """Whether the digits are a year, a month and a day, in one of the usual orders."""
    places = [(1, 1e2), (1e4, 1e2), (1e2, 1e4), (1e6, 1e4), (1e4, 1e6)]
    pairs = ((numbers // day % 100, numbers // month % 100) for day, month in places)
    return any(
        np.mean((day >= 1) & (day <= 31) & (month >= 1) & (month <= 12)) >= _NEARLY_ALL
        and min(np.ptp(day), np.ptp(month)) > 5
        for day, month in pairs
    )


def _misfits(rising: np.ndarray) -> tuple[float, float]:
    """How far values, or their logarithms, are from a normal curve; and from a flat one."""
    flat = (np.arange(len(rising)) + 0.5) / len(rising)
    off = 1 - np.corrcoef([scipy.special.ndtri(flat), flat, rising, np.log(rising.clip(1))])
    return float(off[0, 2:].min()), float(off[1, 2])


def _number_rows(numbers: np.ndarray, counts: np.ndarray) -> bool:
    """Whether numbers lie so close together that measurements would have tied far more often."""
    n, ties = counts.sum(), (counts * (counts - 1) / 2).sum()
    expected = n * (n - 1) / 2 / (np.ptp(numbers) + 1)
    if not ties and n >= 10 and np.ptp(numbers) == n - 1:
        return True
    return bool(ties < min(expected, n) / 3 and scipy.special.pdtr(ties, expected) < _CHANCE)


def _number_patients(
    table: Table, name: str, target: str | None, codes: np.ndarray, numbers: np.ndarray
) -> bool:
    """Whether serial numbers, with several rows each, are patients rather than a score's points."""
    counts = _counts(codes)
    if np.mean(np.diff(numbers) == 1) < 0.7 or counts.max() == 1:
        return False
    if _crosses_target(table, target, codes):
        return False
    if _fixes_target(table, target, codes, erratic=True):
        return True
    if _typical(counts) > _MOST_VISITS:
        return _in_blocks(codes) and _are_even(counts) and _fixes_target(table, target, codes)
    if numbers[0] % 100 > 1:  # years, ages and doses start anywhere
        return _are_even(counts) and _fixes_another(table, name, codes)
    unbroken = np.ptp(numbers) == len(numbers) - 1
    listed = _are_even(counts) or (unbroken and len(numbers) > _MOST_POINTS)
    return (listed and _in_blocks(codes)) or _fixes_another(table, name, codes)


def _crosses_target(table: Table, target: str | None, codes: np.ndarray) -> bool:
    """Whether most values meet several diagnoses, all equally often, as in a table of counts."""
    if target is None:
        return False
    states, labels = table.categories(target)
    known = (codes >= 0) & (states >= 0)
    _, rows = np.unique(codes[known].astype(int) * len(labels) + states[known], return_counts=True)
    return bool(len(rows) > 1.5 * (codes.max() + 1) and not np.ptp(rows))


def _fixes_target(
    table: Table, target: str | None, codes: np.ndarray, erratic: bool = False
) -> bool:
    return target is not None and _fixes(codes, table.categories(target)[0], erratic)


def _fixes_another(table: Table, name: str, codes: np.ndarray) -> bool:
    """Whether rows with one value share something else, as visits share a sex or a birth weight."""
    for other in [column for column in table.columns if column != name][:_MOST_WITNESSES]:
        with suppress(DataError):
            held, numbers, _ = table.values(other)
            ranks = np.append(np.argsort(np.argsort(numbers)), -1)
            if _fixes(codes, ranks[held], erratic=True):
                return True
    return False


def _fixes(codes: np.ndarray, other: np.ndarray, erratic: bool) -> bool:
    """Whether rows that share a code agree in `other` nearly always, and beyond chance.

    With `erratic`, neighbouring codes must also differ as strangers do. A score's points do not.
    """
    known = np.flatnonzero((codes >= 0) & (other >= 0))
    rows = np.random.default_rng(0).permutation(known)  # in a sorted table, neighbours agree
    rows = rows[np.argsort(codes[rows], stable=True)]
    within, steps = np.diff(codes[rows]) == 0, abs(np.diff(other[rows]))
    if not within.any() or within.all():
        return False
    differing = np.count_nonzero(steps[within])
    by_chance = within.sum() * (1 - np.square(_counts(other[rows]) / len(rows)).sum())
    if (
        differing > (1 - _NEARLY_ALL) * by_chance
        or scipy.special.pdtr(differing, by_chance) > _CHANCE
    ):
        return False
    changes = steps[~within]  # a threshold or a normal range changes the outcome once or twice
    apart = np.count_nonzero(changes) > 3 and changes.mean() > other[rows].std() / 2
    return bool(apart or not erratic)


def _are_even(counts: np.ndarray) -> bool:
    """Whether the values have more equal numbers of rows than chance would give them."""
    scatter = np.square(counts - counts.mean()).sum() / counts.mean()
    return bool(
        scatter < len(counts) - 1 and scipy.special.chdtr(len(counts) - 1, scatter) < _CHANCE
    )


def _in_blocks(codes: np.ndarray) -> bool:
    """Whether each value's rows follow each other."""
    codes = codes[codes >= 0]
    return bool(np.count_nonzero(np.diff(codes)) == codes.max())


def _counts(codes: np.ndarray) -> np.ndarray:
    return np.bincount(codes[codes >= 0])


def _n_repeats(codes: np.ndarray) -> int:
    return int((_counts(codes) - 1).clip(0).sum())


def _typical(counts: np.ndarray) -> float:
    """How many rows share the median row's value."""
    return float(np.median(counts.repeat(counts)))
