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
    complete: bool = False
    """All B-splines add up to 1, so the middle one has no column unless this is set. An outer one
    is too small to stand for the rest: leaving that out would spoil the conditioning."""

    size_field = "complete"

    def terms(self) -> list[str]:
        return [f"{self.label}[{index + 1}]" for index in self._kept]

    @property
    def label(self) -> str:
        return f"spline({self.columns[0]})"

    def fill(self, x: Array, out: Array) -> None:
        starts, scales, columns, table = self._pieces
        values = x[:, 0]
        if len(self.knots) <= 40:  # Comparing with every knot beats a search's missed branches.
            piece = (values >= self.knots[:, None]).view(np.int8).sum(0, np.int8).astype(np.intp)
        else:
            piece = np.searchsorted(self.knots, values, side="right")
        t = (values - starts.take(piece)) * scales.take(piece)
        coefficients = table.take(piece, axis=0).T
        live = coefficients[-1] * t
        for lower in coefficients[-2:0:-1]:
            live += lower
            live *= t
        live += coefficients[0]
        out[:] = 0
        np.put(out.T, (columns * len(x)).take(piece, axis=1) + np.arange(len(x)), live)

    def roughness(self) -> Array | None:
        """∫f″²/p, with the knots scaled to [0, 1] and p their density. Below degree 3, a sum that
        stands in for it. Without p, a curve would bend most freely where the data is thinnest.

        Differences of the coefficients over those of their sites are the coefficients of f′. Their
        differences in turn weigh, in f″, the B-splines two degrees lower, each of area 1.
        """
        knots = (self._padded - self.knots[0]) / (self.knots[-1] - self.knots[0])
        sites = np.convolve(knots[1:-1], np.ones(self.degree) / self.degree, mode="valid")
        slopes = np.diff(np.eye(len(sites)), axis=0) / np.diff(sites)[:, None]
        bends = np.diff(slopes, axis=0)[:, self._kept]
        intervals = len(self.knots) - 1
        if self.degree < 3:
            return bends * intervals**0.5
        edges = knots[self.degree : -self.degree]
        nodes, shares = np.polynomial.legendre.leggauss(self.degree - 1)
        halves = np.diff(edges)[:, None] / 2
        points, weights = edges[:-1, None] + halves * (nodes + 1), (halves * shares).ravel()
        lower = replace(self, knots=edges, degree=self.degree - 2, complete=True)
        values = lower.values(points.reshape(-1, 1))
        stiffness = weights * np.repeat(2 * halves * intervals, len(nodes))
        return np.linalg.qr(np.sqrt(stiffness)[:, None] * values / (weights @ values), "r") @ bends

    @property
    def rounding(self) -> float:
        return 2.0**self.degree * EPS

    def noise(self) -> Array:
        size, span = np.abs(self.knots).max(), self.knots[-1] - self.knots[0]
        return np.full(self.width, EPS * size / span * self.degree)

    def completed(self) -> Self:
        return replace(self, complete=True)

    @cached_property
    def _kept(self) -> Array:
        every = np.arange(len(self.knots) + self.degree - 1)
        return every if self.complete else np.delete(every, len(every) // 2)

    @property
    def _padded(self) -> Array:
        return np.pad(self.knots, self.degree, mode="edge")

    @cached_property
    def _pieces(self) -> tuple[Array, Array, Array, Array]:
        """For each interval and both tails: where t is 0, its scale, the columns of the B-splines
        alive there, and their coefficients by piece, B-spline and power of t."""
        table, lengths = self._polynomials(), np.diff(self.knots)
        lowest = np.pad(np.arange(len(lengths)), 1, mode="edge")
        alive = lowest + np.arange(self.degree + 1)[:, None]
        # The B-spline without a column is written first, where the next one then overwrites it.
        order = np.argsort(np.isin(alive, self._kept), axis=0, kind="stable")
        alive = np.take_along_axis(alive, order, axis=0)
        alive[0] = np.where(np.isin(alive[0], self._kept), alive[0], alive[1])
        return (
            np.concatenate([self.knots[:1], self.knots]),
            1 / np.pad(lengths, 1, mode="edge"),
            np.searchsorted(self._kept, alive),
            np.take_along_axis(table, order[None], axis=1).T.copy(),
        )

    def _polynomials(self) -> Array:
        """By power of t, live B-spline and piece."""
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
        return np.concatenate([tails[0], table, tails[1]], axis=2)
