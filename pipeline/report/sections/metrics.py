"""The metrics: a few as tiles under the verdict, and all of them by their logged names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.report import caveats, facts
from pipeline.report.markup import Html, columns, html, note, table, tag
from pipeline.report.text import Table, number, spelt

if TYPE_CHECKING:
    from pipeline.fitted import Fit

_COUNTS = ("rows", "rows_dropped", "rows_held_out", "terms", "rank", "effective_df", "residual_df")
_CHECKS = {
    "orthogonality": "largest cosine of e with a term",
    "stationarity": "the same for ridge's Φᵀe = αDw",
    "idempotence_error": "P² = P",
    "pythagoras_error": "‖y‖² = ‖ŷ‖² + ‖e‖²",
    "angle_degrees": "between y and the range of Φ",
    "max_leverage": "largest diagonal entry of P",
    "log10_condition": "of Φ",
    "log10_condition_scaled": "of Φ with unit columns",
    "log10_condition_gram": "of ΦᵀΦ",
    "backward_error": "change in Φ that makes w exact",
    "trusted_digits": "of w, at the least",
}


def tiles(fit: Fit) -> Html:
    several = len(fit.table.schema.targets) > 1
    labels = {"r2": "R²", "rmse": "RMSE", "loo_rmse": "Leave-one-out RMSE"}
    if several:
        labels = {}
    elif fit.table.rows_held_out:
        del labels["rmse"]
        labels["test_rmse"] = "Held-out RMSE"
    labels["effective_df"] = "Effective terms" if facts.is_penalised(fit) else "Rank"
    labels |= {"log10_condition_scaled": "Scaled condition", "trusted_digits": "Trusted digits"}
    cells = (
        tag("div", label, tag("b", spelt(key, fit.metrics.get(key))))
        for key, label in labels.items()
    )
    return html(table(facts.scores(fit)) if several else None, tag("div.of-tiles", cells))


def every_metric(fit: Fit) -> Html:
    values = {
        key: number(value) if key.startswith("log10_") else spelt(key, value)
        for key, value in fit.metrics.items()
        if "." not in key and (fit.table.rows_held_out or not key.startswith("test_"))
    }
    counts = [[key, values.pop(key)] for key in _COUNTS]
    checks = [[key, gloss, values.pop(key)] for key, gloss in _CHECKS.items()]
    several = len(fit.table.schema.targets) > 1
    shrinkage = "Ridge is no projection: of the first four, only stationarity should vanish."
    return html(
        columns(
            table(Table([], list(values.items())), "Fit" + ", pooled over the targets" * several),
            [
                table(Table([], counts), "Size"),
                table(Table([], checks, labels=2), "Geometry and rounding"),
                note(shrinkage * facts.is_penalised(fit)),
            ],
        ),
        note(*caveats.on_undefined_metrics(fit)),
    )
