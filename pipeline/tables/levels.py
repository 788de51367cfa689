"""A category's levels: counting them, and refusing columns that should not be categories."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline.errors import InputError
from pipeline.tables.labels import in_natural_order, likeness

MOST_LEVELS = 10_000
_NAMED_AS_ID = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z]I[dD]")


def count_levels(column: str, names: pl.Series, codes: NDArray[np.int32]) -> Counter[str]:
    counts = np.bincount(codes, minlength=len(names))
    levels: Counter[str] = Counter()
    for name, count in zip(names.to_list(), counts.tolist(), strict=True):
        if name is not None and count:
            levels[name] += count
    require_few_levels(column, len(levels))
    return levels


def require_few_levels(column: str, count: int) -> None:
    if count > MOST_LEVELS:
        raise InputError(
            f"Column {column!r} has at least {count:,} levels, and the limit is {MOST_LEVELS:,}: "
            f"their indicators would need a factor of {8 * count**2 / 1e9:,.1f} GB. If it is an "
            "identifier, list it in dataset.exclude; otherwise group its rare levels."
        )


def refuse_identifier(column: str, counts: Counter[str]) -> None:
    """A term for nearly every row would fit anything and predict nothing."""
    levels, rows = len(counts), counts.total()
    if (levels == rows and rows >= 8) or (levels > 20 and 2 * levels > rows):
        raise InputError(
            f"Column {column!r} looks like an identifier: it has {levels:,} different values in "
            f"{rows:,} rows. List it in dataset.exclude, or in dataset.categorical to fit a term "
            "for each value."
        )


def refuse_numbered_identifier(cells: pl.Series) -> None:
    """Distinct whole numbers may well be measurements, so the name has to say otherwise."""
    if len(cells) >= 8 and cells.n_unique() == len(cells) and (cells == cells.floor()).all():
        raise InputError(
            f"Column {cells.name!r} looks like an identifier: each row has its own whole number. "
            "List it in dataset.exclude, or in dataset.features to use it."
        )


def is_named_as_identifier(column: str) -> bool:
    return bool(_NAMED_AS_ID.fullmatch(column))


def settled_levels(
    column: str, counts: Counter[str], similar: str, find: Callable[[str], str]
) -> dict[str, int]:
    """The levels in natural order, with their counts. `find` gives the place of a spelling."""
    spellings = defaultdict(list)
    for level in sorted(counts, key=lambda level: (-counts[level], level)):
        spellings[level if similar == "keep" else likeness(level)].append(level)
    for usual, *others in spellings.values():
        if others and similar == "error":
            raise InputError(
                f"Column {column!r} has {others[0]!r} at {find(others[0])} and {usual!r} "
                "elsewhere, which differ only in case or punctuation. Set "
                "dataset.similar_levels=merge to make them one level, or =keep to keep both."
            )
    merged = {same[0]: sum(counts[level] for level in same) for same in spellings.values()}
    return {level: merged[level] for level in in_natural_order(merged)}
