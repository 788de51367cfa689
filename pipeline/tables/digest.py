"""A fingerprint of the data, which tells a later run whether it has changed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256

import polars as pl

from pipeline.tables.files import File
from pipeline.tables.pieces import Piece
from pipeline.tables.source import Source

SHARE_BYTES = 64 << 20


@dataclass(frozen=True)
class Share:
    """Some of the data, which a worker can hash for itself. `rows` is an estimate."""

    rows: int
    hashed: Callable[[], bytes]


def shares(source: Source, rows: int) -> list[Share]:
    """Every byte of the files, or else every value."""
    if source.files:
        size = sum(file.size for file in source.files)
        return [
            Share(rows * min(SHARE_BYTES, file.size - at) // size, partial(_of_bytes, file, at))
            for file in source.files
            for at in range(0, file.size, SHARE_BYTES)
        ]
    if source.pieces[0].places.file is None:  # In memory, and not worth sending anywhere.
        return [Share(rows, partial(_of_values, source.pieces, source.names))]
    return [
        Share(piece.rows, partial(_of_values, [piece], source.names)) for piece in source.pieces
    ]


def combined(hashes: Iterable[bytes]) -> str:
    return sha256(b"".join(hashes)).hexdigest()[:32]


def _of_bytes(file: File, start: int) -> bytes:
    file.require_unchanged()
    running, step = sha256(), SHARE_BYTES // 64
    with file.path.open("rb") as stream:
        stream.seek(start)
        for _ in range(64):
            running.update(stream.read(step))
    return running.digest()


def _of_values(pieces: Sequence[Piece], names: Sequence[str]) -> bytes:
    """A hash for each column makes the result independent of where pieces are cut."""
    by_column = [sha256(name.encode()) for name in names]
    for piece in pieces:
        for running, cells in zip(by_column, piece.read(names).frame, strict=True):
            running.update(_bytes_of(cells))
    return sha256(b"".join(running.digest() for running in by_column)).digest()


def _bytes_of(cells: pl.Series) -> bytes:
    if cells.dtype.is_float():
        return cells.to_numpy().astype("<f8", copy=False).tobytes()
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        return "".join(f"{cell}\0" for cell in cells.to_list()).encode()
    text = (cells.to_physical() if cells.dtype.is_temporal() else cells).cast(pl.String)
    return (text.fill_null("\1") + "\0").str.join("").item().encode()
