"""`examine` on 12 and on 120 columns of 400 simulated cases."""

import numpy as np
import pandas as pd

import bnkit
from benchmarks.timing import line, seconds
from bnkit import Network, Node, Score

HEADER = "| Model | 12 columns, s | 120 columns, s | Times as long |"
CASES, CLASSES, DOMAIN = 400, 3, 4


def main():
    kinds = {
        "Three classes on items": items,
        "Three classes on scores": scores,
        "Drafted from scores": drafted,
        "A latent node for every four scores": domains,
    }
    for name, kind in kinds.items():
        narrow, wide = (_examining(*kind(n), warm=n == 12) for n in (12, 120))
        line(name, narrow, wide, f"{wide / narrow:.1f}")


def _examining(network, cases, warm):
    model = bnkit.fit(network, cases, restarts=6, replicates=0).network
    return seconds(lambda: bnkit.examine(model, cases), warm=warm)


def _table(n_columns, alike=1):
    """Each run of `alike` columns measures one trait, which differs between the classes."""
    rng = np.random.default_rng(0)
    truth, n_traits = rng.integers(CLASSES, size=CASES), n_columns // alike
    traits = rng.normal(size=(CLASSES, n_traits))[truth] + rng.normal(size=(CASES, n_traits))
    values = traits.repeat(alike, axis=1) + rng.normal(0, 0.7, (CASES, n_columns))
    return pd.DataFrame(values.round(2)).add_prefix("x"), np.array(list("abc"))[truth]


def _latent(name, *parents):
    return Node(name, [f"class {k + 1}" for k in range(CLASSES)], parents, latent=True)


def items(n_columns):
    cases = (_table(n_columns)[0] > 0).astype(int)
    return Network([_latent("kind"), *(Node(x, ["0", "1"], ["kind"]) for x in cases)]), cases


def scores(n_columns):
    cases = _table(n_columns)[0]
    nodes = (Node(name, parents=["kind"], score=Score()) for name in cases)
    return Network([_latent("kind"), *nodes]), cases


def drafted(n_columns):
    cases, truth = _table(n_columns, DOMAIN)
    cases = cases.assign(diagnosis=truth)
    return bnkit.draft(cases, "diagnosis"), cases


def domains(n_columns):
    cases, truth = _table(n_columns, DOMAIN)
    nodes = [Node("diagnosis", list("abc"))]
    nodes += [_latent(f"d{j}", "diagnosis") for j in range(n_columns // DOMAIN)]
    nodes += [Node(x, parents=[f"d{j // DOMAIN}"], score=Score()) for j, x in enumerate(cases)]
    return Network(nodes), cases.assign(diagnosis=truth)
