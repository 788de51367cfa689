"""How many digits of the weights survive rounding.

`trusted_digits` bounds −log₁₀(‖C(w − w*)‖ / ‖Cw*‖) from below, where w* is exact for the float64
inputs and C holds the column norms of Φ. After refinement the error of θ is Wa + WWᵀb, where a is
what is left in the fit and b is the rounding in Bᵀe.
"""

import math

import numpy as np

from pipeline.core.arrays import EPS, Array, column_norms, nonzero, row_squares
from pipeline.core.problem import Problem
from pipeline.core.rank import Rank
from pipeline.core.refinement import Refined

MOST_DIGITS = 15.0
WANTED_ERROR = 1e-13
_CHEAP_CELLS = 2e6


def digits(error: float) -> float:
    """Correct digits, rounded down to a tenth, given an error relative to the computed weights."""
    if not error < 0.5:
        return 0.0
    return min(math.floor(-10 * math.log10(error / (1 - error) + EPS)) / 10, MOST_DIGITS)


def weight_errors(rank: Rank, refined: Refined, reach: Array) -> Array:
    """For each refined column, a bound on ‖Kδθ‖, where `reach` is KW."""
    unit_whitener = rank.whitener * rank.factor.norms[:, None]
    through_fit = np.linalg.norm(reach)
    through_gradient = through_fit / rank.square.smallest
    if len(reach) <= 256:
        through_gradient = np.linalg.norm(reach @ unit_whitener.T)
    return through_fit * refined.fit_error + through_gradient * refined.gradient_error


def relative(errors: Array, scaled_weights: Array, term_norms: Array) -> float:
    """The worst target's error, relative to ‖Cw‖."""
    lengths = column_norms(scaled_weights * term_norms[:, None])
    with np.errstate(over="ignore"):
        return float((errors / (lengths + 1e-300)).max())


def dependency_error(problem: Problem, rank: Rank, refined: Refined) -> float:
    """What it costs to treat the dependencies as exact.

    One that holds to the rounding of the data is taken at its word. One that the rank rule
    accepted but that misses by more, or that no gap parts from the other directions, could as
    well be a real direction, and the exact weights would then be far from these.
    """
    factor, targets = rank.factor, rank.factor.qty.shape[1]
    vectors = refined.coefficients.high[:, targets:] * factor.norms[:, None]
    rounding = EPS + problem.rounding + problem.noise * factor.total_weight**0.5 / factor.norms
    misses = np.sqrt(refined.squares[targets:])
    condition = rank.square.condition
    slack = float((misses / column_norms(vectors)).max())
    if (misses > 3 * column_norms(vectors * rounding[:, None])).any() or slack * condition**2 > 1:
        return np.inf
    return slack * condition


def wants_extended(problem: Problem, rank: Rank, start: Array) -> bool:
    """Whether doubles would leave any weight or standard error under 13 digits, cheap to mend.

    This is an estimate and no bound: it lets independent rounding errors average out over the rows.
    """
    square, rows = rank.square, problem.rows
    work = rows.count * rows.width * (1 + (rows.width + 4 * start.shape[1]) / 200)
    if work > _CHEAP_CELLS or problem.rounding:
        return False
    residual = np.sqrt(square.leftover)
    if len(rank.dependent) or square.condition > 30:
        return True
    if problem.inference and (
        square.distortion > WANTED_ERROR or (residual < 1e-2 * square.target_norms).any()
    ):
        return True
    size = square.target_norms + residual / square.smallest
    spread = np.sqrt(row_squares(problem.change.apply(rank.whitener)))[:, None]
    errors = spread * (size * (4 * EPS / min(rows.count, 1e4) ** 0.5))
    if problem.intercept:
        errors += EPS * problem.change.bound(np.abs(start))
        start = start.copy()
        start[0] += problem.offset
    return bool((errors > WANTED_ERROR * np.abs(problem.change.apply(start))).any())


def term_norms(problem: Problem, r: Array) -> Array:
    """C, for the scaled weights ŵ, from the R of the data."""
    return norms_of_terms(problem, problem.change.to_terms(r))


def norms_of_terms(problem: Problem, terms: Array) -> Array:
    """The same from R in the terms of Φ, whose squares a change of basis can put out of range."""
    norms = column_norms(terms)
    if not len(problem.change.mixed) or 1e-140 < norms.min() <= norms.max() < 1e140:
        return norms
    largest = nonzero(np.abs(terms).max(axis=0))
    return column_norms(terms / largest) * largest
