"""A chart as SVG.

The artists go straight on a matplotlib Figure. An Axes with its ticks takes three times as long
as all the rest, and a report has up to twenty charts.
"""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Bbox, IdentityTransform
from numpy.typing import ArrayLike

from pipeline.core.arrays import Array
from pipeline.report.charts import colours
from pipeline.report.charts.axis import Ticks
from pipeline.report.charts.marks import Band, Bars, Chart, Dots, Label, Line, Mark, Rule
from pipeline.report.markup import Html
from pipeline.report.text import short

_POINTS_PER_INCH = 72
_FONT_SIZE = 12
_LETTER = 7.2
"""A generous width for one character: the browser picks the font."""
_SLANT = 40
_FAR = 1e4

_SETTINGS: Any = {"svg.fonttype": "none", "text.usetex": False, "text.parse_math": False}
_SETTINGS_LOCK = threading.Lock()
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_NOT_FOR_INLINE = re.compile(
    r"""\A.*?</defs>                          # the prologue, with a style sheet that would leak
    | (?<=<g)\ id="\w+"                      # ids that every chart would repeat
    | (?<=<text\ style=")[^"]*?font-family:[^;"]*;?  # the font, which the page sets
    """,
    re.DOTALL | re.VERBOSE,
)
_SIDES = {
    "left": (-6, 0, "right", "center_baseline"),
    "right": (6, 0, "left", "center_baseline"),
    "above": (0, 7, "center", "baseline"),
    "below": (0, -16, "center", "baseline"),
    "slanted": (4, -10, "right", "baseline"),
}


def svg(chart: Chart) -> Html:
    with _own_settings():
        sheet = _Sheet(chart)
        sheet.draw_axes()
        for mark in chart.marks:
            sheet.draw(mark)
        file = io.StringIO()
        FigureCanvasSVG(sheet.figure).print_svg(file, metadata=_NO_METADATA)
    width, height = chart.size
    return Html(f'<svg viewBox="0 0 {width} {height}">{_NOT_FOR_INLINE.sub("", file.getvalue())}')


