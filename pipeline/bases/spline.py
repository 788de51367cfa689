"""A B-spline curve for each input, added up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pipeline.bases.base import Basis, Judge, grow, require_room
from pipeline.bases.expansion import Expansion
from pipeline.bases.inputs import Inputs
from pipeline.bases.linear import Lines
from pipeline.core.arrays import EPS, Array
from pipeline.errors import InputError
from pipeline.named import numbers_to_try

MAX_DEGREE = 7
_KNOTS_TO_TRY = {False: (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64), True: (10, 20, 40, 80, 160)}
_MOST_AUTO_TERMS = 600


@dataclass(frozen=True)
class Spline(Basis):
    """`knots` counts both ends. An input with few distinct values gets fewer, or a lower degree."""

    knots: int | Sequence[int] | str = "auto"
    degree: int | Sequence[int] = 3

    def choices(self) -> Mapping[str, Sequence[int]]:
        knots = numbers_to_try("basis.knots", self.knots, least=2, whole=True)
        degrees = numbers_to_try("basis.degree", self.degree, least=1, whole=True, auto=False)
        if degrees[-1] > MAX_DEGREE:
            raise InputError(f"A spline's degree is at most {MAX_DEGREE}. Add knots instead.")
        if knots:
            require_room(knots[-1], f"basis.knots={knots[-1]:,}")
        return {"knots": knots, "degree": degrees}

    def settle(self, inputs: Inputs, best_of: Judge[Self]) -> Self:
        curves = len(inputs.named(self.columns).numbers())
        if self.knots != "auto" or not curves:
            return self
        most = min(inputs.rows // 2, _MOST_AUTO_TERMS) // curves
        least, *more = _KNOTS_TO_TRY[inputs.penalised]
        counts = [min(least, max(_MOST_AUTO_TERMS // curves, 2)), *(n for n in more if n <= most)]
        steps = [replace(self, knots=count) for count in counts]
        return grow(steps, best_of, patience=1 if inputs.penalised else 3)

    def learn(self, inputs: Inputs) -> list[Expansion]:
        choices = self.choices()
        (count,), (degree,) = choices["knots"] or (6,), choices["degree"]
        parts: list[Expansion] = []
        for column, sample in zip(inputs, inputs.sample().T, strict=True):
            values = np.unique(np.concatenate([sample, [column.low, column.high]]))
            if len(values) <= 2:
                parts.append(Lines.of(inputs.only([column])))
                continue
            order = min(degree, len(values) - 1)
            ranks = np.linspace(0, len(values) - 1, min(count, len(values) - order + 1))
            knots = np.unique(np.interp(ranks, np.arange(len(values)), values))
            parts.append(BSplines((column.name,), knots, order))
        return parts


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
