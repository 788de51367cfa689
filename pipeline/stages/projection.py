"""Each training row's residual and leverage under a solution."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.core.arrays import Array, row_squares
from pipeline.core.covariance import Covariance
from pipeline.core.indexed import IndexedTile, Lengths
from pipeline.core.influence import influence
from pipeline.core.path import Path
from pipeline.core.scoring import FULL_LEVERAGE
from pipeline.core.solution import Draft, Solution
from pipeline.core.staircase import Staircase
from pipeline.core.tiles import Tile
from pipeline.stages.rows import Tiler
from pipeline.stages.select import Choice
from pipeline.stages.training import Training
from pipeline.tables.block import Block
from pipeline.tables.part import Part


@dataclass(frozen=True)
class _Dual:
    """Where there are no more rows than terms, e and 1 − h come from the dual formula."""

    positions: Array
    slack: Array
    left_out: Array
    is_penalised: bool
    """If so, 1 − h is real however small it is."""


@dataclass(frozen=True)
class Projected:
    """Some training rows, without their inputs."""

    positions: Array
    row_weights: Array | None
    fitted: Array
    residual: Array
    leverage: Array

    @staticmethod
    def of(block: Block, residual: Array, leverage: Array) -> "Projected":
        fitted = block.targets - residual
        return Projected(block.positions, block.row_weights, fitted, residual, leverage)


@dataclass(frozen=True)
class Projection:
    tiler: Tiler
    coefficients: Array
    whitener: Staircase
    least_slack: float
    """A smaller 1 − h cannot be told from 0."""
    used: float
    spare: float
    """The degrees of freedom of the fit and of the residual."""
    dual: _Dual | None

    @staticmethod
    def of(choice: Choice, solution: Solution | Draft) -> "Projection":
        system, rows = choice.system, choice.rows
        used = float(solution.effective_df)
        spare, dual = rows.count - used, None
        if system.factor.route == "gathered":
            path = Path.of(system, solution.alpha)
            residuals, slack = path.dual_residuals(np.array([solution.alpha]), system.factor.qty)
            positions = rows.training.everything().positions
            dual = _Dual(positions, slack[:, 0], residuals[:, 0] / slack, solution.alpha > 0)
            spare = float(np.nansum(slack)) if solution.alpha else spare
        rank = system.rank
        blur = 0.0 if solution.alpha or not rank.rank else min(rank.square.distortion, 1e-5)
        least_slack = max(1 - FULL_LEVERAGE, blur)
        tiler, whitener = replace(rows.tiler, folds=0), Staircase(solution.whitener)
        return Projection(tiler, solution.coefficients, whitener, least_slack, used, spare, dual)

    def along(self, tile: Tile) -> Array:
        """u = √ρ·bW, whose squared length is the leverage."""
        return tile.whiten(tile.after(self.whitener))

    def leverage(self, tile: Tile) -> Array:
        if isinstance(tile, IndexedTile):
            squares = self._lengths.of(tile)
        else:
            squares = row_squares(tile.after(self.whitener))
        return squares if tile.weights is None else squares * tile.weights

    @cached_property
    def _lengths(self) -> Lengths:
        assert self.tiler.design.indexed is not None
        return Lengths(self.whitener.matrix, self.tiler.design.indexed.layout)

    def slack(self, leverage: Array, positions: Array) -> Array:
        """1 − h, or NaN where a row alone decides its fit."""
        slack = 1 - leverage
        if self.dual is not None:
            slack = self.dual.slack[np.searchsorted(self.dual.positions, positions)]
            if self.dual.is_penalised:
                return slack
        return np.where(slack > self.least_slack, slack, np.nan)

    def left_out(self, residual: Array, slack: Array, positions: Array) -> Array:
        """√ρ times each row's error under the fit without it."""
        if self.dual is None:
            return residual / slack[:, None]
        return self.dual.left_out[np.searchsorted(self.dual.positions, positions)]

    def project(self, block: Block) -> Projected:
        assert block.targets is not None
        residual, leverage = np.empty(block.targets.shape), np.empty(len(block))
        for rows, tile in self.tiler.tiles(block):
            residual[rows] = tile.targets - tile.times(self.coefficients)
            leverage[rows] = self.leverage(tile)
        return Projected.of(block, residual, leverage)

    def of_all(self, training: Training) -> Iterator[Projected]:
        """One more pass, in the order of the rows."""
        with training.engine:
            for blocks in training.engine.map(self._of_part, training.parts, "Measuring rows"):
                yield from blocks

    def _of_part(self, part: Part) -> list[Projected]:
        return [self.project(block.training()) for block in part.blocks()]

    def measures(self, block: Projected, covariance: Covariance) -> dict[str, Array]:
        residual, leverage = block.residual, np.minimum(block.leverage, 1.0)
        roots = 1.0 if block.row_weights is None else np.sqrt(block.row_weights)[:, None]
        slack, whitened = self.slack(leverage, block.positions), residual * roots
        return {
            "fitted": block.fitted,
            "residual": residual,
            "leverage": leverage,
            **influence(whitened, leverage, slack, covariance.sigma, self.spare, self.used),
            "loo_residual": self.left_out(whitened, slack, block.positions) / roots,
        }
