import json
import os
import re
from pathlib import Path

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

import pipeline
from pipeline import progress
from pipeline.cli import console
from pipeline.cli.usage import CONF
from tests.cli.harness import UNTRACKED, orthofit, refusal, run_folders, started

PRESETS = sorted(file.stem for file in (CONF / "experiment").glob("*.yaml"))


def weights(folder):
    return pl.read_csv(Path(folder, "weights.csv"))


def metrics(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def test_a_fit_prints_its_weights_and_saves_what_python_returns(sales):
    result = orthofit(*sales, "tracking.enabled=false", "report.rows=true")
    (folder,) = run_folders()
    assert "area" in result.out
    assert str(folder) in result.out
    files = {"weights.csv", "metrics.json", "config.yaml", "report.html", "model", "rows.parquet"}
    assert files <= {file.name for file in folder.iterdir()}
    assert [path.name for path in Path("outputs").iterdir()] == [folder.name]
    assert not Path("mlflow.db").exists()
    expected = pipeline.fit("sales.csv", target="price").weights["weight"]
    assert weights(folder)["weight"].to_list() == expected.to_list()


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_fits(preset):
    orthofit(f"experiment={preset}", "output=run", *UNTRACKED)
    assert metrics("run")["r2"] > (0.05 if preset == "robust_errors" else 0.8)


def test_awkward_names_work_as_typed():
    Path("my data (v=2).csv").write_text("größe (m),1.10,other\n1,3,9\n2,5,1\n3,7,4\n", "utf-8")
    data = "dataset.path=my data (v=2).csv", "dataset.target=1.10", "dataset.features=[größe (m)]"
    orthofit(*data, "output=a run", *UNTRACKED)
    assert weights("a run")["weight"].to_list() == pytest.approx([1, 2])


def test_bad_data_is_refused_and_leaves_no_folder(sales):
    assert "Did you mean 'price'?" in refusal(sales[0], "dataset.target=prize", *UNTRACKED)
    assert not Path("outputs").exists()


@pytest.mark.parametrize("output", ["run", "sales.csv", "."])
def test_nothing_is_overwritten(sales, output):
    orthofit(*sales, "output=run", *UNTRACKED)
    before = {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}
    assert "nothing is overwritten" in refusal(f"output={output}", *UNTRACKED)
    assert before == {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


def test_a_run_repeats_from_another_folder_and_notices_changed_data(sales):
    orthofit(*sales, "basis=polynomial", "basis.degree=2", "output=first", *UNTRACKED)
    Path("elsewhere").mkdir()
    os.chdir("elsewhere")
    assert "changed" not in orthofit("--repeat", "../first/config.yaml", "output=same").err
    assert_frame_equal(weights("same"), weights("../first"), check_exact=True)

    pl.read_csv("../sales.csv").head(50).write_csv("../sales.csv")
    assert "data has changed" in orthofit("--repeat", "../first", "solver=qr", "output=new").err
    saved = yaml.safe_load(Path("new/config.yaml").read_text())
    assert (saved["solver"]["_target_"][-2:], saved["basis"]["degree"]) == ("Qr", 2)


def test_a_fit_outlives_a_report_that_fails(monkeypatch):
    monkeypatch.setattr("pipeline.report.page.render", lambda fit: 1 / 0)
    result = orthofit("tracking.enabled=false", "output=run", status=1)
    assert "The fit is in run, without report.html" in result.err
    assert metrics("run")["rows"] > 0


def test_an_interrupted_save_leaves_nothing(monkeypatch):
    def interrupt(fit):
        raise KeyboardInterrupt

    monkeypatch.setattr("pipeline.report.page.render", interrupt)
    assert "intercept" in orthofit("tracking.enabled=false", "output=run", status=130).out
    assert not list(Path().iterdir())


def test_a_fit_is_saved_when_nobody_reads_its_summary():
    with started("output=run", *UNTRACKED) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)
    assert metrics("run")["rows"] > 0


def test_control_characters_do_not_reach_the_terminal():
    Path("a.csv").write_text("x\x1b[2J,y\n1,2\n2,5\n3,5\n")
    fitted = orthofit("dataset.path=a.csv", "dataset.target=y", *UNTRACKED)
    refused = refusal("dataset.path=a.csv", "dataset.target=\x1b[2J", *UNTRACKED)
    assert "[2J" in fitted.out
    assert "\x1b" not in fitted.out + refused


def test_progress_shows_the_stage_the_rows_and_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr("tqdm.std.time", iter(range(0, 10_000, 10)).__next__)
    with progress.listening(console.progress_bar), progress.stage("Fitting", 4_000_000) as advance:
        advance(1_000_000)
    shown = capsys.readouterr()
    assert not shown.out
    assert re.search(r"Fitting: +25% .* 1.00M of 4.00M rows, \d\d:\d\d left", shown.err)
