"""The one rank rule, and the columns that carry the rank."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.core.arrays import Array
from pipeline.core.factor import Factor
from pipeline.core.lapack import pivoted_qr

_LEAST_SHARE = 1e-3
_WORTHWHILE_BITS = 11


@dataclass(frozen=True)
class Rank:
    """A factor's columns, parted into a well-conditioned set and those that depend on it."""

    factor: Factor
    tolerance: Array
    """For each column at unit norm, how large a change is still only rounding."""
    independent: Array
    dependent: Array
    row_space: Array | None = None

    @staticmethod
    def of(factor: Factor, noise: Array | float = 0.0) -> "Rank":
        """A direction counts if no change of the columns within their tolerance can cancel it.

        Unit norms take units out of the rule. `noise` keeps origins out: centring magnifies the
        rounding in kelvins, which would otherwise pass for news that degrees Celsius lack.
        """
        tolerance, everything = tolerances(factor, noise, factor.largest), np.arange(factor.width)
        if len(factor.r) >= factor.width and factor.smallest > 2 * tolerance.max():
            return Rank(factor, tolerance, everything, everything[:0])
        _, values, right = np.linalg.svd(factor.r / factor.norms / tolerance, full_matrices=False)
        row_space = right[values > 1]
        independent = _best_columns(row_space)
        return Rank(factor, tolerance, independent, np.delete(everything, independent), row_space)

    @property
    def rank(self) -> int:
        return len(self.independent)

    @cached_property
    def square(self) -> Factor:
        """The full-rank problem, with each dependent column as one more target."""
        factor = self.factor
        if not len(self.dependent):
            return factor.upper
        return replace(
            factor,
            r=factor.r[:, self.independent],
            qty=np.hstack([factor.qty, factor.r[:, self.dependent]]),
            leftover=np.concatenate([factor.leftover, np.zeros(len(self.dependent))]),
        ).triangular()

    @cached_property
    def whitener(self) -> Array:
        """W, M×rank, such that BW has orthonormal columns."""
        return self.embed(self.square.inverse)

    def embed(self, rows: Array) -> Array:
        """Put zero rows in the places of the dependent columns."""
        if not len(self.dependent):
            return rows
        whole = np.zeros((self.factor.width, rows.shape[1]))
        whole[self.independent] = rows
        return whole

    def complete(self, solved: Array) -> Array:
        """From the solution of `square`, [θ | n] where each n has Bn = 0."""
        whole = self.embed(solved)
        whole[self.dependent, self.factor.qty.shape[1] + np.arange(len(self.dependent))] = -1.0
        return whole

    def favouring(self, log_sizes: Array) -> "Rank":
        """The same rank, carried by the columns of large size where others are far smaller.

        The solution of least norm leans on the large columns. Reaching it from one that leans on
        the small ones would cancel as many digits as their sizes are apart.
        """
        if not (self.rank and len(self.dependent)):
            return self
        kept, left, norms = self.independent.copy(), self.dependent.copy(), self.factor.norms
        shares = np.linalg.solve(self.square.r, self.square.qty[:, -len(left) :])
        shares *= norms[kept, None] / norms[left]
        for _ in range(4 * self.factor.width):
            sizes = np.abs(shares)
            gains = np.log2(sizes + 1e-300) + log_sizes[left] - log_sizes[kept, None]
            gains[sizes < _LEAST_SHARE] = 0
            row, column = np.unravel_index(np.argmax(gains), gains.shape)
            if gains[row, column] < _WORTHWHILE_BITS:
                break
            _exchange(shares, int(row), int(column))
            kept[row], left[column] = left[column], kept[row]
        if np.array_equal(kept, self.independent):
            return self
        return replace(self, independent=np.sort(kept), dependent=np.sort(left))

    def earliest(self) -> Array:
        """The columns that Gram–Schmidt keeps, going from left to right."""
        if self.row_space is None:
            return self.independent
        return earliest_columns(self.row_space)


def tolerances(factor: Factor, noise: Array | float, largest: float) -> Array:
    magnified = 2 * noise * factor.total_weight**0.5 / factor.norms
    return np.maximum(magnified, factor.resolution * max(largest, 1.0))


def earliest_columns(row_space: Array) -> Array:
    """The first columns of a matrix with orthonormal rows that span all its columns."""
    found = np.zeros((len(row_space), len(row_space)), dtype=row_space.dtype)
    kept: list[int] = []
    for index, column in enumerate(row_space.T):
        if len(kept) == len(found):
            break
        basis = found[: len(kept)]
        for _ in range(2):
            column = column - (basis.conj() @ column) @ basis
        length = np.linalg.norm(column)
        if length > 1e-8:
            found[len(kept)] = column / length
            kept.append(index)
    return np.array(kept, dtype=np.intp)


def _exchange(shares: Array, row: int, column: int) -> None:
    """One Gauss–Jordan step: solve a column's dependency for the kept column in that row."""
    pivot, across = shares[row, column], shares[row].copy()
    entering = shares[:, column] / pivot
    entering[row] -= 1 / pivot
    across[column] += 1
    shares -= np.outer(entering, across)


def _best_columns(row_space: Array) -> Array:
    """Pivoted QR, leaning to early columns and most of all to the first, often the intercept."""
    rank, width = row_space.shape
    if rank in (0, width):
        return np.arange(rank)
    preference = np.geomspace(4.0, 1.0, width)
    preference[0] = 1e3
    return np.sort(pivoted_qr(row_space * preference, "r")[1][:rank])
