"""The fastest route to R that is safe for the data.

The Cholesky factor of BᵀB takes one pass at the speed of BLAS, but is off by κ²ε. When that is too
much, B is first multiplied by the inverse of a rough factor, the guide. The product is nearly
orthonormal, so squaring it loses nothing. Every result is checked on all rows before it is used.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pipeline.core.arrays import Array, column_squares, invert_triangle, nonzero
from pipeline.core.factor import GRAM_CONDITION, Factor
from pipeline.core.staircase import Staircase
from pipeline.core.tiles import Rows, Tile, add
from pipeline.errors import InputError

_SHIFT = 1e-14
_SMALL_FLOPS = 5e7
_PILOT_CELLS = 4e6


class OutOfRangeError(InputError):
    """The squares of the data overflow or vanish."""


@dataclass(frozen=True)
class _Guide:
    """R₀ with R₀ᵀR₀ = BᵀB + a shift. The shift keeps it invertible when B has dependent columns."""

    r: Array
    inverse: Staircase
    shift: Array

    @staticmethod
    def of(gram: Array) -> "_Guide":
        norms, unit = _unit_diagonal(gram)
        values = np.linalg.eigvalsh(unit)
        shift = max(_SHIFT * max(values[-1], 1.0), -4 * values[0])
        r = np.linalg.cholesky(unit + shift * np.eye(len(unit))).T * norms
        return _Guide(r, Staircase(invert_triangle(r)), np.sqrt(shift) * norms)

    def undo(self, guided: Factor) -> Factor:
        """The factor of B from that of BR₀⁻¹."""
        return replace(guided, r=guided.r @ self.r, route="preconditioned gram")

    def fits(self, guided_gram: Array) -> bool:
        """Whether the shift alone explains why the guided columns are not orthonormal."""
        shifted = self.shift[:, None] * self.inverse.matrix
        values = np.linalg.eigvalsh(guided_gram + shifted.T @ shifted)
        return bool(values[-1] < 100 * values[0])


def factorise(rows: Rows, *, reflect_if_small: bool = True) -> Factor:
    if rows.count <= rows.width:
        return Factor.gathered(rows.gather())
    small = rows.count * rows.width**2 <= _SMALL_FLOPS or rows.count <= 4 * rows.width
    guide = _pilot(rows)
    for _ in range(3):
        summarise = partial(_moments, guide=guide.inverse if guide else None)
        gram, cross, squares, weight = rows.fold(summarise, add, "factor")
        require_in_range(gram.diagonal(), squares)
        moments = Factor(gram, cross, squares, rows.count, weight, "gram")
        factor = cholesky_if_safe(moments)
        if factor is not None:
            return guide.undo(factor) if guide else factor
        if guide and guide.fits(gram):
            return guide.undo(_square_root(moments)).triangular()
        if small and reflect_if_small:
            break
        guide = _Guide.of(guide.r.T @ gram @ guide.r if guide else gram)
    return reflect(rows)


def reflect(rows: Rows) -> Factor:
    """Householder QR of each tile, merged: safe for any data, and several times slower."""
    return rows.fold(Factor.of, Factor.merge, "factor")


def require_in_range(*squares: Array) -> None:
    if not all(values.max(initial=0) < 1e290 for values in squares):
        raise OutOfRangeError(
            "The terms, targets or row weights are too large to square, or not finite. "
            "Rescale them to magnitudes below 1e140."
        )


def _moments(tile: Tile, guide: Staircase | None) -> tuple[Array, Array, Array, float]:
    with np.errstate(over="ignore", invalid="ignore"):
        return tile.moments(guide)


def _pilot(rows: Rows) -> _Guide | None:
    """A guide from a sample, which saves a pass over data that is large and ill-conditioned."""
    if rows.count < 256 * rows.width or rows.count * rows.width < _PILOT_CELLS:
        return None
    sample = rows.sample()
    if sample is None:
        return None
    gram = _moments(sample, None)[0] * (rows.count / len(sample))
    require_in_range(gram.diagonal())
    unit = _unit_diagonal(gram)[1]
    np.fill_diagonal(unit, 1.0)  # A level too rare for the sample says nothing of conditioning.
    values = np.linalg.eigvalsh(unit)
    return _Guide.of(gram) if values[-1] > GRAM_CONDITION**2 * values[0] else None


def cholesky_if_safe(moments: Factor) -> Factor | None:
    """The factor of a problem given as BᵀB, Bᵀy and yᵀy, if it is well enough conditioned."""
    try:
        lower = np.linalg.cholesky(moments.r)
    except np.linalg.LinAlgError:
        return None
    inverse = invert_triangle(lower.T)
    factor = _completed(moments, lower.T, inverse.T @ moments.qty).knowing(inverse)
    return factor if factor.condition <= GRAM_CONDITION else None


def _square_root(moments: Factor) -> Factor:
    """The same for a singular matrix, whose eigenvalues at rounding level count as zero."""
    values, vectors = np.linalg.eigh(moments.r)
    roots = np.sqrt(np.where(values > _SHIFT * values[-1], values, 0.0))[:, None]
    qty = np.where(roots > 0, vectors.T @ moments.qty / nonzero(roots), 0.0)
    return _completed(moments, roots * vectors.T, qty)


def _completed(moments: Factor, r: Array, qty: Array) -> Factor:
    # This leftover is a difference of squares. It steers choices, and is never reported.
    leftover = np.maximum(moments.leftover - column_squares(qty), 0.0)
    return Factor(r, qty, leftover, moments.rows, moments.total_weight, moments.route)


def _unit_diagonal(gram: Array) -> tuple[Array, Array]:
    norms = nonzero(np.sqrt(np.maximum(gram.diagonal(), 0.0)))
    return norms, gram / norms / norms[:, None]
