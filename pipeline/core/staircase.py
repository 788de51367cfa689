"""A product with a triangle, in little more than half the work of a full one.

NumPy's `matmul`, unlike SciPy's `trmm`, lets other threads run meanwhile.
"""

from functools import cached_property
from typing import Literal

import numpy as np

from pipeline.core.arrays import Array
from pipeline.core.products import RUN, UNPACKED_WIDTH, multiplies_unpacked, runs

Panels = list[tuple[slice, Array]]


class Staircase:
    """A right-hand factor cut into panels of columns, each without its trailing zero rows."""

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix

    def after(self, left: Array) -> Array:
        """left @ matrix."""
        depth, width = self.matrix.shape
        suits_runs = len(left) >= 4 * RUN and width >= 32 and depth <= UNPACKED_WIDTH
        if suits_runs and multiplies_unpacked():
            return self._in_runs(left)
        product = np.empty((len(left), width), order="F")
        for columns, panel in self._wide_panels:
            np.matmul(left[:, : len(panel)], panel, out=product[:, columns])
        return product

    def _in_runs(self, left: Array) -> Array:
        """Row-major, and in pieces too small for BLAS to pack, it takes 0.6 of the time."""
        product, whole = np.empty((len(left), self.matrix.shape[1])), len(left) // RUN * RUN
        lefts, products = runs(left[:whole]), runs(product[:whole])
        for columns, panel in self._slim_panels:
            np.matmul(lefts[:, :, : len(panel)], panel, out=products[:, :, columns])
        np.matmul(left[whole:], self.matrix, out=product[whole:])
        return product

    @cached_property
    def _wide_panels(self) -> Panels:
        return self._panels(max(48, -(-self.matrix.shape[1] // 128) * 16), "F")

    @cached_property
    def _slim_panels(self) -> Panels:
        return self._panels(32 if len(self.matrix) <= UNPACKED_WIDTH // 2 else 16, "C")

    def _panels(self, step: int, order: Literal["C", "F"]) -> Panels:
        """Counted from the right, which leaves the odd columns where the triangle is shallow."""
        panels = []
        for stop in range(self.matrix.shape[1], 0, -step):
            columns = slice(max(stop - step, 0), stop)
            used = np.flatnonzero(self.matrix[:, columns].any(axis=1))
            panels.append((columns, self.matrix[: used.max(initial=0) + 1, columns].copy(order)))
        return panels
