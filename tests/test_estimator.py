import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import pipeline
from pipeline.estimator import LeastSquaresRegressor

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (80, 3))
Y = np.column_stack([X[:, 0] ** 3 - X[:, 1], X.sum(axis=1)]) + RNG.normal(5, 0.02, (80, 2))
ROW_WEIGHTS = RNG.uniform(0, 3, 80)


@pytest.mark.parametrize(
    "estimator",
    [
        LeastSquaresRegressor(),
        LeastSquaresRegressor("polynomial", "qr", degree=2),
        LeastSquaresRegressor(solver=pipeline.Ridge(0.1)),
    ],
    ids=repr,
)
def test_it_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("y", [Y[:, 0], Y], ids=["one target", "two"])
def test_it_agrees_with_linear_regression(y, intercept):
    ours = LeastSquaresRegressor(intercept=intercept).fit(X, y, ROW_WEIGHTS)
    theirs = LinearRegression(fit_intercept=intercept).fit(X, y, ROW_WEIGHTS)
    assert ours.coef_ == pytest.approx(theirs.coef_)
    assert ours.intercept_ == pytest.approx(theirs.intercept_)
    assert ours.predict(2 * X) == pytest.approx(theirs.predict(2 * X))


def test_alpha_overrides_that_of_a_solver_object():
    ours = LeastSquaresRegressor(solver=pipeline.Ridge(standardize=False), alpha=3).fit(X, Y)
    assert ours.coef_ == pytest.approx(Ridge(alpha=3).fit(X, Y).coef_)


def test_a_grid_search_over_a_pipeline_finds_the_cubic():
    steps = make_pipeline(StandardScaler(), LeastSquaresRegressor())
    grid = {
        "leastsquaresregressor__basis": ["linear", "polynomial"],
        "leastsquaresregressor__degree": [2, 3],
    }
    search = GridSearchCV(steps, grid, cv=3, error_score="raise").fit(X, Y[:, 0])
    assert list(search.best_params_.values()) == ["polynomial", 3]
    assert search.best_score_ > 0.99


def test_terms_take_the_names_of_a_frames_columns_whatever_they_are():
    frame = pd.DataFrame(X, columns=["y", "sample_weight", "price ($)"])
    fitted = LeastSquaresRegressor().fit(frame, Y[:, 1], ROW_WEIGHTS)
    assert fitted.terms_ == list(frame.columns)
    assert fitted.coef_ == pytest.approx([1, 1, 1], abs=0.02)
    assert fitted.weights_["std_error"].null_count() == 0


def test_a_fitted_estimator_holds_no_rows():
    many = np.random.default_rng(1).normal(size=(20_000, 3))
    assert len(pickle.dumps(LeastSquaresRegressor().fit(many, many[:, 0]))) < 20_000


def test_without_scikit_learn_the_message_says_what_to_install():
    script = "import sys; sys.modules['sklearn'] = None; import pipeline.estimator"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ImportError: pipeline.estimator needs scikit-learn" in done.stderr
