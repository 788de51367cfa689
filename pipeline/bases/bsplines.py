"""The B-splines of one input."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pipeline.bases.expansion import Expansion
from pipeline.core.arrays import EPS, Array


@dataclass(frozen=True, eq=False)
class BSplines(Expansion):
    """Beyond the end knots, each continues along its tangent."""

    knots: Array
    degree: int
    first: int = 1
    """The first B-spline that has a column. All of them add up to 1."""

    size_field = "first"

    def terms(self) -> list[str]:
        count = len(self.knots) + self.degree - 1
        return [f"{self.label}[{index}]" for index in range(self.first, count)]

    @property
    def label(self) -> str:
        return f"spline({self.columns[0]})"

    def fill(self, x: Array, out: Array) -> None:
        starts, scales, lowest, table = self._pieces
        piece = np.searchsorted(self.knots, x[:, 0], side="right")
        t = (x[:, 0] - starts[piece]) * scales[piece]
        coefficients = table.take(piece, axis=2)
        values = coefficients[-1]
        for lower in coefficients[-2::-1]:
            values *= t
            values += lower
        # Row by row, the few that are not zero go to their columns. A B-spline without a column
        # is sent to the next one's, which then overwrites it.
        places = np.maximum(lowest[piece] + (np.arange(self.degree + 1) - self.first)[:, None], 0)
        rows = np.arange(len(x))
        out[:] = 0
        for columns, entries in zip(places, values, strict=True):
            out[rows, columns] = entries

    def roughness(self) -> Array | None:
        """Second differences of the coefficients, divided so that no straight line is penalised."""
        knots = (self._padded - self.knots[0]) / (self.knots[-1] - self.knots[0])
        sites = np.convolve(knots[1:-1], np.ones(self.degree) / self.degree, mode="valid")
        slopes = np.diff(np.eye(len(sites)), axis=0) / np.diff(sites)[:, None]
        bends = np.diff(slopes, axis=0) / np.sqrt((sites[2:] - sites[:-2]) / 2)[:, None]
        return bends[:, self.first :]

    @property
    def rounding(self) -> float:
        return 2.0**self.degree * EPS

    def noise(self) -> Array:
        size, span = np.abs(self.knots).max(), self.knots[-1] - self.knots[0]
        return np.full(self.width, EPS * size / span * self.degree)

    def completed(self) -> Self:
        return replace(self, first=0)

    @property
    def _padded(self) -> Array:
        return np.pad(self.knots, self.degree, mode="edge")

    @cached_property
    def _pieces(self) -> tuple[Array, Array, Array, Array]:
        """For each interval and both tails: where t is 0, its scale, the lowest B-spline alive
        there, and the coefficients of the live ones by power of t, B-spline and piece."""
        knots, degree = self._padded, self.degree
        starts, lengths = self.knots[:-1], np.diff(self.knots)
        intervals = np.arange(len(starts))
        table = np.zeros((degree + 1, degree + 1, len(starts)))
        table[0, 0] = 1
        for order in range(1, degree + 1):  # Cox and de Boor's recurrence, on polynomials in t.
            lower, table = table, np.zeros_like(table)
            for index in range(order):
                left = knots[intervals + degree - order + 1 + index]
                support = knots[intervals + degree + 1 + index] - left
                rising = lower[:, index] * ((starts - left) / support)
                rising[1:] += lower[:-1, index] * (lengths / support)
                table[:, index] += lower[:, index] - rising
                table[:, index + 1] += rising
        tails = np.zeros((2, degree + 1, degree + 1, 1))
        tails[0, :2] = table[:2, :, :1]
        tails[1, 0, -1], tails[1, 1, :, 0] = 1, np.arange(degree + 1) @ table[:, :, -1]
        return (
            np.concatenate([starts[:1], self.knots]),
            1 / np.pad(lengths, 1, mode="edge"),
            np.pad(intervals, 1, mode="edge"),
            np.concatenate([tails[0], table, tails[1]], axis=2),
        )
