"""Predicting, saving and loading."""

import json
import pickle
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import pipeline
from pipeline import Fourier, Linear, Polynomial, Product, Rbf, Spline, Terms
from tests.fit.samples import mixed_table, shaped_table

TABLE = mixed_table()
SAVED = Path(__file__).with_name("saved")
EVERY_KIND = Terms(
    [
        Polynomial(2, columns=["a"]),
        Spline(4, columns=["b"]),
        Fourier(3.0, 1, columns=["a"]),
        Rbf(3, 1.0, columns=["a", "b"]),
        Product([Linear(columns=["a"]), Linear(columns=["city"])]),
    ]
)


@dataclass(frozen=True)
class Hinge(pipeline.Basis):
    def learn(self, inputs):
        return Hinges(inputs.names, np.median(inputs.sample(), axis=0))


@dataclass(frozen=True)
class Hinges(pipeline.Expansion):
    knees: np.ndarray

    def terms(self):
        return [f"hinge({name})" for name in self.columns]

    def fill(self, x, out):
        np.maximum(x - self.knees, 0, out=out)


@pytest.mark.parametrize(
    "options",
    [
        {"data": TABLE, "target": ["y", "z"], "basis": EVERY_KIND, "errors": "hc3"},
        {"data": shaped_table("wide"), "target": "y", "solver": pipeline.Ridge(2.0)},
        {"data": shaped_table("deficient"), "target": "y"},
    ],
    ids=["every kind", "wide", "deficient"],
)
def test_a_saved_model_predicts_as_the_fit_does(options, tmp_path):
    fit, data = pipeline.fit(**options), options["data"]
    fit.save(tmp_path)
    for model in (pipeline.load(tmp_path), pickle.loads(pickle.dumps(fit.model))):
        assert_frame_equal(model.predict(data), fit.predict(data), rel_tol=1e-12)
    fitted = fit.rows().select("^fitted.*$").to_numpy()
    assert_allclose(fit.predict(data).select("^prediction.*$").to_numpy(), fitted, rtol=1e-10)
    assert_frame_equal(pl.read_csv(tmp_path / "weights.csv"), fit.weights, check_exact=True)
    assert json.loads((tmp_path / "metrics.json").read_text()) == fit.metrics
    with pytest.raises(pipeline.InputError, match="never overwritten"):
        fit.save(tmp_path)


@pytest.mark.parametrize("name", ["every_kind", "wide_ridge", "deficient", "levelled"])
def test_models_of_format_version_1_still_predict_what_they_did(name):
    expected = pl.read_csv(SAVED / name / "predictions.csv")
    predicted = pipeline.load(SAVED / name).predict(expected)
    assert_frame_equal(predicted, expected.select(predicted.columns), rel_tol=1e-10)


def test_a_users_own_basis_fits_saves_and_loads(tmp_path):
    fit = pipeline.fit(TABLE, "y", ["a", "city"], basis=Hinge())
    bent = TABLE.with_columns(a=(pl.col("a") - pl.col("a").median()).clip(0))
    assert_allclose(fit.weights["weight"], pipeline.fit(bent, "y", ["a", "city"]).weights["weight"])
    fit.save(tmp_path)
    assert_frame_equal(pipeline.load(tmp_path).predict(TABLE), fit.predict(TABLE))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "Upgrade orthofit"),
        ('"kind": "Lines"', '"kind": "fractions:Fraction"', "not an Expansion"),
        ('"kind": "Lines"', '"kind": "absent_module:Lines"', "cannot be imported"),
        ('"intercept"', '"intercept', "damaged"),
    ],
)
def test_a_model_that_cannot_be_read_is_refused_clearly(old, new, message, tmp_path):
    pipeline.fit(TABLE, "y", ["a"]).save(tmp_path)
    file = tmp_path / "model/model.json"
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(pipeline.InputError, match=message):
        pipeline.load(tmp_path)


def test_an_unseen_level_is_refused_by_name():
    fit = pipeline.fit(pl.DataFrame({"kind": list("abab"), "y": [1, 2, 3, 4]}), "y")
    with pytest.raises(pipeline.InputError, match=r"(?s)(?=.*kind)(?=.*'c')"):
        fit.predict(pl.DataFrame({"kind": ["a", "c"]}))


def test_rows_outside_the_range_or_off_a_dependency_are_extrapolated():
    fit = pipeline.fit(shaped_table("deficient"), "y")
    new = pl.DataFrame(
        {"x3": [1.0, 0.0, 0.0], "x2": [0.0, 0, 99], "x1": [0.5, 0.5, 0], "x0": [0.5, 0.5, 0]}
    )
    assert fit.predict(new, None)["extrapolated"].to_list() == [False, True, True]
    assert fit.predict(new)["low"].is_null().to_list() == [False, True, False]


def test_both_ends_of_the_training_range_are_inside_it():
    fit = pipeline.fit(pl.DataFrame({"x": [1, 2, 3], "y": [1, 3, 2]}), "y")
    flags = fit.predict(pl.DataFrame({"x": [0.9, 1, 3, 3.1]}))["extrapolated"]
    assert flags.to_list() == [True, False, False, True]


def test_a_file_keeps_its_rows_and_columns_and_is_scored(tmp_path):
    fit = pipeline.fit(TABLE, "y", ["a", "b", "city"])
    gap = pl.when(pl.int_range(120) != 3).then("a")
    new = TABLE.reverse().with_columns(a=gap, low=pl.lit("mine"))
    dataset = pipeline.Dataset(frame=new, missing="drop")
    scores = pipeline.predict_file(fit.model, dataset, tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert_frame_equal(written.select(new.columns), new)
    assert written["prediction"].is_null().arg_true().to_list() == [3]
    assert (written["low_"] < written["mean_low"]).all()
    errors = (written["y"] - written["prediction"]).drop_nulls()
    assert (scores.rows, scores.metrics["mae"]) == (120, pytest.approx(errors.abs().mean()))


def test_fitting_writes_nothing_and_loads_neither_mlflow_nor_hydra(tmp_path):
    script = (
        "import pipeline, sys; print(pipeline.fit(pipeline.Dataset(builtin='sine')));"
        "assert not {'mlflow', 'hydra'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, list(tmp_path.iterdir())) == (0, []), done.stderr
    assert b"intercept" in done.stdout
