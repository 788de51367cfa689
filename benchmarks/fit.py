"""`pipeline.fit`, selection and prediction beside scikit-learn and statsmodels, on fresh data."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import pipeline
from benchmarks.harness import (
    Result,
    Timed,
    distance,
    fastest,
    in_child,
    print_results,
    require_agreement,
    side_by_side,
)
from pipeline.core.arrays import Array

RBF_WIDTH = 0.25
GAMMA = 0.5 / RBF_WIDTH**2

rng = np.random.default_rng()


def table(x: Array, y: Array) -> pl.DataFrame:
    names = [f"x{index}" for index in range(x.shape[1])]
    return pl.from_numpy(np.asfortranarray(x), names).with_columns(y=y)


def surface(rows: int) -> tuple[Array, Array, Array]:
    """Four inputs, a smooth response with noise, and 200 centres."""
    x = rng.uniform(size=(rows, 4))
    y = np.sin(4 * x[:, 0] * x[:, 1]) + x[:, 2] ** 2 - x[:, 3] + rng.normal(0, 0.1, rows)
    return x, y, rng.uniform(size=(200, 4))


def weights_of(fit: pipeline.Fit) -> Array:
    """With every diagnostic worked out, since a fit leaves some until they are asked for."""
    _ = fit.metrics, fit.influential
    return fit.weights["weight"].to_numpy()


def race(work: str, ours: Callable, name: str, peer: Callable, target: float | None) -> Result:
    timings = side_by_side({"orthofit": ours, name: peer}, rounds=2)
    require_agreement(*timings.values(), 1e-7)
    return Result(work, timings["orthofit"], timings[name], target)


def with_leverage(rows: int = 1_000_000, columns: int = 100) -> Iterator[Result]:
    """A frame that was made from a matrix is read in place. One of separate columns is copied."""
    import statsmodels.api as sm

    x = rng.standard_normal((rows, columns))
    y = x @ rng.standard_normal(columns) + rng.standard_normal(rows)
    frame, terms = table(x, y), sm.add_constant(x)
    copies = {name: frame[name].to_numpy().copy() for name in rng.permutation(frame.columns)}
    scattered = pl.DataFrame(copies)[frame.columns]

    def ours(frame: pl.DataFrame) -> Array:
        fit = pipeline.fit(frame, "y")
        return np.concatenate([weights_of(fit), fit.weights["std_error"], fit.rows()["leverage"]])

    def theirs() -> Array:
        fit = sm.OLS(y, terms).fit()
        return np.concatenate([fit.params, fit.bse, fit.get_influence().hat_matrix_diag])

    calls = {"in place": partial(ours, frame), "copied": partial(ours, scattered)}
    *mine, peer = side_by_side(calls | {"statsmodels `OLS`": theirs}, turn_seconds=2).values()
    for each in mine:
        require_agreement(each, peer, 1e-7)
        work = f"Frame, {rows:,}×{columns}, standard errors and leverage"
        yield Result(work, each, peer, 20, each.name)


def our_rbfs(path: Path, centres: Array) -> Timed:
    basis = pipeline.Rbf(centres, RBF_WIDTH)
    pipeline.fit(pl.read_parquet(path, n_rows=1000), "y", basis=basis).metrics  # noqa: B018
    call = {"orthofit": lambda: weights_of(pipeline.fit(path, "y", basis=basis))}
    return side_by_side(call, rounds=2)["orthofit"]


def their_rbfs(path: Path, centres: Array) -> Timed:
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics.pairwise import rbf_kernel

    def fit() -> Array:
        frame = pl.read_parquet(path)
        terms = rbf_kernel(frame.drop("y").to_numpy(), centres, gamma=GAMMA)
        model = LinearRegression(tol=0, copy_X=False).fit(terms, frame["y"].to_numpy())
        return np.append(model.intercept_, model.coef_)

    name = "polars, `rbf_kernel`, `LinearRegression`"
    return side_by_side({name: fit}, rounds=1)[name]


def rbfs_from_parquet(rows: int = 2_000_000) -> Result:
    """Each side has a process of its own, for its peak memory. Imports are not timed."""
    x, y, centres = surface(rows)
    with TemporaryDirectory() as folder:
        table(x, y).write_parquet(path := Path(folder, "rows.parquet"))
        (ours, our_bytes), (peer, their_bytes) = (
            in_child(side, path, centres) for side in (our_rbfs, their_rbfs)
        )
    require_agreement(ours.answer, peer.answer, 1e-7)
    memory = f"{our_bytes / 1e9:.2f} GB against {their_bytes / 1e9:.1f} GB"
    return Result(f"Parquet, {rows:,}×4, 200 RBFs", ours.answer, peer.answer, 8, memory)


def splines_and_levels(rows: int = 1_000_000, knots: int = 10) -> Result:
    """The peer gets our knots, and each of its solvers counts if it reaches our weights."""
    from scipy import sparse
    from sklearn.linear_model import Ridge
    from sklearn.preprocessing import OneHotEncoder, SplineTransformer

    x, level = rng.standard_normal((rows, 5)), rng.integers(0, 200, rows)
    y = np.sin(x).sum(axis=1) + rng.standard_normal(200)[level] + rng.standard_normal(rows)
    frame = table(x, y).with_columns(level=level)

    def ours() -> pipeline.Fit:
        return pipeline.fit(frame, "y", categorical=["level"], basis=pipeline.Spline(knots))

    places = np.column_stack([part.knots for part in ours().model.predictor.design.parts[:5]])

    def theirs(solver: str) -> Array:
        """Its B-splines differ from ours at the ends, but span the same curves."""
        is_sparse = solver != "cholesky"
        curves = SplineTransformer(knots=places, include_bias=False, sparse_output=is_sparse)
        levels = OneHotEncoder(drop="first", sparse_output=is_sparse)
        blocks = [curves.fit_transform(x), levels.fit_transform(level[:, None])]
        terms = sparse.hstack(blocks, "csr") if is_sparse else np.hstack(blocks)
        return Ridge(0, solver=solver, tol=1e-10, copy_X=False).fit(terms, y).coef_[-199:]

    calls = {"orthofit": lambda: weights_of(ours())[-199:]}
    for solver in ("cholesky", "sparse_cg", "lsqr"):
        calls[f"scikit-learn, `{solver}`"] = lambda solver=solver: theirs(solver)
    mine, *peers = side_by_side(calls, rounds=2).values()
    peer = fastest(each for each in peers if distance(each.answer, mine.answer) < 1e-6)
    return Result(f"{rows:,} rows, 5 splines and 200 levels", mine, peer, 2)


def degree_by_folds(rows: int = 1_000_000) -> Result:
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures

    x = rng.uniform(-1, 1, (rows, 1))
    y = np.cos(12 * x[:, 0]) + rng.normal(0, 0.1, rows)
    frame, degrees = table(x, y), list(range(1, 11))

    def ours() -> Array:
        return weights_of(
            pipeline.fit(frame, "y", basis=pipeline.Polynomial(degrees), select="kfold")
        )

    def theirs() -> Array:
        steps = make_pipeline(PolynomialFeatures(include_bias=False), LinearRegression(tol=0))
        grid = {"polynomialfeatures__degree": degrees}
        model = GridSearchCV(steps, grid, n_jobs=-1).fit(x, y).best_estimator_[-1]
        return np.append(model.intercept_, model.coef_)

    return race(f"Degree 1 to 10 by five folds, {rows:,} rows", ours, "`GridSearchCV`", theirs, 20)


def alpha_by_leave_one_out(rows: int = 200_000) -> Result:
    from sklearn.linear_model import RidgeCV
    from sklearn.metrics.pairwise import rbf_kernel

    x, y, centres = surface(rows)
    frame, alphas = table(x, y), np.geomspace(1e-4, 1e3, 100)

    def ours() -> Array:
        basis, solver = pipeline.Rbf(centres, RBF_WIDTH), pipeline.Ridge(alphas, standardize=False)
        fit = pipeline.fit(frame, "y", basis=basis, solver=solver)
        weights_of(fit)
        return np.array(fit.metrics["loo_rmse"])

    def theirs() -> Array:
        return np.sqrt(-RidgeCV(alphas).fit(rbf_kernel(x, centres, gamma=GAMMA), y).best_score_)

    work = f"100 values of α by leave-one-out, {rows:,} rows, 200 RBFs"
    return race(work, ours, "`RidgeCV`", theirs, 20)


def predictions(rows: int = 5_000_000) -> Iterator[Result]:
    from sklearn.metrics.pairwise import rbf_kernel

    x, y, centres = surface(rows)
    frame = table(x, y)
    fit = pipeline.fit(frame.head(20_000), "y", basis=pipeline.Rbf(centres, RBF_WIDTH))
    weights, new = weights_of(fit), frame.drop("y")

    def theirs() -> Array:
        batches = np.array_split(x, rows // 2000)
        terms = (rbf_kernel(batch, centres, gamma=GAMMA) for batch in batches)
        return np.concatenate([each @ weights[1:] for each in terms]) + weights[0]

    plain, banded, peer = side_by_side(
        {
            "orthofit": lambda: fit.predict(new, None)["prediction"],
            "with intervals": lambda: fit.predict(new)["prediction"],
            "scikit-learn, in batches": theirs,
        },
        rounds=2,
    ).values()
    require_agreement(plain, peer, 1e-9)
    yield Result(f"Predicting {rows:,} rows, 200 RBFs", plain, peer, 2)
    yield Result("The same, with intervals that the peer lacks", banded, peer)


def results() -> Iterator[Result]:
    yield from with_leverage()
    yield rbfs_from_parquet()
    yield splines_and_levels()
    yield degree_by_folds()
    yield alpha_by_leave_one_out()
    yield from predictions()


def main() -> None:
    print_results(results())
