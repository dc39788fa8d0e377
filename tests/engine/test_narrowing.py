import numpy as np
import pytest
from numpy.testing import assert_allclose

from bnkit.engine import narrowing
from bnkit.engine.narrowing import Narrower
from bnkit.engine.propagation import Propagator
from bnkit.engine.structure import Structure
from tests.engine.test_exact import random_likelihoods
from tests.oracles import joint, margin, random_structure


def always(structure):
    narrower = Narrower(structure)
    narrower.budget = np.inf
    return narrower


@pytest.mark.parametrize("cells_per_plan", [0, 10**6], ids=["several plans", "one plan"])
def test_marginals_match_enumeration(monkeypatch, cells_per_plan):
    monkeypatch.setattr(narrowing, "_CELLS_PER_PLAN", cells_per_plan)
    impossible = 0
    for seed in range(150):
        rng = np.random.default_rng(seed)
        structure, tables = random_structure(rng, zeros=0.25 * (seed % 3))
        sets = [tables, structure.normalise(tables * rng.random(len(tables)))]
        if seed % 5 == 0:  # a density, written into a table
            sets[1][structure.cells(len(structure.sizes) - 1)] *= 0.5
        given = random_likelihoods(rng, structure)
        given |= {v: np.ones(n) for v, n in enumerate(structure.sizes) if rng.random() < 0.5}
        flat = np.concatenate(list(given.values()))[:, None, None]
        result = always(structure).run(np.array(sets).T, flat)
        for number, own in enumerate(sets):
            full = joint(structure, own, given)
            impossible += full.sum() == 0
            assert_allclose(np.exp(result.log_evidence[0, number]), full.sum(), rtol=1e-12)
            expected = np.concatenate([margin(full, v) for v in range(full.ndim)])
            assert_allclose(result.beliefs[:, 0, number] * full.sum(), expected, rtol=1e-10)
    assert impossible


def test_findings_too_unlikely_for_plain_numbers():
    structure = Structure.untied([2] * 801, [[], *[[0]] * 800])
    tables = np.array([0.3, 0.7, *[0.9, 0.1, 0.1, 0.9] * 800])[:, None]
    flat = np.array([1, 1, *[1, 0] * 400, *[0, 1] * 400], float)[:, None, None]
    result = always(structure).run(tables, flat)
    assert_allclose(result.beliefs[:2].ravel(), [0.3, 0.7])
    assert_allclose(result.log_evidence, 400 * np.log(0.09))


def test_only_a_dense_network_is_narrowed():
    rng = np.random.default_rng(0)
    pairs = [[a, b] for a in range(8) for b in range(a)]
    dense = Structure.untied([9] * 8 + [2] * len(pairs), [[]] * 8 + pairs)
    tables = dense.normalise(rng.random(dense.n_cells))[:, None]
    flat = np.ones((dense.spans[-1].stop, 1, 1))
    flat[-1] = 0
    first, second = (dense.table(tables[:, 0], v) for v in pairs[-1])
    chance = first @ dense.table(tables[:, 0], len(dense.sizes) - 1)[..., 0] @ second
    assert_allclose(np.exp(Narrower(dense).run(tables, flat).log_evidence), chance)

    chain = Structure.untied([9] * 30, [[], *([v] for v in range(29))])
    given = chain.normalise(rng.random(chain.n_cells))[:, None], np.ones((270, 1, 1))
    assert Narrower(chain).run(*given) is None
    assert_allclose(always(chain).run(*given).beliefs, Propagator(chain).run(*given).beliefs)
