"""Whole commands, against a bare script that opens the same MLflow store and logs one metric."""

import compileall
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pipeline
from benchmarks.harness import print_table, side_by_side

BARE = """
import mlflow
mlflow.set_tracking_uri("sqlite:///mlflow.db")
with mlflow.start_run():
    mlflow.log_metric("rmse", 1.0)
"""
SWEEP = "-m solver=glob(*) basis=glob(*)"


@dataclass(frozen=True)
class Command:
    title: str
    words: str
    at_most: float
    status: int = 0


COMMANDS = (
    Command("--help", "--help", 0.3),
    Command("A refused setting", "solver=qrr", 0.3, status=2),
    Command(
        "Default fit, untracked, no report", "tracking.enabled=false report.enabled=false", 0.5
    ),
    Command("RBF fit, tracked, with report and model", "solver=svd basis=rbf", 1.3),
    Command("Every solver with every basis: 24 fits of sine", f"{SWEEP} dataset=sine", 6.0),
    Command("The same 24 fits of co2", SWEEP, 6.0),
)


def run_python(folder: str, arguments: list[str], status: int = 0) -> None:
    environment = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_TRACKING_URI": ""}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode != status:
        sys.exit(f"{' '.join(arguments)} exited with {done.returncode}:\n{done.stderr}")


def main() -> None:
    compileall.compile_dir(Path(pipeline.__file__).parent, quiet=1)
    with TemporaryDirectory() as folder:
        python = partial(run_python, folder)
        python(["-m", "pipeline"])  # Creates the store, and warms the caches.
        ours = {
            each.title: partial(python, ["-m", "pipeline", *each.words.split()], each.status)
            for each in COMMANDS
        }
        timings = side_by_side({"bare": partial(python, ["-c", BARE]), **ours})

    bare = timings["bare"].seconds
    rows = [["The bare MLflow script", f"{bare:.2f}", "", ""]]
    for command in COMMANDS:
        seconds = timings[command.title].seconds
        goal = f"{command.at_most:g}×" + " missed" * (seconds / bare > command.at_most)
        rows.append([command.title, f"{seconds:.2f}", f"{seconds / bare:.2f}×", goal])
    print_table(["Command", "Seconds", "Of the bare script", "At most"], rows)
