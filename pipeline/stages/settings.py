"""The settings of selection and of inference."""

from dataclasses import dataclass
from numbers import Integral, Real

from pipeline.core.covariance import ERRORS
from pipeline.core.scoring import CRITERIA
from pipeline.errors import InputError, require_one_of

MAX_FOLDS = 100


@dataclass(frozen=True)
class Select:
    """How candidates are scored: `loo`, `gcv`, `kfold`, `aic` or `bic`."""

    by: str = "loo"
    folds: int = 5

    def __post_init__(self) -> None:
        require_one_of("select.by", self.by, CRITERIA)
        if not (isinstance(self.folds, Integral) and 2 <= self.folds <= MAX_FOLDS):
            raise InputError(
                f"select.folds must be a whole number from 2 to {MAX_FOLDS}, not {self.folds!r}. "
                "For a fold of each row, set select.by=loo."
            )


@dataclass(frozen=True)
class Inference:
    errors: str = "classical"
    cluster: str | None = None
    level: float = 0.95

    def __post_init__(self) -> None:
        require_one_of("inference.errors", self.errors, ERRORS)
        require_level(self.level)
        if self.errors == "cluster" and self.cluster is None:
            raise InputError("inference.errors=cluster needs a column: set inference.cluster=NAME.")
        if self.errors != "cluster" and self.cluster is not None:
            raise InputError(
                f"inference.cluster is set, but inference.errors={self.errors} uses no clusters. "
                "Set inference.errors=cluster."
            )


def require_level(level: object) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(
            f"An interval's level (inference.level) lies between 0 and 1, as 0.95, not {level!r}."
        )
