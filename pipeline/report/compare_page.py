"""One page with runs overlaid: error against complexity, fitted curves, weights and spectra."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from pipeline.report.charts import (
    Axis,
    Chart,
    Dots,
    Label,
    Line,
    Mark,
    Rule,
    colours,
    figure,
    panels,
    swatch,
)
from pipeline.report.compare import RunSummary, advice, ranked, standings
from pipeline.report.markup import Html, columns, document, html, note, section, styled, table, tag
from pipeline.report.sketching import Sketch
from pipeline.report.text import UNDEFINED, Table, number, short

_TITLE = "Runs compared"
_MOST_TERMS = 24


@dataclass(frozen=True)
class _Drawn:
    """A run that has a colour."""

    place: int
    run: RunSummary
    sketch: Sketch
    colour: str

    def line(self, x: Sequence[float], y: Sequence[float]) -> Line:
        width = 2.4 if self.place == 1 else 1.4
        return Line(x, y, width, colour=self.colour, name=f"#{self.place}")


def render(groups: Mapping[str, Sequence[RunSummary]]) -> str:
    sections = (section(title, _group(ranked(runs))) for title, runs in groups.items())
    fairness = "Only runs on the same data, target and split are ranked together."
    return document(_TITLE, styled(tag("h1", _TITLE), note(fairness), sections))


def _group(order: list[RunSummary]) -> Html:
    headline, reasons = advice(order)
    drawn = _distinct(order)
    pictures = columns(_errors(order, drawn), _lone_curve(drawn), _spectra(drawn), _sizes(drawn))
    return html(
        tag("div.of-verdict", tag("p.of-good", tag("b", headline), " ", reasons)),
        _standings(order, drawn),
        pictures,
        _partial_effects(drawn),
        _weights(drawn),
    )


def _distinct(order: list[RunSummary]) -> list[_Drawn]:
    """The best runs that differ. Three solvers that agree would only hide each other."""
    drawn: dict[tuple[float, ...], _Drawn] = {}
    for place, run in enumerate(order, 1):
        key = tuple(run.rounded(metric, 4) for metric in ("loo_rmse", "rmse", "effective_df"))
        if len(drawn) == len(colours.SERIES):
            break
        if key not in drawn and (sketch := Sketch.read(run.folder)):
            drawn[key] = _Drawn(place, run, sketch, colours.SERIES[len(drawn)])
    return list(drawn.values())


def _standings(order: list[RunSummary], drawn: list[_Drawn]) -> Html:
    content = standings(order)
    keys = {each.place: swatch(Dots(0, 0, colour=each.colour)) for each in drawn}
    rows = [[keys.get(place, ""), *row] for place, row in enumerate(content.rows, 1)]
    return html(
        table(Table(["", *content.header], rows, content.labels + 1)),
        note("The runs with a colour are drawn below: the best, leaving out repeats of one fit."),
    )


def _errors(order: list[RunSummary], drawn: list[_Drawn]) -> Html:
    def values(key: str) -> list[float]:
        return [run.metrics.get(key, np.nan) for run in order]

    freedom, fitted, unseen = values("effective_df"), values("rmse"), values("loo_rmse")
    marks: list[Mark] = [
        *(
            Rule([x, x], [low, high], colour=colours.MEAN_BAND)
            for x, low, high in zip(freedom, fitted, unseen, strict=True)
        ),
        Dots(freedom, fitted, 5, colour=colours.MEAN_BAND, name="training"),
        Dots(freedom, unseen, 8, colour=colours.DATA, name="leave-one-out"),
    ]
    held_out = values("test_rmse")
    if np.isfinite(held_out).any():
        marks.append(Dots(freedom, held_out, 4, colour=colours.INK, name="held out"))
    spots = [(each, freedom[each.place - 1], unseen[each.place - 1]) for each in drawn]
    marks += [Dots(x, y, 9, colour=each.colour) for each, x, y in reversed(spots)]
    marks += [Label(x, y, f"#{each.place}", colour=each.colour) for each, x, y in spots]
    # An exact fit's training error is rounding, and would stretch the axis by 15 decades.
    errors = np.array([*unseen, *held_out, *fitted])
    floor = np.fmin.reduce([*unseen, *held_out]) / 100
    chart = Chart(
        _counting("effective degrees of freedom", freedom),
        Axis("RMSE", "log", covers=errors[~(errors < floor)]),
        marks,
    )
    caption = "More terms always lower the training error. The best model is lowest on unseen rows."
    return figure("Error against complexity", chart, caption)


def _counting(title: str, sizes: Sequence[float]) -> Axis:
    """Logarithmic if the smallest model would otherwise vanish beside the largest."""
    return Axis(title, "log" if np.fmax.reduce(sizes) > 10 * np.fmin.reduce(sizes) > 0 else "count")


def _curves(drawn: list[_Drawn], name: str) -> Chart:
    """Every run's curve along one input, the best on top."""
    best = drawn[0].sketch
    curves = [(each, each.sketch.curves[name]) for each in drawn if name in each.sketch.curves]
    marks: list[Mark] = [each.line(curve.x, curve.y) for each, curve in reversed(curves)]
    scale = Axis()
    if best.rows:
        marks.insert(0, Dots(best.rows.x, best.rows.y, colour=colours.DATA, name="rows"))
        scale = Axis(best.target, covers=[*best.rows.y, *best.curves[name].y])
    return Chart(Axis(name, best.curves[name].kind), scale, marks)


