"""Hidden stages in continuous time, from the findings of irregular visits."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from bnkit.errors import DataError, require_count
from bnkit.families.prior import DEFAULT_PRIOR
from bnkit.learning.fit import Settings
from bnkit.network.io.model_file import node_data
from bnkit.network.network import Network
from bnkit.tables.cells import cell_key, cell_names
from bnkit.tables.reading import Cases
from bnkit.temporal.ctbn.estimation import RatesFit
from bnkit.temporal.ctbn.hidden import MAX_STAGES
from bnkit.temporal.ctbn.rates import Change, Pieces, fitted, read_changes, read_state
from bnkit.temporal.items import DEAD, OWN_ROW, VITAL, Items, draft_items, read_deaths
from bnkit.temporal.visits import Clock, Visits, read_visits

STAGE, DOMAIN = "stage", "scores"


def fit_stages(
    cases: Cases,
    *,
    subject: str,
    time: str,
    stages: int,
    items: Items = None,
    death: str | Mapping[str, object] | None = None,
    transitions: Sequence[Change] | None = None,
    start: Sequence[object] = (),
    correlated: bool = False,
    normal: bool = False,
    covariates: Sequence[str] = (),
    pieces: Pieces = None,
    missing: Sequence[str] = (),
    unit: str = "",
    prior: float = DEFAULT_PRIOR,
    restarts: int | None = None,
    replicates: int | None = None,
    level: float = 0.9,
    seed: int | None = 0,
) -> RatesFit:
    """Learn hidden stages of a disease, and the rates between them, from raw findings.

    The rates' intervals come from the curvature, and the findings' from reweighting subjects.

    Args:
        cases: A long table, or its path. Visits may fall at any times.
        subject: The column that says who was seen.
        time: The column of times or dates.
        stages: How many living stages there are, 2 to 8.
        items: Columns, or a network that declares them; by default all that change over time.
        death: A yes/no column, or a column and its code, as {"fev": 999}. A death has a last
            row of its own, at the time of death.
        transitions: The changes between stages, as "1-2"; by default both ways between
            neighbours. Every stage can lead to death.
        start: The stages in which a subject may be at the first visit, in forecasts too; by default
            any.
        correlated: Whether the scores go together within a stage, as one correlated domain.
        normal: Whether scores are normal as they stand. By default each gets the power and the
            tails that fit it.
        covariates: Columns that multiply the rates.
        pieces: As for `fit_rates`.
        missing: Codes for "not measured".
        unit: What dates are counted in; by default years.
        prior: For the findings, as in `bnkit.fit`; 0 is maximum likelihood.
        restarts: Random starts; by default 4.
        replicates: Draws that give forecasts their intervals; by default 200.
        level: The share of samples that each interval is meant to cover.
        seed: For the starts and the replicates.

    Returns:
        The rates, with `findings()` for what each stage shows.

    Example:
        >>> from bnkit import example, temporal
        >>> visits = example("depression_trial_visits.csv")
        >>> fit = temporal.fit_stages(visits, subject="patient", time="week", stages=2, pieces=1)
        >>> fit.model.states("stage")
        ('stage 1', 'stage 2')
    """
    settings = Settings(prior, restarts, replicates, seed)
    names = [f"{STAGE} {k + 1}" for k in range(require_count("stages", stages, 2, MAX_STAGES))]
    visits = read_visits(cases, Clock(subject, time, unit), unit="year")
    missing, covariates = tuple(cell_names(missing)), cell_names(covariates)
    column, codes = _deaths(visits, death)
    others = [subject, time, *covariates, *[column] * isinstance(death, str)]
    roles = [visits.table.require(name) for name in others]
    findings, notes = draft_items(
        visits, items, missing, roles, dict.fromkeys([column], tuple(codes))
    )
    numbers = [str(k + 1) for k in range(stages)]
    changes = [*pairwise(numbers), *pairwise(numbers[::-1])]
    changes = changes if transitions is None else read_changes(transitions, numbers)
    starting = [read_state(each, numbers) for each in cell_names(start)] or numbers
    node: dict[str, Any] = {
        "states": names + [DEAD] * bool(death),
        "transitions": {
            f"{STAGE} {k}": [f"{STAGE} {j}" for i, j in changes if i == k] + [DEAD] * bool(death)
            for k in numbers
        },
        "initial": [(k in starting) / len(set(starting)) for k in numbers] + [0] * bool(death),
        "covariates": covariates,
    }
    if death:
        node |= {"exact": [DEAD], "column": column, "codes": dict.fromkeys(codes, DEAD)}
        living = [word for word, meaning in VITAL.items() if not meaning]
        node |= {"missing": living} if isinstance(death, str) else {"other": "missing"}
    name = f"hidden {STAGE}" if visits.table.find(STAGE) or STAGE in findings else STAGE
    rest = {"missing": missing, "findings": _under(name, findings, correlated, normal)}
    return fitted(visits, name, node, rest, pieces, settings, level, notes)


def _deaths(visits: Visits, death: str | Mapping[str, object] | None) -> tuple[str, list[str]]:
    """The column that tells of deaths, and its codes for one."""
    if not death:
        return "", []
    if isinstance(death, str):
        column, dead = visits.table.require(death), read_deaths(visits, death) == 1
        codes = [word for word, meaning in VITAL.items() if meaning and word != DEAD]
    elif isinstance(death, Mapping) and len(death) == 1:
        [(name, given)] = death.items()
        column, codes = visits.table.require(name), cell_names(given)
        cells, texts = visits.table.cells(column)
        dead = np.isin(
            cells, [k for k, text in enumerate(texts) if cell_key(text) in map(cell_key, codes)]
        )
    else:
        raise DataError(
            'Give death as a yes/no column, or as one column and its code: {"fev": 999}.'
        )
    if not dead.any():
        raise DataError(f"No row of {column} shows a death. Check the column and the code.")
    if (wrong := (visits.carried(dead) >= 0) & (~dead | (visits.places == 0))).any():
        raise DataError(
            f"{visits.table.where(int(wrong.argmax()))}: this subject is dead at the first visit, "
            "or seen after dying. "
            + (OWN_ROW if isinstance(death, str) else "Give the code in a subject's last row only.")
        )
    return column, codes


def _under(name: str, findings: Network, correlated: bool, normal: bool) -> dict[str, Any]:
    """The findings' entries, with the stage as their parent."""
    entries = {
        node.name: node_data(node, findings) | {"parents": [name]} for node in findings.nodes
    }
    scores = [node.name for node in findings.nodes if node.score and not node.score.cuts]
    shape = {"axis": "raw", "tails": "normal"} if normal else {}
    if not correlated:
        return entries | {
            score: entries[score] | {"normal": dict(shape)} for score in scores if normal
        }
    if len(scores) < 2 or DOMAIN in entries:
        raise DataError(f"correlated needs two or more scores, none of which is called {DOMAIN}.")
    domain = {DOMAIN: {"correlated": shape, "parents": [name]}}
    return domain | entries | {score: entries[score] | {"parents": [DOMAIN]} for score in scores}
