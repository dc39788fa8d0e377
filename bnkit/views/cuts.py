"""Draw a score: its histogram, the mixtures that competed for it, and its cuts."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from bnkit.discretize.axis import Axis
from bnkit.discretize.continuous import Continuous
from bnkit.discretize.mixture import Mixture
from bnkit.discretize.mixture_selection import Rival
from bnkit.discretize.report import Cuts
from bnkit.discretize.scale import Banded, Graded, Scale, short
from bnkit.discretize.shapes import Shape
from bnkit.errors import DataError, NetworkError
from bnkit.files import PathLike
from bnkit.learning.shaping import score_classes
from bnkit.network.loading import as_network
from bnkit.network.network import Network
from bnkit.views import style
from bnkit.views.doubts import add_doubts
from bnkit.views.form.bands import is_unnamed

_NAMED_CLASSES = 6  # in a legend
_RIVALS_SHOWN = 3
_AXIS_POINTS = 28  # that the ticks and the label take, above the legend
_LEGEND_LETTERS = 56  # in one of its rows
_HEADROOM = 1.35  # for the bands' names and the cuts'


def plot_cuts(cuts: Cuts, column: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The histogram, rival fits and cuts of a column.

    Args:
        cuts: A result of `bnkit.cut`.
        column: By default the first.
        ax: The axes to draw on; by default a new figure's.

    Returns:
        The axes.

    Example:
        >>> import bnkit
        >>> cases = bnkit.example("ld_adhd_cases.csv")
        >>> ax = bnkit.plots.cuts(bnkit.cut(cases, "trail_a_time"))
    """
    column = next(iter(cuts.cuttings)) if column is None else column
    scale, scores = cuts[column], cuts.scores[column]
    if not len(scores):
        raise DataError(f"{column} has no scores to draw. Leave it out.")
    ax = style.prepare(ax)
    edges = _histogram(ax, scores, scale)
    points = np.linspace(edges[0], edges[-1], 300)
    rivals = _best_of_each_size(cuts.cuttings[column].rivals)
    for number, rival in enumerate(rivals):
        label, width = _describe(rival, rivals[0]), 1.1 if number else 2
        parts = _densities(rival.axis, rival.shape or rival.mixture, points)
        ax.plot(points, parts.sum(axis=1), label=label, linewidth=width, **style.series(number))
        if not number and len(rival.mixture) > 1:
            _shade(ax, points, parts)
    _mark_bands(ax, scale, edges[0], edges[-1])
    _caption(ax, column, "", scale)
    return ax


def plot_scale(model: Network | PathLike, score: str, *, ax: Axes | None = None) -> Axes:
    """How a model reads one score: its fitted mixture or outline, and its cuts.

    Args:
        model: A fitted model, or its file.
        score: The score's node.
        ax: The axes to draw on; by default a new figure's.

    Returns:
        The axes.

    Example:
        >>> import bnkit
        >>> cases = bnkit.example("ld_adhd_cases.csv")
        >>> model = bnkit.fit(bnkit.example("ld_adhd.yaml"), cases, restarts=1).network
        >>> ax = bnkit.plots.scale(model, "trail_a_time")
    """
    network = as_network(model)
    node, scale = network[score], network.scales.get(score)
    if scale is None or node.score is None:
        raise NetworkError(f"{score} has no cuts to draw. Name a score of a fitted model.")
    ax, pooled = style.prepare(ax), False
    if isinstance(scale, Graded):
        ends = scale.axis.score(scale.mixture.quantiles([0.002, 0.998]))
        low, high = np.clip(ends, *network.readers[score].limits)
        points = np.linspace(low, high, 300)
        parts = _densities(scale.axis, scale.mixture, points)
        ax.plot(points, parts.sum(axis=1), linewidth=2)
        _shade(ax, points, parts)
    elif isinstance(scale, Continuous):
        classes = score_classes(network, network.points[:1])[score]
        low, high = scale.axis.score(classes.quantiles(np.array([[0.003, 0.997]]))[0])
        low, high = np.clip([low, high], *np.clip(scale.span or (), scale.floor, scale.ceiling))
        points = np.linspace(low, high, 300)
        parts = classes.densities(scale.axis.position(points))
        parts *= np.exp(scale.axis.log_stretch(points))[:, None]
        ax.plot(points, parts.sum(axis=1), color=style.MUTED, linewidth=1)
        above = network[node.parents[0]]
        names = network.levels(above.parents[0] if above.is_correlated else above.name)
        for number, (name, part) in enumerate(zip(names, parts.T, strict=True)):
            label = style.plain(name) if len(names) <= _NAMED_CLASSES else None
            [line] = ax.plot(points, part, label=label, linewidth=1.6, **style.series(number))
            ax.fill_between(points, part, color=line.get_color(), alpha=0.12, linewidth=0)
        for span in scale.cut_intervals:
            ax.axvspan(span[0], span[1], color=style.INK, alpha=0.06, linewidth=0)
    elif isinstance(scale, Banded) and scale.values:
        points, pooled = _outline(ax, scale)
    else:
        spare = (np.ptp(scale.cuts) or abs(scale.cuts[0]) or 2) / 2
        points = np.array([scale.cuts[0] - spare, scale.cuts[-1] + spare])
    _mark_bands(ax, scale, points[0], points[-1], named=not is_unnamed(network, score))
    _caption(ax, node.label or score, node.score.unit, scale)
    ax.set_xlabel(ax.get_xlabel() + "; hatched: rare scores, pooled" * pooled)
    add_doubts(ax, network)
    return ax


