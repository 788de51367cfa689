"""Excel and OpenDocument workbooks. A sheet is read whole: it has a million rows at most."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from pipeline.errors import InputError, did_you_mean
from pipeline.tables.dataset import Dataset
from pipeline.tables.files import File, reading
from pipeline.tables.formats.footer import refuse_footer, without_footer
from pipeline.tables.formats.layout import HEAD_RECORDS, Record, find_layout
from pipeline.tables.names import folded, listed
from pipeline.tables.pieces import Contents, Held, spans


def open_workbook(file: File, dataset: Dataset, wanted: Collection[str]) -> Contents:
    from python_calamine import CalamineError, CalamineWorkbook

    with (
        reading(file.name, "a workbook", CalamineError, OSError),
        file.path.open("rb") as stream,
        CalamineWorkbook.from_filelike(stream) as book,
    ):
        sheet = _choose_sheet(book, dataset, wanted, file.name)
        grid = _grid(book, sheet)
    records = _records(grid, dataset)
    layout = find_layout(records[:HEAD_RECORDS], dataset, wanted, file.name, "row")
    records = [record for record in records if record.number >= layout.first]
    records = without_footer(records, dataset.skip_footer)
    pieces = []
    for start, rows in spans(len(records), len(layout.names)):
        some = records[start : start + rows]
        frame, places = layout.table(some)
        # Cells that the workbook holds as numbers leave no doubt about a decimal mark.
        for index, name in enumerate(layout.names):
            if name and some:
                cells = [grid[record.number - 1][index] for record in some]
                if all(type(cell) in (float, int) or cell == "" for cell in cells):
                    numbers = [None if cell == "" else float(cell) for cell in cells]
                    frame = frame.with_columns(pl.Series(name, numbers, dtype=pl.Float64))
        pieces.append(Held(frame=frame, rows=rows, places=places, file=file))
    if dataset.skip_footer is None:
        refuse_footer(pieces[-1].frame, pieces[-1].places, is_whole=len(pieces) == 1)
    contents = Contents(layout.columns, pieces, layout.notes)
    if len(book.sheet_names) > 1 and dataset.sheet is None:
        return replace(contents, notes=(f"Read the sheet {sheet!r} of {file.name}.", *layout.notes))
    return contents


def _choose_sheet(book: Any, dataset: Dataset, wanted: Collection[str], file: str) -> str:
    sheets: list[str] = book.sheet_names
    if dataset.sheet is not None:
        by_number = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        known = by_number | {folded(sheet): sheet for sheet in sheets}
        if folded(str(dataset.sheet)) not in known:
            raise InputError(
                f"{file} has no sheet {dataset.sheet!r}.{did_you_mean(dataset.sheet, sheets)} "
                f"Set dataset.sheet to one of {listed(sheets)}."
            )
        return known[folded(str(dataset.sheet))]
    if len(sheets) == 1:
        return sheets[0]
    heads = {sheet: _records(_grid(book, sheet, HEAD_RECORDS), dataset) for sheet in sheets}
    filled = [sheet for sheet, head in heads.items() if head]
    fitting = [
        sheet for sheet in filled if any(row.matches(wanted) == len(wanted) for row in heads[sheet])
    ]
    candidates = fitting or filled or sheets[:1]
    if len(candidates) > 1:
        raise InputError(
            f"The data could be in any of the sheets {listed(candidates)} of {file}. "
            "Choose one with dataset.sheet."
        )
    return candidates[0]


def _grid(book: Any, sheet: str, rows: int | None = None) -> list[list[Any]]:
    cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
    return cells.to_python(skip_empty_area=False, nrows=rows)


def _records(grid: Sequence[Sequence[Any]], dataset: Dataset) -> list[Record]:
    skip = dataset.skip_rows or 0
    records = (
        Record(number, [_text(cell, dataset.decimal or ".") for cell in row])
        for number, row in enumerate(grid[skip:], skip + 1)
    )
    return [
        record
        for record in records
        if record.filled and (record.filled > 1 or not record.cells[0].startswith("# "))
    ]


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell)
