"""Φ = QR, then Rw = Qᵀy."""

from dataclasses import dataclass

from pipeline.core.arrays import Array
from pipeline.core.routes import reflect
from pipeline.core.solvers.base import Solver
from pipeline.core.tiles import Rows


@dataclass(frozen=True, kw_only=True)
class Qr(Solver):
    """Back substitution in R. It solves tall, wide and rank-deficient problems."""

    def by_the_book(self, rows: Rows, penalty_root: Array | None) -> Array:
        factor = reflect(rows)
        return self._solve_or_refuse(factor.r, factor.qty)
