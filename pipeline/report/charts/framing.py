"""A chart on the page, with its title, legend and caption as HTML, which wraps to any width."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pipeline.report.charts.drawing import svg
from pipeline.report.charts.marks import Band, Chart, Dots, Mark
from pipeline.report.markup import Html, note, tag

_PANEL_SIZE = (245, 200)


def figure(title: str, chart: Chart, *caption: str | None) -> Html:
    return tag("figure", tag("h3", title), svg(chart), _legend(chart.marks), note(*caption))


def panels(title: str, charts: Sequence[Chart], *caption: str | None) -> Html:
    """Small charts in a grid, under one title and over one legend."""
    grid = tag("div.of-panels", (svg(replace(chart, size=_PANEL_SIZE)) for chart in charts))
    fullest_last = sorted(charts, key=lambda chart: len(chart.marks))
    marks = [mark for chart in fullest_last for mark in chart.marks]
    return tag("figure", tag("h3", title), grid, _legend(marks), note(*caption))


def _legend(marks: Iterable[Mark]) -> Html:
    """From front to back."""
    named = {(mark.name, mark.colour): mark for mark in reversed(list(marks)) if mark.name}
    return tag("div.of-legend", (tag("span", swatch(mark), mark.name) for mark in named.values()))


def swatch(mark: Mark) -> Html:
    shape = "dots" if isinstance(mark, Dots) else "band" if isinstance(mark, Band) else "line"
    return tag(f"i.of-{shape}", style=f"background:{mark.colour}")
