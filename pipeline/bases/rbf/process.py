"""The Gaussian process that best explains a small sample: a length for each input, and the noise.

The targets have the covariance σ²C, where C = K + 11ᵀ + bZZᵀ + gI for the Gaussian kernel K and the
lines Z. With the best σ², the negative log-likelihood is ½(n·log yᵀC⁻¹y + log|C|) for each target.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.bases.rbf.centres import kernel, spacing
from pipeline.bases.rbf.scene import Scene
from pipeline.core.arrays import EPS, Array, column_squares, invert_triangle, nonzero, row_squares
from pipeline.core.descent import descend

_LENGTH_SPREAD = 0.4
"""The prior standard deviation of the log lengths. It keeps noise from setting them apart."""
_LENGTHS, _LINES, _NOISE = (1e-4, 64.0), (1e-4, 1e3), (1e-5, 1e2)
"""Bounds on the lengths, as multiples of the points' extent, and on b and g."""
_FIRST_NOISE = 0.1
_FEW_ROWS = 400


@dataclass(frozen=True)
class Process:
    lengths: Array
    line_variance: float
    """b."""
    noise: float
    """g, which is the α of ridge on the kernel's norm."""
    rows: int
    """How many it was learned from."""


def likeliest_process(
    scene: Scene, *, isotropic: bool, width: float | None, alphas: tuple[float, float]
) -> Process:
    """A given `width` is kept, and the noise stays within `alphas`."""
    rows, inputs = scene.given.shape
    count = 1 if isotropic or inputs >= rows else inputs
    extent = float(nonzero(row_squares(scene.points).mean())) ** 0.5
    shortest, longest = extent * np.array(_LENGTHS)
    finest = np.clip(spacing(scene.points), shortest, extent)
    # Detail at several scales gives the likelihood a peak for each, so look along all of them.
    scales = extent / 3.0 ** np.arange(1 + int(np.log(extent / finest) / np.log(3)))
    shortest = max(shortest, finest / 8)
    if width:  # Beyond these limits the kernel no longer changes, and its exponents lose digits.
        shortest = longest = np.clip(width, extent * _LENGTHS[0], 1e6)
        scales = scales[:1]

    def logs(length: float, line_variance: float, noise: float) -> Array:
        return np.log([*[length] * count, line_variance, noise])

    least_noise, most_noise = np.clip(np.divide(alphas, scene.mean_weight), *_NOISE)
    low = logs(shortest, _LINES[0], least_noise)
    high = logs(longest, _LINES[1], most_noise)
    starts = [np.clip(logs(length, 1.0, _FIRST_NOISE), low, high) for length in scales]
    start = starts[0]
    if len(starts) > 1:
        start = min(starts, key=lambda each: _Likelihood(scene, each).value)

    def likeliest(seen: Scene, start: Array) -> Array:
        return descend(partial(_Likelihood, seen), start, low, high, stride=2.0, tolerance=0.2)

    if rows > _FEW_ROWS and start is starts[0]:
        # Half the rows show the way at an eighth of the cost, unless the detail is fine.
        start = likeliest(scene.halved(), start)
    found = likeliest(scene, start)
    # Rounded, so that rounding errors in the inputs do not carry into the choice of centres.
    *lengths, line_variance, noise = np.exp(np.round(found * 64) / 64)
    each = np.broadcast_to(longest if width else lengths, inputs)
    return Process(each, line_variance, noise, rows)


class _Likelihood:
    """At the logarithms of the lengths, b and g."""

    def __init__(self, scene: Scene, logs: Array) -> None:
        self.scene, self.deviations = scene, logs[:-2] - logs[:-2].mean()
        self.points, self.noise = scene.over(np.exp(logs[:-2])), np.exp(logs[-1])
        rows, whitening = len(self.points), scene.whitening
        self.bumps = kernel(self.points, self.points)
        if (whitening != 1).any():
            self.bumps *= whitening * whitening.T
        self.lines = np.exp(logs[-2] / 2) * scene.lines
        self.upper, whitened = np.hsplit(np.linalg.cholesky(self._bordered()).T[:rows], [rows])
        self.misfits = column_squares(whitened) + EPS**2
        volume = 2 * np.log(self.upper.diagonal()).sum()
        self.firmness = scene.tails / _LENGTH_SPREAD**2
        prior = self.deviations @ self.deviations * self.firmness
        self.value = float(rows * np.log(self.misfits).mean() + volume + prior) / 2

    def _bordered(self) -> Array:
        """C bordered by the targets, so that its Cholesky factor R comes with R⁻ᵀy beside it."""
        whitening, targets, rows = self.scene.whitening, self.scene.targets, len(self.points)
        bordered = np.empty((rows + targets.shape[1],) * 2)
        bordered[rows:, rows:] = 1e30 * np.eye(targets.shape[1])
        bordered[rows:, :rows], bordered[:rows, rows:] = targets.T, targets
        covariance, straight = bordered[:rows, :rows], np.hstack([whitening, self.lines])
        np.matmul(straight, straight.T.copy(), out=covariance)
        covariance += self.bumps
        sizes = covariance.diagonal() + row_squares(self.points * whitening)
        covariance[np.diag_indices(rows)] += self.noise + rows * EPS * sizes  # Above the rounding.
        return bordered.T

    def slopes(self) -> tuple[Array, Array]:
        """With C′ for each derivative and a = C⁻¹y/σ, the gradient is ½(tr C⁻¹C′ − aᵀC′a). The
        curvature ½(C′a)ᵀC⁻¹(C′a) is the average of the observed and the expected information."""
        whitener, targets = invert_triangle(self.upper), self.scene.targets
        precision = whitener @ whitener.T
        rows, count = len(targets), len(self.deviations)
        by_length = self._spread(precision * self.bumps, np.ones(rows)).sum(axis=0)
        by_lines = np.vdot(precision @ self.lines, self.lines)
        traces = [*by_length, by_lines, self.noise * precision.trace()]
        gradient, curvature = np.array(traces) / 2, np.zeros((count + 2, count + 2))
        for a in (precision @ targets * np.sqrt(rows / self.misfits)).T:
            along_lines = self.lines @ (a @ self.lines)
            moves = np.column_stack([self._spread(self.bumps, a), along_lines, self.noise * a])
            fits = a @ moves
            gradient -= fits / (2 * targets.shape[1])
            information = moves.T @ precision @ moves - np.outer(fits, fits) / rows
            curvature += information / (2 * targets.shape[1])
        gradient[:count] += self.deviations * self.firmness
        curvature[:count, :count] += (np.eye(count) - 1 / count) * self.firmness
        return gradient, curvature

    def _spread(self, matrix: Array, vector: Array) -> Array:
        """Σₖ Mᵢₖ(zᵢ − zₖ)²vₖ for each row i and each length, without forming the differences."""
        z, v = self.points, vector[:, None]
        moments = matrix @ np.hstack([v, z * v, z**2 * v])
        sums, firsts, seconds = np.hsplit(moments, [1, -z.shape[1]])
        each = z**2 * sums - 2 * z * firsts + seconds
        starts = np.cumsum([0, *self.scene.spans])[: len(self.deviations)]
        return np.add.reduceat(each, starts, axis=1)
