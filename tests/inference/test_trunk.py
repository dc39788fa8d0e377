"""Conflicts among many rows are judged without the leaves, and come out the same."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnkit
from bnkit.inference import conflicts
from bnkit.network.evidence.encoding import encode
from bnkit.network.evidence.records import read_part
from tests.builders import random_network


def verdicts(network, cases, monkeypatch):
    records = read_part(network, cases, lenient=True).without(*network.targets)
    columns = encode(network, records).columns
    for rows in (len(cases) + 1, 0):
        monkeypatch.setattr(conflicts, "_TRUNK_ROWS", rows)
        yield conflicts.judge_of(network)._whole(columns, len(cases))


@pytest.mark.parametrize("seed", range(12))
def test_random_networks(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 8)
    cases = bnkit.simulate(network, 200).apply(lambda column: rng.permutation(column))
    cases = cases.mask(rng.random(cases.shape) < 0.2).loc[:, rng.random(8) < 0.8]
    for whole, trunk in zip(*verdicts(network, cases, monkeypatch), strict=True):
        assert_allclose(trunk, whole, atol=1e-8)


def test_scores_under_latent_classes(ld_adhd, simulation, monkeypatch):
    cases = simulation.cohort(500, 1)
    for whole, trunk in zip(*verdicts(ld_adhd.network, cases, monkeypatch), strict=True):
        assert_allclose(trunk, whole, atol=1e-8)
