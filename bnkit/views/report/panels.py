"""One plot as a picture in a report's page.

A report has dozens, so each is drawn once, with no passes for layout, and then cropped to its text.
"""

from __future__ import annotations

import io
import re
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable
from functools import lru_cache
from html import escape
from textwrap import fill
from typing import Any
from unicodedata import east_asian_width

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import Affine2D, Bbox, offset_copy

from bnkit.views import style

_TITLE_LETTERS_AN_INCH, _LETTERS_AN_INCH, _LINE_INCHES = 9, 12, 0.16
_LEGEND_LETTERS, _LABEL_LETTERS = 32, 36
# The inches that a figure can have, across and down, before its text prints below six points.
_UPRIGHT, _SIDEWAYS = (8.6, 11.5), (12.6, 8.2)
_POINTS = 72  # in an inch; the lengths below are in points
_BORDER, _TICK, _LINE, _LEGEND_KEY, _NARROWEST = 7, 8, 16, 36, 150
_COLUMN, _LETTER, _TICK_LINE = 70, 5.5, 11  # the narrowest for a class, and its name's type


def panel(plot: Callable[..., object], *arguments: Any, size: style.Size | None = None) -> str:
    """One plot, never shrunk past legibility. The page, and not each panel, has the doubts."""
    drawn = style.figure_of(plot, *arguments)
    drawn.set_layout_engine("none")
    drawn.supxlabel("")
    if size:
        drawn.set_size_inches(size)
    title = escape(drawn.axes[0].get_title("left") or "The network")
    # Text is left for the browser to set, since it has fonts for every script.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "bnkit"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        _make_room(drawn)
        svg = _cropped(drawn)
    image = f'<img alt="{title}" src="data:image/svg+xml;base64,{b64encode(svg).decode()}">'
    width, height = drawn.get_size_inches()
    if width <= _UPRIGHT[0] and height <= _UPRIGHT[1]:
        return image
    if width <= _SIDEWAYS[0] and height <= _SIDEWAYS[1]:
        return f'<div class="sideways">{image}</div>'
    return (
        f'<div class="large">{image}</div>'
        '<p class="on-paper">This is too large to print legibly. The table has the same facts.</p>'
    )


def _make_room(drawn: Figure) -> None:
    """Wrap long names, grow the figure by their lines, and give the axes the room that is left."""
    ax, (width, height) = drawn.axes[0], drawn.get_size_inches()
    drawn.set_dpi(_POINTS)
    title = _wrapped(ax.get_title("left"), _TITLE_LETTERS_AN_INCH * width)
    ax.set_title(title, loc="left", y=1, fontsize=10, fontweight="bold", color=style.INK)
    if not ax.axison:
        ax.set_position((0, 0, 1, 1))
        return
    for text in legend.get_texts() if (legend := ax.get_legend()) else ():
        text.set_text(_wrapped(text.get_text(), _LEGEND_LETTERS))
    ticks = ax.get_yticklabels()
    labels = [_wrapped(text.get_text(), _LABEL_LETTERS) for text in ticks]
    if taller := max((label.count("\n") for label in labels), default=0):
        ticks = ax.set_yticklabels(labels)
    beside = _widest(ticks) + _TICK * bool(ticks)
    keys = [text for side in ax.child_axes for text in side.get_yticklabels()]
    outside = legend and legend.get_bbox_to_anchor().x0 >= ax.bbox.x1
    right = _widest(legend.get_texts()) + _LEGEND_KEY if legend and outside else _widest(keys)
    left = beside + _LINE * bool(ax.get_ylabel())
    named = isinstance(ax.xaxis.get_major_locator(), FixedLocator)
    columns = [text.get_text() for text in ax.get_xticklabels()] if named else []
    across = max(_POINTS * width - left - right - _TICK, _NARROWEST, _COLUMN * len(columns))
    if columns := [_wrapped(name, across / len(columns) / _LETTER) for name in columns]:
        ax.set_xticklabels(columns)
    below = _TICK + _TICK_LINE * (1 + max((name.count("\n") for name in columns), default=0))
    ax.set_xlabel(_wrapped(ax.get_xlabel(), _LETTERS_AN_INCH * width))
    _place_labels(ax, beside + 3, below + 2)
    down = _POINTS * (height + _LINE_INCHES * taller * len(labels)) - 3 * _LINE
    height += _LINE_INCHES * (
        title.count("\n") + ax.get_xlabel().count("\n") + taller * len(labels)
    )
    foot = 0.0
    if legend and legend.get_bbox_to_anchor().y1 < ax.bbox.y0:  # its keys must stay on the canvas
        foot = below + _TICK_LINE * (1 + ax.get_xlabel().count("\n"))
        legend.set_bbox_to_anchor((0, 0), offset_copy(ax.transAxes, drawn, 0, -foot, "points"))
        foot += _LINE * sum(1 + text.get_text().count("\n") for text in legend.get_texts()) + _TICK
    drawn.set_size_inches(width, height + foot / _POINTS)
    tall = _POINTS * height + foot
    ax.set_position((0, foot / tall, across / (_POINTS * width), down / tall))


