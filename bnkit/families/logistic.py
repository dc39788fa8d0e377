"""A logistic node: its parents and covariates add up in its log odds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bnkit.families.base import Block, Parameter
from bnkit.families.prior import Prior
from bnkit.families.regression import Regression

_INTERCEPT = 1 / 16  # its prior is four times as wide as an effect's, to allow a rare state


class Logistic(Regression):
    """Every state of a parent has an effect on every state of the node, so that none is special."""

    key = "logistic"

    def blocks(self, variable: int) -> Sequence[Block]:
        effects = [Block((parent, variable)) for parent in self.structure.parents[variable]]
        slopes = [Block((variable,))] * len(self.nodes[variable].covariates)
        return [Block((variable,)), *effects, *slopes]

    @cached_property
    def precisions(self) -> np.ndarray:
        places = np.arange(self.span.stop - self.start)
        return np.where(places < self.structure.sizes[self.variable], _INTERCEPT, 1)

    def randomise(self, points: np.ndarray, prior: Prior, rng: np.random.Generator) -> None:
        points[:, self.span] = rng.normal(0, 0.5, points[:, self.span].shape)

    def chances_of(self, values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """Worked out with the states first: NumPy is slow on a short last axis."""
        coefficients = values.reshape(len(values), -1, self.structure.sizes[self.variable])
        logits = np.tensordot(coefficients, self._terms(covariates), (1, 0))
        odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -200))
        return (odds / odds.sum(axis=1, keepdims=True)).transpose(0, 2, 3, 1)

    def scores_of(self, values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        chances = self.chances_of(values, covariates).transpose(0, 3, 1, 2)
        by_logit = np.eye(chances.shape[1])[..., None, None] - chances[:, :, None]
        scores = self._terms(covariates)[:, None, None] * by_logit[:, None]
        return scores.reshape(*values.shape, *chances.shape[1:]).transpose(0, 3, 4, 2, 1)

    def _terms(self, covariates: np.ndarray) -> np.ndarray:
        """A 1 and then the design, shaped (terms, patterns, rows)."""
        design = self.design(covariates).transpose(2, 0, 1)
        return np.concatenate([np.ones((1, *design.shape[1:])), design])

    def retable(self, points: np.ndarray, variable: int, tables: np.ndarray) -> None:
        """Weighing its states anew moves only the intercepts."""
        own, intercepts = (
            self.structure.table(points, variable),
            next(self.arrays(points, variable)),
        )
        intercepts += np.log(tables / own).reshape(len(own), -1, own.shape[-1]).mean(axis=1)
        own[:] = tables

    def n_parameters(self, variable: int, prior: Prior) -> int:
        *above, size = self.structure.shape(variable)
        return (1 + sum(above) - len(above) + len(self.nodes[variable].covariates)) * (size - 1)

    def describe(self, variable: int, point: np.ndarray) -> dict[str, Any]:
        terms = self._log_odds(variable, point)
        return {
            state: {term: float(values[k]) for term, values in terms.items()}
            for k, state in enumerate(self.nodes[variable].states)
            if k
        }

    def parameters(self, variable: int, points: np.ndarray) -> Iterator[Parameter]:
        """The chances averaged over the covariates, then each coefficient and its odds ratio."""
        yield from super().parameters(variable, points)
        (first, *states), terms = self.nodes[variable].states, self._log_odds(variable, points)
        for k, given in enumerate((f"{state} against {first}" for state in states), 1):
            for place, (term, values) in enumerate(terms.items()):
                yield Parameter(term, given, values[:, k])
                if place:
                    ratios = np.exp(values[:, k].clip(-300, 300))
                    yield Parameter(f"odds ratio for {term}", given, ratios, "ratio")

    def _log_odds(self, variable: int, points: np.ndarray) -> dict[str, np.ndarray]:
        """Against the node's first state, in the covariates' own units. States are last."""
        node, parents = self.nodes[variable], self.structure.parents[variable]
        intercept, *rest = (array - array[..., :1] for array in self.arrays(points, variable))
        terms: dict[str, np.ndarray] = {}
        for name, parent, block in zip(node.parents, parents, rest, strict=False):
            effects = np.moveaxis(block, -2, 0)
            intercept = intercept + effects[0]
            labels = (f"{name}={state}" for state in self.levels[parent][1:])
            terms |= dict(zip(labels, effects[1:] - effects[0], strict=True))
        for name, slope in zip(node.covariates, rest[len(parents) :], strict=True):
            terms[name] = slope / self.covariates[name].sd
            intercept = intercept - terms[name] * self.covariates[name].mean
        return {"intercept": intercept, **terms}
