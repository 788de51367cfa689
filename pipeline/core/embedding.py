"""Users' arrays as the real ones that the core works on.

A complex number a + bi acts on (re, im) as [[a, −b], [b, a]]. Replacing every entry that way keeps
products, adjoints and norms, so a complex problem is a real one of twice the size.
"""

import numpy as np
from numpy.typing import ArrayLike

from pipeline.core.arrays import Array
from pipeline.errors import InputError


def as_numbers(values: ArrayLike, name: str) -> Array:
    """A vector or matrix of numbers, copied only if it is not an array of them already."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries. Remove or fill them first.")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}.") from None
    if array.dtype.kind not in "biufc" or array.ndim not in (1, 2):
        raise InputError(
            f"{name} must be a vector or matrix of numbers, not {array.ndim}-D of {array.dtype}."
        )
    return array


def require_finite(array: Array, name: str) -> None:
    finite = np.isfinite(array)
    if not finite.all():
        place = np.unravel_index(np.argmin(finite), array.shape)
        raise InputError(
            f"{name}[{', '.join(map(str, place))}] is {array[place]}. "
            "Remove that row or replace the value."
        )


def real_form(matrix: Array) -> Array:
    """In memory, (a, −b) is the entry's conjugate, and (b, a) is i times that."""
    pairs = np.empty((len(matrix), 2, matrix.shape[1]), dtype=np.complex128)
    np.conjugate(matrix, out=pairs[:, 0])
    pairs[:, 1].real, pairs[:, 1].imag = matrix.imag, matrix.real
    return pairs.view(np.float64).reshape(2 * len(matrix), -1)


def real_columns(vectors: Array) -> Array:
    real = np.empty((2 * vectors.shape[0], vectors.shape[1]))
    real[0::2], real[1::2] = vectors.real, vectors.imag
    return real


def complex_columns(real: Array) -> Array:
    return real[0::2] + 1j * real[1::2]
