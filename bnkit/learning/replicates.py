"""Refits on reweighted cases, whose spread gives each probability its interval."""

from dataclasses import replace

import numpy as np

from bnkit.engine.em import Effort, Progress
from bnkit.learning.class_order import aligned
from bnkit.learning.driver import COMPARED, refine
from bnkit.learning.objective import Objective
from bnkit.learning.preparation import Prepared
from bnkit.learning.widening import widened

DEFAULT_REPLICATES = 100
MAX_REPLICATES = 10_000
_STORED_CELLS = 2**22  # the default gives large networks fewer replicates
_CELLS_A_VALUE = 16  # a large covariance costs far more to use than to store
_GROUP = 100
_GAIN_PER_CELL = 2e-5  # in a cycle; a refit's whole gain is about 0.5 for each parameter
_CYCLES = 60


def default_replicates(n_cells: int, n_values: int = 0) -> int:
    """For so many cells of tables, and values of other families."""
    size = n_cells + _CELLS_A_VALUE * n_values
    return min(DEFAULT_REPLICATES, max(_STORED_CELLS // size, 10))


def replicate(
    prepared: Prepared,
    miniature: Objective,
    point: np.ndarray,
    n: int,
    rng: np.random.Generator,
    progress: Progress | None,
) -> np.ndarray:
    """Replicates of the main fit's point, as rows, with its classes in place.

    A large table's are made on its miniature and then moved to the main fit, on the square-root
    scale where a chance's spread is even.
    """
    if n == 0:
        return np.empty((0, len(point)))
    whole = miniature is prepared.objective
    centre = point if whole else centre_of(miniature, point)
    most = min(_GROUP, max(_STORED_CELLS // len(point), 1))
    groups = [min(most, n - first) for first in range(0, n, most)]
    found = np.vstack([refits(miniature, centre, size, rng, progress) for size in groups])
    found = aligned(prepared.layout, found, centre)
    if not whole:
        cells = miniature.positive
        roots = np.sqrt(point[cells]) + np.sqrt(found[:, cells]) - np.sqrt(centre[cells])
        found += point - centre
        found[:, cells] = np.square(roots)
        found = miniature.settled(found)
    return widened(prepared.layout, miniature, point, found, rng)


def centre_of(miniature: Objective, point: np.ndarray) -> np.ndarray:
    """A miniature's own optimum, near a point."""
    return miniature.settled(
        refine(miniature, miniature.loosened(point, 1e-4)[None], COMPARED)[0].point
    )


def reweighted(objective: Objective, n: int, rng: np.random.Generator) -> Objective:
    """For `n` runs. Each case gets a weight from Exp(1), so a row of frequency f one from Gamma(f).

    A sampling weight is multiplied by such a draw. The prior's counts are drawn too; without that,
    intervals are too narrow.
    """
    prior = objective.prior
    weights = drawn_weights(objective.weights, objective.variances, n, rng)
    drawn = rng.gamma(prior.counts, size=(n, len(prior.counts))) + 1e-12 * prior.counts
    counts = np.where(prior.free, drawn, prior.counts)
    return replace(objective, weights=weights, prior_counts=counts)


def drawn_weights(
    means: np.ndarray, variances: np.ndarray | None, n: int, rng: np.random.Generator
) -> np.ndarray:
    """`n` gamma draws of each row's weight. Without `variances`, the rows are frequencies."""
    scales = 1 if variances is None else (variances + 1e-300) / (means + 1e-300)
    return rng.gamma(means / scales, size=(n, means.shape[1])) * scales


def refits(
    objective: Objective,
    start: np.ndarray,
    n: int,
    rng: np.random.Generator,
    progress: Progress | None,
) -> np.ndarray:
    """The optima of `n` reweightings, each from the same start."""
    effort, starts = Effort(_GAIN_PER_CELL * len(start), _CYCLES), np.tile(start, (n, 1))
    runs = refine(reweighted(objective, n, rng), starts, effort, progress=progress)
    return objective.settled(np.array([run.point for run in runs]))
