"""`trusted_digits` against the true digits, and `backward_error` against the true one."""

import numpy as np
import pytest

from pipeline import Normal, Svd, lstsq
from tests.core import exact
from tests.core.problems import conditioned, gaussian, targets_for
from tests.core.sweep import sweep


@pytest.mark.filterwarnings("error")
def test_trusted_digits_are_never_too_many_and_seldom_far_too_few():
    margins = sweep(range(1200))
    assert len(margins["svd", "auto"]) == len(margins["qr", "double"]) == 400
    assert len(margins) == 12
    for solver, by_seed in margins.items():
        assert len(by_seed) > 100, solver
        assert not {seed: margin for seed, margin in by_seed.items() if margin < 0}, solver
        assert np.median(list(by_seed.values())) < 2.5, solver


@pytest.mark.parametrize("seed", range(40))
def test_sorted_and_repeated_values_do_not_fool_it(seed):
    """Their rounding errors all fall the same way, where random ones would cancel."""
    rng = np.random.default_rng(seed)
    distinct, counts = gaussian(rng, (4, 1 + seed % 3)), rng.integers(1, 40_000, 4)
    targets = gaussian(rng, 4)
    roots = np.sqrt(counts)
    targets -= 0.9999 * distinct @ np.linalg.lstsq(distinct * roots[:, None], targets * roots)[0]
    answer = exact.least_squares(distinct, targets, row_weights=counts.astype(object))[0]
    A = np.repeat(distinct, counts, axis=0)
    A = np.asfortranarray(A) if seed % 2 else A
    solution = lstsq(A, np.repeat(targets, counts), Svd(precision="double"))
    assert solution.trusted_digits <= exact.true_digits(A, solution.weights, answer.astype(float))


def test_a_doubtful_rank_leaves_no_trusted_digit():
    rng = np.random.default_rng(0)
    x, noise = gaussian(rng, (2, 10_000))
    solution = lstsq(np.column_stack([x, x + 2e-14 * noise]), noise)
    assert (solution.rank, solution.trusted_digits) == (1, 0)


def least_backward_error(A, b, weights):
    """Waldén, Karlson and Sun's formula for the least change of A that makes the weights exact."""
    norms = np.linalg.norm(A, axis=0)
    residual = b - A @ weights
    ratio = np.linalg.norm(residual) / np.linalg.norm(weights * norms)
    off_residual = np.eye(len(A)) - np.outer(residual, residual) / (residual @ residual)
    least = np.linalg.svd(np.hstack([A / norms, ratio * off_residual]), compute_uv=False)[-1]
    return min(ratio, least) / np.linalg.norm(A / norms, 2)


@pytest.mark.parametrize(("columns", "condition"), [(3, 1e7), (5, 1e6), (20, 1e6), (260, 5e4)])
@pytest.mark.parametrize("residual", [1e-9, 1e-5])
def test_backward_error_is_near_the_least_possible(columns, condition, residual):
    rng = np.random.default_rng(1)
    A = conditioned(rng, columns + 25, columns, condition)
    b = targets_for(rng, A, residual)[:, 0]
    textbook = lstsq(A, b, Normal(textbook=True))
    least = least_backward_error(A, b, textbook.weights)
    assert least > 1e-14
    assert least / 2 < textbook.backward_error < least * 2
    assert lstsq(A, b).backward_error < 1e-14
