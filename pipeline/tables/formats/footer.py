"""Noticing a total under a table, which would otherwise be fitted as a row."""

import re

import numpy as np
import polars as pl

from pipeline.errors import InputError
from pipeline.tables.formats.layout import Record
from pipeline.tables.pieces import Places

_TOTAL = re.compile(
    r"(?i)((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt|average|mean"
    r"|итого|合计|合計)\s*(:|\(.*\))?|(grand )?total .+"
)
_LAST_ROWS = 3
# A spreadsheet adds up the exact values, and then saves each of them rounded.
_ROUNDING = 1e-3


def without_footer(records: list[Record], rows: int | None) -> list[Record]:
    return records[:-rows] if rows else records


def refuse_footer(frame: pl.DataFrame, places: Places, is_whole: bool) -> None:
    """`frame` is the end of a file as it was read, and all of the file if `is_whole`."""
    for row in range(max(frame.height - _LAST_ROWS, 1), frame.height):
        if sign := _label(frame, row) or (is_whole and row == frame.height - 1 and _sums(frame)):
            place = places(row)
            raise InputError(
                f"{place[0].upper()}{place[1:]} looks like a total under the table: "
                f"{sign}. Set dataset.skip_footer={frame.height - row} to leave it out, or "
                "dataset.skip_footer=0 if it is data."
            )


def _label(frame: pl.DataFrame, row: int) -> str | None:
    for index, cell in enumerate(frame.row(row)):
        says_total = isinstance(cell, str) and _TOTAL.fullmatch(cell.strip())
        if says_total and (frame.to_series(index) == cell).sum() == 1:
            return f"it says {cell.strip()!r}"
    return None


def _sums(frame: pl.DataFrame) -> str | None:
    """Short columns add up by chance, as 1, 2, 3 does, so they need blanks beside them."""
    sums = blanks = 0
    for cells in frame.get_columns():
        if cells[-1] is None or not str(cells[-1]).strip():
            blanks += 1
            continue
        if cells.dtype == pl.String:
            cells = cells.str.strip_chars().str.replace(",", ".", literal=True)
        values = cells.cast(pl.Float64, strict=False).to_numpy()
        if not np.isfinite(values[-1]):
            continue
        above = values[:-1][np.isfinite(values[:-1])]
        if not np.isclose(above.sum(), values[-1], rtol=_ROUNDING, atol=0):
            return None
        sums += int(np.count_nonzero(above)) >= (2 if blanks else 4)
    return "its numbers are the sums of their columns" if sums and sums + blanks >= 2 else None
