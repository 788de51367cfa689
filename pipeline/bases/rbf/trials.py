"""The leave-one-out error on a sample of Gaussians of a given width, without a whole fit."""

from dataclasses import dataclass

import numpy as np

from pipeline.bases.rbf.centres import kernel
from pipeline.bases.rbf.pivots import Pivots
from pipeline.bases.rbf.process import Process
from pipeline.bases.rbf.scene import Scene
from pipeline.core.arrays import (
    EPS,
    Array,
    column_squares,
    invert_triangle,
    nonzero,
    row_squares,
)
from pipeline.core.staircase import Staircase

_CHEAP_CENTRES, _MOST_CENTRES = 400, 1536
_BEARABLE_LOSS = 5e-4
_PRICE = 0.1
"""What a centre on every row must gain in the error. Fewer pay by the cube of their share."""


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
        most = len(pivots.chosen)
        # With ridge more centres do no harm, so only costly ones must prove their worth.
        fewest, step = (min(_CHEAP_CENTRES, most), 16) if self.penalised else (1, 1)
        counts = np.array([*range(fewest, most, step), most])
        errors = self._errors(pivots.features, counts, float(pivots.unexplained.mean()))
        if self.penalised:
            errors += _PRICE * ((counts / self.rows) ** 3 - (fewest / self.rows) ** 3)
        best = np.argmax(errors <= errors.min() + self.chance * self.penalised)
        return Trial(width, float(errors[best]), self.scene.given[pivots.chosen[: counts[best]]])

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
        return Trial(width, float(self._errors(features, np.array([len(features)]))[0]), centres)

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
        if self.penalised:
            return min(max(self.rows - self.rows // 20, _CHEAP_CENTRES), _MOST_CENTRES)
        return min(max(2 * self.rows // 3, 1), 256)

    def is_settled(self, trial: Trial) -> bool:
        """Whether other widths would cost much, and add little to what the process has seen."""
        return len(trial.centres) > _CHEAP_CENTRES and self.rows <= 2 * self.process.rows

    def _loss(self, pivots: Pivots) -> float:
        """The share of the squared error that comes of having no more centres.

        They miss a signal of t noise variances. If it spreads over as many directions again as
        there are centres, M, then N rows could have learned the share Nt/(Nt + M) of it.
        """
        missed = float(pivots.unexplained.mean()) / self.process.noise
        return missed * self.rows * missed / (self.rows * missed + len(pivots.chosen))

    def _errors(self, features: Array, counts: Array, missed: float = 0.0) -> Array:
        """The error with each count of leading features. A signal that all have `missed` is noise.

        With RᵀR = BᵀB + Λ, the leading columns of Q = BR⁻¹ belong to the leading columns of B. So
        the fitted values and the leverages of all those fits are running sums along its rows.
        """
        scene, process = self.scene, self.process
        noise = process.noise + missed
        columns = np.vstack([scene.whitening.T, scene.lines.T, features * scene.whitening.T])
        penalties = np.repeat(
            [0, noise / process.line_variance, noise * self.penalised],
            [1, scene.lines.shape[1], len(features)],
        )
        gram = columns @ columns.T
        gram[np.diag_indices(len(gram))] += penalties + 1e-11 * nonzero(gram.diagonal())
        along = Staircase(invert_triangle(np.linalg.cholesky(gram).T)).after(columns.T).T
        residuals, slack = scene.targets.T.copy(), np.ones(len(scene.targets))
        squares, ends = [], len(along) - len(features) + counts
        for directions in np.split(along[: ends[-1]], ends[:-1]):
            residuals -= (directions @ scene.targets).T @ directions
            slack -= column_squares(directions)
            squares.append(row_squares(residuals / np.maximum(slack, EPS)))
        return np.log(np.add(squares, EPS)).mean(axis=1) / 2
