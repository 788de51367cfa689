"""The model as MLflow sees it."""

import json
import sys
import sysconfig
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import requests
from polars.testing import assert_frame_equal

import pipeline
from tests.cli.harness import (
    NO_REPORT,
    UNTRACKED,
    finished,
    free_port,
    in_new_process,
    orthofit,
    started,
)

LOAD = """
import mlflow, pandas
mlflow.set_tracking_uri("sqlite:///mlflow.db")
model = mlflow.pyfunc.load_model("models:/prices/1")
model.predict(pandas.read_csv("sales.csv")).to_csv("predicted.csv", index=False)
import pipeline
print(pipeline.__file__)
"""


def expected(folder):
    return pipeline.load(folder).predict(pl.read_csv("sales.csv"))


def test_a_registered_model_loads_where_orthofit_is_not_installed(store, sales, monkeypatch):
    orthofit(*sales, "basis=rbf", "output=run", NO_REPORT)
    orthofit("task=register", "name=prices")
    # Without `site`, the dependencies are found and the link to the checkout is not.
    monkeypatch.setenv("PYTHONPATH", sysconfig.get_path("purelib"))
    result = in_new_process(LOAD, command=[sys.executable, "-S", "-c"])
    assert result.status == 0, result.err
    assert "orthofit.zip" in result.out
    assert_frame_equal(pl.read_csv("predicted.csv"), expected("run"), rel_tol=1e-12)


@pytest.mark.parametrize("target", ["price", "[price,area]"])
def test_the_signature_is_true_and_nothing_is_pickled_or_sought_in_an_index(sales, target):
    from mlflow import pyfunc

    orthofit(sales[0], f"dataset.target={target}", "output=run", *UNTRACKED)
    model = pyfunc.load_model("run/model")
    predicted = model.predict(pd.read_csv("sales.csv").iloc[::-1])
    assert list(predicted.index) == list(range(59, -1, -1))
    signature = model.metadata.signature
    assert signature.inputs.input_names()[-2:] == ["rooms", "city"]
    assert signature.outputs.input_names() == list(predicted.columns)
    assert "orthofit" not in Path("run/model/requirements.txt").read_text()
    assert not list(Path("run").rglob("*.pkl"))


def test_the_server_gives_the_fits_predictions_and_explains_refusals(sales):
    orthofit(*sales, "basis=spline", "output=run", *UNTRACKED)
    with started("task=serve", "model=run", f"server.port={free_port()}") as server:
        announcement = server.stdout.readline()
        assert announcement, server.stderr.read()
        url = announcement.split()[-1]
        assert url.startswith("http://127.0.0.1:")
        rows = pl.read_csv("sales.csv").drop("price").to_dicts()
        answer = requests.post(url, json={"dataframe_records": rows}, timeout=120)
        assert answer.json()["predictions"] == expected("run").to_dicts()

        for bad, word in (({"city": "Paris"}, "Paris"), ({"area": None}, "area")):
            refused = requests.post(url, json={"dataframe_records": [rows[0] | bad]}, timeout=120)
            assert refused.status_code == 400
            assert word in refused.json()["message"].partition("Error:")[2]
        server.terminate()
        assert "Traceback" not in finished(server).err


def test_an_undefined_interval_is_null():
    from pipeline.tracking.pyfunc import Predictor

    exact = pipeline.fit(pl.DataFrame({"x": [0.0, 1.0], "y": [1.0, 3.0]}), target="y")
    served = Predictor(exact.model).predict(pd.DataFrame({"x": [0.5]})).to_dict(orient="records")
    (row,) = json.loads(json.dumps(served, allow_nan=False))
    assert (row["prediction"], row["low"]) == (pytest.approx(2), None)
