"""Folds, intervals, information criteria and exact chances, each in one place. NumPy only."""

from __future__ import annotations

import math

import numpy as np

from bnkit.errors import DataError


def deal_folds(
    strata: np.ndarray, folds: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """Each case's fold, from 0. Cases are shuffled, sorted by stratum and dealt in turn.

    So the folds' sizes differ by at most one, and so do their shares of any stratum.

    Args:
        strata: A label for each case, such as its class. One label for all gives plain folds.
        groups: A label for each case, such as its patient. Whole groups are then dealt, sorted
            by their cases of the rarest stratum, then of the next. The folds' shares of the
            rarest differ by no more than one group holds. A fold is empty if groups run out.
    """
    if groups is None:
        return np.lexsort((rng.random(len(strata)), strata)).argsort() % folds
    (labels, stratum), (names, group) = (
        np.unique(x, return_inverse=True) for x in (strata, groups)
    )
    counts = np.zeros((len(labels), len(names)), np.intp)
    np.add.at(counts, (stratum, group), 1)
    rarest_last = counts[np.argsort(-counts.sum(axis=1), kind="stable")]
    return (np.lexsort((rng.random(len(names)), *rarest_last)).argsort() % folds)[group]


def deal_counts(counts: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """As `deal_folds`, for a table of frequencies, whose cases may be too many to list.

    `counts` is (rows, strata), in whole numbers. The answer is (folds, rows, strata).
    """
    ends = np.cumsum([0, *counts.sum(axis=0)]).astype(np.int64)
    shares = np.diff((ends[:, None] + np.arange(folds)) // folds, axis=0)
    dealt = [random_table(cases, n, rng) for cases, n in zip(counts.T, shares, strict=True)]
    return np.stack(dealt, axis=2).swapaxes(0, 1)


def random_table(rows: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A contingency table with these row and column totals, drawn under independence."""
    left = rows.astype(np.int64)
    table = np.empty((len(rows), len(columns)))
    for column, total in enumerate(columns):
        table[:, column] = drawn = rng.multivariate_hypergeometric(left, int(total))
        left -= drawn
    return table


def interval(replicates: np.ndarray, level: float = 0.9) -> np.ndarray:
    """The ends of the percentile interval over the last axis, stacked on a new first axis.

    Of n replicates the kth stands at k / (n + 1), so a fresh one falls inside with chance
    `level`. This is `np.quantile` with the method "weibull", which loads more of NumPy.
    """
    require_level(level)
    ranked, n = np.sort(replicates, axis=-1), replicates.shape[-1]
    tails = np.round([(1 - level) / 2, (1 + level) / 2], 12)  # 0.05, not 0.04999999999999999
    places = np.clip(tails * (n + 1) - 1, 0, n - 1)
    below, above = (ranked[..., end(places).astype(int)] for end in (np.floor, np.ceil))
    return np.moveaxis(below + (above - below) * (places % 1), -1, 0)


def normal_interval(estimates: np.ndarray, errors: np.ndarray, level: float = 0.9) -> np.ndarray:
    """The ends of Wald's interval, stacked on a new first axis."""
    reach = _deviate(level) * errors
    return np.array([estimates - reach, estimates + reach])


def wilson_interval(shares: np.ndarray, cases: np.ndarray, level: float = 0.9) -> np.ndarray:
    """The ends of Wilson's interval for shares of so many cases, stacked on a new first axis."""
    pull = _deviate(level) ** 2 / cases
    reach = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)
    low, high = (shares + pull / 2 + np.array([-reach, reach])) / (1 + pull)
    return np.array([np.clip(low, 0, shares), np.clip(high, shares, 1)])


def require_level(level: float) -> None:
    if not (isinstance(level, float | np.floating) and 0 < level < 1):
        raise DataError(f"level is {level!r}. Give a share between 0 and 1, such as 0.95.")


def _deviate(level: float) -> float:
    from statistics import NormalDist

    require_level(level)
    return NormalDist().inv_cdf((1 + level) / 2)


def aic(log_likelihood: float, n_parameters: float) -> float:
    """Akaike's information criterion. Lower is better."""
    return 2 * n_parameters - 2 * log_likelihood


def bic(log_likelihood: float, n_parameters: float, n: float) -> float:
    """Schwarz's Bayesian information criterion, for `n` cases. Lower is better."""
    return n_parameters * math.log(n) - 2 * log_likelihood


def sabic(log_likelihood: float, n_parameters: float, n: float) -> float:
    """Sclove's sample-size-adjusted BIC. Lower is better."""
    return bic(log_likelihood, n_parameters, (n + 2) / 24)


def chi_square_below(statistic: float, freedom: float) -> float:
    """The chance of a smaller chi-square, for a statistic below its degrees of freedom.

    Most tables need it, and importing `scipy.special` would take longer than reading them.
    """
    if statistic <= 0:
        return 0.0
    a, x = freedom / 2, statistic / 2
    series = 1 + np.cumprod(x / (a + np.arange(1, 30 + 9 * math.sqrt(a)))).sum()
    return float(series * math.exp(a * math.log(x) - x - math.lgamma(a + 1)))


def hypergeometric(drawn: int, cases: int, controls: int) -> tuple[np.ndarray, np.ndarray]:
    """Each possible number of cases among the patients drawn, and its chance.

    Importing `scipy.stats` for this would take longer than the commands that need it.
    """
    possible = np.arange(max(0, drawn - controls), min(drawn, cases) + 1)
    k = possible[:-1]
    ratios = (cases - k) * (drawn - k) / ((k + 1) * (controls - drawn + k + 1))
    logs = np.append(0, np.cumsum(np.log(ratios)))
    chances = np.exp(logs - logs.max())
    return possible, chances / chances.sum()
