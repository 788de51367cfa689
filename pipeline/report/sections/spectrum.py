"""The singular values of Φ, and the dependencies among its columns."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pipeline.report import facts
from pipeline.report.charts import Axis, Chart, Dots, Line, Mark, colours, figure
from pipeline.report.markup import Html, columns, html, note, table, tag
from pipeline.report.text import Table, joined, number, power_of_ten, short, spelt

if TYPE_CHECKING:
    from pipeline.fitted import Fit

_MOST_EQUATIONS = 12
_MOST_ROWS = 4
_NOTABLE_INFLATION = 10


def conditioning(fit: Fit) -> Html:
    return columns(_singular_values(fit), _filter_factors(fit), _dependencies(fit))


def _singular_values(fit: Fit) -> Html:
    scaled, cutoff = fit.conditioning.scaled_values, fit.rank_cutoff
    places, dropped = np.arange(1, len(scaled) + 1), scaled == 0
    marks: list[Mark] = [
        Line(places, fit.singular_values, colour=colours.DATA, name="Φ as defined"),
        Line(places, scaled, 1),
        Dots(places, scaled, name="with unit columns"),
        Line([0.5, len(scaled) + 0.5], cutoff, 1, True, colour=colours.ACCENT, name="rank cutoff"),
    ]
    if dropped.any():
        name = "counted as zero"
        marks.append(Dots(places[dropped], cutoff / 10, 6, colour=colours.ACCENT, name=name))
    return figure(
        "Singular values",
        Chart(Axis("direction, strongest first", "count"), Axis("singular value", "log"), marks),
        f"The rank is {fit.solution.rank:,} of {len(fit.solution.weights):,} terms. The condition "
        f"number is {power_of_ten(fit.conditioning.log10_condition)}, or "
        f"{power_of_ten(fit.conditioning.log10_condition_scaled)} with unit columns.",
    )


def _filter_factors(fit: Fit) -> Html:
    if fit.filter_factors is None:
        return Html()
    factors = fit.filter_factors
    places = np.arange(1, len(factors) + 1)
    chart = Chart(
        Axis("direction, least penalised first", "count"),
        Axis("share kept", covers=[0, 1]),
        [Line(places, factors, 1), Dots(places, factors)],
    )
    return figure(
        "Ridge's filter factors",
        chart,
        "Ridge keeps s²/(s² + α) of the fit along a direction of strength s. The shares add up to "
        f"{spelt('effective_df', fit.solution.effective_df)} effective degrees of freedom.",
    )


def _dependencies(fit: Fit) -> Html:
    rank, terms = fit.solution.rank, len(fit.solution.weights)
    exact = [tag("p.of-equation", each) for each in facts.equations(fit, _MOST_EQUATIONS, 400)]
    if rank == terms:
        exact = [tag("p", "No term is a combination of the others.")]
    elif not exact:
        cause = "With more terms than rows, there" if terms > fit.table.profile.rows else "There"
        exact = [tag("p", f"{cause} are {terms - rank:,} dependencies, which are not listed.")]
    return html(tag("h3", "Dependencies"), exact, _near_dependencies(fit), _inflation(fit))


def _near_dependencies(fit: Fit) -> Html:
    groups = facts.near_dependencies(fit)[:_MOST_ROWS]
    rows = [[joined(terms), number(index, 3)] for index, terms in groups]
    return table(Table(["nearly dependent terms", "condition index"], rows)) if rows else Html()


def _inflation(fit: Fit) -> Html:
    inflated = fit.terms.filter(fit.terms["vif"] > _NOTABLE_INFLATION)
    if not inflated.height:
        return Html()
    worst = inflated.sort("vif", descending=True).head(_MOST_ROWS).select("term", "vif")
    rows = [[short(term), number(inflation, 3)] for term, inflation in worst.iter_rows()]
    by_design = fit.settings["basis"] != "linear"
    return html(
        table(Table(["most inflated terms", "variance inflation"], rows)),
        note(
            "Such terms have uncertain weights, though their sum may be well determined.",
            "The terms of one curve overlap by design." if by_design else None,
        ),
    )
