"""How well candidate fits would do on unseen rows. One pass scores all that share their columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from pipeline.core.arrays import EPS, Array, nonzero
from pipeline.core.factor import Factor
from pipeline.core.folds import fold_factors
from pipeline.core.path import Path
from pipeline.core.rank import Rank
from pipeline.core.solvers import Solver
from pipeline.core.staircase import Staircase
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
    paths, grids = zip(*(_path_and_alphas(system, solver) for system, _ in members), strict=True)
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


def _path_and_alphas(system: System, solver: Solver) -> tuple[Path, Array]:
    if solver.alphas != "auto":
        given = np.array(solver.alphas or [0.0])
        return Path.of(system, given.max()), given
    if system.smoothness:  # The likeliest penalty is in place, and α only adjusts it.
        return Path.near_one(system), np.logspace(-2, 4, 49)
    path = Path.of(system)
    return path, path.useful_alphas()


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
    """Σρe² by α and target, a few rows at a time: each row has an error for every pair of them."""
    targets = tile.whiten(tile.targets)
    images = [tile.whiten(tile.after(probe.directions)) for probe in probes]
    step = max(2**16 // max(probe.amounts.shape[1] for probe in probes), 32)
    totals = [np.zeros((probe.gains.shape[1], targets.shape[1])) for probe in probes]
    for rows in (slice(start, start + step) for start in range(0, len(tile), step)):
        some = [along[rows] for along in images]
        inflations = _inflations(some, probes) if left_out else [None] * len(probes)
        for total, along, probe, inflation in zip(totals, some, probes, inflations, strict=True):
            errors = (probe.amounts.T @ along.T).reshape(*total.shape, -1)
            errors -= targets[rows].T
            if inflation is not None:
                with np.errstate(invalid="ignore"):
                    errors *= inflation[:, None, :]
            total += np.nan_to_num(np.vecdot(errors, errors), nan=np.inf, posinf=np.inf)
    return tuple(totals)


def _inflations(images: list[Array], probes: list[_Probe]) -> list[Array]:
    """1/(1 − h) by α and row, for each candidate."""
    slacks = [1 - p.gains.T @ np.square(along.T) for along, p in zip(images, probes, strict=True)]
    least = 1 - FULL_LEVERAGE
    if min(slack.min() for slack in slacks) > least:
        return [1 / slack for slack in slacks]
    # A row that no candidate can predict, such as a level's only one, favours none of them.
    judged = reduce(np.logical_or, (slack.max(axis=0) > least for slack in slacks))
    inflations = (np.where(s > least, 1 / np.maximum(s, least), np.inf) for s in slacks)
    return [np.where(judged, inflation, 0.0) for inflation in inflations]


def _fold_squares(
    rows: Rows, members: Sequence[tuple[System, Array]], grids: Sequence[Array], solver: Solver
) -> list[Array]:
    """k-fold errors from one factor for each fold: the other folds' factors, merged, refit."""
    if members[0][0].narrowing is not None:
        rows = members[0][0].problem.rows
        members = [(members[0][0], np.arange(rows.width))]
    folds = fold_factors(rows, members[0][0].rank)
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


def _embed(directions: Array, columns: Array, rows: Rows) -> Array:
    whole = np.zeros((rows.width, directions.shape[1]))
    whole[columns] = directions
    return whole
