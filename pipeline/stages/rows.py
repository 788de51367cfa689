"""A design over the training rows, in the form that the core asks for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np

from pipeline import progress
from pipeline.core.arrays import Array
from pipeline.core.doubled import two_sum
from pipeline.core.indexed import IndexedTile
from pipeline.core.tiles import Summary, Tile, tile_rows
from pipeline.design import Design
from pipeline.stages.training import Training
from pipeline.tables import hashing
from pipeline.tables.block import Block

_STAGES = {"factor": "Factoring", "refine": "Refining", "select": "Scoring", "folds": "Scoring"}


@dataclass(frozen=True)
class Tiler:
    """Cuts blocks into tiles of [B | y − offset]. This is all that travels to a worker."""

    design: Design
    offset: Array
    folds: int = 0
    seed: int = 0

    def tiles(self, block: Block, exact: bool = False) -> Iterator[tuple[slice, Tile]]:
        step = tile_rows(self.design.width) if exact else self._light_rows
        folds = self._folds(block) if self.folds else None
        for start in range(0, len(block), step):
            progress.checkpoint()
            rows = slice(start, start + step)
            yield rows, self._tile(block, rows, folds, exact)

    def whole(self, block: Block) -> Tile:
        tile = self._tile(block, slice(None), self._folds(block) if self.folds else None, False)
        return tile[:]

    @property
    def _light_rows(self) -> int:
        """Threads queue for the GIL between steps, so rows that cost little need longer tiles."""
        design, indexed = self.design, self.design.indexed
        dense = indexed.others.width if indexed else design.width
        longer = 3 if dense <= 128 else 2 if dense <= 256 else 0
        return max(tile_rows(design.width), min(longer * tile_rows(dense), 2**15))

    def _tile(self, block: Block, rows: slice, folds: Array | None, exact: bool) -> Tile:
        assert block.targets is not None
        numbers, codes, targets = block.numbers[rows], block.codes[rows], block.targets[rows]
        weights = None if block.row_weights is None else block.row_weights[rows]
        folds = None if folds is None else folds[rows]
        if exact:
            whole, centred = self.design.exact(numbers, codes), two_sum(targets, -self.offset)
            return Tile(whole.high, centred.high, weights, folds, (whole.low, centred.low))
        targets, indexed = targets - self.offset, self.design.indexed
        if indexed is None:
            return Tile(self.design.matrix(numbers, codes), targets, weights, folds)
        matrix = indexed.others.matrix(numbers, codes)
        index = codes[:, indexed.place].astype(np.intp) + indexed.shift
        return IndexedTile(matrix, targets, weights, folds, index=index, layout=indexed.layout)

    def _folds(self, block: Block) -> Array:
        """A group stays together. Otherwise each run of k rows has one row in each fold."""
        count = np.uint64(self.folds)
        if block.groups is not None:
            return hashing.mixed(block.groups, self.seed, "folds") % count
        positions = block.positions.astype(np.uint64)
        return (positions + hashing.mixed(positions // count, self.seed, "folds") % count) % count


@dataclass(frozen=True)
class DesignRows:
    tiler: Tiler
    training: Training

    @property
    def count(self) -> int:
        return self.training.rows

    @property
    def width(self) -> int:
        return self.tiler.design.width

    def fold(
        self,
        summarise: Callable[[Tile], Summary],
        merge: Callable[[Summary, Summary], Summary],
        stage: str,
        exact: bool = False,
    ) -> Summary:
        tiler = self.tiler if stage == "folds" else replace(self.tiler, folds=0)
        work = partial(_fold_block, tiler, summarise, merge, exact)
        return self.training.reduce(work, merge, _STAGES.get(stage, stage.capitalize()))

    def sample(self) -> Tile | None:
        block = self.training.glimpse(max(16 * self.width, 2000))
        return None if block is None else self.tiler.whole(block)

    def gather(self) -> Tile:
        return self._gathered

    @cached_property
    def _gathered(self) -> Tile:
        return self.tiler.whole(self.training.everything())

    def plain(self) -> "DesignRows":
        """Φ and y as they are defined."""
        design, offset = self.tiler.design.plain(), np.zeros_like(self.tiler.offset)
        return replace(self, tiler=replace(self.tiler, design=design, offset=offset))


def _fold_block(
    tiler: Tiler,
    summarise: Callable[[Tile], Summary],
    merge: Callable[[Summary, Summary], Summary],
    exact: bool,
    block: Block,
) -> Summary:
    return reduce(merge, (summarise(tile) for _, tile in tiler.tiles(block, exact)))
