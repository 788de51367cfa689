from pathlib import Path

import polars as pl
import pytest

import pipeline
from tests.cli.harness import NO_REPORT, UNTRACKED, in_new_process, logged_runs, orthofit, refusal

HINGE = """
from dataclasses import dataclass

from pipeline import Basis, Expansion


@dataclass(frozen=True, eq=False)
class Bent(Expansion):
    knee: float

    def terms(self):
        return ["line", "bend"]

    def fill(self, x, out):
        out[:, 0] = x[:, 0]
        out[:, 1] = (x[:, 0] - self.knee).clip(0)


@dataclass(frozen=True)
class Hinge(Basis):
    knee: float = 0.0

    def learn(self, inputs):
        return Bent(inputs.names, self.knee)
"""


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
    assert run_id in orthofit("task=register", "model=first", "name=prices").out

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

    for model in ("nowhere", "0" * 32, "models:/other/1", "runs:/x"):
        assert model in refusal("task=predict", f"model={model}", sales[0])


def test_predictions_are_scored_when_the_target_is_there(sales):
    orthofit(*sales, *UNTRACKED)
    assert "rmse" in orthofit("task=predict", sales[0]).out
    pl.read_csv("sales.csv").drop("price").write_csv("new.csv")
    unscored = orthofit("task=predict", "dataset.path=new.csv").out
    assert "60 rows" in unscored
    assert "rmse" not in unscored


def test_a_users_own_basis_fits_and_predicts_in_a_new_process():
    Path("mine/basis").mkdir(parents=True)
    Path("mine/my_hinge.py").write_text(HINGE)
    Path("mine/basis/hinge.yaml").write_text("_target_: my_hinge.Hinge\nknee: 0\n")
    pl.DataFrame({"x": range(9), "y": [abs(x - 3) for x in range(9)]}).write_csv("v.csv")
    data = "--config-dir", "mine", "dataset.path=v.csv", "dataset.target=y", "basis.knee=3"
    orthofit(*data, "basis=hinge", "output=named", *UNTRACKED)
    summary = orthofit(*data, "basis._target_=my_hinge.Hinge", "tracking.enabled=false").out
    assert "hinge basis" in summary
    assert pl.read_csv("named/weights.csv")["weight"].to_list() == pytest.approx([3, -1, 2])

    Path("new.csv").write_text("x\n-1\n20\n")
    predicting = "task=predict", "dataset.path=new.csv", "output=out.csv"
    without_module = in_new_process(*predicting)
    assert (without_module.status, "my_hinge" in without_module.err) == (2, True)
    Path("mine/my_hinge.py").rename("my_hinge.py")
    assert in_new_process(*predicting).status == 0
    assert pl.read_csv("out.csv")["prediction"].to_list() == pytest.approx([4, 17])


def test_refusals(sales):
    assert "no finished run" in refusal("task=predict", sales[0])
    orthofit(*sales, *UNTRACKED)
    assert "dataset.path" in refusal("task=predict")
    assert "nothing is overwritten" in refusal("task=predict", sales[0], "output=sales.csv")
    Path("new.csv").write_text("area,rooms,city\n50,2,Paris\n")
    assert "Paris" in refusal("task=predict", "dataset.path=new.csv", "output=out.csv")
    assert not Path("out.csv").exists()
