"""A fit's summary for the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from pipeline.report import caveats, facts
from pipeline.report.text import Table, joined, number, short, spelt, wrapped
from pipeline.report.verdict import verdict

if TYPE_CHECKING:
    from pipeline.fitted import Fit

_MOST_WEIGHTS = 16
_MOST_TARGETS = 4
_MOST_SCORED_TARGETS = 12
_MOST_DEPENDENCIES = 5


def summary(fit: Fit) -> str:
    """The verdict comes last, where the eye lands when the output stops."""
    sections = {
        **_weights(fit),
        "Fit": _fit(fit),
        "Conditioning": _conditioning(fit),
        "Notes": wrapped([*fit.notes, *caveats.on_undefined_metrics(fit)], "- "),
        "Verdict": _verdict(fit),
    }
    blocks = [
        "\n".join([heading, *(f"  {line}" for line in lines)])
        for heading, lines in sections.items()
        if lines
    ]
    return "\n\n".join(["\n".join(wrapped([facts.title(fit), facts.setup(fit)])), *blocks])


def _weights(fit: Fit) -> dict[str, list[str]]:
    targets = fit.table.schema.targets
    shown = targets[:_MOST_TARGETS]
    sections = {}
    for place, target in enumerate(shown, 1):
        lines = _abridged(fit, facts.of_target(fit.weights, target), _MOST_WEIGHTS // len(shown))
        heading = f"Weights for {short(target)} ({place} of {len(targets):,})"
        sections[heading if len(targets) > 1 else "Weights"] = lines
    lines += wrapped(caveats.on_weights(fit))
    return sections


def _abridged(fit: Fit, weights: pl.DataFrame, most: int) -> list[str]:
    if weights.height <= max(most, 6):
        return facts.weights(fit, weights).lines()
    shown = weights.head(most // 2)
    rest = f"… and {weights.height - shown.height:,} more, in weights.csv and fit.weights"
    return [*facts.weights(fit, shown).lines(), rest]


def _fit(fit: Fit) -> list[str]:
    scores = facts.scores(fit)
    lines = Table(scores.header, scores.rows[:_MOST_SCORED_TARGETS]).lines()
    if (others := len(scores.rows) - _MOST_SCORED_TARGETS) > 0:
        lines.append(f"… and {others:,} more, in metrics.json and fit.metrics")
    return lines + wrapped(filter(None, [facts.choice(fit)]))


def _conditioning(fit: Fit) -> list[str]:
    def shown(key: str) -> str:
        return spelt(key, fit.metrics.get(key))

    rank, check = f"Rank {shown('rank')} of {shown('terms')}", "orthogonality"
    if facts.is_penalised(fit):
        rank, check = f"{rank}, {shown('effective_df')} effective", "stationarity"
    sentences = [
        f"{rank}; condition number {shown('log10_condition')}, "
        f"or {shown('log10_condition_scaled')} with unit columns",
        f"Trusted digits {shown('trusted_digits')}; backward error {shown('backward_error')}; "
        f"{check} {shown(check)}",
    ]
    if equations := facts.equations(fit, _MOST_DEPENDENCIES, letters=150):
        sentences.append(f"Dependent: {'; '.join(equations)}")
    if fit.settings["basis"] == "linear":
        sentences += [
            f"Nearly dependent: {joined(terms)} (condition index {number(index, 3)})"
            for index, terms in facts.near_dependencies(fit)[:2]
        ]
    return wrapped(sentences)


def _verdict(fit: Fit) -> list[str]:
    return [
        line
        for finding in verdict(fit)
        for line in wrapped(
            [f"{finding.headline} {finding.detail}"], "! " if finding.tone == "warning" else "- "
        )
    ]
