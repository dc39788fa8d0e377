"""Rows in blocks, on this machine or on a cluster, that EM takes for one table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bnkit.engine.batch import Expected
from bnkit.families.prior import Prior
from bnkit.learning.objective import Objective
from bnkit.network.layout import Layout

_ROUNDING = 1e-14  # by which points differ, relatively, that were only normalised again


@dataclass
class Blocks:
    """`each` calls a function on every block's own objective, and gives the answers in order."""

    each: Callable[[Callable[[Objective], Any]], list[Any]]
    n_rows: int
    last: tuple[np.ndarray, Expected] | None = None  # as a fit asks several things of its optimum

    def objective(self, layout: Layout, prior: Prior) -> Objective:
        return Objective(layout.families, prior, self, np.ones((1, 1)), prior.counts[None])

    def expect(self, points: np.ndarray, weights: np.ndarray) -> Expected:
        """Each block has its rows' own weights. Those given are one factor for them all."""
        last = self.last
        if not (
            last and last[0].shape == points.shape and np.allclose(last[0], points, _ROUNDING, 0)
        ):
            last = self.last = points.copy(), Expected.total(self.each(partial(_expect, points)))
        (counts, log_likelihood, statistics), factor = last[1], weights.item()
        return Expected(
            factor * counts, factor * log_likelihood, tuple(factor * own for own in statistics)
        )


def is_divisible(layout: Layout) -> bool:
    """Whether blocks' statistics add up. A regression's go by its own rows' covariates."""
    return not any("covariates" in node.options for node in layout.nodes)


def _expect(points: np.ndarray, block: Objective) -> Expected:
    return block.batch.expect(points, block.weights)
