"""The candidates that a fit chose among."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from pipeline.report import facts
from pipeline.report.charts import Axis, Chart, Dots, Line, Mark, colours, figure
from pipeline.report.markup import Html, columns, table
from pipeline.report.text import Table, count, number

if TYPE_CHECKING:
    from pipeline.fitted import Fit

_MOST_ROWS = 8


def selection(fit: Fit) -> Html:
    if fit.selection is None or not (settings := facts.varied(fit.selection)):
        return Html()
    scored = fit.selection.filter(pl.col("score").is_finite() | pl.col("chosen"))
    return columns(_curve(fit, scored, settings), _best(fit, scored, settings))


def _curve(fit: Fit, candidates: pl.DataFrame, settings: list[str]) -> Html:
    """Against a lone setting, or else against the degrees of freedom, which all candidates have."""
    across, axis = "effective_df", Axis("effective degrees of freedom")
    if settings == ["alpha"] and (candidates["alpha"] > 0).all():
        across, axis = "alpha", Axis("α", "log")
    elif len(settings) == 1 and candidates[settings[0]].dtype.is_numeric():
        across = settings[0]
        axis = Axis(across, "count" if candidates[across].dtype.is_integer() else "number")

    chosen = candidates.filter("chosen")
    marks = _paths(candidates.sort(across), across, settings)
    marks.append(Dots(chosen[across], chosen["score"], 10, colour=colours.ACCENT, name="chosen"))
    # One wild candidate would flatten the part of the curve where the choice is made.
    scores = candidates["score"].to_numpy()
    is_steep = scores.min() > 0 and scores.max() > 10 * scores.min()
    ceiling = np.minimum(scores, 1000 * scores.min())
    scale = Axis(facts.criterion(fit), "log", covers=ceiling) if is_steep else None
    chart = Chart(axis, scale or Axis(facts.criterion(fit)), marks)
    return figure("The selection curve", chart, facts.choice(fit), "Lower is better.")


def _paths(candidates: pl.DataFrame, across: str, settings: list[str]) -> list[Mark]:
    """A line along the last setting, α if it varies, for each value of the others."""
    if len(settings) == 1:
        x, y = candidates[across], candidates["score"]
        return [Line(x, y), *([Dots(x, y)] if len(x) <= 30 else [])]
    families = settings[:-1] if "alpha" not in settings else [s for s in settings if s != "alpha"]
    paths = sorted(candidates.partition_by(families), key=lambda path: path["chosen"].any())
    winner = facts.candidate(paths[-1].row(0, named=True), families)
    return [
        Line(path[across], path["score"], name=winner)
        if path is paths[-1]
        else Line(path[across], path["score"], 1, colour=colours.MEAN_BAND, name="the others")
        for path in paths
    ]


def _best(fit: Fit, candidates: pl.DataFrame, settings: list[str]) -> Html:
    ranked = candidates.sort(~pl.col("chosen"), "score")
    if families := [name for name in settings if name != "alpha"]:
        ranked = ranked.unique(families, keep="first", maintain_order=True)
    rows = [
        [facts.candidate(row, settings), count(row["effective_df"]), number(row["score"], 6)]
        for row in ranked.head(_MOST_ROWS).iter_rows(named=True)
    ]
    header = ["candidate", "effective df", facts.criterion(fit)]
    return table(Table(header, rows), "The best candidates")
