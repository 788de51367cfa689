"""What one pass learns about the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_CACHED_VALUES = 65_536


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
            missing = np.isnan(values)
            count -= missing.sum(axis=0)
            low = np.fmin.reduce(values, axis=0, initial=np.inf)
            high = np.fmax.reduce(values, axis=0, initial=-np.inf)
        else:
            low, high = values.min(axis=0, initial=np.inf), values.max(axis=0, initial=-np.inf)
        bottom, top = np.where(count > 0, (low, high), 0.0)
        size = top / 2 - bottom / 2
        origin = bottom + size
        # Squares overflow or vanish only at extremes, so that others are spared the division.
        unit = np.where((size > 1e120) | ((size < 1e-120) & (size > 0)), size, 1.0)
        is_extreme = (unit != 1).any()
        sums, squares = np.empty(width), np.empty(width)
        step = max(_CACHED_VALUES // max(rows, 1), 1)
        for some in (slice(start, start + step) for start in range(0, width, step)):
            shifted = values[:, some] - origin[some]
            if is_extreme:
                shifted /= unit[some]
            if has_gaps:
                shifted[missing[:, some]] = 0.0
            sums[some], squares[some] = shifted.sum(axis=0), np.vecdot(shifted.T, shifted.T)
        # Measured from mid-range, the squares exceed their centred sum by a factor of
        # the rows at most, so this difference keeps ten digits or more.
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
