"""From typed columns to a block of arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline.errors import InputError, did_you_mean
from pipeline.tables import hashing
from pipeline.tables.block import UNSEEN, Block
from pipeline.tables.columns import READY, Column
from pipeline.tables.dates import MICROSECONDS_PER_DAY
from pipeline.tables.gaps import Gaps
from pipeline.tables.holdout import Holdout
from pipeline.tables.labels import Labels, likeness
from pipeline.tables.matrix import doubtful_columns, side_by_side
from pipeline.tables.names import listed
from pipeline.tables.pieces import Held, selected
from pipeline.tables.roles import Roles
from pipeline.tables.schema import Feature, Schema

Place = Callable[[int], str]
"""From a row's position in the whole data to words that let the user find it."""


@dataclass(frozen=True)
class Draft:
    """A block before levels and fills are known: its codes index `levels`, and NaN is missing."""

    block: Block
    levels: Sequence[pl.Series]
    split_keys: NDArray[np.float64] | None
    gaps: Mapping[str, NDArray[np.int64]]
    """The positions of the missing values in each column that has any, dropped rows included."""
    is_valid: bool
    """Whether nothing was infinite and no row weight negative."""


@dataclass(frozen=True)
class Reader:
    """All that a worker needs to turn pieces into blocks."""

    roles: Roles
    columns: Mapping[str, Column]
    gaps: Gaps
    drop_if_missing: frozenset[str] = frozenset()
    holdout: Holdout = field(default_factory=Holdout)
    schema: Schema = Schema((), ())  # noqa: RUF009
    merges_levels: bool = False
    refuses_unseen: bool = False
    kept_columns: Sequence[str] = ()
    """The columns of `Block.frame`."""
    is_complete: bool = False
    """Whether an earlier pass found every value present and valid."""

    @cached_property
    def numbers(self) -> list[str]:
        return [name for name in self.roles.features if self.columns[name].kind != "category"]

    @cached_property
    def dates(self) -> frozenset[str]:
        return frozenset(name for name, column in self.columns.items() if column.kind == "date")

    @cached_property
    def categories(self) -> list[str]:
        return [name for name in self.roles.features if self.columns[name].kind == "category"]

    @property
    def needed(self) -> Sequence[str]:
        return self.kept_columns or list(self.columns)

    @cached_property
    def plain_numbers(self) -> frozenset[str]:
        """The number columns whose decimal mark is a point."""
        numbers = (column for column in self.columns.values() if column.kind == "number")
        return frozenset(column.name for column in numbers if column.notation.decimal == ".")

    def typed(self, held: Held) -> pl.DataFrame:
        frame = selected(held.frame, list(self.columns))
        types = zip(self.columns.values(), map(type, frame.dtypes), strict=True)
        if not self.gaps.numbers and all(dtype in READY[column.kind] for column, dtype in types):
            return frame
        pairs = zip(self.columns.values(), frame.get_columns(), strict=True)
        return pl.DataFrame(
            {column.name: column.typed(cells, self.gaps, held.places) for column, cells in pairs}
        )

    def draft(self, frame: pl.DataFrame, first: int, place: Place) -> Draft:
        """`frame` is typed, and its first row is at position `first`."""
        roles = self.roles
        positions = np.arange(first, first + frame.height)
        screen = _Screen(frame, self)
        numbers = screen.matrix(self.numbers)
        labels = [screen.labels(name) for name in self.categories]
        codes = np.empty((frame.height, len(labels)), dtype=np.int32, order="F")
        for index, column in enumerate(labels):
            codes[:, index] = column.codes
        row_weights = screen.matrix([roles.row_weight])[:, 0] if roles.row_weight else None

        keys, groups, clusters = self.holdout.random_keys(positions), None, None
        if roles.split and self.holdout.split.by == "time":
            keys = screen.matrix([roles.split])[:, 0]
        elif roles.split and self.holdout.split.by == "flag":
            keys = self.holdout.flag_keys(
                screen.labels(roles.split), lambda row: place(first + row)
            )
        elif roles.split:
            groups = hashing.mixed(_hashed(screen.labels(roles.split)), self.holdout.seed, "group")
            keys = self.holdout.group_keys(groups)
        if roles.cluster:
            clusters = _hashed(screen.labels(roles.cluster))

        block = Block(
            numbers=numbers,
            codes=codes,
            targets=screen.matrix(roles.targets) if roles.targets else None,
            positions=positions,
            row_weights=row_weights,
            held_out=self.holdout.held_out(keys),
            groups=groups,
            clusters=clusters,
        )
        if dropped := [
            rows for name, rows in screen.missing.items() if name in self.drop_if_missing
        ]:
            keep = ~np.logical_or.reduce(dropped)
            block, keys = block[keep], None if keys is None else keys[keep]
        return Draft(
            block,
            [column.names for column in labels],
            keys,
            {name: positions[rows] for name, rows in screen.missing.items()},
            screen.is_finite and not (row_weights is not None and (row_weights < 0).any()),
        )

    def finished(self, draft: Draft, place: Place) -> Block:
        """The block in terms of the schema: its levels, and its fills for missing values."""
        block, numbers = draft.block, draft.block.numbers
        if draft.gaps.keys() - self.drop_if_missing:
            fills = np.array([feature.fill for feature in self.schema.numbers], dtype=np.float64)
            numbers = np.where(np.isnan(numbers), fills, numbers)
        codes = np.empty(block.codes.shape, dtype=np.int32, order="F")
        for index, feature in enumerate(self._category_features):
            names, own = draft.levels[index], block.codes[:, index]
            lookup = self._lookup(feature, names)
            codes[:, index] = lookup[own]
            unseen = (lookup == UNSEEN) & names.is_not_null().to_numpy()
            if self.refuses_unseen and unseen.any():
                row = int(unseen[own].argmax())
                raise _unseen(feature, names[int(own[row])], place(int(block.positions[row])))
        return replace(block, numbers=numbers, codes=codes)

    @cached_property
    def _category_features(self) -> tuple[Feature, ...]:
        return self.schema.categories

    def _lookup(self, feature: Feature, names: pl.Series) -> NDArray[np.int32]:
        key = likeness if self.merges_levels else str
        known = {key(level): code for code, level in enumerate(feature.levels)}
        filled = (feature.fill if name is None else name for name in names.to_list())
        codes = [UNSEEN if name is None else known.get(key(str(name)), UNSEEN) for name in filled]
        return np.array(codes, dtype=np.int32)


