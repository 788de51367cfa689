"""The conditioning of Φ as the user defined it, from the factor of the basis that was fitted."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.arrays import Array, column_norms, nonzero, row_squares
from pipeline.core.certificate import norms_of_terms
from pipeline.core.system import System

_LOG2 = np.log10(2.0)
_LARGE = 256
"""From this many terms on, a symmetric solver on the square saves much of an SVD's time."""


@dataclass(frozen=True)
class Conditioning:
    singular_values: Array
    """Of Φ, largest first. Those that the rank rule drops are 0."""
    scaled_values: Array
    """Of Φ with unit columns."""
    log10_condition: float
    """Largest over smallest singular value, among those that count toward the rank."""
    log10_condition_scaled: float
    variance_inflation: Array | None
    variance_proportions: Array | None
    """Belsley's: the share of each term's variance (columns) due to each singular value (rows)."""

    @staticmethod
    def of(system: System) -> "Conditioning":
        narrowing, rank = system.narrowing, system.rank
        problem, factor = system.whole
        unit = problem.change.to_terms(factor.r)
        norms = nonzero(norms_of_terms(problem, unit))
        unit = unit / norms
        inverse = None
        if not narrowing and not len(rank.dependent):
            inverse = problem.change.apply(rank.whitener) * norms[:, None]
        sizes = np.log10(norms) - problem.change.exponents * _LOG2
        raw = log_singular_values(unit, inverse, sizes, rank.rank)
        scaled = log_singular_values(unit, inverse, np.zeros_like(sizes), rank.rank)
        last = max(rank.rank - 1, 0)
        inflation, proportions = None, None
        if inverse is not None:
            columns = unit
            if problem.intercept:  # Centre before changing basis: it cancels nothing there.
                columns = problem.change.to_terms(rank.square.r)[1:] / norms
            inflation = row_squares(inverse * column_norms(columns)[:, None])
            inflation[: problem.intercept] = np.nan
            proportions = _variance_proportions(inverse, scaled[0] - scaled[-1])
        with np.errstate(over="ignore", invalid="ignore"):
            return Conditioning(
                10.0**raw,
                10.0**scaled,
                float(raw[0] - raw[last]),
                float(scaled[0] - scaled[last]),
                inflation,
                proportions,
            )


def _variance_proportions(inverse: Array, log10_condition: float) -> Array:
    if len(inverse) > _LARGE and log10_condition < 4:
        variances, vectors = np.linalg.eigh(inverse @ inverse.T)
    else:
        vectors, values, _ = np.linalg.svd(inverse)
        variances, vectors = (values[::-1] / values[0]) ** 2, vectors[:, ::-1]
    shares = (vectors**2 * variances).T
    return shares / nonzero(shares.sum(axis=0))


def log_singular_values(unit: Array, inverse: Array | None, log_sizes: Array, rank: int) -> Array:
    """log₁₀ of the singular values of unit·diag(10^log_sizes).

    An SVD resolves only values above ε times the largest, so the small ones are taken from the
    inverse, where they are the large ones. Raw powers easily span 30 orders of magnitude.
    """
    values = _log_values(unit, log_sizes)
    if inverse is not None and values[0] - values[-1] > 4:
        mirrored = -_log_values(inverse.T, -log_sizes)[::-1]
        values = -np.sort(-np.where(values > (values[0] + mirrored[-1]) / 2, values, mirrored))
    values[rank:] = -np.inf
    return values


def _log_values(matrix: Array, log_sizes: Array) -> Array:
    top = log_sizes.max()
    scaled = matrix * 10.0 ** (log_sizes - top)
    values = None
    if scaled.shape[1] > min(4 * len(scaled), _LARGE):
        squares = np.linalg.eigvalsh(scaled @ scaled.T)[::-1]
        values = np.sqrt(squares) if squares[-1] > 1e-6 * squares[0] else None
    if values is None:  # LAPACK keeps small values best when the large columns come first.
        values = np.linalg.svd(scaled[:, np.argsort(-log_sizes, kind="stable")], compute_uv=False)
    with np.errstate(divide="ignore"):
        return np.log10(values) + top
