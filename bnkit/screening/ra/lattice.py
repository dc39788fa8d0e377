"""The three kinds of search: which relations extend a model, and what each one gains."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from math import log, prod

import numpy as np

from bnkit import stats
from bnkit.errors import DataError, LimitError, suggest
from bnkit.screening.ra import newton
from bnkit.screening.ra.contingency import Sample, sort_rows
from bnkit.screening.ra.directed import Conditional, log_ratio
from bnkit.screening.ra.loglinear import LogLinear, Packed, pack
from bnkit.screening.ra.neutral import Neutral, has_loops, laid_out
from bnkit.screening.ra.pairs import hidden_pairs
from bnkit.screening.ra.relations import (
    ALL,
    MAX_PARAMETERS,
    Model,
    Relation,
    delta_df,
    effects,
    joined,
    parameter_count,
    variables_of,
    whole,
)

MAX_CONJUNCTIONS = 2_000  # each is one fit for each kept model at each level
MAX_NEUTRAL_CONJUNCTIONS = 300  # each is fitted on the whole table
MAX_SEARCHED_CELLS = 5_000
SHUFFLED_IN_FULL = 20_000  # conjunctions × rows; with more, the shuffles would take minutes


@dataclass(frozen=True)
class Node:
    """A model with its degrees of freedom and likelihood ratio, both against independence."""

    model: Model = ()
    df: int = 0
    lr: float = 0.0

    @property
    def delta_aic(self) -> float:
        return stats.aic(0, 0) - stats.aic(self.lr / 2, self.df)

    def delta_bic(self, n: float) -> float:
        return stats.bic(0, 0, n) - stats.bic(self.lr / 2, self.df, n)


def likelihood_ratio(model: Model, sample: Sample) -> float:
    return Conditional(model, sample).lr if sample.directed else Neutral(sample).lr(model)


def saturated_lr(sample: Sample) -> float:
    """The likelihood ratio that no model can exceed."""
    return likelihood_ratio((whole(range(len(sample.variables))),), sample)


# Relations, and the degrees of freedom and likelihood ratio that each adds to the parent.
Steps = tuple[list[Relation], list[int], np.ndarray]


class Lattice(ABC):
    """The models of one kind on one sample."""

    slow = False  # whether a whole search is too slow to repeat in every shuffle

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    def on(self, sample: Sample) -> "Lattice":
        """The same models on other cases."""
        return type(self)(sample)

    @abstractmethod
    def steps(self, parent: Node, leaders: np.ndarray) -> Steps:
        """Every extension by one step.

        `leaders` holds half of the best ΔBIC values so far at this level, in rising order. A
        lattice may keep it up to date, and leave out or give a gain of -inf to a step that falls
        short of it.
        """

    def leaps(self, parent: Node) -> Iterator[Node]:
        """Better models that lie several steps away, past steps that gain nothing."""
        return iter(())

    def _gains(
        self, fit: LogLinear, parent: Node, added: Packed, df: list[int], leaders: np.ndarray
    ) -> np.ndarray:
        n = self.sample.n
        return 2 * fit.gains(
            added,
            max(df, default=1),
            (np.array(df, float) * log(n) - parent.delta_bic(n)) / 2,
            leaders,
        )


class Predictors(Lattice):
    """Directed models of whole variables, to which a hidden pair can be added in one leap."""

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        return hidden_pairs(self.sample)

    def _beside(self, parent: Node) -> list[int]:
        """The predictors that share a new pair's relation."""
        return []

    def leaps(self, parent: Node) -> Iterator[Node]:
        sample = self.sample
        for pair in self._pairs:
            if set(pair) <= set(variables_of(parent.model)):  # single steps reach it
                continue
            model = joined(parent.model, whole({*pair, *self._beside(parent), len(sample.codes)}))
            if (df := delta_df(model, sample)) + sample.sizes[-1] <= MAX_PARAMETERS:
                child = Node(model, df, likelihood_ratio(model, sample))
                if child.delta_bic(sample.n) > parent.delta_bic(sample.n):
                    yield child


