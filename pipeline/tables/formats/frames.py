"""polars and pandas frames."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from pipeline.errors import InputError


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
    return pl.DataFrame({str(name): _column(values) for name, values in frame.items()})


def _column(values: Any) -> pl.Series:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
        return pl.Series(values.to_numpy())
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
