"""The edits that `examine` suggests are ranked, and a network accepts each as it is worded."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import bnkit
from bnkit.document import dump
from bnkit.evaluation.edits import in_the_way, joining

ITEMS = [f"x{i}" for i in range(10)]
BINARY = {"states": ["no", "yes"], "parents": ["dx"]}


@pytest.fixture
def fit(tmp_path):
    def fitted(nodes, cases):
        (path := tmp_path / "n.yaml").write_text(dump({"target": "dx", "nodes": nodes}))
        return bnkit.fit(path, cases, replicates=0, restarts=4)

    return fitted


def names(text):
    return re.split(", | and ", text)


def followed(nodes, text):
    """The nodes after doing just what a suggestion says."""
    nodes = {name: dict(node) for name, node in nodes.items()}
    if new := re.search(r"node (\w+) with 'latent: 2' and (\w+) as its parent", text):
        nodes[new[1]] = {"latent": 2, "parents": [new[2]]}
    if arc := re.search(r"[Aa]dd (\w+) to the parents of (.+?)(\.|:|, or| and remove)", text):
        for child in names(arc[2]):
            nodes[child]["parents"] = [*nodes[child].get("parents", []), arc[1]]
            if "remove all" in text:
                del nodes[child]["table"]
    elif moved := re.search(r"Make (\w+) the only parent of (\w+)", text):
        nodes[moved[2]]["parents"] = [moved[1]]
    elif merged := re.search(r"Move the scores of (\w+) under (\w+)", text):
        del nodes[merged[1]]
        for node in nodes.values():
            node["parents"] = [p.replace(*merged.groups()) for p in node.get("parents", [])]
    else:
        pair, above = re.search(r"(.+): Put both .* parents (.+?),", text).groups()
        nodes["both"] = {"correlated": {}, "parents": names(above)}
        for name in names(pair):
            nodes[name]["parents"] = ["both"]
    if options := re.search(r"remove 'normal:' from (\w+)", text):
        del nodes[options[1]]["normal"]
    return nodes


def three_kinds(seed=0, n=600):
    rng = np.random.default_rng(seed)
    kind, chances = rng.integers(3, size=n), np.array([[0.2] * 10, [0.65] * 10, [0.2, 0.8] * 5])
    cases = pd.DataFrame(np.where(rng.random((n, 10)) < chances[kind], "yes", "no"), columns=ITEMS)
    return cases.assign(dx=np.where(kind == 1, "ill", "well"))


def test_a_missing_class_comes_without_the_arcs_that_it_explains(fit):
    cases = three_kinds().drop(columns="dx")
    model = fit({"dx": {"latent": 2}} | dict.fromkeys(ITEMS, BINARY), cases).network
    [edit] = bnkit.examine(model, cases, bootstrap=0).suggestions
    assert edit.startswith("Try 'latent: 3' for dx")


def test_an_arc_that_a_class_leaves_follows_it(fit):
    cases = three_kinds(n=4000).drop(columns="dx")
    cases["x2"] = cases["x2"].where(cases.index % 4 > 0, cases["x0"])
    model = fit({"dx": {"latent": 2}} | dict.fromkeys(ITEMS, BINARY), cases).network
    first, second = bnkit.examine(model, cases, bootstrap=0).suggestions
    assert first.startswith("Try 'latent: 3'")
    assert "Add x0 to the parents of x2" in second


def test_a_hidden_subgroup_gets_a_latent_node_that_gains_what_is_promised(fit):
    cases, nodes = three_kinds(), {"dx": {"states": ["well", "ill"]}} | dict.fromkeys(ITEMS, BINARY)
    before = fit(nodes, cases)
    [edit] = bnkit.examine(before.network, cases, bootstrap=0).suggestions
    promised = float(re.search(r"falls by (\d+\.\d)", edit)[1])
    assert before.bic - fit(followed(nodes, edit), cases).bic == pytest.approx(promised, abs=5)


def test_separate_copies_get_arcs_and_no_subgroup(fit):
    cases = three_kinds().query("dx == 'ill'").assign(dx=lambda own: own.index % 2)
    for first, second in ITEMS[:2], ITEMS[2:4], ITEMS[4:6]:
        cases[second] = cases[second].where(cases.index % 3 == 0, cases[first])
    model = fit({"dx": {"states": [0, 1]}} | dict.fromkeys(ITEMS[:6], BINARY), cases).network
    edits = bnkit.examine(model, cases, bootstrap=0).suggestions
    assert [" to the parents of x" in e and "subgroup" not in e for e in edits] == [True] * 3


def test_the_edit_for_any_pair_is_accepted(fit):
    written = BINARY | {"table": {"well": [0.6, 0.4], "ill": [0.4, 0.6]}}
    domain = {"correlated": {}, "parents": ["dx"]}
    scores = {"a": "one", "b": "two", "c": "dx", "d": "dx"}
    nodes = {"dx": {"states": ["well", "ill"]}, "one": domain, "two": domain}
    nodes |= {name: {"score": {}, "parents": [parent]} for name, parent in scores.items()}
    nodes |= {"x0": BINARY, "x1": written, "x2": written}
    nodes["d"]["normal"] = {"pool": 3}
    cases = three_kinds(n=120)
    cases[list(scores)] = np.random.default_rng(0).normal(size=(120, 4)).round(2)
    before = fit(nodes, cases)
    for pair in combinations([*scores, *ITEMS[:3]], 2):
        text = f"{' and '.join(pair)}: {joining(before.network, *pair)}"
        assert fit(followed(nodes, text), cases).network.nodes != before.network.nodes, text


def test_a_new_class_count_names_what_must_go_with_it(tmp_path):
    written = BINARY | {"table": {"well": [0.6, 0.4], "ill": [0.4, 0.6]}}
    nodes = {"dx": {"latent": ["well", "ill"], "faults": ["ill"]}, "x0": written, "x1": BINARY}
    (path := tmp_path / "n.yaml").write_text(dump({"nodes": nodes}))
    assert in_the_way(bnkit.load(path), "dx") == (
        " With that, remove its 'faults', and what is written of the table of x0."
    )
