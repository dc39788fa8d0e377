"""Large tables: blocks, Newton's steps from a pilot, and identifiers as serial numbers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnkit
from bnkit.learning import patients, preparation
from bnkit.learning.blocks import Blocks
from bnkit.learning.driver import refine
from bnkit.learning.newton import Newton
from bnkit.tables import delimited, reading
from tests.builders import EVERY_FAMILY, every_family, latent_classes, parse, scored

ROWS = 9000


@pytest.fixture(scope="module")
def fits():
    """Of one table: as a whole, and as if it were large."""
    network, cases = parse(EVERY_FAMILY), every_family(ROWS)
    whole = bnkit.fit(network, cases, restarts=2, replicates=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(preparation, "PILOT_ROWS", 2000)
        patch.setattr(preparation, "BLOCK_ROWS", 2500)
        large = bnkit.fit(network, cases, restarts=2, replicates=400)
    return whole, large


def test_a_few_passes_over_blocks_reach_the_maximum(fits):
    whole, large = fits
    newton, objective = large.optimum.newton, large.optimum.prepared.objective
    assert isinstance(objective.batch, Blocks)
    assert len(newton.climb(objective, newton.centre).trace) < 9
    assert_allclose(*(fit.parameters()["estimate"] for fit in fits), rtol=2e-5, atol=2e-5)
    assert large.log_likelihood == approx(whole.log_likelihood, abs=1e-2)
    assert large.max_log_likelihood == approx(whole.max_log_likelihood, abs=1e-3)
    assert large.notes == whole.notes


def test_replicates_of_one_step_spread_as_the_sandwich_of_all_rows(fits):
    whole, large = fits
    ratios = large.optimum._spread() / whole.parameters()["se"].to_numpy()
    assert np.median(ratios) == approx(1, abs=0.05)
    assert_allclose(ratios, 1, atol=0.25)


def test_em_takes_over_where_the_derivatives_mislead(fits):
    whole, large = fits
    good, objective = large.optimum.newton, large.optimum.prepared.objective
    bad = Newton(good.sample, good.centre, good.free, -good.gains)
    found = objective.settled(bad.climb(objective, good.centre).point)
    assert_allclose(found[good.free], whole.network.points[0, good.free], atol=2e-4)


def test_blocks_update_a_model_as_the_whole_table_does(fits, monkeypatch):
    model, cases = fits[0].network, every_family(3000, seed=1)
    whole = bnkit.update(model, cases)
    monkeypatch.setattr(preparation, "BLOCK_ROWS", 700)
    assert_allclose(bnkit.update(model, cases).network.points, whole.network.points, atol=1e-6)


def test_a_flat_optimum_is_left_to_em():
    cases = pd.DataFrame(np.random.default_rng(0).integers(2, size=(5000, 2)), columns=["a", "b"])
    fit = bnkit.fit(latent_classes({"a": (0, 1), "b": (0, 1)}, 3), cases, prior=0, replicates=0)
    objective = fit.optimum.prepared.objective
    point = refine(objective, fit.network.points[:1])[0].point
    assert Newton.near(objective, point, 10**6) is None


@pytest.mark.parametrize("column", ["patient id", "code"])
@pytest.mark.parametrize("again", [0, 60], ids=["once", "some again at the end"])
def test_a_long_files_patients_are_those_of_the_same_frame(column, again, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    names = [f"K{n:05}" for n in rng.permutation(700)]
    names += [f" {name.lower()}" for name in names[:again]] + ["", "", "NA", "NA"]
    group = np.resize(rng.integers(2, size=700), len(names))
    time = (40 + 20 * group + 5 * rng.normal(size=len(names))).round(1)
    cases = pd.DataFrame({column: names, "group": np.take(["fast", "slow"], group), "time": time})
    cases.to_csv(path := tmp_path / "cases.csv", index=False)
    expected = patients.read_cases(scored(), cases)
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 2000)
    monkeypatch.setitem(reading.read_blocks.__kwdefaults__, "rows", 300)
    found = patients.read_cases(scored(), path)
    assert found.weights.sum() == approx(704)
    assert (found.weights == expected.weights).all()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("correlated: {}", "correlated: {pool: 1000}"),
        ("sex: {states: [f, m]}", "sex: {states: [f, m], table: [0.5, 0.5], strength: 2000}"),
    ],
)
def test_a_strong_prior_narrows_a_pilots_errors_no_more_than_the_tables(old, new, monkeypatch):
    network, cases = parse(EVERY_FAMILY.replace(old, new)), every_family(ROWS)
    whole = bnkit.fit(network, cases, restarts=2, replicates=0).parameters()["se"]
    monkeypatch.setattr(preparation, "PILOT_ROWS", 1500)
    fits = (bnkit.fit(network, cases, restarts=2, replicates=0, seed=seed) for seed in range(4))
    assert_allclose(np.mean([fit.parameters()["se"] for fit in fits], 0) / whole, 1, atol=0.2)


@pytest.mark.parametrize("by_newton", [True, False])
@pytest.mark.parametrize("weights", [{}, {"sampling_weights": "w"}])
def test_a_rare_disease_and_a_rare_test_keep_their_doubt(by_newton, weights, monkeypatch):
    network = parse(
        "nodes:\n  ill: {states: [a, b]}\n  sign: {states: [a, b], parents: [ill]}\n"
        "  kind: {latent: 2}\n"
        + "".join(f"  {name}: {{score: {{}}, parents: [kind]}}\n" for name in ("x", "y", "seldom"))
        + "  level: {score: {}, parents: [ill]}\n"
    )
    rng, n = np.random.default_rng(0), 15_000
    ill, kind = np.arange(n) < 40, rng.random(n) < 0.4
    cases = pd.DataFrame({name: rng.normal(50 + 12 * kind, 5) for name in ("x", "y", "seldom")})
    cases = cases.assign(
        seldom=cases["seldom"].where(np.arange(n) % 200 == 0),
        level=rng.normal(50 + 8 * ill, 5),
        ill=np.where(ill, "b", "a"),
        sign=np.where(rng.random(n) < 0.1 + 0.6 * ill, "b", "a"),
        w=rng.uniform(0.3, 3, n),
    )
    monkeypatch.setattr(preparation, "PILOT_ROWS", n)
    whole = bnkit.fit(network, cases, restarts=2, replicates=0, **weights).parameters()
    monkeypatch.setattr(preparation, "PILOT_ROWS", 1500)
    if not by_newton:
        monkeypatch.setattr(Newton, "near", lambda *_: None)
    large = bnkit.fit(network, cases, restarts=2, replicates=200, **weights)
    assert bool(large.optimum.newton) == by_newton
    assert_allclose((large.parameters()["estimate"] - whole["estimate"]) / whole["se"], 0, atol=0.1)
    assert_allclose(large.parameters()["se"] / whole["se"], 1, atol=0.25)
    assert_allclose(large.optimum._spread() / whole["se"], 1, atol=0.35)
