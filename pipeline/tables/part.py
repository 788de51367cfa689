"""The unit of work of a pass: some rows that a worker can read for itself."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import polars as pl

from pipeline.tables.block import Block
from pipeline.tables.pieces import Piece, rows_per_part, spans
from pipeline.tables.reader import Draft, Reader

_MOST_PIECES = 100


class Part(Protocol):
    @property
    def rows(self) -> int:
        """How many rows it reads, counting those that it then drops."""

    def blocks(self) -> Iterator[Block]: ...


@dataclass(frozen=True)
class Span:
    """Consecutive pieces, the first row of which is at position `first`."""

    pieces: Sequence[Piece]
    first: int
    rows: int
    reader: Reader

    def blocks(self) -> Iterator[Block]:
        for span in self.divided():
            typed, kept = span.read()
            block = self.reader.finished(span.draft(typed), self.place)
            if len(block):
                yield block if kept is None else replace(block, frame=kept)

    def divided(self) -> Iterator["Span"]:
        """A piece that has to be read whole may hold rows for several blocks."""
        cuts = list(spans(self.rows, len(self.reader.needed)))
        if len(cuts) == 1:
            yield self
            return
        (piece,) = self.pieces
        held = piece.read(self.reader.needed)
        for start, rows in cuts:
            yield Span([held.slice(start, rows)], self.first + start, rows, self.reader)

    def read(self) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """The typed columns, and the columns kept as they were."""
        reader = self.reader
        held = [piece.read(reader.needed) for piece in self.pieces]
        kept = _stacked([each.frame for each in held]) if reader.kept_columns else None
        return _stacked([reader.typed(each) for each in held]), kept

    def draft(self, typed: pl.DataFrame) -> Draft:
        return self.reader.draft(typed, self.first, self.place)

    def place(self, position: int) -> str:
        row = position - self.first
        for piece in self.pieces:
            if row < piece.rows:
                return piece.places(row)
            row -= piece.rows
        raise IndexError(position)


def gather(pieces: Sequence[Piece], reader: Reader) -> list[Span]:
    """Group small pieces, so that a thousand tiny files are not a thousand tasks."""
    most = rows_per_part(len(reader.needed))
    gathered: list[Span] = []
    group: list[Piece] = []
    first = rows = 0
    for piece in filter(lambda piece: piece.rows, pieces):
        if group and (rows + piece.rows > most or len(group) == _MOST_PIECES):
            gathered.append(Span(group, first, rows, reader))
            group, first, rows = [], first + rows, 0
        group.append(piece)
        rows += piece.rows
    return [*gathered, Span(group, first, rows, reader)] if group else gathered


def place_among(parts: Sequence[Span], position: int) -> str:
    return parts[bisect_right(parts, position, key=lambda span: span.first) - 1].place(position)


def _stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return frames[0] if len(frames) == 1 else pl.concat(frames, how="vertical_relaxed")
