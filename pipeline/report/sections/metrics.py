"""The metrics: a few as tiles under the verdict, and all of them by their logged names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.report import caveats, facts
from pipeline.report.markup import Html, columns, html, note, table, tag
from pipeline.report.text import UNDEFINED, Table, number, spelt

if TYPE_CHECKING:
    from pipeline.fitted import Fit

_ERROR_TILES = {"r2": "R²", "rmse": "RMSE", "loo_rmse": "Leave-one-out RMSE"}
_CHECKS = {
    "orthogonality": "largest cosine between e and a column of Φ",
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
    labels = {} if several else dict(_ERROR_TILES)
    if fit.table.rows_held_out and not several:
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
        if "." not in key
    }
    checks = [[key, gloss, values[key]] for key, gloss in _CHECKS.items() if key in values]
    checks = [row for row in checks if row[-1] != UNDEFINED]
    scores = [[key, value] for key, value in values.items() if key not in _CHECKS]
    several = len(fit.table.schema.targets) > 1
    return html(
        columns(
            table(Table([], scores), "Fit, pooled over the targets" if several else "Fit"),
            table(Table([], checks, labels=2), "Geometry and rounding"),
        ),
        note(*caveats.on_undefined_metrics(fit)),
    )
