"""A chart on the page, with its title, legend and caption as HTML, which wraps to any width."""

from collections.abc import Iterable

from pipeline.report.charts.drawing import svg
from pipeline.report.charts.marks import Band, Chart, Dots, Mark
from pipeline.report.markup import Html, note, tag


def figure(title: str, chart: Chart, *caption: str | None) -> Html:
    return tag("figure", tag("h3", title), svg(chart), legend(chart.marks), note(*caption))


def legend(marks: Iterable[Mark]) -> Html:
    named = {(mark.name, mark.colour): mark for mark in reversed(list(marks)) if mark.name}
    return tag("div.of-legend", (tag("span", swatch(mark), mark.name) for mark in named.values()))


def swatch(mark: Mark) -> Html:
    shape = "dots" if isinstance(mark, Dots) else "band" if isinstance(mark, Band) else "line"
    return tag(f"i.of-{shape}", style=f"background:{mark.colour}")
