"""Finding the table in a grid of cells, whether they come from text or from a worksheet."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

import polars as pl

from pipeline.errors import InputError
from pipeline.tables.dataset import Dataset
from pipeline.tables.gaps import MISSING_WORDS
from pipeline.tables.names import counted, folded, listed
from pipeline.tables.pieces import Places

HEAD_RECORDS = 100
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,\s]*([eE][-+]?\d+)?")


class Record(NamedTuple):
    """A row that is not blank, with the number of its line."""

    number: int
    cells: Sequence[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def has_number(self) -> bool:
        return any(_NUMBER.fullmatch(cell.strip()) for cell in self.cells)

    @property
    def numbers(self) -> int:
        return sum(bool(_NUMBER.fullmatch(cell.strip())) for cell in self.cells)

    @property
    def is_mostly_numbers(self) -> bool:
        return 2 * self.numbers > self.filled

    def matches(self, wanted: Collection[str]) -> int:
        return len({folded(cell) for cell in self.cells}.intersection(wanted))


@dataclass(frozen=True)
class Layout:
    file: str
    unit: str
    names: tuple[str, ...]
    """One for each cell of a row; empty for a blank column."""
    first: int
    """The line on which the rows may begin."""
    notes: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [name for name in self.names if name]

    def table(self, records: Sequence[Record]) -> tuple[pl.DataFrame, Places]:
        """The named columns as text. A row of any other shape is refused."""
        width = len(self.names)
        least = max(index for index, name in enumerate(self.names) if name) + 1
        blank = [index for index, name in enumerate(self.names) if not name]
        for record in records:
            cells = record.cells
            if (len(cells) != width or blank) and (
                len(cells) < least
                or any(cell.strip() for cell in cells[width:])
                or any(cells[index].strip() for index in blank if index < len(cells))
            ):
                raise self._ragged(record)
        by_column = list(zip(*(record.cells for record in records), strict=False)) or [()] * width
        frame = pl.DataFrame(
            pl.Series(name, cells, dtype=pl.String)
            for name, cells in zip(self.names, by_column, strict=False)
            if name
        )
        return frame, Places.of(self.file, self.unit, [record.number for record in records])

    def _ragged(self, record: Record) -> InputError:
        place = f"{self.unit.capitalize()} {record.number:,} of {self.file}"
        if len(record.cells) == len(self.names):
            return InputError(
                f"{place} has a value in a column that has no name. "
                "Name every column, in the file or with dataset.columns=[...]."
            )
        return InputError(
            f"{place} has {counted(len(record.cells), 'field')} where the table has "
            f"{len(self.columns):,}: {listed(record.cells, 6)[:120]}. Mend the line, or set "
            "dataset.separator, dataset.columns, dataset.skip_rows (lines above the table) or "
            "dataset.skip_footer (rows below it)."
        )


def find_layout(
    head: Sequence[Record],
    dataset: Dataset,
    wanted: Collection[str],
    file: str,
    unit: str,
    unquoted: str | None = None,
) -> Layout:
    """`head` holds the first records, and `wanted` the folded names that the run asks for.

    `unquoted` is the separator of a text file in which no quotes mark the first cell as a name.
    """
    if not head:
        raise InputError(f"{file} has no rows.")
    if dataset.columns:
        names = _given_names(head, dataset.columns)
        above = next((index for index, record in enumerate(head) if record.has_number), 0)
        # Only what cannot be a row of data is passed over: a title, or the header being replaced.
        titles = [record for record in head[:above] if not _has_gap(record)]
        first = _below(titles[-1], head) if titles else head[0].number
        where = "dataset.columns"
    else:
        above = _header_index(head, wanted, file, unit)
        names = _header_names(head[above], head[above + 1 :], unquoted)
        titles, first = list(head[:above]), _below(head[above], head)
        where = f"{unit.capitalize()} {head[above].number:,} of {file}"
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(
                f"{where} repeats the column name {name!r}. "
                "Give each column its own name, in the file or with dataset.columns=[...]."
            )
    notes = [f"Skipped {counted(len(titles), unit)} above the table in {file}."] if titles else []
    return Layout(file, unit, tuple(names), first, tuple(notes))


def _below(record: Record, head: Sequence[Record]) -> int:
    """Where the next record begins. A quoted cell may run over several lines."""
    return next((later.number for later in head if later.number > record.number), record.number + 1)


def _header_index(head: Sequence[Record], wanted: Collection[str], file: str, unit: str) -> int:
    """The first of the records that most look like a header, above all by holding wanted names."""
    # Two rows of numbers are data: nothing below them is taken for the header.
    numeric = (index for index, record in enumerate(head) if record.is_mostly_numbers)
    reach = next(islice(numeric, 1, None), len(head))

    def merit(index: int) -> tuple[int, bool, int]:
        record = head[index]
        # Names that are all numbers can be told from data only by standing first.
        could_be = index == 0 or record.numbers < record.filled
        return record.matches(wanted) * could_be, not record.has_number, record.filled

    index = max(range(reach), key=merit)
    header = head[index]
    if not merit(index)[0] and header.is_mostly_numbers:
        raise InputError(
            f"{file} has no header that names {listed(sorted(wanted)) or 'its columns'}: {unit} "
            f"{header.number:,} holds {listed(header.cells, 4)}. Name its "
            f"{counted(len(header.cells), 'column')} with dataset.columns=[...], or set "
            "dataset.skip_rows to reach the header."
        )
    return index


def _header_names(header: Record, body: Sequence[Record], unquoted: str | None) -> list[str]:
    """Nameless columns on the left are an index, and get the names that pandas gives them."""
    names = [cell.strip() for cell in header.cells]
    if _has_row_names(header, body, unquoted):
        names.insert(0, "")
    spare = (f"Unnamed: 0{f'.{number}' if number else ''}" for number in range(len(names)))
    for index in range(next(index for index, name in enumerate(names) if name)):
        if any(_cell(record, index) for record in body):
            names[index] = next(name for name in spare if name not in names)
    return names


def _has_row_names(header: Record, body: Sequence[Record], unquoted: str | None) -> bool:
    """R writes a distinct name before each row, and nothing for it in the header.

    A header that lacks its last name looks the same, so bare numbers must count upwards.
    """
    labels = [record.cells[0].strip() for record in body]
    if (
        any(len(record.cells) != len(header.cells) + 1 for record in body)
        or not all(any(_cell(record, index) for record in body) for index in (1, -1))
        or len(set(labels)) < len(labels)
        or any(_NUMBER.fullmatch(label) and not label.isdecimal() for label in labels)
    ):
        return False
    numbers = [int(label) for label in labels if label.isdecimal()]
    return unquoted is None or (
        numbers == sorted(numbers) and not (unquoted == "," and _could_be_split_decimals(body))
    )


def _could_be_split_decimals(body: Sequence[Record]) -> bool:
    """A column of decimal commas without quotes also makes each row one field too long."""
    columns = zip(*(record.cells for record in body), strict=True)
    whole = [all(cell.strip().lstrip("-").isdigit() for cell in cells) for cells in columns]
    return any(left and right for left, right in pairwise(whole))


def _given_names(head: Sequence[Record], columns: Sequence[str]) -> list[str]:
    """The names, after as many blanks as the table has blank columns on its left."""
    margin = min(
        next(index for index, cell in enumerate(record.cells) if cell.strip()) for record in head
    )
    return [""] * min(margin, max(len(head[-1].cells) - len(columns), 0)) + list(columns)


def _cell(record: Record, index: int) -> str:
    return record.cells[index].strip() if index < len(record.cells) else ""


def _has_gap(record: Record) -> bool:
    return any(cell.strip() in MISSING_WORDS - {""} for cell in record.cells)
