"""Predictions for new rows, with their intervals, and how far off they are where y is known."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from pipeline import progress
from pipeline.core.arrays import Array
from pipeline.core.covariance import Covariance
from pipeline.core.solution import Solution, Unseen
from pipeline.core.staircase import Staircase
from pipeline.core.tiles import tile_rows, unbuffered
from pipeline.design import Design
from pipeline.engines.base import Engine
from pipeline.stages.load import Rows
from pipeline.stages.misfit import Misfit
from pipeline.stages.rows import DesignRows
from pipeline.tables.block import UNSEEN, Block
from pipeline.tables.part import Part


@dataclass(frozen=True, eq=False)
class Predictor:
    """A solution without its data."""

    design: Design
    coefficients: Array
    offset: Array
    whitener: Array
    covariance: Covariance
    low: Array
    high: Array
    """The range of each number among the training rows."""
    null_vectors: Array | None = None
    """A row that they do not annihilate breaks a dependency: the data cannot predict it."""
    unseen: Unseen | None = None

    @staticmethod
    def of(rows: DesignRows, solution: Solution, covariance: Covariance) -> "Predictor":
        null, profile = solution.null_space, rows.training.profile
        return Predictor(
            rows.tiler.design,
            solution.coefficients,
            rows.tiler.offset,
            solution.whitener[:, : None if covariance.degrees else 0],
            covariance,
            profile.low,
            profile.high,
            None if null is None or solution.alpha else null.vectors,
            solution.unseen,
        )

    def evaluate(self, numbers: Array, codes: Array, interval: float | None) -> dict[str, Array]:
        """Each result has a column for each target, except `extrapolated`."""
        shape = (len(numbers), len(self.offset))
        prediction, error = np.empty(shape, order="F"), np.empty(shape, order="F")
        outside = np.logical_or.reduce((numbers < self.low) | (numbers > self.high), axis=1)
        step = tile_rows(self.design.width)
        for rows in (slice(start, start + step) for start in range(0, len(numbers), step)):
            progress.checkpoint()
            with np.errstate(over="ignore", invalid="ignore"):
                matrix = self.design.matrix(numbers[rows], codes[rows])
                prediction[rows] = matrix @ self.coefficients
                if interval is not None:
                    unseen = 0.0 if self.unseen is None else self.unseen.variance(matrix)
                    error[rows] = self.covariance.errors(self._staircase.after(matrix), unseen)
                if (null := self.null_vectors) is not None:
                    breaks = np.abs(matrix @ null) > 1e-6 * np.abs(null).sum(axis=0)
                    outside[rows] |= (broken := breaks.any(axis=1))
                    error[rows][broken] = np.nan
        prediction += self.offset
        prediction[(codes == UNSEEN).any(axis=1) | np.isnan(numbers).any(axis=1)] = np.nan
        if interval is None:
            return {"prediction": prediction, "extrapolated": outside}
        quantile = self.covariance.quantile(interval)
        near, far = quantile * error, quantile * np.hypot(error, self.covariance.sigma)
        return {
            "prediction": prediction,
            "mean_low": prediction - near,
            "mean_high": prediction + near,
            "low": prediction - far,
            "high": prediction + far,
            "extrapolated": outside,
        }

    @cached_property
    def _staircase(self) -> Staircase:
        return Staircase(self.whitener)


@dataclass(frozen=True)
class Predicted:
    given: pl.DataFrame | None
    frame: pl.DataFrame
    misfit: Misfit | None


def predict(
    predictor: Predictor, rows: Rows, interval: float | None, engine: Engine
) -> Iterator[Predicted]:
    work = partial(_predict_part, predictor, interval)
    for results in engine.map(work, rows.parts, "Predicting"):
        yield from results


def by_target(values: dict[str, Array], targets: tuple[str, ...]) -> pl.DataFrame:
    """Matrices become a column for each target, named `key.target` if there are several."""
    if len(targets) == 1:
        return pl.DataFrame({key: each.ravel() for key, each in values.items()}, nan_to_null=True)
    columns = {
        f"{key}.{target}": each[:, place]
        for place, target in enumerate(targets)
        for key, each in values.items()
        if each.ndim == 2
    }
    shared = {key: each for key, each in values.items() if each.ndim == 1}
    return pl.DataFrame(columns | shared, nan_to_null=True)


@unbuffered()
def _predict_part(predictor: Predictor, interval: float | None, part: Part) -> list[Predicted]:
    return [_predict_block(predictor, interval, block) for block in part.blocks()]


def _predict_block(predictor: Predictor, interval: float | None, block: Block) -> Predicted:
    values, misfit = predictor.evaluate(block.numbers, block.codes, interval), None
    if block.targets is not None:
        residual = block.targets - values["prediction"]
        known = np.isfinite(residual).all(axis=1)
        misfit = Misfit.of(block.targets[known], residual[known], None)
    return Predicted(block.frame, by_target(values, predictor.design.schema.targets), misfit)
