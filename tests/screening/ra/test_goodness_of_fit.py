from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnkit
from bnkit.errors import BnkitError, DataError, LimitError
from bnkit.screening import ra
from bnkit.screening.ra import decision_tree, newton


def random_relations(rng, cases, target, state_based):
    relations = []
    for _ in range(rng.integers(1, 5)):
        others = cases.columns.drop(target or [])
        names = [*sorted(rng.choice(others, rng.integers(2 - bool(target), 4), replace=False))]
        fixed = {n: state_based and rng.random() < 0.7 for n in names + [target] * bool(target)}
        relations.append({n: rng.choice(cases[n]) if fix else None for n, fix in fixed.items()})
    return relations


def as_text(relations):
    return ":".join(
        ",".join(n if s is None else f"{n}={s}" for n, s in r.items()) for r in relations
    )


@pytest.mark.parametrize(("target", "state_based"), list(product(["Z", None], [False, True])))
@pytest.mark.parametrize("seed", range(6))
def test_fits_match_the_definition(simulated, by_definition, seed, target, state_based):
    cases = simulated([3, 2, 2, 2], outcomes=2 + seed % 2, n=2000, seed=seed, effect=0.5)
    relations = random_relations(np.random.default_rng(seed), cases, target, state_based)
    fit = ra.fit(cases, as_text(relations), target=target)
    assert (fit.delta_lr, fit.delta_df) == approx(by_definition(cases, relations, target), abs=1e-6)
    assert ra.fit(cases, fit.model, target=target).node == fit.node


@pytest.mark.parametrize("weight", [1, 1_000_000])
@pytest.mark.parametrize("seed", range(10))
def test_sparse_tables_converge_to_their_margins(simulated, seed, weight):
    cases = simulated([3, 3, 3, 2], outcomes=2 + seed % 2, n=40, seed=seed, effect=3)
    fit = ra.fit(cases.assign(w=weight), "IV:ABZ:BCZ:CDZ:ADZ", target="Z", weights="w")
    table = fit.to_frame()
    errors = table["n"] * (table["observed 1"] - table["fitted 1"])
    assert fit.converged
    for pair in ("AB", "BC", "CD", "AD"):
        assert errors.groupby([table[name] for name in pair]).sum().abs().max() < 1e-7 * weight


def test_a_fit_that_stops_short_says_so(simulated, monkeypatch):
    extend = newton.extend
    monkeypatch.setattr(newton, "extend", lambda *arguments: extend(*arguments) and False)
    assert "did not converge" in str(ra.fit(simulated([2, 2]), "IV:AZ:BZ", target="Z"))
    assert "did not converge" in str(ra.fit(simulated([2, 2]), "AB:AZ:BZ"))


@pytest.mark.parametrize(("model", "df"), [("IV:A0Z", 2), ("IV:A0Z1:A1Z1:A2Z1:A1B0Z2", 3)])
def test_state_based_degrees_of_freedom(simulated, model, df):
    assert ra.fit(simulated([3, 2], outcomes=3), model, target="Z").delta_df == df


def test_accuracy_by_hand():
    cases = pd.DataFrame({"A": list("aabbcc"), "Z": list("nynyny"), "w": [8, 2, 1, 4, 3, 3]})
    test = pd.DataFrame({"A": list("abd"), "Z": list("yyn"), "w": [1, 2, 5]})
    fit = ra.fit(cases, "IV:AZ", target="Z", weights="w", test=test)
    assert fit.in_sample.confusion.tolist() == [[11, 1], [5, 4]]  # the tie at c goes to n
    assert fit.in_sample.figures() == approx([100 * 15 / 21, 100 * 4 / 9, 100 * 11 / 12])
    assert fit.test.confusion.tolist() == [[5, 0], [1, 2]]
    assert fit.cross_validated.confusion.sum(axis=1).tolist() == [12, 9]


def test_a_loop_predicts_a_new_combination_only_if_the_cases_determine_it():
    rows = [(0, 0, 0, 90), (0, 0, 1, 10), (1, 0, 0, 6), (1, 0, 1, 4), (0, 1, 0, 6), (0, 1, 1, 4)]
    cases = pd.DataFrame(rows, columns=[*"ABZ", "w"])
    options = {"target": "Z", "weights": "w", "test": pd.DataFrame([dict.fromkeys(cases, 1)])}
    loop = ra.fit(cases, "IV:AZ:BZ", **options)
    assert (loop.test.percent_correct, loop.test_as_occam.percent_correct) == (100, 0)
    assert loop.to_network().table("Z")[1, 1, 1] == approx(0.8)  # odds of 1/9 × 6 × 6
    saturated = ra.fit(cases, "IV:A1Z:B1Z:A1B1Z", **options)
    assert saturated.to_network().table("Z")[1, 1, 1] == approx(18 / 120)


