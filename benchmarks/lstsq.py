"""`pipeline.lstsq` beside NumPy and the fastest regression libraries, on fresh random data."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
import polars_ds
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LinearRegression, Ridge

import pipeline
from benchmarks.harness import (
    Result,
    Timed,
    distance,
    fastest,
    print_results,
    require_agreement,
    side_by_side,
)
from pipeline.core.arrays import EPS, Array

Calls = dict[str, Callable[[], Array]]
NUMPY = "`numpy.linalg.lstsq`"
SMALL_SHAPES = ((100, 5), (300, 30), (1_000, 10), (1_000, 50), (10_000, 20), (50_000, 50))

rng = np.random.default_rng()


def gaussian(rows: int, columns: int) -> tuple[Array, Array]:
    A = rng.standard_normal((rows, columns))
    return A, A @ rng.standard_normal(columns) + rng.standard_normal(rows)


def race(A: Array, b: Array, peers: Calls, tolerance: float = 1e-10) -> tuple[Timed, dict]:
    timings = side_by_side({"orthofit": lambda: pipeline.lstsq(A, b).weights} | peers)
    ours = timings.pop("orthofit")
    for peer in timings.values():
        require_agreement(ours, peer, tolerance)
    return ours, timings


def numpy_lstsq(A: Array, b: Array, rcond: float | None = None) -> Calls:
    return {NUMPY: lambda: np.linalg.lstsq(A, b, rcond)[0]}


def cholesky(A: Array, b: Array) -> Calls:
    ridge = Ridge(alpha=0, solver="cholesky", fit_intercept=False, copy_X=False)
    return {"scikit-learn `Ridge`": lambda: ridge.fit(A, b).coef_.T}


def libraries(A: Array, b: Array) -> Calls:
    """Each gets the data in its own best layout, made before the clock starts."""
    by_column = np.asfortranarray(A)
    frame = pl.from_numpy(by_column)
    regression = polars_ds.lin_reg(*frame.columns, target="y")
    frame = frame.with_columns(y=b)
    glm = GeneralizedLinearRegressor(alpha=0, fit_intercept=False, solver="irls-ls", copy_X=False)
    return cholesky(A, b) | {
        "polars-ds": lambda: frame.select(regression).item().to_numpy(),
        "glum": lambda: glm.fit(by_column, b).coef_,
    }


def tall(rows: int, columns: int, over_numpy: float, over_fastest: float) -> Iterator[Result]:
    A, b = gaussian(rows, columns)
    ours, peers = race(A, b, numpy_lstsq(A, b) | libraries(A, b))
    work = f"{rows:,}×{columns:,}"
    yield Result(work, ours, peers.pop(NUMPY), over_numpy)
    yield Result(work, ours, fastest(peers.values()), over_fastest, "fastest of three")


def ill_conditioned(rows: int, columns: int) -> Result:
    """With no residual the weights are known. NumPy gets a cutoff that keeps the rank."""
    rotation = np.linalg.qr(rng.standard_normal((columns, columns)))[0]
    A = rng.standard_normal((rows, columns)) @ (np.geomspace(1, 1e-10, columns)[:, None] * rotation)
    weights = rng.standard_normal(columns)
    b = A @ weights
    ours, peers = race(A, b, numpy_lstsq(A, b, EPS), 1e-5)
    errors = [distance(timed.answer, weights) for timed in (ours, peers[NUMPY])]
    note = "error {:.0e} against {:.0e}".format(*errors) + ": missed" * (errors[0] > errors[1])
    return Result(f"{rows:,}×{columns:,}, condition number 1e10", ours, peers[NUMPY], 8, note)


def wide(rows: int, columns: int) -> Result:
    A, b = gaussian(rows, columns)
    ours, peers = race(A, b, numpy_lstsq(A, b))
    return Result(f"{rows:,}×{columns:,}", ours, peers[NUMPY], 10)


def small(rows: int, columns: int) -> Result:
    A, b = gaussian(rows, columns)
    model = LinearRegression(fit_intercept=False)
    ours, peers = race(A, b, {"scikit-learn `LinearRegression`": lambda: model.fit(A, b).coef_})
    return Result(f"{rows:,}×{columns:,}", ours, fastest(peers.values()), 1)


def layouts(rows: int, columns: int) -> Iterator[Result]:
    A, b = gaussian(rows, columns)
    variants = {
        "column-major": (np.asfortranarray(A), b, 1e-10),
        "float32": (A.astype(np.float32), b.astype(np.float32), 1e-4),
        "50 targets": (A, b[:, None] + rng.standard_normal((rows, 50)), 1e-10),
    }
    for name, (matrix, targets, tolerance) in variants.items():
        ours, peers = race(matrix, targets, cholesky(matrix, targets), tolerance)
        yield Result(f"{rows:,}×{columns:,}, {name}", ours, fastest(peers.values()))


def results() -> Iterator[Result]:
    yield from tall(1_000_000, 100, over_numpy=20, over_fastest=2)
    yield from tall(2_000_000, 10, over_numpy=5, over_fastest=1)
    yield from tall(100_000, 1_000, over_numpy=5, over_fastest=1)
    yield ill_conditioned(1_000_000, 100)
    yield wide(500, 50_000)
    yield from (small(*shape) for shape in SMALL_SHAPES)
    yield from layouts(500_000, 100)


def main() -> None:
    print_results(results())
