"""Turning a column's cells into numbers or dates, once it is known how they are written."""

from dataclasses import dataclass

import polars as pl

from pipeline.errors import InputError
from pipeline.tables.dates import MOMENT, in_utc, parse_dates
from pipeline.tables.gaps import Gaps
from pipeline.tables.numbers import Notation, is_truth
from pipeline.tables.pieces import Places
from pipeline.tables.schema import Kind

PLAIN = Notation()
READY: dict[Kind, frozenset[type]] = {
    "number": frozenset({pl.Float64, pl.Float32, pl.Int64, pl.Int32}),
    "category": frozenset({pl.String, pl.Categorical, pl.Enum, pl.Int64, pl.Int32}),
    "date": frozenset(),
}
"""The types that need no conversion on the way to a block."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    notation: Notation = PLAIN
    date_pattern: str = "%Y-%m-%d"

    def typed(self, cells: pl.Series, gaps: Gaps, places: Places) -> pl.Series:
        """Float64 or moments, null where missing. A category, or a typed column, stays as it is."""
        dtype = cells.dtype
        if self.kind == "number" and isinstance(dtype, pl.Float64):
            return gaps.without_stand_ins(cells)
        if dtype.is_nested() or isinstance(dtype, pl.Object | pl.Binary):
            raise self._wrong_type(cells, places)
        if self.kind == "category":
            return cells
        if cells.null_count() == len(cells):
            return pl.Series(
                cells.name, dtype=pl.Float64 if self.kind == "number" else MOMENT
            ).extend_constant(None, len(cells))
        if self.kind == "date":
            return self._dates(cells, gaps, places)
        if is_text(cells) or dtype == pl.Decimal:
            return gaps.without_stand_ins(self._numbers(cells, gaps, places))
        if dtype.is_float():
            return gaps.without_stand_ins(cells).cast(pl.Float64)
        if dtype.is_integer() or dtype == pl.Boolean:
            return gaps.without_stand_ins(cells.cast(pl.Float64))
        raise self._wrong_type(cells, places)

    def _numbers(self, cells: pl.Series, gaps: Gaps, places: Places) -> pl.Series:
        text = cells.cast(pl.String)
        if self.notation.decimal == "." or cells.dtype == pl.Decimal:
            numbers = text.cast(pl.Float64, strict=False)
            if numbers.null_count() == text.null_count():
                return numbers
        text = gaps.cleaned(text)
        numbers = self.notation.parse(text)
        if (row := _first_unread(text, numbers)) is None:
            return numbers
        cell = text[row : row + 1]
        if not is_truth(cell) and any(Notation(mark, True).parse(cell).count() for mark in ".,"):
            cause = "whose marks are ambiguous or unlike the other cells'"
            remedy = "set dataset.decimal to '.' or ',' (the other mark then separates thousands)"
        else:
            cause = "which is not a number"
            remedy = (
                "list it in dataset.missing_values, or list the column in dataset.categorical "
                "or dataset.exclude"
            )
        raise self._unread(text, numbers, places, f"{cause}. Mend the cell, or {remedy}.")

    def _dates(self, cells: pl.Series, gaps: Gaps, places: Places) -> pl.Series:
        if cells.dtype in (pl.Date, pl.Datetime):
            return in_utc(cells)
        text = gaps.cleaned(as_text(cells))
        moments = parse_dates(text, self.date_pattern)
        if _first_unread(text, moments) is None:
            return moments
        advice = "Mend the cell, list it in dataset.missing_values, or set dataset.date_format."
        raise self._unread(
            text, moments, places, f"which is not a date like {self.date_pattern}. {advice}"
        )

    def _unread(self, text: pl.Series, read: pl.Series, places: Places, why: str) -> InputError:
        row = _first_unread(text, read) or 0
        return InputError(f"{quoted_cell(text, row, places)}, {why}")

    def _wrong_type(self, cells: pl.Series, places: Places) -> InputError:
        return InputError(
            f"Column {self.name!r} of {places.file or 'the frame'} has the type {cells.dtype}, "
            f"which cannot be read as a {self.kind}. Convert it, or list it in dataset.exclude."
        )


def is_text(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.String | pl.Categorical | pl.Enum)


def as_text(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def quoted_cell(text: pl.Series, row: int, places: Places) -> str:
    return f"Column {text.name!r} has {text[row][:60]!r} at {places(row)}"


def _first_unread(text: pl.Series, read: pl.Series) -> int | None:
    if read.null_count() == text.null_count():
        return None
    return (read.is_null() & text.is_not_null()).arg_max()
