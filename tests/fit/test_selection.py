"""Every shortcut beside real refits."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import pipeline
from pipeline.stages.rows import DesignRows
from pipeline.stages.training import Training
from tests.fit.samples import column, mixed_table, shaped_table


def refit(x, y, weights, alpha):
    """Ridge, or least norm, with a free intercept, by NumPy's SVD."""
    centre, mean = np.average(x, axis=0, weights=weights), np.average(y, weights=weights)
    roots = np.sqrt(weights)
    left, values, right = np.linalg.svd((x - centre) * roots[:, None], full_matrices=False)
    gains = np.where(values > 1e-10 * values[0], values / (values**2 + alpha + 1e-300), 0)
    slopes = right.T @ (gains * (left.T @ ((y - mean) * roots)))
    return lambda new: mean + (new - centre) @ slopes


def errors_by_refits(x, y, weights, alpha, folds):
    errors = np.empty(len(y))
    for fold in np.unique(folds):
        out = folds == fold
        errors[out] = y[out] - refit(x[~out], y[~out], weights[~out], alpha)(x[out])
    return errors


def weighted_table(shape):
    table = shaped_table(shape).head(60)
    return table.with_columns(rho=np.random.default_rng(1).uniform(0.5, 2, len(table)))


def arrays(table):
    return table.drop("y", "rho").to_numpy(), column(table, "y"), column(table, "rho")


def folds_of(fit):
    rows = fit._choice.rows
    return rows.tiler.whole(rows.training.everything()).folds


@pytest.mark.parametrize("alpha", [0.0, 1e-12, 0.7])
@pytest.mark.parametrize("shape", ["tall", "wide", "deficient"])
def test_leave_one_out_matches_refits(shape, alpha):
    table = weighted_table(shape)
    solver = pipeline.Ridge(alpha, standardize=False) if alpha else "svd"
    fit = pipeline.fit(table, "y", row_weight="rho", solver=solver)
    errors = errors_by_refits(*arrays(table), alpha, np.arange(len(table)))
    assert_allclose(fit.rows()["loo_residual"], errors, rtol=1e-8)
    expected = np.average(errors**2, weights=table["rho"]) ** 0.5
    assert fit.metrics["loo_rmse"] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("by", ["loo", "kfold"])
@pytest.mark.parametrize("shape", ["tall", "wide", "deficient"])
def test_the_curve_over_alpha_matches_refits(shape, by):
    table, alphas = weighted_table(shape), [1e-9, 0.3, 10.0, 1e3]
    solver = pipeline.Ridge(alphas, standardize=False)
    fit = pipeline.fit(table, "y", row_weight="rho", solver=solver, select=by)
    folds = folds_of(fit) if by == "kfold" else np.arange(len(table))
    errors = [errors_by_refits(*arrays(table), alpha, folds) for alpha in alphas]
    expected = np.average(np.square(errors), axis=1, weights=table["rho"]) ** 0.5
    assert_allclose(fit.selection["score"], expected, rtol=1e-7)
    assert fit.metrics["alpha"] == alphas[expected.argmin()]


def test_five_folds_over_degrees_match_refits():
    table = mixed_table()
    fit = pipeline.fit(table, "y", ["a"], basis=pipeline.Polynomial([1, 2, 3, 6]), select="kfold")
    a, y, folds = column(table, "a"), column(table, "y"), folds_of(fit)
    assert np.bincount(folds.astype(int)).tolist() == [24] * 5
    powers = (np.vander(a, degree + 1)[:, :-1] for degree in (1, 2, 3, 6))
    expected = [np.mean(errors_by_refits(x, y, np.ones(120), 0, folds) ** 2) ** 0.5 for x in powers]
    assert_allclose(fit.selection["score"], expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("by", "metric"), [("loo", "loo_rmse"), *zip(*[["gcv", "aic", "bic"]] * 2, strict=True)]
)
@pytest.mark.parametrize(
    ("kind", "setting", "values"),
    [
        (pipeline.Polynomial, "degree", [1, 2, 4]),
        (pipeline.Spline, "knots", [2, 4, 9]),
        (pipeline.Fourier, "harmonics", [1, 2, 5]),
        (pipeline.Rbf, "centers", [3, 8, 20]),
        (lambda width: pipeline.Rbf(10, width), "width", [0.5, 1.0, 2.0]),
    ],
)
def test_a_list_scores_each_value_as_its_own_fit_would(kind, setting, values, by, metric):
    def fit(value):
        basis = kind(**{setting: value})
        return pipeline.fit(mixed_table(), "z", ["a", "b", "city"], basis=basis, select=by)

    chosen, alone = fit(values), [fit(value) for value in values]
    scores = [each.metrics[metric] for each in alone]
    assert chosen.selection[setting].to_list() == values
    assert_allclose(chosen.selection["score"], scores, rtol=1e-8)
    best = int(np.argmin(scores))
    assert chosen.settings[f"basis.{setting}"] == values[best]
    assert chosen.selection["chosen"].arg_true().to_list() == [best]
    assert_allclose(chosen.weights["weight"], alone[best].weights["weight"], rtol=1e-7)


