"""The normal equations ΦᵀΦw = Φᵀy, by Cholesky."""

import math
from dataclasses import dataclass

from pipeline.core.arrays import Array
from pipeline.core.factor import Factor
from pipeline.core.rank import Rank
from pipeline.core.routes import factorise
from pipeline.core.solvers.base import Solver
from pipeline.core.tiles import Rows
from pipeline.errors import InputError

_WORST_CONDITION = 1e7


@dataclass(frozen=True, kw_only=True)
class Normal(Solver):
    """Cholesky with refinement. It refuses when ΦᵀΦ, of condition κ², keeps under two digits."""

    def factorise(self, rows: Rows) -> Factor:
        return factorise(rows, reflect_if_small=False)

    def accept_shape(self, factor: Factor) -> None:
        if factor.rows < factor.width:
            raise InputError(
                f"solver=normal cannot fit {factor.width:,} terms to {factor.rows:,} rows: ΦᵀΦ is "
                "singular, its condition number infinite. Use solver=svd or solver=ridge.",
                {"rows": factor.rows, "terms": factor.width},
            )

    def accept(self, rank: Rank) -> None:
        factor, condition = rank.factor, rank.factor.condition
        if self.textbook or (condition <= _WORST_CONDITION and not len(rank.dependent)):
            return
        facts: dict[str, float] = {"rows": factor.rows, "terms": factor.width, "rank": rank.rank}
        if math.isfinite(condition):
            facts["log10_condition_scaled"] = math.log10(condition)
        raise InputError(
            f"solver=normal cannot give accurate weights: the scaled condition number is "
            f"{condition:.1e} (rank {rank.rank} of {factor.width}), and the normal equations "
            "square it. Use solver=svd or solver=qr.",
            facts,
        )

    def by_the_book(self, rows: Rows, penalty_root: Array | None) -> Array:
        return self._normal_equations(rows, None)
