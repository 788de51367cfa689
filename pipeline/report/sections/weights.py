"""The weights with their intervals."""

import numpy as np
import polars as pl

from pipeline.report import caveats, facts
from pipeline.report.charts import Axis, Bars, Chart, Dots, Mark, Rule, colours, figure
from pipeline.report.markup import Html, columns, folded, html, note, table, tag
from pipeline.report.sections.target import Target
from pipeline.report.text import Table, count, number, p_value, short

_MOST_ROWS = 250
_MOST_DOTS = 1000
_FEW_TERMS = 20


def weights(target: Target) -> Html:
    fit = target.fit
    rows = facts.of_target(fit.weights, target.name)
    listing = _listing(target, rows)
    return html(
        listing if rows.height <= _FEW_TERMS else columns(_profile(target, rows), listing),
        note(*caveats.on_weights(fit)),
        _anova(target),
    )


def _listing(target: Target, rows: pl.DataFrame) -> Html:
    shown = rows.head(_MOST_ROWS)
    content, rest = facts.weights(target.fit, shown), rows.height - shown.height
    has_intervals = shown["low"].is_not_null().any()
    if has_intervals:
        bars = [_interval(*each) for each in shown.select("weight", "low", "high").iter_rows()]
        cells = [[*row, bar] for row, bar in zip(content.rows, bars, strict=True)]
        content = Table([*content.header, "interval"], cells)
    return html(
        table(content),
        note(
            "Each bar has its own scale, with zero in the middle." if has_intervals else None,
            f"The other {rest:,} weights are in weights.csv." if rest else None,
        ),
    )


def _interval(weight: float, low: float | None, high: float | None) -> Html:
    """Weights have units of their own, so one axis for all of them would hide the small ones."""
    if low is None or high is None or not (reach := max(-low, high)):
        return Html()
    left, middle, right = (50 + 46 * value / reach for value in (low, weight, high))
    return tag(
        "span.of-interval",
        tag("i", style=f"left:{left:.0f}%;right:{100 - right:.0f}%"),
        tag("b", style=f"left:{middle:.0f}%"),
        style=f"color:{colours.DATA if low <= 0 <= high else colours.FIT}",
    )


def _profile(target: Target, rows: pl.DataFrame) -> Html:
    """Many weights at a glance. The intercept is of another size, and is left out."""
    terms = rows.with_row_index("place", 1).slice(int(target.fit.settings["intercept"]))
    shown = terms.top_k(_MOST_DOTS, by=pl.col("weight").abs())
    place, weight, low, high = shown.select("place", "weight", "low", "high").to_numpy().T
    marks: list[Mark] = [Rule([-np.inf, np.inf], 0, colour=colours.MUTED), Dots(place, weight)]
    if np.isfinite(low).any():
        name = f"{facts.level(target.fit)} interval"
        marks.insert(0, Bars(place, low, high, colour=colours.MEAN_BAND, name=name))
    return figure(
        "The weights in order",
        Chart(Axis("term", "count"), Axis("weight"), marks),
        f"The largest {shown.height:,} of {terms.height:,}."
        if shown.height < terms.height
        else None,
    )


def _anova(target: Target) -> Html:
    sources = facts.of_target(target.fit.anova, target.name)
    if not 0 < sources.height <= _MOST_ROWS:
        return Html()
    rows = [
        [
            short(row["source"]),
            count(row["df"]),
            *(number(row[key]) for key in ("sum_squares", "mean_square", "f")),
            p_value(row["p_value"]),
        ]
        for row in sources.iter_rows(named=True)
    ]
    return folded(
        "Analysis of variance",
        table(Table(["source", "df", "sum of squares", "mean square", "F", "p"], rows)),
        note("Sequential: each source is credited with what those above it left unexplained."),
    )
