import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.datasets import load_wine

import bnkit
from bnkit import BnkitError
from bnkit.evaluation import cross_validation
from tests.builders import TINY, parse, scored, two_populations

QUICK = {"replicates": 5, "restarts": 4}


@pytest.fixture(scope="module")
def cases():
    cases = two_populations(200)
    cases.loc[::9, "time"] = np.nan
    return cases


@pytest.fixture(scope="module")
def result(cases):
    return bnkit.evaluate(
        {"graded": scored(), "optimal": scored("{cuts: optimal}")}, cases, **QUICK
    )


def test_each_fold_is_predicted_by_a_fit_that_never_saw_it(result, cases):
    for name, network in [("graded", scored()), ("optimal", scored("{cuts: optimal}"))]:
        for fold in range(5):
            held = result.folds == fold
            model = bnkit.fit(network, cases[~held], **QUICK).network
            expected = bnkit.predict(model, cases[held]).iloc[:, :2].to_numpy()
            assert result.predictions[name, 0][held] == approx(expected)
            assert np.bincount(result.truth[held]).tolist() == [20, 20]


def test_figures_match_scikit_learn(result):
    truth, slow = result.truth, result.predictions["graded", 0][:, 1]
    scores, [outcome] = result.scores(), result.by_outcome().to_dict("records")
    assert scores["log_loss"] == approx(metrics.log_loss(truth, slow))
    assert scores["brier"] == approx(metrics.brier_score_loss(truth, slow))
    assert scores["auc"] == approx(metrics.roc_auc_score(truth, slow.round(12)))  # true ties
    assert outcome["outcome"] == "slow"
    assert outcome["sensitivity"] == approx(metrics.recall_score(truth, slow > 0.5))
    assert outcome["specificity"] == approx(metrics.recall_score(truth, slow > 0.5, pos_label=0))
    assert outcome["ppv"] == approx(metrics.precision_score(truth, slow > 0.5))
    assert outcome["npv"] == approx(metrics.precision_score(truth, slow > 0.5, pos_label=0))
    assert (result.confusion() == metrics.confusion_matrix(truth, slow > 0.5)).all(axis=None)
    table = result.calibration()
    assert table["observed"] @ table["cases"] == approx(truth.sum())
    assert scores["log_loss"] < result.scores(hidden=0.5)["log_loss"] < np.log(2)


def test_a_frequency_table_scores_like_its_cases():
    cases = bnkit.simulate(parse(TINY), 1000)
    whole = bnkit.evaluate(parse(TINY), cases, **QUICK)
    counted = bnkit.evaluate(
        parse(TINY), cases.value_counts().reset_index(), weights="count", **QUICK
    )
    assert counted.scores()["log_loss"] == approx(whole.scores()["log_loss"], abs=0.01)


def test_a_patients_rows_stay_together(cases):
    visits = cases.assign(who=np.arange(200) // 4)
    result = bnkit.evaluate(scored(), visits, patient="who", **QUICK)
    assert pd.Series(result.folds).groupby(visits["who"]).nunique().max() == 1


def test_groups_are_evaluated_and_unlabelled_rows_only_train(examples):
    cases = pd.read_csv(examples / "ld_adhd_cases.csv")
    cases.loc[:19, "diagnosis"] = None
    result = bnkit.evaluate(examples / "ld_adhd.yaml", cases, folds=2, **QUICK)
    counts = result.by_outcome().set_index("outcome")["cases"]
    assert len(result.truth) == 200
    assert counts["any ADHD"] == counts["ADHD"] + counts["LD/ADHD"]
    assert "any ADHD" in str(result)


def test_a_draft_is_drafted_again_in_each_fold_and_rivals_logistic_regression(monkeypatch):
    cases, sizes, redraft = load_wine(as_frame=True).frame, [], cross_validation.redraft
    monkeypatch.setattr(
        cross_validation, "redraft", lambda n, r, s: sizes.append(len(r)) or redraft(n, r, s)
    )
    result = bnkit.evaluate(bnkit.draft(cases, "target"), cases, replicates=20)
    assert len(sizes) == 5 and max(sizes) < 145
    assert result.scores()["log_loss"] < 0.12
    assert result.scores(hidden=0.5)["gap_to_logistic"] < 0


def test_bad_requests_are_explained(cases):
    with pytest.raises(BnkitError, match="too few labelled cases"):
        bnkit.evaluate(scored(), cases, folds=150)
    with pytest.raises(BnkitError, match="at least two states"):
        bnkit.evaluate(scored(), cases[:50])
    with pytest.raises(BnkitError, match="same target"):
        bnkit.evaluate([scored(), parse(TINY)], cases)


@pytest.mark.parametrize("states", [["no", "yes"], ["yes", "no"]])
def test_a_threshold_is_printed_for_the_disease_whichever_state_comes_first(states):
    ill = states.index("yes")
    rows = {"yes": [0.2, 0.8], "no": [0.9, 0.1]}
    network = parse(
        f"""
        target: ill
        nodes:
          ill: {{states: {states}, table: {[0.1, 0.9] if ill == 0 else [0.9, 0.1]}}}
          test: {{states: [neg, pos], parents: [ill], table: {rows}}}
        """
    )
    cases = pd.DataFrame({"ill": ["no", "no", "yes", "yes"], "test": ["neg", "pos"] * 2})
    result = bnkit.validate(network, cases, threshold=0.2, weights=[81, 9, 2, 8])
    assert result.main_outcomes == ["yes"]
    assert [list(grid.header) for grid in result.outcome_grids()] == [["", "yes"]]
    called = {row[0]: row[1 + ill] for row in result.confusion_grid().rows}
    assert called == {"no": 9, "yes": 8}  # although nobody's likeliest state is yes
