"""Runs of rows as their source holds them, each small enough to read at once."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from uuid import uuid4

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from pipeline.tables.files import File, require_scratch

CELLS_PER_PART = 3_000_000
MOST_ROWS = 131_072
# Each column costs a few microseconds for each part, which would swamp a very wide table.
_LEAST_ROWS = 1024


def rows_per_part(width: int) -> int:
    return min(max(CELLS_PER_PART // max(width, 1), _LEAST_ROWS), MOST_ROWS)


def spans(rows: int, width: int) -> Iterator[tuple[int, int]]:
    """The start and length of each of the fewest even runs that fit in a part."""
    count = max(-(-rows // rows_per_part(width)), 1)
    for index in range(count):
        start = rows * index // count
        yield start, rows * (index + 1) // count - start


@dataclass(frozen=True)
class Places:
    """Where a piece's rows are in their file: from row `starts[i]`, counting from `numbers[i]`."""

    file: str | None
    unit: str = "row"
    numbers: Sequence[int] = (1,)
    starts: Sequence[int] = (0,)

    @classmethod
    def of(cls, file: str, unit: str, numbers: ArrayLike) -> Self:
        """From each row's own number."""
        each = np.asarray(numbers, dtype=np.int64)
        starts = np.flatnonzero(np.diff(each, prepend=-1) != 1)
        return cls(file, unit, each[starts].tolist(), starts.tolist())

    def after(self, rows: int) -> Self:
        return replace(self, starts=[start - rows for start in self.starts])

    def __call__(self, row: int) -> str:
        run = bisect_right(self.starts, row) - 1
        place = f"{self.unit} {self.numbers[run] + row - self.starts[run]:,}"
        return f"{place} of {self.file}" if self.file else place


@dataclass(frozen=True, kw_only=True)
class Piece:
    rows: int
    """Exact, unless `is_text`."""
    places: Places
    file: File | None = None
    renames: Mapping[str, str] = field(default_factory=dict)
    """From the first file's spelling of a column to this file's, where they differ."""
    is_text: bool = False
    """Text is costly to parse, so it is read once and stored."""

    def read(self, columns: Sequence[str]) -> "Held":
        if self.file:
            self.file.require_unchanged()
        if not self.renames:
            return self._read(columns)
        held = self._read([self.renames.get(name, name) for name in columns])
        own = held.frame.get_columns()
        frame = pl.DataFrame([cells.alias(name) for cells, name in zip(own, columns, strict=True)])
        return replace(held, frame=frame)

    def expecting_numbers(self, columns: frozenset[str], gaps: Sequence[str]) -> Self:
        """A hint that lets text go straight to floats, where every cell allows it."""
        return self

    def _read(self, columns: Sequence[str]) -> "Held":
        raise NotImplementedError

    def _holding(self, frame: pl.DataFrame, places: Places | None = None) -> "Held":
        return Held(frame=frame, rows=frame.height, places=places or self.places, file=self.file)


@dataclass(frozen=True, kw_only=True)
class Held(Piece):
    """Rows in memory."""

    frame: pl.DataFrame

    def _read(self, columns: Sequence[str]) -> "Held":
        return self._holding(selected(self.frame, columns))

    def slice(self, start: int, rows: int) -> "Held":
        return self._holding(self.frame.slice(start, rows), self.places.after(start))

    def stored(self, path: Path) -> "Stored":
        require_scratch(path)
        # A lost worker's task may run again while another worker is reading its result.
        unfinished = path.with_suffix(f".{uuid4().hex}")
        self.frame.write_ipc(unfinished)
        unfinished.replace(path)
        return Stored(path=path, rows=self.rows, places=self.places, file=self.file)


@dataclass(frozen=True, kw_only=True)
class Stored(Piece):
    """Rows in a temporary Arrow file."""

    path: Path

    def _read(self, columns: Sequence[str]) -> Held:
        require_scratch(self.path)
        with self.path.open("rb") as stream:
            return self._holding(selected(pl.read_ipc(stream), columns))


@dataclass(frozen=True)
class Contents:
    """What opening a file or a frame finds."""

    names: Sequence[str]
    pieces: Sequence[Piece]
    notes: Sequence[str] = ()
    indexes: Sequence[str] = ()
    """Columns that the file itself marks as an index."""
    has_semicolons: bool = False


def selected(frame: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """By exact name, where `select` would take a name such as `*` for a pattern."""
    names = list(columns)
    return frame if names == frame.columns else frame[names]


def cut_frame(frame: pl.DataFrame) -> Contents:
    whole = Held(frame=frame, rows=frame.height, places=Places(None))
    return Contents(frame.columns, [whole.slice(*span) for span in spans(*frame.shape)])
