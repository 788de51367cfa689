"""JSON Lines: one flat object on each line."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from pipeline.errors import InputError
from pipeline.tables.dataset import Dataset
from pipeline.tables.files import File, Scratch, reading
from pipeline.tables.formats.lines import Lines, cut_lines
from pipeline.tables.pieces import Contents, Held, Piece, Places


@dataclass(frozen=True, kw_only=True)
class _JsonRange(Piece):
    lines: Lines
    known_keys: frozenset[str] | None
    """If given, any other key is refused, since it would have been a feature."""

    def _read(self, columns: Sequence[str]) -> Held:
        data = self.lines.read()
        if self.known_keys and (late := sorted(set(_keys(self.lines, data)) - self.known_keys)):
            raise InputError(
                f"The key {late[0]!r} first appears after line {self.lines.first - 1:,} of "
                f"{self.lines.name}. Give it on the first line too, or set dataset.features."
            )
        try:
            # As text, so that one stray word cannot decide the type of a column.
            frame = pl.read_ndjson(data, schema=dict.fromkeys(columns, pl.String))
        except pl.exceptions.PolarsError as error:
            raise _refusal(self.lines, error) from None
        if frame.height == self.lines.count:
            return self._holding(frame)
        numbered = enumerate(self.lines.split(data), self.lines.first)
        numbers = [number for number, line in numbered if line.strip()]
        return self._holding(frame, Places.of(self.lines.name, "line", numbers))


def open_json_lines(file: File, dataset: Dataset, scratch: Scratch, every_column: bool) -> Contents:
    """The columns are the keys met in the file's first range of lines."""
    ranges = cut_lines(file, dataset.encoding, scratch, quoted=False)
    names = _keys(ranges[0], ranges[0].read())
    pieces = [
        _JsonRange(
            lines=lines,
            known_keys=frozenset(names) if every_column and lines.first > 1 else None,
            rows=lines.count,
            places=Places(file.name, "line", (lines.first,)),
            file=file,
            is_text=True,
        )
        for lines in ranges
    ]
    return Contents(names, pieces)


def _keys(lines: Lines, data: bytes) -> list[str]:
    try:
        return pl.scan_ndjson(data, infer_schema_length=None).collect_schema().names()
    except pl.exceptions.PolarsError as error:
        raise _refusal(lines, error) from None


def _refusal(lines: Lines, error: Exception) -> InputError:
    """polars does not say which line it stopped at, so look for it."""
    for number, line in enumerate(lines.split(lines.read()), lines.first):
        if line.strip():
            with reading(f"Line {number:,} of {lines.name}", "a JSON object", ValueError):
                if not isinstance(json.loads(line, parse_constant=_not_json), dict):
                    raise ValueError("JSON Lines has one {...} on each line.")
    return InputError(f"{lines.name} cannot be read as JSON Lines: {error}")


def _not_json(constant: str) -> None:
    raise ValueError(f"JSON has no {constant}; write null for a missing value.")
