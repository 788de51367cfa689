"""The products of a tile, taken in short runs of its rows where that is faster or more exact."""

from functools import cache

import numpy as np

from pipeline.core.arrays import Array

RUN = 128
UNPACKED_WIDTH = 480
"""OpenBLAS packs a product of over a million terms: a run of rows this wide, by 16 columns."""
_UNPACKED_KERNELS = {"SkylakeX", "Cooperlake", "SapphireRapids"}


def correlate(matrix: Array, values: Array) -> Array:
    """Bᵀv, with an error of a few ε however many rows there are.

    BLAS keeps one running sum. On sorted or repeated values its roundings all fall the same way,
    and grow with the number of rows. The sums of short runs are added pairwise instead.
    """
    rows, width = matrix.shape
    if values.shape[1] == 1 and _is_better_in_pairs(matrix):
        paired = correlate(matrix.reshape(-1, 2 * width), values.reshape(-1, 2))
        return paired[:width, :1] + paired[width:, 1:]
    whole = rows // RUN * RUN
    rest = matrix[whole:].T @ values[whole:]
    if not whole:
        return rest
    sums = runs(values[:whole]).mT @ runs(matrix[:whole])
    while len(sums) > 8:
        half = len(sums) // 2
        sums[:half] += sums[-half:]
        sums = sums[:-half]
    return sums.sum(axis=0).T + rest


def times(matrix: Array, coefficients: Array) -> Array:
    """Bθ."""
    if matrix.strides[0] == matrix.itemsize:  # BLAS is fastest if the result is laid out alike.
        return (coefficients.T @ matrix.T).T
    if coefficients.shape[1] == 1 and _is_better_in_pairs(matrix):
        width = len(coefficients)
        twice = np.zeros((2 * width, 2))
        twice[:width, :1] = twice[width:, 1:] = coefficients
        return (runs(matrix.reshape(-1, 2 * width)) @ twice).reshape(-1, 1)
    return matrix @ coefficients


def _is_better_in_pairs(matrix: Array) -> bool:
    """With short rows, BLAS's products with a vector are slower than those with two."""
    rows, width = matrix.shape
    is_long = rows >= 32 * RUN and rows % (2 * RUN) == 0
    return is_long and width <= 16 and matrix.flags.c_contiguous and multiplies_unpacked()


def gram(matrix: Array) -> Array:
    """BᵀB."""
    rows, width = matrix.shape
    narrow = 1 < width <= (UNPACKED_WIDTH // 2 if matrix.flags.c_contiguous else 32)
    if not (narrow and matrix.size >= 2**15 and multiplies_unpacked()):
        return matrix.T @ matrix
    # Panels fill whole vectors of 8. NumPy would send one times itself to `syrk` after all, so the
    # first is narrower than the matrix, and the last meets one column more than it needs.
    step = min(width - 1, 8 if width <= 16 else 16 if width < 64 else 32)
    run = RUN * min(UNPACKED_WIDTH * 16 // (width * step), 8)
    whole = rows // run * run
    pieces, lower = runs(matrix[:whole], run), matrix[whole:].T @ matrix[whole:]
    for start in range(0, width, step):
        panel, below = slice(start, start + step), slice(start - (1 < width - start <= step), None)
        lower[below, panel] += (pieces[:, :, below].mT @ pieces[:, :, panel]).sum(axis=0)
    return np.where(_upper_half(width), lower.T, lower)


def runs(matrix: Array, length: int = RUN) -> Array:
    """A view of the rows as a stack of runs."""
    return matrix.reshape(len(matrix) // length, length, matrix.shape[1])


@cache
def _upper_half(width: int) -> Array:
    return np.tri(width, dtype=bool).T.copy()


@cache
def multiplies_unpacked() -> bool:
    """On AVX-512, OpenBLAS multiplies small matrices in place. `syrk` first packs a copy, and on a
    narrow matrix that takes a third of its time."""
    from threadpoolctl import threadpool_info

    return any(library.get("architecture") in _UNPACKED_KERNELS for library in threadpool_info())
