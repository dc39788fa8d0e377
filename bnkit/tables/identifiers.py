"""Tell the columns that name rows, from what they hold as well as what they are called."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import scipy

from bnkit.errors import DataError
from bnkit.tables.cells import column_key
from bnkit.tables.groups import (
    CHANCE,
    NEARLY_ALL,
    are_even,
    counts_of,
    crosses_target,
    fixes_another,
    fixes_target,
    in_blocks,
    typical_count,
)
from bnkit.tables.table import Table

_PERSON = "(subj|subject|pt|patient|participant)"
_UNIT = f"(case|record|row|index|{_PERSON})"
_NUMBERED = r"mrn|ssn|nhs|(nhs|hosp|hospital|chart) ?(no\.?|number|#)"
BIRTH = r"dob|date of birth|birth ?date"
_PERSONAL = (
    rf"(({_UNIT}|first|last|given|family|full|sur|fore) ?)?name|initials|{BIRTH}"
    r"|e ?mail|phone( ?(no|number))?|address|post ?code"
)
ID_NAME = re.compile(
    rf"(.* )?(id|identifier|mrn|uuid)|id .*|{_UNIT} ?(id|code)|{_NUMBERED}|{_PERSONAL}"
    r"|unnamed: \d+|"
)
_ROW_NAME = re.compile(rf"{_UNIT}( ?(no|nr|number|#))?\.?|pid")
PATIENT_NAME = re.compile(rf"{_PERSON} ?(id|code|no\.?|nr|number|#)?|pid|{_NUMBERED}")
_OWN_NAME = re.compile(r"(record |study |case )?id")  # of a row or of a patient
_REDCAP = re.compile(r"(redcap )?(event name|repeat (instrument|instance))")
_CALENDAR = re.compile(
    r"(?i)jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|s[au]"
)
DATE = re.compile(r"\d{1,4}([-./])\d{1,2}\1\d{2,4}")
_QUANTITY = re.compile(r"[<>≤≥=~ +-]*\d{1,4}([.,:/–-]\d{1,3})?(:\d\d)?\D*")  # 12 mg/L, 1:30, 5-9
_FULL_NAME = re.compile(r"[^\W\d_][^\d\s]*(,? [^\W\d_][^\d\s]*){1,3}")

FEWEST_NAMES = 5  # fewer values are the states of a finding, whatever they look like
_FEWEST_VALUES = 8  # in which a pattern can be told from chance
MOST_LABELS = 30  # more texts than this, each on a few rows, are no category
MOST_POINTS = 101  # a rating scale runs from 0 to 100 at most
MOST_VISITS = 20  # a value on more rows is a site or a group, unless there is other evidence
_CLOSE = 0.02  # 1 - r, between sorted values and a curve's quantiles, up to which they follow it
JUDGED_ROWS = 50_000  # at the top of a table, which show what each column is


def is_named_identifier(table: Table, name: str) -> bool:
    """Whether a column is called what identifiers and personal details are called."""
    if _ROW_NAME.fullmatch(name_key(name)):
        return len(table.values(name)[1]) > min(max(10, len(table) / 20), len(table) - 1)
    return bool(ID_NAME.fullmatch(name_key(name))) or name in redcap_columns(table)


def redcap_columns(table: Table) -> list[str]:
    """The columns that start a REDCap export: the record, and then its event and repeats."""
    marks = [name for name in table.columns[1:] if _REDCAP.fullmatch(name_key(name))]
    return [table.columns[0], *marks] if marks and marks[0] == table.columns[1] else []


def is_identifier(table: Table, name: str, target: str | None = None) -> bool:
    """Whether a column numbers or names rows or patients, by its name or by what it holds."""
    if is_named_identifier(table, name):
        return True
    codes, numbers, words = table.values(name)
    counts = np.bincount(codes + 1, minlength=len(words) + 1)[1:]
    if len(counts) < FEWEST_NAMES or name == target or table.stated_unit(name):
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


def identifier_columns(table: Table, names: Iterable[str], target: str | None) -> Iterator[str]:
    """Those of the columns that could say who is who, judged by the top of the table."""
    top = table.take(slice(JUDGED_ROWS))
    for name in names:
        with suppress(DataError):  # a fault in a column that nobody asked for stops nothing
            if is_called_id(name) or is_identifier(top, name, target):
                yield name


def name_key(name: str) -> str:
    return column_key(re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", name))


def is_called_id(name: str) -> bool:
    return bool(PATIENT_NAME.fullmatch(name_key(name)) or _OWN_NAME.fullmatch(name_key(name)))


def _names_patients(
    table: Table, name: str, target: str | None, codes: np.ndarray, words: list[str]
) -> bool:
    if len(words) <= 12 and all(map(_CALENDAR.match, words)):  # months or weekdays
        return False
    counts = counts_of(codes)
    few_rows, personal = typical_count(counts) <= MOST_VISITS, are_full_names(words)
    if few_rows and personal:
        return True
    quantities = [not word or bool(_QUANTITY.fullmatch(word)) for word in words[:MOST_LABELS]]
    if len(counts) < _FEWEST_VALUES or np.mean(quantities) > 0.5:
        return False
    if crosses_target(table, target, codes):
        return False
    if all(map(DATE.match, words)):  # of birth, if the diagnosis goes with them
        return few_rows and fixes_target(table, target, codes)
    if few_rows and len(counts) > MOST_LABELS:
        return True
    regular = are_even(counts) or in_blocks(codes)
    if few_rows:
        terse = not any(" " in word for word in words)  # a phrase is a category within a wider one
        return (
            regular
            or fixes_target(table, target, codes)
            or (terse and fixes_another(table, name, codes))
        )
    return (regular or personal) and fixes_target(table, target, codes)


def are_full_names(words: list[str]) -> bool:
    """Two to four capitalised words each, which seldom recur as those of categories do."""
    words = words[:MOST_LABELS]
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
        return bool(np.mean(abs(digits - width) <= (width > 8)) >= NEARLY_ALL)
    off_bell, off_flat = _misfits(numbers)
    if off_flat < min(_CLOSE, off_bell / 2) and np.median(counts) == 1:
        return True  # issued one after another or at random, whatever their length
    if np.mean(digits == width) < NEARLY_ALL:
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
        np.mean((day >= 1) & (day <= 31) & (month >= 1) & (month <= 12)) >= NEARLY_ALL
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
    return bool(ties < min(expected, n) / 3 and scipy.special.pdtr(ties, expected) < CHANCE)


def _number_patients(
    table: Table, name: str, target: str | None, codes: np.ndarray, numbers: np.ndarray
) -> bool:
    """Whether serial numbers, with several rows each, are patients rather than a score's points."""
    counts = counts_of(codes)
    if np.mean(np.diff(numbers) == 1) < 0.7 or counts.max() == 1:
        return False
    if crosses_target(table, target, codes):
        return False
    if fixes_target(table, target, codes, erratic=True):
        return True
    if typical_count(counts) > MOST_VISITS:
        return in_blocks(codes) and are_even(counts) and fixes_target(table, target, codes)
    if numbers[0] % 100 > 1:  # years, ages and doses start anywhere
        return are_even(counts) and fixes_another(table, name, codes)
    unbroken = np.ptp(numbers) == len(numbers) - 1
    listed = are_even(counts) or (unbroken and len(numbers) > MOST_POINTS)
    return (listed and in_blocks(codes)) or fixes_another(table, name, codes)
