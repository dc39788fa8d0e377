from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from bnkit.errors import DataError
from bnkit.screening import ra
from bnkit.screening.ra.lattice import Node, likelihood_ratio
from bnkit.screening.ra.neutral import graham_reduction
from bnkit.screening.ra.relations import delta_df, joined, nested

SEARCHES = list(product(["loopless", "full", "state"], ["Z", None]))


def extensions(found, parents):
    """Every model one step above the parents, each fitted from scratch."""
    lattice = found.plan.lattice
    models = {
        joined(parent.model, relation)
        for parent in parents
        for relation in lattice.steps(parent, np.full(100, -np.inf))[0]
    }
    return {model for model in models if model not in [parent.model for parent in parents]}


@pytest.mark.parametrize(("kind", "target"), SEARCHES)
@pytest.mark.parametrize(("outcomes", "n"), [(2, 30), (3, 300)])
def test_each_level_keeps_the_best_extensions(simulated, monkeypatch, kind, target, outcomes, n):
    monkeypatch.setattr("bnkit.screening.ra.pairs.MAX_PAIRED_STATES", 0)  # single steps alone
    sizes = [3, 2] if kind == "state" else [3, 2, 2, 3]
    found = ra.search(simulated(sizes, outcomes, n, effect=2), target=target, kind=kind, levels=4)
    sample = found.study.sample
    for parents, kept in zip([[Node()], *found.kept], found.kept, strict=False):
        models = extensions(found, parents)
        nodes = [Node(m, delta_df(m, sample), likelihood_ratio(m, sample)) for m in models]
        for node in kept:
            fresh = next(other for other in nodes if other.model == node.model)
            assert (node.df, node.lr) == (fresh.df, approx(fresh.lr, abs=1e-5))
        for one, other in combinations(kept, 2):
            assert one.df != other.df or not nested(one.model, other.model, other.df, sample)
        for node in nodes:
            if node.delta_bic(n) > kept[-1].delta_bic(n) + 1e-4:
                assert any(nested(node.model, k.model, k.df, sample) for k in [*kept, *parents])


@pytest.mark.parametrize(
    ("kind", "sizes", "target", "models"),
    [
        ("loopless", [2, 2, 2], "Z", 8),
        ("full", [2, 2, 2], "Z", 19),
        ("loopless", [2, 2, 2], None, 61),  # the chordal graphs on four nodes
        ("full", [2, 2, 2], None, 114),
        ("state", [2, 2], "Z", 15),  # flats of four cells and two margins: 1 + 6 + 7 + 1
    ],
)
def test_a_wide_beam_visits_the_whole_lattice(simulated, kind, sizes, target, models):
    found = ra.search(simulated(sizes), target=target, kind=kind, width=100, levels=50)
    assert len(found.models) == models
    assert found.models[-1].percent_information == approx(100)
    if kind == "loopless":
        assert not any(graham_reduction(fit.node.model)[1] for fit in found.models)


def test_candidates_of_the_dementia_search(occam_samples):
    found = ra.search(occam_samples["dementia"], kind="full")
    counts = [len(extensions(found, parents)) for parents in [[Node()], *found.kept[:-1]]]
    assert counts == [18, 48, 48, 52, 57, 63, 63]


@pytest.mark.parametrize(("kind", "target"), SEARCHES)
def test_p_is_the_share_of_whole_searches_that_do_as_well(simulated, kind, target):
    cases = simulated([2, 2], n=60, effect=0.5)
    found = ra.search(cases, target=target, kind=kind, levels=2, permutations=19, seed=3)
    sample = found.study.sample
    shuffles = [sample.shuffled(np.random.default_rng((3, number))) for number in range(1, 20)]
    best = [max(kept[0].delta_bic(60) for kept in found.plan.run(s)) for s in (sample, *shuffles)]
    assert found.p == approx(np.mean(np.array(best) > best[0] - 1e-6))


def test_a_large_state_search_tests_its_first_level_and_says_so(simulated):
    cases = simulated([3] * 8, n=100, effect=0)
    found = ra.search(cases, target="Z", kind="state", levels=2, permutations=19, folds=0, seed=3)
    sample = found.study.sample
    shuffles = [sample.shuffled(np.random.default_rng((3, number))) for number in range(1, 20)]
    best = [next(found.plan.run(s))[0].delta_bic(100) for s in (sample, *shuffles)]
    assert found.p == approx(np.mean(np.array(best) > best[0] - 1e-6))
    assert (len(found.kept), found.to_dict()["tested_levels"]) == (2, 1)
    assert "for the best single conjunction" in str(found)