@pytest.mark.parametrize(
    ("likeness", "rare", "passes"), [(1.0, False, 1), (1e-4, False, 1), (1.0, True, 2)]
)
def test_folds_of_long_data_match_refits_even_without_noise(monkeypatch, likeness, rare, passes):
    random = np.random.default_rng(0)
    x = random.normal(size=(21_000, 3)) * likeness + random.normal(size=(21_000, 1))
    if rare:  # Most folds never see this input move.
        x[2:, 2] = 0
    weights = random.uniform(0.5, 2, len(x))
    y = x @ [1, 2, 3] + random.normal(scale=1e-7, size=len(x))
    table = pl.DataFrame(x, orient="row").with_columns(y=y, rho=weights)
    stages, fold = [], DesignRows.fold

    def counted(self, summarise, merge, stage, **options):
        stages.append(stage)
        return fold(self, summarise, merge, stage, **options)

    monkeypatch.setattr(DesignRows, "fold", counted)
    alphas = [1e-12, 1e-3]
    solver = pipeline.Ridge(alphas, standardize=False)
    fit = pipeline.fit(table, "y", row_weight="rho", solver=solver, select="kfold")
    errors = [errors_by_refits(x, y, weights, alpha, folds_of(fit)) for alpha in alphas]
    expected = np.average(np.square(errors), axis=1, weights=weights) ** 0.5
    assert_allclose(fit.selection["score"], expected, rtol=1e-6)
    assert stages.count("folds") == passes


def test_nested_candidates_share_their_passes(monkeypatch):
    stages, reduce = [], Training.reduce

    def counted(self, summarise, merge, stage, **options):
        stages.append(stage)
        return reduce(self, summarise, merge, stage, **options)

    monkeypatch.setattr(Training, "reduce", counted)
    pipeline.fit(mixed_table(), "y", ["a"], basis=pipeline.Polynomial(range(1, 9)), solver="ridge")
    assert (stages.count("Factoring"), stages.count("Scoring")) == (1, 1)


def test_among_exact_fits_the_simplest_wins():
    x = np.linspace(-1, 2, 30)
    fit = pipeline.fit(
        pl.DataFrame({"x": x, "y": x**2}), "y", basis=pipeline.Polynomial([1, 2, 3, 7])
    )
    assert fit.settings["basis.degree"] == 2


def test_a_candidate_that_the_solver_refuses_is_passed_over_with_a_note():
    table = pl.DataFrame({"x": [0, 1, 2] * 5, "y": np.arange(15.0) % 3 + np.arange(15) / 99})
    fit = pipeline.fit(table, "y", basis=pipeline.Polynomial([1, 2, 4]), solver="normal")
    assert fit.selection["degree"].to_list() == [1, 2]
    assert "1 of 3 candidates were passed over" in fit.notes[0]
    with pytest.raises(pipeline.InputError, match="solver=normal cannot"):
        pipeline.fit(table, "y", basis=pipeline.Polynomial([4, 5]), solver="normal")


@pytest.mark.parametrize(
    "basis", [pipeline.Polynomial([1, 2, 3]), pipeline.Spline(), pipeline.Rbf()]
)
def test_held_out_rows_influence_nothing_but_the_test_error(basis):
    table = mixed_table().with_columns(later=pl.int_range(120) >= 90)
    spoilt = table.with_columns(pl.col("a", "y") * (1 + 5 * pl.col("later")))
    options = {"basis": basis, "solver": "ridge"}
    split = pipeline.Split(by="flag", column="later")
    fit = pipeline.fit(spoilt, "y", ["a", "b"], split=split, **options)
    alone = pipeline.fit(table.head(90), "y", ["a", "b"], **options)
    assert_allclose(fit.rows()["fitted"], alone.rows()["fitted"], rtol=1e-6)
    held = spoilt.tail(30)
    errors = column(held, "y") - column(alone.predict(held), "prediction")
    assert fit.metrics["test_rmse"] == pytest.approx(np.mean(errors**2) ** 0.5)
    assert fit.metrics["test_r2"] == pytest.approx(1 - np.mean(errors**2) / held["y"].var(ddof=0))


def test_folds_keep_groups_together():
    table = mixed_table()
    split = pipeline.Split(0.2, "group", "shop")
    fit = pipeline.fit(table, "y", ["a"], solver="ridge", split=split, select="kfold")
    shops = table["shop"].gather(fit.rows()["position"])
    assert pl.DataFrame({"s": shops, "f": folds_of(fit)}).n_unique() == shops.n_unique()


def test_held_out_rows_with_a_new_level_are_counted_and_not_scored():
    table = pl.DataFrame({"c": list("ababab") + list("az"), "y": [1.0, 3] * 3 + [2, 50]})
    split = pipeline.Split(by="flag", column="out")
    fit = pipeline.fit(table.with_columns(out=pl.int_range(8) > 5), "y", split=split)
    assert fit.metrics["test_rmse"] == pytest.approx(1)
    assert "unseen in training: 1" in fit.notes[-1]


def test_the_test_error_counts_row_weights():
    table = pl.DataFrame({"y": [0.0, 2, 2, 4], "w": [1, 1, 3, 1], "out": [0, 0, 1, 1]})
    fit = pipeline.fit(table, "y", row_weight="w", split=pipeline.Split(by="flag", column="out"))
    assert fit.metrics["test_rmse"] == pytest.approx(((3 * 1**2 + 1 * 3**2) / 4) ** 0.5)


def test_a_level_with_one_row_does_not_blind_the_choice():
    table = mixed_table().with_columns(lone=pl.int_range(120) == 7).cast({"lone": str})
    basis = pipeline.Polynomial([1, 2, 6])
    fit = pipeline.fit(table, "y", ["a", "b", "lone"], categorical=["lone"], basis=basis)
    without = pipeline.fit(table.filter(lone="false"), "y", ["a", "b"], basis=basis)
    assert_allclose(fit.selection["score"], without.selection["score"] * (119 / 120) ** 0.5)
