"""What a chart shows, in the units of the data. Points that are not finite are left out."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from numpy.typing import ArrayLike

from pipeline.report.charts import colours
from pipeline.report.charts.axis import Axis


@dataclass(frozen=True)
class Mark:
    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    colour: str = colours.FIT
    name: str = ""
    """Its entry in the legend, if it has one."""


@dataclass(frozen=True)
class Dots(Mark):
    size: float | None = None
    """The diameter. By default, more dots are smaller."""


@dataclass(frozen=True)
class Line(Mark):
    width: float = 1.8
    dashed: bool = False


@dataclass(frozen=True)
class Rule(Line):
    """A straight guide, cut to the range that the other marks set. Infinity reaches the edge."""

    width: float = 1.0
    dashed: bool = True


@dataclass(frozen=True)
class Band(Mark):
    """The area from y up to `top`."""

    top: ArrayLike


@dataclass(frozen=True)
class Bars(Band):
    """A band cut into a vertical bar at each x."""

    width: float = 1.5


@dataclass(frozen=True)
class Label(Mark):
    text: str
    side: Literal["left", "right", "above", "below"] = "above"


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    """From back to front."""
    size: tuple[int, int] = (490, 290)
    """In pixels, at which text has its natural size. The default fills MLflow's artifact pane."""
