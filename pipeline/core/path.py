"""The fits for every α at once, from one SVD.

Let W whiten B with the rows √β·L below it, and RW = UCVᵀ. In the directions X = WV both the data
and the penalty are diagonal: XᵀBᵀBX = C² and XᵀLᵀLX = S². So θ(α) = X·C/(C² + αS²)·UᵀQᵀy, and a
row's leverage is ρ·Σ(bX)²/(C² + αS²). L may be singular, as it is for the intercept.
"""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.arrays import EPS, Array, column_squares, nonzero
from pipeline.core.null_space import NullSpace
from pipeline.core.penalty import Penalty
from pipeline.core.staircase import Staircase
from pipeline.core.system import System


@dataclass(frozen=True)
class Path:
    directions: Array
    seen: Array
    """C."""
    penalised: Array
    """S²."""
    rotated: Array
    left: Array | None = None
    """U, kept when there are no more rows than terms: its rows are then those of the data."""

    @staticmethod
    def of(system: System, largest_alpha: float = 0.0) -> "Path":
        problem, factor = system.problem, system.factor
        if system.penalty is None and factor.route != "gathered":
            return Path._unpenalised(system)
        if system.penalty is None:  # The fit of least norm is the limit α → 0.
            system = replace(system, penalty=Penalty.of_weights(problem).tile(factor))
        assert system.penalty is not None
        root = system.penalty.whiten(system.penalty.matrix)
        sizes = column_squares(root)
        ratios = factor.norms[sizes > 0] ** 2 / sizes[sizes > 0]
        balance = largest_alpha or float(ratios.max(initial=0.0)) * factor.width or 1.0
        if factor.route == "gathered" and len(ratios):
            balance = max(balance, float(ratios.min()))  # The dual formula needs S² to every digit.
        whitener = system.penalised(balance).whitener
        left, seen, right = np.linalg.svd(factor.r @ whitener, full_matrices=False)
        seen[system.rank.rank :] = 0
        directions = whitener @ right.T
        penalised = column_squares(root @ directions)
        penalised[penalised * balance < 1e-20] = 0
        kept = left if factor.route == "gathered" else None
        return Path(directions, seen, penalised, left.T @ factor.qty, kept)

    @staticmethod
    def near_one(system: System) -> "Path":
        """For α within a few powers of ten of 1, in half the time. With β = 1 the denominators
        C² + αS² stay large, so C² is needed only to ε, as a symmetric solver finds it."""
        if system.factor.route == "gathered":
            return Path.of(system, 1.0)
        whitener = system.penalised(1.0).whitener
        image = Staircase(whitener).after(system.factor.r)
        squares, vectors = np.linalg.eigh(image.T @ image)
        squares = np.clip(squares, EPS**2, 1.0)
        signal, seen = vectors.T @ (image.T @ system.factor.qty), np.sqrt(squares)
        return Path(whitener @ vectors, seen, 1 - squares, signal / seen[:, None])

    @staticmethod
    def _unpenalised(system: System) -> "Path":
        rank, whitener = system.rank, system.rank.whitener
        if len(rank.dependent):
            null = NullSpace.unrefined(system.problem, rank)
            whitener = whitener - null.vectors @ null.excess(system.problem.change.apply(whitener))
        rotated = rank.square.qty[:, : system.factor.qty.shape[1]]
        return Path(whitener, np.ones(rank.rank), np.zeros(rank.rank), rotated)

    @property
    def turning_points(self) -> Array:
        """For each direction that the data sees and the penalty shrinks, the α that halves it."""
        both = (self.seen > 0) & (self.penalised > 0)
        return self.seen[both] ** 2 / self.penalised[both]

    def useful_alphas(self) -> Array:
        """100 penalties, from one that changes no digit that matters to one that leaves nothing."""
        points = self.turning_points
        if not len(points):
            return np.zeros(1)
        weakest = max(points.min(), points.max() * 1e-18)
        nearly_none = weakest * np.array([1e-12, 1e-9, 1e-6, 1e-4])
        return np.concatenate([nearly_none, np.geomspace(weakest * 1e-3, points.max() * 1e3, 96)])

    def gains(self, alphas: Array) -> Array:
        """1/(C² + αS²), for each direction and α. Directions the data never saw have none."""
        total = self.seen[:, None] ** 2 + self.penalised[:, None] * alphas
        return (self.seen[:, None] > 0) / nonzero(total)

    def filters(self, alphas: Array) -> Array:
        """The share of each direction that the fit keeps."""
        return self.seen[:, None] ** 2 * self.gains(alphas)

    def amounts(self, alphas: Array) -> Array:
        """θ(α) along the directions, with a column for each α and, within it, each target."""
        signal = self.seen[:, None] * self.rotated
        return (self.gains(alphas)[:, :, None] * signal[:, None, :]).reshape(len(signal), -1)

    def dual_residuals(self, alphas: Array, whitened_targets: Array) -> tuple[Array, Array]:
        """√ρ·e by row, α and target, and 1 − h by row and α, or NaN where it is 0 for every α.

        With no more rows than terms, e and 1 − h both vanish with α and cannot be had by
        subtraction. I − P = U·diag(αS²/(C² + αS²))·Uᵀ gives both directly.
        """
        assert self.left is not None
        limit = 1e-17 * self.turning_points.min(initial=1e300)
        alphas = np.maximum(alphas, limit)
        removed = self.penalised[:, None] * alphas * self.gains(alphas)
        removed[self.seen == 0] = 1
        left = self.left
        if left.shape[1] < len(left):
            missing = np.linalg.qr(left, mode="complete")[0][:, left.shape[1] :]
            left = np.hstack([left, missing])
            removed = np.vstack([removed, np.ones((missing.shape[1], len(alphas)))])
        rotated = left.T @ whitened_targets
        residuals = np.tensordot(left, removed[:, :, None] * rotated[:, None, :], axes=1)
        slack = left**2 @ removed
        return residuals, np.where(slack > 0, slack, np.nan)
