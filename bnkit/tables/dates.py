"""Typed dates as days since 1970."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = timedelta(days=1)
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_CLOCK = re.compile(r",? (\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?$", re.IGNORECASE)
_CLEAR = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y")
_ORDERS = {True: ("%d %m %Y", "%d %m %y"), False: ("%m %d %Y", "%m %d %y")}
_YEAR, _PART = r"((?:18|19|20|21)\d\d)", r"(0[1-9]|[12]\d|3[01])"
_MONTH = r"(0[1-9]|1[0-2])"
_RUN_TOGETHER = {
    re.compile(_YEAR + _MONTH + _PART): r"\1-\2-\3",
    re.compile(_YEAR + _MONTH + _PART + r"([0-2]\d[0-5]\d(?:[0-5]\d)?)"): r"\1-\2-\3T\4",
    re.compile(_PART + _PART + _YEAR): r"\1/\2/\3",
    re.compile(_YEAR + _MONTH): r"\1-\2-01",
}
_SAMPLED = 200  # numbers, to tell whether a column holds dates
_MOSTLY = 0.75  # of them read as dates; by chance about one in eight could
_FEWEST = 4  # distinct numbers; by chance one in 27 is a date of six digits in a given order
_MOST_YEARS = 40  # that a study spans; a spreadsheet's day numbers end in all digits


def read_dates(texts: Sequence[str], day_first: bool) -> np.ndarray:
    """Each text as days since 1970, or NaN if it is no date when read in this order."""
    return np.array([_days(text, day_first) for text in texts], dtype=float)


def are_run_together(numbers: np.ndarray) -> bool:
    """Whether numbers are dates without separators, as 20240131, 31012024 and 202401 are."""
    values = np.unique(numbers[~np.isnan(numbers)])
    texts = [f"{value:.15g}" for value in values[:: len(values) // _SAMPLED + 1]]
    return sum(separated(text) != text for text in texts) > _MOSTLY * len(texts)


def are_six_digits(numbers: np.ndarray) -> bool:
    """Whether numbers are dates such as 240131, 310124 or 13124, and not months such as 201207."""
    values = np.unique(numbers[~np.isnan(numbers)])
    if len(values) < _FEWEST or (values % 1).any():
        return False
    first, middle, last = values // 10_000, values // 100 % 100, values % 100
    if ((values >= 195_000) & (values < 210_000) & (last <= 12)).all() and np.ptp(last):
        return False
    spans = []
    for day, month, year in ((last, middle, first), (first, middle, last), (middle, first, last)):
        valid = (day >= 1) & (day <= 31) & (month >= 1) & (month <= 12) & (year >= 0) & (year < 100)
        if valid.mean() > _MOSTLY and np.ptp((day + 31 * month)[valid]):
            spans.append(np.ptp((year[valid] + 50) % 100))
    return any(span < _MOST_YEARS for span in spans)


def separated(text: str) -> str:
    """A date of digits alone with its separators put in. Any other text stays as it is."""
    digits = text.removesuffix(".0")
    digits = digits.zfill(8) if len(digits) == 7 else digits  # a number drops its leading zero
    found = (m.expand(form) for own, form in _RUN_TOGETHER.items() if (m := own.fullmatch(digits)))
    return next(found, text)


def in_either_century(texts: Sequence[str], days: np.ndarray) -> np.ndarray:
    """Which dates have a year of two digits that would put them over a year from today."""
    doubtful = days > (datetime.now(UTC) - _EPOCH) / _DAY + 366
    doubtful[doubtful] = [not re.search(r"\d{4}", texts[k]) for k in np.where(doubtful)[0]]
    return doubtful


def _days(text: str, day_first: bool) -> float:
    if _ISO.match(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / _DAY
    clock = _CLOCK.search(text)
    if not clock:
        return _date(text, day_first)
    hour, minute, second = (float(part or 0) for part in clock.groups()[:3])
    if hour > (12 if clock[4] else 23):
        return np.nan
    if clock[4]:
        hour = hour % 12 + 12 * (clock[4].lower() == "pm")
    return _date(text[: clock.start()], day_first) + (hour * 3600 + minute * 60 + second) / 86400


@lru_cache(maxsize=50_000)
def _date(text: str, day_first: bool) -> float:
    spaced = re.sub(r"[-/., ]+", " ", text)
    for layout in _ORDERS[day_first or "." in text] + _CLEAR:  # 31.01.2024 is always day first
        with suppress(ValueError):
            return (datetime.strptime(spaced, layout).replace(tzinfo=UTC) - _EPOCH) / _DAY
    return np.nan
