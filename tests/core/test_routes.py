"""Large problems: each route to R, passes over many tiles, and threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from pipeline import InputError, Svd, linalg, lstsq
from pipeline.core import products, staircase
from pipeline.core.factor import Factor
from pipeline.core.tiles import Tile
from tests.core import exact
from tests.core.problems import gaussian


def known_solution(rows, columns, bits):
    """Whole numbers, with columns alike to `bits` bits. Rows come in pairs whose residuals cancel,
    so the weights are known without solving."""
    rng = np.random.default_rng(0)
    half = rng.integers(-8, 9, (rows // 2, columns)).astype(float)
    half += 2.0**bits * rng.integers(-1, 2, (len(half), 1))
    weights, residual = rng.integers(1, 9, columns), rng.integers(-9, 10, len(half))
    A = np.vstack([half, half])
    return A, A @ weights + np.concatenate([residual, -residual]), weights.astype(float)


@pytest.mark.parametrize(
    ("rows", "columns", "bits", "route"),
    [
        (20_000, 10, 0, "gram"),
        (20_000, 10, 20, "householder"),
        (30_000, 50, 20, "preconditioned gram"),
        (100_000, 40, 0, "gram"),
        (100_000, 40, 28, "preconditioned gram"),
        (1_500, 300, 2, "gram"),
    ],
)
def test_every_route_is_accurate_and_honest(rows, columns, bits, route):
    A, b, weights = known_solution(rows, columns, bits)
    plain, extended = (lstsq(A, b, Svd(precision=each)) for each in ("double", "extended"))
    assert (plain.route, plain.rank) == (route, columns)
    assert 11 - 0.3 * bits < plain.trusted_digits <= exact.true_digits(A, plain.weights, weights)
    assert plain.backward_error < 1e-14
    assert_allclose(extended.weights, weights, rtol=1e-14)


def test_rows_that_a_sample_misses_still_count():
    A, b, weights = known_solution(100_000, 40, 20)
    A[:, -2:] = 0
    A[1, -2], A[2, -1], A[3, :-2] = 1, 1e9, np.arange(38) * 2.0**30
    b = A @ weights
    solution = lstsq(A, b)
    assert solution.rank == 40
    assert 3 < solution.trusted_digits <= exact.true_digits(A, solution.weights, weights)


@pytest.mark.parametrize("rows", [30_000, 100_000])
def test_dependencies_are_found_without_reflections(rows):
    A, b, weights = known_solution(rows, 48, 0)
    A = np.column_stack([A, A[:, 0], np.zeros(rows)])
    solution = lstsq(A, b)
    assert (solution.route, solution.rank) == ("preconditioned gram", 48)
    expected = [weights[0] / 2, *weights[1:], weights[0] / 2, 0]
    assert_allclose(solution.weights, expected, rtol=1e-12)


@pytest.mark.parametrize("condition", [1, 1e9])
def test_estimated_extremes_are_near_the_singular_values(condition):
    rng = np.random.default_rng(0)
    A = gaussian(rng, (400, 400)) * np.geomspace(1, condition, 400) @ gaussian(rng, (400, 300))
    factor = Factor.of(Tile(A, np.ones((400, 1))))
    largest, smallest = factor.spectrum.values[[0, -1]]
    assert factor.is_large
    assert 0.8 * largest < factor.largest <= largest
    assert smallest <= factor.smallest < 1.2 * smallest


@pytest.mark.parametrize("below", ["triangle", "shuffled diagonal", "few rows", "many rows"])
def test_a_large_factor_absorbs_rows_of_any_pattern(below):
    rng = np.random.default_rng(0)
    rows = {
        "triangle": np.triu(gaussian(rng, (300, 300))),
        "shuffled diagonal": rng.permutation(np.diag(np.arange(300.0))),
        "few rows": gaussian(rng, (3, 300)),
        "many rows": np.triu(gaussian(rng, (500, 300)), -50),
    }[below]
    A = np.vstack([gaussian(rng, (400, 300)), rows])
    b = gaussian(rng, (len(A), 2))
    merged = Factor.of(Tile(A[:400], b[:400])).merge(Factor.gathered(Tile(rows, b[400:])))
    weights, squares, _, _ = np.linalg.lstsq(A, b)
    assert_array_equal(merged.r, np.triu(merged.r))
    assert_allclose(np.linalg.solve(merged.r, merged.qty), weights, atol=1e-13)
    assert_allclose(merged.leftover, squares, rtol=1e-12)


@pytest.mark.parametrize("solver", ["svd", "qr"])
def test_many_ill_conditioned_columns_are_solved_stably(solver):
    A, b, weights = known_solution(1_500, 300, 24)
    solution = lstsq(A, b, solver)
    assert 2 < solution.trusted_digits <= exact.true_digits(A, solution.weights, weights)
    assert solution.backward_error < 1e-14


@pytest.mark.parametrize("repeated", [0, 2])
@pytest.mark.parametrize("bits", [0, 24, 36])
def test_wide_rows_that_are_alike_or_repeated_get_an_honest_certificate(bits, repeated):
    rng = np.random.default_rng(bits)
    A = rng.integers(-8, 9, (8, 90)) + 2.0**bits * rng.choice([-2, -1, 1, 2], 90)
    A, b = np.vstack([A, A[:repeated]]), gaussian(rng, (8 + repeated,))
    solution, (weights, rank) = lstsq(A, b), exact.lstsq(A, b)
    assert (solution.route, solution.rank) == ("row space", rank)
    honest = exact.true_digits(A, solution.weights, weights)
    assert 11.5 - 0.3 * bits < solution.trusted_digits <= honest


def test_a_dependency_that_no_pivot_shows_is_found_among_many_columns():
    A = np.eye(300) - np.triu(np.ones((300, 300)), 1)
    assert lstsq(A, np.ones(300)).rank == 299


@pytest.mark.parametrize("unpacked", [False, True])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "shape",
    [
        (5, 3),
        (20_001, 2),
        (4_000, 11),
        (1_300, 100),
        (384, 128),
        (4_096, 10),
        (2_100, 20),
        (300, 240),
    ],
)
def test_products_in_runs_are_the_plain_products(monkeypatch, shape, order, unpacked):
    monkeypatch.setattr(products, "multiplies_unpacked", lambda: unpacked)
    rng = np.random.default_rng(0)
    matrix, values = rng.integers(-9, 9, shape), rng.integers(-9, 9, (shape[0], 2))
    doubles = matrix.astype(float, order=order)
    assert_array_equal(products.gram(doubles), matrix.T @ matrix)
    for some in (values, values[:, :1]):
        assert_array_equal(products.correlate(doubles, some.astype(float)), matrix.T @ some)
        assert_array_equal(
            products.times(doubles, some[: shape[1]] * 1.0), matrix @ some[: shape[1]]
        )


def blas_threads():
    return {each["filepath"]: each["num_threads"] for each in threadpool_info()}


def test_concurrent_calls_agree_and_leave_thread_limits_alone(monkeypatch):
    monkeypatch.setattr(linalg, "_THREADED_WORK", 0)
    A, b, weights = known_solution(80_000, 10, 0)
    solver, spoiled = Svd(precision="double"), A.copy()
    spoiled[70_000, 3] = np.nan
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = blas_threads()
        refused = pool.submit(lstsq, spoiled, b)
        solutions = list(pool.map(lambda multiple: lstsq(A, multiple * b, solver), range(1, 7)))
        with pytest.raises(InputError, match=r"A\[70000, 3\] is nan"):
            refused.result()
        assert blas_threads() == before
    for multiple, solution in enumerate(solutions, 1):
        assert_allclose(solution.weights, multiple * weights, rtol=1e-13)


@pytest.mark.parametrize("unpacked", [False, True])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(40, 5, 5), (700, 101, 101), (1_024, 300, 37), (513, 33, 70)])
def test_a_staircase_gives_the_plain_product(monkeypatch, shape, order, unpacked):
    monkeypatch.setattr(staircase, "multiplies_unpacked", lambda: unpacked)
    rng, (rows, depth, width) = np.random.default_rng(0), shape
    left, right = rng.integers(-9, 9, (rows, depth)), np.triu(rng.integers(-9, 9, (depth, width)))
    right[:, 1] = 0
    found = staircase.Staircase(right.astype(float)).after(left.astype(float, order=order))
    assert_array_equal(found, left @ right)


def test_a_large_wide_problem_is_shared_out_and_has_least_norm():
    rng = np.random.default_rng(0)
    A, dual = rng.integers(-9, 9, (300, 14_000)).astype(float), rng.integers(-9, 9, 300)
    weights, before = dual @ A, threadpool_info()
    with threadpool_limits(2):
        solution = lstsq(A, A @ weights)
    assert 11 < solution.trusted_digits <= exact.true_digits(A, solution.weights, weights)
    assert threadpool_info()[: len(before)] == before
