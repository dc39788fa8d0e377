"""All of a fit that comes before EM: cut the scores, encode the cases and check them."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bnkit.discretize.axis import Trend
from bnkit.discretize.cut_points import fit_scale
from bnkit.discretize.sample import Sample
from bnkit.discretize.scale import Scale
from bnkit.engine.batch import Batch
from bnkit.engine.parallel import spread
from bnkit.errors import DataError, LimitError, NetworkError, listing
from bnkit.families.node import Node
from bnkit.families.prior import Prior
from bnkit.learning.blocks import Blocks, is_divisible
from bnkit.learning.class_order import require_meant_names
from bnkit.learning.doubts import doubts_on_findings
from bnkit.learning.miniature import Over, miniature_of
from bnkit.learning.objective import Objective
from bnkit.learning.shaping import outline, shaped
from bnkit.learning.withholding import without_lone_scores
from bnkit.network.evidence.encoding import encode, evidence_of
from bnkit.network.evidence.records import Records, each_for
from bnkit.network.layout import Layout, Scaling
from bnkit.tables.ratings import in_rating_order

MAX_LEARNED_CELLS = 2**20
PILOT_ROWS = 8000  # with over twice as many distinct rows, starts and replicates use a sample
BLOCK_ROWS = 25_000  # a longer table of scores is laid out in blocks, whose arrays stay in cache


class Tally(NamedTuple):
    """What some rows hold."""

    weight: float
    cases: float  # the weight of the rows with any finding
    log_factor: float  # what the engine's log-likelihood lacks of the raw scores'
    blank: int
    unadjusted: int
    recorded: np.ndarray  # for each node, whether any row has a value
    squares: float  # the sum of the cases' squared weights

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        return cls._make(map(sum, zip(*tallies, strict=True)))

    @property
    def effective(self) -> float:
        """How many equally weighted cases would tell as much (Kish, 1965)."""
        return self.weight**2 / self.squares


@dataclass(frozen=True)
class Prepared:
    """The cases, ready for EM. A large table can `draw` a pilot sample."""

    layout: Layout
    objective: Objective
    tally: Tally
    draw: Callable[[np.ndarray], Records] | None = None
    remarks: tuple[str, ...] = ()  # on cells that the network's `other` keys left out
    # On findings that the cases say too little about. They are slow to find, and few callers ask.
    warnings: Callable[[], Iterable[str]] = tuple
    over: Over | None = None  # a large table's rows

    def __post_init__(self) -> None:
        if self.tally.cases == 0:
            raise DataError("No row has a finding for this network, so there is nothing to learn.")

    @property
    def recorded(self) -> list[int]:
        return np.flatnonzero(self.tally.recorded).tolist()

    def pilot(self, rng: np.random.Generator, share: float = 1) -> Objective:
        """The objective itself, or for a large table that of a random sample of its cases.

        The sample has this `share` of its usual size.
        """
        if self.draw is None:
            return self.objective
        sample = self.draw(np.sort(rng.random(math.ceil(share * PILOT_ROWS))) * self.tally.weight)
        return lay_out(self.layout, self.objective.prior, sample)[0]

    def miniature(self, seed: int) -> Objective:
        """The objective itself, or for a large table that of a sample which weighs as much."""
        if self.over is None:
            return self.objective
        records, steadying = miniature_of(self.layout, self.over, PILOT_ROWS, seed)
        prior = self.objective.prior
        counts = prior.counts + steadying * prior.free * (prior.centre > 0)
        return lay_out(self.layout, replace(prior, counts=counts), records)[0]

    def notes(self) -> Iterator[str]:
        """What became of the cases."""
        tally = self.tally
        if tally.blank:
            yield f"Rows with no finding at all tell nothing and are not counted: {tally.blank:,}."
        yield from self.remarks

    def doubts(self) -> Iterator[str]:
        """What a user of the model should know too."""
        network, tally = self.layout, self.tally
        yield from self.warnings()
        if tally.unadjusted:
            lack = f"for lack of {listing(network.covariates, 'or')}"
            yield f"Rows whose adjusted scores were left out, {lack}: {tally.unadjusted:,}."
        seen = {n.name: tally.recorded[v] for v, n in enumerate(network.nodes) if not n.latent}
        if empty := [name for name in seen if not seen[name]]:
            yield f"No case has a value for {listing(empty)}."
        if flat := [name for name in seen if seen[name] and len(network.levels(name)) < 2]:
            yield f"Only one value occurs in {listing(flat)}, which therefore tells nothing."


def prepare(network: Layout, records: Records, prior: float, *, shapes: bool = True) -> Prepared:
    """A check says nothing that depends on the scores' `shapes`, and can do without them."""
    require_meant_order(network)
    layout = scaled(network, records) if shapes else _outlined(network, records)
    return prepared_on(layout, records, prior)


