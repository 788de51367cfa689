"""How the core meets its data: passes over cache-sized tiles of rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from pipeline.core import products
from pipeline.core.arrays import Array, column_squares
from pipeline.core.doubled import Doubled
from pipeline.core.staircase import Staircase

Summary = TypeVar("Summary")


@dataclass
class Tile:
    """n rows of [B | y], with their row weights ρ."""

    matrix: Array
    targets: Array
    weights: Array | None = None
    folds: Array | None = None
    lows: tuple[Array, Array] | None = None
    """What rounding took from the matrix and the targets, in a pass that asks for it."""

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: slice | Array) -> "Tile":
        """A slice of the rows, or those with these indexes."""
        matrix = self.dense()
        return Tile(
            matrix[rows] if isinstance(rows, slice) else matrix.T.take(rows, axis=1).T,
            self.targets[rows],
            None if self.weights is None else self.weights[rows],
            None if self.folds is None else self.folds[rows],
            None if self.lows is None else (self.lows[0][rows], self.lows[1][rows]),
        )

    @property
    def total_weight(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    def dense(self) -> Array:
        return self.matrix

    def exact(self) -> tuple[Doubled, Doubled]:
        if self.lows is None:
            return Doubled.of(self.dense()), Doubled.of(self.targets)
        return Doubled(self.dense(), self.lows[0]), Doubled(self.targets, self.lows[1])

    def weigh(self, values: Array) -> Array:
        """ρ times each row."""
        return values if self.weights is None else values * self.weights[:, None]

    def whiten(self, values: Array) -> Array:
        """√ρ times each row, which makes a weighted problem a plain one."""
        return values if self.weights is None else values * np.sqrt(self.weights)[:, None]

    def reweighted(self, factor: float) -> "Tile":
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return replace(self, weights=weights * factor)

    def times(self, coefficients: Array) -> Array:
        """Bθ."""
        return products.times(self.matrix, coefficients)

    def after(self, right: Staircase) -> Array:
        """BW."""
        return right.after(self.matrix)

    def correlate(self, values: Array) -> Array:
        """Bᵀv."""
        return products.correlate(self.matrix, values)

    def gram(self) -> Array:
        """BᵀρB."""
        return products.gram(self.whiten(self.matrix))

    def moments(self, guide: Staircase | None = None) -> tuple[Array, Array, Array, float]:
        """BᵀρB, Bᵀρy, yᵀρy and Σρ, with B·guide in place of B if there is a guide."""
        tile = self if guide is None else Tile(self.after(guide), self.targets, self.weights)
        weighted = self.weigh(self.targets)
        # The first product waits for memory. Only a narrow Gram matrix gets on with its sums.
        if self.matrix.shape[1] <= 16:
            gram, cross = tile.gram(), tile.correlate(weighted)
        else:
            cross, gram = tile.correlate(weighted), tile.gram()
        return gram, cross, column_squares(self.whiten(self.targets)), self.total_weight


def tile_rows(width: int) -> int:
    """Few enough rows to stay in cache, and enough to spread the cost of an M×M summary."""
    return min(
        max(2**10 // max(width, 1) * 128, 1024, 4 * width), 2**14, max(2**24 // max(width, 1), 1)
    )


@contextmanager
def unbuffered() -> Iterator[None]:
    """To broadcast over columns shorter than its buffer, NumPy copies them: twice the time."""
    with np.errstate():
        np.setbufsize(512)
        yield


def add(left: Any, right: Any) -> Any:
    """Merge two tuples of sums."""
    return tuple(a + b for a, b in zip(left, right, strict=True))


class Rows(Protocol):
    """The training rows of one problem, wherever they are."""

    @property
    def count(self) -> int: ...

    @property
    def width(self) -> int: ...

    def fold(
        self,
        summarise: Callable[[Tile], Summary],
        merge: Callable[[Summary, Summary], Summary],
        stage: str,
        exact: bool = False,
    ) -> Summary:
        """One pass. With `exact`, tiles carry their `lows`."""

    def sample(self) -> Tile | None:
        """Rows from all over the data, if they can be had for much less than a pass."""

    def gather(self) -> Tile:
        """All rows at once. Only problems with no more rows than terms ask."""


@dataclass(frozen=True)
class HeldRows:
    """Rows that are in memory already."""

    whole: Tile

    @property
    def count(self) -> int:
        return len(self.whole)

    @property
    def width(self) -> int:
        return self.whole.matrix.shape[1]

    def tiles(self, start: int, stop: int, step: int) -> Iterator[Tile]:
        for first in range(start, stop, step):
            tile = self.whole[first : min(first + step, stop)]
            if tile.matrix.dtype != np.float64 or min(tile.matrix.strides) != 8:
                tile.matrix = tile.matrix.astype(np.float64)
            yield tile

    def fold(
        self,
        summarise: Callable[[Tile], Summary],
        merge: Callable[[Summary, Summary], Summary],
        stage: str,
        exact: bool = False,
    ) -> Summary:
        return reduce(merge, map(summarise, self.tiles(0, self.count, tile_rows(self.width))))

    def sample(self) -> Tile | None:
        tile = self.whole[:: max(self.count // (16 * self.width), 1)]
        return replace(tile, matrix=np.array(tile.matrix, dtype=np.float64))

    def gather(self) -> Tile:
        return replace(self.whole, matrix=np.asarray(self.whole.matrix, dtype=np.float64))


def stack(tiles: list[Tile]) -> Tile:
    def joined(parts: list[Any]) -> Any:
        return parts[0] if len(parts) == 1 or parts[0] is None else np.concatenate(parts)

    return Tile(
        joined([tile.dense() for tile in tiles]),
        joined([tile.targets for tile in tiles]),
        joined([tile.weights for tile in tiles]),
        joined([tile.folds for tile in tiles]),
    )
