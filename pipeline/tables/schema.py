"""The columns that a model reads, and what was learned about them from the training rows."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["number", "date", "category"]


@dataclass(frozen=True)
class Feature:
    """One input column. A date counts days since 1970-01-01 00:00 UTC."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    """A category's levels in natural order; the first is the reference."""
    fill: float | str | None = None
    """What stands in for a missing value, under `missing=impute`."""


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    targets: tuple[str, ...]
    row_weight: str | None = None

    @property
    def numbers(self) -> tuple[Feature, ...]:
        """The features in `Block.numbers`."""
        return tuple(feature for feature in self.features if feature.kind != "category")

    @property
    def categories(self) -> tuple[Feature, ...]:
        """The features in `Block.codes`."""
        return tuple(feature for feature in self.features if feature.kind == "category")
