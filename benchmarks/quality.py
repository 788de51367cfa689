"""The automatic settings of `spline` and `rbf` with ridge, beside mgcv and a tuned KernelRidge.

Five-fold RMSE, where fold = row number mod 5, and the CPU seconds of a fold on one thread.
"""

import math
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn import datasets
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import pipeline
from benchmarks.collection import in_r, published_by_r
from benchmarks.harness import print_table

PUBLISHED = Path(__file__).resolve().parents[2] / "shared" / "data" / "published"
_FOLDS = 5
_MGCV = f"""
suppressMessages(library(mgcv))
rows <- read.csv(file("stdin"), stringsAsFactors = TRUE)
fold <- (seq_len(nrow(rows)) - 1) %% {_FOLDS}
term <- function(name, values) {{
  distinct <- length(unique(values))
  if (is.factor(values) || distinct < 4) name else sprintf("s(%s, k = %d)", name, min(10, distinct))
}}
errors <- function(held) {{
  training <- rows[fold != held, ]
  inputs <- training[names(training) != "y"]
  formula <- reformulate(mapply(term, names(inputs), inputs), "y")
  model <- gam(formula, data = training, method = "REML")
  predict(model, rows[fold == held, ]) - rows$y[fold == held]
}}
used <- system.time(every <- unlist(lapply(unique(fold), errors)))
cat(sum(used[1:2]) / {_FOLDS}, every)
"""

Predict = Callable[[pl.DataFrame, pl.DataFrame], np.ndarray]
"""Fits `y` in the first frame, and predicts it in the second."""


@dataclass(frozen=True)
class Score:
    errors: np.ndarray
    """Of each row while it was held out, fold after fold."""
    seconds: float

    @property
    def rmse(self) -> float:
        return math.sqrt(np.mean(self.errors**2))

    def doubt_beside(self, other: "Score") -> float:
        """The standard error of log(rmse / other.rmse), for errors that come in pairs."""
        own, others = (score.errors**2 / (score.errors**2).sum() for score in (self, other))
        return float(np.linalg.norm(own - others)) / 2


def red_wine(folder: Path) -> pl.DataFrame:
    rows = pl.read_csv(folder / "winequality-red.csv", separator=";", infer_schema_length=None)
    return rows.unique(maintain_order=True).rename({"quality": "y"})


def auto_mpg(folder: Path) -> pl.DataFrame:
    values = np.genfromtxt(folder / "auto-mpg.data", usecols=(0, 2, 3, 4, 5, 6))
    values = values[np.isfinite(values).all(axis=1)]
    return _frame(values[:, 1:], values[:, 0])


def bike_hire(folder: Path) -> pl.DataFrame:
    """Every 13th hour, which KernelRidge can afford, with the season and weekday as categories."""
    rows = pl.read_csv(folder / "hour.csv", infer_schema_length=None).gather_every(13)
    rows = rows.drop("instant", "dteday", "casual", "registered").rename({"cnt": "y"})
    return rows.with_columns(
        pl.format("level {}", name).alias(name) for name in ("season", "weekday")
    )


def robot_arm(rows: int, joints: int, noise: float) -> pl.DataFrame:
    """How far the tip of an arm is from a point: all interaction, and no input to spare."""
    random = np.random.default_rng(0)
    angles = random.uniform(-1, 1, (rows, joints))
    tip = np.exp(1j * angles.cumsum(axis=1)).sum(axis=1)
    return _frame(angles, np.abs(tip - (1 + 1j)) + random.normal(scale=noise, size=rows))