def test_the_tree_is_the_smallest_where_a_greedy_one_is_not(monkeypatch):
    cases = pd.DataFrame(product(range(2), repeat=4), columns=[*"ABCZ"])
    cases["n"] = 1 + 2 * (np.where(cases.C, cases.A, cases.B) == cases.Z)
    assert len(ra.fit(cases, "IV:ABCZ", target="Z", weights="n").tree.leaves) == 4
    monkeypatch.setattr(decision_tree, "EXACT_BOXES", 0)
    leaves = ra.fit(cases, "IV:ABCZ", target="Z", weights="n").tree.leaves
    assert len(leaves) == 6
    assert {leaf.fitted for leaf in leaves} == {0.25, 0.75}


def test_the_tree_merges_states_that_the_model_does_not_tell_apart(simulated):
    fit = ra.fit(simulated([3, 2]), "IV:A1Z", target="Z")
    assert [leaf.condition for leaf in fit.tree.leaves] == ["A = 0 or 2", "A = 1"]


def test_a_saved_network_diagnoses_as_the_model_does(simulated, tmp_path):
    cases = simulated([3, 2, 2], n=3000)
    cases["C"] = cases.C.where(cases.index % 2 == 0, cases.B)
    fit = ra.fit(cases, "IV:ABZ:CZ", target="Z")
    fit.to_network().save(tmp_path / "model.yaml")
    network, table = bnkit.load(tmp_path / "model.yaml"), fit.to_frame()
    for _, row in table.iterrows():
        assert bnkit.diagnose(network, dict(row[[*"ABC"]]))["Z"]["1"] == approx(row["fitted 1"])
    alone = bnkit.diagnose(network, {"C": 1})["Z"]["1"]
    assert alone == approx(cases.Z[cases.C == 1].mean(), abs=1e-3)


def test_a_network_is_never_certain_and_finds_no_combination_impossible():
    cases = pd.DataFrame({"A": [0, 0, 1, 1], "B": [0, 0, 1, 1], "Z": [0, 0, 1, 1]})
    network = ra.fit(cases, "IV:ABZ", target="Z").to_network()
    assert bnkit.diagnose(network, {"A": 1, "B": 1})["Z"]["1"] == approx(2.5 / 3)
    assert bnkit.diagnose(network, {"A": 0, "B": 1})["Z"]["1"] == approx(0.5)
    assert list(ra.fit(cases, "IV:Z", target="Z").to_network().table("Z")) == [0.5, 0.5]


@pytest.mark.parametrize("third", ["x=y, z", "Z", "z"])
def test_awkward_names_survive_the_notation(simulated, third):
    names = {"A": 'a:"b"', "B": "IV", "C": third, "Z": "très élevé"}
    cases = (
        simulated([3, 2, 2], outcomes=3)
        .rename(columns=names)
        .replace({"IV": {0: "<1,5", 1: "a=b"}})
    )
    for kind in ("full", "state"):
        for fit in ra.search(cases, target=names["Z"], kind=kind, levels=3).models:
            assert ra.fit(cases, fit.model, target=names["Z"]).node.model == fit.node.model


@pytest.mark.parametrize(
    ("model", "target", "message"),
    [
        ("IV:AZ", None, "Name its outcome"),
        ("IV:A", "Z", "Write AZ"),
        ("IV:QZ", "Z", "'QZ', which is no variable"),
        ("IV:A=7,Z", "Z", "A has no state '7'"),
        ("IV:AAZ", "Z", "twice"),
        ("IV::AZ", "Z", "character 4"),
        (None, "Z", "as text"),
    ],
)
def test_a_wrong_model_is_explained(simulated, model, target, message):
    with pytest.raises(DataError, match=message):
        ra.fit(simulated([3, 2]), model, target=target)


def test_mutated_models_fit_or_are_refused(simulated):
    cases, rng, refused = simulated([3, 2, 2]), np.random.default_rng(0), 0
    for _ in range(150):
        text = list('IV:A1BZ:C="0",Z')
        for place in rng.integers(len(text), size=rng.integers(1, 3)):
            text[place] = rng.choice(["", *'ABCZ01:,=" é\n'])
        try:
            assert ra.fit(cases, "".join(text), target="Z").delta_lr >= 0
        except BnkitError:
            refused += 1
    assert 0 < refused < 150


def test_large_models_fit_in_closed_form_or_are_refused(simulated):
    cases, names = simulated([3] * 20), "ABCDEFGHIJKLMNOPQRST"
    loopless = ra.fit(cases, f"IV:{names}Z", target="Z")
    assert loopless.delta_df == 3**20 - 1
    assert loopless.percent_information == approx(100)
    assert "200 rows" in str(loopless)
    assert "IVI" in str(ra.fit(cases, f"{names[:10]}:{names[5:]}"))
    with pytest.raises(LimitError, match="combinations"):
        loopless.to_network()
    with pytest.raises(LimitError, match="parameters"):
        ra.fit(cases, f"IV:{names[1:]}Z:AZ", target="Z")
    with pytest.raises(LimitError, match="cells"):
        ra.fit(cases, ":".join(a + b for a, b in zip(names, names[1:] + "A", strict=True)))
