"""Numbers as people type them: with a unit, as a percentage, as a duration or as an age."""

import re
from collections.abc import Iterable

from bnkit.tables.cells import fold, parse_number

_SECONDS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86_400, "wk": 604_800}
_SECONDS |= {"months": 2_629_800, "years": 31_557_600}
_TIME_WORDS = {
    "ms": "ms msec millisecond",
    "s": "s sec second",
    "min": "min minute",
    "h": "h hr hour",
    "d": "d day",
    "wk": "wk week",
    "months": "mo mth month",
    "years": "y yr year",
}
_TIMES = {
    w + s: unit for unit, words in _TIME_WORDS.items() for w in words.split() for s in ("", "s")
}
_IMPERIAL = {
    **dict.fromkeys(["lb", "lbs", "pound", "pounds"], "lb"),
    **dict.fromkeys(["oz", "ounce", "ounces"], "oz"),
    **dict.fromkeys(["st", "stone"], "st"),
    **dict.fromkeys(["ft", "foot", "feet"], "ft"),
    **dict.fromkeys(["in", "inch", "inches"], "in"),
}
_PARTS = {("lb", "oz"): 16, ("st", "lb"): 14, ("ft", "in"): 12}
# Units that no cell or heading could mean otherwise.
_PLAIN = (
    r"lbs?|pounds|oz|ounces|stone|ft|feet|inch(?:es)?|mcg|[µμun]g|[mµμu]mol|meq|iu|kcal|kj|cc|km"
    r"|[cm]m[²³23]|m[²³]|cm ?h2o|k?hz|db|[mµμ]v|c?gy|[µμ]m|[µμ]l|(?:kilo)?grams|met(?:re|er)s"
)

_NUMERAL = r"[+\-−]?[\d.,][\d., '’\u00a0\u202f]*?"
_BASE = r"[kdcmµμunpf]?(?:g|l|mol|eq|i?u|m|hz|pa|v|cal|osm)[²³23]?|mm ?hg|cm ?h2o|bpm|in"
_UNIT = (
    rf"%|‰|[°º] ?[cf]?|{_BASE}|{_PLAIN}|points?|pts?"
    r"|(?:[a-zµμ×*%][\w^*× ]{0,7})?(?:/[\w^.²³µμ]{1,8})+"
)
_WITH_UNIT = re.compile(
    rf"({_NUMERAL}) ?((?:{'|'.join(_TIMES)})\.?|(?!/\d)(?:{_UNIT}))", re.IGNORECASE
)
# Stricter than a unit after a number, since a heading's (L) or (M/F) is none.
HEADING_UNIT = re.compile(
    r"(?!n/)[(\[]?(?:[^\s/]*\s?/\s?(?:[dmuµμ]?l|min|hr?|s|k?g|m[2²]|mm[3³]|m?mol|[hl]pf)(?:/.+)?"
    r"|%|°[cf]|mm ?hg|kpa|bpm|fl|[kmp]?g|[cm]m|ml|m?s|(?:sec(?:ond)?|min(?:ute)?|point)s?"
    rf"|h|hrs?|hours|days|weeks|months|years|yrs|{_PLAIN})[)\]]?",
    re.IGNORECASE,
)
# These are units only in a heading's brackets. In a cell, or in capitals, they may be codes.
_SHORT_UNIT = re.compile(r"in|st|m|m2|l|d|y|yr|wks?|mo|°|deg(?:rees)?")
_BRACKETED = re.compile(r"(.+?)[ _]*[(\[]([^()\[\]]+)[)\]]")
_LABORATORY_FLAG = re.compile(r"(.*\d.*?)(?: (?:HH?|LL?|\([HL]\))| ?[*↑↓]+)")
_CLOCK = re.compile(r"(-?)(?:(\d+):(?=\d\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)")
_AGE = re.compile(r"(\d{1,3});(1[01]|0?\d)")
_FEET = re.compile(r"(\d)['′’] ?(\d\d?(?:\.\d+)?) ?[\"″”]")
_TWO_UNITS = re.compile(r"(\d+) ?([a-z]+),? ?(\d+(?:\.\d+)?) ?([a-z]+)", re.IGNORECASE)


