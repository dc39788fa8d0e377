"""What the families share that read scores as they are, by their densities.

Such a score's table is never learned. It is worked out from the family's means and spreads, and
gives the chance of each narrow slice of the score. Cases reach the engine as a row factor.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast

import numpy as np

from bnkit.discretize import student
from bnkit.discretize.continuous import Continuous
from bnkit.discretize.crossings import Classes
from bnkit.document import Item
from bnkit.engine.batch import RowFactor
from bnkit.engine.ordering import Scope
from bnkit.families.base import Family, Parameter, Rows
from bnkit.families.node import combined
from bnkit.families.prior import Prior

# Cases that hold a mean to the grand mean: enough for an empty class, and too few to move a small.
MEAN_PRIOR = 0.1
LEAST_LOG = -700.0  # of a likelihood over the largest, so that no score rules a state out
_START = 0.7  # how far a start's means lie from the grand mean, toward a random case

Derived = TypeVar("Derived")
Ends = Mapping[int, tuple[float, float]]  # the positions between which each given score lies


class Reading(NamedTuple):
    """One patient's scores as the engine takes them. Arrays have the sets last."""

    tables: dict[int, np.ndarray]  # in place of the model's, shaped (cells, sets)
    likelihoods: dict[int, dict[int, np.ndarray]]  # what each score puts on which variables
    log_factor: float  # what the main fit's were divided by
    # Where scores share a variable's likelihood: that variable, and its logs without each score.
    without: dict[int, tuple[int, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Scores(Family):
    """Scores that are normal or t, on their axes, for each combination of the states of `scope`."""

    derives_tables: ClassVar[bool] = True
    numbers: ClassVar[tuple[str, ...]]  # the options that take a number

    # For each row and score, the positions between which it lies: equal if exact, NaN if blank.
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    fitting: bool = False

    @cached_property
    def head(self) -> int:
        """The node whose parents and options are the family's: a domain, or else any score."""
        return min(self.nodes, key=lambda v: not self.nodes[v].latent)

    @property
    def scope(self) -> Scope:
        return self.structure.parents[self.head]

    @property
    def options(self) -> Mapping[str, Any]:
        return self.nodes[self.head].options

    @property
    def is_pooled(self) -> bool:
        """Whether all combinations share their spreads."""
        return self.options.get("pool") == "all"

    @abstractmethod
    def moments(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A view of the means, and the spreads, each shaped (sets, combinations, scores)."""

    @abstractmethod
    def chances(self, points: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """As `RowFactor` asks."""

    @abstractmethod
    def statistics(self, points: np.ndarray, rows: slice, counts: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def soften(self, replicates: np.ndarray, point: np.ndarray, cases: np.ndarray) -> None:
        """Widen the replicates' spreads, until on average they are as precise as the cases show.

        Reweighting narrows a spread, and so does fitting the mean to the same cases. It also
        varies a spread too little, by `stretch`.
        cases: for each of the first parent's states and each score.
        """

    @abstractmethod
    def reading(self, points: np.ndarray, ends: Ends) -> Reading: ...

    @abstractmethod
    def noise(
        self, point: np.ndarray, combinations: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """How far new cases lie from their means, shaped (cases, scores)."""

    @classmethod
    def read_options(cls, item: Item) -> dict[str, Any]:
        words = {"axis": ("raw",), "tails": ("normal",), "pool": ("all",)}
        options: dict[str, Any] = {}
        for key, entry in item.mapping(("axis", "tails", "pool", *cls.numbers)).items():
            least = 2 if key == "tails" else 0
            if key == "axis" or entry.value in words.get(key, ()):
                options[key] = entry.choice(words[key])
            elif least <= (number := entry.number()) <= 1e9:
                options[key] = int(number) if number.is_integer() else number
            else:
                raise entry.error(f"{key} is {entry.value}. Give a number, {least} or more.")
        return {"family": cls.key, "options": dict(sorted(options.items()))}

    @cached_property
    def scores(self) -> dict[int, Continuous]:
        return cast(dict[int, Continuous], self.scales)

    @cached_property
    def tails(self) -> float:
        return next(iter(self.scores.values())).tails if self.scores else math.inf

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.structure.sizes[v] for v in self.scope)

    @cached_property
    def n_combinations(self) -> int:
        return math.prod(self.shape)

    @property
    def row_factor(self) -> RowFactor | None:
        return self if self.scores else None

    def kept(self, points: np.ndarray, make: Callable[[np.ndarray], Derived]) -> Derived:
        """What is worked out from some points. It is kept for a model's, which cannot change."""
        if points.flags.writeable:
            return make(points)
        if (key := (points.__array_interface__["data"][0], len(points))) not in self._kept:
            self._kept[key] = make(points), points  # which holds on to their address
        return self._kept[key][0]

    @cached_property
    def _kept(self) -> dict[tuple[int, int], Any]:
        return {}

    def cases(self, key: str, default: float, prior: Prior) -> float:
        """What an option is worth in cases. Like the tables' prior, it is none for `prior=0`."""
        return self.options.get(key, default) * prior.strength

    def for_rows(self, rows: Rows, fitting: bool = False) -> Self:
        blank = np.full(len(rows.weights), np.nan)
        columns = [rows.scores.get(self.nodes[v].name, blank) for v in self.scores] or [blank]
        low = high = np.column_stack([own if own.ndim == 1 else own[:, 0] for own in columns])
        if any(own.ndim > 1 for own in columns):
            high = np.column_stack([own if own.ndim == 1 else own[:, 1] for own in columns])
        return replace(self, low=low, high=high, fitting=fitting)

    @property
    def seen(self) -> np.ndarray:
        """Whether each row has each score."""
        assert self.low is not None
        return ~np.isnan(self.low)

    def ends_at(self, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """`low` and `high` of some rows."""
        assert self.low is not None
        assert self.high is not None
        return self.low[rows], self.high[rows]

    def random_means(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """For `n` starts, means near random cases; and each score's spread over all the cases."""
        low, high = self.ends_at(rng.integers(len(self.seen), size=max(n * self.shape[0], 500)))
        cases = np.where(np.isfinite(low), low, high)
        known = np.isfinite(cases)
        cases = np.where(known, cases, 0)
        sds = np.sqrt((np.square(cases).sum(axis=0) + 1) / (known.sum(axis=0) + 1))
        means = _START * cases + rng.normal(size=cases.shape) * sds * np.where(known, 0.1, _START)
        means = means[: n * self.shape[0]].reshape(n, self.shape[0], -1)
        return means.repeat(self.n_combinations // self.shape[0], axis=1), sds

    def tabulate(self, points: np.ndarray) -> None:
        if self.scores:
            for v, table in self.sliced(
                list(self.scores), *self.moments(points), self.tails
            ).items():
                points[:, self.structure.cells(v)] = table.T

    def sliced(
        self, variables: list[int], means: np.ndarray, sds: np.ndarray, tails: float
    ) -> dict[int, np.ndarray]:
        """The tables of some scores, shaped (cells, sets), from moments with the scores last."""
        knots = [self.scores[v].knots for v in variables]
        owners = np.repeat(np.arange(len(knots)), list(map(len, knots)))
        z = (np.concatenate(knots)[:, None, None] - means.T[owners]) / sds.T[owners]
        below, tables = student.cdf(z, tails), {}
        for place, v in enumerate(variables):
            own, below = below[: len(knots[place])], below[len(knots[place]) :]
            table = np.empty((own.shape[1], len(own) + 1, own.shape[2]))
            table[:, :-1], table[:, -1] = own.swapaxes(0, 1), 1
            table[:, 1:] -= own.swapaxes(0, 1)
            tables[v] = np.maximum(table, 1e-300).reshape(-1, own.shape[2])
        return tables

    def placed(self, points: np.ndarray, v: int, low: float, high: float) -> np.ndarray:
        """P(level | that the score lies there), shaped (combinations, levels, sets)."""
        scale = self.scores[v]
        if low == high:
            table = np.zeros((self.n_combinations, len(scale.levels), len(points)))
            table[:, scale.knots.searchsorted(low)] = 1
            return table
        inside = scale.within(low, high)
        inside[inside.argmin()] = 0  # one level is always left, for what did not happen
        table = points[:, self.structure.cells(v)].T.reshape(self.n_combinations, -1, len(points))
        table = (table + 1e-200) * inside[:, None]
        return table / np.add.reduce(table, axis=1, keepdims=True)

    def untaken(self, point: np.ndarray, v: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where a score would lie in the rows that lack it.

        Its means and spreads are shaped (combinations, rows or 1), and its tails (rows or 1,).
        """
        place = list(self.scores).index(v)
        means, sds = (part[0, :, place, None] for part in self.moments(point[None]))
        return means, sds, np.array([self.tails])

    def draw(
        self, point: np.ndarray, states: np.ndarray, rng: np.random.Generator
    ) -> dict[int, np.ndarray]:
        if not self.scores:
            return {}
        combinations = np.ravel_multi_index(tuple(states[list(self.scope)]), self.shape)
        positions = self.moments(point[None])[0][0, combinations]
        return dict(
            zip(self.scores, (positions + self.noise(point, combinations, rng)).T, strict=True)
        )

    def jitter(self, points: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> None:
        """Move the means at random, by `sizes` spreads shaped (first parent's states, scores)."""
        means, step = self.moments(points)[0], self.n_combinations // self.shape[0]
        firsts = np.arange(0, self.n_combinations, step)
        noise = self.noise(points.mean(axis=0), np.tile(firsts, len(points)), rng)
        means += (noise.reshape(len(points), *sizes.shape) * sizes).repeat(step, axis=1)

    def withhold(self, point: np.ndarray, few: np.ndarray, counts: np.ndarray) -> None:
        """Give some combinations the others' pooled moments, in one point shaped (1, values).

        `few` marks them and `counts` are the cases, both shaped (combinations, scores).
        """
        means, sds = (part[0] for part in self.moments(point))
        weights = np.where(few, 0, counts)
        weights = weights / (weights.sum(axis=0) + 1e-300)
        centres = (weights * means).sum(axis=0)
        variances = (weights * (sds**2 + np.square(means - centres))).sum(axis=0)
        np.copyto(means, centres, where=few)
        self.set_spreads(point, few, np.sqrt(np.where(variances > 0, variances, 1)))

    @abstractmethod
    def set_spreads(self, point: np.ndarray, where: np.ndarray, sds: np.ndarray) -> None:
        """Each score's spread in the marked combinations, unless all combinations share one."""

    @abstractmethod
    def divide_spreads(self, points: np.ndarray, factors: np.ndarray) -> None:
        """By one factor for each score."""

    def widened(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Random factors that turn normal noise into the t's."""
        if self.tails == math.inf:
            return np.ones(shape)
        return np.sqrt(self.tails / rng.chisquare(self.tails, shape))

    def classes(self, points: np.ndarray, shares: np.ndarray) -> dict[int, Classes]:
        """Each score's mixture over the first parent. `shares` are shaped (sets, combinations)."""
        grouped = len(points), self.shape[0], -1
        means, sds = (part.reshape(*grouped, len(self.scores)) for part in self.moments(points))
        shares = shares.reshape(grouped) + 1e-12
        totals = shares.sum(axis=2)
        within = (shares / totals[..., None])[..., None]
        centres = (within * means).sum(axis=2)
        spreads = np.sqrt((within * (sds**2 + np.square(means - centres[:, :, None]))).sum(axis=2))
        return {
            v: Classes(totals, centres[..., j], spreads[..., j], self.tails)
            for j, v in enumerate(self.scores)
        }

    def in_units(self, v: int, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A score's means and standard deviations in its own unit, shaped (sets, combinations).

        On a bent axis they are the median, and half the distance between one spread either way.
        """
        means, sds = (part[..., list(self.scores).index(v)] for part in self.moments(points))
        sds = sds * (math.sqrt(1 + 2 / (self.tails - 2)) if self.tails > 2 else 1)
        score = self.scores[v].axis.score
        return score(means), (score(means + sds) - score(means - sds)) / 2

    def centre_name(self, v: int) -> str:
        """What `in_units` gives first."""
        return "median" if self.scores[v].axis.name else "mean"

    @cached_property
    def combinations(self) -> tuple[str, ...]:
        return combined(self.levels[v] for v in self.scope)

    def parameters(self, variable: int, points: np.ndarray) -> Iterator[Parameter]:
        means, sds = self.in_units(variable, points)
        for place, given in enumerate(self.givens(self.head)):
            yield Parameter(self.centre_name(variable), given, means[:, place])
            yield Parameter("sd", given, sds[:, place], "ratio")

    def describe(self, variable: int, point: np.ndarray) -> dict[str, Any]:
        means, sds = (part[0].tolist() for part in self.in_units(variable, point[None]))
        return {
            name: {self.centre_name(variable): float(f"{mean:.4g}"), "sd": float(f"{sd:.3g}")}
            for name, mean, sd in zip(self.combinations, means, sds, strict=True)
        }

    def directions(self, variable: int, prior: Prior, point: np.ndarray) -> Callable[..., Any]:
        """By each mean, and by each spread that is a class's own, at random ones."""
        size, rng = self.n_combinations, np.random.default_rng(variable)
        if variable not in self.scores:
            return lambda by_cell: by_cell[:0]
        knots = np.linspace(-2, 2, self.structure.sizes[variable] - 1)
        z = (knots - rng.normal(size=(size, 1))) / rng.uniform(0.7, 1.3, (size, 1))
        table = np.diff(student.cdf(z, math.inf), prepend=0, append=1)
        point[self.structure.cells(variable)] = np.maximum(table, 1e-300).ravel()
        density = np.exp(-z * z / 2)
        slopes = [density] if self.options.get("pool") == "all" else [density, density * z]
        jacobian = np.diff(slopes, prepend=0, append=0).swapaxes(0, 1)
        return lambda by_cell: (jacobian @ by_cell.reshape(*table.shape, -1)).reshape(
            -1, by_cell.shape[1]
        )


def stretch(cases: np.ndarray) -> np.ndarray:
    """By how much reweighting so many normal cases understates the doubt in their spread.

    Their fourth moment falls short of the population's by about 6 in n, and the weights lose 2.
    """
    return np.sqrt(1 + 8 / (cases + 4))


def scaled_down(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Likelihoods of at most 1 along the second axis, and the logs of their divisors."""
    tops = logs.max(axis=1)
    ratios = logs - tops[:, None]
    return np.exp(np.maximum(ratios, LEAST_LOG, out=ratios), out=ratios), tops


def additive(means: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The nearest means, shaped (sets, combinations, scores), in which the parents just add up."""
    grid, axes = means.reshape(len(means), *shape, -1), range(1, len(shape) + 1)
    effects = sum(grid.mean(tuple(set(axes) - {axis}), keepdims=True) for axis in axes)
    return (effects - (len(shape) - 1) * grid.mean(tuple(axes), keepdims=True)).reshape(means.shape)
