"""Gaussian bumps with given centres and widths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.bases.expansion import Expansion
from pipeline.bases.rbf.centres import kernel
from pipeline.core.arrays import EPS, Array, row_squares

_LEAST_EXPONENT = -230.0
"""Smaller values become 0. Their products would be subnormal, which slows BLAS many times over."""


@dataclass(frozen=True, eq=False)
class Gaussians(Expansion):
    centres: Array
    """One in each row, in the inputs' units."""
    widths: Array
    """For each input, in its units."""

    def terms(self) -> list[str]:
        return [f"rbf[{index + 1}]" for index in range(len(self.centres))]

    @property
    def label(self) -> str:
        return f"rbf({', '.join(self.columns) if len(self.columns) <= 3 else '…'})"

    @np.errstate(over="ignore", invalid="ignore")
    def fill(self, x: Array, out: Array) -> None:
        origin, centres, reach = self._scaled
        z = (x - origin) / self.widths
        squares = row_squares(z)
        if len(self.columns) == 1:
            np.subtract(x, self.centres.T, out=out)
            out *= 0.5**0.5 / self.widths
            np.negative(np.square(out, out=out), out=out)
        else:  # −½‖z − c‖² = z·c − ½‖z‖² − ½‖c‖², as one matrix product.
            rows = np.empty((len(x), len(centres)), order="F")
            rows[:, :-2], rows[:, -2], rows[:, -1] = z, squares / -2, 1
            np.matmul(rows, centres, out=out)
        if squares.max(initial=0) ** 0.5 + reach < (-2 * _LEAST_EXPONENT) ** 0.5:
            np.exp(out, out=out)
        else:
            np.exp(np.maximum(out, _LEAST_EXPONENT, out=out), out=out)
            out -= np.exp(_LEAST_EXPONENT)

    def roughness(self) -> Array:
        """The kernel's own norm θᵀKθ, which makes ridge an approximate kernel ridge regression."""
        centres = self._scaled[1][:-2].T
        jitter = 64 * len(centres) * self.rounding
        return np.linalg.cholesky(kernel(centres, centres) + jitter * np.eye(len(centres))).T

    @property
    def rounding(self) -> float:
        return EPS * (4 + (len(self.columns) > 1) * self._scaled[2] ** 2)

    @cached_property
    def _scaled(self) -> tuple[Array, Array, float]:
        """The origin, the columns [c; 1; −½‖c‖²] in widths from it, and the largest ‖c‖."""
        origin = self.centres.mean(axis=0)
        centres = (self.centres - origin) / self.widths
        squares = row_squares(centres)
        stacked = np.vstack([centres.T, np.ones(len(centres)), squares / -2])
        return origin, stacked, float(squares.max() ** 0.5)