class Loopless(Predictors):
    """Add one predictor to the single relation."""

    @cached_property
    def _independent(self) -> float:
        totals = self.sample.counts.sum(axis=0)
        return log_ratio(totals, totals, self.sample.n)

    def _beside(self, parent: Node) -> list[int]:
        return variables_of(parent.model)[:-1]

    def steps(self, parent: Node, leaders: np.ndarray) -> Steps:
        sample, sizes, used = self.sample, self.sample.sizes, self._beside(parent)
        order, opens = sort_rows(sample.codes[used])
        free = [variable for variable in range(len(sample.codes)) if variable not in used]
        codes, counts = sample.codes[free].take(order, axis=1), sample.counts.take(order, axis=0)
        heights, cut = np.zeros(len(free)), newton.room_to_cut(counts, max(sizes))
        newton.refine(codes, np.array(sizes)[free], counts, opens.cumsum(), cut, heights)
        gains = 2 * (heights - self._independent) - parent.lr
        cells = prod(sizes[variable] for variable in used) * (sizes[-1] - 1)
        df = [cells * (sizes[variable] - 1) for variable in free]
        # One parent's steps all lead to different models, so only its best few can be kept.
        scores = gains - np.array(df, float) * log(sample.n)
        least = min(sorted(scores.tolist())[-len(leaders) :], default=0) - newton.MARGIN
        best = (scores >= least).nonzero()[0].tolist()
        relations = [whole([*used, free[place], len(sample.codes)]) for place in best]
        return relations, [df[place] for place in best], gains[best]


class Full(Predictors):
    """Add one relation whose immediate subsets the model already keeps."""

    def steps(self, parent: Node, leaders: np.ndarray) -> Steps:
        relations, df = _next_effects(parent, self.sample)
        fit = LogLinear(effects(parent.model, self.sample), self.sample)
        return relations, df, self._gains(fit, parent, pack(relations, self.sample), df, leaders)


class NeutralFull(Lattice):
    """Add one relation whose immediate subsets the model already keeps."""

    @cached_property
    def _fits(self) -> Neutral:
        return Neutral(self.sample)

    def steps(self, parent: Node, leaders: np.ndarray) -> Steps:
        part = _connected(parent.model, len(self.sample.codes))
        relations, df = self._candidates(parent, part)
        return relations, df, np.array([self._gain(parent, r, part) for r in relations])

    def _candidates(self, parent: Node, part: list[int]) -> tuple[list[Relation], list[int]]:
        return _next_effects(parent, self.sample)

    def _gain(self, parent: Node, relation: Relation, part: list[int]) -> float:
        first, last, margin = relation[0][0], relation[-1][0], self._fits.log_likelihood
        if part[first] != part[last]:  # a bridge gains the mutual information of its ends
            return 2 * (margin((first, last)) - margin((first,)) - margin((last,)))
        try:
            return self._fits.lr(joined(parent.model, relation)) - parent.lr
        except LimitError:  # a loop too large to fit is no candidate
            return -np.inf


class NeutralLoopless(NeutralFull):
    """Link two variables, given their common neighbours, unless that closes a loop."""

    def _candidates(self, parent: Node, part: list[int]) -> tuple[list[Relation], list[int]]:
        sizes, relations, df = self.sample.sizes, [], []
        near = [{v for r in parent.model if (a, ALL) in r for v, _ in r} for a in range(len(sizes))]
        for a, b in combinations(range(len(sizes)), 2):
            given = near[a] & near[b]
            relation = whole({a, b, *given})
            if a in given or (part[a] == part[b] and has_loops(joined(parent.model, relation))):
                continue
            relations.append(relation)
            df.append((sizes[a] - 1) * (sizes[b] - 1) * prod(sizes[v] for v in given))
        return relations, df


