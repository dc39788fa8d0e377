"""The small bounded optimiser, against SciPy's."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from bnkit.discretize.quasi_newton import minimise


@pytest.mark.parametrize("seed", range(20))
def test_it_reaches_the_minimum_within_the_bounds(seed):
    rng = np.random.default_rng(seed)
    slopes, heights = rng.normal(0, 2, (7, 4)), rng.normal(size=7)
    lows, highs, start = -rng.random(4), rng.random(4), rng.normal(size=4)

    def loss(x):
        return logsumexp(slopes @ x + heights), softmax(slopes @ x + heights) @ slopes

    point, value = minimise(loss, start, lows, highs)
    best = minimize(loss, start.clip(lows, highs), jac=True, bounds=np.c_[lows, highs], tol=1e-12)
    assert value == loss(point)[0] == pytest.approx(best.fun, abs=1e-5)
    assert point == pytest.approx(point.clip(lows, highs))
