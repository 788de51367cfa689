"""What bases have in common: their columns, their candidates, and the search for a size."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import product
from typing import Any, Self, TypeVar

from pipeline.bases.expansion import Expansion
from pipeline.bases.indicators import Indicators
from pipeline.bases.inputs import Inputs
from pipeline.core.arrays import MAX_TERMS
from pipeline.errors import InputError
from pipeline.named import MAX_CANDIDATES, Named

BasisT = TypeVar("BasisT", bound="Basis")
Judge = Callable[[Sequence[BasisT]], BasisT]
"""Fits bases to the training rows, and returns the one that `select.by` favours."""


@dataclass(frozen=True)
class Basis(Named):
    """Immutable settings. A subclass needs only `learn`.

    `columns` are the inputs that it takes, by default all. Categories become indicators.
    """

    columns: Sequence[str] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.columns is not None:
            many = isinstance(self.columns, Iterable) and not isinstance(self.columns, str)
            names = self.columns if many else [self.columns]
            object.__setattr__(self, "columns", tuple(map(str, names)))
        require_few(map(len, self.choices().values()))

    def learn(self, inputs: Inputs) -> Expansion | Sequence[Expansion]:
        """The terms for these inputs, which are numbers or dates."""
        raise NotImplementedError

    def choices(self) -> Mapping[str, Sequence[Any]]:
        """For each setting that may be a list to choose from, its values. None stand for auto."""
        return {}

    def settle(self, inputs: Inputs, best_of: Judge[Self]) -> Self:
        """Search for the settings that are auto."""
        return self

    def candidates(self) -> list[Self]:
        """One basis for each combination of the listed values."""
        choices = {name: values for name, values in self.choices().items() if values}
        return [
            replace(self, **dict(zip(choices, values, strict=True)))
            for values in product(*choices.values())
        ]

    def settings(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def expand(self, inputs: Inputs, earlier: Sequence[Expansion] = ()) -> list[Expansion]:
        """The terms of its own columns, to follow the `earlier` ones in a model."""
        own = inputs.named(self.columns)
        learned = self.learn(own.numbers()) if own.numbers() else []
        parts = [learned] if isinstance(learned, Expansion) else list(learned)
        parts += [Indicators((each.name,), each.levels) for each in own if each.kind == "category"]
        return self.arranged(parts, inputs)

    def arranged(self, parts: list[Expansion], inputs: Inputs) -> list[Expansion]:
        places = {column.name: column.place for column in inputs}
        return sorted(parts, key=lambda part: places[part.columns[0]])


def grow(steps: Iterable[BasisT], best_of: Judge[BasisT], patience: int) -> BasisT:
    """Try ever larger bases, until `patience` in a row bring no gain."""
    best, *larger = steps
    misses = 0
    for basis in larger:
        best = best_of([best, basis])
        misses = 0 if best == basis else misses + 1
        if misses == patience:
            break
    return best


def require_few(counts: Iterable[int]) -> None:
    total = math.prod(max(count, 1) for count in counts)
    if total > MAX_CANDIDATES:
        raise InputError(
            f"The lists in the basis combine into {total:,} candidates, each a fit of its own. "
            f"The limit is {MAX_CANDIDATES}."
        )


def require_room(terms: int, cause: str) -> None:
    if terms > MAX_TERMS:
        count = f"{terms:,}" if terms < 1e12 else f"about 1e{len(str(terms)) - 1}"
        gigabytes = min(terms, 10**100) ** 2 * 8 / 1e9
        raise InputError(
            f"{cause} makes {count} terms, and a matrix of them would take {gigabytes:.3g} GB. "
            f"The limit is {MAX_TERMS:,} terms. Ask for fewer, or use fewer features."
        )
