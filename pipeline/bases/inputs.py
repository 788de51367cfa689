"""All that a basis may know of the data: some input columns, over the training rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipeline.core.arrays import Array
from pipeline.errors import InputError, did_you_mean


@dataclass(frozen=True)
class Input:
    name: str
    kind: str
    """`number`, `date` (days since 1970) or `category`."""
    place: int
    """Among all the features."""
    levels: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    mean: float = 0.0
    sd: float = 0.0


@dataclass(frozen=True)
class Inputs:
    each: tuple[Input, ...]
    rows: int
    penalised: bool
    """Whether a ridge penalty will keep a generous basis smooth."""
    draw: Callable[[], Array]
    """Rows of all the features. The first call costs a pass."""

    def __iter__(self) -> Iterator[Input]:
        return iter(self.each)

    def __len__(self) -> int:
        return len(self.each)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self)

    def vector(self, statistic: str) -> Array:
        """Each input's `low`, `high`, `mean` or `sd`."""
        return np.array([getattr(column, statistic) for column in self])

    def sample(self) -> Array:
        """Training rows in random order, all of them unless there are very many."""
        return self.draw()[:, [column.place for column in self]]

    def only(self, columns: Iterable[Input]) -> Self:
        return replace(self, each=tuple(columns))

    def numbers(self) -> Self:
        return self.only(column for column in self if column.kind != "category")

    def named(self, names: Sequence[str] | None) -> Self:
        if names is None:
            return self
        known = {column.name.casefold(): column for column in self}
        known |= {column.name: column for column in self}
        found = {}
        for name in names:
            column = known.get(name) or known.get(name.strip().casefold())
            if column is None:
                raise InputError(
                    f"The basis names the column {name!r}, which is not a feature."
                    + (did_you_mean(name, self.names) or " Add it to dataset.features.")
                )
            found[column.name] = column
        return self.only(found.values())
