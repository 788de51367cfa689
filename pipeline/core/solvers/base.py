"""What solvers have in common."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pipeline.core.arrays import Array
from pipeline.core.factor import Factor
from pipeline.core.penalty import Penalty
from pipeline.core.problem import Problem
from pipeline.core.rank import Rank
from pipeline.core.routes import factorise
from pipeline.core.tiles import Rows, Tile, add
from pipeline.errors import InputError, require_one_of
from pipeline.named import Named, require_flag


@dataclass(frozen=True, kw_only=True)
class Solver(Named):
    """`precision` is that of refinement. `textbook` applies the plain formula to Φ as defined."""

    precision: str = "auto"
    textbook: bool = False

    def __post_init__(self) -> None:
        require_one_of("solver.precision", self.precision, ("auto", "double", "extended"))
        require_flag("solver.textbook", self.textbook)

    @property
    def alphas(self) -> tuple[float, ...] | Literal["auto"]:
        """The penalties to choose from: none, unless the solver has one."""
        return ()

    def factorise(self, rows: Rows) -> Factor:
        return factorise(rows)

    def accept_shape(self, factor: Factor) -> None:
        """Raise InputError if this solver cannot solve a problem of this shape."""

    def accept(self, rank: Rank) -> None:
        """Raise InputError if this solver cannot give an accurate answer."""

    def norm(self, problem: Problem, factor: Factor) -> Penalty:
        return Penalty.of_weights(problem)

    def solve_square(self, square: Factor) -> Array:
        """A first θ for a factor of full rank, for refinement to start from."""
        return np.linalg.solve(square.r, square.qty)

    def by_the_book(self, rows: Rows, penalty_root: Array | None) -> Array:
        """The weights by the plain formula: no scaling, change of basis or refinement."""
        raise NotImplementedError

    def _normal_equations(self, rows: Rows, penalty_root: Array | None) -> Array:
        gram, cross, _, _ = rows.fold(Tile.moments, add, "textbook")
        if penalty_root is not None:
            gram = gram + penalty_root.T @ penalty_root
        return self._solve_or_refuse(gram, cross)

    def _solve_or_refuse(self, matrix: Array, right: Array) -> Array:
        try:
            weights = np.linalg.solve(matrix, right)
            if np.isfinite(weights).all():
                return weights
        except np.linalg.LinAlgError:
            pass
        raise InputError(
            f"The textbook formula for solver={self.name} meets a singular matrix here. "
            "Use solver=svd, or solver.textbook=false."
        )
