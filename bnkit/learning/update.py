"""Teach a fitted model new cases, without the old ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnkit.discretize.privacy import outer_span
from bnkit.discretize.sample import Sample
from bnkit.engine.em import Effort
from bnkit.errors import DataError, NetworkError, listing, require_seed
from bnkit.files import PathLike
from bnkit.learning.base_rates import with_base_rates
from bnkit.learning.class_order import class_notes, require_anchors_hold
from bnkit.learning.class_sizes import score_families
from bnkit.learning.driver import refine
from bnkit.learning.identifiability import identifiability
from bnkit.learning.miscoding import miscodings
from bnkit.learning.objective import Objective
from bnkit.learning.optimum import Optimum
from bnkit.learning.origin import COINCIDENCE, extended, has_seen, n_patterns, whole
from bnkit.learning.patients import read_cases
from bnkit.learning.preparation import Prepared, lay_out, prepared_on
from bnkit.learning.recall import Recall, moved
from bnkit.learning.repeats import repetition
from bnkit.learning.replicates import drawn_weights
from bnkit.learning.result import Fit
from bnkit.learning.shaping import with_class_cuts
from bnkit.learning.sparse import unseen
from bnkit.learning.tempering import Estimate, tempered
from bnkit.learning.withholding import without_lone_classes
from bnkit.network.evidence.records import Records, read_part, refuse_strays
from bnkit.network.loading import as_network
from bnkit.network.model import Fitted, Summary
from bnkit.network.network import Network
from bnkit.network.simulation import simulate
from bnkit.network.specification import chosen_target
from bnkit.tables.display import Grid, Section
from bnkit.tables.reading import Cases
from bnkit.tables.weights import Weights

_STAND_INS = 1000  # they show only a direction, so their own noise hardly matters
_MAIN, _REPLICATES = Effort(1e-9, 200), Effort(1e-4, 30)


def update(
    model: Network | PathLike,
    cases: Cases,
    *,
    base_rates_only: bool = False,
    target: str | None = None,
    anyway: bool = False,
    weights: Weights = None,
    sampling_weights: Weights = None,
    patient: str | None = None,
    seed: int | None = 0,
) -> Fit:
    """Learn from new cases as if they had been fitted together with the earlier ones.

    The structure, and the axis on which each score is read, stay those of the first fit.

    Args:
        model: A fitted model, or its file. It is left as it is.
        cases: The new cases only, as a DataFrame or a table's file. Columns may be absent.
        base_rates_only: Replace the target's base rates with those of these cases, and keep how
            each state shows itself. Cases without a diagnosis count through their findings.
        target: Which of several targets gets new base rates.
        anyway: Learn even from cases that seem miscoded, or seem to repeat learned ones.
        weights: As for `fit`.
        sampling_weights: As for `fit`.
        patient: As for `fit`.
        seed: For the replicates and the simulated earlier cases.

    Returns:
        The fit, with the updated model as `network`.

    Example:
        >>> import bnkit
        >>> lungs = bnkit.example("lung_cancer.yaml")
        >>> first = bnkit.fit(lungs, bnkit.simulate(lungs, 300, seed=1)).network
        >>> bnkit.update(first, bnkit.simulate(lungs, 700, seed=2)).rows
        1000
    """
    model, seed = as_network(model), require_seed(seed)
    fitted = model.fitted or Fitted()
    if not (base_rates_only or (fitted.summary and fitted.origin and fitted.worth)):
        raise _lacks_summaries(model)
    if target is not None and not base_rates_only:
        raise DataError(
            "A full update teaches every target. Give target only with base_rates_only."
        )
    target = chosen_target(model, target) if base_rates_only else None
    model.points  # noqa: B018  (refuses a network without tables)
    records = read_cases(model, cases, weights, sampling_weights, patient, lenient=True)
    for name in (name for name in model.scaling.covariates if not records.seen(name).any()):
        raise DataError(f"No case has a value for the covariate {name}. Add that column.")
    # With the same draws in each update, replicates would not average their errors out.
    turn = 1 + (fitted.origin.updates if fitted.origin else 0)
    rng = np.random.default_rng(None if seed is None else [seed, turn])
    notes = list(_absent(model, records))
    simulated = simulate(model, _STAND_INS, seed=int(rng.integers(2**63)))
    like_earlier = read_part(model, simulated, np.ones(_STAND_INS), lenient=True)
    _refuse_strays(model, records, like_earlier)
    objections = list(miscodings(model, records, like_earlier))
    if not base_rates_only and (repeat := _repeat(model, records)):
        if n_patterns(records) >= COINCIDENCE or not has_seen(model, whole(records)):
            objections.append(f"{repeat}, and it would count them twice. Give only new ones.")
        else:
            notes.append(f"{repeat}. If they are the same patients, they now count twice.")
    if objections and not anyway:
        raise DataError(
            f"Nothing was learned. {' '.join(objections)} If you have checked that the cases are "
            "right as they are, give --anyway (anyway=True)."
        )
    notes += (f"Learned in spite of this: {objection}" for objection in objections)
    if target:
        return _rebased(model, target, records, rng, notes)
    return _pooled(_widened(model, records), records, like_earlier, rng, notes)


def _repeat(model: Network, records: Records) -> str:
    if has_seen(model, whole(records)):
        return "The model has already learned from a table of exactly these cases"
    return repetition(model, records)


def _pooled(
    model: Network, records: Records, simulated: Records, rng: np.random.Generator, notes: list[str]
) -> Fit:
    fitted = model.fitted
    assert fitted and fitted.summary and fitted.origin
    before, earlier = fitted.summary, model.points
    prepared = prepared_on(model, records, before.prior)
    tally, new = prepared.tally, prepared.objective
    of_prior = replace(new, weights=0 * new.weights).worth(earlier[0])
    worth = _worth(model, of_prior)
    new = replace(new.unsmoothed(), weights=new.weights * tally.effective / tally.weight)
    stand_ins = _stand_ins(model, simulated, rng)
    problem = Recall(new, stand_ins, earlier, worth)
    [run] = refine(problem, new.loosened(earlier[:1], 1e-6), _MAIN)
    points = np.vstack([run.point, _replicates(problem, prepared, run.point, rng)])
    # A table that is averaged over covariates is so over those of all the cases.
    share = tally.cases / (tally.cases + before.rows)
    points = share * new.settled(points) + (1 - share) * stand_ins.settled(points)
    require_anchors_hold(model, points[0])
    of_scores = {v for _, family in score_families(model) for v in family.nodes} & worth.keys()
    sizes = {v: (worth[v] - of_prior[v])[0] for v in of_scores}
    points, lone, withheld = without_lone_classes(model, prepared.objective, points, sizes)

    rows = round(before.rows + tally.cases)
    outdated = set(class_notes(model, earlier[0], before.rows))
    doubts = [note for note in before.notes if note not in {*outdated, *withheld}]
    summary = replace(
        before,
        rows=rows,
        log_likelihood=before.log_likelihood
        + prepared.objective.log_likelihood(points[0])
        + tally.log_factor,
        converged=before.converged and run.converged,
        notes=(*doubts, *class_notes(model, points[0], rows), *withheld),
    )
    # Cases whose scores were withheld must not make the stand-in for them look well founded.
    added = {v: np.where(lone.get(v, False), 0, own) for v, own in new.worth(points[0]).items()}
    counts = new.batch.expect(points[:1], prepared.objective.weights).counts[0]
    updated = replace(
        Fitted.of(
            with_class_cuts(model, points), points, summary, _still_unseen(model, records, counts)
        ),
        origin=extended(model, fitted.origin, records),
        worth={model.nodes[v].name: worth[v] + added[v] for v in worth},
    )
    facts = [("Earlier cases", f"{before.rows:,.10g}"), ("New cases", f"{round(tally.cases):,}")]
    return _result(model.with_fit(updated), summary, prepared, facts, notes)


def _rebased(
    model: Network, target: str, records: Records, rng: np.random.Generator, notes: list[str]
) -> Fit:
    rebased, facts = with_base_rates(model, target, records, rng)
    summary = rebased.fitted.summary if rebased.fitted else None
    prepared = prepared_on(rebased, records, summary.prior if summary else 0)
    if summary is None:  # a written network was never fitted
        summary = Summary(round(prepared.tally.cases), np.nan, model.n_parameters, True, 0)
    return _result(rebased, summary, prepared, facts, notes)


def _result(
    model: Network,
    summary: Summary,
    prepared: Prepared,
    facts: list[tuple[str, str]],
    notes: list[str],
) -> Fit:
    recorded = [v for v, node in enumerate(model.nodes) if not node.latent]
    optimum = _Replicated(model, prepared, prepared.objective)
    all_notes = *notes, *prepared.notes(), *summary.notes
    identity = identifiability(model, recorded)
    return Updated(model, summary, identity, 1, ((),), all_notes, optimum, tuple(facts))


@dataclass(frozen=True, repr=False)
class Updated(Fit):
    """`log_likelihood` sums each batch's, under the model as it was just after that batch.

    The maximum of the likelihood would need all the cases, so `bic` and `aic` are NaN.
    """

    facts: tuple[tuple[str, str], ...] = ()

    def sections(self, level: float = 0.9) -> Iterable[Section]:
        yield from self.network.heading()
        yield Grid(
            ("", ""), [*self.facts, ("Replicates", f"{self.network.n_replicates:,}")], "Update"
        )
        yield from self.notes


class _Replicated(Optimum):
    """Without the earlier cases, standard errors come from the replicates.

    Nor can a `shrink` or `pool` be taken out, so what those temper has no error.
    """

    @cached_property
    def _reported(self) -> Estimate:
        return self._fitted

    @cached_property
    def log_likelihood(self) -> float:
        return np.nan

    def _cases(self) -> np.ndarray:
        return np.full(self.model.structure.n_cells, np.inf)

    def _errors(self) -> np.ndarray | float:
        return self._spread()

    def _loose(self) -> list[str]:
        model = self.model
        own = (model.nodes[v] for v in tempered(model))
        names = [
            node.name for node in own if node.shrink or node.options.keys() & {"pool", "shrink"}
        ]
        below = (
            n.name
            for n in model.nodes
            if any(p in names and model[p].is_correlated for p in n.parents)
        )
        return [*names, *below]


def _lacks_summaries(model: Network) -> NetworkError:
    if model.fitted and model.fitted.summary:
        return NetworkError(
            "This model lacks the summaries of its cases that an update needs. Fit it once more to "
            "the earlier cases; or change only its base rates (--base-rates-only)."
        )
    return NetworkError(
        "This network was never fitted, so it has no summaries of cases to add to. Use 'fit', "
        "which starts from any written tables; or change only its base rates (--base-rates-only)."
    )


def _absent(model: Network, records: Records) -> Iterator[str]:
    names = [r.name for r in model.readers if not r.node.latent]
    if absent := [name for name in names if name not in records or not records.seen(name).any()]:
        yield f"These cases have no value for {listing(absent, 'or')}."


def _refuse_strays(model: Network, records: Records, simulated: Records) -> None:
    """A few new values are judged beside values like the earlier ones, and not by themselves."""
    scores = {
        name: np.append(own, simulated.scores[name].clip(*model.fitted_ranges[name]))
        for name, own in records.scores.items()
        if name in model.fitted_ranges and name in simulated.scores
    }
    weights = np.append(np.ceil(records.weights), simulated.weights)
    refuse_strays(model, replace(records, weights=weights, scores=scores))


def _worth(model: Network, of_prior: Mapping[int, np.ndarray]) -> dict[int, np.ndarray]:
    """What is stored; and for a node that was added since, what its prior is worth."""
    assert model.fitted
    found = {}
    for v, blank in of_prior.items():
        name = model.nodes[v].name
        own = model.fitted.worth.get(name, np.empty(0) if name in model.fitted.tables else blank)
        if own.size != blank.size or not np.isfinite(own).all():
            raise NetworkError(f"The summaries of {name} are damaged. Fit the model again.")
        found[v] = own.reshape(blank.shape)
    return found


def _stand_ins(model: Network, records: Records, rng: np.random.Generator) -> Objective:
    """Simulated cases that weigh as much as the earlier ones, and have as many blanks."""
    assert model.fitted and model.fitted.summary and model.fitted.origin
    summary, columns = model.fitted.summary, model.fitted.origin.columns
    blanks = {
        name: rng.random(_STAND_INS) < own.blank / (own.blank + sum(own.counts) or 1)
        for name, own in columns.items()
        if name not in model.covariates
    }
    records = replace(records.hiding(blanks), weights=records.weights * summary.rows / _STAND_INS)
    return lay_out(model, model.prior(summary.prior), records)[0]


def _replicates(
    problem: Recall, prepared: Prepared, point: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each replicate is updated with the new cases reweighted, or a large table's miniature."""
    earlier, tally = problem.earlier, prepared.tally
    if len(earlier) == 1:
        return earlier[1:]
    sample = prepared.miniature(int(rng.integers(2**63))) if prepared.over else prepared.objective
    means = sample.weights * tally.effective / sample.weights.sum()
    variances = None
    if sample.variances is not None:
        variances = sample.variances * (tally.effective / tally.weight) ** 2
    drawn = drawn_weights(means, variances, len(earlier) - 1, rng)
    new = replace(sample.unsmoothed(), weights=np.vstack([means, drawn]))
    starts = new.loosened(moved(earlier, earlier[0], point, new.positive), 1e-6)
    runs = refine(replace(problem, new=new), starts, _REPLICATES)
    centre, *found = (run.point for run in runs)
    return (
        np.array(found)
        if prepared.draw is None
        else moved(np.array(found), centre, point, new.positive)
    )


