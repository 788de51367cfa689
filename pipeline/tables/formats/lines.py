"""Cutting a text file into ranges of whole lines, so that workers can parse them apart."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pipeline import progress
from pipeline.errors import InputError
from pipeline.tables.files import File, Scratch, reading, require_scratch

RANGE_BYTES = 8 << 20
_LEAST_LINES = 128
_ENCODING_HELP = (
    "Set dataset.encoding to the encoding it was saved in, such as cp1252 (Excel on Windows) "
    "or utf-16."
)


@dataclass(frozen=True)
class Lines:
    """A range of bytes in a UTF-8 file that starts and stops between lines."""

    path: Path
    name: str
    start: int
    stop: int
    first: int
    count: int

    def read(self) -> bytes:
        """The bytes, with every line ended by LF."""
        require_scratch(self.path)
        with self.path.open("rb") as stream:
            stream.seek(self.start)
            data = _with_line_feeds(stream.read(self.stop - self.start))
        return data if data.endswith(b"\n") else data + b"\n"

    def split(self, data: bytes) -> list[str]:
        try:
            return data.decode().split("\n")[:-1]
        except UnicodeDecodeError as error:
            line = self.first + data.count(b"\n", 0, error.start)
            raise InputError(
                f"Line {line:,} of {self.name} is not UTF-8 text. {_ENCODING_HELP}"
            ) from None


def cut_lines(file: File, encoding: str | None, scratch: Scratch, quoted: bool) -> list[Lines]:
    """With `quoted`, no cut falls inside a pair of quotes."""
    with reading(file.name, "text", OSError):
        path = _as_plain_utf8(file, encoding, scratch)
        found = _ranges(path, file.name, quoted)
        ranges = list(islice(found, 1))
        if not ranges:
            raise InputError(f"{file.name} is empty: it has no rows.")
        expected = ranges[0].count * (path.stat().st_size - ranges[0].stop) // ranges[0].stop
        with progress.stage("Finding lines", expected) as advance:
            for lines in found:
                ranges.append(lines)
                advance(lines.count)
    return ranges


def _as_plain_utf8(file: File, encoding: str | None, scratch: Scratch) -> Path:
    is_zipped = file.name.lower().endswith(".gz")
    encoding = codecs.lookup(encoding or "utf-8").name
    if encoding == "utf-8" and not is_zipped:
        return file.path
    copy = scratch.new_path()
    opener = gzip.open if is_zipped else open
    with (
        reading(file.name, "gzip", gzip.BadGzipFile, EOFError, zlib.error),
        opener(file.path, "rt", encoding=encoding) as source,
        copy.open("w", encoding="utf-8") as target,
        progress.stage("Unpacking", None) as advance,
    ):
        try:
            while text := source.read(RANGE_BYTES):
                target.write(text)
                advance(text.count("\n"))
        except UnicodeError:
            raise InputError(f"{file.name} is not {encoding} text. {_ENCODING_HELP}") from None
    return copy


def _ranges(path: Path, name: str, quoted: bool) -> Iterator[Lines]:
    size, length, first = path.stat().st_size, RANGE_BYTES, 1
    with path.open("rb") as stream:
        start = len(codecs.BOM_UTF8) if stream.read(3) == codecs.BOM_UTF8 else 0
        while start < size:
            stream.seek(start)
            # A short tail joins the range before it, so that a footer lies within one range.
            is_last = size - start < length * 1.25
            data = stream.read(size - start if is_last else length)
            stop = len(data) if is_last else _last_break(data, quoted)
            count = occurrences(_with_line_feeds(data[:stop]), "\n")
            if is_last:
                count += not data.endswith((b"\n", b"\r"))
            elif count < _LEAST_LINES:
                length *= 2
                continue
            yield Lines(path, name, start, start + stop, first, count)
            start, first = (size if is_last else start + stop), first + count


def _last_break(data: bytes, quoted: bool) -> int:
    # The last byte is passed over, as it may be the CR of a CRLF.
    ending = b"\n" if b"\n" in data else b"\r"
    last = data.rfind(ending, 0, len(data) - 1) + 1
    if not quoted or b'"' not in data:
        return last
    stop, quotes = last, occurrences(data[:last], '"')
    for _ in range(1000):
        if quotes % 2 == 0 and stop:
            return stop
        before = data.rfind(ending, 0, max(stop - 1, 0)) + 1
        stop, quotes = before, quotes - data.count(b'"', before, stop)
    return last  # The odd quote opens no cell: it is something like the inches in 5".


def occurrences(data: bytes, character: str) -> int:
    """`bytes.count`, but faster, and without holding the interpreter's lock."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def without_empty_lines(data: bytes) -> tuple[bytes, NDArray[np.intp]]:
    """The other lines, and the number of each from 0."""
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    is_empty = np.diff(ends, prepend=-1) == 1
    rest = np.delete(codes, ends[is_empty]).tobytes() if is_empty.any() else data
    return rest, np.flatnonzero(~is_empty)


def singly_spaced(data: bytes) -> bytes:
    """One space for each run of spaces and tabs, and none at the ends of a line."""
    codes = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    is_space = codes == ord(" ")
    follows_gap = np.append(True, (is_space | (codes == ord("\n")))[:-1])
    return codes[~(is_space & follows_gap[: len(codes)])].tobytes().replace(b" \n", b"\n")


def _with_line_feeds(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
