"""The symbolic bootstrap on simulated intervals, beside a statsmodels loop on their centres."""

from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

from benchmarks.timing import row, seconds
from bnkit.screening import symbolic

REPLICATES = 1000


def statsmodels_errors(centres: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    from statsmodels.api import OLS, add_constant

    design, rng = add_constant(centres), np.random.default_rng(0)
    samples = rng.integers(len(outcomes), size=(REPLICATES, len(outcomes)))
    return np.std([OLS(outcomes[rows], design[rows]).fit().params for rows in samples], axis=0)


def main() -> None:
    rng = np.random.default_rng(0)
    for n_subjects, n_predictors in ((11, 2), (200, 4), (2000, 10)):
        centres, reach = rng.normal(size=(n_subjects, n_predictors)), rng.random(n_subjects)
        outcomes = centres.sum(axis=1) + rng.normal(size=n_subjects)
        limits = {
            f"x{number}_{end}": centre + sign * reach
            for number, centre in enumerate(centres.T)
            for end, sign in (("lo", -1), ("hi", 1))
        }
        cases = pd.DataFrame({**limits, "y": outcomes})
        ours = seconds(lambda cases=cases: symbolic.fit(cases, target="y").centre.standard_errors)
        peer = partial(statsmodels_errors, centres, outcomes)
        work = f"Symbolic fit, 1,000 resamples: {n_subjects:,} subjects, {n_predictors} intervals"
        row(
            work,
            ours,
            "statsmodels loop",
            seconds(peer) if find_spec("statsmodels") else None,
        )
