"""A parameter's interval reflects the rows that are behind it."""

import numpy as np
import pandas as pd
import pytest

import bnkit

STATES = ["no", "yes"]
FEVER = bnkit.Network([bnkit.Node("dx", STATES), bnkit.Node("fever", STATES, parents=["dx"])])


@pytest.mark.parametrize("taken", [0, 2])
def test_a_mean_that_no_case_informs_has_no_error(taken):
    rng = np.random.default_rng(0)
    cases = pd.DataFrame({"dx": ["yes"] * 50 + ["no"] * 250, "troponin": rng.normal(50, 5, 300)})
    network = bnkit.draft(cases, "dx")
    cases.loc[taken:49, "troponin"] = np.nan
    found = bnkit.fit(network, cases, replicates=0).parameters()
    means = found.query("parameter == 'mean'").set_index("given")[["se", "low", "high"]]
    assert means.loc["dx=yes"].isna().all()
    assert means.loc["dx=no", "se"] == pytest.approx(5 / 250**0.5, rel=0.15)


def test_a_chance_that_no_case_informs_has_the_priors_doubt():
    cases = pd.DataFrame({"dx": ["yes"] * 50 + ["no"] * 50, "fever": [None] * 50 + STATES * 25})
    found = bnkit.fit(FEVER, cases, prior=0, replicates=0).parameters()
    assert (found.query("given == 'dx=yes'").eval("high - low") > 0.8).all()


def survey(n: int, seed: int) -> pd.DataFrame:
    """The ill are one row in five, and one person in 201."""
    rng = np.random.default_rng(seed)
    ill = rng.random(n) < 0.2
    fever = rng.random(n) < np.where(ill, 0.7, 0.1)
    weights = np.where(ill, 1, 50) * rng.lognormal(0, 0.5, n)
    cases = pd.DataFrame({"dx": np.take(STATES, ill), "fever": np.take(STATES, fever)})
    fit = bnkit.fit(FEVER, cases.assign(w=weights), sampling_weights="w", replicates=0)
    return fit.parameters().query("parameter == 'yes'")


def test_a_surveys_intervals_agree_with_their_errors_and_cover():
    truth, found = [1 / 201, 0.1, 0.7], [survey(30_000, seed) for seed in range(40)]
    for each in found:
        assert np.allclose((each["high"] - each["low"]) / 3.29, each["se"], rtol=0.2)
    covered = np.mean([(each["low"] < truth) & (truth < each["high"]) for each in found], axis=0)
    assert covered.min() >= 0.8


def test_a_correlation_with_a_score_that_a_class_never_took_has_no_error():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(600, 1)) + rng.normal(0, 0.5, (600, 3))
    cases = pd.DataFrame(scores, columns=list("abc")).assign(dx=["yes"] * 200 + ["no"] * 400)
    network = bnkit.draft(cases, "dx")
    cases.loc[:199, "a"] = np.nan
    blank = bnkit.fit(network, cases, replicates=0).parameters().query("se.isna()")
    assert set(blank["given"]) == {"dx=yes"}
    expected = ["correlation of a and b", "correlation of a and c", "mean", "sd"]
    assert blank["parameter"].tolist() == expected
