"""The laws of projectors and pseudo-inverses, on real and complex matrices of any rank."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from pipeline import InputError, Projector, Ridge, lstsq, null_space, pinv
from tests.core import exact
from tests.core.problems import conditioned, gaussian, of_rank, systems


def assert_same(left, right, size=1.0):
    assert_allclose(left, right, rtol=0, atol=1e-11 * size)


def adjoint(matrix):
    return matrix.conj().T


@given(systems())
def test_a_projector_is_idempotent_and_self_adjoint(system):
    projector = Projector.onto(system[0])
    for P in projector.to_matrix(), projector.complement.to_matrix():
        assert_same(P @ P, P)
        assert_same(adjoint(P), P)
        assert Projector.check(P).is_orthogonal


@given(systems())
def test_the_complement_ranges_over_the_null_space(system):
    A, b = system
    P = Projector.onto(A)
    assert P.rank == exact.lstsq(A, b)[1] == len(A) - P.complement.rank
    assert_same(P @ P.complement.to_matrix(), 0)
    assert_same(P @ b + P.complement @ b, b)
    # The range of I − P lies in the null space of P, and has its dimension.
    rest = P.complement.basis
    assert_same(P @ rest, 0)
    assert_same(rest @ adjoint(rest), P.complement.to_matrix())
    assert rest.shape[1] == np.sum(np.linalg.eigvalsh(P.to_matrix()) < 0.5)


@given(systems())
def test_the_fit_is_the_projection_and_the_residual_is_orthogonal(system):
    A, b = system
    fitted = A @ lstsq(A, b).weights
    assert_same(fitted, Projector.onto(A) @ b)
    assert_same(adjoint(A) @ (b - fitted), 0, np.abs(A).max())


@given(systems())
def test_every_way_to_apply_a_projector_agrees_with_its_matrix(system):
    A, b = system
    for P in Projector.onto(A), Projector.onto(A).complement:
        matrix = P.to_matrix()
        assert_same(b @ P, b @ matrix)
        assert_same(A.T @ P, A.T @ matrix, 100)
        assert_same(P.diagonal(), matrix.diagonal())


@given(systems())
def test_the_basis_is_that_of_gram_schmidt(system):
    A, _ = system
    basis = np.empty((len(A), 0))
    for column in A.T:
        for _ in range(2):
            column = column - basis @ (adjoint(basis) @ column)
        if np.linalg.norm(column) > 1e-8:
            basis = np.column_stack([basis, column / np.linalg.norm(column)])
    assert_same(Projector.onto(A).basis, basis)


@given(systems())
def test_pinv_meets_the_four_penrose_conditions(system):
    A, _ = system
    X = pinv(A)
    assert_same(A @ X @ A, A, np.abs(A).max())
    assert_same(X @ A @ X, X, np.abs(X).max())
    assert_same(adjoint(A @ X), A @ X)
    assert_same(adjoint(X @ A), X @ A)


@given(systems())
def test_no_null_vector_shortens_the_solution(system):
    A, b = system
    solution = lstsq(A, b)
    null, length = solution.null_space, np.linalg.norm(solution.weights)
    assert null.shape == (A.shape[1], A.shape[1] - solution.rank)
    assert_same(A @ null, 0, np.abs(A).max())
    assert_same(adjoint(null) @ null, np.eye(null.shape[1]))
    assert_same(adjoint(null) @ solution.weights, 0, length)
    assert (np.linalg.norm(solution.weights[:, None] + 1e-3 * null, axis=0) > length).all()


@given(systems())
def test_ridge_tends_to_the_pseudo_inverse(system):
    A, b = system
    X = pinv(A)
    for alpha in 1e-2, 1e-6, 1e-10:
        gap = np.linalg.norm(lstsq(A, b, Ridge(alpha, standardize=False)).weights - X @ b)
        # Each direction shrinks by α / (σ² + α).
        assert gap <= (alpha * np.linalg.norm(X, 2) ** 2 + 1e-12) * np.linalg.norm(X @ b)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("shape", [(6, 4, 4), (6, 4, 2), (3, 6, 3), (3, 40, 3), (4, 40, 2)])
@pytest.mark.parametrize("scale", [2.0**-660, 1, 2.0**660])
def test_pinv_null_space_and_projector_are_exact(shape, scale, is_complex):
    A = of_rank(np.random.default_rng(0), *shape, is_complex)
    inverse, rank = exact.lstsq(A, np.eye(len(A)))
    assert_same(pinv(A * scale) * scale, inverse, np.abs(inverse).max() / 100)
    assert_same(Projector.onto(A * scale).to_matrix(), A @ inverse, 1 / 100)
    null = null_space(A * scale)
    assert null.shape[1] == shape[1] - rank
    assert_same(null @ adjoint(null), np.eye(shape[1]) - inverse @ A, 1 / 100)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", [(6, 4, 4), (6, 5, 3), (3, 6, 3)])
def test_columns_may_differ_in_size_by_any_amount(shape, seed):
    rng = np.random.default_rng(seed)
    plain = of_rank(rng, *shape)
    A = plain * 2.0 ** rng.integers(-330, 330, shape[1])
    inverse = exact.lstsq(A, np.eye(len(A)))[0]
    assert_same(pinv(A), inverse, np.abs(inverse).max())
    assert_same(Projector.onto(A).to_matrix(), Projector.onto(plain).to_matrix())
    null = null_space(A)
    assert_same(null @ null.T, np.eye(shape[1]) - exact.lstsq(A, A)[0])


@pytest.mark.parametrize("shape", [(8, 5), (5, 8), (5, 50)])
def test_pinv_loses_only_the_condition_number(shape):
    A = conditioned(np.random.default_rng(0), *shape, 1e8)
    inverse = exact.lstsq(A, np.eye(len(A)))[0]
    assert np.abs(pinv(A) - inverse).max() < 1e-7 * np.abs(inverse).max()


def test_a_projector_of_a_million_rows_never_forms_its_matrix():
    values = gaussian(np.random.default_rng(0), 1_000_000)
    centring = Projector.onto(np.ones(len(values))).complement
    assert_same(centring @ values, values - values.mean())
    assert (centring.rank, centring.shape) == (999_999, (1_000_000, 1_000_000))


def test_the_complement_stays_orthogonal_after_cancellation():
    rng = np.random.default_rng(0)
    A = gaussian(rng, (50, 3))
    rest = Projector.onto(A).complement @ (A.sum(axis=1) + 1e-12 * gaussian(rng, 50))
    assert_same(A.T @ rest, 0, 1e-3 * np.linalg.norm(rest))


def test_no_columns_span_nothing():
    P = Projector.onto(np.empty((3, 0)))
    assert_same(P.complement @ [1, 2, 3], [1, 2, 3])
    assert P.rank == 0


@pytest.mark.parametrize(
    ("matrix", "verdict"),
    [
        ([[0.5, 0.5j], [-0.5j, 0.5]], (True, True)),
        ([[1, 1], [0, 0]], (True, False)),
        ([[1, 1e12], [0, 0]], (True, False)),
        ([[0, 1], [1, 0]], (False, False)),
        ([[1 + 1e-6, 0], [0, 1]], (False, False)),
        ([[1e-12, 0], [0, 0]], (True, True)),
    ],
)
def test_check_tells_orthogonal_from_oblique_from_neither(matrix, verdict):
    assert Projector.check(matrix)[:2] == verdict


def test_bad_input_is_refused():
    for call in pinv, null_space, Projector.onto, Projector.check:
        with pytest.raises(InputError, match=r"\[0, 1\] is nan"):
            call([[1, np.nan], [0, 1]])
    with pytest.raises(InputError, match="square"):
        Projector.check(np.ones((2, 3)))
    with pytest.raises(InputError, match="acts on 3 rows, not 2"):
        Projector.onto(np.ones(3)) @ np.ones(2)
    with pytest.raises(InputError, match="without forming it"):
        null_space(np.ones((1, 20_000)))
