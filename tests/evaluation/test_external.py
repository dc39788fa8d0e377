"""Validating a stored model, and what a model knows of the table that it was fitted on."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

import bnkit
from bnkit import BnkitError
from bnkit.views import style
from tests.builders import TINY, parse

NETWORK = """
target: d
nodes:
  d: {states: [no, yes]}
  x: {score: {}, parents: [d]}
  sign: {states: [no, yes], parents: [d]}
"""
QUICK = {"replicates": 5, "hide": 0}


def site(n, seed, effect=2.0):
    rng = np.random.default_rng(seed)
    ill, words = rng.random(n) < 0.35, np.array(["no", "yes"])
    sign = rng.random(n) < 0.3 + 0.2 * ill
    x = rng.normal(10 + effect * ill, 1).round(2)
    ward = rng.choice(["east", "north", "west"], n)
    return pd.DataFrame({"d": words[1 * ill], "x": x, "sign": words[1 * sign], "ward": ward})


@pytest.fixture(scope="module")
def first():
    return site(400, 1)


@pytest.fixture(scope="module")
def model(first):
    return bnkit.fit(parse(NETWORK), first, replicates=5).network


def by_hand(model, cases, target, state):
    predicted, events = bnkit.predict(model, cases)[state], cases[target].astype(str) == state
    return {
        "auc": metrics.roc_auc_score(events, predicted),
        "brier": metrics.brier_score_loss(events, predicted),
        "sensitivity": metrics.recall_score(events, predicted >= 0.3),
        "ppv": metrics.precision_score(events, predicted >= 0.3),
        "observed_over_expected": events.sum() / predicted.sum(),
    }, metrics.log_loss(events, predicted)


@pytest.mark.filterwarnings("ignore::bnkit.errors.BnkitWarning")
def test_clevelands_model_scores_elsewhere_as_by_hand(reference):
    heart = pd.read_csv(reference / "data/files/diagnosis/heart_uci.csv")
    heart = heart.assign(
        num=np.where(heart["num"] > 0, "ill", "well"), chol=heart["chol"].replace(0, np.nan)
    )
    own, others = heart[heart["site"] == "cleveland"], heart[heart["site"] != "cleveland"]
    model = bnkit.fit(
        bnkit.draft(own, "num", ignore=["site"]), own, replicates=10, restarts=4
    ).network
    found = bnkit.validate(model, others, threshold=0.3, by="site").to_dict()
    assert len(found["by"]) == 3
    for cases, figures in [
        (others, found),
        *((c, found["by"][s]) for s, c in others.groupby("site")),
    ]:
        expected, loss = by_hand(model, cases, "num", "ill")
        assert {key: figures["outcomes"]["ill"][key] for key in expected} == approx(expected)
        assert figures["log_loss"] == approx(loss)
    assert {"ca", "thal"} <= set(found["shifted"])  # hardly recorded outside Cleveland


def test_a_model_that_fails_elsewhere_is_seen_to_fail(model, cli, tmp_path):
    reversed_site = site(400, 2, effect=-2)
    model.save(tmp_path / "m.yaml")
    reversed_site.to_csv(tmp_path / "b.csv", index=False)
    files = tmp_path / "m.yaml", tmp_path / "b.csv"
    found = json.loads(cli("validate", *files, "--threshold", 0.3, "--json").out)
    expected, _ = by_hand(model, reversed_site, "d", "yes")
    assert {key: found["outcomes"]["yes"][key] for key in expected} == approx(expected)
    assert found["auc_high"] < 0.3 and "worse than chance" in found["notes"][0]
    assert found["shifted"] == ["x"]
    for command in ("evaluate", "fit"):
        assert re.search("'validate'.*'update'.*--afresh", cli(command, *files).err)
        assert cli(command, *files, "--afresh", "--replicates", 0).status == 0
    assert cli("report", *files, "-o", tmp_path / "r.html").status == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<title>Validation of" in page and f"AUC is {expected['auc']:.3f}" in page
    items = [int(number) for number in re.findall(r"<h3>(\d+)\.", page)]
    assert items == list(range(2, 28)) and page.count("For the author") > 10


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "dta", "counts"])
def test_the_checksum_ignores_format_order_and_other_columns(model, first, suffix, tmp_path):
    cases, path = first.sample(frac=1, random_state=0)[["sign", "x", "d"]], tmp_path / f"c.{suffix}"
    weights = None
    if suffix == "counts":
        path, weights = cases.value_counts().reset_index(), "count"
    elif suffix == "dta":
        cases.astype({"x": "float32"}).to_stata(path, write_index=False)
    else:
        getattr(cases, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(path, index=False)
    assert bnkit.validate(model, path, weights=weights).apparent


def test_the_checksum_notices_a_cell_a_swap_and_a_repeat(model, first):
    swapped = first.copy()
    rows = [first["d"].eq("no").idxmax(), first["d"].eq("yes").idxmax()]
    swapped.loc[rows, "x"] = first.loc[rows[::-1], "x"].to_numpy()
    edited = first.assign(x=first["x"] + 0.01 * (first.index == 7))
    for cases in (swapped, edited, first[1:], pd.concat([first, first[:1]], ignore_index=True)):
        assert "these very cases" not in bnkit.validate(model, cases).flattery


def test_a_model_without_a_checksum_knows_its_table_too(model, first):
    old = model.with_fit(replace(model.fitted, origin=None))
    assert bnkit.validate(old, first).apparent and bnkit.validate(old, first).shifts is None
    with pytest.raises(BnkitError, match="not the 400 cases"):
        bnkit.evaluate(old, site(400, 2))


def test_only_what_moved_is_called_shifted(model):
    assert sum(bool(bnkit.validate(model, site(300, seed)).shifted) for seed in range(10, 30)) <= 2
    cases = site(300, 2)
    cases.loc[::2, "sign"] = None
    shifts = bnkit.validate(model, cases.assign(x=10.7 + (cases["x"] - 10.7) / 3)).shifts
    moved = shifts[shifts["shifted"]].set_index("finding")
    assert set(moved.index) == {"x", "sign"}
    assert moved.loc["sign", ["value", "fitted", "here"]].tolist() == ["not recorded", 0, 0.5]


def test_subgroups_are_their_own_validations_and_name_no_small_group(model):
    cases = site(300, 2)
    cases.loc[0, "ward"], cases.loc[1:9, "ward"] = "Zelda's room", None
    result = bnkit.validate(model, cases, by="ward")
    assert list(result.by) == ["east", "north", "west", "(not recorded) (with smaller groups)"]
    assert (
        result.by["east"].overall == bnkit.validate(model, cases[cases["ward"] == "east"]).overall
    )
    assert "Zelda" not in f"{result} {result.to_dict()}"
    with pytest.raises(BnkitError, match="no subgroups"):
        bnkit.validate(model, cases, by="x")


@pytest.mark.parametrize("rare", [["a"], [None, None], ["a", "a", "b", None], [*"aaabbb"]])
def test_no_small_group_is_left_over_when_those_shown_are_subtracted(model, rare):
    cases = site(300, 2)
    cases.loc[: len(rare) - 1, "ward"] = rare
    result = bnkit.validate(model, cases, by="ward")
    groups = result.by.values()
    assert min(own.cases for own in groups) >= 5
    assert sum(own.cases for own in groups) == result.cases
    assert any("pooled" in caution for caution in result.cautions())


def test_each_site_is_predicted_by_a_fit_to_the_others(first):
    result = bnkit.evaluate(parse(NETWORK), first, site="ward", threshold=0.2, **QUICK)
    held = first["ward"] == "north"
    model = bnkit.fit(parse(NETWORK), first[~held], replicates=5).network
    alone = bnkit.validate(model, first[held], threshold=0.2).to_frame()
    assert result.performance().by["north"].to_frame()["low"].tolist() == approx(
        alone["low"].tolist()
    )
    with pytest.raises(BnkitError, match="same ward"):
        bnkit.evaluate(parse(NETWORK), first[held], site="ward")


def test_the_sides_of_the_models_thresholds_are_counted(model):
    cases = site(500, 2)
    sides = bnkit.validate(model.with_thresholds("yes", rule_out=0.1, rule_in=0.8), cases).sides()
    predicted = bnkit.predict(model, cases)["yes"]
    expected = (
        (cases["d"] == "yes").groupby(np.digitize(predicted, [0.1, 0.8])).agg(["size", "mean"])
    )
    assert sides[["cases", "risk"]].to_numpy() == approx(expected.to_numpy())


def test_a_latent_target_is_validated_against_a_reference_standard():
    cases = bnkit.simulate(parse(TINY), 300)
    latent = parse(TINY.replace("states: [no, yes]", "latent: [no, yes]"))
    assert bnkit.validate(latent, cases).overall == bnkit.validate(parse(TINY), cases).overall


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.drop(columns="d"), "no column 'd'"),
        (lambda c: c[["d", "ward"]], "none of the model's findings"),
        (lambda c: c[c["d"] == "no"], "too few events.*every case is no"),
        (lambda c: c.assign(d=None), "too few events.*blank"),
        (lambda c: c.replace({"d": {"yes": "maybe"}}), "row .*'maybe'"),
        (lambda c: c.replace({"sign": {"yes": "faint"}}), "row .*'faint'"),
    ],
)
def test_what_cannot_be_validated_is_explained(model, change, message):
    with pytest.raises(BnkitError, match=message):
        bnkit.validate(model, change(site(100, 2)))


def test_an_absent_column_and_few_events_are_noted(model):
    notes = " ".join(bnkit.validate(model, site(20, 2).drop(columns="sign")).notes)
    assert "no column sign" in notes and "too few events" in notes
    with pytest.raises(BnkitError, match="threshold is 20"):
        bnkit.validate(model, site(20, 2), threshold=20)


@pytest.mark.parametrize("plot", ["roc", "calibration", "net_benefit"])
def test_curves_carry_the_models_doubts(model, first, plot):
    summary = replace(model.fitted.summary, notes=("It is shaky.",))
    shaky = model.with_fit(replace(model.fitted, summary=summary))
    for result in (
        bnkit.validate(shaky, site(200, 2)),
        bnkit.evaluate(shaky, first, folds=2, **QUICK),
    ):
        assert "It is shaky" in style.figure_of(getattr(bnkit.plots, plot), result).get_supxlabel()
