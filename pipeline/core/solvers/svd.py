"""Φ = USVᵀ, then w = VS⁺Uᵀy."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.arrays import EPS, Array
from pipeline.core.factor import Factor
from pipeline.core.routes import reflect
from pipeline.core.solvers.base import Solver
from pipeline.core.tiles import Rows


@dataclass(frozen=True, kw_only=True)
class Svd(Solver):
    """The SVD of R. It solves tall, wide and rank-deficient problems."""

    def solve_square(self, square: Factor) -> Array:
        if square.is_large:  # No singular value is dropped, so VS⁻¹Uᵀ is R⁻¹.
            first = square.inverse @ square.qty
            return first + square.inverse @ (square.qty - square.r @ first)
        spectrum = square.spectrum
        unit = spectrum.right.T @ (spectrum.rotated / spectrum.values[:, None])
        return unit / square.norms[:, None]

    def by_the_book(self, rows: Rows, penalty_root: Array | None) -> Array:
        factor = reflect(rows)
        left, values, right = np.linalg.svd(factor.r, full_matrices=False)
        kept = values > EPS * values[0]
        return right[kept].T @ (left[:, kept].T @ factor.qty / values[kept, None])
