"""What a typed name or value means in a network. Single findings and tables share these rules."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from bnkit.discretize.axis import Covariates, Numbers
from bnkit.discretize.scale import Scale, short
from bnkit.discretize.spec import Score
from bnkit.errors import EvidenceError, UnknownNameError, listing, suggest
from bnkit.families.node import LEFT_OUT, Node
from bnkit.network.specification import Specification
from bnkit.tables.cells import DASHES, cell_key, column_key, fold, is_numeral, spelling_key
from bnkit.tables.decimals import two_readings
from bnkit.tables.quantities import is_time, parse_quantity, split_heading, split_unit
from bnkit.tables.words import is_slip, missing_keys, truth, truths

Key = TypeVar("Key")
Value = TypeVar("Value")

_BOUND = re.compile(r"(<=|>=|[<>≤≥])\s*(.+)")
_LARGEST = 1e100
_SLIP = 0.85  # similarity to a state, from which an unknown value is a typing slip
# The factors by which a real score may lie below and above the fitted scores, or else the cuts.
# They are wide, since a question costs little. A marker such as troponin rises far past its cut.
_BEYOND_FITTED = 30, 30
_BEYOND_CUTS = 100, 1000

BLANK = -1  # in place of a state's number


class Bound(NamedTuple):
    """An entry such as `>300`: the score is above `low` and at most `high`."""

    low: float
    high: float
    nearest: float  # the first score within it, which stands for it when cuts are placed


def read_bound(text: str, unit: str = "") -> Bound | None:
    if not (match := _BOUND.fullmatch(text)) or (edge := parse_quantity(match[2], unit)) is None:
        return None
    strict, above = match[1] in "<>", match[1][0] in ">≥"
    step = strict * 10.0 ** -len(np.format_float_positional(edge).partition(".")[2])
    limit = edge if strict == above else math.nextafter(edge, -math.inf)
    if above:
        return Bound(limit, math.inf, edge + step)
    return Bound(-math.inf, limit, edge - (min(step, edge / 2) if edge > 0 else step))


def is_measurement(text: str) -> bool:
    """Whether text is a number or a bound, in whatever unit."""
    return is_numeral(split_unit(text.lstrip("<>=≤≥ "))[0])


class Reader:
    """Reads the values of one node, or of a covariate, which is a score without a scale."""

    def __init__(
        self,
        node: Node,
        network: Specification,
        scale: Scale | None,
        fitted: tuple[float, float] | None,
        unit: str,
    ) -> None:
        self.node, self.name, self.scale = node, node.name, scale
        self._fitted = fitted  # the range of the fitted values
        self.is_covariate = node.name not in network
        self.states = scale.bands if scale else node.states
        self.missing = (*network.missing, *node.missing)
        self.unit = (
            (node.score.unit or unit or split_heading(node.heading)[1]) if node.score else ""
        )
        self.codes = {cell_key(code): meaning for code, meaning in node.codes.items()}
        self.exact = {state: number for number, state in enumerate(self.states)}

    def state(self, text: str) -> int | None:
        """The number of the state or band meant by a name, a code or a word for yes or no."""
        if text in self.exact:
            return self.exact[text]
        key = cell_key(text)
        if key in self._spellings or (said := truth(text)) is None:
            return self._spellings.get(key, self._respellings.get(spelling_key(text)))
        return None if isinstance(key, float) and self._has_numbers else self._answers.get(said)

    def require_state(self, text: str) -> int:
        if (state := self.state(text)) is None:
            raise self.error(f"has no state '{text}'. {suggest(text, self.states)}")
        return state

    def category(self, text: str, lenient: bool = False) -> tuple[int, str]:
        """The state in a cell, or BLANK, and a remark if the value is not among those listed.

        Such a value is an error, unless the node has `other` or the reading is `lenient`.
        """
        if (state := self.state(text)) is not None:
            return state, ""
        if self.is_missing(text):
            return BLANK, ""
        if text in DASHES:
            raise self.error(
                f"is '{text}', which beside results such as + could be negative or not measured. "
                "Declare it under 'states:', 'codes:' or 'missing:'."
            )
        if not (self.node.other or lenient) or self._is_slip(text):
            self.require_state(text)
        if self.node.other in self.exact:
            remark = f"{self.name} is read as {self.node.other}: the model does not list this value"
            return self.exact[self.node.other], remark
        return BLANK, f"{self.name} left out: the model never saw this value"

    def unlabelled(self, text: str, stored: Mapping[str, str]) -> str:
        """What to read for a cell of an SPSS or Stata column, given the code of each label.

        The label decides. One that the node does not know gives way to its code, but only to a
        code that the node has no name for, since the label might contradict the name.
        """
        if self.is_missing(text) or (text in stored and self.state(text) is not None):
            return text
        code = stored.get(text, text)
        if (state := self.state(code)) is None:
            return code if self.is_missing(code) else text
        if cell_key(self.states[state]) == cell_key(code):
            return code
        pairs = [(self.state(label), self.state(own)) for label, own in stored.items()]
        if text in stored or any(None not in pair and pair[0] != pair[1] for pair in pairs):
            raise self.error(
                f"is '{text}', and the file's labels do not show that its code {code} means "
                f"{self.states[state]}. Label it with a state, or put the label under 'codes:'."
            )
        return text

    def is_missing(self, value: str | float) -> bool:
        return (cell_key(value) if isinstance(value, str) else value) in self._missing_keys

    def score(self, text: str, unit: str = "") -> float | int | Bound | None:
        """What a score's cell holds: a raw score as a float, a band's number, a bound, or nothing.

        `unit` is that of the cell's column, for a score that declares none.
        """
        text, unit = self.codes.get(cell_key(text), text), self.unit or unit
        if (number := parse_quantity(text, unit)) is not None:
            return self.checked(number)
        if (band := self.state(text)) is not None:
            return band
        if self.is_missing(text):
            return None
        if bound := read_bound(text, unit):
            low, high = self.limits
            if bound.low >= high or bound.high < low:
                raise self._outside(text)
            return bound
        bands = f", or a band: {listing(self.states, 'or')}" if len(self.states) > 1 else ""
        how = f"in {unit}" if unit else "without a unit, since the model has none"
        raise self.error(
            f"cannot be '{text}'. Give a number {how}, without thousands separator, "
            f"or a bound such as >300{bands}."
        )

    def unmistakable(self, text: str) -> str:
        """A typed score such as `1.200`, rewritten as the only number that it can be here.

        Where the model says nothing of the score's size, a point is decimal.
        """
        if not (readings := two_readings(text)):
            return text
        if cell_key(text) in self.codes or self.state(text) is not None or self.is_missing(text):
            return text
        numbers = [parse_quantity(each.lstrip("<>=≤≥ "), self.unit) for each in readings]
        scores = {each: n for each, n in zip(readings, numbers, strict=True) if n is not None}
        allowed = [each for each, n in scores.items() if self.limits[0] <= n <= self.limits[1]]
        if len(allowed) < 2:
            return (allowed or readings)[0]
        if self._sizes is None and "," not in text:
            return text
        least, most = self._sizes or (0, math.inf)
        if len(likely := [each for each in allowed if least <= abs(scores[each]) <= most]) == 1:
            return likely[0]
        raise self.error(f"is '{text}', which could mean two things. Type {' or '.join(readings)}.")

    @cached_property
    def _sizes(self) -> tuple[float, float] | None:
        """How small and how large a real score could be, whatever its sign."""
        if not (known := self._fitted or (self.scale.cuts if self.scale else ())):
            return None
        below, above = _BEYOND_FITTED if self._fitted else _BEYOND_CUTS
        nearest_zero = min(max(0, known[0]), known[-1])
        return abs(nearest_zero) / below, max(map(abs, known)) * above

    def is_remark(self, text: str) -> bool:
        """Whether a score's cell holds free text, which `other: missing` leaves out."""
        return self.node.other == LEFT_OUT and not (
            cell_key(text) in self.codes or self.state(text) is not None or is_measurement(text)
        )

    def heights(self, text: str) -> np.ndarray | None:
        """How much of an anchor's finding each level has, from 0 to 1; None if it names nothing."""
        if self.node.score and text in ("high", "low"):
            rising = np.linspace(0, 1, len(self.scale.levels) if self.scale else 0)
            return rising if text == "high" else 1 - rising
        return None if (state := self.state(text)) is None else self.certainties[state]

    def encode(self, entry: Numbers | int | Bound, covariates: Covariates) -> np.ndarray:
        """P(entry | level) on a last axis, for a state, a bound or raw scores, of one or many rows.

        Raw scores' are divided by a factor, whose logarithm is `log_factor`.
        """
        if isinstance(entry, int):
            return self.certainties[entry]
        assert self.scale
        if isinstance(entry, Bound):
            return self.scale.within(*(self.scale.axis.position(e, covariates) for e in entry[:2]))
        return self.scale.likelihoods(self.scale.axis.position(entry, covariates))

    def log_factor(self, scores: Numbers, covariates: Covariates) -> Numbers:
        assert self.scale
        positions = self.scale.axis.position(scores, covariates)
        return self.scale.log_factors(positions) + self.scale.log_stretch(scores)

    def checked(self, score: float) -> float | None:
        """A raw score, which must be possible; None if it is a code for missing."""
        if math.isnan(score) or self.is_missing(score):
            return None
        if abs(score) > _LARGEST:
            raise self.error("is too large to be a score. Correct it.")
        if not self.limits[0] <= score <= self.limits[1]:
            raise self._outside(short(score))
        return score

    def _outside(self, value: str) -> EvidenceError:
        low, high = self.limits
        fault = "which a time or an age cannot be"
        if self.node.score and self.node.score.range:
            fault = f"outside its range of {short(low)} to {short(high)}"
        return self.error(
            f"is {value}, {fault}. "
            "Correct it, or declare it under 'missing:' if it means not measured."
        )

    def _is_slip(self, text: str) -> bool:
        """Whether an unknown value is a state mistyped, or shows another coding of yes and no."""
        from difflib import get_close_matches

        if isinstance(cell_key(text), float):
            return bool(self._answers) and not self.node.other and "0" not in self.exact
        if self.node.other:  # then a merely similar value may be one of the others
            return any(is_slip(text, state) for state in self.states if state != self.node.other)
        words = [fold(state) for state in self.states if not any(map(str.isdigit, state))]
        return bool(get_close_matches(fold(text), words, 1, _SLIP))

    @cached_property
    def is_settled(self) -> bool:
        """Whether a score's numbers have a meaning already, from a fit or a written table."""
        return self._fitted is not None or self.node.table is not None

    @cached_property
    def is_time_or_age(self) -> bool:
        """By its unit, or since a covariate has none, by its name."""
        return is_time(self.unit) or "age" in column_key(self.name).split()

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The possible scores. A time or an age is not negative, unless some fitted ones were."""
        if self.node.score and self.node.score.range:
            low, high = self.node.score.range
            return max(low, -_LARGEST), min(high, _LARGEST)
        known = self.node.table is not None if self._fitted is None else self._fitted[0] >= 0
        return 0 if known and self.is_time_or_age else -_LARGEST, _LARGEST

    @cached_property
    def certainties(self) -> np.ndarray:
        """The likelihood vector of each state or band."""
        return self.scale.band_matrix if self.scale else np.eye(len(self.states))

    def error(self, message: str) -> EvidenceError:
        return EvidenceError(f"{self.name} {message}", self.name)

    @cached_property
    def _spellings(self) -> dict[float | str, int]:
        named = _unambiguous((cell_key(state), number) for state, number in self.exact.items())
        return named | {key: self.exact[s] for key, s in self.codes.items() if s in self.exact}

    @cached_property
    def _respellings(self) -> dict[float | str, int]:
        words = ((key, number) for key, number in self._spellings.items() if isinstance(key, str))
        return _unambiguous((spelling_key(word), number) for word, number in words)

    @cached_property
    def _answers(self) -> dict[bool, int]:
        """The states that mean yes and no, by their names or else by their codes."""
        codes = {code: self.exact[s] for code, s in self.node.codes.items() if s in self.exact}
        for numbers in (self.exact, codes):
            says = zip(truths(list(numbers)), numbers.values(), strict=True)
            if len(found := _unambiguous(pair for pair in says if pair[0] is not None)) == 2:
                return {bool(said): number for said, number in found.items()}
        return {}

    @cached_property
    def _has_numbers(self) -> bool:
        """Whether numbers are taken as names or codes, so that 0 and 1 do not mean no and yes."""
        return any(isinstance(key, float) and key not in (0, 1) for key in self._spellings)

    @cached_property
    def _missing_keys(self) -> set[float | str]:
        return missing_keys(self.missing, [*self.states, *self.node.codes])


class Readers:
    """A reader for each node and covariate."""

    def __init__(
        self,
        network: Specification,
        scales: Mapping[str, Scale],
        ranges: Mapping[str, tuple[float, float]],
        units: Mapping[str, str],
    ) -> None:
        covariates = [
            Node(name, score=Score()) for name in network.covariates if name not in network
        ]
        self._readers = {
            n.name: Reader(
                n, network, scales.get(n.name), ranges.get(n.name), units.get(n.name, "")
            )
            for n in (*network.nodes, *covariates)
        }

    def find(self, name: str) -> Reader | None:
        """By name, or else by column or label, forgiving case and spacing."""
        return self._readers.get(name) or self._forgiving.get(column_key(str(name)))

    def __getitem__(self, name: str) -> Reader:
        if reader := self.find(name):
            return reader
        raise EvidenceError(f"There is no node '{name}'. {suggest(name, self._readers)}", name)

    def of_node(self, name: str) -> Reader:
        """As `find`, for looking a node up in a result."""
        if (reader := self.find(name)) is None or reader.is_covariate:
            nodes = [reader.name for reader in self if not reader.is_covariate]
            raise UnknownNameError(f"There is no node '{name}'. {suggest(name, nodes)}")
        return reader

    def __iter__(self) -> Iterator[Reader]:
        return iter(self._readers.values())

    @cached_property
    def _forgiving(self) -> dict[str, Reader]:
        labelled = _unambiguous(
            (column_key(reader.node.label.rstrip(" ?")), reader)
            for reader in self._readers.values()
            if reader.node.label
        )
        return labelled | _unambiguous(
            (column_key(name), reader)
            for reader in self._readers.values()
            for name in (reader.name, reader.node.heading, split_heading(reader.node.heading)[0])
        )


def _unambiguous(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, Value]:
    """The keys that have just one value."""
    found: dict[Key, set[Value]] = {}
    for key, value in pairs:
        found.setdefault(key, set()).add(value)
    return {key: values.pop() for key, values in found.items() if len(values) == 1}
