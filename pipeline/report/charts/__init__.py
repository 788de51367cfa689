"""Charts: described as marks on two axes, and drawn as inline SVG by matplotlib."""

from pipeline.report.charts.axis import Axis
from pipeline.report.charts.framing import figure, panels, swatch
from pipeline.report.charts.marks import Band, Bars, Chart, Dots, Label, Line, Mark, Rule

__all__ = [
    "Axis", "Band", "Bars", "Chart", "Dots", "Label", "Line", "Mark", "Rule", "figure", "panels",
    "swatch",
]  # fmt: skip
