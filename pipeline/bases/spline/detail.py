"""How fine the detail is that a coarse fit misses along each input."""

import numpy as np

from pipeline.core.arrays import EPS, Array, column_squares, nonzero, row_squares

_BIN_COUNTS = (20, 28, 40, 56, 80, 112, 160, 224, 320)
_PRICE = 2.0
"""Mallows's charge for each bin, in noise variances. Noise alone earns 1."""
_ENOUGH = 0.9


def unexplained(columns: Array, targets: Array) -> Array:
    """Least-squares residuals of targets of unit norm, in units of their own noise."""
    gram = columns.T @ columns
    gram += np.diag(1e-10 * nonzero(gram.diagonal()))
    residual = targets - columns @ np.linalg.solve(gram, columns.T @ targets)
    variance = (column_squares(residual) + EPS) / (len(columns) - len(gram))
    return residual / np.sqrt(variance)


def bins_needed(values: Array, residual: Array, whitening: Array) -> int:
    """The fewest bins of the input whose means explain nearly all that any can, or 0 if none do.

    The bins hold equally many distinct values, as the intervals between knots do.
    """
    distinct, ranks = np.unique(values, return_inverse=True)
    per_row = whitening * np.hstack([whitening, residual])
    per_value = np.column_stack([np.bincount(ranks, column) for column in per_row.T])
    counts = np.unique(np.minimum(_BIN_COUNTS, len(distinct)))
    explained = np.empty(len(counts))
    for place, count in enumerate(counts):
        sums = np.add.reduceat(per_value, np.arange(count) * len(distinct) // count)
        explained[place] = (row_squares(sums[:, 1:]) / sums[:, 0]).sum() / residual.shape[1]
    gains = explained - _PRICE * counts
    return int(counts[np.argmax(gains >= _ENOUGH * gains.max())]) if gains.max() > 0 else 0
