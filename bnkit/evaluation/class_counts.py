"""Compare counts of classes for one latent node, by criteria and the bootstrap likelihood ratio."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bnkit.discretize.privacy import LEAST_PATIENTS
from bnkit.engine.em import Progress
from bnkit.engine.parallel import spread
from bnkit.evaluation.absolute_fit import AbsoluteFit, absolute_fit
from bnkit.evaluation.classification import Classification
from bnkit.evaluation.neighbourhood import Neighbourhood
from bnkit.evaluation.study import Candidate, Study
from bnkit.families.node import DEFAULT_STRENGTH, class_names
from bnkit.learning.objective import Objective
from bnkit.network.evidence.encoding import Evidence
from bnkit.network.layout import Layout
from bnkit.tables.display import Grid

CLEAR_BIC = 2  # a smaller difference is "not worth more than a bare mention" (Kass and Raftery)
_NUDGE = 0.2  # of the way to a random start, so that the two halves of a split class differ
_HEADINGS = {
    "log_likelihood": "log-likelihood",
    "n_parameters": "parameters",
    "aic": "AIC",
    "bic": "BIC",
    "sabic": "adj. BIC",
    "g2": "G²",
    "p_value": "p",
}


@dataclass(frozen=True)
class Count:
    """One count of classes, fitted. `p_value` tests it against one class fewer."""

    classes: int
    fit: Candidate
    figures: dict[str, float]
    absolute: AbsoluteFit
    p_value: float
    is_spurious: bool  # whether a class has too few cases to be told from chance

    @property
    def bic(self) -> float:
        return self.figures["bic"]

    def row(self) -> dict[str, float]:
        tests = {"g2": self.absolute.g2, "p_value": self.p_value}
        return {"classes": self.classes, **self.figures, **tests}


def counts_grid(frame: pd.DataFrame, held: bool = False) -> Grid:
    """Columns that are blank throughout are left out."""
    shown = frame.dropna(axis=1, how="all").round({"g2": 3}).rename(columns=_HEADINGS)
    rest = " with the rest of the network held" * held
    tested = "; bootstrap p against one class fewer" if "p" in shown else ""
    return Grid.of(shown, f"Class counts, at the maximum of the likelihood{rest}{tested}")


def counts_up_to(
    study: Study,
    layout: Layout,
    most: int,
    restarts: int,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> list[Count]:
    """Each count for the first node, with its absolute fit. It starts from the last too."""
    fits: list[Candidate] = []
    for count in range(1, most + 1):
        resized, last = with_count(layout, 0, count), fits[-1] if fits else None
        fits.append(study.fit(resized, partial(_starts, last, resized, 0, restarts, rng), rng))
    near = Neighbourhood.of(layout, 0, study.evidence)
    return _judged(study, fits, 0, near, rng, progress, absolute=True)


def counts_around(
    study: Study,
    known: Candidate,
    latent: int,
    restarts: int,
    rng: np.random.Generator,
    progress: Progress | None = None,
    held: bool = False,
) -> list[Count]:
    """A fit's own count for a latent node, one fewer and one more.

    The starts compete in the node's neighbourhood. Unless the rest is `held`, the best then
    go on with every parameter free.
    """
    near, now = Neighbourhood.of(known.layout, latent, study.evidence), known.layout.structure.sizes
    part, place = _part(near, known), near.variables.index(latent)
    local = study.on(near.evidence(known.layout, known.point, study.evidence), part.layout)
    before = local.objective(part.layout).log_likelihood(part.point)

    def fitted(count: int) -> Candidate:
        whole = with_count(known.layout, latent, count)
        if count == now[latent] and whole.n_parameters == known.layout.n_parameters:
            return replace(known, layout=whole, stand_in=known)
        small = near.layout(whole)
        found = local.fit(small, partial(_starts, part, small, place, restarts, rng), rng)
        back = partial(near.put_back, small, whole=whole, held=known.layout, point=known.point)
        if near.hanging and not held:
            ends = np.array([back(own) for own in (found.point, *found.solution.rivals)])
            return study.fit(whole, lambda own: own.loosened(ends, 1e-4), rng)
        point = back(found.point)
        stand_in = found if held and known.identified else None
        value = known.log_likelihood + found.log_likelihood - before
        return Candidate(whole, point, value, study.recorded, found.solution, stand_in)

    fits = [fitted(count) for count in range(max(now[latent] - 1, 1), now[latent] + 2)]
    return _judged(study, fits, latent, near, rng, progress, absolute=False)


def _judged(
    study: Study,
    fits: Sequence[Candidate],
    latent: int,
    near: Neighbourhood,
    rng: np.random.Generator,
    progress: Progress | None,
    absolute: bool,
) -> list[Count]:
    """Consecutive counts, each tested against the last. `absolute` allows G² its bootstrap."""

    def judge(task: tuple[int, np.random.Generator]) -> Count:
        place, rng = task
        fit, p = fits[place], math.nan
        if place and not study.untested and fit.identified:
            p = _p_value(study, fits[place - 1], fit.layout, latent, near, rng)
        if progress:
            progress(1)
        found = absolute_fit(study, fit, rng if absolute else None)
        return replace(counted(study, fit, latent, near), absolute=found, p_value=p)

    return list(spread(judge, enumerate(rng.spawn(len(fits)))))


def counted(study: Study, fit: Candidate, latent: int, near: Neighbourhood | None = None) -> Count:
    """A fit with its criteria, and no test. In a large network, `near` saves work."""
    if near:
        part, rows = _part(near, fit), near.evidence(fit.layout, fit.point, study.evidence)
        found = Classification.of(part.layout, part.point, near.variables.index(latent), rows)
    else:
        found = Classification.of(fit.layout, fit.point, latent, study.evidence)
    figures = _figures(study, fit, found)
    spurious = figures["smallest"] * study.effective < _least_cases(fit.layout, latent)
    untested = AbsoluteFit(math.nan, math.nan, math.nan, "it was not asked for")
    return Count(fit.layout.structure.sizes[latent], fit, figures, untested, math.nan, spurious)


def with_count(layout: Layout, latent: int, count: int) -> Layout:
    nodes = list(layout.nodes)
    for v in (latent, *layout.structure.children[latent]):  # these say nothing of the classes
        nodes[v] = replace(nodes[v], table=None, fixed=False, strength=DEFAULT_STRENGTH)
    nodes[latent] = replace(nodes[latent], states=class_names(count), groups={}, anchor={})
    return replace(layout.laid_out(layout.scaling), nodes=tuple(nodes))


def _least_cases(layout: Layout, latent: int) -> int:
    """That a class needs. A covariance of its own is singular without one more for each score."""
    children = layout.structure.children
    if layout.structure.sizes[latent] == 1:
        return 0
    own = (v for v in children[latent] if layout.nodes[v].options.get("pool") != "all")
    sizes = (len(children[v]) for v in own if layout.nodes[v].is_correlated)
    return LEAST_PATIENTS + max(sizes, default=0)


def _figures(study: Study, fit: Candidate, found: Classification) -> dict[str, float]:
    return {
        "log_likelihood": fit.log_likelihood + study.log_factor,
        "n_parameters": fit.layout.n_parameters,
        **study.criteria(fit),
        "entropy": found.entropy if len(found.sizes) > 1 else math.nan,
        "smallest": float(found.sizes.min()),
    }


def _part(near: Neighbourhood, fit: Candidate) -> Candidate:
    small = near.layout(fit.layout)
    return Candidate(small, near.point(small, fit.layout, fit.point), math.nan)


def _p_value(
    study: Study,
    fewer: Candidate,
    more: Layout,
    latent: int,
    near: Neighbourhood,
    rng: np.random.Generator,
) -> float:
    """Of what one more class adds. The real cases and each sample get the same quick search."""
    part, larger, place = _part(near, fewer), near.layout(more), near.variables.index(latent)

    def gain(rows: Evidence) -> float:
        sample = study.on(rows, part.layout)
        null = sample.quick_fit(part.layout, lambda _: part.point[None])
        found = sample.quick_fit(larger, partial(_starts, null, larger, place, 0, rng))
        return found.log_likelihood - null.log_likelihood

    seen_as = partial(near.evidence, fewer.layout, fewer.point)
    samples = study.samples(fewer, rng, seen_as)
    return study.p_value(gain(seen_as(study.evidence)), map(gain, samples))


def _starts(
    fit: Candidate | None,
    layout: Layout,
    latent: int,
    n_starts: int,
    rng: np.random.Generator,
    objective: Objective,
) -> np.ndarray:
    """One in which each of a fit's classes is split, or dropped, in turn; the rest at random."""
    structure = layout.structure
    if fit is None:
        return objective.starts(n_starts if structure.sizes[latent] > 1 else 2, rng)
    before = fit.layout.structure.sizes[latent]
    starts = objective.starts(max(before, n_starts), rng)
    for chosen, start in enumerate(starts[:before]):
        classes = (np.arange(structure.sizes[latent]) + chosen) % before
        point = layout.with_classes(fit.point, latent, classes, fit.layout)
        point = objective.loosened(point, 1e-2)
        for v in (latent, *structure.children[latent]):
            structure.table(point, v)[:] *= np.sqrt(structure.table(start, v))
            own = layout.family_of[v].spans[v]
            point[own] += _NUDGE * (start[own] - point[own])
        start[:] = point
    return objective.settled(starts)
