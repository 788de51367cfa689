"""Centres as the pivots of a Cholesky factor of the kernel: each adds what the others lack."""

import numpy as np

from pipeline.bases.rbf.centres import kernel
from pipeline.core.arrays import EPS, Array, column_squares, invert_triangle, row_squares

_BATCH = 48


class Pivots:
    """K ≈ FᵀF over the points. Row j of F is centre j's Gaussian, less its part in the earlier
    ones, so that ridge on the first rows of F is ridge on the first centres in the kernel's norm.
    """

    def __init__(self, points: Array, most: int, floor: float) -> None:
        self.points = points
        rounding = 64 * EPS * float(row_squares(points).max())  # Of the kernel's exponents.
        self.floor = min(max(floor, rounding), 0.5)
        self.chosen: list[int] = []
        self._factor = np.empty((min(most, len(points)), len(points)))
        self.unexplained = np.ones(len(points))

    @property
    def features(self) -> Array:
        return self._factor[: len(self.chosen)]

    def add_batch(self) -> bool:
        """False if there is no room, or no point has more than `floor` of its own to add."""
        room = len(self._factor) - len(self.chosen)
        # Drawn in proportion to what they lack, pivots follow the data and not its outliers.
        lacking = np.cumsum(self.unexplained * (self.unexplained > self.floor))
        if not (room and lacking[-1]):
            return False
        marks = (np.arange(_BATCH) + 0.382) / _BATCH * lacking[-1]
        self._take(np.unique(np.searchsorted(lacking, marks)), room)
        return True

    def _take(self, drawn: Array, room: int) -> None:
        """Pivot among the drawn points alone, and then update all the others in one product."""
        points, known = self.points[drawn], self.features[:, drawn]
        rest = kernel(points, points) - known.T @ known
        rows, left = np.zeros_like(rest), self.unexplained[drawn]
        order: list[int] = []
        enough = max(self.floor, float(np.median(left)) / 4)
        while len(order) < room and left[best := int(np.argmax(left.round(12)))] >= enough:
            row = rows[len(order)] = (rest[best] - rows[:, best] @ rows) / left[best] ** 0.5
            left = left - row**2
            order.append(best)
        whitener = invert_triangle(np.triu(rows[: len(order), order]))
        fresh = kernel(points[order], self.points) - known[:, order].T @ self.features
        added = self._factor[len(self.chosen) :][: len(order)]
        np.matmul(whitener.T, fresh, out=added)
        self.unexplained -= column_squares(added)
        self.chosen += drawn[order].tolist()
