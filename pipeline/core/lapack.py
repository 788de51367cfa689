"""The factorisations that NumPy lacks. Small fits of full rank never pay for importing SciPy.

They run on one thread. SciPy has a BLAS of its own, whose threads would fight for the cores with
NumPy's, which spin for a while after each call: that took six times as long.
"""

from typing import Any

import numpy as np

from pipeline.core.arrays import Array
from pipeline.core.threads import one_blas_thread


def pivoted_qr(matrix: Array, mode: str = "economic") -> Any:
    """Q, R and the order of the columns, or with mode "r" the last two."""
    from scipy.linalg import qr

    with one_blas_thread():
        return qr(matrix, mode=mode, pivoting=True)


def absorbed(upper: Array, rows: Array) -> Array:
    """The R of some rows below an upper trapezoid. If they form one too, it takes a fifth of
    the work of a QR that overlooks the zeros."""
    from scipy.linalg.lapack import dtpqrt

    width = upper.shape[1]
    square = np.zeros((width, width), order="F")
    square[: len(upper)] = upper
    starts = (rows != 0).argmax(axis=1)
    order = np.argsort(starts, kind="stable")
    # The last rows are a trapezoid, once those are set apart that start too early for their place.
    early = max(int((np.arange(len(rows)) - starts[order]).max()), 0)
    with one_blas_thread():
        return dtpqrt(len(rows) - early, 32, square, rows[order], overwrite_a=True)[0]
