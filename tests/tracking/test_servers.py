"""A real MLflow server on loopback, and its UI in a real browser."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin

import polars as pl
import pytest
import requests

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
# Without a graphics card, Chromium would emulate one.
PLAIN = ["--disable-gpu", "--disable-3d-apis"]
ELSEWHERE = re.compile(r"^(?!(blob:)?http://127\.0\.0\.1:)")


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
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE + PLAIN)
        page = browser.new_page(viewport={"width": 1680, "height": 800}, reduced_motion="reduce")
        page.set_default_timeout(90_000)
        page.route(ELSEWHERE, lambda route: route.abort())
        yield page
        browser.close()


def compared(page, metric):
    """The values in one of the last rows of the compare page, which draws only the rows in view."""
    values = page.locator(".ReactVirtualized__Grid").last
    # In two moves, because MLflow's labels follow the values one move late.
    for short_by in (2, 0):
        values.evaluate(
            """(grid, shortBy) => new Promise(done => {
                grid.onscroll = done;
                grid.scrollTop = grid.scrollHeight - grid.clientHeight - shortBy;
            })""",
            short_by,
        )
    label = page.get_by_role("link", name=metric).bounding_box()
    middle = label["y"] + label["height"] / 2
    cells = values.locator(".ReactVirtualized__Grid__innerScrollContainer > *").evaluate_all(
        "cells => cells.map(cell => [cell.innerText, cell.getBoundingClientRect().toJSON()])"
    )
    return [float(text) for text, box in cells if box["top"] < middle < box["bottom"]]


def test_the_link_leads_to_a_leaderboard_a_comparison_and_a_report(store, page):
    orthofit("dataset=sine", "name=another split", NO_REPORT)
    swept = "basis=polynomial", "basis.degree=1,3,4", "dataset=sine", "split.test=0.2"
    orthofit("-m", *swept)
    best_first = sorted(logged_runs()[1:], key=lambda run: run.data.metrics["loo_rmse"])
    port = free_port()
    with started("task=ui", f"server.port={port}") as ui:
        assert "held out" in ui.stdout.readline()
        link = ui.stdout.readline().strip()
        page.goto(link)

        page.get_by_text("3 matching runs").wait_for()
        assert not page.get_by_text("Welcome to MLflow Assistant").is_visible()
        columns = ["basis", "solver", "loo_rmse", "test_rmse", "log10_condition", "orthogonality"]
        for column in [*columns, "trusted_digits"]:
            page.get_by_role("columnheader", name=column).first.wait_for()
        for rank, run in enumerate(best_first):
            row = page.locator(f'[row-index="{rank}"]')
            row.get_by_role("link", name=run.info.run_name).wait_for()
            row.get_by_role("checkbox", name="row selection").check()

        page.get_by_role("button", name="Compare", exact=True).click()
        page.get_by_text("Comparing 3 Runs").wait_for()
        spectra = page.get_by_role("link", name="log10_singular_value").get_attribute("href")
        intercepts = [run.data.metrics["weight.intercept"] for run in best_first]
        assert compared(page, "weight.intercept") == pytest.approx(intercepts, abs=1e-3)
        page.goto(urljoin(link, spectra))
        page.locator(".scatterlayer .trace").nth(2).wait_for(state="attached")

        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(f"{link.partition('?')[0]}/{best_first[0].info.run_id}/artifacts/report.html")
        report = page.frame_locator("iframe")
        report.get_by_text("of the variance of y").first.wait_for()
        report.locator("svg").first.wait_for()
        assert report.locator("html").evaluate("page => page.scrollWidth <= page.clientWidth")

        assert requests.get(link, headers={"Host": "elsewhere.invalid"}).status_code == 403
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
