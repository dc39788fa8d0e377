"""Give the replicates of a small class's scores the doubt that reweighting leaves out."""

import numpy as np

from bnkit.learning.class_sizes import class_sizes, score_families
from bnkit.learning.objective import Objective
from bnkit.network.layout import Layout


def widened(
    layout: Layout,
    objective: Objective,
    point: np.ndarray,
    replicates: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Replicates whose means and spreads vary as much as the cases behind them leave in doubt.

    Reweighting n cases gives their mean a variance that falls short by 2 / n(n + 1) spreads².
    """
    for place, family in score_families(layout) if objective.evidence else ():
        counts = class_sizes(layout, place, point, objective).counts
        counts = counts.reshape(family.shape[0], -1, len(family.scores)).sum(axis=1)
        family.soften(replicates, point, counts)
        family.jitter(replicates, np.sqrt(2 / (counts**2 + counts + 1)), rng)
    return layout.tabulated(replicates)
