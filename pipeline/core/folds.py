"""A factor for each fold of the rows, in one pass."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pipeline.core.arrays import Array
from pipeline.core.factor import Factor
from pipeline.core.rank import Rank
from pipeline.core.routes import cholesky_if_safe
from pipeline.core.staircase import Staircase
from pipeline.core.tiles import Rows, Tile, add

_LONG = 20_000


def fold_factors(rows: Rows, whole: Rank) -> dict[int, Factor]:
    """`whole` belongs to all the folds together, and tells whether squaring may be safe."""
    is_complete = whole.rank == whole.factor.width == rows.width
    found = _by_gram(rows, whole.square) if is_complete and rows.count > _LONG else None
    return found or rows.fold(_reflected, partial(_by_fold, Factor.merge), "folds")


def _by_gram(rows: Rows, whole: Factor) -> dict[int, Factor] | None:
    """None if any fold is too ill-conditioned, as one is that lacks a level.

    The targets are the residuals of the whole fit, or the leftover would be a difference of large
    squares. Columns that needed a guide get the whole factor's inverse for one.
    """
    guide = None if whole.route == "gram" else Staircase(whole.inverse)
    fit = np.linalg.solve(whole.r, whole.qty)
    summarise = partial(_moments, fit=fit, guide=guide)
    factors = {}
    for fold, sums in rows.fold(summarise, partial(_by_fold, add), "folds").items():
        gram, cross, squares, weight, count = sums
        factor = cholesky_if_safe(Factor(gram, cross, squares, count, weight, whole.route))
        if factor is None:
            return None
        r = factor.r if guide is None else factor.r @ whole.r
        factors[fold] = replace(factor, r=r, qty=factor.qty + r @ fit)
    return factors


def _moments(tile: Tile, fit: Array, guide: Staircase | None) -> dict[int, tuple]:
    residuals = replace(tile, targets=tile.targets - tile.times(fit))
    return {fold: (*own.moments(guide), len(own)) for fold, own in _parted(residuals)}


def _reflected(tile: Tile) -> dict[int, Factor]:
    return {fold: Factor.of(own) for fold, own in _parted(tile)}


def _parted(tile: Tile) -> Iterator[tuple[int, Tile]]:
    assert tile.folds is not None
    ordered = tile[np.argsort(tile.folds.astype(np.uint8), kind="stable")]
    ends = np.cumsum(counts := np.bincount(tile.folds.astype(np.intp)))
    for fold in np.flatnonzero(counts).tolist():
        yield fold, ordered[ends[fold] - counts[fold] : ends[fold]]


def _by_fold(merge: Callable, left: dict[int, Any], right: dict[int, Any]) -> dict[int, Any]:
    return left | right | {fold: merge(left[fold], right[fold]) for fold in left if fold in right}