def _widened(model: Network, records: Records) -> Network:
    """The model with ranges that take in the new cases, for its scores and its covariates."""
    assert model.fitted

    def span(name: str, low: float, high: float) -> tuple[float, float]:
        scores = (
            records.numbers(name)[records.weights > 0] if name in records.scores else np.empty(0)
        )
        values = np.append([low, high], scores[(scores < low) | (scores > high)])
        new = outer_span(Sample.of(values, np.ones(len(values))))
        return new[0] if values.min() < low else low, new[1] if values.max() > high else high

    scales = {
        name: replace(scale, span=span(name, *scale.span)) if scale.span else scale
        for name, scale in model.fitted.scales.items()
    }
    covariates = {}
    for name, trend in model.fitted.covariates.items():
        low, high = span(name, trend.low, trend.high)
        covariates[name] = replace(trend, low=low, high=high)
    return model.with_fit(replace(model.fitted, scales=scales, covariates=covariates))


def _still_unseen(
    model: Network, records: Records, counts: np.ndarray
) -> Mapping[tuple[str, ...], np.ndarray]:
    assert model.fitted
    new, found = unseen(model, counts), {}
    for names, mask in model.fitted.unseen.items():
        recorded = all(name in records and records.seen(name).any() for name in names)
        found[names] = mask & new.get(names, not recorded)
    return {names: mask for names, mask in found.items() if mask.any()}
