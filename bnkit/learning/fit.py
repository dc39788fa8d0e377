"""Fit a network to cases: cut its scores, then learn all its tables together by EM."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from bnkit.engine.em import Progress, Run
from bnkit.engine.parallel import cluster, using
from bnkit.errors import DataError, listing, require_count, require_seed
from bnkit.families.prior import DEFAULT_PRIOR
from bnkit.families.regression import Regression
from bnkit.files import PathLike
from bnkit.learning.class_order import class_notes, in_order, require_anchors_hold
from bnkit.learning.driver import RANKED, Solution, refine, solve
from bnkit.learning.identifiability import Identifiability, identifiability
from bnkit.learning.newton import Newton, steps_saved
from bnkit.learning.objective import Objective
from bnkit.learning.optimum import Optimum
from bnkit.learning.origin import Each, earlier_fit, origin_of, require_own_table, whole
from bnkit.learning.partitions import (
    is_spread_out,
    on_partitions,
    prepare_partitions,
    read_partitions,
)
from bnkit.learning.patients import read_cases
from bnkit.learning.preparation import Prepared, prepare
from bnkit.learning.replicates import MAX_REPLICATES, default_replicates, replicate
from bnkit.learning.result import Fit
from bnkit.learning.shaping import with_class_cuts
from bnkit.learning.sparse import backed_off, unseen
from bnkit.learning.widening import widened
from bnkit.learning.withholding import has_small_class, on_own_axes, without_lone_classes
from bnkit.network.evidence.records import Records
from bnkit.network.layout import Layout
from bnkit.network.loading import as_network
from bnkit.network.model import Fitted, Summary
from bnkit.network.network import Network
from bnkit.network.origin import Origin
from bnkit.tables.progress import progress_bar
from bnkit.tables.reading import Cases
from bnkit.tables.weights import Weights

DEFAULT_RESTARTS = 40
MAX_RESTARTS = 10_000
_START_CELLS = 2**23  # in all starts together; a large network has fewer by default
_SCOUTED = 0.25  # of a large table's pilot, on which the starts are first tried
_FEWEST_SCOUTS = 24  # starts, of which a third can still show agreement
_ENDLESS = 1e5  # an odds ratio that only a cell without cases gives

Bar = Callable[[str, int], AbstractContextManager[Progress | None]]


def fit(
    network: Network | PathLike,
    cases: Cases,
    *,
    prior: float = DEFAULT_PRIOR,
    restarts: int | None = None,
    replicates: int | None = None,
    weights: Weights = None,
    sampling_weights: Weights = None,
    patient: str | None = None,
    seed: int | None = 0,
    cluster: Any = None,
    afresh: bool = False,
) -> Fit:
    """Learn a network's parameters from cases.

    Args:
        network: A network, or its file.
        cases: A pandas or Dask DataFrame, or a path. Every row counts, whatever cells it lacks.
        prior: Counts added to each cell that is not written; 0 is maximum likelihood.
        restarts: Random starts; by default 40, or 1 if no variable is latent.
        replicates: Refits that give intervals; by default 100, and 0 for none.
        weights: Frequencies, as a column's name or one number for each row.
        sampling_weights: A survey's weights, given likewise. Each row is still one case.
        patient: The column that says who is who, if the table does not show it. Each counts once.
        seed: Decides every random choice. None asks for fresh randomness.
        cluster: A Dask client or a scheduler's address, to share the work with.
        afresh: Discard a fit to other cases. Without it, that is an error.

    Returns:
        The fit: the model as `network`, its `log_likelihood` and `bic`, and `notes` with any
        doubts.

    Example:
        >>> import bnkit
        >>> lungs = bnkit.example("lung_cancer.yaml")
        >>> cases = bnkit.simulate(lungs, 1000)
        >>> fit = bnkit.fit(lungs, cases)
        >>> fit.converged, fit.n_parameters
        (True, 10)
    """
    settings = Settings(prior, restarts, replicates, seed)
    earlier = None if afresh else earlier_fit(network)
    network = as_network(earlier or network, fitted=False)
    with using(cluster):
        stays = is_spread_out(cases) and sampling_weights is None and patient is None
        if stays and (parts := read_partitions(network, cases, weights)):
            each: Each = partial(on_partitions, parts)
            ready = partial(prepare_partitions, network, parts)
        else:
            records = read_cases(network, cases, weights, sampling_weights, patient)
            each, ready = whole(records), partial(prepare, network, records)
        require_own_table(earlier, each, "a fit would forget those")
        origin = origin_of(network, each)  # first, while there is most memory to spare
        return learn(network, ready(prior), settings, progress_bar, origin)


@dataclass(frozen=True)
class Settings:
    """The options of `fit`, checked."""

    prior: float = DEFAULT_PRIOR
    restarts: int | None = None
    replicates: int | None = None
    seed: int | None = 0

    def __post_init__(self) -> None:
        if not (isinstance(self.prior, Real) and 0 <= float(self.prior) <= 1e12):
            raise DataError(f"prior is {self.prior!r}. Give a count for each cell, 0 or more.")
        if self.restarts is not None:
            require_count("restarts", self.restarts, 1, MAX_RESTARTS)
        if self.replicates is not None:
            require_count("replicates", self.replicates, 0, MAX_REPLICATES)
        require_seed(self.seed)


def fit_records(network: Network, records: Records, settings: Settings) -> Fit:
    """`fit`, without a progress bar, for cases that are already read."""
    return learn(network, prepare(network, records, settings.prior), settings)


def learn(
    network: Network,
    prepared: Prepared,
    settings: Settings,
    bar: Bar = lambda *_: nullcontext(),
    origin: Origin | None = None,
    starts: np.ndarray | None = None,
) -> Fit:
    """`fit`, for cases that are ready for EM. `starts` take the place of random ones."""
    layout, objective, recorded = prepared.layout, prepared.objective, prepared.recorded
    for_starts, for_pilot, for_replicates = np.random.default_rng(settings.seed).spawn(3)
    pilot, seed = prepared.pilot(for_pilot), int(for_pilot.integers(2**63))
    miniature = prepared.miniature(seed)
    unrecorded = layout.structure.ancestry(recorded) - set(recorded)
    hidden = any(not layout.nodes[v].is_correlated for v in unrecorded)
    affordable = max(_START_CELLS // layout.n_values, 2)
    n_starts = settings.restarts or (min(DEFAULT_RESTARTS, affordable) if hidden else 1)
    starts = pilot.starts(n_starts, for_starts) if starts is None else starts
    cells = layout.structure.n_cells
    usual = default_replicates(cells, layout.n_values - cells)
    n, large = usual if settings.replicates is None else settings.replicates, pilot is not objective
    with bar("Starts", len(starts)) as progress:
        if large and len(starts) >= _FEWEST_SCOUTS:
            solution = _scouted(prepared.pilot(for_pilot, _SCOUTED), pilot, starts, progress)
        else:
            solution = solve(pilot, starts, progress=progress)
        best, newton = solution.best, None
        saved = steps_saved(best) * (objective.n_rows / pilot.n_rows + n)
        if large:
            start = in_order(layout, pilot.settled(best.point))
            newton = Newton.near(miniature, start, saved)
            best = _continued(objective, newton.centre if newton else start, newton)
    found = objective.settled(best.point)
    point = in_order(layout, found)
    counts = objective.batch.expect(point[None], objective.weights).counts[0]
    prior = backed_off(layout, objective.prior, counts)
    moved = any(node.anchor for node in layout.nodes) and (point != found).any()
    if refit := moved or prior is not objective.prior:
        prepared = replace(prepared, objective=objective.under(prior))
        miniature = prepared.miniature(seed)
    if newton and (refit or (point != found).any()):
        newton = Newton.near(miniature, point, saved)
    if refit:
        best = _continued(prepared.objective, point, newton)
        point = objective.settled(best.point)
        require_anchors_hold(layout, point)

    tally = prepared.tally
    with bar("Replicates", n) as progress:
        if newton and n:
            replicates = newton.replicates(point, n, for_replicates)
            replicates = widened(layout, miniature, point, replicates, for_replicates)
        else:
            replicates = replicate(prepared, miniature, point, n, for_replicates, progress)

    # A class that is large in the pilot is large, unless one heavy case was drawn many times.
    is_safe = large and tally.squares <= tally.weight and not has_small_class(layout, pilot, point)
    points, lone, withheld = without_lone_classes(
        layout, pilot if is_safe else objective, np.vstack([point, replicates])
    )
    identity = identifiability(layout, recorded)
    summary = Summary(
        rows=round(tally.cases),
        log_likelihood=objective.log_likelihood(points[0]) + tally.log_factor,
        n_parameters=layout.n_parameters,
        converged=best.converged,
        prior=float(settings.prior),
        notes=(*_doubts(prepared, point, best, solution, identity), *withheld),
    )
    fitted = Fitted.of(with_class_cuts(layout, points), points, summary, unseen(layout, counts))
    if origin:
        scaled = objective.weights * tally.effective / tally.weight
        worth = replace(prepared.objective, weights=scaled).worth(point)
        fitted = replace(
            fitted, origin=origin, worth={layout.nodes[v].name: worth[v] for v in worth}
        )
    traces, notes = (
        tuple(tuple(run.trace) for run in solution.runs),
        (*prepared.notes(), *summary.notes),
    )
    model = network.with_fit(fitted)
    optimum = Optimum(model, prepared, miniature, () if large else solution.rivals, newton)
    if cluster():  # it may be gone by the time that the cases are needed again
        optimum = copy(optimum)
    shared = on_own_axes(model, lone)
    return Fit(shared, summary, identity, solution.reached, traces, notes, optimum)


def _scouted(
    sample: Objective, pilot: Objective, starts: np.ndarray, progress: Progress | None
) -> Solution:
    """Take the starts roughly on a smaller sample, and solve the pilot from the best third.

    Unless most of those agree, the problem is hard, and every start is taken on the pilot.
    """
    rough = sorted(refine(sample, starts, RANKED, progress=progress), key=lambda r: -r.objective)
    points, kept = pilot.loosened(np.array([run.point for run in rough]), 1e-4), len(starts) // 3
    solution = solve(pilot, points[:kept])
    if 2 * solution.reached <= kept:
        return solve(pilot, starts)
    return Solution([*solution.runs, *refine(pilot, points[kept:], RANKED._replace(cycles=0))])


def _continued(objective: Objective, point: np.ndarray, newton: Newton | None) -> Run:
    """Carry a run on over all the cases, which may hold values that its own lacked."""
    start = objective.loosened(point, 1e-4)
    return newton.climb(objective, start) if newton else refine(objective, start[None])[0]


def _endless_odds(layout: Layout, point: np.ndarray) -> Iterator[str]:
    regressions = (v for v, family in layout.family_of.items() if isinstance(family, Regression))
    if names := [
        layout.nodes[v].name
        for v in sorted(regressions)
        if any(
            each.scale == "ratio"
            and "=" in each.name
            and not 1 / _ENDLESS < each.values[0] < _ENDLESS
            for each in layout.family_of[v].parameters(v, point[None])
        )
    ]:
        yield (
            f"An odds ratio of {listing(names, most=4)} is on its way to 0 or infinity, since a "
            "parent's state rules some answers out. Do not report it; fit with the default prior."
        )


def _doubts(
    prepared: Prepared,
    point: np.ndarray,
    best: Run,
    solution: Solution,
    identity: Identifiability | None,
) -> Iterator[str]:
    yield from prepared.doubts()
    yield from class_notes(prepared.layout, point, prepared.tally.cases)
    yield from _endless_odds(prepared.layout, point)
    if identity and not identity.identified:
        yield identity.note
    if not best.converged:
        yield "EM stopped before it converged. Try fewer classes."
    if solution.reached == 1 < len(solution.runs):
        yield "Only one start reached the best fit, so a better one may exist. Try more restarts."
