"""Ridge: minimise ‖y − Φw‖² + αwᵀDw. The intercept is never penalised."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pipeline.core.arrays import Array
from pipeline.core.factor import Factor
from pipeline.core.penalty import Penalty
from pipeline.core.problem import Problem
from pipeline.core.solvers.base import Solver
from pipeline.core.tiles import Rows
from pipeline.named import numbers_to_try, require_flag


@dataclass(frozen=True)
class Ridge(Solver):
    """`alpha` is a number, a list to choose from, or "auto".

    With `standardize`, each term is penalised by its variance, and splines and RBFs by their
    roughness. Without it D = I on the reported weights, as in scikit-learn's `Ridge`.
    """

    alpha: float | Sequence[float] | str = "auto"
    standardize: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_flag("solver.standardize", self.standardize)
        _ = self.alphas

    @property
    def alphas(self) -> tuple[float, ...] | Literal["auto"]:
        return numbers_to_try("solver.alpha", self.alpha, least=0, most_candidates=1000) or "auto"

    def norm(self, problem: Problem, factor: Factor) -> Penalty:
        if self.standardize and self.alphas != (0,):
            return Penalty.standardized(problem, factor)
        return Penalty.of_weights(problem)

    def by_the_book(self, rows: Rows, penalty_root: Array | None) -> Array:
        return self._normal_equations(rows, penalty_root)