def test_p_holds_its_level_where_alpha_does_not(simulated):
    searches = [
        ra.search(
            simulated([2] * 8, n=60, seed=seed, effect=0),
            target="Z",
            levels=2,
            width=1,
            permutations=9,
            seed=seed,
        )
        for seed in range(200)
    ]
    assert np.mean([found.p <= 0.1 for found in searches]) < 0.1 + 2 * np.sqrt(0.1 * 0.9 / 200)
    assert np.mean([found.best["aic"].alpha <= 0.1 for found in searches]) > 0.4


def test_shuffling_stops_early_on_noise_and_runs_out_on_a_pure_interaction(simulated):
    cases = simulated([2, 2, 2], effect=0, seed=1)
    noise = ra.search(cases, target="Z").to_dict()
    assert noise["permutations"] < 199
    assert noise["p"] == 20 / noise["permutations"]
    found = ra.search(cases.assign(Z=cases.A ^ cases.B), target="Z")
    assert (found.best["bic"].model, found.p) == ("IV:ABZ", 1 / 200)


@pytest.mark.parametrize("target", ["Z", None])
def test_shuffles_keep_the_margins(simulated, target):
    sample = ra.search(simulated([3, 2, 4]), target=target).study.sample
    shuffled = sample.shuffled(np.random.default_rng(0))
    assert shuffled.counts.sum(axis=0).tolist() == sample.counts.sum(axis=0).tolist()
    for variables in [[0, 1, 2]] if target else [[0], [1], [2], [3]]:
        totals = [s.margin(variables).sum(axis=1).tolist() for s in (sample, shuffled)]
        assert totals[0] == totals[1]


def test_cross_validation_repeats_the_search(simulated):
    found = ra.search(simulated([3] * 20, n=200, effect=0), target="Z", kind="full")
    best = found.best["aic"]
    assert best.percent_correct > best.cross_validated.percent_correct > 57
    assert found.cross_validated["aic"].percent_correct < 55
    assert found.cross_validated["aic"].n == 200


def test_counts_row_order_and_cores_do_not_matter(simulated, monkeypatch):
    cases, options = simulated([3, 2, 2], effect=0.3), {"target": "Z", "permutations": 19}
    expected = ra.search(cases, **options).to_dict()
    monkeypatch.setattr("bnkit.engine.parallel.workers", lambda: 1)
    counted = cases.value_counts().reset_index()
    assert ra.search(counted, weights="count", **options).to_dict() == expected


def test_fractional_weights_give_no_p_and_say_why(simulated):
    found = ra.search(simulated([2, 2]).assign(w=0.7), target="Z", weights="w")
    assert (found.p, found.cross_validated) == (None, {})
    assert "not whole numbers" in str(found)


def test_many_predictors_shorten_the_conjunctions_and_say_so(simulated):
    cases = simulated([3] * 12, effect=0).eval("Z = (A == 1) & (L == 2)")
    found = ra.search(cases, target="Z", kind="state", levels=1, permutations=0, folds=0)
    assert found.best["bic"].model == "IV:A1L2Z"
    assert "limited to 2" in str(found)


@pytest.mark.parametrize(("kind", "target"), SEARCHES)
def test_the_smallest_table_is_reported(kind, target):
    found = ra.search(pd.DataFrame({"A": [0, 1], "Z": [0, 1]}), target=target, kind=kind)
    assert found.p == 1
    assert "<table>" in found._repr_html_()
    assert all(fit.model in str(fit) and len(fit.to_frame()) for fit in found.models)


@pytest.mark.parametrize(
    "option", [{"kind": "fine"}, {"width": 0}, {"levels": 2.5}, {"folds": 1}, {"permutations": -1}]
)
def test_a_wrong_option_is_named(simulated, option):
    with pytest.raises(DataError, match=next(iter(option))):
        ra.search(simulated([2, 2]), target="Z", **option)


def test_a_state_search_recovers_planted_conjunctions_and_their_tree():
    """Expected counts of a simulated model, in which A decides whether B or C matters."""
    cells = pd.DataFrame(product(range(2), repeat=4), columns=[*"ABCZ"])
    odds = 4.0 ** ((cells.A == 0) & (cells.B == 1)) / 9 ** ((cells.A == 1) & (cells.C == 0))
    cases = cells.assign(n=(200 * odds**cells.Z / (1 + odds)).round())
    best = ra.search(cases, target="Z", weights="n", kind="state", folds=0).best["bic"]
    assert best.model == "IV:A0B1Z:A1C0Z"
    assert {leaf.condition: leaf.odds for leaf in best.tree.leaves} == approx(
        {"B = 0": 1, "B = 1": 4, "C = 0": 1 / 9, "C = 1": 1}
    )
