"""What `spline` and `rbf` do when they are told nothing."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline
from sklearn.datasets import make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from statsmodels.datasets import fair

import pipeline
from benchmarks import quality
from pipeline import Dataset, Linear, Rbf, Ridge, Spline, Terms
from pipeline.bases.spline.bsplines import BSplines

SMOOTH = [("rbf", "ridge"), ("rbf", "svd"), ("spline", "ridge")]


def surface(rows=200, noise=0.05, seed=0):
    random = np.random.default_rng(seed)
    a, b, idle = random.uniform(size=(3, rows))
    y = np.sin(5 * a) + a * b + random.normal(scale=noise, size=rows)
    return pl.DataFrame({"a": a, "b": b, "idle": idle, "y": y})


def predicted(fit, rows):
    return fit.predict(rows)["prediction"].to_numpy()


def error_on(fit, rows):
    return np.sqrt(np.mean((predicted(fit, rows) - rows["y"].to_numpy()) ** 2))


@pytest.mark.parametrize(
    ("read", "mgcv", "kernel_ridge"),
    [(quality.red_wine, 0.6505, 0.6430), (quality.auto_mpg, 2.813, 2.807)],
)
def test_published_data_is_fitted_as_well_as_by_tuned_peers(shared, read, mgcv, kernel_ridge):
    rows = read(shared / "published")
    assert quality.ours("spline", rows).rmse <= 1.02 * mgcv
    assert quality.ours("rbf", rows).rmse <= kernel_ridge


@pytest.mark.parametrize("name", ["co2", "longley", "randhie", "sine", "wide", "collinear"])
@pytest.mark.parametrize(("basis", "solver"), SMOOTH)
def test_bundled_data_gets_a_sound_fit(name, basis, solver):
    data = Dataset(builtin=name)
    metrics = pipeline.fit(data, basis=basis, solver=solver).metrics
    assert metrics["trusted_digits"] >= 6
    assert metrics["loo_rmse"] < 1.3 * pipeline.fit(data, solver="ridge").metrics["loo_rmse"]


@pytest.mark.parametrize(
    ("basis", "solver"), [("rbf", "svd"), ("rbf", "ridge"), ("spline", "ridge")]
)
def test_the_seasons_are_found_under_the_co2_trend(basis, solver):
    fit = pipeline.fit(Dataset(builtin="co2"), basis=basis, solver=solver)
    assert fit.metrics["loo_rmse"] < 0.45  # The trend alone leaves 2.1.


def test_gaussians_reach_the_noise_among_interactions_and_idle_inputs():
    x, y = make_friedman1(1000, noise=0.1, random_state=0)
    rows = pl.DataFrame(x, orient="row").with_columns(y=y)
    fit = pipeline.fit(rows[:500], "y", basis="rbf", solver="ridge")
    assert error_on(fit, rows[500:]) < 0.2
    assert min(fit.settings["basis.scale"][5:]) > max(fit.settings["basis.scale"][:3])


def test_a_few_wild_targets_do_not_pass_for_detail():
    survey = fair.load_pandas().data[::6].rename(columns={"affairs": "y"})
    rows = pl.from_pandas(survey)
    assert quality.ours("rbf", rows).rmse < 1.01 * quality.ours("linear", rows).rmse


def test_detail_as_fine_as_the_rows_gets_a_centre_on_most_of_them():
    random = np.random.default_rng(0)
    x = np.repeat(random.normal(size=(350, 6)), 2, axis=0) + random.normal(0, 0.2, (700, 6))
    x = np.vstack([x, x[::7] + random.normal(0, 0.1, (100, 6))])
    kernel = rbf_kernel(x, gamma=0.7)
    y = np.linalg.cholesky(kernel + 1e-4 * np.eye(800)) @ random.normal(size=800)
    rows = pl.DataFrame(x, orient="row").with_columns(y=y)
    best = kernel[700:, :700] @ np.linalg.solve(kernel[:700, :700] + 1e-4 * np.eye(700), y[:700])
    fit = pipeline.fit(rows[:700], "y", basis="rbf", solver="ridge")
    assert error_on(fit, rows[700:]) < 1.25 * np.sqrt(np.mean((best - y[700:]) ** 2))


@pytest.mark.parametrize("rows", [40, 300])
def test_the_curve_around_the_likeliest_penalty_is_that_of_the_fit(rows):
    fit = pipeline.fit(surface(rows), "y", basis="rbf", solver="ridge")
    (chosen,) = fit.selection.filter("chosen").iter_rows(named=True)
    assert len(fit.smoothness) == 2
    assert chosen["score"] == pytest.approx(fit.metrics["loo_rmse"], rel=1e-7)
    assert chosen["effective_df"] == pytest.approx(fit.metrics["effective_df"], rel=1e-7)


def test_gaussians_give_each_level_its_own_shape(tmp_path):
    kind = pl.Series(["up", "down", "flat"] * 100)
    sign = kind.replace_strict({"up": 1, "down": -1, "flat": 0})
    rows = surface(300).with_columns(kind=kind, y=pl.col("y") + sign * (6 * pl.col("b")).sin())
    fit = pipeline.fit(rows[:200], "y", basis="rbf", solver="ridge")
    assert error_on(fit, rows[200:]) < 0.12
    assert sum(term.startswith("kind[") for term in fit.weights["term"]) == 2
    fit.save(tmp_path / "model")
    assert_allclose(predicted(pipeline.load(tmp_path / "model"), rows), predicted(fit, rows))


def test_only_the_input_with_fine_detail_gets_more_knots():
    rows = surface(1000).with_columns(y=(70 * pl.col("a")).sin() + pl.col("y"))
    fit = pipeline.fit(rows, "y", basis="spline", solver="ridge")
    count = {
        name: fit.weights["term"].str.contains(f"({name})", literal=True).sum()
        for name in ("a", "idle")
    }
    assert count["a"] > 3 * count["idle"]
    assert fit.smoothness["spline(a)"] < 1e-3 * fit.smoothness["spline(idle)"]
    assert fit.metrics["loo_rmse"] < 0.12


@pytest.mark.parametrize("degree", [3, 4, 6])
def test_roughness_is_the_squared_second_derivative_over_the_density_of_knots(degree):
    knots = np.array([0, 0.1, 0.15, 0.6, 1])
    root = BSplines(("x",), knots, degree, complete=True).roughness()
    weights = np.random.default_rng(0).normal(size=root.shape[1])
    x = np.linspace(knots[:-1], knots[1:], 20_001)
    bend = BSpline(np.pad(knots, degree, mode="edge"), weights, degree)(x, 2)
    expected = np.trapezoid(bend**2, x, axis=0) @ (4 * np.diff(knots))
    assert_allclose(np.sum((root @ weights) ** 2), expected, rtol=1e-5)


@pytest.mark.parametrize(("basis", "solver"), SMOOTH)
def test_order_units_and_origins_change_nothing(basis, solver):
    rows = surface(600)
    moved = rows.with_columns(a=pl.col("a") * 1e80, b=pl.col("b") * 1e-3 + 50)
    fit = pipeline.fit(rows, "y", basis=basis, solver=solver)
    other = pipeline.fit(moved.reverse(), "y", basis=basis, solver=solver)
    assert_allclose(predicted(other, moved), predicted(fit, rows), atol=1e-7)


@pytest.mark.parametrize(("basis", "solver"), SMOOTH)
def test_rows_of_little_weight_do_not_steer_the_search(basis, solver):
    good = surface(noise=0.01).with_columns(trust=1.0)
    wild = surface(noise=10, seed=1).with_columns(trust=1e-6)
    settings = {"row_weight": "trust", "basis": basis, "solver": solver}
    alone, mixed = (pipeline.fit(rows, "y", **settings) for rows in (good, good.vstack(wild)))
    truth = surface(noise=0, seed=2)
    assert error_on(mixed, truth) < 2 * error_on(alone, truth)


@pytest.mark.parametrize(("basis", "solver"), SMOOTH)
def test_a_large_target_does_not_drown_a_small_one(basis, solver):
    rows = surface(noise=0.01).with_columns(
        large=1e9 * (pl.col("idle") + surface(seed=1)["y"] / 50)
    )
    fit = pipeline.fit(rows, ["y", "large"], basis=basis, solver=solver)
    assert fit.metrics["r2.y"] > 0.97
    assert fit.metrics["r2.large"] > 0.97


@pytest.mark.parametrize("solver", ["svd", "ridge"])
def test_a_given_count_of_centres_is_the_count_of_terms(solver):
    metrics = pipeline.fit(surface(), "y", basis=Rbf(centers=90), solver=solver).metrics
    assert metrics["terms"] == metrics["rank"] == 91
    assert metrics["trusted_digits"] >= 6


def test_a_given_width_is_kept():
    rows = pl.DataFrame({"x": [0.0, 1.0] * 5, "y": [0.0, 1.0] * 5})
    fit = pipeline.fit(rows, "y", basis=Rbf(width=0.2, trend=False), solver="ridge")
    top, aside, far = predicted(fit, pl.DataFrame({"x": [1.0, 1.2, 9.0]}))
    assert_allclose((aside - far) / (top - far), np.exp(-0.5), rtol=1e-4)


def test_a_given_penalty_gets_gaussians_to_suit_it():
    fit = pipeline.fit(surface(), "y", basis="rbf", solver=Ridge(alpha=1.0))
    assert error_on(fit, surface(noise=0, seed=1)) < 0.15


@pytest.mark.parametrize(
    ("basis", "lines"),
    [
        (Rbf(), ["a", "b", "idle"]),
        (Rbf(trend=False), []),
        (Rbf(centers=5, trend=True), ["a", "b", "idle"]),
        (Terms([Linear(columns=["b"]), Rbf()]), ["b", "a", "idle"]),
    ],
)
def test_the_trend_gives_each_input_one_line(basis, lines):
    terms = pipeline.fit(surface(), "y", basis=basis, solver="ridge").weights["term"]
    assert [term for term in terms[1:] if not term.startswith("rbf[")] == lines


@pytest.mark.parametrize("basis", [Rbf(), Spline()])
@pytest.mark.parametrize("slope", [0, 2])
def test_an_exact_plane_is_followed_beyond_the_data(basis, slope):
    rows = surface(60).with_columns(y=1 + slope * (pl.col("a") - pl.col("b")))
    fit = pipeline.fit(rows, "y", basis=basis, solver="ridge")
    far = pl.DataFrame({"a": [3.0], "b": [-1.0], "idle": [0.5]})
    assert_allclose(predicted(fit, far), 1 + 4 * slope, rtol=1e-6)


def test_the_width_that_is_reported_for_one_input_can_be_given_again():
    fit = pipeline.fit(Dataset(builtin="sine"), basis="rbf")
    (gaussians,) = fit.model.predictor.design.parts
    basis = pipeline.Rbf(gaussians.centres, fit.settings["basis.width"])
    again = pipeline.fit(Dataset(builtin="sine"), basis=basis)
    assert again.metrics["rmse"] == pytest.approx(fit.metrics["rmse"])
    assert (fit.is_tuned, again.is_tuned) == (True, False)
