"""`lstsq` against exact answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pipeline import InputError, Normal, Qr, Ridge, Svd, lstsq
from tests.core import exact
from tests.core.problems import conditioned, gaussian, of_rank, targets_for

fields = pytest.mark.parametrize("is_complex", [False, True], ids=["real", "complex"])
solvers = pytest.mark.parametrize("solver", ["svd", "qr"])
shapes = pytest.mark.parametrize(
    ("rows", "columns", "rank"),
    [(20, 4, 4), (4, 4, 4), (3, 7, 3), (20, 6, 3), (4, 7, 2), (1, 1, 1), (3, 40, 3), (4, 40, 2)],
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_close(weights, expected, tolerance=1e-13):
    """In the norm of the weights themselves, which is the one that least norm is about."""
    assert weights.shape == expected.shape
    assert np.abs(weights - expected).max() <= tolerance * np.abs(expected).max()


@fields
@solvers
@shapes
def test_gives_the_exact_solution_of_least_norm(rng, rows, columns, rank, solver, is_complex):
    A, b = of_rank(rng, rows, columns, rank, is_complex), gaussian(rng, (rows, 2), is_complex)
    weights, true_rank = exact.lstsq(A, b)
    solution = lstsq(A, b, solver)
    assert solution.rank == true_rank
    assert_close(solution.weights, weights)
    assert_close(lstsq(A, b[:, 1], solver).weights, weights[:, 1])


@fields
@pytest.mark.parametrize(("rows", "columns", "rank"), [(20, 4, 4), (12, 6, 3), (3, 7, 3)])
@pytest.mark.parametrize("alpha", [1e-9, 0.5, 1e9])
def test_ridge_is_exact(rng, rows, columns, rank, alpha, is_complex):
    A, b = of_rank(rng, rows, columns, rank, is_complex), gaussian(rng, (rows, 2), is_complex)
    solution = lstsq(A, b, Ridge(alpha, standardize=False))
    assert (solution.alpha, solution.rank) == (alpha, rank)
    assert_close(solution.weights, exact.lstsq(A, b, alpha)[0])


@fields
@pytest.mark.parametrize("shape", [(30, 4), (4, 50)])
def test_standardized_ridge_penalises_by_mean_square(rng, shape, is_complex):
    A = gaussian(rng, shape, is_complex) * 10 ** rng.uniform(-5, 5, shape[1])
    b, sizes = gaussian(rng, len(A), is_complex), np.sqrt(np.mean(np.abs(A) ** 2, axis=0))
    unit = A / sizes
    expected = np.linalg.solve(unit.conj().T @ unit + 3 * np.eye(shape[1]), unit.conj().T @ b)
    assert_close(lstsq(A, b, Ridge(3)).weights * sizes, expected, 1e-12)


@pytest.mark.parametrize("shape", [(25, 10), (10, 60)])
def test_ridge_chooses_the_alpha_that_refits_choose(rng, shape):
    A, alphas = gaussian(rng, shape), [0.01, 0.3, 3, 30, 1000]
    b = targets_for(rng, A, 1)[:, 0]

    def left_out_error(alpha):
        others = ~np.eye(len(A), dtype=bool)
        refits = [lstsq(A[kept], b[kept], Ridge(alpha, False)).weights for kept in others]
        return np.linalg.norm(b - (A * refits).sum(axis=1))

    assert lstsq(A, b, Ridge(alphas, False)).alpha == min(alphas, key=left_out_error)


@solvers
@pytest.mark.parametrize("condition", [1e2, 1e6, 1e10, 1e12])
def test_small_problems_keep_13_digits_at_any_condition(rng, condition, solver):
    A = conditioned(rng, 40, 6, condition)
    b = targets_for(rng, A, 1)
    assert_allclose(lstsq(A, b, solver).weights, exact.lstsq(A, b)[0], rtol=1e-13)


@pytest.mark.parametrize("condition", [3, 1e4, 1e9])
def test_very_wide_problems_lose_only_their_condition_number(rng, condition):
    A, b = conditioned(rng, 5, 60, condition), gaussian(rng, 5)
    solution = lstsq(A, b)
    assert solution.route == "row space"
    assert_close(solution.weights, exact.lstsq(A, b)[0], 2e-15 * condition)


def test_normal_is_exact_or_refuses(rng):
    A, b = conditioned(rng, 40, 5, 1e6), gaussian(rng, 40)
    assert_allclose(lstsq(A, b, "normal").weights, exact.lstsq(A, b)[0], rtol=1e-13)
    for refused in conditioned(rng, 40, 5, 1e9), of_rank(rng, 40, 5, 4), gaussian(rng, (40, 41)):
        with pytest.raises(InputError, match=r"condition number.*solver=svd"):
            lstsq(refused, b, "normal")


def test_textbook_normal_equations_lose_digits_twice_as_fast(rng):
    A = conditioned(rng, 50, 6, 1e6)
    b = targets_for(rng, A, 0)
    weights = exact.lstsq(A, b)[0]
    normal, qr, svd = (
        exact.true_digits(A, lstsq(A, b, solver(textbook=True)).weights, weights)
        for solver in (Normal, Qr, Svd)
    )
    assert 2 < normal < 6.5
    assert 8.5 < min(qr, svd) <= max(qr, svd) < 12.5


@fields
@pytest.mark.parametrize("scale", [1e-300, 1e-100, 1e100, 1e300])
@pytest.mark.parametrize("shape", [(12, 4, 4), (12, 5, 3), (3, 40, 3)])
def test_one_scale_for_everything_changes_nothing(rng, shape, scale, is_complex):
    A, b = of_rank(rng, *shape, is_complex), gaussian(rng, shape[0], is_complex)
    solution = lstsq(A * scale, b * scale)
    assert solution.rank == shape[2]
    assert_close(solution.weights, lstsq(A, b).weights)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shape", [(12, 5, 5), (12, 6, 3), (4, 9, 4), (4, 40, 2)])
def test_units_and_row_order_change_neither_rank_nor_fit(shape, seed):
    rng = np.random.default_rng(seed)
    A, b = of_rank(rng, *shape), gaussian(rng, shape[0])
    scaled, order = A * 10 ** rng.uniform(-100, 100, shape[1]), rng.permutation(len(A))
    plain, solution = lstsq(A, b), lstsq(scaled[order], b[order])
    assert solution.rank == plain.rank
    assert_close(scaled @ solution.weights, A @ plain.weights, 1e-11)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("shape", [(12, 6, 3), (3, 8, 3)])
def test_least_norm_holds_in_any_units(shape, seed):
    rng = np.random.default_rng(seed)
    A = of_rank(rng, *shape) * 2.0 ** rng.integers(-330, 330, shape[1])
    b = gaussian(rng, len(A))
    assert_close(lstsq(A, b).weights, exact.lstsq(A, b)[0], 1e-12)


def test_targets_of_very_different_sizes_are_each_accurate(rng):
    A, b = gaussian(rng, (20, 3)), gaussian(rng, (20, 5)) * [1e-200, 1e-100, 0, 1, 1e100]
    assert_allclose(lstsq(A, b).weights, exact.lstsq(A, b)[0], rtol=1e-13)


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.int8, np.uint64, bool, np.complex64])
@pytest.mark.parametrize("shape", [(30, 3), (3, 40)])
def test_every_type_is_solved_in_doubles(rng, kind, shape):
    A = (rng.integers(0, 2, shape) * rng.uniform(1, 120, shape)).astype(kind)
    b = rng.uniform(1, 120, len(A)).astype(kind)
    wide = np.result_type(kind, np.float64)
    weights = lstsq(A, b).weights
    assert weights.dtype == wide
    assert_close(weights, exact.lstsq(A.astype(wide), b.astype(wide))[0])


def test_layouts_agree_and_inputs_are_left_alone(rng):
    A, b = gaussian(rng, (3000, 12)), gaussian(rng, 3000)
    expected, before = np.linalg.lstsq(A, b)[0], (A.copy(), b.copy())
    strided = np.repeat(A, 2, axis=1)[:, ::2]
    for layout in A, np.asfortranarray(A), strided, A.astype(">f8"), A.tolist():
        assert_close(lstsq(layout, b).weights, expected)
    assert_close(lstsq(A[::-1], b[::-1]).weights, expected)
    assert_array_equal(A, before[0])
    assert_array_equal(b, before[1])


def test_real_and_complex_mix(rng):
    A, b = gaussian(rng, (9, 3), True), gaussian(rng, 9, True)
    assert_close(lstsq(A.real, b).weights, exact.lstsq(A.real, b)[0])
    assert_close(lstsq(A, b.real).weights, exact.lstsq(A, b.real)[0])


@pytest.mark.parametrize("shape", [(5, 3), (2, 3), (2, 50)])
@pytest.mark.parametrize("solver", [Svd(), Qr(), Ridge(1.0), Ridge()])
def test_a_matrix_of_zeros_has_rank_zero(shape, solver):
    solution = lstsq(np.zeros(shape), np.ones(shape[0]), solver)
    assert solution.rank == 0
    assert_array_equal(solution.weights, np.zeros(shape[1]))
    assert_array_equal(solution.singular_values, np.zeros(min(shape)))
    assert solution.null_space.shape == (shape[1], shape[1])


@fields
@shapes
def test_singular_values_are_those_of_the_matrix(rng, rows, columns, rank, is_complex):
    A = of_rank(rng, rows, columns, rank, is_complex) * rng.uniform(0.1, 10, columns)
    solution = lstsq(A, np.ones(rows))
    expected = np.linalg.svd(A, compute_uv=False)
    expected[solution.rank :] = 0
    assert_allclose(solution.singular_values, expected, rtol=1e-10)


def test_small_singular_values_survive_bad_scaling(rng):
    sizes = np.array([1e60, 1e20, 1e-60])
    A = np.linalg.qr(gaussian(rng, (10, 3)))[0] * sizes
    assert_allclose(lstsq(A, np.ones(10)).singular_values, sizes, rtol=1e-10)


@pytest.mark.parametrize(
    ("A", "b", "message"),
    [
        ([[1, 2], [3, np.nan], [5, 6]], [1, 2, 3], r"A\[1, 1\] is nan"),
        ([[1, 2, np.inf]], [1], r"A\[0, 2\] is inf"),
        ([[1], [2]], [1, -np.inf], r"b\[1\] is -inf"),
        ([[1, 2]], [np.nan], r"b\[0\] is nan"),
        ([[1j], [complex(1, np.inf)]], [1, 2], r"A\[1, 0\]"),
        ([[1], [None]], [1, 2], r"A\[1, 0\] is nan"),
        ([[1], [2]], [1, 2, 3], "rows must match"),
        ([[1], [2]], np.empty((2, 0)), "no columns"),
        ([1, 2], [1, 2], "must be a matrix"),
        (np.empty((0, 2)), [], "rows and columns"),
        (np.ones((2, 2, 2)), [1, 2], "3-D"),
        ([["a"], ["b"]], [1, 2], "of numbers"),
        ([[1, 2], [3]], [1, 2], "of numbers"),
        (np.ma.masked_equal([[1], [2]], 2), [1, 2], "masked"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_bad_input_is_refused(A, b, message):
    with pytest.raises(InputError, match=message):
        lstsq(A, b)


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="Did you mean 'qr'"):
        lstsq([[1]], [1], "qrr")
    with pytest.raises(InputError, match=r"solver\.precision"):
        Svd(precision="quad")
    with pytest.raises(InputError, match="Rescale"):
        lstsq([[1e-200]], [1], Ridge(1, standardize=False))
    with pytest.raises(InputError, match=r"solver\.alpha"):
        Ridge(-1)
