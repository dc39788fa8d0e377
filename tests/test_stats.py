import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.stats import chi2, hypergeom

from bnkit import stats
from bnkit.errors import DataError


def rng(seed=0):
    return np.random.default_rng(seed)


def crossed(folds, strata):
    table = np.zeros((folds.max() + 1, strata.max() + 1), int)
    np.add.at(table, (folds, strata), 1)
    return table


def test_only_numpy_is_loaded():
    code = "import bnkit.stats, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "pandas", "sklearn", "numba"} & set(loaded)


@pytest.mark.parametrize("folds", [2, 5, 103])
def test_folds_share_the_cases_and_each_stratum_evenly(folds):
    strata = rng().choice(3, 103, p=[0.7, 0.27, 0.03])
    table = crossed(stats.deal_folds(strata, folds, rng()), strata)
    assert len(table) == folds
    assert np.ptp(table, axis=0).max() <= 1 >= np.ptp(table.sum(axis=1))


@pytest.mark.parametrize("groups", [None, np.arange(40) // 2])
def test_the_seed_decides_the_deal(groups):
    first, again, other = (
        stats.deal_folds(np.zeros(40), 4, rng(seed), groups).tolist() for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_patient_stays_in_one_fold_and_rare_patients_are_spread():
    patients = rng().permutation(np.repeat(np.arange(200), rng().integers(1, 7, 200)))
    strata = np.where(patients < 5, 0, 1 + patients % 2)
    dealt = stats.deal_folds(strata, 5, rng(), patients.astype(str))
    assert (np.count_nonzero(crossed(dealt, patients), axis=0) == 1).all()
    table = crossed(dealt, strata)
    assert table.all()
    assert np.ptp(table, axis=0).max() <= 6


def test_patients_whose_class_changes_are_spread_by_the_rare_one():
    patients, strata = np.arange(600) // 6, (rng().random(600) < 0.05).astype(int)
    table = crossed(stats.deal_folds(strata, 5, rng(), patients), strata)
    assert table.sum(axis=1).tolist() == [120] * 5
    assert np.ptp(table[:, 1]) <= np.bincount(patients, strata).max()


def test_frequencies_are_dealt_as_their_cases_would_be():
    counts = np.array([[300_000_001, 2], [0, 4], [7, 1]], float)
    dealt = stats.deal_counts(counts, 5, rng())
    assert (dealt.sum(axis=0) == counts).all()
    assert np.ptp(dealt.sum(axis=1), axis=0).max() <= 1 >= np.ptp(dealt.sum(axis=(1, 2)))


def test_random_tables_keep_their_margins_and_average_to_independence():
    rows, columns, source = np.array([6, 3, 1]), np.array([8, 2]), rng()
    tables = np.array([stats.random_table(rows, columns, source) for _ in range(2000)])
    assert (tables.sum(axis=2) == rows).all() and (tables.sum(axis=1) == columns).all()
    assert_allclose(tables.mean(axis=0), np.outer(rows, columns) / 10, atol=0.05)


@pytest.mark.parametrize("n", [1, 7, 19, 200])
@pytest.mark.parametrize("level", [0.5, 0.9, 0.95])
def test_intervals_are_weibull_quantiles(n, level):
    replicates = rng().normal(size=(2, 3, n))
    expected = np.quantile(replicates, [0.5 - level / 2, 0.5 + level / 2], -1, method="weibull")
    assert_allclose(stats.interval(replicates, level), expected)


def test_an_interval_holds_a_fresh_replicate_as_often_as_it_says():
    draws = rng().normal(size=(20_000, 40))
    low, high = stats.interval(draws[:, 1:])
    assert np.mean((low < draws[:, 0]) & (draws[:, 0] < high)) == approx(0.9, abs=0.007)


@pytest.mark.parametrize("level", [0, 1, 95, np.nan])
def test_a_level_is_a_share(level):
    with pytest.raises(DataError, match="between 0 and 1"):
        stats.interval(np.arange(9), level)


def test_information_criteria():
    assert stats.aic(-100, 3) == 206
    assert stats.bic(-100, 3, np.e**2) == approx(206)
    assert stats.sabic(-100, 3, 238) == approx(200 + 3 * np.log(10))


@pytest.mark.parametrize(
    ("drawn", "cases", "controls"), [(0, 3, 4), (5, 0, 9), (7, 3, 4), (6, 9, 2), (900, 400, 5000)]
)
def test_hypergeometric_chances_match_scipy(drawn, cases, controls):
    possible, chances = stats.hypergeometric(drawn, cases, controls)
    expected = hypergeom.pmf(possible, cases + controls, cases, drawn)
    assert expected.sum() == approx(1)
    assert_allclose(chances, expected, rtol=1e-9, atol=1e-290)


@pytest.mark.parametrize("freedom", [1, 2, 7, 100, 50_000])
def test_the_lower_tail_of_chi_square_is_scipys(freedom):
    for statistic in freedom * np.array([0, 1e-3, 0.5, 0.97, 1]):
        expected = chi2.cdf(statistic, freedom)
        assert stats.chi_square_below(statistic, freedom) == approx(expected, rel=1e-8, abs=1e-300)
