from pathlib import Path

import polars as pl
import pytest

import pipeline
from tests.cli.harness import NO_REPORT, UNTRACKED, logged_runs, orthofit, refusal


def predictions(model):
    Path("out.csv").unlink(missing_ok=True)
    orthofit("task=predict", f"model={model}", "dataset.path=sales.csv", "output=out.csv")
    return pl.read_csv("out.csv")["prediction"].to_list()


def fitted(**settings):
    fit = pipeline.fit("sales.csv", target="price", **settings)
    return pytest.approx(fit.predict(pl.read_csv("sales.csv"))["prediction"].to_list(), rel=1e-12)


def test_every_way_to_name_a_model(store, sales):
    orthofit(*sales, "basis=spline", "output=first", NO_REPORT)
    orthofit(*sales, "basis=linear", "output=second", NO_REPORT)
    first = logged_runs()[0]
    run_id = first.info.run_id
    registered = orthofit("task=register", f"model={run_id[:8]}", "name=prices").out.split()[-1]
    assert registered == "models:/prices/1"

    spline = fitted(basis="spline")
    logged_model = f"models:/{first.outputs.model_outputs[0].model_id}"
    for model in (
        "first",
        "first/model",
        run_id,
        f"runs:/{run_id}/model",
        logged_model,
        registered,
    ):
        assert predictions(model) == spline
    assert predictions("latest") == fitted(basis="linear")

    orthofit(*sales, "basis=rbf", *UNTRACKED)
    assert predictions("latest") == fitted(basis="rbf")

    for model in ("nowhere", "0" * 32, "models:/other/1", f"runs:/{'0' * 32}/model"):
        assert model in refusal("task=predict", f"model={model}", sales[0])


def test_predictions_are_scored_when_the_target_is_there(sales):
    orthofit(*sales, *UNTRACKED)
    assert "rmse" in orthofit("task=predict", sales[0]).out
    pl.read_csv("sales.csv").drop("price").write_csv("new.csv")
    unscored = orthofit("task=predict", "dataset.path=new.csv").out
    assert "60 rows" in unscored
    assert "rmse" not in unscored


def test_refusals(sales):
    assert "no finished run" in refusal("task=predict", sales[0])
    orthofit(*sales, *UNTRACKED)
    assert "dataset.path" in refusal("task=predict")
    assert "nothing is overwritten" in refusal("task=predict", sales[0], "output=sales.csv")
    Path("new.csv").write_text("area,rooms,city\n50,2,Paris\n")
    assert "Paris" in refusal("task=predict", "dataset.path=new.csv", "output=out.csv")
    assert not Path("out.csv").exists()
