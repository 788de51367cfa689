"""The verdict on a fit, in plain words: how good it is, what is wrong, and what to change."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pipeline.core.scoring import FULL_LEVERAGE
from pipeline.report import facts
from pipeline.report.text import FEW_DIGITS, inert, joined, number, percent, power_of_ten, short
from pipeline.tables.names import counted

if TYPE_CHECKING:
    from pipeline.fitted import Fit

_MOST_TARGETS = 3
_MUCH_WORSE = 1.5
_OVERFIT = 0.15
"""The loss of R² on rows left out."""
_HIGH_INFLATION = 100
_HIGH_COOKS_DISTANCE = 1


@dataclass(frozen=True)
class Finding:
    tone: Literal["good", "plain", "warning"]
    headline: str
    detail: str = ""


def verdict(fit: Fit) -> list[Finding]:
    """How well the model fits, then whatever needs attention, then how far rounding reaches."""
    return [*_quality(fit), *_dependence(fit), *_influence(fit), _rounding(fit)]


def _quality(fit: Fit) -> Iterator[Finding]:
    targets = fit.table.schema.targets
    if facts.interpolates(fit):
        terms, rows = len(fit.solution.weights), fit.table.profile.rows
        sentences = [
            f"With {counted(terms, 'term')} for {counted(rows, 'row')} it would fit any target.",
            _errors(fit, targets[0]) if len(targets) == 1 else "",
            f"Try {_simpler(fit)}.",
        ]
        yield Finding(
            "warning",
            "The fit passes through every row, which says nothing about new ones.",
            " ".join(filter(None, sentences)),
        )
        return
    worst_first = sorted(targets, key=lambda target: facts.metric(fit, "r2", target) or 0)
    if len(targets) > _MOST_TARGETS:
        targets = (worst_first[-1], worst_first[0])
        yield Finding("plain", f"Of {len(worst_first):,} targets, here are the best and the worst.")
    for target in targets:
        yield _explained(fit, target)
        if not facts.is_exact(fit, target):
            yield from _on_new_rows(fit, target)


def _explained(fit: Fit, target: str) -> Finding:
    r2, name = facts.metric(fit, "r2", target), short(target)
    if r2 is None:
        return Finding("warning", f"{name} is constant, so there is nothing to explain.")
    if facts.is_exact(fit, target):
        detail = "The residuals are only rounding. Check that no input is derived from it."
        return Finding("good", f"The model fits {name} exactly.", detail)
    errors = _errors(fit, target)
    if r2 < -1e-9:
        advice = "" if fit.settings["intercept"] else " Set intercept=true."
        return Finding("warning", f"The model fits {name} worse than its mean.", errors + advice)
    headline = f"The model explains {percent(r2)} of the variance of {name}."
    return Finding("good" if r2 >= 0.5 else "plain", headline, errors)


def _errors(fit: Fit, target: str) -> str:
    places = {} if facts.interpolates(fit) else {"rmse": "on the fitted rows"}
    places |= {"loo_rmse": "on a row left out", "test_rmse": "on the held-out rows"}
    errors = [
        f"{number(value, 3)} {place}"
        for key, place in places.items()
        if (value := facts.metric(fit, key, target)) is not None
    ]
    return f"Its typical error is {joined(errors)}." if errors else ""


def _on_new_rows(fit: Fit, target: str) -> Iterator[Finding]:
    keys, name = ("r2", "rmse", "loo_rmse", "test_rmse"), short(target)
    r2, fitted, left_out, held_out = (facts.metric(fit, key, target) for key in keys)
    if r2 is None or r2 < -1e-9 or not fitted or fit.solution.rank <= fit.settings["intercept"]:
        return
    unseen_r2 = 1 - (1 - r2) * ((left_out or fitted) / fitted) ** 2
    # A penalty that was chosen for its error on new rows has already struck the best balance.
    is_tuned = facts.is_penalised(fit) and facts.choice(fit)
    if unseen_r2 < r2 - _OVERFIT and not is_tuned:
        yield Finding(
            "warning",
            f"It overfits: of rows left out it explains {_part(unseen_r2)} of the variance.",
            f"Try {_simpler(fit)}.",
        )
    elif unseen_r2 <= 0:
        yield Finding(
            "warning",
            f"On new rows it predicts {name} no better than the mean does.",
            "Try another basis, or other inputs.",
        )
    if held_out and held_out > _MUCH_WORSE * (left_out or fitted):
        is_later = fit.settings["split.by"] == "time"
        yield Finding(
            "warning",
            f"On the held-out rows the error in {name} is "
            f"{number(held_out / (left_out or fitted), 2)} times what the others suggest.",
            "The model does not carry forward in time as well as it fits."
            if is_later
            else "They differ from the fitted rows, or are too few to judge by.",
        )


def _simpler(fit: Fit) -> str:
    if fit.settings["solver"] != "ridge":
        return "fewer terms, or solver=ridge"
    return "fewer terms" + ", or a larger solver.alpha" * facts.is_penalised(fit)


def _part(share: float) -> str:
    return f"only {percent(share)}" if share > 0 else "none"


def _is_deficient(fit: Fit) -> bool:
    """Whether the rank falls short of what the shape of Φ allows."""
    return fit.solution.rank < min(len(fit.solution.weights), fit.table.profile.rows)


def _dependence(fit: Fit) -> Iterator[Finding]:
    rank, terms = fit.solution.rank, len(fit.solution.weights)
    equations = facts.equations(fit, 2, letters=70)
    if equations or (_is_deficient(fit) and not facts.is_penalised(fit)):
        cause = f": {'; '.join(equations)}" if equations else ""
        yield Finding(
            "plain" if facts.is_penalised(fit) else "warning",
            f"Some terms depend on others (rank {rank:,} of {terms:,}){cause}.",
            "The fit does not suffer, but the data cannot separate their weights. To read those, "
            "leave out one term of each dependency.",
        )
    # Powers and overlapping bumps are alike by design, and nobody reads their weights singly.
    elif fit.settings["basis"] == "linear" and not facts.is_penalised(fit):
        inflated = fit.terms.filter(fit.terms["vif"] > _HIGH_INFLATION).sort("vif", descending=True)
        if inflated.height:
            yield Finding(
                "warning",
                f"Some terms nearly depend on others: {joined(inflated['term'].to_list())}.",
                f"That widens their intervals up to {number(inflated['vif'][0] ** 0.5, 2)} times, "
                "though predictions suffer little. Leave some out, or use solver=ridge.",
            )


def _influence(fit: Fit) -> Iterator[Finding]:
    if facts.interpolates(fit):
        return
    for row in fit.influential.iter_rows(named=True):
        place, distance = inert(row["place"]), row["cooks_distance"]
        if row["leverage"] >= FULL_LEVERAGE:
            detail = "It has leverage 1, so it is fitted exactly whatever its value."
            yield Finding("warning", f"One row alone decides a weight: {place}.", detail)
            return
        if distance and distance > _HIGH_COOKS_DISTANCE and not facts.is_exact(fit, row["target"]):
            detail = f"Its Cook's distance is {number(distance, 2)}. Check that it is right."
            yield Finding("warning", f"One row pulls hard on the fit: {place}.", detail)
            return


def _rounding(fit: Fit) -> Finding:
    digits = int(fit.solution.trusted_digits)
    if digits >= FEW_DIGITS:
        return Finding("good", f"The weights, as a whole, are computed to {digits} digits or more.")
    survivors = f"only {counted(digits, 'digit')}" if digits else "no digit"
    headline = f"After rounding, {survivors} of the weights can be trusted."
    return Finding("warning", headline, _why_digits_are_lost(fit))


def _why_digits_are_lost(fit: Fit) -> str:
    solution, conditioning = fit.solution, fit.conditioning
    if solution.route == "textbook":
        squares = fit.settings["solver"] in ("normal", "ridge")
        return (
            "The textbook formula works on Φ as it is, with a condition number of "
            f"{power_of_ten(conditioning.log10_condition)}"
            f"{', which the normal equations square' if squares else ''}. "
            "Set solver.textbook=false."
        )
    if not fit.model.predictor.design.change.can_hold(solution.weights):
        return (
            "In these units some weights are too large or too small for a float. The fitted values "
            "and predictions do not suffer. Rescale the inputs."
        )
    if _is_deficient(fit) and not facts.is_penalised(fit):
        return (
            "Some terms depend on others almost but not exactly, so the weights turn on where the "
            f"rank is cut. The fitted values suffer far less. Try {_simpler(fit)}."
        )
    cause = (
        "The terms are nearly dependent: with unit columns, Φ has a condition number of "
        f"{power_of_ten(conditioning.log10_condition_scaled)}. The fitted values suffer far less."
        if conditioning.log10_condition_scaled > 4
        else "The weights are tiny beside the residual, whose rounding swamps them."
    )
    # More precision cannot bring back directions that are lost in the rounding of Φ itself.
    if solution.extended or _is_deficient(fit):
        return f"{cause} Try {_simpler(fit)}."
    return f"{cause} Set solver.precision=extended, which is slower. Or try {_simpler(fit)}."