class _Screen:
    """Takes columns out of a frame, and notes what is missing or infinite in them."""

    def __init__(self, frame: pl.DataFrame, reader: Reader) -> None:
        self._frame, self._reader = frame, reader
        self.missing: dict[str, NDArray[np.bool_]] = {}
        self.is_finite = True

    def matrix(self, names: Sequence[str]) -> NDArray[np.float64]:
        if not names:
            return np.empty((self._frame.height, 0))
        values = side_by_side([self._floats(name) for name in names])
        for at in () if self._reader.is_complete else doubtful_columns(values):
            self.is_finite &= not np.isinf(values[:, at]).any()
            if (missing := np.isnan(values[:, at])).any():
                self.missing[names[at]] = missing
        return values

    def _floats(self, name: str) -> NDArray:
        """A view of the column where that is possible. Dates count days."""
        cells = self._frame.get_column(name)
        if name in self._reader.dates:
            return cells.to_physical().to_numpy() / MICROSECONDS_PER_DAY
        return cells.to_numpy()

    def labels(self, name: str) -> Labels:
        labels = Labels.of(self._frame[name], self._reader.gaps)
        if labels.names.has_nulls():
            self.missing[name] = labels.is_missing()
        return labels


def _hashed(labels: Labels) -> NDArray[np.uint64]:
    return hashing.of_labels(labels.names)[labels.codes]


def _unseen(feature: Feature, level: str, place: str) -> InputError:
    advice = did_you_mean(level, feature.levels)
    if likeness(level) in map(likeness, feature.levels):
        advice += " dataset.similar_levels=merge reads it so."
    return InputError(
        f"Column {feature.name!r} has the level {level!r} at {place}, which the model never saw."
        f"{advice} It knows {listed(feature.levels)}. Mend the row, or fit again with that level."
    )
