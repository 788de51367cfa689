"""How to read the numbers: what the intervals mean, and why some values are undefined."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.core.scoring import FULL_LEVERAGE
from pipeline.report import facts
from pipeline.report.text import joined

if TYPE_CHECKING:
    from pipeline.fitted import Fit

_F_TEST = ("f_statistic", "f_p_value")
_NEED_FREEDOM = ("sigma", "adjusted_r2", *_F_TEST, "gcv")
_NEED_VARIANCE = ("r2", "adjusted_r2", *_F_TEST, "angle_degrees")
_NEED_NOISE = ("log_likelihood", "aic", "bic", *_F_TEST)


def on_weights(fit: Fit) -> list[str]:
    sentences = []
    has_intervals = fit.weights["low"].is_not_null().any()
    if facts.not_estimable(fit):
        sentences.append("* Not estimable: of the weights that fit equally well, the shortest.")
    if not has_intervals:
        if facts.interpolates(fit):
            sentences.append("There are no standard errors: no rows are left to measure the noise.")
        return sentences
    if (errors := fit.settings["inference.errors"]) != "classical":
        kind = "clustered" if errors == "cluster" else f"robust to unequal variance ({errors})"
        sentences.append(f"Standard errors are {kind}.")
    if facts.is_penalised(fit):
        sentences.append(
            "After ridge the intervals are Bayesian, with the penalty as the prior. Weights are "
            "shrunk, so intervals cover the truth on average, and p-values are only a guide."
        )
    if fit.is_tuned:
        sentences.append(
            "The intervals ignore that these rows chose the model, so they are a little narrow."
        )
    return sentences


def on_undefined_metrics(fit: Fit) -> list[str]:
    """A sentence for each cause. A metric is put down to the first cause that explains it."""
    metrics, targets = fit.metrics, fit.table.schema.targets
    undefined = [
        key
        for key in metrics
        if any(facts.metric(fit, key, target) is None for target in targets) and "." not in key
    ]
    causes = [
        (
            facts.interpolates(fit),
            (*_NEED_FREEDOM, *_NEED_NOISE, "loo_rmse"),
            "the fit has as many free weights as rows, so none is left to measure the noise",
        ),
        (
            "r2" in undefined,
            _NEED_VARIANCE,
            "the target is constant, so it has no variance to explain",
        ),
        (
            any(facts.is_exact(fit, target) for target in targets),
            _NEED_NOISE,
            "the fit is exact, so there is no noise",
        ),
        (
            (metrics.get("max_leverage") or 0) >= FULL_LEVERAGE,
            ("loo_rmse", *_F_TEST),
            "a row has leverage 1, so the other rows cannot predict it",
        ),
        (
            fit.solution.rank <= fit.settings["intercept"],
            _F_TEST,
            "there is no term to test",
        ),
        (facts.is_penalised(fit), _F_TEST, "a robust F test does not hold under a penalty"),
        (True, _F_TEST, "the weights' covariance is singular"),
        (fit.table.rows_held_out > 0, ("test_r2",), "the held-out targets are all equal"),
    ]
    sentences = []
    for holds, affected, reason in causes:
        if holds and (keys := [key for key in undefined if key in affected]):
            verb = "is" if len(keys) == 1 else "are"
            sentences.append(f"{joined(keys, len(keys))} {verb} undefined: {reason}.")
            undefined = [key for key in undefined if key not in keys]
    return sentences