def _histogram(ax: Axes, scores: np.ndarray, scale: Scale) -> np.ndarray:
    """Draw the scores' density, and return the edges of its bins."""
    edges = _bins(scores, scale)
    heights = np.histogram(scores, edges, density=True)[0]
    ax.stairs(heights, edges, fill=True, color=style.FAINT)
    return edges


def _outline(ax: Axes, scale: Banded) -> tuple[np.ndarray, bool]:
    """The histogram that a model keeps: its bins' edges, and whether any is hatched.

    Rare scores were pooled at their mean. A pool is spread over all that it may stand for.
    """
    values, half = np.array(scale.values), scale.step / 2
    low, high = scale.span or values[[0, -1]]
    inner = (np.floor((values[:-1] + values[1:]) / 2 / scale.step + 1e-9) + 0.5) * scale.step
    cells = np.array([min(low, values[0]) - half, *inner, max(high, values[-1]) + half])
    exact = np.isclose(values / scale.step, np.round(values / scale.step))
    if exact[0] and values[0] - low < 2 * scale.step:  # the span lies a little beyond the scores
        cells[0] = values[0] - half
    running = np.append(0, np.cumsum(scale.counts)) / sum(scale.counts)
    bins = _bins(np.array([cells[0] + half, cells[-1] - half]), scale)
    heights = np.diff(np.interp(bins, cells, running)) / np.diff(bins)
    ax.stairs(heights, bins, fill=True, color=style.FAINT)
    wide = np.diff(cells) > 1.5 * (bins[1] - bins[0])
    pooled = wide[cells[1:-1].searchsorted((bins[:-1] + bins[1:]) / 2)]
    if pooled.any():
        hatching: dict[str, Any] = {"hatch": "////", "edgecolor": style.MUTED, "linewidth": 0}
        ax.stairs(heights * pooled, bins, fill=True, facecolor="white", **hatching)
    return bins, bool(pooled.any())


def _bins(scores: np.ndarray, scale: Scale) -> np.ndarray:
    """Bins that each hold the same number of recordable scores, so that none is falsely tall."""
    low, high = scores.min(), scores.max()
    wanted = np.clip(2 * np.sqrt(len(scores)), 20, 60)
    width = scale.step * max(1, round((high - low) / wanted / scale.step))
    return low - scale.step / 2 + width * np.arange((high - low + scale.step / 2) // width + 2)


def _best_of_each_size(rivals: list[Rival]) -> list[Rival]:
    best: dict[int, Rival] = {}
    for rival in rivals:
        if rival.sound:
            best.setdefault(len(rival.mixture), rival)
    return list(best.values())[:_RIVALS_SHOWN]


def _describe(rival: Rival, best: Rival) -> str:
    count = len(rival.mixture)
    verdict = "best BIC" if rival is best else f"BIC +{rival.bic - best.bic:.1f}"
    return f"{count} {rival.shape_name}{'s' * (count > 1)}, {verdict}"


def _densities(axis: Axis, mixture: Mixture | Shape, scores: np.ndarray) -> np.ndarray:
    """Each weighted component's density in the score's own unit, shaped (scores, components)."""
    return np.exp(mixture.log_parts(axis.position(scores)) + axis.log_stretch(scores)[:, None])


def _shade(ax: Axes, points: np.ndarray, parts: np.ndarray) -> None:
    for part in parts.T:
        ax.fill_between(points, part, color=style.COLOURS[0], alpha=0.16, linewidth=0)


def _mark_bands(ax: Axes, scale: Scale, low: float, high: float, named: bool = True) -> None:
    """A labelled line at each cut, dotted if it is a convention, and the bands' names between."""
    low, high = min([low, *scale.cuts]), max([high, *scale.cuts])
    ax.set(xlim=(low, high), ylim=(0, ax.get_ylim()[1] * _HEADROOM), yticks=[])
    ax.spines["left"].set_visible(False)
    place: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "fontsize": 8.5, "va": "top"}
    labelled = -np.inf
    for cut, method in zip(scale.cuts, scale.methods, strict=True):
        dashes = ":" if method == "conventional" else "-"
        ax.axvline(cut, color=style.INK, linewidth=1, linestyle=dashes)
        if cut - labelled > 0.035 * (high - low):
            ax.text(
                cut,
                0.92 if named else 0.99,
                f"{short(cut)} ",
                rotation=90,
                ha="right",
                color=style.INK,
                **place,
            )
            labelled = cut
    for name, (start, end) in zip(scale.bands, pairwise([low, *scale.cuts, high]), strict=True):
        if named and (end - start) / (high - low) > 0.014 * len(name):
            middle = (start + end) / 2
            ax.text(middle, 0.99, style.plain(name), ha="center", color=style.MUTED, **place)


def _caption(ax: Axes, title: str, unit: str, scale: Scale) -> None:
    words = [
        f"score ({unit})" if unit else "score",
        *(f"at {t.name} {short(t.mean)}" for t in scale.axis.trends),
    ]
    doubt = "; dotted cuts are conventional" if "conventional" in scale.methods else ""
    style.caption(ax, title, " ".join(words) + doubt)
    if ax.get_legend_handles_labels()[0]:
        below = offset_copy(ax.transAxes, ax.figure.figure, 0, -_AXIS_POINTS, "points")
        longest = max(map(len, ax.get_legend_handles_labels()[1]))
        place = {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": below}
        style.legend(ax, ncols=max(_LEGEND_LETTERS // (longest + 6), 1), fontsize=8, **place)
