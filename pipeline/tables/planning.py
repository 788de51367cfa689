"""From an open source to the reader of its rows, and to the parsing that comes first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.errors import InputError
from pipeline.tables.columns import Column
from pipeline.tables.dataset import Dataset
from pipeline.tables.files import Scratch
from pipeline.tables.gaps import Gaps
from pipeline.tables.holdout import Holdout
from pipeline.tables.inference import infer_columns
from pipeline.tables.levels import is_named_as_identifier, refuse_numbered_identifier
from pipeline.tables.names import listed
from pipeline.tables.pieces import CELLS_PER_PART, Piece
from pipeline.tables.reader import Reader
from pipeline.tables.roles import Roles
from pipeline.tables.schema import Schema
from pipeline.tables.source import Source
from pipeline.tables.split import Split


def reader_for_fit(
    source: Source, dataset: Dataset, split: Split, cluster: str | None, seed: int
) -> tuple[Reader, list[str]]:
    """The reader, and notes on the columns that it leaves out."""
    roles, gaps = Roles.for_fit(source, dataset, split, cluster), Gaps.of(dataset)
    found = infer_columns(source, roles.kinds, dataset, gaps)
    notes = list(source.notes)
    if dataset.features is None:
        if indexes := sorted(source.indexes.difference(roles.kinds)):
            notes.append(f"Left out {listed(indexes)}, which holds row names or an index.")
        if blank := [name for name in roles.features if name not in found]:
            notes.append(f"Left out {listed(blank)}, with no values.")
            roles = replace(roles, features=tuple(filter(found.__contains__, roles.features)))
        for name in filter(is_named_as_identifier, roles.features):
            if found[name].kind == "number":
                held = source.pieces[0].read([name])
                refuse_numbered_identifier(found[name].typed(held.frame[name], gaps, held.places))
    required = {*roles.targets, *filter(None, (roles.row_weight, roles.split, roles.cluster))}
    reader = Reader(
        roles,
        _columns(roles, found, required),
        gaps,
        frozenset(required if dataset.missing == "impute" else required.union(roles.features)),
        Holdout(split, seed),
        merges_levels=dataset.similar_levels == "merge",
    )
    if split.by == "time" and reader.columns[str(roles.split)].kind == "category":
        raise InputError(
            f"split.by=time needs numbers or dates, and {roles.split!r} is a category. "
            "If it holds dates, set dataset.date_format."
        )
    return reader, notes


def reader_for_new_rows(
    source: Source, dataset: Dataset, schema: Schema, keep_frame: bool
) -> Reader:
    roles, gaps = Roles.for_new_rows(source, dataset, schema), Gaps.of(dataset)
    found = infer_columns(source, roles.kinds, dataset, gaps)
    # A model of the mean alone reads no column, but still has to count the rows.
    counting = {} if roles.kinds else {name: Column(name, "category") for name in source.names[:1]}
    return Reader(
        roles,
        _columns(roles, found, set(roles.kinds)) | counting,
        gaps,
        schema=schema,
        merges_levels=dataset.similar_levels == "merge",
        refuses_unseen=True,
        kept_columns=source.names if keep_frame else (),
    )


def _columns(roles: Roles, found: dict[str, Column], required: set[str]) -> dict[str, Column]:
    """A needed column with no values is read all the same, so that its gaps get reported."""
    needed = required.union(roles.features, roles.checks)
    return {
        name: found.get(name) or Column(name, kind or "number")
        for name, kind in roles.kinds.items()
        if name in needed
    }


@dataclass(frozen=True)
class Parsing:
    """Text is parsed once. Later passes read the result, from memory or a temporary file."""

    piece: Piece
    path: Path | None

    @property
    def rows(self) -> int:
        return self.piece.rows


def plan_parsing(pieces: Sequence[Piece], reader: Reader, scratch: Scratch) -> list[Parsing]:
    text = [piece for piece in pieces if piece.is_text]
    is_small = sum(piece.rows for piece in text) * len(reader.needed) <= CELLS_PER_PART
    return [Parsing(piece, None if is_small else scratch.new_path()) for piece in text]


def parse(job: Parsing, reader: Reader) -> Piece:
    if reader.kept_columns:
        held = job.piece.read(reader.needed)
    else:
        piece = job.piece.expecting_numbers(reader.plain_numbers, reader.gaps.words)
        held = piece.read(reader.needed)
        held = replace(held, frame=reader.typed(held))
    return held if job.path is None else held.stored(job.path)
