"""The rows that a fit learns from: passes over them, and a sample of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any, TypeVar

import numpy as np

from pipeline.core.arrays import MAX_WIDE_CELLS, Array, nonzero
from pipeline.core.tiles import unbuffered
from pipeline.engines.base import Engine
from pipeline.engines.local import Local
from pipeline.stages.load import Table
from pipeline.tables import hashing
from pipeline.tables.block import Block
from pipeline.tables.part import Part
from pipeline.tables.profile import Profile

SAMPLE_ROWS = 25_000
_HELD_CELLS = 4_000_000
"""Data up to this size is read once and kept, for every pass and every candidate."""

Summary = TypeVar("Summary")
Run = TypeVar("Run")


@dataclass
class Training:
    parts: Sequence[Part]
    engine: Engine
    profile: Profile
    seed: int
    drawn: Block | None = None

    @staticmethod
    def of(table: Table, engine: Engine, seed: int) -> "Training":
        parts: Sequence[Part] = table.parts
        width = len(table.schema.features) + len(table.schema.targets) + 1
        rows = sum(part.rows for part in parts)
        most_cells = MAX_WIDE_CELLS if rows <= width else _HELD_CELLS  # Wide data is held anyway.
        if isinstance(engine, Local) and rows * width <= most_cells:
            parts = [_Held(block) for held in engine.map(_read, parts, "Reading") for block in held]
        return Training(parts, engine, table.profile, seed)

    @property
    def rows(self) -> int:
        return self.profile.rows

    def reduce(
        self,
        summarise: Callable[[Block], Summary | None],
        merge: Callable[[Summary, Summary], Summary],
        stage: str,
        held_out: bool = False,
    ) -> Summary:
        """One pass. `summarise` never gets an empty block, and held-out rows only if asked."""
        either = partial(merge_present, merge)
        work = partial(_summarise_part, summarise=summarise, merge=either, held_out=held_out)
        return self.engine.reduce(work, either, self.parts, stage)

    def everything(self) -> Block:
        return joined(self.reduce(_listed, add, "Gathering"))

    def sample(self) -> Block:
        """About SAMPLE_ROWS rows in random order, or all if there are no more.

        Rows are picked and ordered by a hash of their content that ignores units and origins, so
        a shuffled or rescaled file gives the same knots and centres.
        """
        if self.drawn is None:
            share = SAMPLE_ROWS / self.rows
            block = self._draw(partial(_by_content, profile=self.profile, seed=self.seed), share)
            if block is None:
                block = self._draw(partial(by_position, seed=self.seed), share)
            self.drawn = block
        assert self.drawn is not None
        return self.drawn

    def glimpse(self, rows: int) -> Block | None:
        """Some rows for much less than a pass, unless the data's order makes them untypical."""
        if self.drawn is not None:
            return self.drawn[:rows]
        middle = len(self.parts) // 2
        (found,) = self.engine.map(partial(_thinned, rows), [self.parts[middle]], "Sampling")
        if not found or len(block := joined(found)) < rows // 4:
            return None
        sd = nonzero(self.profile.sd)
        spread = np.mean(((block.numbers - self.profile.mean) / sd) ** 2, axis=0)
        drift = np.abs(block.numbers.mean(axis=0) - self.profile.mean) / sd
        return block if (drift < 0.2).all() and (abs(spread - 1) < 0.5).all() else None

    def on_sample(self) -> "Training":
        """A stand-in for searches that would take too many passes over all rows."""
        if self.rows <= SAMPLE_ROWS:
            return self
        block = self.sample()
        profile = replace(self.profile, rows=len(block))
        return Training([_Held(block)], Local(), profile, self.seed, block)

    def _draw(self, lots: Callable[[Block], Array], share: float) -> Block | None:
        """None if equal rows, which share a lot, are so common that the sample is skewed."""
        block = joined(self.reduce(partial(_winners, lots, share), add, "Sampling"))
        drawn = lots(block)
        if share < 1 and len(np.unique(drawn)) < max(len(block), SAMPLE_ROWS) / 4:
            return None
        return block[np.argsort(drawn, kind="stable")]


def by_position(block: Block, seed: int) -> Array:
    return hashing.fraction(hashing.mixed(block.positions, seed, "sample"))


def _by_content(block: Block, profile: Profile, seed: int) -> Array:
    assert block.targets is not None
    steps = (block.numbers - profile.low) / nonzero(profile.high - profile.low) * 2.0**24 + 0.37
    columns = [*steps.astype(np.int64).T, *block.codes.T, *block.targets.view(np.int64).T]
    bits = np.zeros(len(block), dtype=np.uint64)
    for column in columns:
        bits *= np.uint64(0xD1342543DE82EF95)
        bits += column.astype(np.uint64)
        bits ^= bits >> np.uint64(29)
    return hashing.fraction(hashing.mixed(bits, seed, "content"))


def _winners(lots: Callable[[Block], Array], share: float, block: Block) -> list[Block]:
    return [block[lots(block) < share][:SAMPLE_ROWS]] if share < 1 else [block]


@dataclass(frozen=True)
class _Held:
    block: Block

    @property
    def rows(self) -> int:
        return len(self.block)

    def blocks(self) -> Iterator[Block]:
        yield self.block


def _read(part: Part) -> list[Block]:
    return list(part.blocks())


def _thinned(rows: int, part: Part) -> list[Block]:
    return [block.training()[:: max(part.rows // rows, 1)] for block in part.blocks()]


def _listed(block: Block) -> list[Block]:
    return [block]


@unbuffered()
def _summarise_part(part: Part, summarise: Callable, merge: Callable, held_out: bool) -> Any:
    total = None
    for block in part.blocks():
        rows = block if held_out else block.training()
        total = merge(total, summarise(rows) if len(rows) else None)
    return total


def merge_present(merge: Callable, left: Any, right: Any) -> Any:
    """None stands for a summary of no rows."""
    return right if left is None else left if right is None else merge(left, right)


def joined(runs: Sequence[Run]) -> Run:
    """Records of arrays with an entry for each row, such as blocks, end to end."""
    if len(runs) == 1:
        return runs[0]
    columns = zip(*(vars(run).values() for run in runs), strict=True)
    return type(runs[0])(*(None if each[0] is None else np.concatenate(each) for each in columns))
