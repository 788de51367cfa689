"""A least-squares problem: its rows, and what the basis knows about its columns."""

from dataclasses import dataclass

from pipeline.core.arrays import Array
from pipeline.core.change import Change
from pipeline.core.tiles import Rows


@dataclass(frozen=True)
class Roughness:
    """A basis's own penalty ‖root·θ‖², on the columns from `start` on."""

    label: str
    start: int
    root: Array

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + self.root.shape[1])


@dataclass(frozen=True)
class Problem:
    rows: Rows
    change: Change
    intercept: bool = False
    """Whether the first column is the constant, which no norm or penalty counts."""
    offset: Array | float = 0.0
    """What was subtracted from each target, and is added back to the intercept."""
    noise: Array | float = 0.0
    """How far the rounding of the inputs may have moved the entries of each column."""
    rounding: float = 0.0
    """The relative error of entries that double-double cannot compute better, as of exp or sin."""
    roughness: tuple[Roughness, ...] = ()
    plain_rows: Rows | None = None
    """Φ and y just as defined, for the textbook formulas, if they differ from `rows`."""
    inference: bool = False
    """Whether standard errors and leverage are wanted as well as weights."""
