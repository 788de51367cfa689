"""Opening a dataset, whatever holds it, as one sequence of pieces under one set of names."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pipeline.errors import InputError
from pipeline.tables.dataset import Dataset
from pipeline.tables.files import File, Scratch, find_files
from pipeline.tables.formats.builtin import open_builtin
from pipeline.tables.formats.frames import as_polars
from pipeline.tables.names import Header, Request, folded, listed
from pipeline.tables.pieces import Contents, Piece, cut_frame

_INDEX = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__|rownames|\.\.\.1")


@dataclass(frozen=True)
class Source:
    title: str
    """What messages call the data."""
    names: Sequence[str]
    pieces: Sequence[Piece]
    notes: Sequence[str]
    indexes: frozenset[str]
    """Columns that hold row names or a pandas index."""
    files: Sequence[File]
    has_semicolons: bool


def open_source(dataset: Dataset, request: Request, scratch: Scratch, seed: int) -> Source:
    files: list[File] = []
    if dataset.builtin is not None:
        opened = [(dataset.builtin, open_builtin(dataset.builtin, dataset.rows, seed))]
    elif dataset.path is None:
        opened = [("the frame", cut_frame(as_polars(dataset.frame)))]
    elif re.match(r"\w{2,}://", os.fspath(dataset.path)):
        from pipeline.tables.formats.columnar import open_remote

        opened = open_remote(dataset)
    else:
        from pipeline.tables.formats.by_suffix import SUFFIXES, open_file

        files = find_files(os.fspath(dataset.path), SUFFIXES)
        opened = [(file.name, open_file(file, dataset, request, scratch)) for file in files]
    if not opened:
        raise InputError(f"{dataset.origin} has no rows.")
    (title, first), *others = opened
    indexes = {*first.indexes, *filter(_INDEX.fullmatch, first.names)}
    names, pieces = list(first.names), list(first.pieces)
    for name, contents in others:
        header = Header(contents.names, name)
        needed = set(names) - indexes - set(map(Header(names, title).find, dataset.exclude))
        if request.same_in_all:
            _require_same_columns(needed, Header(first.names, title), contents, name, title)
        else:
            for column in filter(lambda column: folded(column) in request.hints, names):
                header.require(column, f"Like {title}, each file")
        own = {column: header.find(column) for column in names}
        names = [column for column in names if own[column] is not None]
        renames = {column: to for column, to in own.items() if to is not None and to != column}
        pieces += [replace(piece, renames=renames) for piece in contents.pieces]
    notes = [note for _, contents in opened for note in contents.notes]
    if len(notes) > 4:
        notes[3:] = [f"There are {len(notes) - 3:,} more such notes on the other files."]
    if pieces and pieces[0].is_text:
        # Its cells decide how all are read. Keeping them spares parsing them a second time.
        pieces[0] = replace(pieces[0].read(names), is_text=True)
    title = dataset.origin if others else title
    return Source(title, names, pieces, notes, frozenset(indexes), files, first.has_semicolons)


def _require_same_columns(
    needed: Collection[str], first: Header, contents: Contents, name: str, first_name: str
) -> None:
    header = Header(contents.names, name)
    lacking = sorted(column for column in needed if header.find(column) is None)
    extra = [
        column
        for column in contents.names
        if first.find(column) is None and not _INDEX.fullmatch(column)
    ]
    if lacking or extra:
        holder, other = (first_name, name) if lacking else (name, first_name)
        raise InputError(
            f"{holder} has {listed(lacking or extra)}, and {other} does not. List the columns "
            "that all files share in dataset.features, or narrow dataset.path with a glob."
        )
