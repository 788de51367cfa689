"""A category, as a column of 0 and 1 for each level but the first."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipeline.bases.expansion import Expansion
from pipeline.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Indicators(Expansion):
    levels: tuple[str, ...]
    first: int = 1
    """The first level that has a column."""

    size_field = "first"

    def terms(self) -> list[str]:
        return [f"{self.columns[0]}[{level}]" for level in self.levels[self.first :]]

    def fill(self, x: Array, out: Array) -> None:
        places = x[:, 0].astype(np.intp) - self.first
        (rows,) = np.nonzero(places >= 0)
        out[:] = 0
        out[rows, places[rows]] = 1

    @property
    def label(self) -> str:
        return self.columns[0]

    @property
    def rounding(self) -> float:
        return 0.0

    def completed(self) -> Self:
        return replace(self, first=0)
