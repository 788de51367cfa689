"""What the terminal and the page both say about a fit, apart from the verdict."""

from __future__ import annotations

import math
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import polars as pl

from pipeline.core.arrays import EPS
from pipeline.report.text import Table, inert, joined, number, p_value, short, spelt
from pipeline.tables.names import counted

if TYPE_CHECKING:
    from pipeline.fitted import Fit

_READABLE = 12
_ROUNDING = 100 * EPS
_CRITERIA = {
    "loo": "leave-one-out RMSE",
    "kfold": "k-fold RMSE",
    "gcv": "GCV",
    "aic": "AIC",
    "bic": "BIC",
}
_SELECTION_RESULTS = ("effective_df", "score", "chosen")


def metric(fit: Fit, key: str, target: str) -> float | None:
    """One target's own value of a metric."""
    return fit.metrics.get(f"{key}.{target}", fit.metrics.get(key))


def of_target(frame: pl.DataFrame, target: str) -> pl.DataFrame:
    return frame.filter(frame["target"] == target)


def lengths(fit: Fit, target: str) -> dict[str, Any]:
    return fit.lengths.row(fit.table.schema.targets.index(target), named=True)


def is_penalised(fit: Fit) -> bool:
    return fit.solution.alpha > 0


def interpolates(fit: Fit) -> bool:
    """Whether there are so many terms that any targets at all would be fitted exactly."""
    return not is_penalised(fit) and fit.solution.rank >= fit.table.profile.rows


def is_exact(fit: Fit, target: str) -> bool:
    """Whether the residuals are only rounding."""
    length = lengths(fit, target)
    return interpolates(fit) or length["residual"] <= _ROUNDING * length["y"]


def title(fit: Fit) -> str:
    schema = fit.table.schema
    names = [feature.name for feature in schema.features]
    inputs = joined(names) if 0 < len(names) <= 3 else counted(len(names), "input")
    return f"{joined(schema.targets, 3)} from {inputs}"


def setup(fit: Fit) -> str:
    """The data and the model, in a line."""
    table, settings = fit.table, fit.settings
    data = f"{short(table.label)}: {counted(table.profile.rows, 'row')}"
    if table.rows_held_out:
        data += f" fitted, {table.rows_held_out:,} held out"
    if table.schema.row_weight:
        data += f", weighted by {short(table.schema.row_weight)}"
    solver = f"{'textbook ' if settings.get('solver.textbook') else ''}{settings['solver']} solver"
    if is_penalised(fit):
        solver += f" (α {number(fit.solution.alpha, 3)})"
    terms = counted(len(fit.solution.weights), "term")
    if not settings["intercept"]:
        terms += ", no intercept"
    return f"{data}; {_basis(settings)}, {terms}; {solver}"


def _basis(settings: dict[str, Any]) -> str:
    """With its numeric settings, or its members if it is made of other bases."""
    own = {
        key.removeprefix("basis."): settings[key] for key in settings if key.startswith("basis.")
    }
    members = [value for key, value in own.items() if key.endswith(".basis")]
    numbers = [key for key, value in own.items() if type(value) in (int, float)]
    detail = joined(members) or candidate(own, numbers)
    return f"{settings['basis']} basis" + (f" ({detail})" if detail else "")


def scores(fit: Fit) -> Table:
    """The main errors, in a row for each target."""
    columns = {"r2": "R²", "rmse": "RMSE", "mae": "MAE", "loo_rmse": "LOO RMSE"}
    if fit.table.rows_held_out:
        columns |= {"test_rmse": "test RMSE", "test_r2": "test R²"}
    rows = [
        [short(target, 24), *(spelt(key, metric(fit, key, target)) for key in columns)]
        for target in fit.table.schema.targets
    ]
    return Table(["target", *columns.values()], rows)


def weights(fit: Fit, rows: pl.DataFrame) -> Table:
    """Some rows of `fit.weights`. A star marks a weight that the data does not determine."""
    starred = set(not_estimable(fit))
    cells = []
    for row in rows.iter_rows(named=True):
        weight, error = row["weight"], row["std_error"]
        # Enough for the ends of a narrow interval to differ.
        digits = 3 + int(min(math.log10(1 + abs(row["t"] or 0)), 12))
        cells.append(
            [
                short(row["term"], 30) + " *" * (row["term"] in starred),
                number(weight, max(digits, 6)),
                number(error, 3),
                p_value(row["p_value"]),
                *(number(row[end], max(digits, 4)) for end in ("low", "high")),
            ]
        )
    header = ["term", "weight", "std error", "p", f"{level(fit)} low", "high"]
    return Table(header, cells).without_empty_columns()


def not_estimable(fit: Fit) -> list[str]:
    return fit.terms.filter(~fit.terms["estimable"])["term"].to_list()


def level(fit: Fit) -> str:
    return f"{100 * fit.settings['inference.level']:g}%"


def equations(fit: Fit, most: int, letters: int) -> list[str]:
    """The dependencies that tell a reader something.

    Among N rows any N + 1 terms are dependent, and bumps that overlap give hundreds of equations
    in hundreds of terms. Neither kind is named.
    """
    longest = fit.table.profile.rows
    if len(fit.equations) > _READABLE:
        longest = min(longest, _READABLE)
    pairs = zip(fit.equations, fit.dependencies, strict=True)
    named = [equation for equation, terms in pairs if len(terms) <= longest]
    shown = [shorten(inert(equation), letters, placeholder=" …") for equation in named[:most]]
    return shown + [f"and {len(named) - most:,} more"] * (len(named) > most)


def near_dependencies(fit: Fit) -> list[tuple[float, list[str]]]:
    """Condition indices, worst first, each with the terms whose variance it inflates."""
    groups: dict[float, list[str]] = {}
    for index, term in fit.near_dependencies.select("condition_index", "term").iter_rows():
        groups.setdefault(index, []).append(term)
    return sorted(groups.items(), reverse=True)


def criterion(fit: Fit) -> str:
    return _CRITERIA[fit.settings["select.by"]]


def varied(selection: pl.DataFrame) -> list[str]:
    """The settings in which the candidates differ."""
    settings = selection.drop(_SELECTION_RESULTS)
    return [column.name for column in settings if column.n_unique() > 1]


def candidate(row: dict[str, Any], settings: list[str]) -> str:
    return ", ".join(f"{name.replace('alpha', 'α')} {_setting(row[name])}" for name in settings)


def choice(fit: Fit) -> str | None:
    if fit.selection is None or not (settings := varied(fit.selection)):
        return None
    chosen = fit.selection.filter("chosen").row(0, named=True)
    among = counted(fit.selection.height, "candidate")
    return f"Chose {candidate(chosen, settings)} among {among}, by {criterion(fit)}."


def _setting(value: object) -> str:
    return number(value, 3) if isinstance(value, float) else short(str(value))
