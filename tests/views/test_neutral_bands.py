"""A report and its figures do not call a fit's own bands low or high."""

import re
from base64 import b64decode

import numpy as np
import pandas as pd

import bnkit
from bnkit.views import style
from bnkit.views.cuts import plot_scale


def births():
    rng = np.random.default_rng(0)
    ill = rng.random(300) < 0.4
    days, ounces = (rng.normal(280, 12, (2, 300)) - 15 * ill).round()
    age = rng.normal(30, 5, 300).round()
    cases = pd.DataFrame({"dx": np.where(ill, "ill", "well"), "days": days, "ounces": ounces})
    nodes = [
        bnkit.Node("age", score=bnkit.Score()),
        bnkit.Node("dx", ["well", "ill"], parents=["age"]),
        *(bnkit.Node(name, parents=["dx"], score=bnkit.Score()) for name in ("days", "ounces")),
    ]
    cases["age"] = age
    return bnkit.fit(bnkit.Network(nodes, target="dx"), cases, replicates=10).network, cases


def test_a_report_names_bands_by_their_limits(tmp_path):
    bnkit.report(*births(), path := tmp_path / "report.html", folds=2, bootstrap=0)
    page = path.read_text(encoding="utf-8")
    pictures = [b64decode(each).decode() for each in re.findall(r'base64,([^"]+)"', page)]
    cells = re.findall(r"<t(?:d|ext)\b[^>]*>([^<]*)", page + "".join(pictures))
    assert len(cells) > 100
    assert [cell for cell in cells if re.search(r"\b(low|middle|high)\b", cell)] == []


def test_a_scores_legend_lies_clear_of_its_labels():
    figure = style.figure_of(plot_scale, births()[0], "days")
    figure.draw_without_rendering()
    ax = figure.axes[0]
    legend = ax.get_legend().get_window_extent()
    assert ax.texts
    assert not any(legend.overlaps(t.get_window_extent()) for t in [*ax.texts, ax.xaxis.label])
