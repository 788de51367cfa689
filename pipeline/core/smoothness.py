"""A smoothness λ for each group of a penalty's rows, by restricted maximum likelihood.

In the coordinates u = Lθ, with the unpenalised directions projected out, the problem is
D = min ‖y − Zu‖² + uᵀΛu for a diagonal Λ. Read each u as random with variance σ²/λ, and put in the
best σ². The negative log-likelihood is then ½(ν·log D + log|ZᵀZ + Λ| − log|Λ|) for each target,
where ν counts the rows less the unpenalised directions. It needs nothing but R.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pipeline.core.arrays import EPS, Array, column_squares, invert_triangle, nonzero, row_squares
from pipeline.core.descent import descend
from pipeline.core.factor import Factor

_LEAST, _START, _MOST = np.log([1e-13, 1e-3, 1e4])
"""λ as a share of the trace of its group's ZᵀZ: from what Cholesky can bear to no freedom left."""


def likeliest_smoothness(factor: Factor, groups: Sequence[Array]) -> Array:
    """The groups are rows of L, all of them independent."""
    model = _MixedModel.of(factor, groups)
    traces = np.log(nonzero(model.gram.diagonal() @ model.members))
    found = descend(
        partial(_Likelihood, model),
        *(traces + share for share in (_START, _LEAST, _MOST)),
        stride=4.0,
        tolerance=0.01,
    )
    return np.exp(found)


@dataclass(frozen=True)
class _MixedModel:
    columns: Array
    """Z."""
    targets: Array
    leftover: Array
    spare_rows: int
    """ν."""
    members: Array
    """1 where a coordinate belongs to a group."""

    @staticmethod
    def of(factor: Factor, groups: Sequence[Array]) -> "_MixedModel":
        root = np.vstack(groups) / factor.norms
        count = len(root)
        frame, triangle = np.linalg.qr(root.T, mode="complete")
        rotated = (factor.r / factor.norms) @ frame
        left, values, _ = np.linalg.svd(rotated[:, count:], full_matrices=False)
        free = left[:, values > EPS**0.5]
        columns, targets = (
            each - free @ (free.T @ each)
            for each in (rotated[:, :count] @ invert_triangle(triangle[:count]).T, factor.qty)
        )
        # An exact fit must not send log D to −∞.
        leftover = factor.leftover + 16 * EPS * nonzero(factor.target_norms) ** 2
        members = np.repeat(np.eye(len(groups)), [len(rows) for rows in groups], axis=0)
        return _MixedModel(columns, targets, leftover, factor.rows - free.shape[1], members)

    @cached_property
    def gram(self) -> Array:
        return self.columns.T @ self.columns


class _Likelihood:
    def __init__(self, model: _MixedModel, log_smoothness: Array) -> None:
        self.model, self.penalties = model, model.members @ np.exp(log_smoothness)
        upper = np.linalg.cholesky(model.gram + np.diag(self.penalties)).T
        self.whitener = invert_triangle(upper)
        self.amounts = self.whitener @ (self.whitener.T @ (model.columns.T @ model.targets))
        residual = model.targets - model.columns @ self.amounts
        self.misfit = column_squares(residual) + model.leftover + self.penalties @ self.amounts**2
        volume = np.log(upper.diagonal() ** 2 / self.penalties).sum()
        self.value = float(model.spare_rows * np.log(self.misfit).mean() + volume) / 2

    def slopes(self) -> tuple[Array, Array]:
        """By log λ. The curvature is the average of the observed and the expected information."""
        members, rows = self.model.members, self.model.spare_rows
        freedom = (1 - self.penalties * row_squares(self.whitener)) @ members
        amounts = self.amounts / np.sqrt(self.misfit)
        pulls = self.penalties[:, None] * amounts
        energies = members.T @ (pulls * amounts)
        curvature = np.diag(energies.sum(axis=1)) - energies @ energies.T
        for pull in pulls.T:
            whitened = self.whitener.T @ (pull[:, None] * members)
            curvature -= whitened.T @ whitened
        gradient = (rows * energies.mean(axis=1) - freedom) / 2
        return gradient, curvature * (rows / 2 / len(self.misfit))
