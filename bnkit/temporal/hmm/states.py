"""Find hidden states in a long table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnkit.errors import listing, require_count
from bnkit.families.prior import DEFAULT_PRIOR
from bnkit.learning.replicates import MAX_REPLICATES, default_replicates
from bnkit.network.model import Summary
from bnkit.network.network import Network
from bnkit.stats import interval, require_level
from bnkit.tables.display import Grid, Section
from bnkit.tables.reading import Cases
from bnkit.temporal.hmm.arms import ArmTest, bootstrap, compare_arms
from bnkit.temporal.hmm.baum_welch import Objective
from bnkit.temporal.hmm.model import StateModel, marginals, occupancy, state_nodes
from bnkit.temporal.hmm.structural_em import Found, Options, find_states
from bnkit.temporal.hmm.study import Study, read_study
from bnkit.temporal.items import Items
from bnkit.temporal.model import n_cut, steps_in, with_summary
from bnkit.temporal.result import Fit
from bnkit.temporal.visits import Clock, Step

ARM_REPLICATES = 199  # so that a p-value can be as low as 0.005

_ALIKE = 0.1  # no finding's chance differs by more


class Replicates(NamedTuple):
    initial: np.ndarray  # (replicates, states)
    moves: np.ndarray  # (replicates, arms, from, to)


@dataclass(frozen=True, eq=False, repr=False)
class StatesFit(Fit[StateModel]):
    """`score` is the log-likelihood less the penalty; `trace` holds it round by round.

    With arms, `arm_test.p_value` is from the permutation test of their moves.
    """

    score: float
    trace: tuple[float, ...]
    starts_at_best: int
    restarts: int
    duration: float  # of the longest follow-up
    replicates: Replicates
    arm_test: ArmTest | None
    level: float

    def transitions(self) -> pd.DataFrame:
        """The chance of each move in one step, by arm, with intervals from any replicates."""
        return _with_interval(self.model.transitions(), self.replicates.moves, self.level)

    def occupancy(self, duration: float | None = None) -> pd.DataFrame:
        """The share of each arm in each state at every step, with any intervals."""
        frame, shares = self._occupancy(duration)
        return _with_interval(frame, shares, self.level)

    def differences(self, duration: float | None = None) -> pd.DataFrame:
        """Each other arm's occupancy less the first arm's, with any intervals."""
        frame, shares = self._occupancy(duration)
        own = frame.pop("probability").to_numpy().reshape(shares.shape[1:])
        frame["difference"] = (own - own[:, :1]).ravel()
        frame = _with_interval(frame, shares - shares[:, :, :1], self.level)
        return frame[frame["arm"] != self.model.arms[0]].reset_index(drop=True)

    def _occupancy(self, duration: float | None) -> tuple[pd.DataFrame, np.ndarray]:
        duration = duration or self.duration
        shares = occupancy(*self.replicates, steps_in(duration, self.model.clock.pace))
        return self.model.occupancy(duration), shares.swapaxes(0, 1)

    def details(self) -> Iterator[Section]:
        starts = f"{self.starts_at_best} of {self.restarts} starts reached this fit"
        yield f"Score {self.score:,.2f}; {starts}."
        yield from self.model.details()
        if test := self.arm_test:
            frame, model = self.differences(), self.model
            title = f"Share in each state at {self.duration:g} ({model.clock.label}), less that of"
            last = frame[frame["time"] == frame["time"].max()].drop(columns="time")
            yield Grid.of(
                last,
                f"{title} {model.arms[0]}"
                + f", with {100 * self.level:g}% intervals" * ("low" in last),
            )
            p = f"; p = {test.p_value:.3f} from {test.permutations:,} permutations"
            yield (
                f"Moves by {model.arm} against shared moves: likelihood ratio "
                f"{test.likelihood_ratio:.2f}{p * bool(test.permutations)}."
            )

    def to_dict(self) -> dict[str, Any]:
        model = self.model
        return super().to_dict() | {
            "score": self.score,
            "starts_at_best": self.starts_at_best,
            "restarts": self.restarts,
            "replicates": len(self.replicates.moves),
            "initial": dict(zip(model.names, model.initial.tolist(), strict=True)),
            "transitions": self.transitions().to_dict("records"),
            "arcs": {state: model.arcs(state) for state in model.networks},
            "arm_test": self.arm_test and self.arm_test._asdict(),
            "differences": self.differences().to_dict("records") if model.arm else None,
        }


def _with_interval(frame: pd.DataFrame, replicates: np.ndarray, level: float) -> pd.DataFrame:
    if len(replicates):
        frame["low"], frame["high"] = interval(replicates.reshape(len(replicates), -1).T, level)
    return frame


def fit_states(
    cases: Cases,
    *,
    subject: str,
    time: str,
    states: int,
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
    replicates: int | None = None,
    level: float = 0.9,
    seed: int | None = 0,
) -> StatesFit:
    """Learn hidden disease states, each with its own network, and the moves between them.

    Args:
        cases: A long table, or its path. The visits are evenly spaced; else see `fit_stages`.
        subject: The column that says who was seen.
        time: The column of times or dates.
        states: How many living states there are.
        structure: How items depend on each other within a state. "none" is a plain hidden Markov
            model, and "tree" the Chow-Liu tree. "conditional" is a tree that may also hang on the
            visit before, and forecasts only states. "network" adds the arcs that raise the score,
            up to two parents for an item.
        items: Columns, or a network that declares them; by default all that change over time.
        missing: Codes for "not measured".
        step: The time between visits, or "visit" to go by order; by default the data's even step.
        unit: What dates are counted in; by default days.
        arm: A column of treatments. They share the states and the start, and differ in moves.
        death: A yes/no column, which adds an observed state that is never left.
        group: A column, such as the practice, whose subjects are resampled together.
        prior: Counts added to each cell; 0 is maximum likelihood.
        penalty: What the score takes from the log-likelihood for each parameter; by default half
            the log of the number of visits.
        restarts: Random starts; by default 40, and fewer with many items.
        replicates: Bootstrap refits, and as many permutations of the arms; by default 100, and
            199 with arms.
        level: The share of samples that each interval is meant to cover.
        seed: For the starts and the replicates.

    Returns:
        The states' findings and moves, any test of the arms, and the `model` that forecasts.

    Example:
        >>> from bnkit import example, temporal
        >>> visits = example("depression_trial_visits.csv")
        >>> columns = {"subject": "patient", "time": "week"}
        >>> fit = temporal.fit_states(visits, **columns, states=2, restarts=2, replicates=0)
        >>> fit.model.names
        ('state 1', 'state 2')
    """
    options = Options(states, structure, prior, restarts, penalty, seed)
    require_count("replicates", replicates or 0, 0, MAX_REPLICATES)
    require_level(level)
    study = read_study(
        *(cases, Clock(subject, time, unit, step), items, missing),
        conditional=structure == "conditional",
        arm=arm,
        death=death,
        group=group,
    )
    found, reached, n_starts = find_states(study.sequences, len(study.arms), options)
    objective, point = _in_order(found, study.items)
    names = [f"state {k + 1}" for k in range(states)]
    networks = dict(zip(names, _networks(objective, point, study.items), strict=True))
    model = StateModel(
        *(study.items, study.clock, networks, objective.initial(point), objective.moves(point)),
        *(arm or "", study.arms, death or ""),
    )
    notes = [*study.notes, *_doubts(model, objective, point)]
    if reached == 1 < n_starts:
        notes += [
            "Only one start reached the best fit, so a better one may exist. Try more restarts."
        ]
    summary = _summary(study, found, prior, notes)
    rng = np.random.default_rng(seed).spawn(1)[0]
    n = (
        (ARM_REPLICATES if arm else default_replicates(len(point)))
        if replicates is None
        else replicates
    )
    points = bootstrap(objective, point, study.clusters, n, rng)
    return StatesFit(
        replace(
            model,
            replicates=points,
            items=with_summary(study.items, summary),
        ),
        summary,
        study.visits,
        summary.log_likelihood - found.penalty * summary.n_parameters,
        found.trace,
        reached,
        n_starts,
        min(max(study.sequences.longest - 1, 1), 1000) * study.clock.pace,
        Replicates(objective.initial(points), objective.moves(points)),
        compare_arms(objective, point, study.clusters, n, rng) if arm else None,
        level,
    )


def _summary(study: Study, found: Found, prior: float, notes: list[str]) -> Summary:
    stopped = ["EM stopped before it converged. Try fewer states."] * (not found.run.converged)
    return Summary(
        study.sequences.n_visits,
        found.log_likelihood,
        found.objective.prior.n_parameters() + n_cut(study.items),
        found.run.converged,
        float(prior),
        (*notes, *stopped),
    )


def _networks(objective: Objective, point: np.ndarray, items: Network) -> Iterator[Network]:
    bare = state_nodes(items, len(objective.sequences.sizes) > len(items.nodes))
    for part, tables in zip(objective.parts, objective.tables(point), strict=True):
        nodes = (
            replace(node, parents=tuple(bare[u].name for u in above), table=part.table(tables, v))
            for v, (node, above) in enumerate(zip(bare, part.parents, strict=True))
        )
        yield Network(tuple(nodes))


def _in_order(found: Found, items: Network) -> tuple[Objective, np.ndarray]:
    """The states by their expected total of the items' levels, from best to worst."""
    old = found.objective
    point = old.structure.normalise(found.run.point)
    heights = np.concatenate(
        [
            np.arange(size) * (-1 if node.score and node.score.higher == "better" else 1)
            for node, size in zip(items.nodes, items.structure.sizes, strict=True)
        ]
    )
    beliefs = np.array([marginals(network, items)[0] for network in _networks(old, point, items)])
    living = np.lexsort(np.round([*beliefs.T, beliefs @ heights], 4))
    order = np.append(living, np.arange(len(living), old.n_states))
    new = Objective(old.sequences, [old.graphs[k] for k in living], old.n_arms, old.per_cell)
    moves, tables = old.moves(point)[:, order][:, :, order], old.tables(point)
    return new, new.pack(old.initial(point)[order], moves, [tables[k] for k in living])


def _doubts(model: StateModel, objective: Objective, point: np.ndarray) -> Iterator[str]:
    names, sequences = list(model.networks), objective.sequences
    visits = (sequences.informed @ objective.expect(point[None]).shares[0])[: len(names)]
    empty = visits < min(max(2, 0.005 * sequences.n_visits), 20)
    profiles = np.hstack(list(model.profiles.values()))
    faults = [f"{names[k]} is nearly empty" for k in np.flatnonzero(empty)] + [
        f"{names[a]} and {names[b]} have alike findings"
        for a, b in combinations(np.flatnonzero(~empty), 2)
        if np.abs(profiles[a] - profiles[b]).max() < _ALIKE
    ]
    if faults:
        yield f"Try fewer states: {listing(faults, most=6)}."
