"""A latent node's neighbourhood must weigh its parameters exactly as the whole network does."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnkit
from bnkit.evaluation.neighbourhood import Neighbourhood
from bnkit.evaluation.study import Study
from bnkit.learning.patients import read_cases
from tests.builders import parse

NETWORK = """
target: d
nodes:
  sex: {states: [0, 1]}
  top: {latent: 2, logistic: {covariates: [age]}}
  d: {states: [0, 1], parents: [top, sex]}
  sign: {states: [0, 1, 2], ordinal: {}, parents: [d]}
  left: {latent: 3, parents: [top]}
  a: {score: {}, parents: [left]}
  b: {score: {adjust: [age]}, parents: [left]}
  c: {score: {cuts: optimal}, parents: [left]}
  right: {latent: 2, parents: [top, sex], anchor: {class 1: {a: high}}}
  both: {correlated: {}, parents: [right]}
  e: {score: {}, parents: [both]}
  f: {score: {}, parents: [both]}
  g: {score: {cuts: [0]}}
  h: {states: [0, 1], parents: [right, g]}
"""


def cases(gaps):
    rng = np.random.default_rng(0)
    shift = rng.integers(2, size=(150, 1))
    table = pd.DataFrame(rng.normal(size=(150, 7)) + 2 * shift, columns=[*"abcefg", "age"])
    table[["sex", "d", "h"]] = 1 * (rng.random((150, 3)) < 0.2 + 0.6 * shift)
    table["sign"] = rng.integers(3, size=150)
    table[gaps] = table[gaps].mask(rng.random((150, len(gaps))) < 0.2)
    return table


@pytest.mark.parametrize("gaps", [["a", "e"], ["sex", "d", "g", "h"]])
def test_a_change_gains_as_much_in_the_neighbourhood_as_in_the_whole(gaps):
    table, rng = cases(gaps), np.random.default_rng(1)
    model = bnkit.fit(parse(NETWORK), table, restarts=2, replicates=0).network
    study, point = Study.of(model, read_cases(model, table), 0), model.points[0]
    whole = study.objective(model)
    for latent in map(model.number, ("top", "left", "right")):
        near = Neighbourhood.of(model, latent, study.evidence)
        small = near.layout(model)
        local = study.on(near.evidence(model, point, study.evidence), small).objective(small)
        points = near.point(small, model, point), local.settled(local.starts(1, rng)[0])
        back = [near.put_back(small, own, model, model, point) for own in points]
        assert back[0] == approx(point) and len(small.nodes) < len(model.nodes)
        gain = local.log_likelihood(points[1]) - local.log_likelihood(points[0])
        assert gain == approx(whole.log_likelihood(back[1]) - whole.log_likelihood(point), abs=1e-6)


def domains(counts, seed):
    """Three items for each class of each domain, whose classes follow one hidden cause."""
    rng, columns = np.random.default_rng(seed), {}
    cause = rng.integers(2, size=300)
    for name, count in counts.items():
        own = np.where(rng.random(300) < 0.6, cause, rng.integers(count, size=300))
        for item in range(6):
            columns[f"{name}{item}"] = 1 * (
                rng.random(300) < np.where(own == item % count, 0.9, 0.1)
            )
    return pd.DataFrame(columns)


def test_the_domain_that_lacks_a_class_is_the_one_that_is_named():
    table = domains({"a": 2, "b": 3, "c": 2}, 0)
    nodes = [f"{name}: {{latent: 2, parents: [top]}}" for name in "abc"]
    nodes += [f"{item}: {{states: [0, 1], parents: [{item[0]}]}}" for item in table]
    network = parse("\n  ".join(["nodes:", "top: {latent: 2}", *nodes]))
    found = bnkit.examine(bnkit.fit(network, table, replicates=0).network, table, bootstrap=19)
    [edit] = [text for text in found.suggestions if text.startswith("Try")]
    assert edit.startswith("Try 'latent: 3' for b")
    more = found.class_counts.query("classes == 3").set_index("latent")
    assert more.loc["b", "p"] == 0.05 and not more.loc["top", "identified"]
