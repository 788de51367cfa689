import json
import math
import os
import shutil
from pathlib import Path

import polars as pl
import pytest

import pipeline
from pipeline.tracking.location import TrackingError, redact
from pipeline.tracking.record import GROUP_TAG, MOST_SERIES_POINTS, legal_keys
from tests.cli.harness import NO_REPORT, client, logged_runs, orthofit, refusal


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder): file.read_bytes() for file in files}


def test_a_run_holds_the_settings_metrics_spectrum_data_and_files(store, sales):
    result = orthofit(*sales, "solver=ridge", "solver.alpha=0.5", "output=run")
    (run,) = logged_runs()
    run_id = run.info.run_id
    assert run_id in result.out
    assert run.info.status == "FINISHED"
    assert run.info.run_name == "basis=linear solver=ridge solver.alpha=0.5"
    assert client().get_experiment(run.info.experiment_id).name == "sales"
    params = {"basis": "linear", "solver": "ridge", "solver.alpha": "0.5", "intercept": "true"}
    assert params.items() <= run.data.params.items()

    saved = json.loads(Path("run/metrics.json").read_text())
    assert {k: v for k, v in saved.items() if v is not None}.items() <= run.data.metrics.items()
    fit = pipeline.fit("sales.csv", target="price", solver=pipeline.Ridge(alpha=0.5))
    assert run.data.metrics["weight.area"] == fit.weights["weight"][1]
    spectrum = client().get_metric_history(run_id, "log10_singular_value")
    assert [point.value for point in sorted(spectrum, key=lambda point: point.step)] == [
        math.log10(value) for value in fit.singular_values
    ]
    assert run.inputs.dataset_inputs[0].dataset.digest == fit.table.digest()
    assert contents(client().download_artifacts(run_id, "")) == contents("run")


def test_a_refused_fit_is_failed_with_its_reason_and_conditioning(store):
    message = refusal("dataset=collinear", "solver=normal")
    (run,) = logged_runs()
    assert run.info.status == "FAILED"
    assert run.data.tags["failure"] in message
    assert run.data.params["solver"] == "normal"
    assert any(key.startswith("log10_condition") for key in run.data.metrics)


def test_python_logs_a_fit_with_one_call_and_joins_the_same_group(store, sales):
    orthofit(*sales, NO_REPORT)
    before = dict(os.environ)
    fit = pipeline.fit("sales.csv", target="price", solver="qr")
    extra = {"true error": 1e-9, "undefined": None, "infinite": math.inf}
    run = client().get_run(pipeline.log(fit, report=False, metrics=extra, tags={"by": "me"}))
    assert (run.info.status, run.data.params["solver"]) == ("FINISHED", "qr")
    assert run.data.metrics.keys() & extra.keys() == {"true error"}
    assert run.data.tags["by"] == "me"
    assert len({each.data.tags[GROUP_TAG] for each in logged_runs()}) == 1
    assert dict(os.environ) == before


def test_any_column_name_can_be_logged(store):
    names = ["price ($)", "price (€)", "../°C", "x" * 300]
    columns = {
        name: [float(i**power % 7) for i in range(20)] for power, name in enumerate(names, 1)
    }
    frame = pl.DataFrame(columns | {"y/1": range(20), "y%": range(20, 0, -1)})
    fit = pipeline.fit(frame, target=["y/1", "y%"])
    logged = client().get_run(pipeline.log(fit, report=False)).data.metrics
    weights = [value for key, value in logged.items() if key.startswith("weight.")]
    assert sorted(weights) == sorted(fit.weights["weight"])


def test_keys_stay_distinct():
    assert legal_keys(["x^2", "x_2", "X_2", ""]) == ["x_2", "x_2 -2", "X_2 -3", "_"]


def test_a_long_spectrum_and_many_weights_are_thinned_series(store):
    rbf = pipeline.Rbf(centers=250, width=1e-3)
    fit = pipeline.fit(pl.DataFrame({"x": range(400), "y": range(400)}), target="y", basis=rbf)
    run_id = pipeline.log(fit, report=False)
    steps = sorted(point.step for point in client().get_metric_history(run_id, "singular_value"))
    assert (len(steps), steps[0], steps[-1]) == (MOST_SERIES_POINTS, 1, len(fit.singular_values))
    assert not any(key.startswith("weight.") for key in client().get_run(run_id).data.metrics)
    series = client().get_metric_history(run_id, "weights")
    assert len(series) == MOST_SERIES_POINTS
    assert all(point.value == fit.weights["weight"][point.step - 1] for point in series)


def test_a_deleted_experiment_gets_a_successor(store):
    client().delete_experiment(client().create_experiment("co2"))
    assert "experiment co2-2" in orthofit(NO_REPORT).out
    assert [run.info.status for run in logged_runs()] == ["FINISHED"]
    assert "basis=linear" in orthofit("task=compare", "tracking.experiment=co2").out


def test_a_store_elsewhere_keeps_its_files_beside_it(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///100%25 größe %3F/runs.db")
    orthofit(NO_REPORT, "output=run")
    assert sorted(path.name for path in Path().iterdir()) == ["100% größe ?", "run"]
    assert sorted(path.name for path in Path("100% größe ?").iterdir()) == ["mlruns", "runs.db"]
    assert [run.info.status for run in logged_runs()] == ["FINISHED"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgresql://me:p@ss/w:rd@db:5432/runs", "postgresql://me:***@db:5432/runs"),
        ("postgresql://me:12/34/x@db/runs", "postgresql://me:***@db/runs"),
        ("at https://token@host/a failed", "at https://***@host/a failed"),
        ("https://host/a.parquet?sig=abc&se=1", "https://host/a.parquet?sig=***&se=***"),
        ("http://127.0.0.1:5000/api", "http://127.0.0.1:5000/api"),
        ("abfss://container@account/part-?.parquet", "abfss://container@account/part-?.parquet"),
    ],
)
def test_secrets_are_hidden(text, shown):
    assert redact(text) == shown


def test_runs_with_other_row_weights_are_not_ranked_together(store, sales):
    for row_weight in (None, "rooms"):
        pipeline.log(
            pipeline.fit("sales.csv", "price", ["area"], row_weight=row_weight), report=False
        )
    assert len({run.data.tags[GROUP_TAG] for run in logged_runs()}) == 2


def test_a_run_whose_files_cannot_be_stored_is_failed_and_not_left_running(store, sales):
    fit = pipeline.fit("sales.csv", "price")
    pipeline.log(fit, report=False)
    shutil.rmtree("mlruns")
    Path("mlruns").write_text("in the way")
    with pytest.raises(TrackingError):
        pipeline.log(fit, report=False)
    assert sorted(run.info.status for run in logged_runs()) == ["FAILED", "FINISHED"]
