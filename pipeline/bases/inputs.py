"""All that a basis may know of the data: some input columns, over the training rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipeline.core.arrays import Array, column_norms
from pipeline.errors import InputError, did_you_mean

_MOST_TARGETS = 16
"""Evenly spaced ones stand for the rest, which bounds the cost of a search."""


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
class Sample:
    """Training rows in random order, but for equal rows, which stand together."""

    features: Array
    """A category comes as its level's index."""
    targets: Array
    weights: Array

    def thinned(self, most: int) -> "Sample":
        """At most so many rows, evenly spaced so that a run of equal rows counts for its share."""
        count = min(most, len(self.weights))
        rows = np.arange(count) * len(self.weights) // count
        return Sample(self.features[rows], self.targets[rows], self.weights[rows])

    def whitening(self) -> Array:
        """A column of factors that give each row the noise of one of average weight."""
        return np.sqrt(self.weights / self.weights.mean())[:, None]

    def whitened_targets(self) -> Array:
        """Those that vary, centred and of unit norm so that their units do not matter, or zeros."""
        varied = self.targets[:, np.ptp(self.targets, axis=0) > 0]
        if not varied.size:
            return np.zeros((len(varied), 1))
        varied = varied[:, :: -(-varied.shape[1] // _MOST_TARGETS)]
        varied = (varied - self.weights @ varied / self.weights.sum()) / np.ptp(varied, axis=0)
        whitened = varied * self.whitening()
        return whitened / column_norms(whitened)


@dataclass(frozen=True)
class Inputs:
    each: tuple[Input, ...]
    rows: int
    alphas: tuple[float, float]
    """The least and the greatest α that the solver may use."""
    draw: Callable[[], Sample]
    """Rows of all the features. The first call costs a pass."""
    crossed: bool = False
    """Whether the basis is a factor of a product, and so means nothing on its own."""

    def __iter__(self) -> Iterator[Input]:
        return iter(self.each)

    def __len__(self) -> int:
        return len(self.each)

    @property
    def penalised(self) -> bool:
        """Whether a ridge penalty will keep a generous basis smooth."""
        return self.alphas[1] > 0

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self)

    @property
    def places(self) -> list[int]:
        return [column.place for column in self]

    def vector(self, statistic: str) -> Array:
        """Each input's `low`, `high`, `mean` or `sd`."""
        return np.array([getattr(column, statistic) for column in self])

    def sample(self) -> Array:
        """Training rows in random order, all of them unless there are very many."""
        return self.draw().features[:, self.places]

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
