"""The flat table of metrics. Row weights follow R's `lm`, and AIC and BIC statsmodels' `OLS`."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.core.arrays import Array
from pipeline.core.covariance import Covariance
from pipeline.stages.diagnose import Findings
from pipeline.stages.projection import Projection

Metrics = dict[str, float | None]

_SUMMED = ("log_likelihood", "aic", "bic")
_AVERAGED = ("mae", "r2", "gcv")
_IN_QUADRATURE = ("rmse", "sigma", "sigma_ml")


def fit_metrics(
    found: Findings, projection: Projection, covariance: Covariance
) -> dict[str, Array]:
    misfit, used, spare = found.training, projection.used, projection.spare
    rows, squares, intercept = misfit.rows, misfit.squares, projection.tiler.design.intercept
    spare = spare if spare > 0 else np.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        metrics = misfit.metrics()
        metrics["adjusted_r2"] = 1 - squares / misfit.spread * (rows - 1) / spare
        if not intercept:
            metrics["r2_uncentered"] = 1 - squares / misfit.total
        likelihood = (found.log_weights - rows * (np.log(2 * np.pi * squares / rows) + 1)) / 2
        likelihood += 0 * spare  # An interpolating fit has none.
        metrics |= {
            "sigma": covariance.sigma,
            "sigma_ml": np.sqrt(squares / rows),
            "log_likelihood": likelihood,
            "aic": 2 * used - 2 * likelihood,
            "bic": math.log(rows) * used - 2 * likelihood,
            "loo_rmse": np.sqrt(found.left_out_squares / misfit.weight),
            "gcv": squares / misfit.weight * (rows / spare) ** 2,
        }
    if found.held_out is None:
        return metrics | dict.fromkeys(misfit.metrics("test_"), np.full(len(squares), np.nan))
    return metrics | found.held_out.metrics("test_")


def flatten(metrics: Mapping[str, Array | float], targets: Sequence[str]) -> Metrics:
    """With several targets the plain key pools them, and `key.target` gives each."""
    flat: Metrics = {}
    each: Metrics = {}
    for name, values in metrics.items():
        if not isinstance(values, np.ndarray):
            flat[name] = _defined(values)
        elif len(targets) == 1:
            flat[name] = _defined(values.item())
        else:
            flat[name] = _defined(_pooled(name, values))
            pairs = zip(targets, values.tolist(), strict=True)
            each |= {f"{name}.{target}": _defined(value) for target, value in pairs}
    return flat | each


def _pooled(name: str, values: Array) -> float:
    kind = name.removeprefix("test_").removeprefix("loo_").removeprefix("adjusted_")
    if kind in _SUMMED:
        return float(values.sum())
    if kind.removesuffix("_uncentered") in _AVERAGED:
        return float(values.mean())
    if kind in _IN_QUADRATURE:
        return float(np.sqrt(np.mean(values**2)))
    return float(values.min() if kind == "f_statistic" else values.max())  # The worst.


def _defined(value: float) -> float | None:
    return value if math.isfinite(value) else None
