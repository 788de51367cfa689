"""Each basis beside an independent construction of its terms."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

import pipeline
from pipeline import Fourier, Linear, Polynomial, Product, Rbf, Spline, Terms
from tests.fit.samples import column, mixed_table

TABLE = mixed_table()
A, B, Y = (column(TABLE, name) for name in "aby")


def assert_weights_of(fit, columns, y=Y):
    expected = np.linalg.lstsq(np.column_stack(columns), y)[0]
    assert_allclose(fit.weights["weight"], expected, rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("solver", [pipeline.Svd(), pipeline.Qr(textbook=True)])
def test_polynomials_report_monomials_with_interactions(solver, intercept):
    fit = pipeline.fit(
        TABLE, "y", ["a", "b"], basis="polynomial", solver=solver, intercept=intercept
    )
    names = ["intercept", "a", "a^2", "a^3", "b", "b^2", "b^3", "a*b", "a^2*b", "a*b^2"]
    columns = [A**0, A, A**2, A**3, B, B**2, B**3, A * B, A**2 * B, A * B**2]
    assert fit.weights["term"].to_list() == names[not intercept :]
    assert_weights_of(fit, columns[not intercept :])


def test_terms_follow_the_features_and_categories_become_indicators():
    fit = pipeline.fit(TABLE, "y", ["b", "city", "a"], basis=Polynomial(2, columns="A"))
    expected = ["intercept", "b", "city[Oslo]", "city[Rome]", "a", "a^2"]
    assert fit.weights["term"].to_list() == expected


def test_without_an_intercept_the_first_category_keeps_every_level():
    fit = pipeline.fit(TABLE, "y", ["city"], intercept=False)
    means = TABLE.group_by("city").agg(pl.col("y").mean()).sort("city")
    assert_allclose(fit.weights["weight"], means["y"])


@given(degree=st.integers(1, 5), knots=st.integers(2, 9))
def test_splines_are_b_splines_on_quantiles(degree, knots):
    fit = pipeline.fit(TABLE, "y", ["a"], basis=Spline(knots, degree))
    padded = np.pad(np.quantile(A, np.linspace(0, 1, knots)), degree, mode="edge")
    splines = BSpline.design_matrix(A, padded, degree).toarray()
    assert_weights_of(fit, [A**0, np.delete(splines, middle := splines.shape[1] // 2, axis=1)])
    weights = column(fit.weights, "weight")
    curve = BSpline(padded, weights[0] + np.insert(weights[1:], middle, 0), degree)
    ends, beyond = np.array([A.min(), A.max()]), np.array([-4.0, 9.0])
    tangents = curve(ends) + curve(ends, nu=1) * (beyond - ends)
    assert_allclose(fit.predict(pl.DataFrame({"a": beyond}))["prediction"], tangents, rtol=1e-8)


@pytest.mark.parametrize("solver", ["svd", "ridge", pipeline.Ridge(1e3)])
def test_a_spline_extrapolates_a_line_and_flags_it(solver):
    x = np.linspace(0, 10**0.5, 40) ** 2
    fit = pipeline.fit(pl.DataFrame({"x": x, "y": 2 * x}), "y", basis="spline", solver=solver)
    predicted = fit.predict(pl.DataFrame({"x": [5.0, 15.0]}))
    assert_allclose(predicted["prediction"], [10, 30], rtol=1e-9)
    assert predicted["extrapolated"].to_list() == [False, True]


def test_ridge_gives_each_input_its_own_smoothness():
    random = np.random.default_rng(0)
    wavy, straight = random.uniform(size=(2, 600))
    y = np.sin(14 * wavy) + straight + random.normal(0, 0.1, 600)
    table = pl.DataFrame({"wavy": wavy, "straight": straight, "y": y})
    smoothness = pipeline.fit(table, "y", basis="spline", solver="ridge").smoothness
    assert smoothness["spline(straight)"] > 100 * smoothness["spline(wavy)"]


def test_a_spline_on_few_distinct_values_has_no_more_terms_than_they_allow():
    table = TABLE.with_columns(a=pl.col("a").round() % 3, b=pl.col("b") > 10).cast({"b": float})
    fit = pipeline.fit(table, "y", ["a", "b"], basis=Spline(8), solver="normal")
    assert fit.metrics["terms"] == 4


@pytest.mark.parametrize("features", [["a"], ["a", "b"]])
def test_given_centres_and_width_are_used_as_they_are(features):
    x = TABLE.select(features).to_numpy()
    fit = pipeline.fit(TABLE, "y", features, basis=Rbf(x[:5], width=0.8))
    assert_weights_of(fit, [A**0, rbf_kernel(x, x[:5], gamma=0.5 / 0.8**2)])


def test_ridge_with_a_centre_on_every_row_is_kernel_ridge():
    x = TABLE.select("a", "b").to_numpy()
    options = {"basis": Rbf(x, width=0.3), "solver": pipeline.Ridge(0.5), "intercept": False}
    expected = KernelRidge(alpha=0.5, kernel="rbf", gamma=0.5 / 0.3**2).fit(x, Y).predict(x)
    assert_allclose(
        pipeline.fit(TABLE, "y", ["a", "b"], **options).rows()["fitted"], expected, rtol=1e-6
    )


def test_fourier_on_dates_counts_days_since_1970():
    days = np.arange(19000, 19900, 3)
    angle = 2 * np.pi * days / 365.2425
    y = 3 + np.sin(angle) - 2 * np.cos(2 * angle)
    table = pl.DataFrame({"day": [date(1970, 1, 1) + timedelta(int(d)) for d in days], "y": y})
    for period in ("auto", "year"):
        fit = pipeline.fit(table, "y", basis=Fourier(period, 2))
        assert fit.weights["term"].to_list()[1:3] == ["sin1(day/year)", "cos1(day/year)"]
        assert_allclose(fit.weights["weight"], [3, 1, 0, 0, -2], atol=1e-11)


def test_a_harmonic_that_vanishes_on_the_grid_is_no_direction():
    hour = np.arange(96.0)
    fit = pipeline.fit(pl.DataFrame({"h": hour, "y": hour % 5}), "y", basis=Fourier(4, 2))
    assert (fit.metrics["terms"], fit.metrics["rank"]) == (5, 4)
    assert fit.weights["weight"].abs().max() < 5


def on(*names):
    return Linear(columns=names)


@pytest.mark.parametrize(
    ("terms", "formula"),
    [
        ([on("a", "b"), Product([on("a"), on("b")])], "a * b + city"),
        ([Product([on("a"), on("b")])], "a:b + city"),
        ([on("a", "city"), Product([on("a"), on("city")])], "a * city + b"),
        ([on("city"), Product([on("city"), on("a")])], "city + city:a + b"),
        ([on("a"), Product([on("a"), on("a")])], "a + I(a**2) + b + city"),
        (
            [
                {"basis": "polynomial", "columns": ["a"], "degree": 2},
                {"product": [Polynomial(2, columns=["a"]), {"basis": "linear", "columns": ["b"]}]},
            ],
            "a + I(a**2) + a:b + I(a**2):b + city",
        ),
    ],
)
def test_products_match_the_same_formula_in_statsmodels(terms, formula):
    fit = pipeline.fit(TABLE, "y", ["a", "b", "city"], basis=Terms(terms))
    theirs = smf.ols(f"y ~ {formula}", TABLE.to_pandas()).fit()
    assert_allclose(fit.weights["weight"].sort(), np.sort(theirs.params), rtol=1e-8)
    assert_allclose(fit.weights["std_error"].sort(), np.sort(theirs.bse), rtol=1e-8)


def test_a_curve_for_each_level_is_the_same_as_a_fit_for_each():
    curve = Fourier(5.0, 2, columns=["a"])
    basis = Terms([on("city"), Product([curve, on("city")])])
    fit = pipeline.fit(TABLE, "y", ["a", "city"], basis=basis)
    for _, rows in TABLE.group_by("city"):
        alone = pipeline.fit(rows, "y", ["a"], basis=curve)
        assert_allclose(fit.predict(rows)["prediction"], alone.rows()["fitted"])


def test_a_tensor_product_of_splines_finds_an_interaction_under_ridge():
    curves = [Spline(5, columns=[name]) for name in "ab"]
    table = mixed_table(500)
    additive, crossed = (
        pipeline.fit(table, "z", ["a", "b"], basis=Terms(terms), solver="ridge")
        for terms in (curves, [*curves, Product(curves)])
    )
    assert crossed.metrics["loo_rmse"] < 0.7 * additive.metrics["loo_rmse"]


def test_lists_and_auto_settings_work_inside_terms():
    basis = Terms([Polynomial([1, 2, 5], columns=["a"]), Spline(columns=["b"])])
    fit = pipeline.fit(mixed_table(400), "y", ["a", "b", "city"], basis=basis, select="bic")
    assert (fit.settings["basis.terms.0.degree"], fit.settings["basis.terms.1.knots"]) == (2, 2)


def test_a_name_that_two_terms_share_is_told_apart():
    table = TABLE.select("y", "a", pl.col("b").alias("intercept"))
    assert pipeline.fit(table, "y").weights["term"].to_list() == ["intercept", "a", "intercept (2)"]


WIDE = pl.DataFrame(np.random.default_rng(0).normal(size=(20, 51))).rename({"column_50": "y"})


@pytest.mark.parametrize(
    ("basis", "message"),
    [
        (lambda: Polynomial(30), r"Degree 30 on 50 inputs makes about 1e21 terms.* GB"),
        (lambda: Polynomial(-1), "whole number"),
        (lambda: Polynomial(range(10**9)), "1,000,000,000 candidates"),
        (lambda: Rbf(10**6), "1,000,000 terms"),
        (lambda: Rbf([[0.0, 1.0]], 1), "one value for each"),
        (lambda: Rbf(range(1, 30), [1, 2, 3, 4]), "116 candidates"),
        (lambda: Fourier("year"), "is for dates"),
        (lambda: Fourier("yaer"), "Did you mean 'year'"),
        (lambda: Spline(columns=["colum_3"]), "Did you mean 'column_3'"),
        (lambda: Terms([{"degree": 2}]), "names no basis"),
        (lambda: Terms([{"basis": "spline", "knot": 2}]), "Did you mean 'knots'"),
        (lambda: Product([Linear()] * 3), "125,000 terms"),
        (lambda: "splines", "Did you mean 'spline'"),
    ],
)
def test_what_cannot_be_built_is_refused_before_anything_is_allocated(basis, message):
    with pytest.raises(pipeline.InputError, match=message):
        pipeline.fit(WIDE, "y", basis=basis())


def test_a_gaussian_far_from_every_row_is_zero_and_spoils_no_other_term():
    near, both = (pipeline.fit(TABLE, "y", ["a"], basis=Rbf(c, 0.5)) for c in ([1.0], [1.0, 99.0]))
    assert both.equations == ["rbf[2] = 0"]
    assert_allclose(both.weights["std_error"][:2], near.weights["std_error"])


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_weights_beyond_the_range_of_a_float_are_not_trusted_though_the_fit_holds(scale):
    plain, scaled = (
        pipeline.fit(TABLE.with_columns(a=A * each), "y", ["a"], basis=Polynomial(4))
        for each in (1, scale)
    )
    assert_allclose(scaled.rows()["fitted"], plain.rows()["fitted"], rtol=1e-12)
    assert scaled.metrics["trusted_digits"] == 0
    assert "Rescale" in repr(scaled)
    assert "Rescale" in scaled._repr_html_()