def split_unit(text: str, expected: str = "") -> tuple[str, str]:
    """A cell's numeral and its unit; or the cell itself and "", if it has none.

    `1:42` is minutes and seconds, or hours and minutes where hours are `expected`. `10;6` is years
    and months. A laboratory's flag for high or low is dropped.
    """
    if (text[-1:].isdigit() and not any(sign in text for sign in ":;/m")) or len(text) > 40:
        return text, ""
    if expected and fold(text).endswith(fold(expected)):
        numeral = text[: -len(expected)].strip()
        if re.fullmatch(_NUMERAL, numeral):
            return numeral, expected
    if (flagged := _LABORATORY_FLAG.fullmatch(text)) and unit_key(expected) not in ("ml", "dl"):
        numeral, unit = split_unit(flagged[1], expected)
        return (numeral, unit) if re.fullmatch(_NUMERAL, numeral) else (text, "")
    if clock := _CLOCK.fullmatch(text):
        sign, hours, minutes, seconds = clock.groups("0")
        total = 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
        return f"{sign}{total:.15e}", "min" if unit_key(expected) == "h" and not clock[2] else "s"
    if age := _AGE.fullmatch(text):
        return f"{int(age[1]) + int(age[2]) / 12:.17e}", "years"
    two = _TWO_UNITS.fullmatch(_FEET.sub(r"\1 ft \2 in", text))
    if two and (units := (unit_key(two[2]), unit_key(two[4]))) in _PARTS:
        total, whole = int(two[1]) * _PARTS[units] + float(two[3]), unit_key(expected) == units[0]
        return f"{total / _PARTS[units] if whole else total:.17e}", units[not whole]
    if two and is_time(two[2]) and is_time(two[4]):
        large, small = sorted((two[2], two[4]), key=lambda unit: -_SECONDS[unit_key(unit)])
        unit = unit_key(large if unit_key(large) == "years" else small)
        parts = (converted(float(two[place]), two[place + 1], unit) or 0 for place in (1, 3))
        return f"{sum(parts):.17e}", unit
    match = _WITH_UNIT.fullmatch(text)
    return (match[1], match[2].rstrip(".")) if match else (text, "")


def split_heading(heading: str) -> tuple[str, str]:
    """The name and the unit in `CRP (mg/L)`; or the heading itself and "", if it has no unit."""
    match = _BRACKETED.fullmatch(heading)
    if match and (HEADING_UNIT.fullmatch(match[2]) or _SHORT_UNIT.fullmatch(match[2])):
        return match[1], match[2]
    return heading, ""


def is_implied(unit: str) -> bool:
    """Whether a bare number may be taken to have this unit: seconds for times, years for ages."""
    return unit_key(unit) in ("", "s", "years")


def unit_key(unit: str) -> str:
    """The key under which spellings of one unit match."""
    key = fold(unit).replace(" ", "").replace("μ", "u").replace("º", "°")
    return _TIMES.get(key) or _IMPERIAL.get(key, key)


def is_time(unit: str) -> bool:
    return unit_key(unit) in _SECONDS


def converted(number: float, unit: str, wanted: str) -> float | None:
    """A number in the wanted unit. Only times convert; any other mismatch gives None."""
    if not unit or not wanted or unit_key(unit) == unit_key(wanted):
        return number
    if is_time(unit) and is_time(wanted):
        return float(f"{number * _SECONDS[unit_key(unit)] / _SECONDS[unit_key(wanted)]:.15g}")
    return None


def common_unit(units: Iterable[str]) -> str:
    """The unit of a column that declares none: seconds or years if any is, else the commonest."""
    given = [unit for unit in units if unit]
    keys = [unit_key(unit) for unit in given]
    if not keys:
        return ""
    key = max(dict.fromkeys(keys), key=keys.count)
    usual = [unit for unit in ("s", "years") if unit in keys and key in _SECONDS]
    return usual[0] if usual else given[keys.index(key)]


def parse_quantity(text: str, wanted: str = "") -> float | None:
    """One typed number in the wanted unit; None if it is no number, or is in another unit.

    Where no unit is wanted, times are taken to be in seconds and ages in years. With any other
    unit, such as `2 min` or `5 mg/dL`, the text could mean anything and is no number.
    """
    numeral, unit = split_unit(text.strip(), wanted)
    if (number := parse_number(numeral)) is None or not (wanted or is_implied(unit)):
        return None
    return converted(number, unit, wanted)
