"""Inference beside statsmodels, and beside refits where statsmodels ignores row weights."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import pipeline
from pipeline.core.certificate import term_norms
from pipeline.stages import solve as stage
from tests.fit.samples import column, linear_terms, mixed_table, shaped_table

TABLE = mixed_table()
FEATURES = ["a", "b", "city"]


def reference(target="y", weighted=False, **options):
    weights = column(TABLE, "rho") if weighted else 1.0
    return sm.WLS(column(TABLE, target), linear_terms(TABLE), weights).fit(use_t=True, **options)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("errors", ["classical", "hc0", "hc1", "hc2", "hc3", "cluster"])
def test_weights_tests_and_intervals_match_statsmodels(errors, weighted):
    cluster = "shop" if errors == "cluster" else None
    fit = pipeline.fit(
        TABLE,
        ["y", "z"],
        FEATURES,
        row_weight="rho" if weighted else None,
        errors=errors,
        cluster=cluster,
        level=0.9,
    )
    options = {
        "cov_type": {"classical": "nonrobust", "cluster": "cluster"}.get(errors, errors.upper())
    }
    if cluster:
        options["cov_kwds"] = {"groups": column(TABLE, "shop")}
    for target in "yz":
        theirs, ours = reference(target, weighted, **options), fit.weights.filter(target=target)
        expected = [
            theirs.params,
            theirs.bse,
            theirs.tvalues,
            theirs.pvalues,
            *theirs.conf_int(0.1).T,
        ]
        assert_allclose(ours.drop("target", "term").to_numpy().T, expected, rtol=1e-9)
        assert fit.metrics[f"f_statistic.{target}"] == pytest.approx(theirs.fvalue, rel=1e-9)
        assert fit.metrics[f"f_p_value.{target}"] == pytest.approx(theirs.f_pvalue, rel=1e-8, abs=0)
        bands = theirs.get_prediction(linear_terms(TABLE), weights=1.0).summary_frame(0.1)
        names = [f"{n}.{target}" for n in ("prediction", "mean_low", "mean_high", "low", "high")]
        if not cluster:  # Here statsmodels forgets that its clusters set the degrees of freedom.
            predicted = fit.predict(TABLE, 0.9).select(names).to_numpy()
            assert_allclose(predicted, bands.drop(columns="mean_se"), rtol=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_match_statsmodels(weighted):
    fit = pipeline.fit(TABLE, "y", FEATURES, row_weight="rho" if weighted else None)
    theirs = reference(weighted=weighted)
    weights = column(TABLE, "rho") if weighted else None
    mean_square = np.average(theirs.resid**2, weights=weights)
    expected = {
        "rows": 120,
        "terms": 5,
        "rank": 5,
        "residual_df": theirs.df_resid,
        "r2": theirs.rsquared,
        "adjusted_r2": theirs.rsquared_adj,
        "sigma": theirs.scale**0.5,
        "sigma_ml": (theirs.ssr / 120) ** 0.5,
        "log_likelihood": theirs.llf,
        "aic": theirs.aic,
        "bic": theirs.bic,
        "rmse": mean_square**0.5,
        "mae": np.average(np.abs(theirs.resid), weights=weights),
        "gcv": mean_square / (1 - 5 / 120) ** 2,
        "log10_condition": np.log10(theirs.condition_number),
        "angle_degrees": np.degrees(np.arcsin((theirs.ssr / theirs.uncentered_tss) ** 0.5)),
    }
    assert {name: fit.metrics[name] for name in expected} == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
def test_influence_matches_statsmodels_on_whitened_rows(weighted):
    fit = pipeline.fit(TABLE, "y", FEATURES, row_weight="rho" if weighted else None)
    roots = np.sqrt(column(TABLE, "rho")) if weighted else np.ones(120)
    whitened = sm.OLS(column(TABLE, "y") * roots, linear_terms(TABLE) * roots[:, None]).fit()
    theirs = whitened.get_influence()
    expected = {
        "residual": whitened.resid / roots,
        "fitted": whitened.fittedvalues / roots,
        "leverage": theirs.hat_matrix_diag,
        "studentized": theirs.resid_studentized_external,
        "cooks_distance": theirs.cooks_distance[0],
        "dffits": theirs.dffits[0],
        "loo_residual": theirs.resid_press / roots,
    }
    for name, values in expected.items():
        assert_allclose(fit.rows()[name], values, rtol=1e-9, err_msg=name)
    assert fit.influential["position"].to_list() == list(
        np.argsort(-expected["cooks_distance"])[:10]
    )


def test_the_most_influential_row_is_named_by_its_line(tmp_path):
    lines = [f"{x},{2 * x + x % 3 + 50 * (x == 17)}" for x in range(20)]
    (tmp_path / "t.csv").write_text("\n".join(["x,y", *lines]))
    assert pipeline.fit(tmp_path / "t.csv", "y").influential["place"][0].startswith("line 19 of")


def test_sequential_anova_matches_statsmodels():
    terms = [pipeline.Linear(columns=["city"]), pipeline.Polynomial(2, columns=["a"])]
    fit = pipeline.fit(TABLE, "y", FEATURES, basis=pipeline.Terms(terms))
    theirs = sm.stats.anova_lm(smf.ols("y ~ city + a + I(a**2) + b", TABLE.to_pandas()).fit())
    assert fit.anova["source"].to_list() == ["city", "a", "a^2", "b", "residual"]
    assert_allclose(fit.anova.drop("target", "source").to_numpy(), theirs, rtol=1e-9)


def test_a_dependent_term_has_no_error_and_no_line_in_the_anova():
    table = shaped_table("deficient")
    fit, reduced = pipeline.fit(table, "y"), pipeline.fit(table.drop("x3"), "y")
    assert fit.equations == ["x3 = x0 + x1"]
    assert fit.dependencies == [("x0", "x1", "x3")]
    assert fit.terms["estimable"].to_list() == [True, False, False, True, False]
    assert_allclose(fit.weights["std_error"].drop_nulls(), reduced.weights["std_error"][[0, 3]])
    assert_allclose(fit.anova["sum_squares"], reduced.anova["sum_squares"])
    assert_allclose(fit.predict(table)["high"], reduced.predict(table)["high"])


def test_dependencies_in_the_bike_rentals_have_their_names(shared):
    fit = pipeline.fit(shared / "published/hour.csv", "temp", ["hr", "casual", "registered", "cnt"])
    assert fit.equations == ["cnt = casual + registered"]


def test_near_dependence_gets_inflation_factors_and_belsleys_indices():
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    table = shaped_table("tall").with_columns(x3=pl.col("x0") + pl.col("x3") / 1000)
    fit = pipeline.fit(table, "y")
    terms = sm.add_constant(table.drop("y").to_numpy())
    expected = [variance_inflation_factor(terms, place) for place in range(1, 5)]
    assert_allclose(fit.terms["vif"][1:], expected, rtol=1e-7)
    assert fit.near_dependencies["term"].to_list() == ["x0", "x3"]
    condition = np.linalg.cond(terms / np.linalg.norm(terms, axis=0))
    assert fit.near_dependencies["condition_index"][0] == pytest.approx(condition)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_row_of_leverage_one_is_flagged_and_its_measures_are_null(order):
    table = pl.DataFrame({"x": range(6), "last": [0] * 5 + [1], "y": [1, 3, 2, 5, 4, 20]})[order]
    fit = pipeline.fit(table, "y", errors="hc3")
    lone = fit.rows()[order].row(5, named=True)
    assert lone["leverage"] == pytest.approx(1)
    assert lone["loo_residual"] is lone["cooks_distance"] is fit.metrics["loo_rmse"] is None
    assert fit.influential["position"][0] == lone["position"]
    assert fit.weights["std_error"].to_list() == pytest.approx([0.849400, 0.415270, None], abs=1e-6)


def test_leverage_counts_row_weights_and_rows_of_weight_zero_are_left_out():
    table = pl.DataFrame({"x": range(7), "y": [1, 3, 2, 5, 4, 6, 99], "w": [1] * 5 + [25, 0]})
    fit = pipeline.fit(table, "y", row_weight="w")
    assert fit.rows()["leverage"][5] == pytest.approx(0.964912, abs=1e-6)
    assert (fit.metrics["rows"], fit.metrics["residual_df"]) == (6, 4)


def test_without_residual_degrees_of_freedom_inference_is_null():
    fit = pipeline.fit(pl.DataFrame({"x": [1, 2], "y": [3, 7]}), "y", errors="hc1")
    assert fit.weights["weight"].to_list() == pytest.approx([-1, 4])
    assert fit.weights["std_error"].null_count() == 2
    assert fit.metrics["sigma"] is fit.metrics["aic"] is fit.metrics["f_statistic"] is None
    assert fit.predict(pl.DataFrame({"x": [3]})).row(0)[:3] == pytest.approx((11, None, None))


@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_ridge_reports_the_posterior_covariance(shape):
    table = shaped_table(shape)
    fit = pipeline.fit(table, "y", solver=pipeline.Ridge(3.0, standardize=False))
    terms, y = sm.add_constant(table.drop("y").to_numpy()), column(table, "y")
    inverse = np.linalg.inv(terms.T @ terms + 3.0 * np.diag(np.arange(terms.shape[1]) > 0))
    hat = terms @ inverse @ terms.T
    variance = ((y - hat @ y) ** 2).sum() / (len(y) - hat.trace())
    assert fit.metrics["effective_df"] == pytest.approx(hat.trace())
    assert_allclose(fit.rows()["leverage"], hat.diagonal())
    assert_allclose(fit.weights["std_error"], np.sqrt(variance * inverse.diagonal()), rtol=1e-9)
    assert fit.metrics["stationarity"] < 1e-13 < 1e-4 < fit.metrics["orthogonality"]


@pytest.mark.parametrize(
    ("spoilt", "checks"),
    [
        ("coefficients", ["orthogonality", "stationarity", "pythagoras_error"]),
        ("whitener", ["idempotence_error"]),
    ],
)
def test_each_projection_check_reacts_to_a_perturbed_solution(spoilt, checks, monkeypatch):
    sound, solve = pipeline.fit(TABLE, "y", FEATURES), stage.solve

    def perturbed(*arguments):
        solution = solve(*arguments)
        return replace(solution, **{spoilt: getattr(solution, spoilt) * (1 + 1e-6)})

    monkeypatch.setattr(stage, "solve", perturbed)
    unsound = pipeline.fit(TABLE, "y", FEATURES)
    for name in checks:
        assert sound.metrics[name] < 1e-14 < 1e-8 < unsound.metrics[name], name


def test_orthogonality_is_zero_where_the_residual_is_rounding_and_ignores_empty_terms():
    x = np.linspace(0, 1, 50)
    assert pipeline.fit(pl.DataFrame({"x": x, "y": 0.1 * x + 7}), "y").metrics["orthogonality"] == 0
    exclusive = pl.DataFrame({"p": x < 0.3, "q": x > 0.6, "x": x, "y": np.sin(9 * x)}).cast(float)
    fit = pipeline.fit(exclusive, "y", basis=pipeline.Polynomial(3))
    assert "p*q = 0" in fit.equations
    assert (
        np.count_nonzero(term_norms(fit._choice.system.problem, fit._choice.system.factor.r)) == 16
    )
    assert fit.metrics["orthogonality"] < 1e-10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"errors": "hc4"}, "inference.errors must be one of"),
        ({"errors": "cluster"}, "inference.cluster=NAME"),
        ({"cluster": "shop"}, "inference.errors=cluster"),
        ({"level": 95}, "between 0 and 1"),
        ({"row_weights": "rho"}, "Did you mean 'row_weight'"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(pipeline.InputError, match=message):
        pipeline.fit(TABLE, "y", FEATURES, **options)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("errors", "solver"), [("classical", "svd"), ("hc3", "qr")])
def test_a_category_of_many_levels_matches_its_dense_indicators(errors, solver, intercept):
    table = mixed_table(3000).with_columns(shop=pl.int_range(3000) ** 2 % 61)
    options = {"row_weight": "rho", "errors": errors, "solver": solver, "intercept": intercept}
    fit = pipeline.fit(table, "y", ["a", "shop", "b"], categorical=["shop"], **options)
    indicators = table["shop"].to_numpy()[:, None] == np.unique(table["shop"])[int(intercept) :]
    terms = np.column_stack([np.ones((3000, int(intercept))), table["a"], indicators, table["b"]])
    roots = np.sqrt(column(table, "rho"))
    model = sm.OLS(column(table, "y") * roots, terms * roots[:, None])
    theirs = model.fit(cov_type="HC3" if errors == "hc3" else "nonrobust")
    assert fit.model.predictor.design.indexed is not None
    assert fit.solution.route == "gram"  # A wrong Gram matrix would be mended by a slower route.
    assert_allclose(
        fit.weights.select("weight", "std_error").to_numpy().T,
        [theirs.params, theirs.bse],
        rtol=1e-9,
    )
    assert_allclose(fit.rows()["leverage"], theirs.get_influence().hat_matrix_diag, rtol=1e-9)
    assert fit.metrics["orthogonality"] < 1e-13


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_targets_whose_squares_do_not_fit_in_a_float_are_refused(scale):
    with pytest.raises(pipeline.InputError, match="Rescale"):
        pipeline.fit(TABLE.with_columns(pl.col("y") * scale), "y", FEATURES)


def test_the_spectrum_and_variance_proportions_of_many_terms_match_an_svd():
    x = np.random.default_rng(0).normal(1, 1, size=(700, 300))
    fit = pipeline.fit(pl.DataFrame(x), "column_0")
    terms = sm.add_constant(x[:, 1:])
    assert_allclose(fit.singular_values, np.linalg.svd(terms, compute_uv=False), rtol=1e-9)
    _, values, right = np.linalg.svd(terms / np.linalg.norm(terms, axis=0), full_matrices=False)
    shares = (right / values[:, None]) ** 2
    assert_allclose(fit.conditioning.variance_proportions, shares / shares.sum(axis=0), atol=1e-8)


def test_the_plain_keys_pool_several_targets():
    pooled = pipeline.fit(TABLE, ["y", "z"], FEATURES).metrics
    y, z = (pipeline.fit(TABLE, target, FEATURES).metrics for target in "yz")
    assert pooled["aic"] == pytest.approx(y["aic"] + z["aic"])
    assert pooled["r2"] == pytest.approx((y["r2"] + z["r2"]) / 2)
    assert pooled["loo_rmse"] == pytest.approx(np.hypot(y["loo_rmse"], z["loo_rmse"]) / 2**0.5)
    assert pooled["f_statistic"] == pytest.approx(min(y["f_statistic"], z["f_statistic"]))
