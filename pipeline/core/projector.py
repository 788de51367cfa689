"""Orthogonal projectors, real or complex, held as an orthonormal basis."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pipeline.core.arrays import EPS, Array, nonzero
from pipeline.core.embedding import as_numbers, real_form, require_finite
from pipeline.core.factor import Factor
from pipeline.core.rank import Rank
from pipeline.core.tiles import Tile
from pipeline.errors import InputError


class ProjectorCheck(NamedTuple):
    is_projector: bool
    """P² = P."""
    is_orthogonal: bool
    """P² = P and P* = P."""
    idempotence_error: float
    symmetry_error: float


@dataclass(frozen=True, eq=False)
class Projector:
    """QQ*, or its complement I − QQ*. Nothing N×N is formed unless it is asked for."""

    _columns: Array
    _is_complement: bool = False

    __array_ufunc__ = None  # Makes `array @ projector` come to __rmatmul__.

    @staticmethod
    def onto(columns: ArrayLike) -> "Projector":
        """The projector onto the span of a matrix's columns, which may be dependent."""
        matrix = as_numbers(columns, "B")
        require_finite(matrix, "B")
        matrix = matrix.reshape(len(matrix), -1).astype(np.result_type(matrix, np.float64))
        matrix /= nonzero(np.abs(matrix).max(axis=0, initial=0.0))
        if not matrix.size:
            return Projector(matrix[:, :0])
        is_complex = np.iscomplexobj(matrix)
        real = real_form(matrix) if is_complex else matrix
        rank = Rank.of(Factor.of(Tile(real, np.empty((len(real), 0)))))

        kept = np.unique(rank.earliest() // 2) if is_complex else rank.earliest()
        if len(kept) == matrix.shape[1]:
            return Projector(_gram_schmidt(matrix))
        # The earliest columns may be ill-conditioned, so they only orient the range.
        span = np.linalg.svd(matrix, full_matrices=False)[0][:, : len(kept)]
        return Projector(span @ _gram_schmidt(span.conj().T @ matrix[:, kept]))

    @staticmethod
    def check(matrix: ArrayLike, tolerance: float | None = None) -> ProjectorCheck:
        """Whether a matrix is a projector, and an orthogonal one, to a relative tolerance."""
        square = as_numbers(matrix, "P")
        require_finite(square, "P")
        if square.ndim != 2 or square.shape[0] != square.shape[1]:
            raise InputError(f"A projector is a square matrix, not one of shape {square.shape}.")
        square = square.astype(np.result_type(square, np.float64))
        size = max(float(np.linalg.norm(square)), 1.0)
        idempotence = float(np.linalg.norm(square @ square - square)) / size
        symmetry = float(np.linalg.norm(square - square.conj().T)) / size
        tolerance = EPS**0.5 if tolerance is None else tolerance
        projects = idempotence <= tolerance
        return ProjectorCheck(projects, projects and symmetry <= tolerance, idempotence, symmetry)

    @property
    def complement(self) -> "Projector":
        return replace(self, _is_complement=not self._is_complement)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._columns), len(self._columns)

    @property
    def rank(self) -> int:
        size, rank = self._columns.shape
        return size - rank if self._is_complement else rank

    @property
    def basis(self) -> Array:
        """Gram–Schmidt's basis of the range. For a complement it is N×(N − rank): large."""
        if self._is_complement:
            return np.linalg.qr(self._columns, mode="complete")[0][:, self._columns.shape[1] :]
        return self._columns.copy()

    def diagonal(self) -> Array:
        """The leverage of each row."""
        squares = (np.abs(self._columns) ** 2).sum(axis=1)
        return 1 - squares if self._is_complement else squares

    def to_matrix(self) -> Array:
        return self @ np.eye(len(self._columns))

    def __matmul__(self, other: Any) -> Array:
        values = as_numbers(other, "The operand")
        if len(values) != len(self._columns):
            raise InputError(
                f"The projector acts on {len(self._columns):,} rows, not {len(values):,}."
            )
        if not self._is_complement:
            return self._project(values)
        rest = values - self._project(values)
        return rest - self._project(rest)  # Twice is enough to be orthogonal after cancellation.

    def __rmatmul__(self, other: Any) -> Array:
        return (self @ np.conj(other).T).conj().T

    def __repr__(self) -> str:
        return f"Projector(rank={self.rank}, size={len(self._columns)})"

    def _project(self, values: Array) -> Array:
        return self._columns @ (self._columns.conj().T @ values)


def _gram_schmidt(matrix: Array) -> Array:
    """Householder's Q, with the signs that give R the positive diagonal of Gram–Schmidt."""
    q, r = np.linalg.qr(matrix)
    return q * np.sign(nonzero(r.diagonal()))
