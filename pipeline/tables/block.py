"""Validated rows as arrays: the form in which every later stage meets the data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

UNSEEN = -1


@dataclass(frozen=True)
class Block:
    """n rows. The arrays may be read-only views of the user's frame."""

    numbers: NDArray[np.float64]
    """n × (number and date features), column-major, in the schema's order."""
    codes: NDArray[np.int32]
    """n × (category features): indexes into each one's levels, UNSEEN only in unfitted rows."""
    targets: NDArray[np.float64] | None
    """n × targets; None in new rows that come without them."""
    positions: NDArray[np.int64]
    """Each row's number from 0 in the whole data, counted before any row is dropped."""
    row_weights: NDArray[np.float64] | None = None
    held_out: NDArray[np.bool_] | None = None
    groups: NDArray[np.uint64] | None = None
    """A hash of the seed and the row's group, when the split is by group."""
    clusters: NDArray[np.uint64] | None = None
    """Equal for the rows of one cluster."""
    frame: pl.DataFrame | None = None
    """In new rows, every column as it was read, to be written beside the predictions."""

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | NDArray) -> Self:
        """A slice of the rows, those that a mask keeps, or those with these indexes."""
        if isinstance(rows, slice):
            return self._with(lambda values: values[rows])
        kept = np.flatnonzero(rows) if rows.dtype == bool else rows
        if 16 * len(kept) < len(self) or self.frame is not None:
            return self._with(lambda values: values[kept])
        # Column by column, as they are held. For few rows, `take` would first copy a view whole.
        return self._with(lambda values: values.T.take(kept, axis=-1).T)

    def _with(self, cut: Callable[[Any], Any]) -> Self:
        each: list[Any] = [
            None if values is None else cut(values) for values in vars(self).values()
        ]
        return type(self)(*each)

    def training(self) -> Self:
        """The rows that the fit learns from: not held out, and of positive weight."""
        if self.held_out is None and self.row_weights is None:
            return self
        keep = np.ones(len(self), dtype=bool) if self.held_out is None else ~self.held_out
        if self.row_weights is not None:
            keep &= self.row_weights > 0
        return self if keep.all() else self[keep]
