"""Sums of errors that merge across blocks, for training, held-out and new rows alike."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.arrays import Array


@dataclass(frozen=True)
class Misfit:
    """Each array has an entry for each target, and is weighted by ρ."""

    rows: int
    weight: float
    mean: Array
    spread: Array
    """Σρ(y − mean)²."""
    squares: Array
    absolute: Array

    @staticmethod
    def of(targets: Array, residual: Array, weights: Array | None) -> "Misfit":
        shares = np.ones(len(targets)) if weights is None else weights
        weight = float(shares.sum())
        # Measured from one of its own values, a constant target has a spread of exactly 0.
        origin = targets[0] if len(targets) else np.zeros(targets.shape[1])
        shifted = targets - origin
        shift = shares @ shifted / (weight or 1.0)
        spread, squares = shares @ (shifted - shift) ** 2, shares @ residual**2
        return Misfit(len(targets), weight, origin + shift, spread, squares, shares @ abs(residual))

    def __add__(self, other: "Misfit") -> "Misfit":
        weight = self.weight + other.weight
        share, apart = other.weight / (weight or 1.0), other.mean - self.mean
        return Misfit(
            self.rows + other.rows,
            weight,
            self.mean + apart * share,
            self.spread + other.spread + apart**2 * (self.weight * share),
            self.squares + other.squares,
            self.absolute + other.absolute,
        )

    @property
    def total(self) -> Array:
        """Σρy²."""
        return self.spread + self.weight * self.mean**2

    def metrics(self, prefix: str = "") -> dict[str, Array]:
        with np.errstate(divide="ignore", invalid="ignore"):
            return {
                f"{prefix}rmse": np.sqrt(self.squares / self.weight),
                f"{prefix}mae": self.absolute / self.weight,
                f"{prefix}r2": 1 - self.squares / self.spread,
            }