def require_meant_order(network: Layout) -> None:
    """Refuse classes' names, or a rating scale's answers, in an order that cannot be meant."""
    require_meant_names(network)
    for node in (node for node in network.nodes if node.family == "ordinal"):
        states, order = list(node.states), in_rating_order(node.states)
        if (
            order
            and states == sorted(states, key=str.casefold)
            and states not in (order, order[::-1])
        ):
            raise NetworkError(
                f"{node.name} is ordinal, but its states are in alphabetical order. List them from "
                f"low to high: [{', '.join(order)}]."
            )


def prepared_on(layout: Layout, records: Records, prior: float) -> Prepared:
    """`prepare`, with the scales that a layout already has."""
    records, lone = without_lone_scores(layout, records)
    before = layout.prior(prior)
    # Rows of categories are merged instead, and an impossible case is looked for in them all.
    divided = layout.continuous and is_divisible(layout) and before.centre.all()
    work = _in_blocks if divided and len(records) > 2 * BLOCK_ROWS else lay_out
    objective, tally = work(layout, before, records)
    large = objective.n_rows > 2 * PILOT_ROWS
    remarks = worded(remark_counts(records)) + tuple(
        f"The covariate {name} is blank in {gaps:,} of the rows. They are kept, as if their {name} "
        "were like the others'. Tools that drop such rows give other figures."
        for name in layout.scaling.covariates
        if (gaps := np.isnan(records.scores[name]).sum())
    )

    def warnings() -> Iterable[str]:
        return *lone, *doubts_on_findings(layout, records)

    draw, over = (records.cases_at, partial(_over_blocks, records)) if large else (None, None)
    return Prepared(layout, objective, tally, draw, remarks, warnings, over)


def _over_blocks(
    records: Records, function: Callable[..., Any], *lists: Iterable[Any]
) -> list[Any]:
    """A function of each block of rows, on every core and with no copy of a whole column."""
    stretches = (slice(first, first + BLOCK_ROWS) for first in range(0, len(records), BLOCK_ROWS))
    calls = zip(stretches, *lists, strict=True)
    return list(spread(lambda call: function(records.take(call[0]), *call[1:]), calls))


def remark_counts(records: Records) -> Counter[str]:
    return Counter({remark: int(rows.sum()) for remark, rows in records.remarks.items()})


def worded(counts: Counter[str]) -> tuple[str, ...]:
    return tuple(f"In {n:,} of the rows, {remark}." for remark, n in counts.items() if n)


def _in_blocks(layout: Layout, prior: Prior, records: Records) -> tuple[Objective, Tally]:
    laid_out = _over_blocks(records, partial(lay_out_block, layout, prior))
    objectives, tallies = zip(*laid_out, strict=True)
    blocks = Blocks(lambda function: list(spread(function, objectives)), len(records))
    return blocks.objective(layout, prior), Tally.total(tallies)


