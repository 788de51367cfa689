"""The data, compressed: R and Qᵀy such that ‖y − Bθ‖² = ‖Qᵀy − Rθ‖² + leftover for every θ."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from pipeline.core.arrays import (
    EPS,
    Array,
    column_norms,
    column_squares,
    estimated_norm,
    invert_triangle,
    nonzero,
)
from pipeline.core.lapack import absorbed
from pipeline.core.threads import shared_out
from pipeline.core.tiles import Tile

Route = Literal["gram", "preconditioned gram", "householder", "gathered"]
GRAM_CONDITION = 1e3
"""Up to here κ²ε leaves standard errors and leverage ten digits. Refinement mends the weights."""
_FEW_COLUMNS = 256


@dataclass(frozen=True)
class Spectrum:
    """The SVD USVᵀ of R with unit columns, as S, Vᵀ and UᵀQᵀy."""

    values: Array
    right: Array
    rotated: Array


@dataclass(frozen=True)
class Factor:
    """`r` is upper triangular, except that the route "gathered" holds the rows themselves."""

    r: Array
    qty: Array
    leftover: Array
    rows: int
    total_weight: float
    route: Route

    @staticmethod
    def gathered(tile: Tile) -> "Factor":
        matrix, targets = tile.whiten(tile.dense()), tile.whiten(tile.targets)
        leftover = np.zeros(targets.shape[1])
        return Factor(matrix, targets, leftover, len(tile), tile.total_weight, "gathered")

    @staticmethod
    def of(tile: Tile) -> "Factor":
        return Factor.gathered(tile).triangular()

    @property
    def width(self) -> int:
        return self.r.shape[1]

    def triangular(self) -> "Factor":
        """The same problem after Householder QR of [r | qty]."""
        both = self._bordered()
        is_done = _FEW_COLUMNS < len(both) <= self.width and not np.tril(self.r, -1).any()
        return self._from_triangle(both if is_done else np.asarray(np.linalg.qr(both, mode="r")))

    def merge(self, other: "Factor") -> "Factor":
        """The factor of both sets of rows."""
        both = Factor(
            np.vstack([self.r, other.r]),
            np.vstack([self.qty, other.qty]),
            self.leftover + other.leftover,
            self.rows + other.rows,
            self.total_weight + other.total_weight,
            self.route,
        )
        if self.is_large and len(other.r) > 0 and self.qty.shape[1] < self.width:
            return both._from_triangle(absorbed(self._bordered(), other._bordered()))
        return both.triangular()

    def _bordered(self) -> Array:
        both = np.empty((len(self.r), self.width + self.qty.shape[1]), order="F")
        both[:, : self.width], both[:, self.width :] = self.r, self.qty
        return both

    def _from_triangle(self, upper: Array) -> "Factor":
        width = self.width
        return replace(
            self,
            r=upper[:width, :width],
            qty=upper[:width, width:],
            leftover=self.leftover + column_squares(upper[width:, width:]),
            route="householder" if self.route == "gathered" else self.route,
        )

    def of_columns(self, columns: Array) -> "Factor":
        """The factor of a model with only these columns. It needs no pass over the data."""
        if np.array_equal(columns, np.arange(self.width)):
            return self
        return replace(self, r=self.r[:, columns]).triangular()

    def knowing(self, inverse: Array) -> "Factor":
        """The same factor, spared the work of inverting R again."""
        vars(self)["inverse"] = inverse
        return self

    @property
    def upper(self) -> "Factor":
        """This factor if it is triangular, and otherwise one that is."""
        return self._reflected if self.route == "gathered" else self

    @cached_property
    def _reflected(self) -> "Factor":
        return self.triangular()

    @cached_property
    def inverse(self) -> Array:
        return invert_triangle(self.r)

    @cached_property
    def norms(self) -> Array:
        """The norm of each column of B, with 1 for an empty one."""
        return nonzero(np.concatenate(shared_out(column_norms, self.r)))

    @cached_property
    def target_norms(self) -> Array:
        return np.sqrt(column_squares(self.qty) + self.leftover)

    @cached_property
    def spectrum(self) -> Spectrum:
        unit = self.r / self.norms
        if self.route == "gram" and self.width > 32 and len(unit) == self.width:
            # This R has been squared once already, so the faster symmetric solver loses nothing.
            squares, vectors = np.linalg.eigh(unit.T @ unit)
            if squares[0] * (10 * GRAM_CONDITION) ** 2 > squares[-1]:  # A penalty may undo that.
                values, right = np.sqrt(squares[::-1]), vectors.T[::-1].copy()
                return Spectrum(values, right, right @ (unit.T @ self.qty) / values[:, None])
        left, values, right = np.linalg.svd(unit, full_matrices=False)
        return Spectrum(values, right, left.T @ self.qty)

    @property
    def is_large(self) -> bool:
        """Whether R is a triangle whose SVD would cost more than the rest of the solve."""
        return len(self.r) == self.width > _FEW_COLUMNS and self.route != "gathered"

    @cached_property
    def largest(self) -> float:
        """The largest singular value on unit columns."""
        if min(self.r.shape) > _FEW_COLUMNS:
            return estimated_norm(self.r / self.norms)
        return float(self._spectral.spectrum.values[0])

    @cached_property
    def smallest(self) -> float:
        square = self._spectral
        if not square.is_large:
            return float(square.spectrum.values[-1])
        if (np.abs(square.r.diagonal()) < EPS * self.norms).any():
            return 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            inverse = estimated_norm(square.inverse * self.norms[:, None])
        return 1 / inverse if 0 < inverse < np.inf else 0.0

    @property
    def _spectral(self) -> "Factor":
        """A square problem will be solved from its triangle, so that is the one to analyse."""
        return self.upper if len(self.r) == self.width else self

    @property
    def condition(self) -> float:
        return self.largest / self.smallest if self.smallest > 0 else np.inf

    @property
    def resolution(self) -> float:
        """Below this share of the largest singular value, R cannot tell a direction from nothing.

        Rounding errors add up like √N, and the sums are taken in tiles, which caps their growth.
        """
        return EPS * min(max(4 * max(self.rows, self.width) ** 0.5, 16), 4096)

    @property
    def distortion(self) -> float:
        """A bound on how far BR⁻¹ is from orthonormal: the rate at which refinement converges."""
        growth = self.condition * (
            min(self.condition, GRAM_CONDITION) if self.route == "gram" else 1
        )
        return min(self.resolution / 4 * growth, 0.9)
