import numpy as np
import pytest
from pytest import approx
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import scale

from bnkit.evaluation import baselines
from bnkit.evaluation.ridge import ridge_path
from bnkit.stats import deal_folds

WINE, CULTIVAR = load_wine(return_X_y=True)
ONES = np.ones(len(WINE))


@pytest.mark.parametrize("truth", [CULTIVAR, CULTIVAR % 2])
def test_the_rival_is_scikit_learns_grid_search(truth):
    rows = WINE[:, :4]
    search = GridSearchCV(
        LogisticRegression(tol=1e-8, max_iter=1000),
        {"C": np.logspace(-3, 2, 9)},
        scoring="neg_log_loss",
        cv=PredefinedSplit(deal_folds(truth, 5, np.random.default_rng(0))),
    ).fit(scale(rows), truth)
    [ours] = baselines.logistic(rows, truth, ONES, truth.max() + 1, [rows])
    assert ours == approx(search.predict_proba(scale(rows)), abs=2e-3)


@pytest.mark.parametrize(("columns", "states"), [(3, 2), (6, 4), (90, 3)])
def test_the_ridge_path_is_scikit_learns_by_either_solver(columns, states):
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(states, size=120), rng.integers(3, size=120) / 2
    rows = rng.normal(size=(120, columns)) + rng.normal(size=(states, columns))[labels] / 2
    for c, found in zip((0.01, 1), ridge_path(rows, labels, weights, (0.01, 1)), strict=True):
        peer = LogisticRegression(C=c, tol=1e-9, max_iter=5000).fit(rows, labels, weights)
        assert softmax(rows @ found[1:] + found[0], 1) == approx(peer.predict_proba(rows), abs=2e-3)


def test_the_covariance_is_ledoit_and_wolfs_and_counts_frequencies():
    rows, counts = scale(WINE), np.arange(len(WINE)) % 3 + 1
    expected, _ = ledoit_wolf(np.repeat(rows, counts, axis=0), assume_centered=True)
    assert baselines._ledoit_wolf(rows, counts) == approx(expected)


def test_drawing_log_odds_is_drawing_the_gaps():
    rng = np.random.default_rng(0)
    covariance, slopes = np.corrcoef(WINE[:, 5:9].T), rng.normal(size=(4, 3))
    seen = np.array([1.0, -0.5])
    gain = covariance[2:, :2] @ np.linalg.inv(covariance[:2, :2])
    gaps = rng.multivariate_normal(
        gain @ seen, covariance[2:, 2:] - gain @ covariance[:2, 2:], 10**5
    )
    expected = softmax(seen @ slopes[:2] + gaps @ slopes[2:], axis=1).mean(axis=0)
    rows = np.tile([*seen, np.nan, np.nan], (2000, 1))
    found = baselines._mean_over_gaps(rows, np.linalg.inv(covariance), slopes, np.zeros(3), rng)
    assert found.mean(axis=0) == approx(expected, abs=3e-3)


def test_a_table_of_frequencies_is_tuned_as_its_cases_are():
    rows, truth = np.array([[0.0], [0], [1], [1]]), np.array([0, 1, 0, 1])
    [found] = baselines.logistic(rows, truth, np.array([900.0, 100, 200, 800]), 2, [rows[1:3]])
    assert found[:, 1] == approx([0.1, 0.8], abs=0.01)


def test_lone_cases_absent_states_and_blank_columns_get_finite_answers():
    rows = np.c_[WINE[:, :2], ONES, ONES * np.nan]
    truth = np.r_[3, -1, CULTIVAR[2:]]
    [found] = baselines.logistic(rows, truth, ONES, 5, [np.r_[rows, np.full((1, 4), np.nan)]])
    assert found.min() > 0 and found.sum(axis=1) == approx(1)
