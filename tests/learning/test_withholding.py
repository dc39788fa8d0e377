"""No score of a class of one can be read, or worked back, from a model."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnkit
from bnkit.learning import partitions
from tests.builders import parse

pytestmark = pytest.mark.filterwarnings("ignore::bnkit.errors.BnkitWarning")

PLAIN = "{axis: raw, tails: normal}"
DOMAINS = pytest.mark.parametrize("above", ["kind", "both"])


def network(above, kind="latent: 2"):
    text = f"nodes:\n  kind: {{{kind}}}\n"
    text += f"  both: {{correlated: {PLAIN}, parents: [kind]}}\n" * (above == "both")
    form = f", normal: {PLAIN}" * (above == "kind")
    scores = (f"  {n}: {{score: {{range: [0, 99]}}, parents: [{above}]{form}}}\n" for n in "ab")
    return parse(text + "".join(scores))


def cohort(*lone, seed=0):
    values = np.random.default_rng(seed).normal(50, 1, (40, 2))
    values[: len(lone)] = np.reshape(lone, (-1, 2))
    return pd.DataFrame(values, columns=["a", "b"])


def means(model):
    return model.family_of[a := model.number("a")].in_units(a, model.points)[0]


@DOMAINS
def test_a_lone_score_cannot_be_worked_back_from_an_axis(above, tmp_path):
    found = []
    for value in (62.0, 63.0):
        cases = cohort((value, 38))
        fit = bnkit.fit(network(above), cases, replicates=3)
        fit.network.save(tmp_path / f"{value}.yaml")
        model = bnkit.load(tmp_path / f"{value}.yaml")
        worked_back = 40 * model.scales["a"].axis.power.centre - 39 * means(model)[0, 0]
        assert worked_back == approx(50, abs=1)
        assert means(model) == approx(means(fit.optimum.model))
        given = {"a": 51, "b": 49.5}
        before, after = (
            bnkit.diagnose(m, given, target="kind") for m in (fit.optimum.model, model)
        )
        assert after["kind"] == approx(before["kind"])
        assert len(bnkit.parameters(model, cases))  # which checks the log-likelihood
        found.append(model.points[0, model.structure.n_cells :])
    assert found[0] == approx(found[1], abs=0.01)


@DOMAINS
def test_nor_can_that_of_a_recorded_class(above):
    kinds = ["rare"] + ["usual"] * 39
    fits = [
        bnkit.fit(network(above, "states: [usual, rare]"), cases.assign(kind=kinds), replicates=0)
        for cases in (cohort((50.1, 50)), cohort((50.9, 50)))
    ]
    first, second = (fit.network.scales["a"].axis.power.centre for fit in fits)
    assert first == second == approx(cohort()["a"][1:].mean())


@DOMAINS
def test_updates_withhold_too_however_many_there_are(above):
    model = bnkit.fit(network(above), cohort((62, 38)), replicates=3).network
    for seed in range(1, 5):
        fit = bnkit.update(model, cohort((62, 38), seed=seed)[:2], anyway=True)
        model = fit.network
        assert means(model)[0] == approx(means(model)[0, 0])
        assert sum("To keep them private" in note for note in fit.notes) == 1


@DOMAINS
def test_one_new_patient_joins_a_large_class(above):
    many = cohort(*np.random.default_rng(0).normal([62, 38], 1, (15, 2)))
    model = bnkit.fit(network(above), many, replicates=0).network
    fit = bnkit.update(model, cohort((63, 38), seed=1), anyway=True)
    assert means(model).max() < means(fit.network).max() < 63
    assert "To keep them private" not in str(fit)


@pytest.mark.parametrize("kind", ["latent: 2", "states: [usual, rare]"])
def test_a_fit_on_partitions_withholds_as_one_here(kind, monkeypatch):
    distributed, frames = map(pytest.importorskip, ("distributed", "dask.dataframe"))
    monkeypatch.setattr(partitions, "GATHERED_ROWS", 39)
    # A pilot of so small a table holds each row many times, and would show no class to be small.
    monkeypatch.setattr(import_module("bnkit.learning.fit"), "has_small_class", lambda *_: True)
    cases = cohort((62, 38)).assign(kind=["rare"] + ["usual"] * 39)
    spread = frames.from_pandas(cases, npartitions=2)
    here = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, n_workers=1, **here) as client:
        fit = bnkit.fit(network("kind", kind), spread, cluster=client, replicates=0, restarts=6)
    assert means(fit.network) == approx(50, abs=1)
    assert "Fewer than three" in str(fit)


def test_a_patient_alone_in_a_combination_of_recorded_parents_leaves_no_trace():
    pair = parse(
        "nodes:\n  sex: {states: [f, m]}\n  ill: {states: [a, b]}\n"
        "  a: {score: {range: [0, 99]}, parents: [sex, ill]}\n"
    )
    states = {"sex": ["m"] + ["f", "f", "m"] * 13, "ill": ["b"] + ["a", "b", "a"] * 13}
    fits = [
        bnkit.fit(pair, cohort((value, 0)).assign(**states), replicates=3) for value in (49.7, 50.3)
    ]
    assert means(fits[0].network) == approx(means(fits[1].network), abs=1e-6)
    assert "a for sex = m with ill = b" in " ".join(fits[0].notes)
