"""Cells as the names of levels or groups."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline.tables.gaps import Gaps
from pipeline.tables.names import folded

_FEW_LEVELS = 256


@dataclass(frozen=True)
class Labels:
    """A column as its distinct cells, so that text is cleaned once and not in every row."""

    names: pl.Series
    """Null for a missing value. Two cells may clean to the same name."""
    codes: NDArray[np.integer]

    @classmethod
    def of(cls, cells: pl.Series, gaps: Gaps) -> Self:
        if cells.dtype in (pl.Categorical, pl.Enum, pl.Null, pl.Boolean):
            cells = cells.cast(pl.String)
        distinct = cells.unique().sort(nulls_last=True)
        if cells.dtype == pl.String:  # The same in a tenth of the time, for a short block.
            codes = cells.cast(pl.Enum(distinct.drop_nulls())).to_physical().cast(pl.Int32)
            codes = codes.fill_null(len(distinct) - 1) if codes.has_nulls() else codes
        else:
            codes = cells.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int32)
        if len(distinct) > _FEW_LEVELS:
            return cls(spelled(distinct, gaps), codes.to_numpy())
        return cls(_spelled_again(tuple(distinct.cast(pl.String)), gaps), codes.to_numpy())

    def is_missing(self) -> NDArray[np.bool_]:
        return self.names.is_null().to_numpy()[self.codes]


def spelled(cells: pl.Series, gaps: Gaps) -> pl.Series:
    """One spelling for a level, whether it arrives as 1, 1.0 or " 1"."""
    text = gaps.cleaned(cells.cast(pl.String))
    if gaps.numbers:
        stand_in = text.cast(pl.Float64, strict=False).is_in(gaps.numbers)
        text = text.set(stand_in.fill_null(False), None)
    tidied = pl.first().str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)
    return text.to_frame().select(tidied.str.replace(r"^(-?\d+)\.0+$", "$1")).to_series()


@lru_cache(maxsize=64)
def _spelled_again(cells: tuple[str | None, ...], gaps: Gaps) -> pl.Series:
    """Each block of each pass meets the same few levels, and spelling them takes a millisecond."""
    return spelled(pl.Series(cells, dtype=pl.String), gaps)


def likeness(level: str) -> str:
    """Equal for levels that are probably one, typed in two ways."""
    return folded(level).strip(".\0\u200b\ufeff")


def in_natural_order(levels: Iterable[str]) -> list[str]:
    """Numbers by value, and `week 2` before `week 10`."""

    def key(level: str) -> tuple[object, ...]:
        if re.fullmatch(r"-?\d+(\.\d+)?", level):
            return 0, float(level), level
        runs = re.split(r"(\d{1,18})", level.casefold())
        return 1, [int(run) if index % 2 else run for index, run in enumerate(runs)], level

    return sorted(levels, key=key)
