"""Predictors that matter only together."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from bnkit.screening import ra
from bnkit.screening.ra import pairs
from bnkit.screening.ra.lattice import likelihood_ratio
from bnkit.screening.ra.relations import delta_df, whole

KINDS = ["loopless", "full"]


def exclusive_or(predictors, seed, beside=0):
    """The risk follows whether A and B differ, and C adds `beside` to its log odds."""
    rng = np.random.default_rng(seed)
    cases = pd.DataFrame({chr(65 + i): rng.integers(2, size=600) for i in range(predictors)})
    logits = 2 * (cases.A != cases.B) + beside * (cases.C - 0.5) - 1.5
    return cases.assign(Z=rng.logistic(size=600) < logits)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("predictors", "beside"), [(8, 0), (20, 0), (20, 3)])
def test_a_pure_interaction_is_found_among_many(kind, predictors, beside):
    for seed in range(5):
        found = ra.search(exclusive_or(predictors, seed, beside), target="Z", kind=kind)
        assert "AB" in found.best["bic"].model
        assert ("C" in found.best["bic"].model) or not beside
        assert len({fit.model for fit in found.models}) == len(found.models)
        node, sample = found.best["bic"].node, found.study.sample
        assert node.df == delta_df(node.model, sample)
        assert node.lr == approx(likelihood_ratio(node.model, sample))


@pytest.mark.parametrize("kind", KINDS)
def test_pairs_only_add_to_the_models_of_single_steps(kind, simulated, monkeypatch):
    tables = [simulated([3, 2, 2, 3, 2, 2], 3, 400, seed) for seed in range(8)]
    tables += [exclusive_or(20, seed) for seed in range(4)]

    def models():
        return [{f.model for f in ra.search(t, target="Z", kind=kind).models} for t in tables]

    paired = models()
    monkeypatch.setattr(pairs, "MAX_PAIRED_STATES", 0)
    assert all(plain <= more for plain, more in zip(models(), paired, strict=True))
    assert models() != paired
    assert "only together" in str(ra.search(tables[0], target="Z", permutations=0, folds=0))


def test_the_pairs_ratios_are_those_of_their_fits(simulated, monkeypatch):
    monkeypatch.setattr(pairs, "_ROWS", 7)
    cases = simulated([3, 2, 4, 2], 3, 80).assign(w=np.linspace(0.1, 2, 80))
    sample = ra.search(cases, target="Z", weights="w").study.sample
    ratios = pairs._likelihood_ratios(sample)
    for a, b in combinations_with_replacement(range(4), 2):
        assert ratios[a, b] == approx(likelihood_ratio((whole({a, b, 4}),), sample))
