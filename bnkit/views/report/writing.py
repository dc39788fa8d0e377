"""Gather what a report tells, and write its page."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from bnkit import __version__
from bnkit.engine.aside import aside
from bnkit.errors import BnkitError, DataError
from bnkit.evaluation.cross_validation import evaluate
from bnkit.evaluation.examination import DEFAULT_BOOTSTRAP, Examination, examine
from bnkit.evaluation.result import Evaluation
from bnkit.evaluation.validation import Validation, validate
from bnkit.files import PathLike, read_text, require_replaceable, write_text
from bnkit.learning.optimum import parameters
from bnkit.learning.origin import is_own_table, whole
from bnkit.learning.patients import read_cases
from bnkit.network.evidence.records import columns_of
from bnkit.network.loading import as_network
from bnkit.network.network import Network
from bnkit.stats import require_level
from bnkit.tables.reading import Cases, read_table
from bnkit.tables.table import Table
from bnkit.tables.weights import Weights
from bnkit.views import gallery
from bnkit.views.form.description import CAUTION
from bnkit.views.report import tripod
from bnkit.views.report.pictures import Portrait, curves
from bnkit.views.report.study import Study

_PAGE = """<!doctype html>
<html lang="en-GB">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{css}</style>
</head>
<body>
<h1>{title}</h1>
<p>Made on {today} by bnkit {version}. Headings are numbered as the items of TRIPOD+AI, the
guideline for reporting prediction models. What only the study's author can supply is marked
<span class="author">For the author</span>.</p>
<nav>{links}</nav>
{chapters}
<footer>This report holds summaries, and no patient's row. {caution}</footer>
</body>
</html>
"""


def report(
    model: Network | PathLike,
    cases: Cases,
    path: PathLike,
    *,
    folds: int = 5,
    patient: str | None = None,
    threshold: float | None = None,
    by: str | None = None,
    level: float = 0.9,
    bootstrap: int = DEFAULT_BOOTSTRAP,
    weights: Weights = None,
    sampling_weights: Weights = None,
    seed: int | None = 0,
    force: bool = False,
) -> None:
    """Write what a model is, how well it predicts, and what to doubt about it.

    On the cases that the model was fitted on, this is a report of its development, with
    cross-validated figures. On any others it validates the model as it stands.

    Args:
        model: A fitted or written network, or its file.
        cases: A DataFrame or a table's file.
        path: The HTML file to write.
        folds: As for `evaluate`, like `patient`, `threshold`, `by`, `level` and the weights.
        bootstrap: As for `examine`.
        seed: Decides every random choice.
        force: Replace a file that is not an unchanged earlier report.

    Example:
        >>> import bnkit, pathlib, tempfile
        >>> model = bnkit.example("lung_cancer.yaml")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "report.html")
        ...     bnkit.report(model, bnkit.simulate(model, 2000), path)
        ...     "<h1>Validation of" in path.read_text(encoding="utf-8")
        True
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise BnkitError(f"Cannot write a report to {path}. End its name with .html.")
    require_replaceable(path, "report", force=force)
    require_level(level)
    network = as_network(model)
    table = read_table(cases, expect=columns_of(network))
    weighted: dict[str, Any] = {"weights": weights, "sampling_weights": sampling_weights}
    scoring = {"patient": patient, "threshold": threshold, "by": by, "level": level, **weighted}
    records = read_cases(network, table, **weighted, patient=patient, lenient=True)
    own = is_own_table(network, whole(records))
    splitting = {"folds": folds, "seed": seed, **gallery.settings_of(network)} if own else None
    targets = list(_scorable(network, table, own))
    examined = own or (not targets and all(map(table.find, columns_of(network))))

    def described() -> tuple[Examination | None, pd.DataFrame | None, Portrait]:
        return (
            examine(network, table, bootstrap=bootstrap, seed=seed, **weighted)
            if examined
            else None,
            _parameters(network, table, level, weighted) if own else None,
            Portrait.of(network),
        )

    with aside(described) as description:
        results = {name: _scored(network, table, name, scoring, splitting) for name in targets}
        drawn = {name: curves(result) for name, result in results.items()}
        study = Study(network, records, own, level, results, *description(), drawn)
    write_text(path, _page(study), "report", force=force)


def _scorable(network: Network, table: Table, own: bool) -> Iterator[str]:
    """The targets whose truth the table holds."""
    for name in network.targets:
        node, alone = network[name], len(network.targets) == 1
        if table.find(node.heading) is None or (node.latent and own):
            continue
        if len(table.categories(node.heading)[1]) >= (1 if alone else 2):
            yield name


def _scored(
    network: Network,
    table: Table,
    target: str,
    scoring: dict[str, Any],
    splitting: dict[str, Any] | None,
) -> Evaluation | Validation:
    """With `splitting`, the cases are cross-validated."""
    if not splitting:
        return validate(network, table, target=target, **scoring)
    found = evaluate(network, table, target=target, **scoring, **splitting)
    assert isinstance(found, Evaluation)
    return found


def _parameters(
    network: Network, table: Table, level: float, weighted: dict[str, Any]
) -> pd.DataFrame | None:
    try:
        return parameters(network, table, level=level, **weighted)
    except DataError:  # the same cases, under other sampling weights or with a node added
        return None


def _page(study: Study) -> str:
    chapters = [(name, "\n".join(parts)) for name, parts in tripod.chapters(study).items()]
    return _PAGE.format(
        title=escape(study.title),
        css=read_text(Path(__file__).with_name("page.css")),
        today=date.today().isoformat(),
        links="".join(f'<a href="#part{n}">{name}</a>' for n, (name, _) in enumerate(chapters)),
        chapters="\n".join(
            f'<h2 id="part{n}">{name}</h2>\n{body}' for n, (name, body) in enumerate(chapters)
        ),
        version=__version__,
        caution=CAUTION,
    )
