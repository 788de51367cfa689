"""A problem made ready to solve: factored, with its rank and, for ridge, its penalty."""

from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.core.arrays import MAX_TERMS, Array
from pipeline.core.factor import Factor
from pipeline.core.penalty import Penalty
from pipeline.core.problem import Problem
from pipeline.core.rank import Rank
from pipeline.core.solvers import Solver
from pipeline.core.tiles import Tile
from pipeline.core.wide import Narrowing
from pipeline.errors import InputError

_LISTED_DEPENDENCIES = 32


@dataclass(frozen=True)
class System:
    problem: Problem
    factor: Factor
    rank: Rank
    penalty: Tile | None
    """The rows L, whose weights are still to be multiplied by α."""
    smoothness: dict[str, float] = field(default_factory=dict)
    """Each penalised group's multiple of α, where these were estimated."""
    narrowing: Narrowing | None = None
    """If set, the fields above describe the smaller problem that stands in for a wide one."""

    @staticmethod
    def of(problem: Problem, solver: Solver, factor: Factor | None = None) -> "System":
        factor = solver.factorise(problem.rows) if factor is None else factor
        solver.accept_shape(factor)
        norm = solver.norm(problem, factor) if factor.route == "gathered" else None
        plain = solver.textbook or (solver.precision == "extended" and factor.width <= MAX_TERMS)
        if norm and factor.width > factor.rows + _LISTED_DEPENDENCIES and not plain:
            diagonal = norm.diagonal()
            narrowing = None if diagonal is None else Narrowing.of(problem, factor, diagonal)
            if narrowing is not None:
                small = narrowing.problem
                factor = Factor.gathered(small.rows.gather())
                penalty = Penalty.of_weights(small).tile(factor) if solver.alphas else None
                return System(small, factor, Rank.of(factor), penalty, narrowing=narrowing)
        if factor.width > MAX_TERMS:
            raise InputError(
                f"{factor.width:,} terms need matrices of {factor.width**2 * 8 / 1e9:,.1f} GB. The "
                f"limit is {MAX_TERMS:,} terms, unless they are linear and outnumber the rows."
            )
        rank = Rank.of(factor, problem.noise)
        solver.accept(rank)
        if not solver.alphas:
            return System(problem, factor, rank, None)
        norm = norm or solver.norm(problem, factor)
        if solver.alphas == "auto":
            norm = norm.balanced(factor)
        return System(problem, factor, rank, norm.tile(factor), norm.smoothness)

    @property
    def whole(self) -> tuple[Problem, Factor]:
        """The problem as it was posed and its factor, whether or not it was narrowed."""
        if self.narrowing is None:
            return self.problem, self.factor
        return self.narrowing.wide, self.narrowing.wide_factor

    def pull(self, coefficients: Array, alpha: float) -> Array:
        """αLᵀLθ, which Bᵀρe equals at the solution."""
        if self.penalty is None or not alpha:
            return np.zeros_like(coefficients)
        if self.narrowing is not None:
            diagonal = np.pad(self.narrowing.diagonal, (int(self.problem.intercept), 0))[:, None]
            return alpha * diagonal * (diagonal * coefficients)
        return alpha * self.penalty.correlate(self.penalty.weigh(self.penalty.times(coefficients)))

    def penalised(self, alpha: float) -> Rank:
        """The rank of the data with the rows √α·L below it."""
        assert self.penalty is not None
        rows = replace(Factor.gathered(self.penalty.reweighted(alpha)), rows=0, total_weight=0.0)
        return Rank.of(self.factor.merge(rows), self.problem.noise)
