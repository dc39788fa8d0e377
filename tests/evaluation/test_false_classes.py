"""Shapes, weights, codes and names that must neither invent classes nor discredit real ones."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import binomtest

import bnkit
from bnkit.errors import NetworkError
from bnkit.tables.patients import patients_of
from bnkit.tables.ratings import in_rating_order
from bnkit.tables.reading import read_table
from tests.builders import parse
from tests.learning.test_parameters import SENSITIVITIES, four_tests, results

QUICK = {"restarts": 4, "bootstrap": 0}
LIKERT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
SHAPES = {
    "heavy": lambda rng, shift: shift + rng.standard_t(3, (400, 4)),
    "skewed": lambda rng, shift: np.exp(0.6 * (shift + rng.normal(size=(400, 4)))),
    "floored": lambda rng, shift: np.maximum(4 * (shift + rng.normal(size=(400, 4))) - 2, 0),
    "counts": lambda rng, shift: (2 * (shift + rng.normal(size=(400, 4)))).round().clip(0, 9),
}


def scores(shape, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    shift = 2.5 * (n_classes - 1) * (rng.random((400, 1)) < 0.4)
    return pd.DataFrame(SHAPES[shape](rng, shift).round(1), columns=list("abcd"))


def items(n, seed=0):
    rng = np.random.default_rng(seed)
    ill = rng.random(n) < 0.5
    found = rng.random((n, 6)) < np.where(ill[:, None], 0.9, 0.1)
    return pd.DataFrame(found * 1, columns=list("abcdef")), ill


@pytest.mark.parametrize("n_classes", [1, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_true_count_is_kept_whatever_the_shape(shape, n_classes):
    assert bnkit.classes(scores(shape, n_classes), most=3, **QUICK).recommended == n_classes


def test_a_floor_is_no_class_among_correlated_scores():
    assert bnkit.classes(scores("floored", 1), most=2, correlated=True, **QUICK).recommended == 1


@pytest.mark.parametrize("shape", ["floored", "counts"])
def test_examine_accepts_true_classes_with_a_floor(shape):
    cases = scores(shape, 2)
    found = bnkit.classes(cases, most=2, **QUICK)
    assert "a, uncensored mean" in str(found)
    assert bnkit.examine(found.network(2), cases, bootstrap=0).suggestions == []


def test_examine_sees_that_classes_are_heavy_tails():
    cases = scores("heavy", 1)
    model = bnkit.classes(cases, most=2, **QUICK).network(2)
    edits = " ".join(bnkit.examine(model, cases, bootstrap=0).suggestions)
    assert "Try 'latent: 1' for class: one population with" in edits


def test_the_bootstrap_rounds_its_samples_as_the_cases_are():
    found = bnkit.classes(scores("counts", 2), most=2, **QUICK)
    sample = next(found.study.samples(found.counts[1].fit, np.random.default_rng(0)))
    real, drawn = (np.unique(s.scores["a"], axis=0) for s in (found.study.evidence, sample))
    assert len(real) == 10
    assert drawn[:10] == approx(real)


def test_unequal_weights_add_neither_classes_nor_arcs():
    cases, _ = items(1000)
    weights = np.exp(np.random.default_rng(1).normal(0, 1.6, 1000))
    found = bnkit.classes(cases, most=3, sampling_weights=weights, **QUICK)
    assert found.recommended == 2
    assert f"count {weights.sum() ** 2 / (weights**2).sum():.0f} cases" in found.recommendation
    assert bnkit.examine(found.network(), cases, sampling_weights=weights).suggestions == []


@pytest.mark.parametrize(
    "classes", ["no, yes", "present, absent", "diseased, healthy", "tb, no tb"]
)
@pytest.mark.parametrize("states", ["neg, pos", "pos, neg"])
def test_the_ill_class_is_the_one_that_tests_positive(classes, states):
    fit = bnkit.fit(four_tests(f"latent: [{classes}]", states), results(3000, 0), replicates=0)
    found = fit.parameters().query("parameter == 'sensitivity'")
    assert found["estimate"].tolist() == approx(SENSITIVITIES, abs=0.04)
    assert set(found["given"]) < {f"status={n}" for n in ("yes", "present", "diseased", "tb")}


def test_names_that_may_be_swapped_give_no_accuracy():
    cases = results(300, 0).replace({"pos": "red", "neg": "blue"})
    fit = bnkit.fit(four_tests("latent: [no, yes]", "red, blue"), cases, replicates=0)
    assert "sensitivity" not in set(fit.parameters()["parameter"])
    assert "Give it an anchor" in str(fit)


def test_relate_leaves_codes_out_and_gives_no_events_an_interval():
    cases, ill = items(600)
    model, rng = bnkit.classes(cases, most=2, **QUICK).network(), np.random.default_rng(0)
    coded = cases.index % 20 == 0
    cases["school"] = np.where(coded, 9, rng.integers(1, 5, 600))
    cases["age"] = np.where(coded, 999, rng.integers(20, 80, 600))
    found, told = (
        bnkit.relate(model, cases, None, "school", "age", missing=m) for m in ((), [9, 999])
    )
    pd.testing.assert_frame_equal(found.to_frame(), told.to_frame())
    assert "In school, 9 is taken to mean not measured." in found.notes
    cases["died"] = ill & (cases[list("abcdef")].sum(axis=1) == 6)
    none = bnkit.relate(model, cases, outcomes="died", level=0.95).to_frame().iloc[0]
    exact = binomtest(0, int((~ill).sum())).proportion_ci().high
    assert (none["low"], none["high"]) == approx((0, exact), abs=0.003)


@pytest.mark.parametrize(
    "scale",
    [
        LIKERT,
        ["Disagree strongly", "Disagree a little", "Neither agree nor disagree", "Agree", "other"],
        ["Very dissatisfied", "Somewhat dissatisfied", "Somewhat satisfied", "Very satisfied"],
        ["never", "rarely", "sometimes", "often", "always", "Don't know"],
        ["Not at all", "Several days", "More than half the days", "Nearly every day"],
        ["poor", "fair", "good", "very_good", "excellent"],
        ["none", "mild", "moderate", "severe"],
    ],
)
def test_rating_scales_are_put_in_order(scale):
    assert in_rating_order(sorted(scale)) == scale
    assert in_rating_order([*scale, "green"]) is None


def test_worded_answers_rise_and_an_alphabetical_ordinal_is_refused():
    rng = np.random.default_rng(0)
    answers = rng.binomial(4, rng.choice([0.25, 0.75], (300, 1)), (300, 4))
    cases = pd.DataFrame(np.array(LIKERT)[answers], columns=list("abcd"))
    assert list(bnkit.classes(cases, most=2, **QUICK).network(2).states("a")) == LIKERT
    text = "nodes:\n  g: {states: [x, y]}\n  a: {states: [%s], parents: [g], ordinal: {}}"
    cases["g"] = np.where(answers[:, 0] > 2, "y", "x")
    with pytest.raises(NetworkError, match=", ".join(LIKERT)):
        bnkit.fit(parse(text % ", ".join(sorted(LIKERT))), cases)
    fit = bnkit.fit(parse(text % ", ".join(LIKERT)), cases, prior=0, replicates=0)
    assert "on its way to 0 or infinity" in " ".join(fit.notes)


def test_identifiers_that_restart_at_each_site_are_different_people():
    rng, (cases, _) = np.random.default_rng(0), items(300)
    cases = cases.assign(id=np.tile(np.arange(1, 101), 3), site=np.repeat(list("ABC"), 100))
    assert bnkit.classes(cases, list("abcdef"), most=1).study.cases == 300
    sexes = cases.assign(sex=rng.choice(["F", "M"], 300))
    assert patients_of(read_table(sexes.sample(frac=1, random_state=0))) is None
    assert patients_of(read_table(pd.concat([sexes, sexes]))).codes.max() == 299
    assert not patients_of(read_table(sexes.drop(columns="site"))).certain
    travellers = cases.assign(sex=np.tile(rng.choice(["F", "M"], 100), 3))
    assert "100 cases" in (text := str(bnkit.classes(travellers, list("abcdef"), most=1)))
    assert "give it as 'patient'" in text


@pytest.mark.parametrize("prior", [0, 1])
@pytest.mark.parametrize("lone", [1, 2])
@pytest.mark.parametrize("above", ["kind", "both"])
def test_a_latent_class_of_one_or_two_leaves_no_score_in_the_model(above, lone, prior):
    values = np.random.default_rng(0).normal(50, 1, (40, 2))
    values[:lone] = np.array([[57.31, 43.77], [57.52, 43.41]])[:lone]
    plain = "{axis: raw, tails: normal}"
    text = "nodes:\n  kind: {latent: 2}\n"
    text += f"  both: {{correlated: {plain}, parents: [kind]}}\n" * (above == "both")
    form = f", normal: {plain}" * (above == "kind")
    text += "".join(
        f"  {n}: {{score: {{range: [0, 99]}}, parents: [{above}]{form}}}\n" for n in "ab"
    )
    fit = bnkit.fit(
        parse(text), pd.DataFrame(values, columns=["a", "b"]), prior=prior, replicates=5
    )
    model, a = fit.network, fit.network.number("a")
    assert model.family_of[a].in_units(a, model.points)[0] == approx(50, abs=2)
    assert "To keep them private" in str(fit)
    assert len(fit.parameters())
