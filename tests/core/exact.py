"""Least squares in rational arithmetic: the exact answers for float64 inputs."""

import math
from fractions import Fraction

import numpy as np

rational = np.frompyfunc(Fraction, 1, 1)


def over_one_denominator(matrix):
    """Integers multiply far faster than fractions, which take a gcd at every step."""
    fractions = rational(np.asarray(matrix).astype(object))
    denominator = math.lcm(*(value.denominator for value in fractions.flat))
    scale = np.frompyfunc(lambda value: value.numerator * (denominator // value.denominator), 1, 1)
    return scale(fractions), denominator


def product(left, right):
    (left, below_left), (right, below_right) = map(over_one_denominator, (left, right))
    return rational(left @ right) / (below_left * below_right)


def solve(matrix, right):
    """One solution of a consistent system, and the matrix's rank, by Bareiss's elimination."""
    width = matrix.shape[1]
    rows, _ = over_one_denominator(np.hstack([matrix, right]))
    pivots, divisor = [], 1
    for column in range(width):
        top = len(pivots)
        if not len(candidates := top + np.flatnonzero(rows[top:, column])):
            continue
        rows[[top, candidates[0]]] = rows[[candidates[0], top]]
        pivot_row = rows[top].copy()
        rows = (rows * pivot_row[column] - np.outer(rows[:, column], pivot_row)) // divisor
        rows[top], divisor = pivot_row, pivot_row[column]
        pivots.append(column)
    solution = np.zeros((width, right.shape[1]), dtype=object)
    solution[pivots] = rows[: len(pivots), width:]
    return rational(solution) / divisor, len(pivots)


def least_squares(matrix, targets, penalty=None, row_weights=None):
    """The w of least norm that minimises Σρ(y − Φw)² + Σ penalty·w², and the rank."""
    columns = np.reshape(targets, (len(targets), -1))
    weighted = matrix if row_weights is None else rational(matrix) * rational(row_weights)[:, None]
    if penalty is None and row_weights is None and len(matrix) < matrix.shape[1]:
        outer = product(matrix, matrix.T)
        dual, rank = solve(product(outer, outer), product(outer, columns))
        weights = product(matrix.T, dual)
    else:
        gram, cross = product(weighted.T, matrix), product(weighted.T, columns)
        if penalty is not None:
            gram += np.diag(rational(np.broadcast_to(penalty, len(gram))))
        weights, rank = solve(gram, cross)
        if rank < len(gram):  # The shortest solution is the one in the range of ΦᵀΦ.
            weights = product(gram, solve(product(gram, gram), cross)[0])
    return weights.reshape(-1, *np.shape(targets)[1:]), rank


def lstsq(matrix, targets, alpha=0.0):
    """The same, real or complex, rounded to doubles at the very end."""
    if not (np.iscomplexobj(matrix) or np.iscomplexobj(targets)):
        weights, rank = least_squares(matrix, targets, alpha or None)
        return weights.astype(float), rank
    blocks = np.block([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])
    weights, rank = lstsq(blocks, np.concatenate([targets.real, targets.imag]), alpha)
    real, imaginary = np.split(weights, 2)
    return real + 1j * imaginary, rank // 2


def true_digits(matrix, weights, exact):
    """What `trusted_digits` bounds: −log₁₀(‖C(w − w*)‖ / ‖Cw*‖) of the worst target, up to 15."""
    largest = np.abs(matrix).max(axis=0).astype(float)
    largest[largest == 0] = 1
    norms = np.linalg.norm((matrix / largest).astype(np.result_type(weights)), axis=0) * largest
    weights, exact = (np.reshape(w, (len(norms), -1)) for w in (weights, exact))
    errors = [
        math.hypot(*np.abs(norms * (got - right))) / (math.hypot(*np.abs(norms * right)) or 1)
        for got, right in zip(weights.T, exact.T, strict=True)
    ]
    return max(-math.log10(max(*errors, 1e-15)), 0.0)
