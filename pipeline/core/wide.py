"""Problems with many more terms than rows, solved without an M×M matrix.

Write A = BL⁻¹ for the centred columns in the coordinates where the norm is plain. Every solution
of least norm, and every ridge solution, lies in the row space of A. With an orthonormal basis Z
of that space, θ = L⁻¹Zc, and c solves a problem with N rows and at most N columns.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from pipeline.core import certificate
from pipeline.core.arrays import (
    EPS,
    Array,
    column_norms,
    estimated_norm,
    invert_triangle,
    row_squares,
)
from pipeline.core.change import Change
from pipeline.core.doubled import Doubled
from pipeline.core.factor import Factor
from pipeline.core.lapack import pivoted_qr
from pipeline.core.problem import Problem
from pipeline.core.rank import tolerances
from pipeline.core.routes import require_in_range
from pipeline.core.solution import Solution, Unseen
from pipeline.core.threads import shared_out
from pipeline.core.tiles import HeldRows

_ONCE_CONDITION = 8.0
_TWICE_CONDITION = 1e6
_ALIKE = 10.0
_AFFORDABLE_TERMS = 2_000


@dataclass(frozen=True)
class Narrowing:
    wide: Problem
    wide_factor: Factor
    problem: Problem
    """The stand-in, with the columns [1 | AZ]."""
    diagonal: Array
    centre: Array
    span: Array
    mix: Array
    """Z = span·mix, kept apart because the product costs more than the rest of the solve."""
    error: float
    """How far Z may be from an orthonormal basis of the row space."""

    @staticmethod
    def of(wide: Problem, factor: Factor, diagonal: Array) -> "Narrowing | None":
        """None where the M×M route is affordable and would do better."""
        require_in_range(factor.norms**2, factor.target_norms**2)
        first = int(wide.intercept)
        constant = factor.r[:, :first] / factor.norms[:first]
        centre, columns = np.zeros(factor.width), factor.r
        if wide.intercept:
            centre[1:] = constant[:, 0] @ factor.r[:, 1:] / factor.norms[0]
            columns = factor.r[:, 1:] - np.outer(factor.r[:, 0], centre[1:])
        scaled = columns if (diagonal == 1).all() else columns / diagonal
        tolerance = tolerances(factor, wide.noise, (factor.width / factor.rows) ** 0.5)[first:]
        limits = tolerance * factor.norms[first:] / diagonal
        found = _by_gram(scaled, constant, limits) or _by_reflection(scaled, limits)
        if found is None or not first + found[0].shape[1]:
            return None
        span, mix, reduced, error = found
        tile = wide.rows.gather()
        matrix = np.hstack([factor.r[:, :first], reduced])
        if tile.weights is not None:
            matrix /= np.sqrt(tile.weights)[:, None]
        problem = Problem(
            HeldRows(replace(tile, matrix=matrix)),
            Change.scaling(np.zeros(matrix.shape[1], dtype=np.int64)),
            wide.intercept,
            rounding=EPS,
            inference=wide.inference,
        )
        return Narrowing(wide, factor, problem, diagonal, centre, span, mix, error)

    def lift(self, small: Array) -> Array:
        """θ from c."""
        first = int(self.wide.intercept)
        slopes = self.span @ (self.mix @ small[first:]) / self.diagonal[:, None]
        return np.vstack([small[:1] - self.centre[1:] @ slopes, slopes]) if first else slopes

    def widen(self, small: Solution, small_factor: Factor) -> Solution:
        """The solution of the wide problem from that of its stand-in."""
        wide, first = self.wide, int(self.wide.intercept)
        coefficients = self.lift(small.coefficients)
        offset = np.zeros_like(coefficients)
        offset[:first] = wide.offset
        scaled = wide.change.apply(Doubled.of(coefficients) + offset if first else coefficients)
        whitener, unseen = self.lift(small.whitener[:, : None if wide.inference else 0]), None
        estimable = np.full(len(coefficients), small.alpha > 0)
        if wide.inference:
            seen = self.span @ self.mix
            estimable[first:] |= row_squares(seen) > 1 - 1e-12
            if small.alpha:
                scale = np.concatenate([np.zeros(first), 1 / self.diagonal]) / small.alpha**0.5
                seen = np.vstack([np.zeros((first, seen.shape[1])), seen]) * scale[:, None]
                unseen = Unseen(self.centre, scale, seen)
        return replace(
            small,
            coefficients=coefficients,
            weights=wide.change.in_units(scaled),
            whitener=whitener,
            term_whitener=wide.change.apply_plainly(whitener),
            residual_squares=None,
            trusted_digits=self._digits(small, small_factor, scaled),
            estimable=estimable,
            null_space=None,
            route="row space",
            unseen=unseen,
        )

    def _digits(self, small: Solution, small_factor: Factor, scaled: Array) -> float:
        """The error is bounded in the norm ‖Lθ‖. C may weigh any one direction of it most."""
        wide, first = self.wide, int(self.wide.intercept)
        norms = (
            certificate.term_norms(wide, self.wide_factor.r) if first else self.wide_factor.norms
        )
        gain = (norms[first:] / self.diagonal).max()
        if first:
            row = wide.change.rows.high[0] if len(wide.change.mixed) else np.eye(1, len(norms))[0]
            gain += norms[0] * np.linalg.norm((row[1:] - row[0] * self.centre[1:]) / self.diagonal)
        errors = gain * self.error * column_norms(small.coefficients[first:])
        own = column_norms(small.coefficients * small_factor.norms[:, None])
        spread = gain / small_factor.norms[first:].min(initial=np.inf) + 1
        errors += spread * own * 10**-small.trusted_digits
        return certificate.digits(certificate.relative(errors, scaled, norms))


def _by_gram(scaled: Array, constant: Array, limits: Array) -> tuple | None:
    """Z = AᵀR⁻ᵀ with RRᵀ = AAᵀ, if A is conditioned well enough, and so of full rank."""
    with np.errstate(over="ignore", invalid="ignore"):
        gram = reduce(np.add, shared_out(_row_products, scaled))
    if not 1e-250 < gram.trace() < 1e250:
        return None
    # Centring empties one direction. The rest is its orthogonal complement.
    frame = np.linalg.qr(constant, mode="complete")[0][:, 1:] if constant.size else None
    gram = gram if frame is None else frame.T @ gram @ frame
    if not len(gram):
        return None
    try:  # Reversed, the factor is upper triangular, and the stand-in needs no QR.
        root = np.linalg.cholesky(gram[::-1, ::-1])[::-1, ::-1].copy()
    except np.linalg.LinAlgError:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        mix = invert_triangle(root).T
        reach = estimated_norm(mix)
    condition = estimated_norm(root) * reach
    if not (condition < _TWICE_CONDITION and 2 * reach * limits.max() < 1):
        return None
    if frame is not None:
        root, mix = frame @ root, frame @ mix
    if condition <= _ONCE_CONDITION:
        return scaled.T, mix, root, 16 * EPS * condition**2
    return *_second_round(scaled, mix), 16 * EPS * condition


@np.errstate(over="ignore", invalid="ignore")
def _row_products(matrix: Array) -> Array:
    return matrix @ matrix.T


def _second_round(scaled: Array, rough: Array) -> tuple[Array, Array, Array]:
    """Aᵀ·rough is only nearly orthonormal. Its own Cholesky QR leaves κε, as reflections would."""
    span = (rough.T @ scaled).T
    mix = invert_triangle(np.linalg.cholesky(span.T @ span).T)
    return span, mix, scaled @ span @ mix


def _by_reflection(scaled: Array, limits: Array) -> tuple | None:
    """Z from the QR of Aᵀ: pivoted and with its largest rows first, unless they are alike in size.

    Where columns differ hugely in size, the rounding of large ones can pass for a direction that
    only small ones have. The error allows for that, and the M×M route is free of it.
    """
    _, values, right = np.linalg.svd(np.linalg.qr((scaled / limits).T, mode="r"), False)
    rank = int(np.count_nonzero(values > 1))
    condition = values[0] / values[rank - 1] if rank else 1.0
    # A dropped direction well above rounding could as well be a real one.
    unit_error = np.inf if rank < len(values) and values[rank] > 0.25 else 16 * EPS
    spread = limits.max() / limits.min()
    if rank and spread < _ALIKE and condition * spread < 1e-3 / EPS:
        rough = right[:rank].T / (values[:rank] * limits.max())
        span, mix, reduced = _second_round(scaled, rough)
        lengths = column_norms(reduced)
        return span, mix, reduced, unit_error * max(condition, lengths.max() / lengths.min())
    order = np.argsort(-np.abs(scaled).max(axis=0), kind="stable")
    q, r, _ = pivoted_qr(scaled[:, order].T)
    span = np.empty((len(order), rank))
    span[order] = q[:, :rank]
    pivots = np.abs(r.diagonal()[:rank])
    fall = pivots[0] / max(pivots[-1], pivots[0] * EPS) if rank else 1.0
    if fall > 1e5 * condition and len(order) <= _AFFORDABLE_TERMS:
        return None
    return span, np.eye(rank), scaled @ span, unit_error * max(condition, fall)
