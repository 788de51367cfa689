"""How the rows arrive, and the units they come in, change nothing beyond rounding."""

from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import pipeline
from pipeline import progress
from pipeline.stages import training
from pipeline.tables import pieces
from tests.fit.samples import column, mixed_table, shaped_table

CASES = [
    (solver, shape)
    for solver in ("normal", "qr", "svd", "ridge")
    for shape in ("tall", "wide", "deficient")
    if solver != "normal" or shape == "tall"
]
BASES = [
    pipeline.Linear(),
    pipeline.Polynomial(3),
    pipeline.Spline(5),
    pipeline.Rbf(12),
    pipeline.Fourier(harmonics=2),
]
STEADY = ("rank", "rmse", "r2", "loo_rmse", "effective_df", "max_leverage", "test_rmse", "alpha")


@pytest.fixture
def small_blocks(monkeypatch):
    def shrink():
        monkeypatch.setattr(pieces, "MOST_ROWS", 7)
        monkeypatch.setattr(training, "_HELD_CELLS", 0)

    return shrink


def assert_same(left, right):
    assert_allclose(left.weights["weight"], right.weights["weight"], rtol=1e-8, atol=1e-11)
    assert_allclose(left.weights["std_error"], right.weights["std_error"], rtol=1e-6)
    ours, theirs = ({name: fit.metrics[name] or 0 for name in STEADY} for fit in (left, right))
    assert ours == pytest.approx(theirs, rel=1e-7, abs=1e-11)


@pytest.mark.parametrize(("solver", "shape"), CASES)
def test_blocks_threads_and_formats_give_one_answer(solver, shape, small_blocks, tmp_path):
    table = shaped_table(shape).head(90)
    options = {"solver": solver, "split": 0.2}
    whole = pipeline.fit(table, "y", **options)
    table.write_csv(tmp_path / "t.csv")
    table.write_parquet(tmp_path / "t.parquet", row_group_size=11)
    small_blocks()
    for data, threads in [(table, 1), (tmp_path / "t.csv", 2), (tmp_path / "t.parquet", 3)]:
        assert_same(whole, pipeline.fit(data, "y", engine=pipeline.Local(threads), **options))
    assert len(pipeline.fit(table, "y", **options).table.parts) > 3


@pytest.mark.parametrize("errors", ["hc3", "cluster"])
def test_blocks_change_neither_selection_nor_robust_errors(errors, small_blocks):
    def fit():
        return pipeline.fit(
            mixed_table(),
            ["y", "z"],
            ["a", "b", "city"],
            basis=pipeline.Spline([3, 4, 6]),
            select="kfold",
            row_weight="rho",
            errors=errors,
            cluster="shop" if errors == "cluster" else None,
        )

    whole = fit()
    small_blocks()
    blocked = fit()
    assert_same(whole, blocked)
    assert_allclose(whole.selection["score"], blocked.selection["score"], rtol=1e-9)
    assert whole.influential["place"].equals(blocked.influential["place"])
    assert_allclose(whole.rows().to_numpy(), blocked.rows().to_numpy(), rtol=1e-7, atol=1e-12)


@settings(max_examples=6)
@given(
    exponent=st.integers(-100, 100), shift=st.sampled_from([0.0, -7.0, 1e3]), seed=st.integers(0, 9)
)
@pytest.mark.parametrize("solver", [pipeline.Svd(), pipeline.Ridge(0.1)], ids=["svd", "ridge"])
@pytest.mark.parametrize("basis", BASES, ids=lambda basis: basis.name)
def test_units_origins_and_row_order_do_not_matter(basis, solver, exponent, shift, seed):
    table = mixed_table()
    order = np.random.default_rng(seed).permutation(len(table))
    moved = table.with_columns(a=(pl.col("a") + shift) * 10.0**exponent)[order]
    before, after = (
        pipeline.fit(each, "y", ["a", "b", "city"], basis=basis, solver=solver)
        for each in (table, moved)
    )
    assert before.metrics["rank"] == after.metrics["rank"]
    expected = column(before.rows(), "fitted")[order]
    assert_allclose(column(after.rows(), "fitted"), expected, rtol=1e-7)


def test_a_sampled_basis_ignores_order_and_units(monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_ROWS", 200)
    table = mixed_table(2000)
    moved = table.with_columns(b=pl.col("b") * 1e6 - 3).reverse()
    before, after = (
        pipeline.fit(each, "z", ["a", "b"], basis=pipeline.Spline(6)) for each in (table, moved)
    )
    assert_allclose(column(after.rows(), "fitted")[::-1], before.rows()["fitted"], atol=1e-9)


def test_mostly_repeated_rows_still_give_a_fair_sample(monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_ROWS", 200)
    x = np.arange(5000.0) % 10
    fit = pipeline.fit(pl.DataFrame({"x": x, "y": x % 3}), "y", basis=pipeline.Spline(10, 1))
    assert fit.metrics["rmse"] < 1e-12


def test_a_copy_of_an_input_with_a_distant_origin_is_no_new_direction():
    table = mixed_table().with_columns(shifted=pl.col("a") + 1e6)
    fit = pipeline.fit(table, "y", ["a", "shifted"])
    assert fit.equations == ["shifted = 1e+06·intercept + a"]


@pytest.mark.parametrize("in_order", [False, True])
def test_one_part_stands_for_the_data_only_if_it_is_typical(in_order, monkeypatch):
    monkeypatch.setattr(pieces, "MOST_ROWS", 1000)
    table = mixed_table(5000).sort("a" if in_order else "rho")
    rows = pipeline.fit(table, "y", ["a", "b"])._choice.rows
    assert (rows.training.glimpse(1000) is None) == in_order


@pytest.mark.parametrize(("steady", "passes"), [(1e-11, 1), (0.0, 2)])
def test_long_data_is_refined_and_diagnosed_in_one_pass_unless_it_moves(
    steady, passes, monkeypatch
):
    options = {"basis": pipeline.Polynomial(3), "solver": pipeline.Ridge(1.0, precision="double")}
    whole, stages = pipeline.fit(mixed_table(), "y", ["a", "b"], **options), []
    monkeypatch.setattr(pieces, "MOST_ROWS", 50)
    monkeypatch.setattr("pipeline.stages.solve.STEADY", steady)
    with progress.listening(lambda name, rows: stages.append(name) or nullcontext(abs)):
        parted = pipeline.fit(mixed_table(), "y", ["a", "b"], **options)
    assert_same(whole, parted)
    assert (stages.count("Refining"), stages.count("Diagnosing")) == (0, passes)
    assert parted.metrics["trusted_digits"] == pytest.approx(
        whole.metrics["trusted_digits"], abs=0.3
    )
