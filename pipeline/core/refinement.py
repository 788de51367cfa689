"""Iterative refinement: θ ← θ + WWᵀBᵀe, with the residual e taken from the data itself."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.core.arrays import (
    EPS,
    Array,
    column_norms,
    column_squares,
    invert_triangle,
    nonzero,
    power_of_two,
)
from pipeline.core.doubled import Doubled, Sliced, product_rounding
from pipeline.core.lapack import absorbed
from pipeline.core.problem import Problem
from pipeline.core.products import RUN
from pipeline.core.rank import Rank
from pipeline.core.tiles import Tile, add, tile_rows

_MOST_PASSES = {False: 3, True: 16}

Measured = tuple[Doubled, Array]
"""Bᵀρe and ‖e‖² over the rows."""


@dataclass(frozen=True)
class Refined:
    """Each column is one target, or one dependency."""

    coefficients: Doubled
    squares: Array
    """‖e‖², with the penalty if there is one."""
    backward_error: Array
    fit_error: Array
    """A bound on the error of Bθ from the last step and from rounding in e."""
    gradient_error: Array
    """A bound on the rounding in Bᵀe, for unit columns."""


@dataclass(frozen=True)
class Refinement:
    """The penalty, if any, is a tile of extra rows with target 0, and `rank` includes them."""

    problem: Problem
    rank: Rank
    penalty: Tile | None
    extended: bool

    def run(self, start: Array, known: Measured | None = None) -> Refined:
        """`known` is what a pass found at `start`, if one has been made already."""
        rank, square = self.rank, self.rank.square
        norms, whitener = rank.factor.norms[:, None], rank.whitener
        rate, weakest = square.distortion, square.smallest
        coefficients, previous = Doubled.of(start), np.array(np.inf)
        unit = self._unit_roundoff()
        for _ in range(_MOST_PASSES[self.extended]):
            (gradient, squares), known = self.measure(coefficients, known), None
            move = whitener.T @ gradient
            size, residual = column_norms(move), np.sqrt(squares)
            length = column_norms(coefficients.high * norms)
            backward = self.backward_error(gradient, residual, length)
            coefficients = self._stepped(coefficients, whitener @ move)
            rounding = unit * (square.target_norms + length * square.largest)
            converged = rate * size <= rounding + unit * residual / weakest
            if (converged & (backward <= 32 * EPS) | (size > previous / 2)).all():
                break
            previous = size
        return Refined(
            coefficients,
            np.maximum(squares - size**2, 0.0),
            backward,
            size * (rate / (1 - rate)) + 2 * rounding,
            (2 * unit + self._drift()) * residual,
        )

    def measure(self, coefficients: Doubled, known: Measured | None = None) -> tuple[Array, Array]:
        """One pass for Bᵀe and ‖e‖²."""
        if not self.extended:
            summarise = partial(_gradient, coefficients=coefficients.high)
            gradient, squares = self._total(summarise, known)
            return gradient.high, squares
        gradient, squares = self._total(partial(_exact_gradient, **self._balanced(coefficients)))
        return gradient.high * power_of_two(self.rank.factor.norms)[:, None], squares

    def backward_error(self, gradient: Array, residual: Array, length: Array) -> Array:
        """Karlson and Waldén's estimate of the least relative change of B that makes θ exact.

        On unit columns it is ‖(‖θ‖²S² + ‖e‖²)^(−½) VᵀBᵀe‖ / ‖B‖.
        """
        square = self.rank.square
        unit = gradient[self.rank.independent] / square.norms[:, None]
        if square.is_large:  # The least ‖e‖/‖θ‖ of any target gives a bound for them all.
            r, ratio = square.r / square.norms, min((residual / nonzero(length)).min(), 1e100)
            if max(square.smallest, ratio) > 1e-6 * square.largest:
                solved = np.linalg.solve(r.T @ r + ratio**2 * np.eye(len(r)), unit)
                damped = np.sqrt(np.abs((unit * solved).sum(axis=0)))
            else:
                damped = column_norms(invert_triangle(absorbed(r, ratio * np.eye(len(r)))).T @ unit)
            return damped / nonzero(length) / square.largest
        damping = np.hypot(square.spectrum.values[:, None] * length, residual)
        return column_norms(square.spectrum.right @ unit / nonzero(damping)) / square.largest

    def polish(self) -> Array:
        """J such that BWJ is orthonormal to the last digit, for standard errors and leverage."""
        (gram,) = self._total(
            partial(_exact_gram, **self._balanced(Doubled.of(self.rank.whitener)))
        )
        return invert_triangle(np.linalg.cholesky(gram).T)

    def _stepped(self, coefficients: Doubled, step: Array) -> Doubled:
        return coefficients + step if self.extended else Doubled.of(coefficients.high + step)

    def _balanced(self, coefficients: Doubled) -> dict:
        scale = power_of_two(self.rank.factor.norms)
        return {"coefficients": coefficients.scaled(scale[:, None]), "scale": 1 / scale}

    def _total(self, summarise: partial, known: tuple | None = None) -> tuple:
        total = known or self.problem.rows.fold(summarise, add, "refine", exact=self.extended)
        return total if self.penalty is None else add(total, summarise(self.penalty))

    def _drift(self) -> float:
        """The rounding in one run of Bᵀe when it all falls one way, as it does on sorted rows."""
        return 0.0 if self.extended else EPS * min(self.problem.rows.count, RUN) / 16

    def _unit_roundoff(self) -> float:
        if not self.extended:
            return EPS + self.problem.rounding
        rows = self.problem.rows
        length = max(min(rows.count, tile_rows(rows.width)), rows.width)
        # Sliced products err relative to the largest entry, up to √length times a typical one.
        return product_rounding(length) * 4 * length**0.5 + self.problem.rounding


def _gradient(tile: Tile, coefficients: Array) -> tuple[Doubled, Array]:
    """The tiles' shares add up in double-double, or their roundings would grow with N."""
    residual = tile.times(-coefficients)
    residual[:, : tile.targets.shape[1]] += tile.targets
    return Doubled.of(tile.correlate(tile.weigh(residual))), column_squares(tile.whiten(residual))


def _exact_gradient(tile: Tile, coefficients: Doubled, scale: Array) -> tuple[Doubled, Array]:
    matrix, targets, weights = _balance(tile, scale)
    residual = matrix @ -coefficients
    fitted = np.s_[:, : tile.targets.shape[1]]
    residual[fitted] = residual[fitted] + targets
    weighted = residual if weights is None else residual * weights
    return matrix.transposed() @ weighted, (weighted.high * residual.high).sum(axis=0)


def _exact_gram(tile: Tile, coefficients: Doubled, scale: Array) -> tuple[Array]:
    matrix, _, weights = _balance(tile, scale)
    product = (matrix @ coefficients).high
    return (product.T @ (product if weights is None else product * weights),)


def _balance(tile: Tile, scale: Array) -> tuple[Sliced, Doubled, Array | None]:
    """Even out columns and row weights by powers of two. √ρ itself would round."""
    matrix, targets = (
        (tile.dense(), Doubled.of(tile.targets)) if tile.lows is None else tile.exact()
    )
    if tile.weights is None:
        return Sliced.of(matrix, scale), targets, None
    roots = power_of_two(np.sqrt(tile.weights))[:, None]
    weights = tile.weights[:, None] / roots / roots
    return Sliced.of(matrix, roots * scale), targets.scaled(roots), weights
