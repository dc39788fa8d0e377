"""Hard bounds on a probability that depends on continuous measurements."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from numbers import Real
from typing import Any

import numpy as np

from bnkit.errors import DataError, EvidenceError, require_count
from bnkit.files import PathLike
from bnkit.logic.boxes import SLACK, Branch
from bnkit.logic.measurements import read_problem
from bnkit.logic.result import Tabulated
from bnkit.tables.display import Grid, Section

MAX_BUDGET = 10_000_000
MIN_WIDTH = 1e-9  # a hundred times the slack that allows for rounding
_HEAVY = 0.51  # just over half, so that the halves of the heaviest box wait for the others

_ENDINGS = {
    "width": "Reached the width of {width:g} after {splits:,} splits.",
    "budget": "Stopped at the budget of {splits:,} splits, short of the width of {width:g}. "
    "The bounds hold; for closer ones raise --budget, or use fewer measurements.",
    "precision": "Stopped at the limit of floating-point precision, short of the width of "
    "{width:g}. The bounds hold, but the evidence may be impossible or extremely rare.",
}


@dataclass(frozen=True, repr=False)
class Bounds(Tabulated):
    """The probability of the query, given the evidence, lies from `lower` to `upper`.

    The work `stopped` at the "width", the "budget" or the limit of "precision". `to_frame()` lists
    the bounds as they tightened.
    """

    name: str
    query: str
    evidence: str
    width: float  # as requested
    stopped: str  # "width", "budget" or "precision"
    trace: tuple[tuple[int, float, float], ...]  # the splits so far, and the bounds then

    @property
    def lower(self) -> float:
        return self.trace[-1][1]

    @property
    def upper(self) -> float:
        return self.trace[-1][2]

    @property
    def splits(self) -> int:
        return self.trace[-1][0]

    def sections(self) -> Iterator[Section]:
        digits = max(4, 2 - Decimal(self.width).adjusted())
        lower = Context(digits, ROUND_FLOOR).create_decimal(self.lower)
        upper = Context(digits, ROUND_CEILING).create_decimal(self.upper)
        given = f" | {self.evidence}" if self.evidence else ""
        yield from filter(None, [self.name])
        yield f"{lower:g} ≤ P({self.query}{given}) ≤ {upper:g}"
        yield _ENDINGS[self.stopped].format(width=self.width, splits=self.splits)

    def grid(self) -> Grid:
        """The bounds as they tightened."""
        return Grid(["splits", "lower", "upper"], self.trace)

    def to_dict(self) -> dict[str, Any]:
        keys = ("query", "evidence", "lower", "upper", "stopped", "splits")
        return {key: getattr(self, key) for key in keys}


def bound(
    rules: PathLike,
    *,
    query: str | None = None,
    evidence: str | None = None,
    width: float = 0.01,
    budget: int = 1_000_000,
) -> Bounds:
    """Find lower and upper bounds that are certain to hold the probability of a query.

    Args:
        rules: The path of a file of measurements and rules.
        query: A condition such as "hba1c > 7.2", in place of the file's.
        evidence: A condition that is given, in place of the file's.
        width: How close the bounds should come.
        budget: The most boxes to split in trying.

    Returns:
        `Bounds`, with `lower`, `upper` and why the work `stopped`.

    Example:
        >>> import bnkit
        >>> from bnkit import logic
        >>> result = logic.bound(bnkit.example("hba1c.rules.yaml"), width=1e-6)
        >>> round(result.lower, 3), round(result.upper, 3), result.stopped
        (0.454, 0.454, 'width')
    """
    if not (isinstance(width, Real) and MIN_WIDTH <= float(width) <= 1):
        raise DataError(f"width is {width!r}. Give a number from {MIN_WIDTH:g} to 1.")
    budget = require_count("budget", budget, 0, MAX_BUDGET)
    problem = read_problem(rules, query, evidence)
    branches = [Branch(problem.sources, problem.gates, *each) for each in problem.branches.items()]
    stopped, trace = _tighten(branches, width, budget)
    return Bounds(problem.name, problem.query, problem.evidence, width, stopped, tuple(trace))


def _tighten(
    branches: Sequence[Branch], width: float, budget: int
) -> tuple[str, list[tuple[int, float, float]]]:
    """Each round halves every undecided box that is over half as heavy as the heaviest."""
    splits, lower, upper, trace = 0, 0.0, 1.0, []
    while True:
        low, high = _conditional(branches)
        lower, upper = max(lower, low), min(upper, high)
        trace.append((splits, lower, upper))
        weights = [branch.heaviest for branch in branches]
        least = _HEAVY * max(weights)
        if upper - lower <= width or not least or splits == budget:
            return "width" if upper - lower <= width else "budget" if least else "precision", trace
        for branch, weight in zip(branches, weights, strict=True):
            splits += branch.split(least, budget - splits) if weight >= least else 0


def _conditional(branches: Sequence[Branch]) -> tuple[float, float]:
    least = np.sum([branch.certain for branch in branches], axis=0)
    most = least + np.sum([branch.undecided for branch in branches], axis=0)
    if not most.any():
        raise EvidenceError("The evidence is impossible: it has probability 0. Check its ranges.")
    if not least.any():
        return 0.0, 1.0
    lower, upper = least[0] / (least[0] + most[1]), most[0] / (most[0] + least[1])
    return float(lower * (1 - SLACK)), float(upper * (1 + SLACK))
