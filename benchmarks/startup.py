"""Whole commands, against a bare script that opens the same MLflow store and logs one metric.

python -m benchmarks.startup [--repeats N]
"""

import argparse
import compileall
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pipeline

BARE = """
import mlflow
mlflow.set_tracking_uri("sqlite:///mlflow.db")
with mlflow.start_run():
    mlflow.log_metric("rmse", 1.0)
"""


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
    Command("Sweep of 24 small fits", "-m solver=glob(*) basis=glob(*)", 6.0),
)


def seconds(arguments: list[str], folder: str, status: int = 0) -> float:
    environment = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_TRACKING_URI": ""}
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode != status:
        sys.exit(f"{' '.join(arguments)} exited with {done.returncode}:\n{done.stderr}")
    return time.perf_counter() - start


def main(repeats: int = 3) -> None:
    compileall.compile_dir(Path(pipeline.__file__).parent, quiet=1)
    bare: list[float] = []
    ours: dict[Command, list[float]] = {command: [] for command in COMMANDS}
    with TemporaryDirectory() as folder:
        seconds(["-m", "pipeline"], folder)  # creates the store, and warms the caches
        # In turns, so that a change in the machine's load falls on both sides.
        for _ in range(repeats):
            bare.append(seconds(["-c", BARE], folder))
            for command, times in ours.items():
                arguments = ["-m", "pipeline", *command.words.split()]
                times.append(seconds(arguments, folder, command.status))

    print(f"{'Command':<42}{'Seconds':>8}{'Ratio':>8}{'At most':>9}")
    print(f"{'Bare MLflow script':<42}{median(bare):>8.2f}")
    for command, times in ours.items():
        ratio = median(times) / median(bare)
        row = f"{command.title:<42}{median(times):>8.2f}{ratio:>7.2f}×{command.at_most:>8.1f}×"
        print(row + ("  missed" if ratio > command.at_most else ""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    main(parser.parse_args().repeats)
