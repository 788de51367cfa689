"""`pipeline.fit` behind scikit-learn's protocol, for its pipelines and searches."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from pipeline import api
from pipeline.bases import Basis
from pipeline.core.arrays import Array
from pipeline.core.solvers import Solver
from pipeline.errors import InputError

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "pipeline.estimator needs scikit-learn 1.6 or later: pip install 'scikit-learn>=1.6'. "
        "pipeline.fit works without it."
    ) from error

_BASIS_SETTINGS = ("degree", "knots", "centers", "width", "period", "harmonics")

Setting = float | Sequence[float] | str | None


class LeastSquaresRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Least squares on a basis of numeric inputs.

    `basis` and `solver` are names or settings objects, as for `pipeline.fit`. The parameters from
    `degree` to `alpha` override their settings, so that a grid can search them; None leaves a
    setting as it is. Each applies only to a basis or solver that has it, so one grid can span
    several: `alpha` needs `solver="ridge"`. `sample_weight` gives the row weights.

    After `fit`:
        coef_            (terms,) or (targets, terms): the weights, without the intercept
        intercept_       a float or (targets,); 0 without an intercept
        terms_           the names of the columns of `coef_`
        weights_         the table of weights, with standard errors and intervals
        metrics_         as `Fit.metrics`, with `rank` and `trusted_digits` among them
        model_           the `pipeline.Model`, which holds no training rows
    """

    def __init__(
        self,
        basis: Basis | str = "linear",
        solver: Solver | str = "svd",
        *,
        degree: Setting = None,
        knots: Setting = None,
        centers: Setting = None,
        width: Setting = None,
        period: Setting = None,
        harmonics: Setting = None,
        alpha: Setting = None,
        intercept: bool = True,
        errors: str = "classical",
        seed: int = 0,
    ) -> None:
        self.basis = basis
        self.solver = solver
        self.degree = degree
        self.knots = knots
        self.centers = centers
        self.width = width
        self.period = period
        self.harmonics = harmonics
        self.alpha = alpha
        self.intercept = intercept
        self.errors = errors
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        inputs, outputs = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True
        )
        names = [f"x{index}" for index in range(inputs.shape[1])]
        features = [str(name) for name in getattr(self, "feature_names_in_", names)]
        wanted = ["y"] if outputs.ndim == 1 else [f"y{i}" for i in range(outputs.shape[1])]
        targets = [_unused(name, features) for name in wanted]
        columns = dict(zip(features, inputs.T, strict=True))
        columns |= zip(targets, outputs.reshape(len(inputs), -1).T.astype(float), strict=True)
        row_weight = None
        if sample_weight is not None:
            row_weight = _unused("sample_weight", features)
            columns[row_weight] = _row_weights(sample_weight, len(inputs))

        fit = api.fit(
            pl.DataFrame(columns),
            target=targets,
            features=features,
            row_weight=row_weight,
            basis=self._overridden(Basis.resolve(self.basis), _BASIS_SETTINGS),
            solver=self._overridden(Solver.resolve(self.solver), ["alpha"]),
            intercept=self.intercept,
            errors=self.errors,
            seed=self.seed,
        )
        with closing(fit):
            self.model_, self.weights_, self.metrics_ = fit.model, fit.weights, dict(fit.metrics)

        weights, first = fit.solution.weights.T, int(self.intercept)
        intercepts = weights[:, 0] if self.intercept else np.zeros(len(targets))
        each_target = 0 if outputs.ndim == 1 else slice(None)
        self.coef_, self.intercept_ = weights[each_target, first:], intercepts[each_target]
        self.terms_ = fit.terms["term"].to_list()[first:]
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        no_categories = np.empty((len(inputs), 0), dtype=np.int32)
        predictions = self.model_.evaluate(inputs, no_categories, None)["prediction"]
        return predictions[:, 0] if self.coef_.ndim == 1 else predictions

    def _overridden(self, settings: Any, keys: Sequence[str]) -> Any:
        given = {key: getattr(self, key) for key in keys if hasattr(settings, key)}
        return replace(settings, **{key: each for key, each in given.items() if each is not None})


def _unused(name: str, features: Sequence[str]) -> str:
    while name in features:
        name += "_"
    return name


def _row_weights(sample_weight: ArrayLike, rows: int) -> Array:
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {rows:,} rows.")
    if not weights.any():
        raise InputError("Every sample_weight is zero, so there is no row to fit.")
    return weights
