"""A fit's report: one page that needs no network and runs no script."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.report import facts
from pipeline.report.effects import Effects
from pipeline.report.markup import Html, columns, document, html, note, section, styled, tag
from pipeline.report.sections import curves, metrics
from pipeline.report.sections.projection import triangles
from pipeline.report.sections.residuals import residuals
from pipeline.report.sections.selection import selection
from pipeline.report.sections.spectrum import conditioning
from pipeline.report.sections.target import Target
from pipeline.report.sections.weights import weights
from pipeline.report.verdict import verdict

if TYPE_CHECKING:
    from pipeline.fitted import Fit

_MOST_TARGETS = 3


def render(fit: Fit) -> str:
    """The text of report.html."""
    return document(facts.title(fit), _report(fit))


def fragment(fit: Fit) -> str:
    """The same report, as an element for a notebook."""
    return str(_report(fit))


def _report(fit: Fit) -> Html:
    targets, effects = Target.first(fit, _MOST_TARGETS), Effects(fit)
    return styled(
        _opening(fit),
        (
            section(
                target.heading("The fit"),
                columns(curves.overview(target, effects), triangles(target)),
                curves.partial_effects(target, effects),
            )
            for target in targets
        ),
        section("Conditioning", conditioning(fit)),
        (section(target.heading("Residuals"), residuals(target)) for target in targets),
        (section(target.heading("Weights"), weights(target)) for target in targets),
        section("Selection", selection(fit)),
        section("Metrics", metrics.every_metric(fit)),
    )


def _opening(fit: Fit) -> Html:
    findings = (
        tag(f"p.of-{finding.tone}", tag("b", finding.headline), " ", finding.detail)
        for finding in verdict(fit)
    )
    undrawn = len(fit.table.schema.targets) > _MOST_TARGETS
    return html(
        tag("h1", facts.title(fit)),
        note(facts.setup(fit)),
        tag("div.of-verdict", findings),
        metrics.tiles(fit),
        map(note, fit.notes),
        note(f"The sections below show the first {_MOST_TARGETS} targets." if undrawn else None),
    )
