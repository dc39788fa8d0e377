"""Search for the best models, and measure what the search itself adds to their appeal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import log
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bnkit.engine.parallel import spread
from bnkit.errors import require_count
from bnkit.screening.ra.accuracy import Accuracy, accuracy_dicts, accuracy_rows
from bnkit.screening.ra.beam_search import beam_search
from bnkit.screening.ra.cases import load_study
from bnkit.screening.ra.conditional_table import chi2_tail
from bnkit.screening.ra.contingency import Sample
from bnkit.screening.ra.directed import confusion
from bnkit.screening.ra.goodness_of_fit import STATISTICS, UNSPLIT, Fit
from bnkit.screening.ra.lattice import Lattice, Node, Predictors, States, lattice_for, saturated_lr
from bnkit.screening.ra.newton import MARGIN, TIE
from bnkit.screening.ra.pairs import MAX_PAIRED_STATES, can_pair
from bnkit.screening.ra.relations import nested
from bnkit.screening.ra.study import Study
from bnkit.tables.display import Grid, Result, Section
from bnkit.tables.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd

    from bnkit.tables.reading import Cases

MAX_WIDTH = 100
MAX_LEVELS = 50
MAX_PERMUTATIONS = 100_000
STEP_ALPHA = 0.05  # OCCAM's level for a step that makes a model reachable
ENOUGH_AS_GOOD = 20  # shuffling stops once this many shuffles have matched the cases

CRITERIA = {"bic": "ΔBIC", "aic": "ΔAIC", "incremental": "incremental alpha"}


def search(
    cases: Cases,
    *,
    target: str | None = None,
    kind: str = "loopless",
    width: int | None = None,
    levels: int = 7,
    variables: Sequence[str] | None = None,
    weights: str | None = None,
    missing: Sequence[str] = (),
    bins: int | None = None,
    test: Cases | None = None,
    positive: str | None = None,
    permutations: int = 199,
    folds: int = 5,
    seed: int | None = 0,
) -> Search:
    """Search up from independence, keeping the `width` best models by ΔBIC at each level.

    With a target, a loopless or full search also tries every pair of predictors, since two may
    matter only together. A model so found is kept as well, where it beats the others.

    Args:
        cases: A DataFrame, or the path of a table or an OCCAM file.
        target: The outcome. With none, here or in the OCCAM file, models are neutral.
        kind: "loopless" adds a predictor to one relation, "full" adds a relation, and "state" adds
            a conjunction of states. A neutral loopless search adds a link that closes no loop.
        width: 3 by default, and 5 in a state-based search, whose steps are finer.
        levels: The most steps to take.
        variables: The others to analyse; by default all but identifiers and constants.
        weights: The column that counts each row's cases.
        missing: Codes that mean "not measured", such as 999.
        bins: Cut every score into this many bins of equal frequency.
        test: A second table, used only to measure accuracy.
        positive: The outcome state that odds and sensitivity refer to; by default the last.
        permutations: The most shuffles behind the result's `p`; 0 for none. With 199, the least
            `p` is 0.005. In a neutral search every variable is shuffled.
        folds: Cross-validate the whole search in this many folds; 0 for none.
        seed: For the shuffles and folds; None for fresh randomness.

    Returns:
        A `Search`, with the kept `models`, the `best` by each criterion, and a `p` that allows for
        the search.

    Example:
        >>> import bnkit
        >>> from bnkit.screening import ra
        >>> cases = bnkit.example("ld_adhd_cases.csv")
        >>> variables = ["gender", "clinical_observation"]
        >>> found = ra.search(cases, target="diagnosis", variables=variables)
        >>> found.best["bic"].model, found.p
        ('IV:clinical_observation,Z', 0.005)
    """
    width = (5 if kind == "state" else 3) if width is None else width
    width = require_count("width", width, 1, MAX_WIDTH)
    levels = require_count("levels", levels, 1, MAX_LEVELS)
    permutations = require_count("permutations", permutations, 0, MAX_PERMUTATIONS)
    study = load_study(
        cases, target, variables, weights, missing, bins, test, positive, folds, seed
    )
    plan = Plan(lattice_for(kind, study.sample), width, levels)
    return Search(study, kind, plan, tuple(plan.run(study.sample)), permutations)


class Step(NamedTuple):
    """A kept model, and the χ² p-value of the step to it from its most telling parent."""

    node: Node
    level: int = 0
    incremental_alpha: float | None = None
    reachable: bool = True


@dataclass(frozen=True, repr=False)
class Plan:
    """A search that can be repeated on other cases."""

    lattice: Lattice
    width: int
    levels: int

    def run(self, sample: Sample) -> Iterator[list[Node]]:
        return beam_search(self.lattice.on(sample), self.width, self.levels)

    @property
    def tested(self) -> Plan:
        """The search behind p. The table's shape alone decides it, so the test stays exact."""
        return replace(self, levels=1) if self.lattice.slow else self

    def matches_by_chance(self, score: float, seed: tuple[int, int]) -> bool:
        """Whether the search finds a ΔBIC as high in shuffled cases."""
        shuffled = self.lattice.sample.shuffled(np.random.default_rng(seed))
        n, ceiling, searched = shuffled.n, saturated_lr(shuffled), self.run(shuffled)
        score, kept = score - MARGIN, [Node()]
        # Each step costs a degree of freedom, so in a small table the score is soon out of reach.
        while kept and ceiling - (min(node.df for node in kept) + 1) * log(n) > score:
            kept = next(searched, [])
            if kept and kept[0].delta_bic(n) > score:
                return True
        return False

    def hold_out(self, split: tuple[Sample, Sample]) -> dict[str, np.ndarray]:
        """Each criterion's confusion on held-out cases, after a search of the others."""
        train, held = split
        best = _best(_trace(self.run(train), train), train.n)
        return {name: confusion(n.model, train, held) for name, n in best.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Search(Result):
    """The models that a search kept.

    `p` and `cross_validated` repeat the whole search, so each is worked out when first read.
    """

    study: Study
    kind: str
    plan: Plan
    kept: tuple[list[Node], ...]
    permutations: int

    @cached_property
    def steps(self) -> list[Step]:
        """How the search reached each of `models`."""
        return _trace(self.kept, self.study.sample)

    @cached_property
    def models(self) -> list[Fit]:
        """Independence, then each level's models from the best ΔBIC down."""
        return [Fit(self.study, step.node) for step in self.steps]

    @cached_property
    def best(self) -> dict[str, Fit]:
        """The best model by "bic", by "aic", and by "incremental" alpha.

        The last is the most informative of those reachable by steps that each have alpha < 0.05.
        """
        fits = {fit.node: fit for fit in self.models}
        return {name: fits[node] for name, node in _best(self.steps, self.study.sample.n).items()}

    @property
    def p(self) -> float | None:
        """The chance of so high a ΔBIC from the same search if independence were true.

        A large state-based search compares only the best single conjunction.
        """
        matches, shuffles = self._shuffles
        if not shuffles:
            return None
        # Besag and Clifford's sequential p-value, which is exact in spite of the early stop.
        return matches / shuffles if matches == ENOUGH_AS_GOOD else (matches + 1) / (shuffles + 1)

    @cached_property
    def cross_validated(self) -> dict[str, Accuracy]:
        """Each criterion's accuracy on held-out cases, with the search repeated in each fold."""
        folds = list(spread(self.plan.hold_out, self.study.splits()))
        return {
            name: Accuracy(np.sum([fold[name] for fold in folds], axis=0), self.study.positive)
            for name in (CRITERIA if folds else ())
        }

    def to_frame(self) -> pd.DataFrame:
        """A row for each kept model."""
        import pandas as pd

        return pd.DataFrame(self._rows())

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "width": self.plan.width,
            "levels": self.plan.levels,
            "p": self.p,
            "permutations": self._shuffles[1],
            "tested_levels": self.plan.tested.levels,
            "best": {name: self._summary(name) for name in CRITERIA},
            "models": self._rows(),
            **self.study.to_dict(),
            "notes": self._notes(),
        }

    def sections(self) -> Iterator[Section]:
        kind = "State-based" if self.kind == "state" else self.kind.capitalize()
        yield f"{kind} search: {self.study.describe()}"
        share = "percent_delta_h" if self.study.sample.directed else "percent_information"
        rows = [
            [CRITERIA[name], fit.model, fit.delta_df, fit.delta_bic, getattr(fit, share)]
            for name, fit in self.best.items()
        ]
        yield Grid(["by", "model", "Δdf", "ΔBIC", STATISTICS[share]], rows, "Best models")
        if self.p is not None:
            yield self._headline()
        if self.study.sample.directed:
            yield self._accuracy_grid()
        yield self._models_grid(share)
        used = {variable for fit in self.models for variable in fit.variables}
        if notes := [*self.study.legend(used), *self._notes()]:
            yield "\n".join(notes)

    @cached_property
    def _shuffles(self) -> tuple[int, int]:
        """How many shuffles matched the best model above independence, and how many ran."""
        if not (self.study.sample.whole and self.kept):
            return 0, 0
        plan = self.plan.tested
        score = max(kept[0].delta_bic(self.study.sample.n) for kept in self.kept[: plan.levels])
        seeds = [(self.study.seed, number + 1) for number in range(self.permutations)]
        matches = shuffles = 0
        with progress_bar("Searching shuffled cases", len(seeds)) as advance:
            while shuffles < len(seeds) and matches < ENOUGH_AS_GOOD:
                batch = seeds[shuffles : shuffles + ENOUGH_AS_GOOD - matches]
                matches += sum(spread(partial(plan.matches_by_chance, score), batch))
                shuffles += len(batch)
                if advance:
                    advance(len(batch))
        return matches, shuffles

    def _headline(self) -> str:
        matches, shuffles = self._shuffles
        floor = "" if matches else f", the least that {shuffles:,} shuffles can show"
        tested = "the best single conjunction" if self.plan.lattice.slow else "the whole search"
        return (
            f"p = {self.p:.3g} for {tested}{floor}.\n"
            f"The same search did as well in {matches} of {shuffles:,} shuffles of the cases."
        )

    def _summary(self, criterion: str) -> dict[str, Any]:
        fit = self.best[criterion]
        accuracies = accuracy_dicts(fit.accuracies(self.cross_validated.get(criterion)))
        return {**fit.statistics(), "converged": fit.converged, **accuracies}

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {
                "level": step.level,
                **fit.statistics(),
                **({"percent_correct_test": fit.test.percent_correct} if fit.test else {}),
                "incremental_alpha": step.incremental_alpha,
                "reachable": step.reachable,
            }
            for step, fit in zip(self.steps, self.models, strict=True)
        ]

    def _accuracy_grid(self) -> Grid:
        rows = [["commonest state", *accuracy_rows({"in_sample": self.models[0].in_sample})[0]]]
        for name, fit in self.best.items():
            first, *rest = accuracy_rows(fit.accuracies(self.cross_validated.get(name)))
            rows += [[f"best by {CRITERIA[name]}", *first], *(["", *row] for row in rest)]
        return self.study.accuracy_grid(["", ""], rows)

    def _models_grid(self, share: str) -> Grid:
        names = ["delta_df", "delta_lr", "delta_aic", "delta_bic", share, "alpha"]
        headings = {"level": "level"} | {name: STATISTICS[name] for name in names}
        headings |= {"incremental_alpha": "step alpha", "reachable": "reachable", "model": "model"}
        rows = [[row[name] for name in headings] for row in self._rows()]
        return Grid(list(headings.values()), rows, "Models kept (no alpha allows for the search)")

    def _notes(self) -> list[str]:
        notes, lattice = list(self.study.notes), self.plan.lattice
        if isinstance(lattice, States) and lattice.longest < len(self.study.sample.codes):
            notes.append(
                f"Conjunctions were limited to {lattice.longest} of the variables at a time. "
                "Name fewer variables to search longer ones."
            )
        if isinstance(lattice, Predictors) and not can_pair(self.study.sample):
            notes.append(
                f"The predictors have over {MAX_PAIRED_STATES} states in all, so two that matter "
                "only together may be missed. Name fewer variables to try every pair."
            )
        if not self.study.sample.whole:
            notes.append(UNSPLIT)
        if not all(fit.converged for fit in self.models):
            notes.append("Some fits did not converge, so their ΔLR may be too low.")
        return notes