def _lone_curve(drawn: list[_Drawn]) -> Html:
    if not drawn or not drawn[0].sketch.rows:
        return Html()
    (name,) = drawn[0].sketch.curves
    return figure("Fitted curves", _curves(drawn, name))


def _partial_effects(drawn: list[_Drawn]) -> Html:
    if not drawn or drawn[0].sketch.rows or not drawn[0].sketch.curves:
        return Html()
    return panels(
        f"Fitted curves: each input's partial effect on {short(drawn[0].sketch.target)}",
        [_curves(drawn, name) for name in drawn[0].sketch.curves],
        "One input moves while the others stay at their medians or commonest levels.",
    )


def _spectra(drawn: list[_Drawn]) -> Html:
    series = [(each, np.reshape(each.sketch.spectrum, (-1, 2)).T) for each in drawn]
    return _overlay(
        "Spectra",
        ("direction, strongest first", "singular value"),
        series,
        "Of Φ with unit columns. The farther one falls, the worse that fit is conditioned.",
    )


def _sizes(drawn: list[_Drawn]) -> Html:
    sizes = [np.abs(list(each.sketch.weights.values())) for each in drawn]
    series = [np.array([np.arange(1, len(values) + 1), values]) for values in sizes]
    return _overlay(
        "Sizes of the weights",
        ("term", "|weight|"),
        list(zip(drawn, series, strict=True)),
        "Weights far larger than the target cancel each other. Ridge pulls them in.",
    )


def _overlay(
    title: str, axes: tuple[str, str], series: list[tuple[_Drawn, np.ndarray]], caption: str
) -> Html:
    marks = [
        mark
        for each, (x, y) in reversed(series)
        for mark in (each.line(x, y), Dots(x, y, 4 if len(x) <= 50 else 1, colour=each.colour))
    ]
    if not marks:
        return Html()
    across = _counting(axes[0], [x.max(initial=1) for _, (x, _) in series])
    return figure(title, Chart(across, Axis(axes[1], "log"), marks), caption)


def _weights(drawn: list[_Drawn]) -> Html:
    if not drawn:
        return Html()
    weights = [each.sketch.weights for each in drawn]
    # Every run's first terms before any run's later ones.
    in_turn = chain.from_iterable(zip_longest(*weights))
    terms = list(dict.fromkeys(term for term in in_turn if term is not None))
    shown = set(terms[:_MOST_TERMS])
    in_order = dict.fromkeys(term for each in weights for term in each if term in shown)
    rows = [
        [short(term, 30), *(number(each[term]) if term in each else UNDEFINED for each in weights)]
        for term in in_order
    ]
    header = ["term", *(f"#{each.place}" for each in drawn)]
    return html(
        table(Table(header, rows), f"Weights for {short(drawn[0].sketch.target)}"),
        note(
            "Numbered terms, such as rbf[1], match only where the runs' bases are the same.",
            "Each run's weights.csv has the rest." if len(terms) > _MOST_TERMS else None,
        ),
    )