def _frame(inputs: np.ndarray, target: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(inputs, orient="row").with_columns(y=target)


def _problems() -> Iterator[tuple[str, pl.DataFrame]]:
    if PUBLISHED.is_dir():
        yield "Red wine", red_wine(PUBLISHED)
        yield "Auto MPG", auto_mpg(PUBLISHED)
        yield "Bike hire", bike_hire(PUBLISHED)
    yield "Diabetes", _frame(*datasets.load_diabetes(return_X_y=True))
    yield "Friedman 1", _frame(*datasets.make_friedman1(1000, noise=0.1, random_state=0))
    yield "Friedman 3", _frame(*datasets.make_friedman3(200, noise=0.1, random_state=0))
    yield "Robot arm", robot_arm(1000, joints=6, noise=0.02)


def cross_validated(predict: Predict, rows: pl.DataFrame) -> Score:
    folds, errors = np.arange(len(rows)) % _FOLDS, []
    start = time.process_time()
    for fold in range(_FOLDS):
        held = rows.filter(folds == fold)
        errors.append(predict(rows.filter(folds != fold), held) - held["y"].to_numpy())
    return Score(np.concatenate(errors), (time.process_time() - start) / _FOLDS)


def ours(basis: str, rows: pl.DataFrame) -> Score:
    def predict(training: pl.DataFrame, held: pl.DataFrame) -> np.ndarray:
        engine = pipeline.Local(threads=1)
        fit = pipeline.fit(training, "y", basis=basis, solver="ridge", engine=engine)
        return fit.predict(held)["prediction"].to_numpy()

    return cross_validated(predict, rows)


def kernel_ridge(rows: pl.DataFrame) -> Score:
    def predict(training: pl.DataFrame, held: pl.DataFrame) -> np.ndarray:
        x, y = training.drop("y").to_numpy(), training["y"].to_numpy()
        grid = {"alpha": np.logspace(-4, 1, 6), "gamma": np.logspace(-1.5, 0.5, 5) / x.shape[1]}
        inner = KFold(_FOLDS, shuffle=True, random_state=0)
        search = GridSearchCV(
            KernelRidge(kernel="rbf"), grid, scoring="neg_mean_squared_error", cv=inner
        )
        scaler = StandardScaler()
        search.fit(scaler.fit_transform(x), y - y.mean())
        return search.predict(scaler.transform(held.drop("y").to_numpy())) + y.mean()

    return cross_validated(predict, rows.to_dummies(cs.string()))


def mgcv(rows: pl.DataFrame) -> Score | None:
    """None where it refuses for having more terms than rows."""
    printed = in_r(_MGCV, rows.write_csv())
    if "more coefficients than data" in printed.stderr:
        return None
    printed.check_returncode()
    seconds, *errors = map(float, printed.stdout.split())
    return Score(np.array(errors), seconds)


def _compared(
    basis: str, peer: Callable[[pl.DataFrame], Score | None], problem: tuple[str, pl.DataFrame]
) -> list[str]:
    name, rows = problem
    size, own, other = f"{len(rows):,} × {rows.width - 1}", ours(basis, rows), peer(rows)
    if other is None:
        return [name, size, f"{own.rmse:#.4g}", "refused", "", f"{own.seconds:.2f}", ""]
    ratio = own.rmse / other.rmse
    return [
        name,
        size,
        *(f"{score.rmse:#.4g}" for score in (own, other)),
        f"{ratio:.3f} ± {ratio * own.doubt_beside(other):.3f}",
        *(f"{score.seconds:.2f}" for score in (own, other)),
    ]


def main() -> None:
    if not PUBLISHED.is_dir():
        print("Skipping the published data: it is not at ../shared/data.\n")
    problems, contests = list(_problems()), [("rbf", "KernelRidge", kernel_ridge)]
    if shutil.which("Rscript") and in_r("library(mgcv)").returncode == 0:
        problems += published_by_r()
        contests.insert(0, ("spline", "mgcv", mgcv))
    else:
        print("Skipping mgcv and R's datasets: they need Rscript.\n")
    with threadpool_limits(1):
        for basis, name, peer in contests:
            ours(basis, robot_arm(50, joints=2, noise=0.1))  # Imports are no part of a fit's time.
            header = ["Data", "Size", f"`{basis}`", name, "Ratio", f"`{basis}`, s", f"{name}, s"]
            print_table(header, map(partial(_compared, basis, peer), problems))
            print()
