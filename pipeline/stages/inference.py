"""Standard errors, tests and the analysis of variance, straight from the factor."""

from itertools import groupby

import numpy as np
import polars as pl
from scipy.special import fdtrc, stdtr

from pipeline.core.arrays import Array, row_squares
from pipeline.core.covariance import Covariance
from pipeline.core.solution import Solution
from pipeline.core.system import System
from pipeline.design import Design
from pipeline.stages.misfit import Misfit
from pipeline.stages.projection import Projection

_ANOVA = dict.fromkeys(["target", "source"], pl.String) | dict.fromkeys(
    ["df", "sum_squares", "mean_square", "f", "p_value"], pl.Float64
)


def frame(columns: dict) -> pl.DataFrame:
    """A table in which whatever is undefined is null."""
    return pl.DataFrame(columns, nan_to_null=True)


def weight_table(
    design: Design, solution: Solution, covariance: Covariance, level: float
) -> pl.DataFrame:
    weights, targets = solution.weights, design.schema.targets
    scaled = covariance.errors(solution.term_whitener, _unseen_variance(design, solution))
    errors = np.where(solution.estimable[:, None], design.change.in_units(scaled), np.nan)
    reach = covariance.quantile(level) * errors
    with np.errstate(divide="ignore", invalid="ignore"):
        t = weights / np.where(errors > 0, errors, np.nan)
        columns = {
            "weight": weights,
            "std_error": errors,
            "t": t,
            "p_value": 2 * stdtr(covariance.degrees, -np.abs(t)),
            "low": weights - reach,
            "high": weights + reach,
        }
    names = {
        "target": [target for target in targets for _ in design.terms],
        "term": design.terms * len(targets),
    }
    return frame(names | {name: values.T.ravel() + 0.0 for name, values in columns.items()})


def _unseen_variance(design: Design, solution: Solution) -> Array | float:
    """A weight is the prediction for its own row of T̂."""
    unseen, change = solution.unseen, design.change
    if unseen is None:
        return 0.0
    variance = np.maximum(unseen.scale**2 - row_squares(unseen.seen), 0.0)
    variance[change.mixed] = unseen.variance(change.rows.high)
    return variance


def overall_test(
    system: System, solution: Solution, projection: Projection, misfit: Misfit, cov: Covariance
) -> dict[str, Array]:
    """F for the claim that every weight but the intercept is zero."""
    first = int(projection.tiler.design.intercept)
    tested = projection.used - first
    statistic = np.full(len(misfit.squares), np.nan)
    if cov.meat is None and tested > 1e-9:
        explained = np.maximum((misfit.spread if first else misfit.total) - misfit.squares, 0.0)
        statistic = explained / tested / np.where(cov.sigma > 0, cov.sigma**2, np.nan)
    elif cov.meat is not None and not solution.alpha:
        statistic = cov.wald(system.rank.square.qty[:, : len(statistic)], first)
    return {"f_statistic": statistic, "f_p_value": fdtrc(tested, cov.degrees, statistic)}


def anova(design: Design, system: System, solution: Solution, squares: Array) -> pl.DataFrame:
    """Each source's sum of squares, given those before it: its share of Qᵀy.

    A ridge fit is no projection, and a wide one leaves nothing to test against.
    """
    if solution.alpha or system.narrowing is not None:
        return pl.DataFrame(schema=_ANOVA)
    kept = system.rank.earliest()
    factor = system.factor.of_columns(kept)
    shares = (factor.triangular() if factor.route == "gathered" else factor).qty ** 2
    every, lines = design.sources, []
    for source, group in groupby(range(design.intercept, len(kept)), lambda at: every[kept[at]]):
        places = list(group)
        lines.append((source, len(places), shares[places].sum(axis=0)))
    spare = factor.rows - len(kept)
    sources, counts, sums = zip(*lines, ("residual", spare, squares), strict=True)
    degrees = np.array(counts, dtype=np.float64)[:, None] + np.zeros(len(squares))
    means = np.array(sums) / np.where(degrees > 0, degrees, np.nan)
    f = means / np.where(means[-1] > 0, means[-1], np.nan)
    f[-1] = np.nan
    numbers = (degrees, np.array(sums), means, f, fdtrc(degrees, spare, f))
    targets = design.schema.targets
    names = ([target for target in targets for _ in sources], sources * len(targets))
    return frame(dict(zip(_ANOVA, (*names, *(each.T.ravel() for each in numbers)), strict=True)))
