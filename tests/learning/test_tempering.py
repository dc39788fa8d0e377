"""What is reported of the population is free of the priors that serve prediction."""

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal
from pytest import approx

import bnkit
from bnkit.learning import optimum

SCORES = [f"s{i}" for i in range(4)]


def network(shrink=100, options=(("pool", 150), ("shrink", 60))):
    options = {"axis": "raw", "tails": "normal", **dict(options)}
    return bnkit.Network(
        [
            bnkit.Node("dx", ["well", "ill"]),
            bnkit.Node("sign", ["no", "yes"], parents=["dx"], shrink=shrink),
            bnkit.Node(
                "all", ["all"], parents=["dx"], latent=True, family="correlated", options=options
            ),
            *(bnkit.Node(name, parents=["all"], score=bnkit.Score()) for name in SCORES),
        ],
        target="dx",
    )


def cohort(seed, n=300):
    """Scores correlate by 0.36, and spread by 1.5 among the ill. 60% of those have the sign."""
    rng = np.random.default_rng(seed)
    ill = rng.random(n) < 0.25
    noise = 0.6 * rng.normal(size=(n, 1)) + 0.8 * rng.normal(size=(n, 4))
    cases = pd.DataFrame((noise * (1 + ill[:, None] / 2) + ill[:, None]).round(3), columns=SCORES)
    sign = rng.random(n) < np.where(ill, 0.6, 0.3)
    return cases.assign(dx=np.where(ill, "ill", "well"), sign=np.where(sign, "yes", "no"))


def test_intervals_cover_under_strong_tempering():
    fits = (bnkit.fit(network(), cohort(seed), replicates=0) for seed in range(30))
    found = pd.concat(fit.parameters() for fit in fits).query("given == 'dx=ill'")
    for name, truth in ("yes", 0.6), ("sd", 1.5), ("correlation", 0.36):
        own = found[found["parameter"].str.startswith(name)]
        assert 0.78 < ((own["low"] < truth) & (truth < own["high"])).mean() <= 1


def test_estimates_are_the_same_whatever_tempers_the_diagnoses():
    cases = cohort(0)
    strong, plain = (bnkit.fit(own, cases, replicates=0) for own in (network(), network(0, ())))
    assert_frame_equal(strong.parameters(), plain.parameters(), atol=3e-3)
    assert_frame_equal(strong.parameters(), bnkit.parameters(strong.network, cases), atol=1e-4)
    assert strong.network.table("sign")[1, 1] < plain.network.table("sign")[1, 1] - 0.05


def test_a_model_too_large_for_the_sandwich_has_untempered_errors(monkeypatch):
    exact = bnkit.fit(network(), cohort(0)).parameters()
    monkeypatch.setattr(optimum, "is_affordable", lambda *_: False)
    rough = bnkit.fit(network(), cohort(0)).parameters()
    assert (rough["se"] / exact["se"]).median() == approx(1, abs=0.1)


def test_a_large_table_is_untempered_too():
    options = {"pool": 20_000, "shrink": 10_000}
    found = bnkit.fit(network(5000, options), cohort(0, 30_000), replicates=0).parameters()
    own = found.query("given == 'dx=ill'").groupby("parameter")[["estimate", "se"]].mean()
    assert own["estimate"][["yes", "sd"]].tolist() == approx([0.6, 1.5], abs=0.02)
    assert own["se"]["yes"] == approx((0.24 / 7500) ** 0.5, rel=0.15)


def test_a_shared_spread_is_called_pooled():
    found = bnkit.fit(network(0, {"pool": "all"}), cohort(0), replicates=0).parameters()
    assert set(found.query("node == 's0'")["parameter"]) == {"mean", "pooled sd"}


def test_an_update_gives_no_interval_for_what_is_tempered():
    model = bnkit.fit(network(), cohort(0)).network
    found = bnkit.update(model, cohort(1)).parameters()
    assert set(found.dropna()["node"]) == {"dx"}
