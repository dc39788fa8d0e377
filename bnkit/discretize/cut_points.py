"""Choose a score's cuts and levels from its values."""

from dataclasses import replace
from itertools import pairwise
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from bnkit.discretize import ties
from bnkit.discretize.axis import Axis, Covariates
from bnkit.discretize.mixture import Mixture
from bnkit.discretize.mixture_selection import MOST_COMPONENTS, Rival, close_call, fit_rivals
from bnkit.discretize.privacy import LEAST_PATIENTS, blurred, outer_span
from bnkit.discretize.sample import Sample
from bnkit.discretize.scale import Banded, Graded, Scale, published, short
from bnkit.discretize.spec import Score
from bnkit.discretize.supervised import cuts_at, optimal_cuts

_COUNT_BANDS = 6  # by default; each band more is a row more to learn in every table below it
_RARE_CASES, _RARE_SHARE = (
    5,
    0.05,
)  # a count's rarer values are too few to learn from, so are pooled
_CONVENTIONAL_BANDS = 3
_MARKS = 64  # quantiles at which a count with many values may be cut
_OUTLINE_POINTS = 32


class Cutting(NamedTuple):
    """A scale, and the mixtures that competed for it, best first."""

    scale: Scale
    rivals: list[Rival]


def fit_scale(
    scores: np.ndarray,
    score: Score = Score(),  # noqa: B008
    *,
    weights: np.ndarray | None = None,
    covariates: Covariates | None = None,
    classes: np.ndarray | None = None,
    hard: bool = False,
    shapes: bool = False,
) -> Cutting:
    """Fit a scale to scores, of which NaN are blank.

    covariates: an array for each name in `score.adjust`. classes: the target's state in each
    row, or -1, for optimal cuts. hard: read scores by their band alone. shapes: claim
    populations only where one skewed, flat or heavy-tailed population would not do.
    """
    weights = np.ones(len(scores)) if weights is None else weights
    covariates = covariates or {}
    used = ~np.isnan(scores + sum(covariates.values())) & (weights > 0)
    scores, weights = scores[used], weights[used]
    covariates = {name: values[used] for name, values in covariates.items()}
    if not used.any():
        return Cutting(published(score), [])
    raw = Sample.of(scores, weights)
    common: dict[str, Any] = {"span": outer_span(raw), "step": raw.step}
    if score.cuts:
        return Cutting(_banded(raw, score, score.cuts, "published", **common), [])
    may_count = not (covariates or score.optimal)
    if np.ptp(raw.values) < 1e-100 or (may_count and len(raw.values) <= _COUNT_BANDS):
        return Cutting(_counted(raw, score, **common), [])

    piles = ties.piled_ends(raw)
    rest = ~np.isin(scores, raw.values[piles]) | bool(covariates)  # adjusting spreads a pile out
    is_count = ties.is_count(Sample.of(scores[rest], weights[rest]) if piles else raw)
    most = 1 if score.optimal else max(MOST_COMPONENTS, score.levels or 0)
    rivals = fit_rivals(scores[rest], weights[rest], covariates, most, raw.values[0], shapes)
    if piles or is_count or ties.is_coarse(raw):
        rivals = [rival for rival in rivals if ties.are_apart(rival.mixture, weights[rest].sum())]
    if is_count and may_count and len(rivals[0].mixture) == 1:
        return Cutting(_counted(raw, score, **common), [])

    chosen = rivals[0]
    if score.levels and (not chosen.shape or close_call(rivals)):
        chosen = next(r for r in rivals if len(r.mixture) <= score.levels and not r.shape)
    common |= {"axis": chosen.axis, "components": len(rivals[0].mixture)}
    adjusted = chosen.axis.adjusted(scores, covariates)
    sample = Sample.of(adjusted, weights) if covariates else raw
    if score.optimal and classes is not None:
        known = classes[used] >= 0
        cuts = optimal_cuts(adjusted[known], classes[used][known], weights[known])
        return Cutting(_banded(sample, score, cuts, "optimal", **common), rivals)
    graded = _graded(chosen.mixture, sample, score, **common)
    if chosen.shape:
        graded = _by_rank(graded, Sample.of(adjusted[rest], weights[rest]))
    if hard:
        return Cutting(_banded(sample, score, graded.cuts, *graded.methods, **common), rivals)
    return Cutting(graded if covariates else _with_piles(graded, raw, score, piles), rivals)


def _graded(mixture: Mixture, sample: Sample, score: Score, axis: Axis, **common: Any) -> Graded:
    """Cut at the crossings, and by convention where more bands are wanted than are supported."""
    n_bands = score.levels or (len(mixture) if len(mixture) > 1 else _CONVENTIONAL_BANDS)
    centres = _anchors(mixture, _apportion(mixture, n_bands))
    cuts = [(sum(pair) / 2, "conventional") for part in centres for pair in pairwise(part)]
    for k in range(len(mixture) - 1):
        if (crossing := mixture.crossing(k)) is not None:
            cuts.append((crossing, "crossing"))
        else:
            cuts.append((mixture.quantiles(sum(mixture.weights[: k + 1])), "conventional"))
    cuts.sort()
    if not score.levels:
        centres = _anchors(mixture, _apportion(mixture, _fineness(sample.total, len(mixture))))
    return Graded(
        cuts=tuple(float(axis.score(position)) for position, _ in cuts),
        methods=tuple(method for _, method in cuts),
        bands=score.band_names(n_bands),
        axis=axis,
        mixture=mixture,
        anchors=centres,
        **common,
    )


