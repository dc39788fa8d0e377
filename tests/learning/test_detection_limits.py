"""Simulated laboratory values at their limits, and plain normal ones, against the true risk."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit, logit

import bnkit


def cohort(n, seed, correlation=0.0):
    rng = np.random.default_rng(seed)
    ill = rng.random(n) < 0.2
    noise = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n)
    return pd.DataFrame(
        {
            "dx": np.where(ill, "yes", "no"),
            "hb": (14 - 2 * ill + 1.2 * noise[:, 0]).round(2),
            "crp": np.exp(1 + 1.5 * ill + 0.9 * noise[:, 1]).round(2),
        }
    )


def true_risk(hb, crp, correlation=0.0):
    scores, shifts = np.array([(hb - 14) / 1.2, (np.log(crp) - 1) / 0.9]), np.array([-5, 5]) / 3
    slopes = np.linalg.solve([[1, correlation], [correlation, 1]], shifts)
    return expit(logit(0.2) + (scores - shifts / 2) @ slopes)


def risk(cases, **findings):
    model = bnkit.fit(bnkit.draft(cases, "dx"), cases, replicates=0).network
    return bnkit.diagnose(model, findings)["dx"]["yes"]


@pytest.mark.parametrize("correlation", [0, -0.6])
@pytest.mark.parametrize("seed", range(2))
def test_bounds_do_not_make_a_draft_discount_its_scores(correlation, seed):
    cases = cohort(8000, seed, correlation)
    crp = cases["crp"]
    cases["crp"] = crp.astype(str).mask(crp < 5, "<5").mask(crp > 30, ">30")
    assert risk(cases, hb=12, crp=12) == approx(true_risk(12, 12, correlation), abs=0.07)


def test_half_the_limit_stands_for_anything_under_it():
    cases = cohort(8000, 0)
    cases["crp"] = cases["crp"].mask(cases["crp"] < 3, 1.5)
    for crp in (5, 10, 40):
        assert risk(cases, hb=13, crp=crp) == approx(true_risk(13, crp), abs=0.04)


@pytest.mark.parametrize("seed", range(8))
def test_many_normal_cases_get_no_heavy_tails(seed):
    network = bnkit.draft(cohort(2000, seed, -0.6), "dx")
    assert network["scores"].options["tails"] == "normal"
