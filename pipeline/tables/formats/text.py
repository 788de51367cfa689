"""CSV, TSV and columns separated by spaces."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import polars as pl

from pipeline.errors import InputError
from pipeline.tables.dataset import Dataset
from pipeline.tables.files import File, Scratch
from pipeline.tables.formats.footer import refuse_footer, without_footer
from pipeline.tables.formats.layout import HEAD_RECORDS, Layout, Record, find_layout
from pipeline.tables.formats.lines import (
    Lines,
    cut_lines,
    occurrences,
    singly_spaced,
    without_empty_lines,
)
from pipeline.tables.names import folded
from pipeline.tables.pieces import Contents, Held, Piece, Places, selected

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 1 << 18


@dataclass(frozen=True, kw_only=True)
class _TextRange(Piece):
    lines: Lines
    layout: Layout
    separator: str
    skip_footer: int | None
    """None at the end of a file whose user has not said what is there."""
    numbers: frozenset[str] = frozenset()
    gaps: Sequence[str] = ()

    def expecting_numbers(self, columns: frozenset[str], gaps: Sequence[str]) -> Self:
        return replace(self, numbers=columns, gaps=gaps)

    def _read(self, columns: Sequence[str]) -> Held:
        frame, places = self._parse()
        if self.skip_footer is None:
            refuse_footer(frame, places, is_whole=self.lines.first <= self.layout.first)
        return self._holding(selected(frame, columns), places)

    def _parse(self) -> tuple[pl.DataFrame, Places]:
        data = self.lines.read()
        skipped = max(self.layout.first - self.lines.first, 0)
        first = self.lines.first + skipped
        if not self.skip_footer:
            body = _without_lines(data, skipped)
            if self.separator == " " and b'"' not in body:
                body = singly_spaced(body)
            body, kept = without_empty_lines(body)
            if (frame := self._if_regular(body, len(kept))) is not None:
                return frame, Places.of(self.layout.file, "line", first + kept)
        numbered = enumerate(self.lines.split(data)[skipped:], first)
        width = len(self.layout.names)
        records = list(_records(numbered, self.separator, self.layout.file, width))
        return self.layout.table(without_footer(records, self.skip_footer))

    def _if_regular(self, data: bytes, lines: int) -> pl.DataFrame | None:
        """Parse with polars, which is many times faster, if each line is one full row.

        polars pads short rows and keeps blank ones without a word, so the counts must prove it.
        """
        names, separator = self.layout.names, self.separator
        if (
            b'"' in data
            and separator != " "
            and b' "' in data
            and f'{separator} "'.encode() in data
        ):
            return None
        if separator == " " and (b"\t" in data or b"  " in data):
            return None
        frame = self._split(data)
        if frame is None or frame.height != lines:
            return None
        if frame.to_series(-1).has_nulls() and not self._is_rectangle(data, frame):
            return None
        blank = [str(index) for index, name in enumerate(names) if not name]
        if any(frame[column].count() for column in blank):
            return None
        lead = frame.to_series()
        if lead.dtype == pl.String or lead.has_nulls():
            lead = lead.cast(pl.String).fill_null("").str.strip_chars_start()
            if lead.str.starts_with("#").any():
                return None
            if (lead == "").any() and _has_blank_row(frame.filter(lead == "")):
                return None
        frame = frame.drop(blank) if blank else frame
        frame.columns = self.layout.columns
        return frame

    def _split(self, data: bytes) -> pl.DataFrame | None:
        """Columns named by their position: floats if all that were expected are, or else text."""
        floats, text = pl.Float64(), pl.String()
        # Looking for gaps slows the parser, so it first tries without.
        attempts = [(self.numbers, None), (self.numbers, list(self.gaps))] if self.numbers else []
        for numbers, gaps in [*attempts, (frozenset[str](), None)]:
            schema = {
                str(index): floats if name in numbers else text
                for index, name in enumerate(self.layout.names)
            }
            with suppress(pl.exceptions.PolarsError):
                return pl.read_csv(
                    data,
                    has_header=False,
                    separator=self.separator,
                    schema=schema,
                    null_values=gaps,
                )
        return None

    def _is_rectangle(self, data: bytes, frame: pl.DataFrame) -> bool:
        between = occurrences(data, self.separator)
        if b'"' in data:
            texts = (column for column in frame if column.dtype == pl.String)
            quoted = (column.str.count_matches(self.separator, literal=True) for column in texts)
            between -= sum(int(counts.sum()) for counts in quoted)
        return self.separator != " " and between == frame.height * (frame.width - 1)


def _has_blank_row(frame: pl.DataFrame) -> bool:
    blank = pl.all_horizontal(pl.all().cast(pl.String).fill_null("").str.strip_chars() == "")
    return frame.select(blank.any()).item()


def open_text(file: File, dataset: Dataset, scratch: Scratch, wanted: Collection[str]) -> Contents:
    ranges = cut_lines(file, dataset.encoding, scratch, quoted=True)
    head = _head(ranges, dataset.skip_rows or 0)
    if any("\0\0" in line or line[1:4:2] == "\0\0" for _, line in head[:1]):
        raise InputError(
            f"{file.name} is not UTF-8 text. If it is text, set dataset.encoding, such as utf-16."
        )
    declared = re.fullmatch(r'"?sep=(.)"?', head[0][1]) if head else None
    if declared:
        head = head[1:]
    separator = dataset.separator or (
        declared[1] if declared else _find_separator(head, dataset, wanted, file.name)
    )
    records = _head_records(head, separator, wanted, file.name)
    quoted_lines = sum(line.startswith('"') for _, line in head)
    unquoted = separator if 2 * quoted_lines < len(records) else None
    layout = find_layout(records, dataset, wanted, file.name, "line", unquoted)
    pieces = [
        _TextRange(
            lines=lines,
            layout=layout,
            separator=separator,
            skip_footer=dataset.skip_footer if lines is ranges[-1] else 0,
            rows=lines.count,
            places=Places(file.name, "line", (lines.first,)),
            file=file,
            is_text=True,
        )
        for lines in ranges
    ]
    return Contents(layout.columns, pieces, layout.notes, has_semicolons=separator == ";")


def _head(ranges: Sequence[Lines], skip: int) -> list[tuple[int, str]]:
    """The first numbered lines: all leading comments, then enough to show the table's shape."""
    head: list[tuple[int, str]] = []
    rows = size = 0
    for lines in ranges:
        if lines.first + lines.count <= skip:
            continue
        for number, line in enumerate(lines.split(lines.read()), lines.first):
            if number > skip:
                head.append((number, line))
                rows += bool(line.strip()) and not line.startswith("#")
                size += len(line)
            if rows >= HEAD_RECORDS or (rows >= 8 and size > _HEAD_BYTES):
                return head
    return head


