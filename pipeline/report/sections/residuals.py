"""What the fit leaves over, and the rows that weigh most on it."""

from statistics import NormalDist

import numpy as np
import polars as pl

from pipeline.report import facts
from pipeline.report.charts import Axis, Chart, Dots, Label, Mark, Rule, colours, figure
from pipeline.report.markup import Html, columns, html, note, table
from pipeline.report.sections.target import Target
from pipeline.report.text import Table, number, share, short

_EDGES = [-np.inf, np.inf]
_NUMBERED_ROWS = 3


def residuals(target: Target) -> Html:
    fit = target.fit
    if facts.interpolates(fit):
        return html(note("Every row has leverage 1 and a residual of 0."), _left_out(target))
    if facts.is_exact(fit, target.name):
        return note("The fit is exact. Its residuals are only rounding, and are not plotted.")
    influential = facts.of_target(fit.influential, target.name)
    return columns(
        _against_fitted(target),
        _quantiles(target),
        _leverage(target, influential),
        _influential(influential),
    )


def _against_fitted(target: Target) -> Html:
    axis, errors = Axis("residual"), target.sampled["residual"]
    if (row_weights := target.fit.sample.row_weights) is not None:
        axis, errors = Axis("residual × √row weight"), errors * np.sqrt(row_weights[target.picked])
    marks = [Dots(target.sampled["fitted"], errors, colour=colours.DATA), Rule(_EDGES, 0)]
    return figure(
        "Residuals against fitted values",
        Chart(Axis("fitted value"), axis, marks),
        "An even band is right. A curve calls for a richer basis, a funnel for "
        "inference.errors=hc3.",
        target.sampling,
    )


def _left_out(target: Target) -> Html:
    """All that can be learnt of the errors when the fit passes through every row."""
    errors, observed = target.sampled["loo_residual"], target.sampled["observed"]
    if not np.isfinite(errors).any():
        return Html()
    marks = [Dots(observed - errors, errors, colour=colours.DATA), Rule(_EDGES, 0)]
    chart = Chart(Axis("prediction from the other rows"), Axis("residual"), marks)
    return figure("Leave-one-out residuals", chart, "Each row's error under the fit without it.")


def _quantiles(target: Target) -> Html:
    studentized = target.sampled["studentized"]
    ordered = np.sort(studentized[np.isfinite(studentized)])
    if len(ordered) < 2:
        return note("There are too few spare rows to studentize the residuals for a Q–Q plot.")
    quantile = NormalDist().inv_cdf
    expected = [quantile((place + 0.5) / len(ordered)) for place in range(len(ordered))]
    ends = [expected[0], expected[-1]]
    marks = [Dots(expected, ordered, colour=colours.DATA), Rule(ends, ends)]
    return figure(
        "Normal Q–Q plot",
        Chart(Axis("normal quantile"), Axis("studentized residual"), marks),
        "Gaussian noise follows the line. Intervals for new rows rely on that.",
    )


def _leverage(target: Target, influential: pl.DataFrame) -> Html:
    sampled = target.sampled
    # A row of leverage 1 has no studentized residual. Its plain residual is 0.
    x, y = influential["leverage"].to_numpy(), influential["studentized"].fill_null(0).to_numpy()
    marks: list[Mark] = [
        Dots(sampled["leverage"], sampled["studentized"], colour=colours.DATA),
        Rule(_EDGES, 0),
        Dots(x, y, 7, colour=colours.ACCENT, name="most influential, numbered as in the table"),
        *(
            Label(x[place], y[place], str(place + 1), "left", colour=colours.INK)
            for place in range(min(len(x), _NUMBERED_ROWS))
        ),
    ]
    return figure(
        "Leverage and influence",
        Chart(Axis("leverage"), Axis("studentized residual"), marks),
        "A row moves the fit when it has both unusual inputs and a large residual.",
    )


def _influential(influential: pl.DataFrame) -> Html:
    rows = [
        [
            str(place),
            short(row["place"], 60),
            share(row["leverage"]),
            *(number(row[key], 3) for key in ("studentized", "cooks_distance", "dffits")),
        ]
        for place, row in enumerate(influential.iter_rows(named=True), 1)
    ]
    header = ["", "row", "leverage", "studentized", "Cook's D", "DFFITS"]
    return html(
        table(Table(header, rows, labels=2), "The most influential rows"),
        note("Of all rows. A Cook's distance near 1 or above deserves a look."),
    )
