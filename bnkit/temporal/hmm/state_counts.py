"""How many states? The penalised score beside the likelihood of held-out subjects."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bnkit.errors import DataError, require_count
from bnkit.families.prior import DEFAULT_PRIOR
from bnkit.stats import deal_folds
from bnkit.tables.display import Grid, Result, Section
from bnkit.tables.progress import progress_bar
from bnkit.tables.reading import Cases
from bnkit.temporal.hmm.baum_welch import Objective
from bnkit.temporal.hmm.structural_em import Options, find_states
from bnkit.temporal.hmm.study import Study, read_study
from bnkit.temporal.items import Items
from bnkit.temporal.model import n_cut
from bnkit.temporal.visits import Clock, Step


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Result):
    """One row for each number of states. `held_out` is the log-likelihood per visit."""

    table: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def by_score(self) -> int:
        return int(self.table["states"][self.table["score"].idxmax()])

    @property
    def by_held_out(self) -> int:
        return int(self.table["states"][self.table["held_out"].idxmax()])

    def sections(self) -> Iterable[Section]:
        yield Grid.of(self.table)
        yield f"Best by score: {self.by_score}. Best by held-out likelihood: {self.by_held_out}."
        yield from ["\n".join(self.notes)] if self.notes else []

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def to_dict(self) -> dict[str, Any]:
        best = {"by_score": self.by_score, "by_held_out": self.by_held_out}
        return best | {"fits": self.table.to_dict("records"), "notes": self.notes}


def choose_states(
    cases: Cases,
    *,
    subject: str,
    time: str,
    most: int = 5,
    folds: int = 5,
    structure: str = "network",
    items: Items = None,
    missing: Sequence[str] = (),
    step: Step = None,
    unit: str = "",
    arm: str | None = None,
    death: str | None = None,
    group: str | None = None,
    prior: float = DEFAULT_PRIOR,
    penalty: float | None = None,
    restarts: int | None = None,
    seed: int | None = 0,
) -> Choice:
    """Compare numbers of hidden states, by their score and on held-out subjects.

    Scores are cut once, on all visits. Arguments not listed here are those of `fit_states`.

    Args:
        cases: A long table, or its path.
        most: The most states to try, from 1.
        folds: How many parts the subjects, or their groups, are dealt into.

    Returns:
        A row for each number of states, with the best as `by_score` and `by_held_out`.

    Example:
        >>> from bnkit import example, temporal
        >>> visits = example("depression_trial_visits.csv")
        >>> columns = {"subject": "patient", "time": "week"}
        >>> temporal.choose_states(visits, **columns, most=2, folds=2, restarts=2).by_held_out
        2
    """
    options = Options(most, structure, prior, restarts, penalty, seed)
    require_count("folds", folds, 2, 100)
    study = read_study(
        *(cases, Clock(subject, time, unit, step), items, missing),
        conditional=structure == "conditional",
        arm=arm,
        death=death,
        group=group,
    )
    if (units := study.clusters.max() + 1) < folds:
        raise DataError(f"{units} values of {group or subject} cannot fill {folds} folds.")
    places = deal_folds(study.sequences.arms, folds, np.random.default_rng(seed), study.clusters)
    rows = []
    with progress_bar("States", most) as progress:
        for states in range(1, most + 1):
            rows.append(_row(study, replace(options, states=states), places))
            if progress:
                progress(1)
    choice = Choice(pd.DataFrame(rows), study.notes)
    if most in (choice.by_score, choice.by_held_out):
        note = "The most states tried did best, so more may do better: severity may be a continuum."
        return replace(choice, notes=(*choice.notes, note))
    return choice


def _row(study: Study, options: Options, places: np.ndarray) -> dict[str, float]:
    found, reached, _ = find_states(study.sequences, len(study.arms), options)
    cut = n_cut(study.items)
    held_out = sum(_held_out(study, options, places == fold) for fold in range(places.max() + 1))
    return {
        "states": options.states,
        "log_likelihood": found.log_likelihood,
        "n_parameters": found.objective.prior.n_parameters() + cut,
        "score": found.score - found.penalty * cut,
        "held_out": held_out / study.sequences.n_visits,
        "starts_at_best": reached,
    }


def _held_out(study: Study, options: Options, held: np.ndarray) -> float:
    """Always with a prior, or one finding unseen in training would be infinitely bad."""
    restarts = -(-options.n_starts(study.sequences) // 4)
    options = replace(options, prior=options.prior or DEFAULT_PRIOR, restarts=restarts)
    training, test = (study.sequences.take(np.flatnonzero(side)) for side in (~held, held))
    if not training.n_visits:
        raise DataError("All the findings lie in one fold. There are too few subjects to hold out.")
    found = find_states(training, len(study.arms), options)[0]
    return Objective(test, found.objective.graphs, len(study.arms), 0).log_likelihood(
        found.run.point
    )
