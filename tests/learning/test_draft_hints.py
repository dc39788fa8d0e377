"""A draft shows how to name codes, and proposes nothing that is not a test."""

import re

import numpy as np
import pandas as pd
import pytest

import bnkit
from bnkit.families.node import Node
from bnkit.learning.draft.hints import with_role
from bnkit.network.loading import from_yaml


@pytest.fixture(scope="module")
def cases():
    """Simulated: coded grades of disease, in centres that see very different patients."""
    rng = np.random.default_rng(0)
    centre = rng.choice(["north", "south"], 400)
    grade = (rng.random(400) < np.where(centre == "north", 0.9, 0.1)) * rng.integers(1, 3, 400)
    pain = (rng.random(400) < np.where(grade, 0.7, 0.3)).astype(int)
    return pd.DataFrame({"num": grade, "cp": pain, "Study centre": centre})


@pytest.fixture(scope="module")
def drafted(cases):
    return bnkit.draft(cases, "num")


def test_the_centre_is_used_but_never_proposed(cases, drafted):
    model = bnkit.fit(from_yaml(drafted.text), cases, replicates=0).network
    assert [test.name for test in bnkit.diagnose(model).next_tests] == ["cp"]
    assert bnkit.diagnose(model, {"Study centre": "south"})["num"]["0"] > 0.8


def test_codes_are_named_as_the_draft_shows(cases, drafted):
    shown = "states: {0: NAME, 1: NAME, 2: NAME}"
    assert f"# To name its codes, write {shown}" in drafted.text
    named = shown.replace("NAME", "well", 1).replace("NAME", "ill")
    text = drafted.text.replace("states: ['0', '1', '2']", named)
    model = bnkit.fit(from_yaml(text), cases, replicates=0).network
    assert bnkit.diagnose(model)["num"]["ill"] == pytest.approx((cases.num > 0).mean(), abs=0.02)


def test_a_draft_that_is_given_a_second_target_can_be_evaluated(cases, drafted):
    network = from_yaml(drafted.text.replace("target: num", "target: [num, cp]"))
    assert list(bnkit.evaluate(network, cases, folds=2, hide=0, replicates=0)) == ["num", "cp"]


@pytest.mark.parametrize("name", ["site", "SITE_ID", "studySite", "tumour_site", "code", "ward"])
def test_only_a_name_that_is_all_about_the_setting_is_no_test(name):
    assert with_role(Node(name, ("a", "b"))).test == (name in ("tumour_site", "code"))


@pytest.mark.parametrize("codes", [["1,0", "2,0", "3,0"], ["-1", "0", "1"], ["0.5", "1.5"]])
def test_each_hint_on_codes_can_be_followed(tmp_path, codes):
    rng = np.random.default_rng(0)
    ill, shared = rng.integers(2, size=300), rng.normal(size=300)
    cases = pd.DataFrame({n: (shared + ill + rng.normal(size=300) / 2).round(2) for n in "abc"})
    cases = cases.assign(grade=rng.choice(codes, 300), dx=ill)
    decimal = "," if "," in codes[0] else "."
    cases.to_csv(table := tmp_path / "t.csv", sep=";", decimal=decimal, index=False)
    bnkit.draft(table, "dx").save(path := tmp_path / "n.yaml")
    text, names = path.read_text(), iter("pqrstuvw")
    assert "correlated" in text
    hint = r"# To name its codes, write (states: .*)\n((?: *#.*\n)*  \w+:\n    )states: .*"
    text, followed = re.subn(hint, r"#\n\2\1", text)
    assert (followed, "To name its codes" in text) == (2, False)
    path.write_text(re.sub("NAME", lambda _: next(names), text))
    assert bnkit.fit(path, table, replicates=0).network.states("grade")[:2] == ("r", "s")


def test_what_a_draft_offers_for_a_score_is_accepted_where_it_says(tmp_path):
    rng = np.random.default_rng(0)
    ill = rng.integers(2, size=200)
    cases = pd.DataFrame({"dx": ill, "size": rng.normal(20 + 2 * ill).round(2)})
    bnkit.draft(cases, "dx").save(path := tmp_path / "n.yaml")
    assert "In a score's {}" in path.read_text()
    added = "score: {unit: cm, higher: worse, range: [0, 50], adjust: [age]}"
    path.write_text(path.read_text().replace("score: {}", added))
    fit = bnkit.fit(path, cases.assign(age=rng.integers(20, 80, 200)), replicates=0)
    assert fit.network.covariates == ("age",)
