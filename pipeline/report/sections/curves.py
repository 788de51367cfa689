"""The data with the fitted curve, or each input's partial effect."""

from dataclasses import replace

import numpy as np

from pipeline.core.arrays import Array
from pipeline.report import facts
from pipeline.report.charts import (
    Axis,
    Band,
    Bars,
    Chart,
    Dots,
    Line,
    Mark,
    Rule,
    colours,
    figure,
    panels,
)
from pipeline.report.effects import Effects
from pipeline.report.markup import Html
from pipeline.report.sections.target import Target, lots
from pipeline.report.text import short
from pipeline.tables.schema import Feature

_CURVE_POINTS = 800
_PANEL_POINTS = 200
_PANEL_DOTS = 400
_MOST_PANELS = 12


def overview(target: Target, effects: Effects) -> Html:
    """The target against the input, if there is one alone, or else against the fitted values."""
    features, sampled = target.fit.table.schema.features, target.sampled
    if len(features) != 1:
        ends = [sampled["fitted"].min(), sampled["fitted"].max()]
        marks = [
            Dots(sampled["fitted"], sampled["observed"], colour=colours.DATA, name="rows"),
            Rule(ends, ends, name="a perfect fit"),
        ]
        chart = Chart(Axis("fitted value"), Axis(target.name), marks)
        return figure("Observed against fitted", chart, target.sampling)

    chart = _effect(target, effects, features[0], _CURVE_POINTS, slice(None), alone=True)
    return figure("The data and the fit", chart, target.sampling)


def partial_effects(target: Target, effects: Effects) -> Html:
    inputs = len(target.fit.table.schema.features)
    if inputs < 2:
        return Html()
    thinned = lots(len(target.sampled["fitted"])) < _PANEL_DOTS
    features = effects.strongest(target.index, _MOST_PANELS)
    charts = [_effect(target, effects, each, _PANEL_POINTS, thinned) for each in features]
    scale = Axis(covers=np.ravel(np.array([chart.y.covers for chart in charts])))
    is_unsettled = bool(facts.not_estimable(target.fit))
    return panels(
        f"Each input's partial effect on {short(target.name)}",
        [replace(chart, y=scale) for chart in charts],
        "One input moves while the others stay at their medians or commonest levels. A dot is "
        "the curve plus a row's residual, so dots that bend away from it show a missing term.",
        "Where terms depend on each other, the data does not settle their curves." * is_unsettled,
        f"These are the {len(features)} strongest of {inputs:,} inputs." * (len(features) < inputs),
    )


def _effect(
    target: Target,
    effects: Effects,
    feature: Feature,
    points: int,
    rows: Array | slice,
    alone: bool = False,
) -> Chart:
    fit, index, level = target.fit, target.index, facts.level(target.fit)
    grid, x = effects.grid(feature, points), effects.sampled(feature)[target.picked][rows]
    outputs = effects.along(feature, grid, fit.settings["inference.level"])
    curve = {key: values[:, index] for key, values in outputs.items() if values.ndim == 2}
    y = effects.along(feature, x)["prediction"][:, index] + target.sampled["residual"][rows]

    bands = [("mean_low", "mean_high", colours.MEAN_BAND, f"{level} for the mean")]
    # With row weights, each new row has a band of its own width.
    if alone and not fit.table.schema.row_weight:
        bands.insert(0, ("low", "high", colours.ROW_BAND, f"{level} for a new row"))
    bands = [band for band in bands if np.isfinite(curve[band[0]]).any()]
    dots = Dots(x, y, colour=colours.DATA, name="rows" if alone else "partial residuals")

    marks: list[Mark]
    if feature.kind == "category":
        places = np.arange(len(grid))
        title = feature.name
        if len(grid) < len(feature.levels):
            title = f"{short(title, 12)} ({len(grid)} of {len(feature.levels):,})"
        axis = Axis(title, "category", [feature.levels[code] for code in grid])
        width = min(14, (300 if alone else 120) / len(grid))
        marks = [
            *(
                Bars(places, curve[low], curve[high], width, colour=colour, name=name)
                for low, high, colour, name in bands
            ),
            replace(dots, x=_scattered(x, grid)),
            Dots(places, curve["prediction"], np.clip(width, 3, 7), name="fit"),
        ]
    else:
        axis = Axis(feature.name, feature.kind)
        marks = [
            *(
                Band(grid, curve[low], curve[high], colour=colour, name=name)
                for low, high, colour, name in bands
            ),
            dots,
            Line(grid, curve["prediction"], name="fit"),
        ]
    # A few wild residuals would flatten every panel, and the next section shows them anyway.
    bulk = y if alone else np.quantile(y, [0.01, 0.99], method="nearest")
    extent = _extent(bulk, [curve[key] for key in ("prediction", *(bands[0][:2] if bands else ()))])
    return Chart(axis, Axis(target.name, covers=extent), marks)


def _scattered(codes: Array, shown: Array) -> Array:
    """Each row's place on an axis of these levels, spread sideways so that dots can be counted."""
    places = np.where(np.isin(codes, shown), np.searchsorted(shown, codes), np.nan)
    return places + ((lots(len(codes)) + 0.5) / len(codes) - 0.5) / 2


def _extent(dots: Array, curves: list[Array]) -> list[float]:
    """The dots, and the curves as far as they can go without flattening the dots."""
    reach = np.ptp(dots) / 2 or np.inf
    values = np.concatenate([dots, *curves]).clip(dots.min() - reach, dots.max() + reach)
    return [np.nanmin(values), np.nanmax(values)]
