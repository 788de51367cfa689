"""What a solver returns."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.arrays import Array, row_squares
from pipeline.core.null_space import NullSpace


@dataclass(frozen=True)
class Unseen:
    """The variance that ridge leaves in the directions no row of a wide problem touches.

    For a row b it is ‖(b − centre)·scale‖² − ‖(b − centre)·seen‖², in units of σ².
    """

    centre: Array
    scale: Array
    seen: Array

    def variance(self, rows: Array) -> Array:
        centred = rows - rows[:, :1] * self.centre
        return np.maximum(row_squares(centred * self.scale) - row_squares(centred @ self.seen), 0)


@dataclass(frozen=True)
class Draft:
    """A solution before refinement: enough for residuals and leverage."""

    coefficients: Array
    whitener: Array
    effective_df: float
    alpha: float


@dataclass(frozen=True)
class Solution:
    """Matrices have a row for each term. The first two have a column for each target."""

    coefficients: Array
    """θ, for the targets less their offset."""
    weights: Array
    whitener: Array
    """W: a row's leverage is ρ‖bW‖², and θ has covariance σ²WWᵀ."""
    term_whitener: Array
    """T̂W, computed without cancellation."""
    rank: int
    effective_df: float
    alpha: float
    residual_squares: Array | None
    """‖e‖² if it was found in double-double, which a later pass in doubles could not match."""
    trusted_digits: float
    backward_error: float
    estimable: Array
    null_space: NullSpace | None
    """None at full rank, and for problems too wide to list their dependencies."""
    route: str
    extended: bool
    unseen: Unseen | None = None
