"""How one node changes: at rates, or by a table at the ticks of its own clock."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from bnkit.errors import NetworkError
from bnkit.temporal.ctbn.covariates import Covariate

AUTO = "auto"


class Rates(NamedTuple):
    """All of a network's numbers, or the gradient by them."""

    local: list[np.ndarray]  # of each node
    effects: np.ndarray  # of the first node's covariates

    @classmethod
    def of(cls, processes: Sequence[Process]) -> Rates:
        return cls([process.local for process in processes], processes[0].log_ratios)


@dataclass(frozen=True, eq=False)
class Process:
    """`values` are shaped (terms, from, to). A term is one combination of the parents' states,
    or, if `additive`, the leak or one parent's state other than its first. In a network of
    one node, it is a piece of time between two `cuts`."""

    name: str
    states: tuple[str, ...]
    parents: dict[int, tuple[str, tuple[str, ...]]]  # number -> name and states
    allowed: np.ndarray  # (from, to)
    dated: np.ndarray  # for each state, whether entering it is always recorded, with its time
    additive: bool = False
    every: float | None = None
    fixed: bool = False
    initial: np.ndarray | None = None
    values: np.ndarray | None = None
    censored: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # a code's states
    pieces: str | tuple[float, ...] = ()  # as declared: the cuts, or AUTO
    cuts: tuple[float, ...] = ()  # the times at which the rates change
    covariates: tuple[Covariate, ...] = ()
    effects: np.ndarray | None = None  # log hazard ratios, shaped (covariates' terms, from, to)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(states) for _, states in self.parents.values())

    @cached_property
    def terms(self) -> list[str]:
        if self.cuts:
            between = [f"{a:.10g} to {b:.10g}" for a, b in pairwise(self.cuts)]
            return [f"up to {self.cuts[0]:.10g}", *between, f"after {self.cuts[-1]:.10g}"]
        labels = [[f"{name}={s}" for s in states] for name, states in self.parents.values()]
        if self.additive:
            return ["leak", *(f"+ {label}" for own in labels for label in own[1:])]
        return [", ".join(combination) for combination in product(*labels)]

    @cached_property
    def _design(self) -> np.ndarray:
        """Which additive terms each combination of the parents' states has."""
        states = np.indices(self.shape)
        causes = [own.ravel() == k for own in states for k in range(1, own.max() + 1)]
        return np.column_stack([np.ones(int(np.prod(self.shape))), *causes])

    def by_combination(self, values: np.ndarray) -> np.ndarray:
        return np.tensordot(self._design, values, 1) if self.additive else values

    def by_term(self, gradients: np.ndarray) -> np.ndarray:
        """The transpose of `by_combination`."""
        return np.tensordot(self._design.T, gradients, 1) if self.additive else gradients

    def combinations(self, states: np.ndarray) -> np.ndarray:
        """The parents' combination in each column of states shaped (nodes, n)."""
        numbers = np.zeros(states.shape[1], np.intp)
        for parent, size in zip(self.parents, self.shape, strict=True):
            numbers = numbers * size + states[parent]
        return numbers

    @cached_property
    def possible(self) -> np.ndarray:
        """The values that may be above zero. Written zeros stay zero."""
        if self.values is None:
            return np.tile(self.allowed, (len(self.terms), 1, 1))
        return self.values > 0

    @cached_property
    def local(self) -> np.ndarray:
        """Its rates, or its table, shaped (combinations, from, to)."""
        if self.values is not None and self.cuts:  # no change is impossible for one piece alone
            return self.values + 1e-12 * self.values.max(axis=0)
        if self.values is not None:
            return self.by_combination(self.values)
        if self.allowed.any():
            raise NetworkError(
                f"There are no rates yet for {self.name}. "
                "Fit the network to visits first (bnkit temporal fit), or write them."
            )
        return self.by_combination(np.zeros(self.possible.shape))

    @property
    def final(self) -> np.ndarray:
        """The states that are entered and never left."""
        changes = self.allowed & ~np.eye(len(self.states), dtype=bool)
        return changes.any(axis=0) & ~changes.any(axis=1)

    @property
    def covariate_terms(self) -> list[str]:
        return [term for covariate in self.covariates for term in covariate.terms]

    @property
    def log_ratios(self) -> np.ndarray:
        if self.effects is None and self.covariates:
            raise NetworkError(
                f"There are no hazard ratios yet for {self.name}. "
                "Fit the network to visits first (bnkit temporal fit)."
            )
        return np.empty((0, *self.allowed.shape)) if self.effects is None else self.effects

    def in_pieces(self, cuts: tuple[float, ...]) -> Process:
        """The same process, whose rates may now change at these times, which include its own."""
        if self.values is None or cuts == self.cuts:
            return replace(self, cuts=cuts)
        return replace(
            self, cuts=cuts, values=self.values[np.searchsorted(self.cuts, [*cuts, np.inf])]
        )

    def packed(self) -> np.ndarray:
        """Its initial chances, values and effects as one vector."""
        parts = (each[:, self.allowed] for each in (self.values, self.effects) if each is not None)
        return np.concatenate([self.start, *map(np.ravel, parts)])

    def unpacked(self, vector: np.ndarray) -> Process:
        """The same process with the numbers in another vector."""
        size, n_terms = len(self.states), len(self.terms)
        numbers = np.zeros((n_terms + len(self.covariate_terms), size, size))
        numbers[:, self.allowed] = vector[size:].reshape(len(numbers), self.allowed.sum())
        values, effects = np.split(numbers, [n_terms])
        return replace(self, initial=vector[:size], values=values, effects=effects)

    @property
    def start(self) -> np.ndarray:
        size = len(self.states)
        return np.full(size, 1 / size) if self.initial is None else self.initial


def tick_order(processes: Sequence[Process]) -> list[int]:
    """The ticking nodes, parents first: the order in which they change at a shared tick."""
    ticking = {v: process for v, process in enumerate(processes) if process.every}
    arcs = {v: [u for u in process.parents if u in ticking] for v, process in ticking.items()}
    return list(TopologicalSorter(arcs).static_order())
