"""Types and small operations that the whole core shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
EPS = float(np.finfo(np.float64).eps)

MAX_TERMS = 6_000
"""The most terms for which M×M matrices are formed: 288 MB each."""
MAX_WIDE_CELLS = 200_000_000
"""The most entries of a Φ with fewer rows than terms, which is held whole: 1.6 GB."""
_SMALL_TRIANGLE = 64


def column_squares(matrix: Array) -> Array:
    return np.einsum("ij,ij->j", matrix, matrix)


def row_squares(matrix: Array) -> Array:
    if matrix.shape[1] >= 32 and matrix.strides[1] == matrix.itemsize:
        return np.vecdot(matrix, matrix)
    return np.einsum("ij,ij->i", matrix, matrix)


def column_norms(matrix: Array) -> Array:
    return np.sqrt(column_squares(matrix))


def estimated_norm(matrix: Array) -> float:
    """The largest singular value by power iteration: from below, and within about a fifth."""
    vector = np.random.default_rng(0).standard_normal((matrix.shape[1],))
    for _ in range(12):
        vector = matrix @ (vector / (np.linalg.norm(vector) or 1.0))
        vector = vector / (np.linalg.norm(vector) or 1.0) @ matrix
    return float(np.linalg.norm(vector))


def nonzero(values: Array) -> Array:
    """The values with 1 in place of 0: a divisor that leaves empty columns alone."""
    return values + (values == 0)


def power_of_two(values: Array) -> Array:
    """The least power of two above each value. Scaling by it rounds nothing."""
    return np.ldexp(1.0, np.frexp(values)[1])


def invert_triangle(upper: Array) -> Array:
    """The inverse of an upper triangle, by halves, in a third of a general inverse's work."""
    if len(upper) <= _SMALL_TRIANGLE:
        return np.linalg.inv(upper)
    inverse = np.zeros_like(upper)
    _invert_into(inverse, upper)
    return inverse


def _invert_into(inverse: Array, upper: Array) -> None:
    if len(upper) <= _SMALL_TRIANGLE:
        inverse[:] = np.linalg.inv(upper)
        return
    top, bottom = slice(len(upper) // 2), slice(len(upper) // 2, None)
    for half in (top, bottom):
        _invert_into(inverse[half, half], upper[half, half])
    corner = inverse[top, top] @ upper[top, bottom]
    np.matmul(np.negative(corner, out=corner), inverse[bottom, bottom], out=inverse[top, bottom])
