import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import entropy

import bnkit
from bnkit.evaluation.study import Study
from tests.builders import latent_classes
from tests.learning.test_parameters import four_tests, results

ITEMS = {f"x{i}": [0, 1] for i in range(6)}


def three_classes(n=500, seed=0):
    rng = np.random.default_rng(seed)
    chances = np.array([[0.1] * 6, [0.9] * 3 + [0.1] * 3, [0.9] * 6])[rng.integers(3, size=n)]
    return pd.DataFrame((rng.random((n, 6)) < chances).astype(int), columns=list(ITEMS))


def test_a_planted_dependence_between_scores_is_the_top_residual(simulation, examples):
    cases = simulation.cohort(220, 3)
    noise = np.random.default_rng(0).integers(-2, 3, 220)
    cases["sequencing"] = (cases["trail_a_time"] // 4 + noise).clip(0, 30)
    model = bnkit.fit(examples / "ld_adhd.yaml", cases, replicates=0).network
    found = bnkit.examine(model, cases, bootstrap=0)
    assert found.residuals.iloc[0, :2].tolist() == ["trail_a_time", "sequencing"]
    assert "Put both under one 'correlated:' domain" in found.suggestions[0]


def test_a_copied_item_is_the_top_residual():
    cases = three_classes()
    cases["x5"] = cases["x5"].where(np.arange(500) % 2 == 0, cases["x0"])
    model = bnkit.fit(latent_classes(ITEMS, 3), cases, replicates=0).network
    top = bnkit.examine(model, cases, bootstrap=0).residuals.iloc[0]
    assert (top["first"], top["second"]) == ("x0", "x5")


def test_class_counts_point_to_the_true_one():
    cases = three_classes()
    for classes, edits in [(2, ["latent: 3"]), (3, []), (4, ["latent: 3"])]:
        fit = bnkit.fit(latent_classes(ITEMS, classes), cases, replicates=0)
        found = bnkit.examine(fit.network, cases, bootstrap=0)
        assert found.class_counts.set_index("classes")["bic"][classes] == approx(fit.bic, abs=0.05)
        assert [edit.split("'")[1] for edit in found.suggestions if edit.startswith("Try")] == edits


def test_the_bootstrap_finds_real_classes_and_seldom_others():
    real, surplus = [], []
    for seed in range(20):
        cases = three_classes(300, seed)
        model = bnkit.fit(latent_classes(ITEMS, 3), cases, restarts=5, replicates=0).network
        p = bnkit.examine(model, cases, bootstrap=19).class_counts["p"]
        real.append(p[1])
        surplus.append(p[2])
    assert real == [0.05] * 20
    assert np.count_nonzero(np.array(surplus) <= 0.05) <= 3
    assert 0.35 < np.mean(surplus) < 0.7


@pytest.mark.parametrize(("df", "zeros"), [(1, 0.5), (2, 0), (30, 0)])
def test_stopping_a_bootstrap_early_adds_no_false_alarms(df, zeros):
    rng, study = np.random.default_rng(0), Study(None, bootstrap=39)
    gains = rng.chisquare(df, (1500, 40)) / 2 * (rng.random((1500, 40)) >= zeros)
    alarms = np.array([study.p_value(real, iter(rest)) <= 0.05 for real, *rest in gains])
    in_full = (gains[:, 1:] >= gains[:, :1]).sum(axis=1) <= 1
    assert (alarms >= in_full).all() and (alarms > in_full).mean() < 0.003


def test_sizes_and_entropy_come_from_the_cases_posteriors():
    cases = three_classes(120)
    model = bnkit.fit(latent_classes(ITEMS, 3), cases, replicates=0).network
    posteriors = np.array(
        [[*bnkit.diagnose(model, case)["kind"].values()] for _, case in cases.iterrows()]
    )
    profile = bnkit.examine(model, cases, bootstrap=0).profiles["kind"]
    assert list(profile.sizes.values()) == approx(posteriors.mean(axis=0))
    assert profile.entropy == approx(1 - entropy(posteriors, base=3, axis=1).mean())
    assert profile.chances["x0"].to_numpy() == approx(model.table("x0"))


def test_a_misfit_is_reported_with_the_arc_that_mends_it(reference):
    cases, tests = reference / "data/files/lca/hivtests.csv", {f"V{i}": (0, 1) for i in range(1, 5)}
    found = bnkit.examine(bnkit.fit(latent_classes(tests, 2), cases, replicates=0).network, cases)
    assert found.absolute_fit[:2] == approx((16.2, 6), abs=0.05)
    [edit] = found.suggestions
    assert "does not fit" in edit
    assert "Add V2 to the parents of V3" in edit
    assert "3 are not identified" in found.reasons[-1]


def test_a_true_model_seldom_fails_the_test_of_absolute_fit():
    for n, how in (600, "by the chi-squared law"), (150, "by the bootstrap"):
        tests = [
            bnkit.classes(three_classes(n, seed), most=3, restarts=3, bootstrap=19 * (n < 300))
            .counts[-1]
            .absolute
            for seed in range(6 if n < 300 else 30)
        ]
        assert {test.how for test in tests} == {how}
        assert 0.2 < np.mean([test.p for test in tests]) < 0.8


def test_arcs_that_fit_equally_well_are_all_named():
    cases = results(1500, 0)
    cases["b"] = cases["b"].where(cases.index % 2 == 0, cases["a"])
    model = bnkit.fit(four_tests(), cases, restarts=5, replicates=0).network
    edit = bnkit.examine(model, cases, bootstrap=0).suggestions[0]
    assert ("of b: " in edit and "c and d" in edit) or ("of d: " in edit and "a and b" in edit)
