"""Runs ranked against each other, with a word on which to take."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.report.text import FEW_DIGITS, Table, count, inert, number, short, spelt, wrapped

if TYPE_CHECKING:
    from pipeline.fitted import Fit

_CLOSE = 1.01
_COLUMNS = {
    "effective_df": "df",
    "loo_rmse": "LOO RMSE",
    "test_rmse": "test RMSE",
    "trusted_digits": "digits",
    "log10_condition": "condition",
    "orthogonality": "orthogonality",
}


@dataclass(frozen=True)
class RunSummary:
    name: str
    run_id: str
    """Empty for a run that was not tracked."""
    params: Mapping[str, str]
    metrics: Mapping[str, float]
    """Without those that are undefined."""
    folder: Path | None
    """Where its sketch.json is."""

    def rounded(self, metric: str, digits: int = 7) -> float:
        """Equal for runs that only rounding parts, and infinite where it is undefined."""
        return float(f"{self.metrics.get(metric, math.inf):.{digits}g}")


def sketch(fit: Fit) -> str:
    """The text of a run's sketch.json."""
    from pipeline.report.sketching import Sketch  # Listing runs needs none of its imports.

    return Sketch.of(fit).to_json()


def leaderboard(groups: Mapping[str, Sequence[RunSummary]]) -> str:
    blocks = []
    for title, runs in groups.items():
        order = ranked(runs)
        lines = [*standings(order).lines(), "", *wrapped([" ".join(advice(order))])]
        blocks.append("\n".join([inert(title), *(f"  {line}".rstrip() for line in lines)]))
    return "\n\n".join(blocks)


def ranked(runs: Sequence[RunSummary]) -> list[RunSummary]:
    """By leave-one-out error, so that the held-out rows stay a fair test of the winner."""

    def key(run: RunSummary) -> tuple[float | str, ...]:
        ranks = map(run.rounded, ("loo_rmse", "test_rmse", "effective_df"))
        return *ranks, -run.metrics.get("trusted_digits", 0), run.name

    return sorted(runs, key=key)


def standings(order: Sequence[RunSummary]) -> Table:
    """Basis and solver get a column only if the names leave them unsaid."""
    unsaid = [key for key in ("basis", "solver") if any(f"{key}=" not in run.name for run in order)]
    rows = [
        [
            str(place),
            short(run.name, 60),
            *(short(run.params.get(key, "")) for key in unsaid),
            *(spelt(key, run.metrics.get(key)) for key in _COLUMNS),
            run.run_id[:8],
        ]
        for place, run in enumerate(order, 1)
    ]
    header = ["#", "run", *unsaid, *_COLUMNS.values(), "run id"]
    return Table(header, rows, labels=2 + len(unsaid)).without_empty_columns()


def advice(order: Sequence[RunSummary]) -> tuple[str, str]:
    """Which of the ranked runs to take, and why: the simplest that is about as good as the best."""

    def named(run: RunSummary) -> str:
        return f"#{order.index(run) + 1} ({short(run.name, 60)})"

    if len(order) == 1:
        return "There is no other run on this data, target and split.", ""
    key, error = "loo_rmse", "leave-one-out error"
    if key not in order[0].metrics:
        key, error = "test_rmse", "held-out error"
    if key not in order[0].metrics:
        return (
            "No run has a leave-one-out error to rank by.",
            "Set split.test=0.2, or solver=ridge.",
        )

    best = order[0]
    close = [run for run in order if run.rounded(key) <= _CLOSE * best.rounded(key)]
    pick = min(close, key=lambda run: (_is_doubtful(run), _extra_terms(run, best)))
    value = number(pick.metrics[key])
    if pick is best:
        reasons = [f"It has the lowest {error}, {value}."]
    else:
        gain = (
            "its weights keep more digits"
            if _is_doubtful(best) and not _is_doubtful(pick)
            else f"it has {count(pick.metrics.get('effective_df'))} degrees of freedom "
            f"against {count(best.metrics.get('effective_df'))}"
        )
        reasons = [f"Its {error}, {value}, is within 1% of the lowest, and {gain}."]
    if _is_doubtful(pick):
        reasons.append("Few digits of its weights survive rounding: see its report.")
    tested = min(order, key=lambda run: run.rounded("test_rmse"))
    if pick.rounded("test_rmse") > 1.1 * tested.rounded("test_rmse"):
        errors = " against ".join(number(run.metrics.get("test_rmse")) for run in (tested, pick))
        reasons.append(f"But {named(tested)} does better on the held-out rows: {errors}.")
    return f"Take {named(pick)}.", " ".join(reasons)


def _is_doubtful(run: RunSummary) -> bool:
    return run.metrics.get("trusted_digits", 0) < FEW_DIGITS


def _extra_terms(run: RunSummary, best: RunSummary) -> int:
    """In whole degrees of freedom: a fraction of one is not worth a larger error."""
    return math.trunc(run.metrics.get("effective_df", 0) - best.metrics.get("effective_df", 0))
