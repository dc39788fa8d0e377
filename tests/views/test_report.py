"""What a report must show to a reader who has no manual."""

import os
import re
from base64 import b64decode
from datetime import date

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bnkit
from bnkit.engine import aside
from tests.builders import parse

NETWORK = """
target: 诊断
nodes:
  诊断: {states: [健康, 轻度, 重度]}
  errors: {score: {}, parents: [诊断]}
"""


@pytest.fixture(scope="module")
def cases():
    rng = np.random.default_rng(0)
    errors = np.append(rng.poisson(1, 195), [6, 9, 11, 14, 15])
    return pd.DataFrame({"诊断": rng.choice(["健康", "轻度", "重度"], 200), "errors": errors})


@pytest.fixture(scope="module")
def fitted(cases):
    network = parse(NETWORK.replace("score: {}", "score: {cuts: [0.5, 1.5]}"))
    return bnkit.fit(network, cases, replicates=5).network


@pytest.mark.filterwarnings("error:Glyph")
def test_a_report_is_dated_explains_its_terms_and_keeps_names_as_text(fitted, cases, tmp_path):
    bnkit.report(fitted, cases, tmp_path / "r.html", folds=2)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<h1>Development" in page and str(date.today().year) in page
    assert "<dt>Log loss</dt>" in page and "standard errors and 90% intervals" in page
    figures = "".join(b64decode(f).decode() for f in re.findall(r'base64,([^"]+)', page))
    assert re.search("<text[^>]*>Calibration: 轻度</text>", figures)


def test_a_report_is_the_same_on_one_core_and_on_two(fitted, cases, tmp_path, monkeypatch):
    for forks in (False, True):
        monkeypatch.setattr(aside, "_can_fork", lambda forks=forks: forks and hasattr(os, "fork"))
        bnkit.report(fitted, cases, tmp_path / f"{forks}.html", folds=2)
    assert (tmp_path / "True.html").read_bytes() == (tmp_path / "False.html").read_bytes()


def test_no_hidden_count_follows_from_the_subgroups(cases, tmp_path):
    cases = cases.assign(ward=["a"] * 177 + ["b"] * 18 + ["c"] * 3 + [None] * 2)
    network = parse(f"{NETWORK}  ward: {{states: [a, b, c], parents: [诊断]}}")
    model = bnkit.fit(network, cases, replicates=0).network
    bnkit.report(model, cases, tmp_path / "r.html", folds=2, by="ward")
    text = re.sub(r"(<[^>]*>|\s)+", " ", (tmp_path / "r.html").read_text(encoding="utf-8"))
    assert "ward a 177 (89%) hidden b hidden c hidden" in text and "(smaller groups) 5 " in text


def test_calibration_counts_each_case_once_for_each_outcome(fitted, cases):
    table = bnkit.evaluate(fitted, cases, folds=2, replicates=0, hide=0).calibration()
    assert table.groupby("outcome")["cases"].sum().tolist() == [200, 200, 200]


def test_a_pooled_tail_is_spread_out_and_marked(fitted):
    ax = bnkit.plots.scale(fitted, "errors", ax=Figure().subplots())
    heights, edges, _ = ax.patches[-1].get_data()
    assert "pooled" in ax.get_xlabel() and ax.patches[-1].get_hatch()
    assert (heights[(edges[:-1] > 8) & (edges[1:] < 15)] > 0).all() and not heights[:2].any()
