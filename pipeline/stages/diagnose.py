"""The last pass: residuals, leverage, robust errors and the projection checks, all at once."""

from dataclasses import dataclass, fields, replace
from functools import partial
from operator import add
from typing import Any

import numpy as np

from pipeline.core.arrays import Array, column_squares, row_squares
from pipeline.core.covariance import ClusterSums, Sandwich
from pipeline.core.doubled import Doubled
from pipeline.errors import InputError
from pipeline.stages.misfit import Misfit
from pipeline.stages.projection import Projected, Projection
from pipeline.stages.training import Training, by_position, joined, merge_present
from pipeline.tables.block import UNSEEN, Block

SHOWN_ROWS = 2_000
INFLUENTIAL_ROWS = 10
_PROBES = 2


@dataclass(frozen=True)
class Standouts:
    """The rows that are among the most influential for some target."""

    block: Block
    pull: Array
    """Cook's distance up to a constant, and infinite at leverage 1."""

    @staticmethod
    def of(block: Block, pull: Array) -> "Standouts":
        if len(pull) <= INFLUENTIAL_ROWS:
            return Standouts(block, pull)
        kept = np.zeros(len(pull), dtype=bool)
        kept[np.argpartition(pull, -INFLUENTIAL_ROWS, axis=0)[-INFLUENTIAL_ROWS:]] = True
        return Standouts(block[kept], pull[kept])

    def __add__(self, other: "Standouts") -> "Standouts":
        return Standouts.of(joined([self.block, other.block]), np.vstack([self.pull, other.pull]))


@dataclass(frozen=True)
class Largest:
    value: float

    def __add__(self, other: "Largest") -> "Largest":
        return Largest(max(self.value, other.value))


@dataclass(frozen=True)
class Findings:
    """Everything here merges by addition. None is a sum over no rows."""

    training: Any = None
    held_out: Misfit | None = None
    unseen_levels: int = 0
    """Held-out rows that have a level which no training row has, and are not scored."""
    gradient: Any = None
    """Bᵀρe, summed in double-double."""
    echoes: Any = None
    """BᵀρB·W·probes."""
    left_out_squares: Any = None
    full_leverage: int = 0
    leverage: Any = None
    log_weights: float = 0.0
    robust: Sandwich | ClusterSums | None = None
    standouts: Any = None
    shown: Any = None
    kept: list[Projected] | None = None

    def __add__(self, other: "Findings") -> "Findings":
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return Findings(*(merge_present(add, *pair) for pair in pairs))


@dataclass(frozen=True)
class _Request:
    errors: str
    shown_share: float
    keep_rows: bool


def probes(rank: int) -> Array:
    """Fixed directions in the range of Φ, with no pattern that the data could share."""
    return np.sin(np.outer(np.arange(1.0, rank + 1) ** 2, np.arange(1.0, _PROBES + 1)))


def diagnose(
    training: Training, projection: Projection, errors: str, squares: Array | None, keep_rows: bool
) -> Findings:
    """`squares` is ‖e‖² if double-double has found it better than this pass can.

    `keep_rows` spares `Fit.rows` a pass, at a cost that suits only data that is in memory.
    """
    share = SHOWN_ROWS / training.rows
    request = _Request(errors, share if share >= 1 else 0.9 * share, keep_rows)
    work = partial(_examine, projection, request)
    found = training.reduce(work, add, "Diagnosing", held_out=True)
    misfit = found.training
    if ((misfit.absolute > 0) & (misfit.total < 1e-280)).any():
        raise InputError(
            "The targets or row weights are too small to square. Rescale them to above 1e-140."
        )
    if squares is None:
        return found
    return replace(found, training=replace(misfit, squares=squares))


def _examine(projection: Projection, request: _Request, block: Block) -> Findings:
    found, fitted = Findings(), block.training()
    if len(fitted):
        found += _examine_training(projection, request, fitted)
    if block.held_out is not None and block.held_out.any():
        found += _examine_held_out(projection, block[block.held_out])
    return found


def _examine_training(projection: Projection, request: _Request, block: Block) -> Findings:
    assert block.targets is not None
    whitener, targets = projection.whitener.matrix, block.targets.shape[1]
    # One product gives −Bθ and the probes' images, and one more takes both back through Bᵀρ.
    forward = np.hstack([-projection.coefficients, whitener @ probes(whitener.shape[1])])
    residual, leverage = np.empty(block.targets.shape, order="F"), np.empty(len(block))
    back, robust = Doubled.of(np.zeros(forward.shape)), None
    for rows, tile in projection.tiler.tiles(block):
        images = tile.times(forward)
        images[:, :targets] += tile.targets
        residual[rows] = images[:, :targets]
        back += tile.correlate(tile.weigh(images))
        if request.errors == "classical":
            leverage[rows] = projection.leverage(tile)
            continue
        along, whitened = projection.along(tile), tile.whiten(residual[rows])
        leverage[rows] = row_squares(along)
        sums: Any
        if block.clusters is not None:
            sums = ClusterSums.of(block.clusters[rows], along, whitened)
        else:
            slack = projection.slack(leverage[rows], block.positions[rows])
            sums = Sandwich.of(request.errors, along, whitened, slack)
        robust = sums if robust is None else robust + sums

    weights = block.row_weights
    whitened = residual if weights is None else residual * np.sqrt(weights)[:, None]
    slack = projection.slack(leverage, block.positions)
    left_out = projection.left_out(whitened, slack, block.positions)
    pull = np.nan_to_num(left_out**2 * leverage[:, None], nan=np.inf, copy=False)
    return Findings(
        training=Misfit.of(block.targets, residual, weights),
        gradient=back[:, :targets],
        echoes=back.high[:, targets:],
        left_out_squares=column_squares(left_out),
        full_leverage=int(np.isnan(slack).sum()),
        leverage=Largest(min(float(leverage.max()), 1.0)),
        log_weights=0.0 if weights is None else float(np.log(weights).sum()),
        robust=robust,
        standouts=Standouts.of(block, pull),
        shown=[block[by_position(block, 0) < request.shown_share]],
        kept=[Projected.of(block, residual, leverage)] if request.keep_rows else None,
    )


def _examine_held_out(projection: Projection, block: Block) -> Findings:
    known = block[(block.codes != UNSEEN).all(axis=1)]
    assert known.targets is not None
    residual = np.empty(known.targets.shape)
    for rows, tile in projection.tiler.tiles(known):
        residual[rows] = tile.targets - tile.times(projection.coefficients)
    misfit = Misfit.of(known.targets, residual, known.row_weights)
    return Findings(held_out=misfit, unseen_levels=len(block) - len(known))
