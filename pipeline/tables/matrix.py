"""Columns side by side as one matrix of doubles."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_WORTH_A_LOOK = 2048


def side_by_side(columns: Sequence[NDArray]) -> Floats:
    """Column-major. It is a view if the columns lie evenly apart in memory, as those of a frame do
    that was made from a matrix: each pass is then spared a copy of the data."""
    if len(columns[0]) >= _WORTH_A_LOOK and (apart := _spacing(columns)):
        return np.asarray(_View(columns, apart))
    matrix = np.empty((len(columns[0]), len(columns)), order="F")
    np.concatenate(columns, out=matrix.reshape(-1, order="F"))
    return matrix


def doubtful_columns(matrix: Floats) -> list[int]:
    """Those that may hold a value that is not finite. A sum finds them in one sweep."""
    return np.flatnonzero(~np.isfinite(np.einsum("ij->j", matrix))).tolist()


def _spacing(columns: Sequence[NDArray]) -> int | None:
    """The bytes from each column of doubles to the next, if that is the same for all."""
    first = columns[0].ctypes.data
    apart = columns[1].ctypes.data - first if len(columns) > 1 else columns[0].nbytes
    is_even = apart >= columns[0].nbytes and all(
        column.dtype == np.float64
        and column.strides == (8,)
        and column.ctypes.data == first + place * apart
        for place, column in enumerate(columns)
    )
    return apart if is_even and apart % 8 == 0 else None


class _View:
    """The owner of a read-only view, which keeps every column alive."""

    def __init__(self, columns: Sequence[NDArray], apart: int) -> None:
        self._columns = columns
        self.__array_interface__ = columns[0].__array_interface__ | {
            "data": (columns[0].ctypes.data, True),
            "shape": (len(columns[0]), len(columns)),
            "strides": (8, apart),
        }
