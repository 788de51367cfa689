"""The two products that sum over a tile's rows, taken in short runs of them."""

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
    whole = len(matrix) // RUN * RUN
    rest = matrix[whole:].T @ values[whole:]
    if not whole:
        return rest
    sums = runs(values[:whole]).mT @ runs(matrix[:whole])
    while len(sums) > 8:
        half = len(sums) // 2
        sums[:half] += sums[-half:]
        sums = sums[:-half]
    return sums.sum(axis=0).T + rest


def gram(matrix: Array) -> Array:
    """BᵀB."""
    rows, width = matrix.shape
    narrow = 1 < width <= (UNPACKED_WIDTH // 2 if matrix.flags.c_contiguous else 12)
    if not (narrow and matrix.size >= 2**15 and multiplies_unpacked()):
        return matrix.T @ matrix
    whole = rows // RUN * RUN
    pieces, lower = runs(matrix[:whole]), matrix[whole:].T @ matrix[whole:]
    # A panel as wide as the matrix would be sent to `syrk` after all.
    step = min(width - 1, 32)
    for start in range(0, width, step):
        panel = slice(start, start + step)
        lower[start:, panel] += (pieces[:, :, start:].mT @ pieces[:, :, panel]).sum(axis=0)
    return np.where(_upper_half(width), lower.T, lower)


def runs(matrix: Array) -> Array:
    """A view of the rows as a stack of runs."""
    return matrix.reshape(len(matrix) // RUN, RUN, matrix.shape[1])


@cache
def _upper_half(width: int) -> Array:
    return np.tri(width, dtype=bool).T.copy()


@cache
def multiplies_unpacked() -> bool:
    """On AVX-512, OpenBLAS multiplies small matrices in place. `syrk` first packs a copy, and on a
    narrow matrix that takes a third of its time."""
    from threadpoolctl import threadpool_info

    return any(library.get("architecture") in _UNPACKED_KERNELS for library in threadpool_info())
