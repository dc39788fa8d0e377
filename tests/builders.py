"""Small networks and tables that several tests share."""

from textwrap import dedent

import numpy as np
import pandas as pd

from bnkit import Network, Node
from bnkit.network.loading import from_yaml
from bnkit.network.model import Fitted
from tests.oracles import random_structure

TINY = """\
target: D
nodes:
  D:
    states: [no, yes]
    table: [0.7, 0.3]
  T:
    states: [neg, pos]
    parents: [D]
    table:
      no: [0.9, 0.1]
      yes: [0.2, 0.8]
"""
SIX_SCORES = {
    "age": 10,
    "trail_a_time": 44,
    "trail_b_time": 102,
    "trail_a_errors": 2,
    "trail_b_errors": 3,
    "word_memory_1": 8,
    "word_memory_3": 13,
}


def parse(text):
    return from_yaml(dedent(text), "net.yaml")


def latent_classes(items, classes):
    """One latent node above items given as {name: states}."""
    kind = Node("kind", [f"c{k}" for k in range(classes)], latent=True)
    return Network([kind, *(Node(n, list(map(str, s)), ["kind"]) for n, s in items.items())])


def two_patterns():
    return pd.DataFrame([[0, 0, 0]] * 50 + [[1, 1, 1]] * 50, columns=list("abc"))


def random_network(rng, n=6, replicates=0):
    """A network of v0, v1… with states s0, s1…, whose target is v0."""
    structure, tables = random_structure(rng, n)
    nodes = [
        Node(
            f"v{v}",
            [f"s{k}" for k in range(size)],
            [f"v{parent}" for parent in structure.parents[v]],
            structure.table(tables, v),
        )
        for v, size in enumerate(structure.sizes)
    ]
    network = Network(nodes, target="v0")
    if not replicates:
        return network
    sets = structure.normalise(rng.gamma(10 * tables + 0.1, size=(replicates, len(tables))))
    stacks = {node.name: structure.table(sets, v) for v, node in enumerate(nodes)}
    return network.with_fit(Fitted({}, {node.name: node.table for node in nodes}, stacks))


def two_populations(n=400, seed=0):
    """Equal shares of N(32, 8) and N(60, 22), labelled fast and slow."""
    rng = np.random.default_rng(seed)
    times = np.append(rng.normal(32, 8, n // 2), rng.normal(60, 22, n // 2))
    return pd.DataFrame({"time": times, "group": np.repeat(["fast", "slow"], n // 2)})


def scored(score="{}", top=""):
    """A group above one score."""
    return parse(
        f"{top}\ntarget: group\nnodes:\n  group: {{states: [fast, slow]}}\n"
        f"  time: {{score: {score}, parents: [group]}}\n"
    )


EVERY_FAMILY = """\
target: kind
nodes:
  kind: {latent: [well, ill], anchor: {ill: {sign: yes}}, parents: [sex], logistic: {}}
  sex: {states: [f, m]}
  sign: {states: [no, yes], parents: [kind]}
  pain: {states: [none, some, much], parents: [kind], ordinal: {}}
  bell: {score: {adjust: [age]}, parents: [kind]}
  heavy: {score: {}, parents: [kind], normal: {tails: 4}}
  count: {score: {}, parents: [kind]}
  liver: {correlated: {}, parents: [kind]}
  alt: {score: {}, parents: [liver]}
  ast: {score: {}, parents: [liver]}
"""


def every_family(n, seed=0):
    """Simulated cases for `EVERY_FAMILY`, with a tenth of the findings blank."""
    rng = np.random.default_rng(seed)
    male, age, shared = rng.random(n) < 0.5, rng.integers(20, 80, n), rng.normal(size=n)
    ill = rng.random(n) < 0.25 + 0.2 * male
    cases = pd.DataFrame(
        {
            "sign": np.where(rng.random(n) < 0.2 + 0.5 * ill, "yes", "no"),
            "pain": np.take(["none", "some", "much"], np.digitize(rng.logistic(ill), [0, 1.5])),
            "bell": 50 + 0.1 * age + 5 * rng.normal(ill),
            "heavy": 100 + 3 * (1.5 * ill + rng.standard_t(4, n).clip(-9, 9)),
            "count": (5 + rng.normal(2 * ill, 1.2)).round(),
            "alt": 30 + 3 * (shared + rng.normal(2 * ill)),
            "ast": 30 + 3 * (shared + rng.normal(ill)),
        }
    ).round(2)
    cases = cases.mask(rng.random(cases.shape) < 0.1)
    return cases.assign(age=age, sex=np.where(male, "m", "f"))