def _place_labels(ax: Axes, beside: float, below: float) -> None:
    """At these distances from the axes, which Matplotlib would find by laying out every tick."""
    for axis, across, up, x, y in ((ax.xaxis, 0.5, 0, 0, -below), (ax.yaxis, 0, 0.5, -beside, 0)):
        axis.set_label_coords(
            across, up, offset_copy(ax.transAxes, ax.figure.figure, x, y, "points")
        )


def _wrapped(text: str, letters: float) -> str:
    wide = sum(east_asian_width(letter) == "W" for letter in text)
    return fill(text, max(int(letters * len(text) / (len(text) + wide or 1)), 1))


def _widest(texts: Iterable[Text]) -> float:
    lines = (
        (line, text.get_fontproperties()) for text in texts for line in text.get_text().split("\n")
    )
    return max((_measure(*line)[0] for line in lines), default=0)


def _measure(text: str, font: FontProperties) -> tuple[float, float, float]:
    return _metrics(text, font.get_size_in_points(), font.get_weight())


@lru_cache(4096)
def _metrics(text: str, size: float, weight: Any) -> tuple[float, float, float]:
    """Width, height and descent. A wide letter is square, in whichever font the browser finds."""
    narrow = "".join(letter for letter in text if east_asian_width(letter) != "W")
    font, wide = FontProperties(size=size, weight=weight), len(text) - len(narrow)
    width, height, descent = text_to_path.get_text_width_height_descent(narrow, font, False)
    return width + size * wide, max(height, size * bool(wide)), descent


class _Renderer(RendererSVG):
    """Measures each text once for all panels, and notes where it draws any."""

    def __init__(self, width: float, height: float, svg: io.StringIO) -> None:
        super().__init__(width, height, svg, metadata=dict.fromkeys(["Date", "Creator"]))
        self.boxes: list[Bbox] = []

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        return _measure(s, prop)

    def draw_text(
        self, gc: Any, x: float, y: float, s: str, prop: Any, angle: float, *rest: Any, **more: Any
    ) -> None:
        super().draw_text(gc, x, y, s, prop, angle, *rest, **more)
        width, height, descent = _measure(s, prop)
        turn = Affine2D().rotate_deg(-angle).translate(x, y)
        self.boxes.append(Bbox(turn.transform([(0, descent - height), (width, descent)])))


def _cropped(drawn: Figure) -> bytes:
    """The figure as SVG, framed to hold its axes and all its text, wherever they lie."""
    svg, (width, height) = io.StringIO(), drawn.bbox.size
    renderer = _Renderer(width, height, svg)
    drawn.axes[0].draw(renderer)
    renderer.finalize()
    axes = drawn.axes[0].bbox.transformed(Affine2D().scale(1, -1).translate(0, height))
    x, y, width, height = Bbox.union([axes, *renderer.boxes]).padded(_BORDER).bounds
    box = f"{x:.1f} {y:.1f} {width:.1f} {height:.1f}"
    frame = f'width="{width:.1f}pt" height="{height:.1f}pt" viewBox="{box}"'
    return re.sub(r'width="[^>]*viewBox="[^"]*"', frame, svg.getvalue(), count=1).encode()
