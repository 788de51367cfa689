"""Files as their authors published them fit untouched, and agree with another reader's numbers."""

import numpy as np
import pandas as pd
import pytest

import pipeline

AUTO = [
    "mpg",
    "cylinders",
    "size",
    "horsepower",
    "weight",
    "acceleration",
    "year",
    "origin",
    "name",
]
CO2 = ["year", "month", "date", "average", "deseasonalized", "days", "sd", "uncertainty"]


def assert_fits_like(fit, frame, target):
    inputs = frame.drop(columns=target).astype(float)
    centred = inputs - inputs.mean()
    slopes = np.linalg.lstsq(centred, frame[target] - frame[target].mean(), rcond=1e-12)[0]
    assert fit.metrics["rows"] == len(frame)
    assert fit.weights["term"].to_list() == ["intercept", *inputs]
    assert fit.weights["weight"][1:].to_numpy() == pytest.approx(slopes, rel=1e-6, abs=1e-9)


def test_semicolons_and_a_late_float(shared):
    path = shared / "published" / "winequality-red.csv"
    assert_fits_like(pipeline.fit(path, "quality"), pd.read_csv(path, sep=";"), "quality")


def test_spaces_a_tab_quoted_names_and_question_marks(shared):
    path = shared / "published" / "auto-mpg.data"
    fit = pipeline.fit(path, "mpg", columns=AUTO, exclude=["name"], missing="drop")
    frame = pd.read_csv(path, sep=r"\s+", names=AUTO, na_values="?")
    assert fit.metrics["rows_dropped"] == 6
    assert_fits_like(fit, frame.drop(columns="name").dropna(), "mpg")


def test_dates_and_an_exact_sum(shared):
    path = shared / "published" / "hour.csv"
    frame = pd.read_csv(path, parse_dates=["dteday"])
    frame["dteday"] = (frame["dteday"] - pd.Timestamp(0)).dt.days
    assert_fits_like(pipeline.fit(path, "cnt"), frame, "cnt")
    assert_fits_like(pipeline.fit(path, "temp", ["dteday"]), frame[["dteday", "temp"]], "temp")


def test_comments_and_a_stand_in_for_missing_values(shared):
    path = shared / "published" / "co2_mm_mlo.txt"
    settings = {"columns": CO2, "missing_values": [-9.99], "missing": "drop"}
    frame = pd.read_csv(path, sep=r"\s+", names=CO2, comment="#", na_values=[-9.99])
    fit = pipeline.fit(path, "average", ["date", "sd"], **settings)
    assert_fits_like(fit, frame[["date", "sd", "average"]].dropna(), "average")


def test_row_names_in_a_wide_table(shared):
    path = shared / "published" / "gasoline.csv"
    assert_fits_like(pipeline.fit(path, "octane"), pd.read_csv(path), "octane")
