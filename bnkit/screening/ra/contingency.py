"""Cases as the analysis sees them: distinct rows of state numbers, and how often each occurs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnkit.stats import random_table

MISSING = "."
MAX_CASES = 999_999_999  # the most that NumPy's hypergeometric sampler takes


@dataclass(frozen=True)
class Variable:
    """A nominal variable. A binned score has the cuts between its bands."""

    name: str
    states: tuple[str, ...]
    abbreviation: str = ""
    cuts: tuple[float, ...] = ()


class Column(NamedTuple):
    """A variable with its state in each case. -1 in a test case is a state new to it."""

    variable: Variable
    codes: np.ndarray
    test_codes: np.ndarray


# What a reader gives: the predictors, any outcome, the training and test cases' counts, and notes.
Coded = tuple[list[Column], Column | None, tuple[np.ndarray, np.ndarray], list[str]]


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """A sparse contingency table. A directed sample's last variable is its outcome.

    codes: (predictors, rows) state numbers; all variables are predictors in a neutral sample.
    counts: (rows, outcome states), with one column in a neutral sample.
    """

    variables: tuple[Variable, ...]
    codes: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(
        cls, variables: Sequence[Variable], codes: np.ndarray, counts: np.ndarray, directed: bool
    ) -> Sample:
        """Merge cases that are alike. codes: (variables, cases); counts: (cases,)."""
        if directed:
            counts = counts[:, None] * (codes[-1, :, None] == range(len(variables[-1].states)))
            codes = codes[:-1]
        group, first = group_rows(codes)
        merged = total_by(group, counts.reshape(len(group), -1))
        return cls(tuple(variables), np.ascontiguousarray(codes[:, first], np.int32), merged)

    @property
    def directed(self) -> bool:
        return len(self.variables) > len(self.codes)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(variable.states) for variable in self.variables)

    @cached_property
    def n(self) -> float:
        return float(self.counts.sum())

    @property
    def whole(self) -> bool:
        """Whether the counts are numbers of cases, which can be shuffled and dealt to folds."""
        return bool((self.counts == self.counts.round()).all())

    def margin(self, variables: Sequence[int]) -> np.ndarray:
        """The counts of these predictors' combinations, in sorted order."""
        return total_by(group_rows(self.codes[list(variables)])[0], self.counts)

    def shuffled(self, rng: np.random.Generator) -> Sample:
        """A draw from the independence model that keeps all of its margins."""
        totals = self.counts.sum(axis=1)
        if self.directed:
            return replace(self, counts=random_table(totals, self.counts.sum(axis=0), rng))
        codes, counts = np.empty((0, 1), np.int32), np.array([self.n])
        for column in self.codes:
            table = random_table(counts, np.bincount(column, totals), rng)
            rows, states = table.nonzero()
            codes, counts = np.vstack([codes[:, rows], states], dtype=np.int32), table[rows, states]
        return replace(self, codes=np.ascontiguousarray(codes), counts=counts[:, None])


def group_rows(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group of equal rows, and each group's first row. codes: (columns, rows), ≥ -1."""
    order, opens = sort_rows(codes)
    group = np.empty(len(order), np.intp)
    group[order] = opens.cumsum() - 1
    return group, order[opens]


def sort_rows(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' stable order, and in that order whether each differs from the one before."""
    key, span = np.zeros(codes.shape[1], np.int64), 1
    for column, size in zip(codes, (codes.max(axis=1, initial=0) + 2).tolist(), strict=True):
        if span * size >= 2**62:
            key, span = np.unique(key, return_inverse=True)[1], len(key)
        key *= size
        key += column
        span *= size
    if span <= 2**15:  # NumPy sorts short integers in linear time
        key = key.astype(np.int16)
    order, opens = key.argsort(kind="stable"), np.ones(len(key), bool)
    key = key[order]
    np.not_equal(key[1:], key[:-1], out=opens[1:])
    return order, opens


def total_by(group: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The sum of each group's rows. counts: (rows, outcome states)."""
    return np.column_stack([np.bincount(group, column) for column in counts.T])
