"""Rows with a long run of indicator columns, which are held as one index for each row.

A category of 200 levels then costs about as much as one more input.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.core import products
from pipeline.core.arrays import Array, row_squares
from pipeline.core.staircase import Staircase
from pipeline.core.tiles import Tile


@dataclass(frozen=True)
class Layout:
    """Where in B the indicators are, and where the other columns."""

    indicators: slice
    others: Array

    @staticmethod
    def of(indicators: slice, width: int) -> "Layout":
        return Layout(indicators, np.delete(np.arange(width), indicators))

    @property
    def levels(self) -> int:
        return self.indicators.stop - self.indicators.start

    def by_level(self, rows: Array) -> Array:
        """The indicators' rows of a matrix, after a zero row for the level that has no column."""
        return np.vstack([np.zeros((1, rows.shape[1])), rows[self.indicators]])


@dataclass(kw_only=True)
class IndexedTile(Tile):
    """`matrix` holds the other columns. `index` counts from 1 to the indicator that is set."""

    index: Array
    layout: Layout

    def dense(self) -> Array:
        whole = np.zeros((len(self), self._width), order="F")
        whole[:, self.layout.others] = self.matrix
        (rows,) = np.nonzero(self.index)
        whole[rows, self.index[rows] + (self.layout.indicators.start - 1)] = 1
        return whole

    def times(self, coefficients: Array) -> Array:
        product = self.matrix @ coefficients[self.layout.others]
        product += self.layout.by_level(coefficients)[self.index]
        return product

    def after(self, right: Staircase) -> Array:
        return self.times(right.matrix)

    def correlate(self, values: Array) -> Array:
        whole = np.empty((self._width, values.shape[1]))
        whole[self.layout.others] = products.correlate(self.matrix, values)
        # Short runs of rows are summed apart, for the same reason as in `products.correlate`.
        bins, runs = self.layout.levels + 1, -(-len(self) // products.RUN)
        keys = self.index + np.arange(len(self)) // products.RUN * bins
        for place, column in enumerate(values.T):
            sums = np.bincount(keys, column, runs * bins).reshape(runs, bins).sum(axis=0)
            whole[self.layout.indicators, place] = sums[1:]
        return whole

    def gram(self) -> Array:
        indicators, others, bins = (
            self.layout.indicators,
            self.layout.others,
            self.layout.levels + 1,
        )
        weighted = self.weigh(self.matrix)
        sums = np.array([np.bincount(self.index, column, bins)[1:] for column in weighted.T])
        whole = np.zeros((self._width, self._width))
        whole[np.ix_(others, others)] = products.gram(self.whiten(self.matrix))
        whole[others, indicators] = sums.reshape(len(others), bins - 1)
        whole[indicators, others] = whole[others, indicators].T
        counts = np.bincount(self.index, self.weights, bins)[1:]
        np.fill_diagonal(whole[indicators, indicators], counts)
        return whole

    @property
    def _width(self) -> int:
        return len(self.layout.others) + self.layout.levels


class Lengths:
    """‖bW‖² for indexed rows, at a cost that does not grow with the levels.

    Turn W so that the other columns reach only its first few directions. What a row has in the
    rest comes from its indicator alone, and has one length for each level.
    """

    def __init__(self, whitener: Array, layout: Layout) -> None:
        turn, reach = np.linalg.qr(whitener[layout.others].T)
        levels = layout.by_level(whitener)
        self._reach, self._shared = reach.T, levels @ turn
        self._own = row_squares(levels - self._shared @ turn.T)

    def of(self, tile: IndexedTile) -> Array:
        near = tile.matrix @ self._reach
        near += self._shared[tile.index]
        return row_squares(near) + self._own[tile.index]
