"""polars and pandas frames."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from pipeline.errors import InputError

_CACHED_ROWS = 4096


def as_polars(frame: Any) -> pl.DataFrame:
    """A pandas frame's index is left behind, and its column names become text."""
    if isinstance(frame, pl.DataFrame):
        return frame
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InputError(
            f"The data must be a path or a polars or pandas frame, not {type(frame).__name__}."
        )
    for name, count in Counter(str(name) for name in frame.columns).items():
        if count > 1:
            raise InputError(f"The frame has {count} columns named {name!r}. Rename them.")
    columns = {str(name): values for name, values in frame.items()}
    arrays = {name: values.to_numpy() for name, values in columns.items() if _is_plain(values)}
    arrays |= _contiguous({name: array for name, array in arrays.items() if not array.flags.forc})
    return pl.DataFrame(
        [
            pl.Series(name, arrays[name]) if name in arrays else _column(values).alias(name)
            for name, values in columns.items()
        ]
    )


def _is_plain(values: Any) -> bool:
    return isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub"


def _contiguous(strided: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Copy the columns of a row-major array a few rows at a time, while those are in the cache."""
    copies = {name: np.empty_like(array) for name, array in strided.items()}
    for start in range(0, max(map(len, strided.values()), default=0), _CACHED_ROWS):
        rows = slice(start, start + _CACHED_ROWS)
        for name, array in strided.items():
            copies[name][rows] = array[rows]
    return copies


def _column(values: Any) -> pl.Series:
    if values.dtype.name == "category":
        levels = pl.Series([None, *map(str, values.cat.categories)], dtype=pl.String)
        return levels.cast(pl.Categorical).gather(values.cat.codes.to_numpy().astype(int) + 1)
    try:
        return pl.Series(pl.from_pandas(values.rename("")))
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        # Objects of mixed types: as text they get the same reading as a file's cells.
        return pl.Series(
            [None if gap else str(value) for value, gap in zip(values, values.isna(), strict=True)]
        )
