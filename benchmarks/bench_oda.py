"""Optimal cut points on simulated scores, beside plain NumPy loops."""

from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd

from benchmarks.timing import row, seconds
from bnkit.screening import oda

SHUFFLES = 10_000


def simulated(n_cases: int, n_classes: int) -> pd.DataFrame:
    classes = np.arange(n_cases) % n_classes
    return pd.DataFrame(
        {"x": np.random.default_rng(0).normal(0.1 * classes), "y": classes},
    )


def numpy_score(table: np.ndarray) -> float:
    """The best sum of sensitivities, from each class's share in each sorted case."""
    gains = np.cumsum(table, axis=1)
    if len(gains) == 2:
        return 1 + np.abs(gains[0] - gains[1])[:-1].max()
    return max(
        (np.maximum.accumulate(a - b)[:-2] + (b - c)[1:-1]).max() + 1
        for a, b, c in permutations(gains)
    )


def numpy_p(cases: pd.DataFrame) -> float:
    """Sort once, then shuffle and rescan."""
    rng, classes = np.random.default_rng(0), cases.sort_values("x").y.to_numpy()
    shares = np.diag(1 / np.bincount(classes))
    observed = numpy_score(shares[:, classes]) - 1e-10
    shuffled = (numpy_score(shares[:, rng.permutation(classes)]) for _ in range(SHUFFLES))
    return (sum(score >= observed for score in shuffled) + 1) / (SHUFFLES + 1)


def main() -> None:
    cut = partial(oda.cut, target="y", attribute="x")
    for n_classes, test in ((2, "exact p"), (3, "1,000 permutations")):
        work = f"Optimal cut, leave-one-out and {test}: 100,000 rows, {n_classes} classes"
        row(work, seconds(partial(cut, simulated(100_000, n_classes))))
    for n_cases, n_classes in ((200, 2), (2000, 2), (150, 3)):
        cases = simulated(n_cases, n_classes)
        ours = partial(cut, cases, permutations=SHUFFLES)
        assert abs(ours().p - numpy_p(cases)) < 0.03
        work = f"Optimal cut, {SHUFFLES:,} permutations: {n_cases:,} rows, {n_classes} classes"
        row(work, seconds(ours), "NumPy loop", seconds(partial(numpy_p, cases)))
