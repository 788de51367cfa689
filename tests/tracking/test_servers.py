"""A real MLflow server on loopback, and its UI in a real browser."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.cli.harness import (
    NO_REPORT,
    finished,
    free_port,
    logged_runs,
    orthofit,
    refusal,
    started,
    wait_until,
)

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = browser.new_page(viewport={"width": 2400, "height": 1200})
        page.set_default_timeout(90_000)
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        yield page
        browser.close()


def test_the_link_opens_on_a_leaderboard_whose_runs_can_be_compared(store, page):
    orthofit("dataset=sine", "name=another split", NO_REPORT)
    swept = "basis=linear,polynomial,spline", "dataset=sine", "split.test=0.2"
    orthofit("-m", *swept, NO_REPORT)
    best_first = sorted(logged_runs()[1:], key=lambda run: run.data.metrics["loo_rmse"])
    port = free_port()
    with started("task=ui", f"server.port={port}") as ui:
        assert "held out" in ui.stdout.readline()
        page.goto(ui.stdout.readline().strip())

        page.get_by_text("3 matching runs").wait_for()
        columns = ["basis", "solver", "loo_rmse", "test_rmse", "log10_condition", "orthogonality"]
        for column in [*columns, "trusted_digits"]:
            page.get_by_role("columnheader", name=column).wait_for()
        for rank, run in enumerate(best_first):
            row = page.locator(f'[row-index="{rank}"]')
            row.get_by_role("link", name=run.info.run_name).wait_for()
            row.get_by_role("checkbox").check()

        page.get_by_role("button", name="Compare", exact=True).click()
        page.get_by_text("Comparing 3 Runs").wait_for()
        weights = page.get_by_role("row").filter(has_text="weight.intercept")
        weights.wait_for()
        assert weights.get_by_role("cell").count() == 3
        page.get_by_role("link", name="log10_singular_value").click()
        page.locator(".scatterlayer .trace").nth(2).wait_for(state="attached")

        assert "server.port" in refusal("task=ui", f"server.port={port}")
        ui.terminate()
        assert "Traceback" not in finished(ui).err
    assert not is_listening(port)


def test_every_task_works_against_a_tracking_server(empty_store, sales, monkeypatch):
    Path("server").mkdir()
    shutil.copy(empty_store, "server/mlflow.db")
    port = free_port()
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    options = "--port", port, "--workers", 1, "--backend-store-uri", "sqlite:///mlflow.db"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with started(
        *options, command=[sys.executable, "-m", "mlflow", "server"], cwd="server", **quiet
    ):
        wait_until(lambda: is_listening(port))
        uri = f"http://me:hunter2@127.0.0.1:{port}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        fit = orthofit(*sales, "output=run", NO_REPORT)
        shutil.rmtree("run")
        (run,) = logged_runs()
        assert run.info.status == "FINISHED"
        assert run.info.artifact_uri.startswith("mlflow-artifacts:")

        orthofit("task=register", "name=prices")
        for number, model in enumerate(["latest", "models:/prices/latest"]):
            orthofit("task=predict", f"model={model}", sales[0], f"output={number}.csv")
            assert pl.read_csv(f"{number}.csv").select(pl.corr("price", "prediction")).item() > 0.99
        assert "basis=linear" in orthofit("task=compare").out
        links = orthofit("task=ui").out
        assert f"http://127.0.0.1:{port}/#/experiments/" in links
        assert "hunter2" not in fit.out + fit.err + links + str(run.data)
    assert not Path("mlflow.db").exists()
