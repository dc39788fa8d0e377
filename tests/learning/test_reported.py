"""What a fit calls its figures, and how it allows for a survey's weights."""

import pickle

import numpy as np
import pandas as pd
from pytest import approx

import bnkit
from bnkit.network.io.model_file import to_yaml
from tests.builders import parse


def test_the_centre_of_a_skewed_score_is_called_its_median():
    rng = np.random.default_rng(0)
    ill = rng.random(800) < 0.5
    cases = pd.DataFrame({"ill": ill, "a": rng.lognormal(ill, 0.7), "b": rng.normal(20 + ill)})
    score = "{score: {range: [0, 999]}, parents: [ill]}"
    network = parse(f"nodes:\n  ill: {{states: [no, yes]}}\n  a: {score}\n  b: {score}")
    fit = bnkit.fit(network, cases, replicates=0)
    found = fit.parameters().set_index(["node", "parameter", "given"])["estimate"]
    assert found["a", "median", "ill=yes"] == approx(np.e, rel=0.1)
    assert found["b", "mean", "ill=yes"] == approx(21, abs=0.2)
    assert "median: " in to_yaml(fit.network)


def test_unequal_weights_buy_no_arc():
    text = "nodes:\n  a: {states: [0, 1, 2]}\n  b: {states: [0, 1, 2], parents: [%s]}"
    wins = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        cases = pd.DataFrame(rng.integers(3, size=(600, 2)), columns=["a", "b"])
        weights = rng.lognormal(0, 1.6, 600)
        apart, joined = (
            bnkit.fit(parse(text % parent), cases, sampling_weights=weights, replicates=0)
            for parent in ("", "a")
        )
        assert joined.bic > apart.bic
        wins += 2 * (joined.max_log_likelihood - apart.max_log_likelihood) > 4 * np.log(600)
    assert wins >= 3  # as often, a BIC that ignored the weights would have taken the arc
    assert pickle.loads(pickle.dumps(joined)).bic == joined.bic
    assert "for a design effect of" in str(joined)
