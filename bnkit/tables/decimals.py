"""Settle whether 1,234 and 1.234 are decimals or thousands, from the cells around them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bnkit.tables.cells import cell_name, number_with_mark, parse_number
from bnkit.tables.quantities import split_unit

_OTHER = {".": ",", ",": "."}
BOUND_SIGNS = "<>=≤≥ "
_TWOFOLD = re.compile(r"([<>=≤≥ ]*[+\-−]?[1-9]\d{0,2})[.,](\d{3})((?![eE][+-]?\d)[^\d.,].*)?")


def two_readings(text: str) -> tuple[str, str] | None:
    """An entry such as `1,200` or `>1.200 ng/mL` as a decimal and as thousands, each past doubt."""
    if not (match := _TWOFOLD.fullmatch(text)):
        return None
    whole, part, unit = match.groups("")
    decimals = part.rstrip("0") if part.endswith("0") else f"{part}0"
    return f"{whole}.{decimals}".rstrip(".") + unit, f"{whole}{part}{unit}"


def proven_marks(texts: Iterable[str]) -> frozenset[str]:
    """The decimal marks that some cell can only be read with, as 62.5 proves the point."""
    cells = set(texts)
    return frozenset(
        mark
        for mark, other in _OTHER.items()
        if any(
            number_with_mark(text, mark) is not None and number_with_mark(text, other) is None
            for text in cells
            if mark in text or other in text
        )
    )


@dataclass(frozen=True)
class Notation:
    """What a file as a whole says of its numbers: the marks it proves, and its separator."""

    marks: frozenset[str] = frozenset()
    semicolons: bool = False

    def read(self, texts: Sequence[str]) -> tuple[list[float | None], list[int]]:
        """The number of each distinct cell of a column, and the places of the ambiguous ones."""
        joined = "".join(texts)
        numbers = [number_with_mark(text, ".") for text in texts]
        if "," not in joined and ("." not in joined or self._mark_for(".") == "."):
            return numbers, []
        own = proven_marks(texts)
        ambiguous = []
        for place, text in enumerate(texts):
            point, comma = numbers[place], number_with_mark(text, ",")
            if point is None:
                numbers[place] = comma
            elif comma is not None and comma != point:
                mark = _only(own) if own else self._mark_for("," if "," in text else ".")
                numbers[place] = comma if mark == "," else point
                ambiguous += [] if mark else [place]
        return numbers, ambiguous

    def bounds(self, texts: Sequence[str], unit: str) -> tuple[list[str], list[int]]:
        """As `read`, but the cells, with each bound such as `>1.200` put as its column means it."""
        rests = [text.lstrip(BOUND_SIGNS) for text in texts]
        parts = [split_unit(rest, unit) for rest in rests]
        numbers, ambiguous = self.read([numeral for numeral, _ in parts])
        plain = list(texts)
        for place, (rest, (numeral, own)) in enumerate(zip(rests, parts, strict=True)):
            settled = rest != texts[place] and place not in ambiguous
            if settled and numbers[place] not in (None, parse_number(numeral)):
                sign = texts[place].removesuffix(rest)
                plain[place] = f"{sign}{cell_name(numbers[place])} {own}".rstrip()
        return plain, ambiguous

    def _mark_for(self, sign: str) -> str | None:
        """The decimal mark of a column that proves none, for its cells that hold `sign`.

        A point is decimal unless there is cause for doubt. It takes both semicolons and
        decimal commas to make it a thousands separator.
        """
        if sign == "." and not self.semicolons:
            return None if "," in self.marks else "."
        return _only(self.marks)


def _only(marks: frozenset[str]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None
