"""What every family does, and the parts of it that they share.

A *point* is one vector with all of a network's parameters: first the flat tables that the engine
reads, then each family's own values. Methods take several points at once, as rows.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, product
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np

from bnkit.discretize.axis import Covariates, Trend
from bnkit.discretize.scale import Scale
from bnkit.document import Item
from bnkit.engine.batch import RowFactor
from bnkit.engine.structure import Structure
from bnkit.errors import NetworkError
from bnkit.families.node import Node
from bnkit.families.prior import Prior
from bnkit.families.written import Axes


class Rows(Protocol):
    """The cases that a family is fitted to, or asked about."""

    @property
    def weights(self) -> np.ndarray: ...

    @property
    def scores(self) -> Mapping[str, np.ndarray]: ...


class Block(NamedTuple):
    """An array of values. It has an axis for the states of each of `variables`, then `shape`."""

    variables: tuple[int, ...]
    shape: tuple[int, ...] = ()


@dataclass(frozen=True)
class Parameter:
    """A quantity as a paper would report it. A ratio is any that must be positive."""

    name: str
    given: str
    values: np.ndarray  # one for each point
    scale: Literal["share", "ratio", "correlation", "plain"] = "plain"  # for its interval
    among: np.ndarray | slice = field(default_factory=lambda: slice(0))  # a share's cases, as cells
    cell: int | None = None  # the one of them that it is the share of, if any
    between: tuple[int, ...] = ()  # a correlation's scores


class Update(NamedTuple):
    """What an M-step starts from, and `points` to fill in."""

    before: np.ndarray
    counts: np.ndarray  # expected, for the tables' cells
    statistics: np.ndarray | None  # from the family's row factor
    prior: Prior
    prior_counts: np.ndarray  # the prior's, or for replicates a draw for each point
    points: np.ndarray
    held: tuple[np.ndarray, np.ndarray] | None = None  # a normal prior's means and precision


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """Some nodes of one kind, whose parameters are learned together."""

    key: ClassVar[str]
    derives_tables: ClassVar[bool] = False  # whether they come from `tabulate`, and are not stored

    structure: Structure
    nodes: Mapping[int, Node] = field(default_factory=dict)  # by variable
    start: int = 0  # of its own values in a point
    levels: Sequence[tuple[str, ...]] = ()  # of every variable
    covariates: Mapping[str, Trend] = field(default_factory=dict)
    scales: Mapping[int, Scale] = field(default_factory=dict)  # of the scores that it reads itself

    @classmethod
    @abstractmethod
    def read(cls, item: Item, node: Node, axes: Callable[[], Axes]) -> dict[str, Any]:
        """The node's fields that its entry under `key` sets. `axes` gives the declared states."""

    @classmethod
    def group(cls, node: Node, scale: Scale | None) -> object:
        """Nodes with the same group share one instance. By default each has its own."""
        return node.name

    def blocks(self, variable: int) -> Sequence[Block]:
        """The values that a node has besides its table."""
        return ()

    def for_rows(self, rows: Rows, fitting: bool = False) -> Self:
        """The family with whatever it needs of these cases, to give a `row_factor` for them."""
        return self

    @property
    def row_factor(self) -> RowFactor | None:
        """What it gives the engine besides tables."""
        return None

    @property
    def row_factors(self) -> Sequence[RowFactor]:
        """`row_factor`, or where no M-step follows, any factors that multiply to it."""
        return [self.row_factor] if self.row_factor else []

    @property
    def n_held(self) -> int:
        """The numbers that a step holds for each point, if they grow with the cases."""
        return 0

    def row_keys(self, rows: Rows) -> list[np.ndarray]:
        """The numbers by which rows must not differ, to be merged."""
        return []

    @abstractmethod
    def randomise(self, points: np.ndarray, prior: Prior, rng: np.random.Generator) -> None:
        """Fill in its part of some random starts."""

    @abstractmethod
    def settle(self, points: np.ndarray) -> None:
        """Make its part of some points valid, after they were extrapolated or rearranged."""

    @abstractmethod
    def maximise(self, update: Update) -> np.ndarray:
        """Take its M-step, and return its log prior before the step."""

    @abstractmethod
    def n_parameters(self, variable: int, prior: Prior) -> int:
        """How many of a node's parameters are free."""

    @abstractmethod
    def directions(self, variable: int, prior: Prior, point: np.ndarray) -> Callable[..., Any]:
        """Turns gradients by the cells of a node's table into those by its free parameters.

        They are taken at the flat tables `point`, in which it may put a random table of its own.
        """

    def worth(self, update: Update) -> dict[int, np.ndarray]:
        """How much the prior and the first point's cases tell of each node's parameters.

        A model keeps it, so it holds no case's value. The worths of two batches add up.
        """
        return {}

    def pooled(self, update: Update, points: np.ndarray, worth: Mapping[int, np.ndarray]) -> Update:
        """An M-step's input, together with earlier cases of this `worth` that gave these points."""
        raise self._cannot("be updated", "Fit the model to all the cases.")

    def retable(self, points: np.ndarray, variable: int, tables: np.ndarray) -> None:
        """Give a node these tables, which weigh its states anew for other base rates."""
        raise self._cannot("take other base rates alone", "Use a full update.")

    def tabulate(self, points: np.ndarray) -> None:  # noqa: B027
        """Fill in the tables that follow from its values, and that EM has no need of."""

    def draw(
        self, point: np.ndarray, states: np.ndarray, rng: np.random.Generator
    ) -> dict[int, np.ndarray]:
        """The positions of the scores that it reads, for cases with these states of all nodes."""
        return {}

    def tables_at(self, points: np.ndarray, covariates: Covariates) -> dict[int, np.ndarray]:
        """The tables that depend on covariates, shaped (points, patients, *table)."""
        return {}

    def describe(self, variable: int, point: np.ndarray) -> dict[str, Any]:
        """A node's own values as plain data, for people to read in a model file."""
        return {}

    def parameters(self, variable: int, points: np.ndarray) -> Iterator[Parameter]:
        """What is reported of a node: by default, each chance in its table."""
        first, size = self.structure.starts[variable], self.structure.sizes[variable]
        for row, given in enumerate(self.givens(variable)):
            cells = slice(first + row * size, first + (row + 1) * size)
            for cell, state in enumerate(self.levels[variable], cells.start):
                yield Parameter(state, given, points[:, cell], "share", cells, cell)

    def givens(self, variable: int) -> list[str]:
        """Each combination of a node's parents' states, as in 'sex=male, smoker=no'."""
        states = product(*(self.levels[parent] for parent in self.structure.parents[variable]))
        return [", ".join(map("{}={}".format, self.nodes[variable].parents, s)) for s in states]

    @cached_property
    def spans(self) -> dict[int, slice]:
        """Where each node's own values lie in a point."""
        sizes = (sum(math.prod(self._shape(b)) for b in self.blocks(v)) for v in self.nodes)
        ends = list(accumulate(sizes, initial=self.start))
        return dict(zip(self.nodes, map(slice, ends, ends[1:]), strict=True))

    @cached_property
    def span(self) -> slice:
        return slice(self.start, max((own.stop for own in self.spans.values()), default=self.start))

    def arrays(self, points: np.ndarray, variable: int) -> Iterator[np.ndarray]:
        """A view of each of a node's blocks."""
        start = self.spans[variable].start
        for shape in map(self._shape, self.blocks(variable)):
            yield points[..., start : (start := start + math.prod(shape))].reshape(
                *points.shape[:-1], *shape
            )

    def take_classes(
        self, point: np.ndarray, source: Self, other: np.ndarray, latent: int, classes: np.ndarray
    ) -> None:
        """Fill a point from a `source` family's `other`, with these of a latent node's classes."""
        for v in self.nodes:
            pairs = zip(self.arrays(point, v), source.arrays(other, v), strict=True)
            for block, (new, old) in zip(self.blocks(v), pairs, strict=True):
                new[...] = taken(old, block.variables, latent, classes)

    def _cannot(self, what: str, remedy: str) -> NetworkError:
        name = next(iter(self.nodes.values())).name
        return NetworkError(f"{name} is {self.key}, so it cannot {what}. {remedy}")

    def _shape(self, block: Block) -> tuple[int, ...]:
        return *(self.structure.sizes[v] for v in block.variables), *block.shape


def taken(
    array: np.ndarray, variables: Sequence[int], latent: int, classes: np.ndarray
) -> np.ndarray:
    """An array with these classes along a latent node's axis, if it has one."""
    return array.take(classes, variables.index(latent)) if latent in variables else array
