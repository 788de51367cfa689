"""How missing values are spelled."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from pipeline.tables.dataset import Dataset

MISSING_WORDS = frozenset(
    ["", "NA", "N/A", "n/a", "?", "#N/A", "#NA", "<NA>", "NULL", "null", "NaN", "nan", "NaT"]
)


@dataclass(frozen=True)
class Gaps:
    words: tuple[str, ...]
    numbers: tuple[float, ...]
    """Stand-ins such as -9.99, which match however they are written."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        declared = [word.strip() for word in dataset.missing_values or ()]
        words = MISSING_WORDS.union(declared).difference(dataset.not_missing or ())
        numbers = pl.Series(declared, dtype=pl.String).cast(pl.Float64, strict=False)
        return cls(tuple(sorted(words)), tuple(numbers.drop_nulls()))

    def cleaned(self, text: pl.Series) -> pl.Series:
        """`text` without padding, and null where it is missing."""
        text = text.str.strip_chars()
        return _blanked(text, text.is_in(self.words))

    def without_stand_ins(self, numbers: pl.Series) -> pl.Series:
        if not self.numbers:
            return numbers
        # In the column's own precision: -9.99 as a float32 is not -9.99 as a float64.
        stand_ins = pl.Series(self.numbers).cast(numbers.dtype).implode()
        return _blanked(numbers, numbers.is_in(stand_ins))


def _blanked(cells: pl.Series, where: pl.Series) -> pl.Series:
    return cells.set(where.fill_null(False), None) if where.any() else cells
