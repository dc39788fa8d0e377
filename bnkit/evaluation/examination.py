"""Examine a fitted model against its cases, and suggest edits."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bnkit.engine.parallel import spread
from bnkit.errors import require_count, require_seed
from bnkit.evaluation.absolute_fit import AbsoluteFit, absolute_fit, p_text
from bnkit.evaluation.class_counts import CLEAR_BIC, Count, counts_around, counts_grid
from bnkit.evaluation.edits import (
    Edit,
    Pair,
    arc_gains,
    directed,
    explained,
    in_the_way,
    joining,
    standing_out,
    subgroup,
)
from bnkit.evaluation.profiles import Profile, profile
from bnkit.evaluation.residuals import MAX_NODES, bivariate_residuals
from bnkit.evaluation.slices import Unsliced, unsliced
from bnkit.evaluation.study import MAX_BOOTSTRAP, SIGNIFICANT, Candidate, Study
from bnkit.files import PathLike
from bnkit.learning.class_order import class_notes, interchangeable
from bnkit.learning.identifiability import Identifiability
from bnkit.learning.objective import Objective
from bnkit.learning.patients import read_cases
from bnkit.network.layout import Layout
from bnkit.network.loading import as_network
from bnkit.network.network import Network
from bnkit.tables.display import Grid, Result, Section
from bnkit.tables.progress import progress_bar
from bnkit.tables.reading import Cases
from bnkit.tables.weights import Weights

DEFAULT_BOOTSTRAP = 39
_STARTS = 12
_SHOWN_RESIDUALS = 5
_LARGE = 300  # parameters, past which it takes too long to refit them all for each latent node
_TIED = 2  # in G²
_TRIED_ARCS = 6  # every pair of four tests


def examine(
    model: Network | PathLike,
    cases: Cases,
    *,
    bootstrap: int = DEFAULT_BOOTSTRAP,
    weights: Weights = None,
    sampling_weights: Weights = None,
    patient: str | None = None,
    seed: int | None = 0,
) -> Examination:
    """Check a model's classes, absolute fit, residuals and class counts, and suggest edits.

    Args:
        model: A network with all its tables, or its file.
        cases: A table or a file's path.
        bootstrap: The most samples for each test; 0 compares class counts by BIC alone.
        weights: Frequencies, as a column's name or one number for each row.
        sampling_weights: A survey's weights, given likewise.
        patient: The column that says who is who, if the table does not show it.
        seed: For the starts and the samples.

    Returns:
        The tables, the `suggestions` and the `reasons` for leaving the rest alone.

    Example:
        >>> import bnkit
        >>> model = bnkit.load(bnkit.example("lung_cancer.yaml"))
        >>> bnkit.examine(model, bnkit.simulate(model, 2000)).suggestions
        []
    """
    model, rng = as_network(model), np.random.default_rng(require_seed(seed))
    require_count("bootstrap", bootstrap, 0, MAX_BOOTSTRAP)
    point, records = model.points[0], read_cases(model, cases, weights, sampling_weights, patient)
    study, latents = Study.of(model, records, bootstrap), sorted(interchangeable(model))
    held = _holds_the_rest(model, len(latents))
    hidden = any(node.latent for node in model.nodes)

    def starts(objective: Objective) -> np.ndarray:
        own = objective.loosened(point, 1e-4)[None]
        return np.vstack([own, objective.starts(_STARTS, rng)]) if hidden else own

    def compare(task: tuple[int, np.random.Generator]) -> list[Count]:
        return counts_around(study, fit, task[0], _STARTS, task[1], progress, held)

    fit, residuals = study.fit(model, starts, rng), bivariate_residuals(model, records)
    with progress_bar("Class counts", 3 * len(latents)) as progress:
        counts = list(spread(compare, zip(latents, rng.spawn(len(latents)), strict=True)))
    absolute = absolute_fit(study, fit, rng)
    fewer = None
    if len(latents) == 1:  # with several, each would refit the whole network many times
        now = model.structure.sizes[latents[0]]
        fewer = unsliced(_best(counts[0], now), records, latents[0], int(rng.integers(2**32)))
    bic, arcs = study.criteria(fit)["bic"], arc_gains(model, residuals, study.effective)
    remedy, pair = _best_arc(study, fit, residuals, rng) if absolute.fails else (None, frozenset())
    arcs |= {pair: remedy.gain} if remedy else {}
    bests = (_best(own, model.structure.sizes[v]) for v, own in zip(latents, counts, strict=True))
    richer = [best.fit for best in bests if best.fit.layout.n_parameters > model.n_parameters]
    added = subgroup(study, fit, arcs, rng)
    richer += [added[1]] if added else []
    if best := min(richer, key=lambda own: study.criteria(own)["bic"], default=None):
        gone = explained(arcs, best, bic - study.criteria(best)["bic"], records)
        arcs = {own: gain for own, gain in arcs.items() if own not in gone}
    if pair not in arcs:
        remedy = None
    arcs.pop(pair, None)
    return Examination(
        model=model,
        profiles={
            node.name: profile(model, number, study.evidence)
            for number, node in enumerate(model.nodes)
            if node.has_classes
        },
        residuals=residuals,
        identifiability=fit.identifiability,
        class_notes=tuple(class_notes(model, point, study.cases)),
        bic=bic,
        absolute_fit=absolute,
        counts={model.nodes[v].name: own for v, own in zip(latents, counts, strict=True)},
        remedy=remedy,
        arcs=arcs,
        subgroup=added[0] if added else None,
        unsliced=fewer,
    )


class _Conclusion(NamedTuple):
    text: str
    is_edit: bool = False
    gain: float = -math.inf  # in BIC, by which edits are ranked


@dataclass(frozen=True, repr=False)
class Examination(Result):
    """What `examine` found. `suggestions` are edits, and `reasons` say why there are no others."""

    model: Network
    profiles: Mapping[str, Profile]
    residuals: pd.DataFrame
    identifiability: Identifiability | None  # None if the model is too large to check
    class_notes: tuple[str, ...]
    bic: float  # at the maximum of the likelihood
    absolute_fit: AbsoluteFit
    counts: Mapping[str, Sequence[Count]]  # by latent node
    remedy: Edit | None  # the arc that best mends a misfit, if any does
    arcs: Mapping[Pair, float]  # the other pairs that no class explains, and what an arc would gain
    subgroup: Edit | None  # a latent node to add
    unsliced: Unsliced | None  # fewer classes that fit better than BIC's choice, in another shape

    @property
    def class_counts(self) -> pd.DataFrame:
        """Each latent node with one class fewer and one more. `p` tests against one fewer."""
        rows = [
            {"latent": name, "classes": count.classes, "current": self._is_current(name, count)}
            | count.row()
            | {"identified": count.fit.identified}
            for name, counts in self.counts.items()
            for count in counts
        ]
        empty = ["latent", "classes", "current", "log_likelihood", "n_parameters", "bic", "p"]
        return pd.DataFrame(rows, columns=None if rows else empty).rename(columns={"p_value": "p"})

    @property
    def suggestions(self) -> list[str]:
        """The edit that gains most comes first."""
        edits = (each for each in self._conclusions() if each.is_edit)
        return [each.text for each in sorted(edits, key=lambda each: -each.gain)]

    @property
    def reasons(self) -> list[str]:
        return [each.text for each in self._conclusions() if not each.is_edit]

    def sections(self) -> Iterable[Section]:
        yield from self.model.heading()
        for each in self.profiles.values():
            yield from each.grids()
        if len(self.residuals):
            wide = sum(not node.latent for node in self.model.nodes) > MAX_NODES
            among = f" among the first {MAX_NODES} nodes" if wide else ""
            title = f"Largest bivariate residuals{among} (X² per degree of freedom)"
            yield Grid.of(self.residuals.head(_SHOWN_RESIDUALS).round({"residual": 3}), title)
        if self.counts:
            held = _holds_the_rest(self.model, len(self.counts))
            yield counts_grid(self.class_counts.drop(columns=["aic", "sabic"]), held)
        yield f"At the maximum of the likelihood, BIC is {self.bic:,.1f}."
        edits, reasons = (
            "".join(f"\n  - {text}" for text in texts) for texts in (self.suggestions, self.reasons)
        )
        if not edits:
            yield f"No edit is suggested.{reasons}"
            return
        yield from [f"Findings{reasons}"] * bool(reasons)
        yield f"Suggested edits{edits}"
        if self.remedy or self.arcs:
            yield (
                "Make one edit at a time. Tests that copy each other can bend the classes, "
                "so that the misfit shows in another pair."
            )

    def to_frame(self) -> pd.DataFrame:
        """The bivariate residuals."""
        return self.residuals.copy()

    def to_dict(self) -> dict[str, Any]:
        return {
            "classes": {name: each.to_dict() for name, each in self.profiles.items()},
            "residuals": self.residuals.to_dict("records"),
            "identified": self.identifiability.identified if self.identifiability else None,
            "bic": self.bic,
            "absolute_fit": self.absolute_fit._asdict(),
            "class_counts": self.class_counts.to_dict("records"),
            "suggestions": self.suggestions,
            "reasons": self.reasons,
        }

    def _conclusions(self) -> Iterator[_Conclusion]:
        if found := self.identifiability:
            yield _Conclusion(found.note, not (found.identified or found.by_priors), math.inf)
        else:
            yield _Conclusion("The model is too large for its identifiability to be checked.")
        classes = [self._on_count(name, counts) for name, counts in self.counts.items()]
        classes += (
            [_Conclusion(self.subgroup.text, True, self.subgroup.gain)] if self.subgroup else []
        )
        if self.remedy:
            yield _Conclusion(f"{self.absolute_fit} {self.remedy.text}", True, self.remedy.gain)
        elif self.absolute_fit.fails and not any(each.is_edit for each in classes):
            advice = "No one arc mends that. Try another class, or fewer findings."
            yield _Conclusion(f"{self.absolute_fit} {advice}", True)
        else:
            yield _Conclusion(str(self.absolute_fit))
        yield from self._on_residuals()
        yield from classes
        yield from (_Conclusion(note, True) for note in self.class_notes)

    def _on_residuals(self) -> Iterator[_Conclusion]:
        """An arc for each pair that stands out even among so many."""
        pairs, clear = len(self.residuals), standing_out(self.residuals)
        if pairs and clear.empty:
            yield _Conclusion(f"No residual is larger than chance gives among {pairs:,} pairs.")
        rows = [row for row in clear.itertuples(index=False) if frozenset(row[:2]) in self.arcs]
        if len(clear) - len(rows) > bool(self.remedy):
            yield _Conclusion("The large residuals that another class would explain need no arc.")
        for first, second, residual, _, _ in rows[:_SHOWN_RESIDUALS]:
            fault = f"{first} and {second} go together in a way that the model misses"
            text = f"{fault} (residual {residual:.1f}). {joining(self.model, first, second)}"
            yield _Conclusion(text, True, self.arcs[frozenset([first, second])])

    def _on_count(self, name: str, counts: Sequence[Count]) -> _Conclusion:
        """BIC decides, unless the bootstrap defends a class or finds one that mends a misfit."""
        now, more = next(c for c in counts if self._is_current(name, c)), counts[-1]
        best = _best(counts, now.classes)
        gain, keep = now.bic - best.bic, f"Keep 'latent: {now.classes}' for {name}"
        also = in_the_way(self.model, name)
        if (fewer := self.unsliced) and fewer.classes <= now.classes:
            advice = (
                keep
                if fewer.classes == now.classes
                else f"Try 'latent: {fewer.classes}' for {name}"
            )
            free = "Give the scores no 'axis' or 'tails', so that the fit chooses them"
            if "correlated" in fewer.traits:
                free += ", and put them under one 'correlated:' domain"
            return _Conclusion(
                f"{advice}: {fewer}. {free}.{also * (fewer.classes != now.classes)}", True, math.inf
            )
        if gain > CLEAR_BIC and best.classes < now.classes and now.p_value <= SIGNIFICANT:
            return _Conclusion(
                f"{keep}. BIC falls by {gain:.1f} with one fewer, but the bootstrap test defends "
                f"the last ({p_text(now.p_value)})."
            )
        if gain > CLEAR_BIC:
            return _Conclusion(
                f"Try 'latent: {best.classes}' for {name}: BIC falls by {gain:.1f}.{also}",
                True,
                gain,
            )
        by_bic = f"BIC falls by only {gain:.1f} with {best.classes}" if gain else "BIC is lowest"
        if more.is_spurious or not more.fit.identified:
            fault = "leave one with too few cases" if more.fit.identified else "are not identified"
            return _Conclusion(f"{keep}: {more.classes} {fault}, and otherwise {by_bic}.")
        if more.p_value <= SIGNIFICANT:
            found = f"the bootstrap test finds one more ({p_text(more.p_value)})"
            if self.absolute_fit.fails:
                text = (
                    f"Try 'latent: {more.classes}' for {name}: {found}, though {by_bic} as it is."
                )
                return _Conclusion(text + also, True, now.bic - more.bic)
            return _Conclusion(f"{keep}: {by_bic}. Yet {found}, so see if that has a meaning.")
        tested = f", and the bootstrap test finds no more ({p_text(more.p_value)})"
        return _Conclusion(f"{keep}: {by_bic}{'' if math.isnan(more.p_value) else tested}.")

    def _is_current(self, name: str, count: Count) -> bool:
        return count.classes == len(self.model[name].states)


def _holds_the_rest(model: Layout, n_latents: int) -> bool:
    return n_latents > 1 and model.n_parameters > _LARGE


def _best(counts: Sequence[Count], now: int) -> Count:
    """By BIC, among the present count and the sound ones."""
    sound = (c for c in counts if c.classes == now or (c.fit.identified and not c.is_spurious))
    return min(sound, key=lambda count: count.bic)


def _best_arc(
    study: Study, fit: Candidate, residuals: pd.DataFrame, rng: np.random.Generator
) -> tuple[Edit | None, Pair]:
    """Residuals can point at the wrong pair, so each of the first few is tried by a refit."""
    layout, tried = fit.layout.laid_out(fit.layout.scaling), []
    for pair in residuals[["first", "second"]].head(_TRIED_ARCS).itertuples(index=False):
        first, second = directed(layout, *pair)
        child = layout[second]
        if first in child.parents or child.table is not None or _is_tied(layout, second):
            continue
        joined = replace(child, parents=(*child.parents, first))
        nodes = tuple(joined if node is child else node for node in layout.nodes)
        rival = study.fit(replace(layout, nodes=nodes), lambda o: o.starts(_STARTS, rng), rng)
        gain = 2 * (rival.log_likelihood - fit.log_likelihood)
        df = rival.layout.n_parameters - layout.n_parameters
        if rival.identified and (p := chdtrc(df, max(gain, 0))) * _TRIED_ARCS < SIGNIFICANT:
            tried.append((p, -gain, first, second, df))
    if not tried:
        return None, frozenset()
    _, best, *_, df = min(tried)
    (_, change, first, second, df), *rest = (t for t in tried if t[4] <= df and t[1] < best + _TIED)
    ties = [f"{a} and {b}" for _, _, a, b, _ in rest]
    rivals = f" An arc between {', or '.join(ties)} does as well, so choose by what you know."
    text = (
        f"Add {first} to the parents of {second}: G² then falls by {-change:.1f}, "
        f"for {df} more parameters.{rivals if ties else ''}"
    )
    gain = -change / study.design_effect - df * math.log(study.effective)
    return Edit(text, gain), frozenset([first, second])


def _is_tied(layout: Layout, name: str) -> bool:
    return any(node.tied and name in (node.name, node.tied) for node in layout.nodes)
