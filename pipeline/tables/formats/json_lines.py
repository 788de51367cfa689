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

    def _read(self, columns: Sequence[str]) -> Held:
        data = self.lines.read()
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


def open_json_lines(file: File, dataset: Dataset, scratch: Scratch) -> Contents:
    """The columns are the keys met in the file's first range of lines."""
    ranges = cut_lines(file, dataset.encoding, scratch, quoted=False)
    try:
        names = pl.scan_ndjson(ranges[0].read(), infer_schema_length=None).collect_schema().names()
    except pl.exceptions.PolarsError as error:
        raise _refusal(ranges[0], error) from None
    pieces = [
        _JsonRange(
            lines=lines,
            rows=lines.count,
            places=Places(file.name, "line", (lines.first,)),
            file=file,
            is_text=True,
        )
        for lines in ranges
    ]
    return Contents(names, pieces)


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