def _trace(levels: Iterable[list[Node]], sample: Sample) -> list[Step]:
    """Independence, then the step to each kept model."""
    steps = parents = [Step(Node())]
    for kept in levels:
        parents = [_arrival(node, parents, sample) for node in kept]
        steps = steps + parents
    # A model that both a leap and single steps lead to is listed once, where it is reachable.
    once = {step.node.model: step for step in sorted(steps, key=lambda step: step.reachable)}
    return [step for step in steps if once[step.node.model] is step]


def _arrival(node: Node, parents: list[Step], sample: Sample) -> Step:
    """The step from a parent that makes a model reachable, and then with the smallest alpha."""
    steps = []
    for parent, level, _, reachable in parents:
        if parent.model != node.model and nested(parent.model, node.model, node.df, sample):
            alpha = float(chi2_tail(node.lr - parent.lr, node.df - parent.df))
            steps.append(Step(node, level + 1, alpha, reachable and alpha < STEP_ALPHA))
    return min(steps, key=lambda step: (not step.reachable, step.incremental_alpha))


def _best(steps: list[Step], n: float) -> dict[str, Node]:
    """A tie goes to the model found first, which is the simpler."""
    nodes = [step.node for step in steps]
    return {
        "bic": max(nodes, key=lambda node: round(node.delta_bic(n) / TIE)),
        "aic": max(nodes, key=lambda node: round(node.delta_aic / TIE)),
        "incremental": max((s.node for s in steps if s.reachable), key=lambda n: round(n.lr / TIE)),
    }