def _head_records(
    head: Sequence[tuple[int, str]], separator: str, wanted: Collection[str], file: str
) -> list[Record]:
    rows = list(_records(head, separator, file, width=None, complete=False))
    if not rows:
        return rows
    width = len(rows[len(rows) // 2].cells)
    rows = list(_records(head, separator, file, width, complete=False))
    # The header may itself start with #, as `numpy.savetxt` writes it or as in `#,name,score`.
    above = [(number, line) for number, line in head if number < rows[0].number and line.strip()]
    if not above or any(row.matches(wanted) and not row.has_number for row in rows):
        return rows
    number, line = above[-1]
    options = [
        Record(number, cells)
        for text in (line.lstrip("# "), line)
        for cells in islice(_reader([_tidied(text, separator)], separator), 1)
        if len(cells) == width
    ]
    header = max(options, key=lambda option: option.matches(wanted), default=None)
    return [header, *rows] if header and header.matches(wanted) else rows


def _find_separator(
    head: Sequence[tuple[int, str]], dataset: Dataset, wanted: Collection[str], file: str
) -> str:
    """Of the marks that split the header as the settings expect, clevercsv picks the best."""
    body = [line for _, line in head if line.strip() and not line.startswith("#")]
    sample = "\n".join(body[-20:])

    def fits(separator: str) -> bool:
        if dataset.columns:
            rows = _records(head, separator, file, width=None, complete=False)
            return any(row.has_number and row.filled == len(dataset.columns) for row in rows)
        lines = (line.lstrip("# ").split(separator) for _, line in head)
        return any(folded(cell).strip('"') in wanted for cells in lines for cell in cells)

    present = [mark for mark in _SEPARATORS if mark in sample]
    fitting = [mark for mark in present if fits(mark)]
    if not fitting and " " in sample and not fits(","):
        is_aligned = all(Record(0, line.split()).has_number for line in body[-20:])
        if not present or fits(" ") or (is_aligned and present == ["\t"]):
            return " "
    candidates = fitting or present or [","]
    if len(candidates) == 1:
        return candidates[0]
    from clevercsv import Detector

    dialect = Detector().detect("\n".join(body[:20])[:20_000], delimiters=candidates)
    if dialect is None or dialect.delimiter not in candidates:
        raise InputError(f"The separator of {file} is unclear. Set dataset.separator.")
    return dialect.delimiter


def _records(
    lines: Iterable[tuple[int, str]],
    separator: str,
    file: str,
    width: int | None,
    complete: bool = True,
) -> Iterator[Record]:
    """Rows without blank lines and comments. Unless `complete`, the text may stop in a cell."""
    start: int | None = None
    ran_out = False

    def feed() -> Iterator[str]:
        nonlocal start, ran_out
        for number, line in lines:
            if start is None:
                if "#" in line and _is_comment(line, separator, width):
                    continue
                start = number
            yield _tidied(line, separator) + "\n"
        ran_out = True

    try:
        for cells in _reader(feed(), separator):
            assert start is not None
            if ran_out:
                raise csv.Error
            if "".join(cells).strip():
                yield Record(start, cells)
            start = None
    except csv.Error:
        if complete:
            raise InputError(
                f"Line {start:,} of {file} opens a quote that is never closed, or has a cell of "
                f"over {csv.field_size_limit():,} characters. Mend the line."
            ) from None


def _is_comment(line: str, separator: str, width: int | None) -> bool:
    """A full row that starts with `#N/A` or `#12` is data."""
    line = line.lstrip(" ")
    if not line.startswith("#"):
        return False
    cells = next(_reader([_tidied(line, separator)], separator))
    is_row = len(cells) == width and (width == 1 or Record(0, cells).has_number)
    return (line.startswith(("# ", "##")) and not line.startswith("###")) or not is_row


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _tidied(line: str, separator: str) -> str:
    return line.replace("\t", " ").strip() if separator == " " else line


def _without_lines(data: bytes, count: int) -> bytes:
    return b"".join(data.split(b"\n", count)[count:]) if count else data
