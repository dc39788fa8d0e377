"""An ordinal node: its parents and covariates shift it along one set of thresholds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from bnkit.document import Item
from bnkit.families.base import Block, Parameter
from bnkit.families.node import Node
from bnkit.families.prior import Prior
from bnkit.families.regression import Regression
from bnkit.families.written import Axes

_Named = dict[str, np.ndarray]

_CENTRE = 1 / 16  # its prior is four times as wide as a shift's, to allow a rare end state
_LOG_GAPS = -30, 5  # between which neighbouring thresholds stay distinct and finite


class Ordinal(Regression):
    """Proportional odds: logit P(this state or a lower one) = its threshold − the shifts.

    Its values are the thresholds' centre and the logs of their gaps, which keeps them in order,
    then a shift for every state of each parent, so that none is special, and then the slopes.
    """

    key = "ordinal"

    @classmethod
    def read(cls, item: Item, node: Node, axes: Callable[[], Axes]) -> dict[str, Any]:
        if node.latent:
            raise item.error(f"{node.name} is latent, so its classes have no order. Use logistic.")
        return super().read(item, node, axes)

    def blocks(self, variable: int) -> Sequence[Block]:
        shifts = [Block((parent,)) for parent in self.structure.parents[variable]]
        slopes = Block((), (len(self.nodes[variable].covariates),))
        return [Block((), (self._n_thresholds,)), *shifts, slopes]

    @cached_property
    def precisions(self) -> np.ndarray:
        return np.where(np.arange(self.span.stop - self.start), 1, _CENTRE)

    def randomise(self, points: np.ndarray, prior: Prior, rng: np.random.Generator) -> None:
        values = points[:, self.span]
        values[:] = rng.normal(0, 0.5, values.shape)
        values[:, 1 : self._n_thresholds] += np.log(4 / self._n_thresholds)  # about even shares

    def chances_of(self, values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """As a product, since a difference of cumulative chances has no digits in the tail."""
        below, above = self._cumulative(values, covariates)
        chances = below[:, 1:] * above[:, :-1]
        chances[:, 1:-1] *= -np.expm1(-self._gaps(values))[..., None, None]
        return chances.transpose(0, 2, 3, 1)

    def scores_of(self, values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        below, above = self._cumulative(values, covariates)
        gaps, size = self._gaps(values), self._n_thresholds + 1
        by_upper, by_lower = above[:, None, 1:], -below[:, None, :-1]
        moves = np.zeros((len(gaps), size - 2, size + 1, 1, 1))
        moves[:, :, 1:-1, 0, 0] = self._spacing.T * gaps[..., None]
        by_gaps = by_upper * moves[:, :, 1:] + by_lower * moves[:, :, :-1]
        by_gaps += (np.eye(size)[1:-1] * (gaps / np.expm1(gaps))[..., None])[..., None, None]
        by_centre = by_upper + by_lower
        by_shifts = -by_centre * self.design(covariates).transpose(2, 0, 1)[:, None].copy()
        return np.concatenate([by_centre, by_gaps, by_shifts], axis=1).transpose(0, 3, 4, 2, 1)

    def n_parameters(self, variable: int, prior: Prior) -> int:
        *above, size = self.structure.shape(variable)
        return size - 1 + sum(above) - len(above) + len(self.nodes[variable].covariates)

    def describe(self, variable: int, point: np.ndarray) -> dict[str, Any]:
        parts = zip(("thresholds", "shifts"), self._log_odds(variable, point[None]), strict=True)
        return {key: {name: float(own[0]) for name, own in part.items()} for key, part in parts}

    def parameters(self, variable: int, points: np.ndarray) -> Iterator[Parameter]:
        """The chances averaged over the covariates, the thresholds, and each shift."""
        yield from super().parameters(variable, points)
        thresholds, shifts = self._log_odds(variable, points)
        for step, values in thresholds.items():
            yield Parameter("threshold", step, values)
        for term, values in shifts.items():
            yield Parameter(term, "a later state", values)
            ratios = np.exp(values.clip(-300, 300))
            yield Parameter(f"odds ratio for {term}", "a later state", ratios, "ratio")

    def _log_odds(self, variable: int, points: np.ndarray) -> tuple[_Named, _Named]:
        """Thresholds and shifts, against each parent's first state and in the covariates' units."""
        node, parents = self.nodes[variable], self.structure.parents[variable]
        _, *effects, slopes = (array.T for array in self.arrays(points, variable))
        thresholds, shifts = self._thresholds(points[:, self.span]).T, _Named()
        for name, parent, own in zip(node.parents, parents, effects, strict=True):
            thresholds = thresholds - own[0]
            labels = (f"{name}={state}" for state in self.levels[parent][1:])
            shifts |= dict(zip(labels, own[1:] - own[0], strict=True))
        for name, slope in zip(node.covariates, slopes, strict=True):
            shifts[name] = slope / self.covariates[name].sd
            thresholds = thresholds + shifts[name] * self.covariates[name].mean
        steps = (f"{low}|{high}" for low, high in pairwise(node.states))
        return dict(zip(steps, thresholds, strict=True)), shifts

    @cached_property
    def _n_thresholds(self) -> int:
        return self.structure.sizes[self.variable] - 1

    @cached_property
    def _spacing(self) -> np.ndarray:
        """How far each threshold moves with each gap, while their centre stays."""
        steps = np.tri(self._n_thresholds, self._n_thresholds - 1, -1)
        return steps - steps.mean(axis=0)

    def _gaps(self, values: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(values[:, 1 : self._n_thresholds], *_LOG_GAPS))

    def _thresholds(self, values: np.ndarray) -> np.ndarray:
        return values[:, :1] + self._gaps(values) @ self._spacing.T

    def _cumulative(
        self, values: np.ndarray, covariates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The chances below and above each threshold, with one more at each infinite end.

        Both are shaped (sets, thresholds, patterns, rows): NumPy is slow on a short last axis.
        """
        design = self.design(covariates)
        terms = design.reshape(len(design) * design.shape[1], design.shape[2])
        shifts = values[:, None, self._n_thresholds :] @ terms.T
        odds = np.empty((len(values), self._n_thresholds + 2, len(terms)))
        odds[:, 0], odds[:, -1] = 1e-100, 1e100
        odds[:, 1:-1] = np.exp((self._thresholds(values)[..., None] - shifts).clip(-99, 99))
        odds = odds.reshape(*odds.shape[:2], *design.shape[:2])
        above = 1 / (1 + odds)
        return odds * above, above