@contextmanager
def _own_settings() -> Iterator[None]:
    """Both kinds of setting are global, hence the lock."""
    with _SETTINGS_LOCK, matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        # Text stays text, so a glyph that matplotlib's font lacks comes from the browser's.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class _Sheet:
    """A figure on which everything is placed in pixels."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.labelled: list[tuple[str, float, float]] = []
        width, height = chart.size
        inches = (width / _POINTS_PER_INCH, height / _POINTS_PER_INCH)
        self.figure = Figure(inches, _POINTS_PER_INCH, frameon=False)

        leading = [mark for mark in chart.marks if not isinstance(mark, Rule)]
        tops = [mark.top for mark in leading if isinstance(mark, Band)]
        self.x_span = chart.x.span([mark.x for mark in leading])
        self.y_span = chart.y.span([*(mark.y for mark in leading), *tops])

        if chart.x.kind == "hidden":
            self.x_ticks, self.y_ticks, self.box = [], [], Bbox.from_extents(0, 0, width, height)
            return
        bottom, top, right = 38.0, height - (24 if chart.y.title else 8), width - 12
        self.y_ticks = chart.y.ticks(*self.y_span, top - bottom, spacing=45)
        left = 8 + _widest(self.y_ticks)
        self.x_ticks = chart.x.ticks(*self.x_span, right - left, spacing=75)
        # A number's label can be left out where there is no room for it, but a level's cannot.
        longest = _widest(self.x_ticks)
        self.slanted = chart.x.kind == "category" and longest * len(self.x_ticks) > right - left
        if self.slanted:
            bottom += max(longest * np.sin(np.radians(_SLANT)) - 14, 0)
            left = max(left, _widest(self.x_ticks[:1]) * np.cos(np.radians(_SLANT)) - 10)
        self.box = Bbox.from_extents(left, bottom, right, top)

    def draw_axes(self) -> None:
        box, (width, height) = self.box, self.chart.size
        grid = []
        for at, label in self.y_ticks:
            y = np.interp(at, self.y_span, box.intervaly)
            grid += [(box.x0, y), (box.x1, y)]
            self._write(label, box.x0, y, "left", colours.MUTED)
        taken = -np.inf
        for at, label in self.x_ticks:
            x, reach = np.interp(at, self.x_span, box.intervalx), _LETTER * len(label) / 2
            grid += [(x, box.y0), (x, box.y1)]
            if self.slanted:
                self._write(label, x, box.y0, "slanted", colours.MUTED)
            elif taken <= x - reach and x + reach <= width:
                self._write(label, x, box.y0, "below", colours.MUTED)
                taken = x + reach
        self._stroke(_segments(np.reshape(grid, (-1, 2))), colours.GRID, 1)
        letters = int(box.width / _LETTER)
        self._write(short(self.chart.x.title, letters), box.x0 + box.width / 2, 20, "below")
        self._write(short(self.chart.y.title, letters), -6, height - 10, "right")

    def draw(self, mark: Mark) -> None:
        points = self._pixels(mark.x, mark.y, to_edge=isinstance(mark, Rule))
        known = np.isfinite(points).all(axis=1)
        match mark:
            case Dots():
                self._dots(points[known], mark)
            case Line():
                dashes = (0, (4, 4)) if mark.dashed else "solid"
                self._stroke(Path(points), mark.colour, mark.width, linestyle=dashes)
            case Band():
                tops = self._pixels(mark.x, mark.top)
                known &= np.isfinite(tops[:, 1])
                self._band(points[known], tops[known], mark)
            case Label() if known.all():
                self._label(points[0, 0], points[0, 1], mark)

    def _pixels(self, x: ArrayLike, y: ArrayLike, to_edge: bool = False) -> Array:
        places = np.broadcast_arrays(self.chart.x.coordinates(x), self.chart.y.coordinates(y))
        low, high = np.transpose([self.x_span, self.y_span])
        pixels = self.box.p0 + (np.column_stack(places) - low) / (high - low) * self.box.size
        if not to_edge:
            pixels[np.isinf(pixels)] = np.nan
        return pixels.clip(-_FAR, _FAR).round(1)  # Further decimals would double the file.

    def _dots(self, points: Array, mark: Dots) -> None:
        """A dot is a stroke of no length with round ends: one path holds thousands, compactly."""
        size = mark.size or float(np.clip(0.1 * self.box.width / (len(points) + 1) ** 0.4, 2.6, 6))
        # A path does not darken where it overlaps itself. Several layers show the density.
        layers = 4 if len(points) > 100 and not mark.size else 1
        for layer in range(layers):
            strokes = _segments(points[layer::layers].repeat(2, axis=0))
            self._stroke(strokes, mark.colour, size, capstyle="round", alpha=layers**-0.45)

    def _band(self, bottoms: Array, tops: Array, mark: Band) -> None:
        if isinstance(mark, Bars):
            ends = np.stack([bottoms, tops], axis=1).reshape(-1, 2)
            self._stroke(_segments(ends), mark.colour, mark.width)
        else:
            outline = Path(np.vstack([bottoms, tops[::-1]]))
            self._add(outline, facecolor=mark.colour, edgecolor="none")

    def _label(self, x: float, y: float, mark: Label) -> None:
        """Kept on the chart, and left out if an earlier label has its spot."""
        side, reach = mark.side, _LETTER * len(mark.text) + 6
        for taken, a, b in self.labelled:
            if taken == side and abs(x - a) < 2 * _FONT_SIZE and abs(y - b) < _FONT_SIZE:
                return
        self.labelled.append((side, x, y))
        if side == "right" and x + reach > self.chart.size[0]:
            side = "left"
        elif side in ("above", "below"):
            x = float(np.clip(x, reach / 2, self.chart.size[0] - reach / 2))
        self._write(mark.text, x, y, side, mark.colour)

    def _stroke(self, path: Path, colour: str, width: float, **style: Any) -> None:
        self._add(path, fill=False, edgecolor=colour, linewidth=width, joinstyle="round", **style)

    def _add(self, path: Path, **style: Any) -> None:
        if len(path):
            patch = PathPatch(path, transform=IdentityTransform(), snap=False, **style)
            patch.set_clip_box(self.box.padded(2))
            self.figure.add_artist(patch)

    def _write(self, words: str, x: float, y: float, side: str, colour: str = colours.INK) -> None:
        if words:
            across, up, horizontal, vertical = _SIDES[side]
            text = Text(x + across, y + up, words, color=colour, ha=horizontal, va=vertical)
            text.set(transform=IdentityTransform(), fontsize=_FONT_SIZE)
            text.set(rotation=_SLANT * (side == "slanted"), rotation_mode="anchor")
            self.figure.add_artist(text)


def _widest(ticks: Ticks) -> float:
    return _LETTER * max((len(label) for _, label in ticks), default=0)


def _segments(ends: Array) -> Path:
    """A separate stroke between each pair of points."""
    path = Path(ends, np.tile([Path.MOVETO, Path.LINETO], len(ends) // 2))
    path.should_simplify = False
    return path
