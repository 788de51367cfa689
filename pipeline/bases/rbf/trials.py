"""The leave-one-out error on a sample of Gaussians of a given width, without a whole fit."""

from dataclasses import dataclass

import numpy as np

from pipeline.bases.rbf.centres import kernel
from pipeline.bases.rbf.pivots import Pivots
from pipeline.bases.rbf.process import Process
from pipeline.bases.rbf.scene import Scene
from pipeline.core.arrays import EPS, Array, Staircase, invert_triangle, nonzero, row_squares

_CHEAP_CENTRES, _MOST_CENTRES = 400, 1536
_BEARABLE_LOSS = 5e-4


@dataclass(frozen=True)
class Trial:
    width: float
    """As a multiple of the process's lengths."""
    error: float
    """The logarithm of the root mean square, averaged over the targets, up to a constant."""
    centres: Array


@dataclass(frozen=True)
class Trials:
    scene: Scene
    process: Process
    penalised: bool
    rows: int
    """Of all the training data, which may be more than the scene has."""

    def grown(self, width: float) -> Trial:
        """With all the centres that matter or, without ridge, as many of them as do best."""
        points = self.scene.over(self.process.lengths * width)
        pivots = Pivots(points, self.most_centres, self._floor)
        while pivots.add_batch() and self._loss(pivots) > _BEARABLE_LOSS:
            pass
        errors = self._errors(pivots.features)
        if self.penalised:  # More centres do no harm, so only costly ones must prove their worth.
            enough = 1 + int(np.argmax(errors <= errors[-1] + self.chance))
            count = max(enough, min(_CHEAP_CENTRES, len(errors)))
        else:
            count = 1 + int(np.argmin(errors))
        return Trial(width, float(errors[count - 1]), self.scene.given[pivots.chosen[:count]])

    def around(self, centres: Array, width: float) -> Trial:
        """With given centres, in lengths. If they are nearly dependent the error is infinite."""
        points = self.scene.over(self.process.lengths * width)
        try:
            upper = np.linalg.cholesky(kernel(centres / width, centres / width)).T
        except np.linalg.LinAlgError:
            return Trial(width, np.inf, centres)
        whitener = invert_triangle(upper)
        # Row i gives (K⁻¹)ᵢᵢ. All the others leave far less of a Gaussian than the earlier ones do.
        if 1 / row_squares(whitener).max() < self._floor / 30:
            return Trial(width, np.inf, centres)
        features = whitener.T @ kernel(centres / width, points)
        return Trial(width, float(self._errors(features)[-1]), centres)

    @property
    def chance(self) -> float:
        """A gain in the error that luck could bring. N rows fix the error itself to 1/√(2N)."""
        return 0.3 / len(self.scene.points) ** 0.5

    @property
    def _floor(self) -> float:
        """The least share of a Gaussian that the earlier ones must leave unexplained.

        It bounds the condition number, and so keeps the weights' digits. Ridge helps with that
        until many rows outweigh it.
        """
        return float(np.clip(1e-8 * self.rows, 1e-5, 1e-4)) if self.penalised else 1e-4

    @property
    def most_centres(self) -> int:
        """A fit costs their cube. Without ridge, it must also stay well short of interpolating."""
        share = max(2 * self.rows // 3, 1)
        return min(max(share, _CHEAP_CENTRES), _MOST_CENTRES) if self.penalised else min(share, 256)

    def _loss(self, pivots: Pivots) -> float:
        """The share of the squared error that comes of having no more centres.

        They miss a signal of t noise variances. If it spreads over as many directions again as
        there are centres, M, then N rows could have learned the share Nt/(Nt + M) of it.
        """
        missed = float(pivots.unexplained.mean()) / self.process.noise
        return missed * self.rows * missed / (self.rows * missed + len(pivots.chosen))

    def _errors(self, features: Array) -> Array:
        """The error with the first feature, the first two, and so on.

        With RᵀR = BᵀB + Λ, the leading columns of Q = BR⁻¹ belong to the leading columns of B. So
        the fitted values and the leverages of all those fits are running sums along its rows.
        """
        scene, process = self.scene, self.process
        columns = np.vstack([scene.whitening.T, scene.lines.T, features * scene.whitening.T])
        penalties = np.repeat(
            [0, process.noise / process.line_variance, process.noise * self.penalised],
            [1, scene.lines.shape[1], len(features)],
        )
        gram = columns @ columns.T
        gram += np.diag(penalties + 1e-11 * nonzero(gram.diagonal()))
        along = Staircase(invert_triangle(np.linalg.cholesky(gram).T)).after(columns.T).T
        residuals, slack = scene.targets.T.copy(), np.ones(len(scene.targets))
        squares = np.empty((len(along), len(residuals)))
        for place, direction in enumerate(along):
            residuals -= np.outer(direction @ scene.targets, direction)
            slack -= direction**2
            squares[place] = row_squares(residuals / np.maximum(slack, EPS))
        return np.log(squares[-len(features) :] + EPS).mean(axis=1) / 2
