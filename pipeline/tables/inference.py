"""Deciding what each column holds and how it is written, without ever guessing between two."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from pipeline.errors import InputError
from pipeline.tables.columns import PLAIN, Column, as_text, is_text, quoted_cell
from pipeline.tables.dataset import Dataset
from pipeline.tables.dates import best_patterns, looks_like_dates, parse_dates
from pipeline.tables.gaps import Gaps
from pipeline.tables.numbers import Notation, is_doubtful, is_truth, looks_numeric, proven_notation
from pipeline.tables.pieces import Held, Places
from pipeline.tables.schema import Kind
from pipeline.tables.source import Source


@dataclass(frozen=True)
class _Doubt:
    """The cells seen so far leave the question open."""

    message: str | None = None
    """Why they are ambiguous, if they are."""
    so_far: Column | None = None
    """A reading that is right for them, whichever way later cells decide."""


def infer_columns(
    source: Source, kinds: Mapping[str, Kind | None], dataset: Dataset, gaps: Gaps
) -> dict[str, Column]:
    """Read on only while a column is in doubt. A column with no values at all is left out.

    `kinds` holds None where the kind is still to be found.
    """
    columns: dict[str, Column] = {}
    doubts = dict.fromkeys(kinds, _Doubt())
    for piece in source.pieces:
        if not doubts:
            break
        judge = _Judge(piece.read(list(doubts)), dataset, gaps)
        for name, found in judge.all(kinds, source.has_semicolons).items():
            if isinstance(found, Column):
                columns[name] = found
                del doubts[name]
            elif doubts[name].message is None and found != _Doubt():
                doubts[name] = found
    for name, doubt in doubts.items():
        if doubt.message:
            raise InputError(doubt.message)
        if doubt.so_far:
            columns[name] = doubt.so_far
    return columns


class _Judge:
    """Judges the columns of one piece."""

    def __init__(self, held: Held, dataset: Dataset, gaps: Gaps) -> None:
        self._cells = {cells.name: cells for cells in held.frame.get_columns()}
        self._places: Places = held.places
        self._dataset = dataset
        self._gaps = gaps

    def all(self, kinds: Mapping[str, Kind | None], semicolons: bool) -> dict[str, Column | _Doubt]:
        found = {name: self._judge(cells, kinds[name]) for name, cells in self._cells.items()}
        if self._dataset.decimal:
            return found
        columns = (column for column in found.values() if isinstance(column, Column))
        numbers = [column for column in columns if column.kind == "number"]
        if any(column.notation.decimal == "," for column in numbers):
            return {name: self._among_commas(name, column) for name, column in found.items()}
        return found | self._doubts_about_points(numbers) if semicolons else found

    def _doubts_about_points(self, numbers: list[Column]) -> dict[str, _Doubt]:
        """Those who separate cells with semicolons mostly separate thousands with points."""
        doubts = {}
        for column in numbers:
            if is_text(cells := self._cells[column.name]):
                text = self._gaps.cleaned(cells)
                if proven_notation(text) == PLAIN:
                    return {}
                if not column.notation.grouped and (doubt := self._doubt_about(text, ".")):
                    doubts[column.name] = doubt
        return doubts

    def _judge(self, cells: pl.Series, kind: Kind | None) -> Column | _Doubt:
        name, dtype = cells.name, cells.dtype
        if cells.null_count() == len(cells) or (dtype.is_float() and _is_all_nan(cells)):
            return _Doubt()
        if kind == "category" or (kind is None and isinstance(dtype, pl.Categorical | pl.Enum)):
            return Column(name, "category")
        if kind != "number" and isinstance(dtype, pl.Date | pl.Datetime):
            return Column(name, "date")
        if kind != "number" and self._follows_date_format(cells, kind):
            return Column(name, "date", date_pattern=str(self._dataset.date_format))
        if not is_text(cells):
            return Column(name, kind or "number")
        text = cells.cast(pl.String)
        if kind != "date" and text.cast(pl.Float64, strict=False).null_count() == text.null_count():
            return Column(name, "number", self._given_notation() or PLAIN)
        text = self._gaps.cleaned(text)
        if not text.count():
            return _Doubt()
        if kind is None and not text.str.contains(r"\d").any():
            return Column(name, "number" if is_truth(text) else "category")
        if kind != "number" and (dated := self._as_dates(text)):
            return dated
        if kind == "number" or (kind is None and looks_numeric(text)):
            return self._as_numbers(text)
        return Column(name, kind or "category")

    def _given_notation(self) -> Notation | None:
        return Notation(self._dataset.decimal, grouped=True) if self._dataset.decimal else None

    def _as_numbers(self, text: pl.Series) -> Column | _Doubt:
        notation = self._given_notation() or proven_notation(text)
        if notation is None and (doubt := self._doubt_about(text, ",")):
            return doubt
        return Column(text.name, "number", notation or PLAIN)

    def _among_commas(self, name: str, found: Column | _Doubt) -> Column | _Doubt:
        """Judge again, knowing that another column has decimal commas."""
        cells = self._cells[name]
        if not is_text(cells) or (isinstance(found, Column) and found.kind != "number"):
            return found
        text = self._gaps.cleaned(cells.cast(pl.String))
        if proven_notation(text) or not (isinstance(found, Column) or is_doubtful(text, ",").any()):
            return found
        column = found if isinstance(found, Column) else Column(name, "number")
        return self._doubt_about(text, ".") or replace(column, notation=Notation(","))

    def _doubt_about(self, text: pl.Series, mark: str) -> _Doubt | None:
        doubtful = is_doubtful(text, mark)
        if not doubtful.any():
            return None
        row = doubtful.arg_max() or 0
        return _Doubt(
            f"{quoted_cell(text, row, self._places)}, which is ambiguous: it could be "
            f"{text[row].replace(mark, '')} or {text[row].replace(mark, '.')}. "
            "Set dataset.decimal to the decimal mark, '.' or ','."
        )

    def _follows_date_format(self, cells: pl.Series, kind: Kind | None) -> bool:
        pattern = self._dataset.date_format
        if pattern is None or not (is_text(cells) or cells.dtype.is_numeric()):
            return False
        text = self._gaps.cleaned(as_text(cells)).drop_nulls()
        moments = parse_dates(text, pattern)
        if kind is None and text.cast(pl.Float64, strict=False).count() == len(text):
            # Plain numbers are dates only if every one is written in full, as 20240131 is.
            return moments.dt.to_string(pattern).eq_missing(text).all() and len(text) > 0
        return 2 * moments.count() > len(text)

    def _as_dates(self, text: pl.Series) -> Column | _Doubt | None:
        patterns = best_patterns(text)
        if not patterns and not looks_like_dates(text):
            return None
        cell = quoted_cell(text, text.is_not_null().arg_max() or 0, self._places)
        if self._dataset.date_format and not (patterns and patterns[0].startswith("%Y")):
            return Column(text.name, "date", date_pattern=self._dataset.date_format)
        if len(patterns) == 1:
            return Column(text.name, "date", date_pattern=patterns[0])
        if patterns:
            if parse_dates(text, patterns[0]).equals(parse_dates(text, patterns[1])):
                return _Doubt(so_far=Column(text.name, "date", date_pattern=patterns[0]))
            choices = " or ".join(f"dataset.date_format={pattern}" for pattern in patterns)
            return _Doubt(f"{cell}, and no date in it tells the day from the month. Set {choices}.")
        raise InputError(
            f"{cell}, which looks like a date whose spelling or century is unclear. Set "
            "dataset.date_format, such as %d/%m/%y, or list the column in dataset.categorical."
        )


def _is_all_nan(cells: pl.Series) -> bool:
    first = cells[0]
    return first != first and cells.is_nan().all()
