"""What families share whose tables follow from a few coefficients, and perhaps from covariates.

Such a node's table in a point is the average over the fitted cases' covariates. It answers for
a patient whose covariates are unknown, and a row factor turns it into each other patient's own.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bnkit.discretize.axis import Covariates, clamp
from bnkit.discretize.privacy import LEAST_PATIENTS
from bnkit.document import Item
from bnkit.engine.batch import RowFactor
from bnkit.engine.ordering import Scope
from bnkit.errors import LimitError
from bnkit.families.base import Family, Rows, Update
from bnkit.families.node import Node
from bnkit.families.prior import Prior
from bnkit.families.written import Axes

MAX_COEFFICIENTS = 1000  # of one node; a step costs their square for each cell
MAX_PATTERN_CELLS = 2**25  # its table's cells times the distinct patterns of its covariates
_PRIOR_SD = 2.5  # of a coefficient, in log odds for one spread: weakly informative (Gelman, 2008)
_LONGEST_STEP = 4.0  # in log odds, past which Newton's method overshoots
_HALVINGS = 12
_SCORE_CELLS = 2**17  # of derivatives held at once, which then stay in cache


class _Patterns(NamedTuple):
    values: np.ndarray  # (patterns, covariates), standardised
    shares: np.ndarray  # of the cases
    codes: np.ndarray  # each row's pattern, or -1 if a covariate is unknown


@dataclass(frozen=True, eq=False)
class Regression(Family):
    """One node, fitted by Fisher scoring. A subclass says how coefficients give chances."""

    patterns: _Patterns | None = None
    fitting: bool = False  # whether the table follows the coefficients, or was stored

    def __post_init__(self) -> None:
        """Without covariates it needs no rows, so it can be fitted to those on a cluster."""
        if self.patterns is None and not self.nodes[self.variable].covariates:
            alike = _Patterns(np.empty((1, 0)), np.ones(1), np.empty(0, int))
            vars(self).update(patterns=alike, fitting=True)

    @abstractmethod
    def chances_of(self, values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """From (sets, values) and (patterns, covariates), shaped (sets, patterns, rows, states)."""

    @abstractmethod
    def scores_of(self, values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """The derivatives of the logs of `chances_of`, with a last axis for the values."""

    @property
    @abstractmethod
    def precisions(self) -> np.ndarray:
        """How far the prior holds each value to zero, as a share of its hold on an effect."""

    @classmethod
    def read(cls, item: Item, node: Node, axes: Callable[[], Axes]) -> dict[str, Any]:
        if len(node.states) < 2:
            raise item.error(f"{cls.key} needs {node.name} to have two states or classes, or more.")
        entries = item.mapping(["covariates"])
        return {"family": cls.key, "options": {key: own.texts() for key, own in entries.items()}}

    @cached_property
    def variable(self) -> int:
        return next(iter(self.nodes))

    @property
    def scope(self) -> Scope:
        return self.structure.family(self.variable)

    @cached_property
    def indicators(self) -> np.ndarray:
        """For each row of the table, a 1 for the state of each parent."""
        *sizes, _ = self.structure.shape(self.variable)
        states = np.indices(sizes).reshape(len(sizes), int(np.prod(sizes)))
        return np.hstack([np.empty((states.shape[1], 0)), *map(_one_hot, states, sizes)])

    def design(self, covariates: np.ndarray) -> np.ndarray:
        """The indicators and then the covariates, shaped (patterns, rows, terms)."""
        n_rows, width = self.indicators.shape
        terms = np.empty((len(covariates), n_rows, width + covariates.shape[1]))
        terms[..., :width], terms[..., width:] = self.indicators, covariates[:, None]
        return terms

    def row_keys(self, rows: Rows) -> list[np.ndarray]:
        return [rows.scores[name] for name in self.nodes[self.variable].covariates]

    def for_rows(self, rows: Rows, fitting: bool = False) -> Self:
        values = self._standardised(rows.scores, len(rows.weights))
        known, codes = ~np.isnan(values).any(axis=1), np.full(len(values), -1)
        distinct, places = np.unique(values[known], axis=0, return_inverse=True)
        codes[known] = places.ravel()
        shares = np.bincount(codes[known], rows.weights[known]) + 1e-300
        patterns = _Patterns(distinct, shares / shares.sum(), codes)
        family = replace(self, patterns=patterns, fitting=fitting)
        if fitting:
            family._require_affordable()
        return family

    @property
    def n_held(self) -> int:
        cells = self.structure.cells(self.variable)
        return (cells.stop - cells.start) * len(self.patterns.values) if self.patterns else 0

    def _require_affordable(self) -> None:
        name = self.nodes[self.variable].name
        if (count := self.span.stop - self.start) > MAX_COEFFICIENTS:
            raise LimitError(
                f"{name} has {count:,} coefficients to learn, past the limit of "
                f"{MAX_COEFFICIENTS:,}. Give it fewer states, parents or covariates."
            )
        if self.n_held > MAX_PATTERN_CELLS:
            raise LimitError(
                f"{name} has a table for each distinct pattern of its covariates, with "
                f"{self.n_held:,} cells in all, past the limit of {MAX_PATTERN_CELLS:,}. Round the "
                "covariates, or give it fewer states or parents."
            )

    @property
    def row_factor(self) -> RowFactor | None:
        return self if self.patterns and self.patterns.values.size else None

    def codes(self, rows: slice) -> np.ndarray:
        """As a `LookUp`, it has an entry for each pattern among the rows."""
        return self._grouped(rows)[1]

    def chances(self, points: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        assert self.patterns
        used = self._grouped(rows)[0]
        own = self.chances_of(points[:, self.span], self.patterns.values[used])
        own = np.ascontiguousarray(own.reshape(*own.shape[:2], -1).transpose(0, 2, 1))
        ratios = own / self._table(points)[..., None]
        ratios[..., used < 0] = 1
        tops = ratios.max(axis=1)
        return ratios / tops[:, None], np.log(tops)

    def statistics(self, points: np.ndarray, rows: slice, counts: np.ndarray) -> np.ndarray:
        """The expected counts of each pattern, and last those of the unknown."""
        assert self.patterns
        found = np.zeros((*counts.shape[:2], len(self.patterns.values) + 1))
        found[..., self._grouped(rows)[0]] = counts
        return found.transpose(0, 2, 1)

    def _grouped(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """The patterns that occur, and each row's place among those."""
        assert self.patterns
        if (key := (rows.start, rows.stop)) not in self._groups:
            self._groups[key] = np.unique(self.patterns.codes[rows], return_inverse=True)
        return self._groups[key]

    @cached_property
    def _groups(self) -> dict[tuple[int, int], tuple[np.ndarray, np.ndarray]]:
        return {}

    def tables_at(self, points: np.ndarray, covariates: Covariates) -> dict[int, np.ndarray]:
        names = self.nodes[self.variable].covariates
        if not names or not covariates.keys() >= set(names):
            return {}
        values = self._standardised(covariates, np.size(covariates[names[0]]))
        chances = self.chances_of(points[:, self.span], values)
        chances = chances.reshape(*chances.shape[:2], *self.structure.shape(self.variable))
        average = self.structure.table(points, self.variable)[:, None]
        return {self.variable: np.where(np.isnan(chances), average, chances)}

    def settle(self, points: np.ndarray) -> None:
        if self.patterns and self.fitting:
            step = max(_SCORE_CELLS // max(self.n_held, 1), 1)
            for some in (points[first : first + step] for first in range(0, len(points), step)):
                chances = self.chances_of(some[:, self.span], self.patterns.values)
                average = np.einsum("sprk,p->srk", chances, self.patterns.shares)
                self._table(some)[:] = average.reshape(len(some), -1)

    def maximise(self, update: Update) -> np.ndarray:
        values, counts = update.before[:, self.span], self._counts(update)
        centres, precision = update.held or (0 * values, self._precision(update.prior))
        step = max(_SCORE_CELLS // (counts[0].size * values.shape[1]), 1)
        for sets in (slice(first, first + step) for first in range(0, len(values), step)):
            found = self._scored(values[sets], counts[sets], centres[sets], precision)
            update.points[sets, self.span] = found
        return _log_prior(values - centres, precision)

    def worth(self, update: Update) -> dict[int, np.ndarray]:
        """The information matrix. A row of few cases is given everyone's covariates for it."""
        assert self.patterns
        counts = self._counts(update)[:1]
        rows = counts.sum(axis=1, keepdims=True)
        few = rows.sum(axis=3, keepdims=True) < LEAST_PATIENTS
        counts = np.where(few, rows * self.patterns.shares[:, None, None], counts)
        information = self._slopes(update.before[:1, self.span], counts)[1][0]
        return {self.variable: information + self._precision(update.prior)}

    def pooled(self, update: Update, points: np.ndarray, worth: Mapping[int, np.ndarray]) -> Update:
        """Laplace's approximation to the earlier cases is the prior."""
        return update._replace(held=(points[:, self.span], worth[self.variable]))

    def _precision(self, prior: Prior) -> np.ndarray:
        return np.diag(self.precisions * prior.strength / _PRIOR_SD**2)

    def _counts(self, update: Update) -> np.ndarray:
        """Shaped (sets, patterns, rows, states)."""
        assert self.patterns
        values, covariates = update.before[:, self.span], self.patterns.values
        counts = self._table(update.counts)[:, None]
        if update.statistics is not None:  # unknown covariates are shared among the patterns
            own = self.chances_of(values, covariates).reshape(len(values), len(covariates), -1)
            unknown = update.statistics[:, -1:] / self._table(update.before)[:, None]
            counts = update.statistics[:, :-1] + unknown * own * self.patterns.shares[:, None]
        return counts.reshape(len(values), len(covariates), -1, self.structure.sizes[self.variable])

    def _slopes(self, values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of the log-likelihood, and Fisher's information."""
        assert self.patterns
        step = max(4 * _SCORE_CELLS // (counts[:, :1].size * values.shape[1]), 1)
        gradient, information = np.zeros(values.shape), np.zeros((*values.shape, values.shape[1]))
        for some in (slice(first, first + step) for first in range(0, counts.shape[1], step)):
            own = self._slopes_at(values, counts[:, some], self.patterns.values[some])
            gradient, information = gradient + own[0], information + own[1]
        return gradient, information

    def _slopes_at(
        self, values: np.ndarray, counts: np.ndarray, covariates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        shape = len(values), values.shape[1], -1
        scores = self.scores_of(values, covariates).transpose(0, 4, 3, 1, 2).reshape(shape)
        counts, chances = (
            own.transpose(0, 3, 1, 2).copy()
            for own in (counts, self.chances_of(values, covariates))
        )
        expected = (counts.sum(axis=1, keepdims=True) * chances).reshape(len(values), 1, -1)
        information = (scores * expected) @ scores.transpose(0, 2, 1)
        return (scores @ counts.reshape(len(values), -1, 1))[..., 0], information

    def _scored(
        self, values: np.ndarray, counts: np.ndarray, centres: np.ndarray, precision: np.ndarray
    ) -> np.ndarray:
        """One step of Fisher scoring, halved until it gains."""
        assert self.patterns
        covariates = self.patterns.values

        def merit(values: np.ndarray) -> np.ndarray:
            logs = np.log(self.chances_of(values, covariates))
            return (counts * logs).sum(axis=(1, 2, 3)) + _log_prior(values - centres, precision)

        gradient, information = self._slopes(values, counts)
        gradient -= (values - centres) @ precision
        ridge = 1e-9 * (1 + counts.sum(axis=(1, 2, 3)))[:, None, None]  # effects are redundant
        information += precision + ridge * np.eye(len(precision))
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        before = merit(values)
        for _ in range(_HALVINGS):
            if not (worse := ~(merit(values + step) >= before - 1e-13 * np.abs(before))).any():
                break
            step[worse] /= 2
        return values + step * ~worse[:, None]

    def directions(self, variable: int, prior: Prior, point: np.ndarray) -> Callable[..., Any]:
        """At the covariates' means. Their slopes are told by how the cases differ."""
        values = np.random.default_rng(variable).normal(0, 0.5, (1, self.span.stop - self.start))
        means = np.zeros((1, len(self.nodes[variable].covariates)))
        chances = self.chances_of(values, means)
        point[self.structure.cells(variable)] = chances.ravel()
        jacobian = (chances[..., None] * self.scores_of(values, means)).reshape(chances.size, -1)
        axes, sizes, _ = np.linalg.svd(jacobian, full_matrices=False)
        return lambda by_cell: axes[:, sizes > 1e-9].T @ by_cell

    def _table(self, points: np.ndarray) -> np.ndarray:
        return points[:, self.structure.cells(self.variable)]

    def _standardised(self, given: Covariates, n_rows: int) -> np.ndarray:
        """Beyond a covariate's fitted range its effect stays level, as a score's trend does."""
        trends = [self.covariates[name] for name in self.nodes[self.variable].covariates]
        columns = [(clamp(given[t.name], t.low, t.high) - t.mean) / t.sd for t in trends]
        return np.reshape(columns, (len(trends), n_rows)).T


def _log_prior(gaps: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return -(gaps @ precision * gaps).sum(axis=1) / 2


def _one_hot(states: np.ndarray, size: int) -> np.ndarray:
    return np.eye(size)[states]