def lay_out_block(layout: Layout, prior: Prior, records: Records) -> tuple[Objective, Tally]:
    """`lay_out`, keeping no second copy of the scores that the families hold."""
    objective, tally = lay_out(layout, prior, records)
    assert objective.evidence
    return replace(objective, evidence=objective.evidence._replace(scores={})), tally


def lay_out(network: Layout, prior: Prior, records: Records) -> tuple[Objective, Tally]:
    """Encode the rows, merge those that repeat, and refuse any that is impossible."""
    encoded = encode(network, records)
    if (cells := int(np.count_nonzero(prior.free))) > MAX_LEARNED_CELLS:
        largest = max(network.nodes, key=lambda node: len(node.parents))
        raise LimitError(
            f"The tables have {cells:,} cells to learn, past the limit of {MAX_LEARNED_CELLS:,}. "
            f"Give {largest.name} fewer parents, or its parents fewer states."
        )
    evidence, merged = evidence_of(network, records, encoded).merged(network)
    if not prior.centre.all():
        batch = Batch(prior.structure, evidence.columns, len(evidence.weights))
        impossible = batch.log_evidence(prior.centre[None])[0] == -np.inf
        if (rows := impossible[merged] & (records.weights > 0)).any():
            raise DataError(
                f"{records.where(int(rows.argmax()))}: the zeros in the written tables make this "
                f"case impossible ({rows.sum():,} in all). Correct it, or raise the zero a little."
            )
    squares = records.variances
    tally = Tally(
        weight=float(records.weights.sum()),
        cases=float(records.weights[encoded.informed].sum()),
        log_factor=float((records.weights * encoded.log_factors).sum()),
        blank=int((~encoded.informed).sum()),
        unadjusted=int(encoded.unadjusted.sum()),
        recorded=np.isin(np.arange(len(network.nodes)), list(encoded.columns)),
        squares=float(squares.sum()),
    )
    variances = np.bincount(merged, squares)[None] if records.sampled else None
    return replace(Objective.of(network, prior, evidence), variances=variances), tally


def scaled(network: Layout, records: Records) -> Layout:
    """The network with its scales and its covariates' summaries taken from these cases."""
    return shaped(_outlined(network, records), records)


def _outlined(network: Layout, records: Records) -> Layout:
    covariates = {}
    for name in (name for node in network.nodes for name in node.options.get("covariates", ())):
        used = ~np.isnan(records.scores[name]) & (records.weights > 0)
        sample = Sample.of(records.scores[name][used], records.weights[used])
        if len(sample.values) < 2:
            raise DataError(
                f"{name} does not vary, so it can have no effect. Remove the covariate."
            )
        covariates[name] = Trend.level(name, sample)
    scores = {node.name: node for node in network.nodes if node.score}
    found = each_for(len(records))(lambda node: scale_of(network, node, records), scores.values())
    scales = dict(zip(scores, found, strict=True))
    return network.laid_out(Scaling(scales, covariates=covariates, units=records.units))


def scale_of(network: Layout, node: Node, records: Records) -> Scale:
    return outline(network, node, records) or fit_scales(network, records, [node])[node.name]


def fit_scales(network: Layout, records: Records, nodes: Sequence[Node] = ()) -> dict[str, Scale]:
    """The scale of each score, or of those among `nodes`."""
    weights = records.effective_weights  # so that unequal ones do not pass for populations
    return {
        node.name: fit_scale(
            records.numbers(node.name) if node.name in records else np.full(len(records), np.nan),
            node.score,
            weights=weights,
            covariates={name: records.scores[name] for name in node.score.adjust},
            classes=_target_classes(network, records) if node.score.optimal else None,
            hard=network.hard_cuts,
        ).scale
        for node in nodes or network.nodes
        if node.score
    }


def _target_classes(network: Layout, records: Records) -> np.ndarray:
    if (classes := records.target_states(network)) is None:
        raise DataError(f"Optimal cuts need the column of the target, {network.target}. Add it.")
    return classes
