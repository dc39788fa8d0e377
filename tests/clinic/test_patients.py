"""A patient is one patient, however many rows they have. All tables are simulated."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnkit
from bnkit import BnkitError
from bnkit.tables.identifiers import is_identifier
from bnkit.tables.patients import patients_of
from bnkit.tables.reading import read_table
from tests.builders import parse

pytestmark = pytest.mark.filterwarnings("ignore::bnkit.errors.BnkitWarning")

WRITTEN = """
target: dx
nodes:
  dx: {states: [ill, well]}
  crp: {score: {}, parents: [dx]}
  sex: {states: [female, male], parents: [dx]}
"""


@pytest.fixture
def wide(table, ill, rng):
    crp, sex = rng.normal(20 + 15 * ill, 6).round(1), rng.choice(["female", "male"], 300)
    return table(record_id=np.arange(300) + 1, crp=crp, sex=sex)


def by_form(wide, mark="redcap_event_name"):
    """One row for each of a patient's three forms."""
    forms = [wide[["record_id", name]].assign(**{mark: name}) for name in ("sex", "crp", "dx")]
    rows = pd.concat(forms).sort_values("record_id", kind="stable").reset_index(drop=True)
    return rows[["record_id", mark, "sex", "crp", "dx"]]


@pytest.mark.parametrize("mark", ["redcap_event_name", "redcap_repeat_instrument", "form"])
def test_a_patients_forms_give_the_model_of_one_row_each(wide, chance, mark):
    findings = {"crp": 38}, {"crp": 15, "sex": "male"}
    for options in ({}, {"network": WRITTEN}):
        expected = chance(wide, *findings, **options)
        assert chance(by_form(wide, mark), *findings, **options) == approx(expected, abs=0.01)
        assert expected[0] > 0.9


def test_forms_are_merged_to_evaluate_and_to_predict(wide):
    network, rows = parse(WRITTEN), by_form(wide)
    one, three = (bnkit.evaluate(network, t, replicates=0, hide=0) for t in (wide, rows))
    assert three.to_frame()["auc"].iloc[0] == approx(one.to_frame()["auc"].iloc[0], abs=0.01)
    model = bnkit.fit(network, rows, replicates=0).network
    expected = bnkit.predict(model, wide)["ill"].to_numpy().repeat(3)
    assert bnkit.predict(model, rows.drop(columns="dx"))["ill"].to_numpy() == approx(expected)
    assert bnkit.predict(model, rows[:3])["ill"].to_numpy() == approx(expected[:3])


def test_forms_are_merged_within_each_event(wide):
    later = wide.assign(crp=wide["crp"] + 1)
    events = [by_form(each, "redcap_repeat_instrument") for each in (wide, later)]
    rows = pd.concat(events, keys=["first", "second"], names=["redcap_event_name"]).reset_index(0)
    rows = rows[["record_id", *rows.columns.drop("record_id")]]
    fits = [bnkit.fit(parse(WRITTEN), t, replicates=0) for t in (rows, pd.concat([wide, later]))]
    assert fits[0].log_likelihood == approx(fits[1].log_likelihood)


def test_forms_that_cannot_be_merged_stop(wide):
    rows = by_form(wide)
    again = pd.concat([rows, rows[rows["crp"].notna()].assign(crp=1.5)], ignore_index=True)
    for cases, reason in ((again, "row 1: .*several values of crp"), (rows.iloc[:, 2:], "links")):
        with pytest.raises(BnkitError, match=reason):
            bnkit.draft(cases, "dx")
        for command in (bnkit.fit, bnkit.evaluate):
            with pytest.raises(BnkitError, match=reason):
                command(parse(WRITTEN), cases)


@pytest.mark.parametrize("named", ["{}", "P{:03}", "P{:03}-{}", "{}_v{}"])
def test_repeated_samples_count_as_one_patient(wide, ill, chance, named):
    cases = wide.loc[wide.index.repeat(np.where(ill, 5, 1))].reset_index(drop=True)
    visits = cases.groupby("record_id").cumcount() + 1
    cases["sample"] = list(map(named.format, cases.pop("record_id"), visits))
    assert chance(cases, {}) == approx([ill.mean()], abs=0.015)
    fits = [bnkit.fit(parse(WRITTEN), each) for each in (wide, cases)]
    assert fits[1].rows == 300
    one, several = (fit.to_frame().iloc[0] for fit in fits)
    assert several["probability"] == approx(one["probability"])
    assert several["high"] - several["low"] == approx(one["high"] - one["low"], rel=0.25)
    estimator = bnkit.NetworkClassifier(replicates=0).fit(cases.drop(columns="dx"), cases["dx"])
    assert estimator.network_.fitted.summary.rows == 300


def test_sampling_weights_are_shared_too(wide, rng):
    wide["w"] = rng.uniform(1, 3, 300)
    network = parse("nodes:\n  dx: {states: [ill, well]}")
    fits = [
        bnkit.fit(network, cases, sampling_weights="w", replicates=3000).to_frame().iloc[0]
        for cases in (wide, pd.concat([wide] * 6))
    ]
    assert list(fits[1].iloc[3:]) == approx(list(fits[0].iloc[3:]), abs=0.005)


