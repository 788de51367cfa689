"""How well candidate fits would do on unseen rows. One pass scores all that share their columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from pipeline.core.arrays import EPS, Array, Staircase, nonzero
from pipeline.core.factor import Factor
from pipeline.core.path import Path
from pipeline.core.rank import Rank
from pipeline.core.solvers import Solver
from pipeline.core.system import System
from pipeline.core.tiles import Rows, Tile, add

CRITERIA = ("loo", "gcv", "kfold", "aic", "bic")
FULL_LEVERAGE = 1 - 1e-10
"""From here on a row alone decides its own fit, and has no leave-one-out residual."""


@dataclass(frozen=True)
class Curve:
    """One candidate's results for each α."""

    alphas: Array
    effective_df: Array
    scores: Array
    """Lower is better. Infinite where the criterion is undefined."""


def curves(
    rows: Rows, members: Sequence[tuple[System, Array]], solver: Solver, by: str
) -> list[Curve]:
    """Score systems, each given with the places of its columns among those of `rows`."""
    given = () if solver.alphas == "auto" else solver.alphas or (0.0,)
    paths = [Path.of(system, max(given, default=0.0)) for system, _ in members]
    grids = [np.array(given) if given else path.useful_alphas() for path in paths]
    sums: Sequence[Array]
    if by == "kfold":
        sums = _fold_squares(rows, members, grids, solver)
    elif paths[0].left is not None:
        (system, _), path, alphas = members[0], paths[0], grids[0]
        residuals, slack = path.dual_residuals(alphas, system.factor.qty)
        if by == "loo":
            residuals /= slack[:, :, None]
        sums = [np.nan_to_num((residuals**2).sum(axis=0), nan=np.inf)]
    else:
        probes = [
            _Probe(
                Staircase(_embed(path.directions, columns, rows)), path.amounts(a), path.gains(a)
            )
            for (_, columns), path, a in zip(members, paths, grids, strict=True)
        ]
        sums = rows.fold(partial(_squares, probes=probes, left_out=by == "loo"), add, "select")
    results = []
    for (system, _), path, alphas, squares in zip(members, paths, grids, sums, strict=True):
        freedom = path.filters(alphas).sum(axis=0)
        scores = _criterion(by, squares.reshape(len(alphas), -1), freedom, system.factor)
        results.append(Curve(alphas, freedom, scores))
    return results


def simplest_best(scores: Array, effective_df: Array) -> int:
    """The lowest score or, among those that only rounding parts from it, the simplest fit."""
    best = scores.min()
    tied = scores <= best + 1e-9 * abs(best)
    return int(np.argmin(np.where(tied, effective_df, np.inf)))


def _criterion(by: str, squares: Array, freedom: Array, factor: Factor) -> Array:
    """Several targets count by their geometric mean, so that their units do not matter."""
    rows = factor.rows
    floor = (1e3 * EPS * factor.target_norms) ** 2  # Exact fits tie, whatever their rounding.
    log_variance = np.log(np.maximum(squares, floor + 1e-300) / rows).mean(axis=1)
    mean_square = np.exp(log_variance) * (rows / factor.total_weight)
    if by in ("loo", "kfold"):
        return np.sqrt(mean_square)
    spare = rows - freedom
    if by == "gcv":
        scores = mean_square * (rows / nonzero(spare)) ** 2
    else:
        price = 2 if by == "aic" else np.log(rows)
        scores = rows * (log_variance + np.log(2 * np.pi) + 1) + price * freedom
    # The likelihood of a fit that interpolates grows without bound, and says nothing.
    return np.where(spare > (1e-6 if by == "gcv" else 0.5), scores, np.inf)


@dataclass(frozen=True)
class _Probe:
    directions: Staircase
    amounts: Array
    gains: Array


def _squares(tile: Tile, probes: list[_Probe], left_out: bool) -> tuple[Array, ...]:
    targets = tile.whiten(tile.targets)
    results = []
    for probe in probes:
        along = tile.whiten(tile.after(probe.directions))
        errors = (along @ probe.amounts).reshape(len(tile), probe.gains.shape[1], -1)
        errors -= targets[:, None, :]
        slack = 1 - np.square(along, out=along) @ probe.gains if left_out else np.ones((1, 1))
        results.append((errors, slack))
    if left_out:
        # A row that no candidate can predict, such as a level's only one, favours none of them.
        judged = reduce(np.logical_or, (s.max(axis=1) > 1 - FULL_LEVERAGE for _, s in results))
        for errors, slack in results:
            slack[~judged] = np.inf
            errors /= np.maximum(slack, 1e-100)[:, :, None]
            errors[slack <= 1 - FULL_LEVERAGE] = np.inf
    return tuple(np.einsum("iat,iat->at", errors, errors) for errors, _ in results)


def _fold_squares(
    rows: Rows, members: Sequence[tuple[System, Array]], grids: list[Array], solver: Solver
) -> list[Array]:
    """k-fold errors from one factor for each fold: the other folds' factors, merged, refit."""
    if members[0][0].narrowing is not None:
        rows = members[0][0].problem.rows
        members = [(members[0][0], np.arange(rows.width))]
    folds = rows.fold(_fold_factors, _merge_folds, "folds")
    sums = [np.zeros(len(a) * members[0][0].factor.qty.shape[1]) for a in grids]
    for fold, held in folds.items():
        others = [factor for other, factor in folds.items() if other != fold]
        if not others:
            return [total + np.inf for total in sums]
        training = reduce(Factor.merge, others)
        for total, (system, columns), alphas in zip(sums, members, grids, strict=True):
            path = Path.of(_refit(system, training.of_columns(columns), solver), alphas.max())
            fitted = held.r[:, columns] @ path.directions @ path.amounts(alphas)
            errors = fitted.reshape(len(fitted), len(alphas), -1) - held.qty[:, None, :]
            total += ((errors**2).sum(axis=0) + held.leftover).ravel()
    return sums


def _refit(system: System, factor: Factor, solver: Solver) -> System:
    penalty = system.penalty
    if penalty is not None and system.narrowing is None:
        norm = replace(solver.norm(system.problem, factor), smoothness=system.smoothness)
        penalty = norm.tile(factor)
    return System(system.problem, factor, Rank.of(factor, system.problem.noise), penalty)


def _fold_factors(tile: Tile) -> dict[int, Factor]:
    assert tile.folds is not None
    return {int(fold): Factor.of(tile[tile.folds == fold]) for fold in np.unique(tile.folds)}


def _merge_folds(left: dict[int, Factor], right: dict[int, Factor]) -> dict[int, Factor]:
    return left | right | {fold: left[fold].merge(right[fold]) for fold in left if fold in right}


def _embed(directions: Array, columns: Array, rows: Rows) -> Array:
    whole = np.zeros((rows.width, directions.shape[1]))
    whole[columns] = directions
    return whole