class States(Lattice):
    """Add one conjunction of states. With too many to try, the longest are left out."""

    def __init__(self, sample: Sample, like: "States | None" = None) -> None:
        super().__init__(sample)
        self.longest: int = like.longest if like else _longest_conjunction(sample)
        self._relations: list[Relation] = (
            like._relations if like else list(_conjunctions(sample, self.longest))
        )
        self._packed: Packed = like._packed if like else pack(self._relations, sample)
        everything = range(len(sample.codes))
        self._rows = sample if sample.directed else laid_out(sample, everything, MAX_SEARCHED_CELLS)
        self.slow = len(self._relations) * len(self._rows.counts) > SHUFFLED_IN_FULL

    def on(self, sample: Sample) -> Lattice:
        return States(sample, self)

    def steps(self, parent: Node, leaders: np.ndarray) -> Steps:
        singles = () if self.sample.directed else (whole([v]) for v in range(len(self._rows.codes)))
        fit = LogLinear(effects((*parent.model, *singles), self.sample), self._rows)
        df = [1] * len(self._relations)
        return self._relations, df, self._gains(fit, parent, self._packed, df, leaders)


KINDS: dict[str, tuple[type[Lattice], type[Lattice]]] = {
    "loopless": (NeutralLoopless, Loopless),
    "full": (NeutralFull, Full),
    "state": (States, States),
}


def lattice_for(kind: str, sample: Sample) -> Lattice:
    if not isinstance(kind, str) or kind not in KINDS:
        raise DataError(f"There is no kind of search '{kind}'. {suggest(kind, KINDS)}")
    return KINDS[kind][sample.directed](sample)


def _next_effects(parent: Node, sample: Sample) -> tuple[list[Relation], list[int]]:
    """The effects whose immediate subsets a model has, and their parameters, up to the limit."""
    count = len(sample.codes)
    outcome, known = ((count, ALL),) if sample.directed else (), effects(parent.model, sample)
    room = MAX_PARAMETERS - sum(parameter_count(effect, sample.sizes) for effect in known)
    have = {effect[:-1] if outcome else effect for effect in known}
    singles = [((variable, ALL),) for variable in range(count)]
    if not outcome:
        have.update(singles)
    singles_had = [single for single in singles if single in have]
    larger = [base + one for base in have if base for one in singles_had if one[0] > base[-1]]
    ready = [
        effect + outcome
        for effect in sorted([*singles, *larger])
        if effect not in have
        and all(part in have for part in combinations(effect, len(effect) - 1))
    ]
    sized = [(effect, parameter_count(effect, sample.sizes)) for effect in ready]
    return [e for e, df in sized if df <= room], [df for _, df in sized if df <= room]


def _connected(model: Model, count: int) -> list[int]:
    """For each variable, a number that it shares with those that the model connects it to."""
    part = list(range(count))
    for relation in model:
        merged = {part[variable] for variable, _ in relation}
        part = [min(merged) if number in merged else number for number in part]
    return part


def _longest_conjunction(sample: Sample) -> int:
    """The most predictors in a conjunction that keeps their number within the limit."""
    shortest, most = (1, MAX_CONJUNCTIONS) if sample.directed else (2, MAX_NEUTRAL_CONJUNCTIONS)
    by_length = np.ones(1)
    for size in sample.sizes[: len(sample.codes)]:
        by_length = np.convolve(by_length, [1, size]).clip(max=most + 1)
    lengths = int((by_length[shortest:].cumsum() <= most).sum())
    if not lengths:
        raise LimitError(
            f"These variables have more than {most:,} conjunctions of states, the "
            "limit for a state-based search. Choose fewer variables with a full search first."
        )
    return shortest + lengths - 1


def _conjunctions(sample: Sample, longest: int) -> Iterator[Relation]:
    """Shortest first, so that the simplest of several equivalent models gives its name."""
    count, sizes = len(sample.codes), sample.sizes
    outcomes: list[Relation] = [()]
    if sample.directed:
        outcomes = [((count, z),) for z in (range(sizes[-1]) if sizes[-1] > 2 else [ALL])]
    for length in range(1 if sample.directed else 2, longest + 1):
        for variables in combinations(range(count), length):
            for states in product(*(range(sizes[variable]) for variable in variables)):
                yield from (tuple(zip(variables, states, strict=True)) + z for z in outcomes)