def test_a_doctors_patients_are_not_one_patient(wide, rng):
    wide["doctor id"] = rng.integers(30, size=300)
    assert bnkit.fit(parse(WRITTEN), wide.drop(columns="record_id"), replicates=0).rows == 300
    twice = pd.concat([wide, wide]).assign(line=range(600))
    assert bnkit.fit(parse(WRITTEN), twice, replicates=0, patient="line").rows == 600


@pytest.mark.parametrize("kinds", [5, 12])
def test_subtypes_of_the_diagnosis_are_not_patients(wide, rng, kinds):
    wide["subtype"] = wide["dx"] + rng.choice(list("abcdefghijkl")[:kinds], 300)
    cases = wide.drop(columns="record_id").sort_values("subtype")
    assert bnkit.fit(parse(WRITTEN), cases, replicates=0).rows == 300


def test_a_long_file_is_merged_across_its_blocks(wide, tmp_path):
    model = bnkit.fit(parse(WRITTEN), wide, replicates=0).network
    many = pd.concat([wide] * 112).assign(record_id=range(33_600))
    by_form(many).to_csv(tmp_path / "d.csv", index=False)
    assert bnkit.fit(parse(WRITTEN), tmp_path / "d.csv", replicates=0).rows == 33_600
    found = bnkit.predict(model, tmp_path / "d.csv")["ill"].to_numpy()
    assert np.allclose(found, bnkit.predict(model, many)["ill"].to_numpy().repeat(3))


def test_one_patients_visits_leave_no_value_in_the_model(wide, tmp_path):
    wide.loc[0, "crp"] = 187.3
    cases = pd.concat([wide, *[wide[:1]] * 5])
    bnkit.fit(bnkit.draft(cases, "dx"), cases, replicates=0).network.save(tmp_path / "m.yaml")
    numbers = np.array(re.findall(r"\d+\.\d+", (tmp_path / "m.yaml").read_text()), float)
    assert not np.isclose(numbers, 187.3, rtol=1e-3).any()
    assert not np.isclose(numbers, np.log(187.3), rtol=2e-4).any()


def test_evaluate_finds_the_patient_in_a_samples_name(rng):
    who = np.arange(60).repeat(5)
    cases = pd.DataFrame(rng.normal(size=(60, 8))[who] + rng.normal(0, 0.05, (300, 8)))
    cases = cases.add_prefix("x").assign(dx=rng.choice(["ill", "well"], 60)[who])
    cases["sample"] = [f"P{patient:03}-{row % 5 + 1}" for row, patient in enumerate(who)]
    found = bnkit.evaluate(bnkit.draft(cases, "dx"), cases, replicates=0, restarts=2, hide=0)
    assert (found.folds.reshape(60, 5) == found.folds[::5, None]).all()


def test_serial_numbers_and_dates_are_no_samples():
    days = pd.date_range("2020-01-01", periods=200, freq="3D").strftime("%Y-%m-%d")
    cases = pd.DataFrame({"id": [f"S24-{n:03}" for n in range(200)], "seen": days})
    assert patients_of(read_table(cases)) is None


@pytest.mark.parametrize("seed", range(5))
def test_record_numbers_are_known_by_what_they_hold(seed):
    rng = np.random.default_rng(seed)
    numbers = {
        "URN": rng.choice(200_000, 300, replace=False) + 300_000,
        "Accession": 240_000 + rng.integers(1, 90, 300).cumsum(),
        "UHID": rng.choice(10**6, 300, replace=False),
        "HN": rng.integers(0, 9000, 300) + rng.choice([110_000, 560_000], 300),
    }
    measures = {
        "volume": rng.normal(600_000, 60_000, 300).round(),
        "platelets": rng.lognormal(12.5, 0.3, 300).round(),
        "rounded": rng.integers(150, 450, 300) * 1000,
        "cells (/µL)": rng.integers(150_000, 450_000, 300),
        "load": rng.lognormal(11, 2, 300).round(),
    }
    table = read_table(pd.DataFrame(numbers | measures))
    assert [name for name in table.columns if is_identifier(table, name)] == list(numbers)


def test_the_classifier_sets_record_numbers_aside(wide, rng):
    findings = wide[["crp"]].assign(URN=rng.choice(200_000, 300, replace=False) + 300_000)
    assert "URN" not in bnkit.NetworkClassifier(replicates=0).fit(findings, wide["dx"]).network_


@pytest.mark.parametrize(
    "groups",
    [
        ["January", "February", "March", "April", "May", "June", "July", "August", "September"],
        ["Ash", "Beech", "Cedar", "Elm", "Fir", "Larch", "Oak", "Pine", "Yew"],
        range(1, 10),
    ],
)
def test_months_wards_and_batches_in_blocks_are_not_patients(groups):
    rng = np.random.default_rng(0)
    ill = rng.random(108) < 0.4
    cases = pd.DataFrame({"dx": ill, "when": np.repeat(groups, 12), "x": rng.normal(ill).round(2)})
    cases["year"] = np.repeat([2011, 2012, 2013], 36)
    assert bnkit.fit(bnkit.draft(cases, "dx"), cases, replicates=0).rows == 108