def _by_rank(scale: Graded, sample: Sample) -> Graded:
    """Move conventional cuts to where the sample has the shares that they leave of a normal."""
    shares = scale.mixture.cdf(scale.axis.position(np.array(scale.cuts)))
    ranks = sample.counts.cumsum() - sample.counts / 2
    ranks = (ranks - ranks[0]) / np.ptp(ranks)
    return replace(scale, cuts=tuple(np.interp(shares, ranks, sample.values).tolist()))


def _with_piles(scale: Graded, sample: Sample, score: Score, ends: list[int]) -> Graded:
    """Give a floor or a ceiling a level of its own, and a heavy one a band too."""
    total = sample.total - sample.counts[ends].sum()
    for end in ends:
        mixture = ties.with_pile(scale.mixture, scale.axis, sample, end, total)
        own = (mixture.means[end],)
        anchors = (own, *scale.anchors) if end == 0 else (*scale.anchors, own)
        scale, total = replace(scale, mixture=mixture, anchors=anchors), total + sample.counts[end]
        if sample.counts[end] > ties.HEAVY_TIE * sample.total and not score.levels:
            scale = _with_cut(scale, cuts_at(sample.values, [end or 1])[0], score)
    return scale


def _with_cut(scale: Graded, cut: float, score: Score) -> Graded:
    """The scale with one more conventional cut, and so one more band."""
    pairs = sorted([(cut, "conventional"), *zip(scale.cuts, scale.methods, strict=True)])
    cuts, methods = zip(*pairs, strict=True)
    return replace(scale, cuts=cuts, methods=methods, bands=score.band_names(len(cuts) + 1))


def _fineness(cases: float, components: int) -> int:
    """How many levels the network reads: more cases can support more."""
    return max(components, round(min(max(cases**0.25, 3), 8)))


def _apportion(mixture: Mixture, levels: int) -> list[int]:
    """Share levels among the components by weight, at least one each."""
    parts = [1] * len(mixture)
    for _ in range(levels - len(mixture)):
        parts[int(np.argmax(np.divide(mixture.weights, np.add(parts, 0.5))))] += 1
    return parts


def _anchors(mixture: Mixture, parts: list[int]) -> tuple[tuple[float, ...], ...]:
    """Each component's quantiles (k + ½)/K."""
    return tuple(
        tuple(NormalDist(mean, sd).inv_cdf((k + 0.5) / count) for k in range(count))
        for mean, sd, count in zip(mixture.means, mixture.sds, parts, strict=True)
    )


def _banded(
    sample: Sample, score: Score, cuts: tuple[float, ...], *methods: str, **common: Any
) -> Banded:
    """Hard bands, with one method for all cuts or one for each."""
    parts = (np.split(field, sample.values.searchsorted(cuts, "right")) for field in sample)
    bands = [
        Sample(*part).thinned(_OUTLINE_POINTS).pooled(LEAST_PATIENTS)
        for part in zip(*parts, strict=True)
    ]
    outline = Sample(*np.hstack(bands))
    return Banded(
        cuts=cuts,
        methods=methods * len(cuts) if len(methods) == 1 else methods,
        bands=score.band_names(len(cuts) + 1),
        values=tuple(outline.values.tolist()),
        counts=tuple(outline.counts.tolist()),
        **common,
    )


def _counted(sample: Sample, score: Score, **common: Any) -> Banded:
    """Keep the values as levels, pooling the rarest with a neighbour until none is rare."""
    sample = blurred(sample)
    common["step"], running = sample.step, np.append(0, sample.counts.cumsum())
    if len(sample.values) > _MARKS:
        marks = sample.quantiles(np.linspace(0, 1, _MARKS))
        places = np.searchsorted(sample.values, marks)
        edges = np.union1d(places, places + 1).tolist()
    else:
        edges = list(range(len(running)))
    rare = 0 if score.levels else max(_RARE_CASES, _RARE_SHARE * sample.total)
    while len(edges) > 3:
        counts = np.diff(running[edges])
        rarest = int(counts.argmin())
        if counts[rarest] >= rare and len(counts) <= (score.levels or _COUNT_BANDS):
            break
        below, _, above = np.pad(counts, 1, constant_values=np.inf)[rarest : rarest + 3]
        del edges[rarest + int(above < below)]
    values = sample.values.tolist()
    cuts = cuts_at(sample.values, edges[1:-1])
    names = tuple(_count_name(values, start, stop) for start, stop in pairwise(edges))
    if len(score.names) != len(names) and len(set(names)) == len(names):
        score = Score(names=names)
    return _banded(sample, score, cuts, "counts", **common)


def _count_name(values: list[float], start: int, stop: int) -> str:
    low, high = short(values[start]), short(values[stop - 1])
    if low == high:
        return low
    if stop == len(values):
        return f"{low} or more"
    return f"{high} or less" if start == 0 and values[0] != 0 else f"{low} to {high}"
