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


@dataclass(frozen=True)
class Process:
    lengths: Array
    line_variance: float
    """b."""
    noise: float
    """g, which is the α of ridge on the kernel's norm."""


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
    loss_at = partial(_Likelihood, scene, scene.lines @ scene.lines.T)
    start = min(starts, key=lambda each: loss_at(each).value) if len(starts) > 1 else starts[0]
    found = descend(loss_at, start, low, high, stride=2.0, tolerance=0.2)
    # Rounded, so that rounding errors in the inputs do not carry into the choice of centres.
    *lengths, line_variance, noise = np.exp(np.round(found * 64) / 64)
    return Process(np.broadcast_to(longest if width else lengths, inputs), line_variance, noise)


class _Likelihood:
    """At the logarithms of the lengths, b and g."""

    def __init__(self, scene: Scene, line_kernel: Array, logs: Array) -> None:
        self.scene, self.deviations = scene, logs[:-2] - logs[:-2].mean()
        self.points, self.noise = scene.over(np.exp(logs[:-2])), np.exp(logs[-1])
        rows, constant = len(self.points), scene.whitening * scene.whitening.T
        self.bumps = kernel(self.points, self.points) * constant
        self.lines = np.exp(logs[-2]) * line_kernel
        covariance = self.bumps + constant + self.lines
        sizes = covariance.diagonal() + row_squares(self.points) * constant.diagonal()
        covariance.flat[:: rows + 1] += self.noise + rows * EPS * sizes  # Above the rounding.
        # Bordered by the targets, the Cholesky factor R comes with R⁻ᵀy beside it.
        corner = 1e30 * np.eye(scene.targets.shape[1])
        bordered = np.block([[covariance, scene.targets], [scene.targets.T, corner]])
        self.upper, whitened = np.hsplit(np.linalg.cholesky(bordered).T[:rows], [rows])
        self.misfits = column_squares(whitened) + EPS**2
        volume = 2 * np.log(self.upper.diagonal()).sum()
        prior = self.deviations @ self.deviations / _LENGTH_SPREAD**2
        self.value = float(rows * np.log(self.misfits).mean() + volume + prior) / 2

    def slopes(self) -> tuple[Array, Array]:
        """With C′ for each derivative and a = C⁻¹y/σ, the gradient is ½(tr C⁻¹C′ − aᵀC′a). The
        curvature ½(C′a)ᵀC⁻¹(C′a) is the average of the observed and the expected information."""
        whitener, targets = invert_triangle(self.upper), self.scene.targets
        precision = whitener @ whitener.T
        rows, count = len(targets), len(self.deviations)
        by_length = self._spread(precision * self.bumps, np.ones(rows)).sum(axis=0)
        traces = [*by_length, np.vdot(precision, self.lines), self.noise * precision.trace()]
        gradient, curvature = np.array(traces) / 2, np.zeros((count + 2, count + 2))
        for a in (precision @ targets * np.sqrt(rows / self.misfits)).T:
            moves = np.column_stack([self._spread(self.bumps, a), self.lines @ a, self.noise * a])
            fits = a @ moves
            gradient -= fits / (2 * targets.shape[1])
            information = moves.T @ precision @ moves - np.outer(fits, fits) / rows
            curvature += information / (2 * targets.shape[1])
        gradient[:count] += self.deviations / _LENGTH_SPREAD**2
        curvature[:count, :count] += (np.eye(count) - 1 / count) / _LENGTH_SPREAD**2
        return gradient, curvature

    def _spread(self, matrix: Array, vector: Array) -> Array:
        """Σₖ Mᵢₖ(zᵢ − zₖ)²vₖ for each row i and each length, without forming the differences."""
        z, v = self.points, vector[:, None]
        each = z**2 * (matrix @ v) - 2 * z * (matrix @ (z * v)) + matrix @ (z**2 * v)
        starts = np.cumsum([0, *self.scene.spans])[: len(self.deviations)]
        return np.add.reduceat(each, starts, axis=1)
