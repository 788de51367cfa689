"""What one pass learns about the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import column_squares
from pipeline.core.products import runs

Floats = NDArray[np.float64]

_CACHED_VALUES = 2**18
_RUN = 256


@dataclass(frozen=True)
class Profile:
    """Unweighted, after imputation. The first four arrays follow `Schema.numbers`."""

    rows: int
    low: Floats
    high: Floats
    mean: Floats
    sd: Floats
    """The root mean square about the mean; exactly 0 for a constant column."""
    target_mean: Floats
    level_counts: tuple[NDArray[np.int64], ...]


@dataclass(frozen=True)
class Moments:
    """Of each column of a matrix, over the values that are not NaN."""

    count: Floats
    low: Floats
    high: Floats
    mean: Floats
    spread: Floats
    """The norm of the deviations from the mean. Its square might not fit in a float."""

    @classmethod
    def of(cls, values: Floats, has_gaps: bool) -> Self:
        rows, width = values.shape
        count = np.full(width, float(rows))
        if has_gaps:
            count -= np.isnan(values).sum(axis=0)
        step = max(_CACHED_VALUES // max(rows, 1), 1)
        groups = [slice(start, start + step) for start in range(0, width, step)]
        low, high, sums, squares = np.empty((4, width))
        least, most = (np.fmin, np.fmax) if has_gaps else (np.minimum, np.maximum)
        for some in groups:
            least.reduce(values[:, some], axis=0, initial=np.inf, out=low[some])
            most.reduce(values[:, some], axis=0, initial=-np.inf, out=high[some])
            sums[some], squares[some] = _sums_and_squares(values[:, some])

        bottom, top = np.where(count > 0, (low, high), 0.0)
        size = top / 2 - bottom / 2
        middle = bottom + size
        # Squares overflow or vanish only at extremes, so that others are spared the division.
        unit = np.where((size > 1e120) | ((size < 1e-120) & (size > 0)), size, 1.0)
        is_awkward = (np.abs(middle) / 4 > size) | (unit != 1) | (count < rows)
        origin, is_extreme = middle * is_awkward, (unit != 1).any()
        for some in (some for some in groups if is_awkward[some].any()):
            shifted = values[:, some] - origin[some]
            if is_extreme:
                shifted /= unit[some]
            if has_gaps:
                shifted[np.isnan(shifted)] = 0.0
            sums[some], squares[some] = _sums_and_squares(shifted)
        # Measured from near mid-range, the squares exceed their centred sum by a small
        # multiple of the rows at most, so this difference keeps nine digits or more.
        shift = sums / np.maximum(count, 1)
        spread = np.sqrt(np.maximum(squares - shift * sums, 0.0))
        return cls(count, low, high, origin + shift * unit, spread * unit)

    def __add__(self, other: Self) -> Self:
        count = self.count + other.count
        share = other.count / np.maximum(count, 1)
        apart = other.mean - self.mean
        return type(self)(
            count,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.mean + apart * share,
            np.hypot(np.hypot(self.spread, other.spread), apart * np.sqrt(self.count * share)),
        )


def _sums_and_squares(values: Floats) -> tuple[Floats, Floats]:
    """In runs of rows, since `vecdot` lets other threads go on only if it has many results."""
    whole = len(values) // _RUN * _RUN
    pieces, rest = runs(values[:whole], _RUN), values[whole:]
    with np.errstate(over="ignore", invalid="ignore"):
        squares = np.vecdot(pieces.mT, pieces.mT).sum(axis=0) + column_squares(rest)
    return np.einsum("ij->j", values), squares
