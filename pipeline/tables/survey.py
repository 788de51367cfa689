"""The first pass: what is wrong with the rows, and what the training rows are like."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from pipeline.tables.checks import Breach, Breaches, check_values
from pipeline.tables.labels import spelled
from pipeline.tables.levels import count_levels, require_few_levels
from pipeline.tables.part import Span
from pipeline.tables.profile import Moments
from pipeline.tables.reader import Draft

KeyT = TypeVar("KeyT")


@dataclass(frozen=True)
class Audit:
    gaps: dict[str, Breach]
    """The missing values of each column that has any."""
    breaches: Breaches

    @classmethod
    def of(cls, span: Span, typed: pl.DataFrame, draft: Draft) -> Self:
        gaps = {name: Breach(len(at), ((int(at[0]), None),)) for name, at in draft.gaps.items()}
        return cls(gaps, check_values(typed, span.first, span.reader, draft.is_valid))

    def __add__(self, later: Self) -> Self:
        return type(self)(_added(self.gaps, later.gaps), _added(self.breaches, later.breaches))


@dataclass(frozen=True)
class Survey:
    audit: Audit
    kept: int
    held_out: int
    training: int
    numbers: Moments
    targets: Moments
    levels: dict[str, Counter[str]]

    def __add__(self, later: Self) -> Self:
        levels = _added(self.levels, later.levels)
        for name, counts in levels.items():
            require_few_levels(name, len(counts))
        return type(self)(
            self.audit + later.audit,
            self.kept + later.kept,
            self.held_out + later.held_out,
            self.training + later.training,
            self.numbers + later.numbers,
            self.targets + later.targets,
            levels,
        )


def survey(span: Span) -> Survey:
    return reduce(add, map(_survey_of_block, span.divided()))


def _survey_of_block(span: Span) -> Survey:
    typed, _ = span.read()
    draft = span.draft(typed)
    block = draft.block
    # Invalid rows end the run once the pass has listed them all, and must not reach the sums.
    training = block.training() if draft.is_valid else block[:0]
    assert training.targets is not None
    return Survey(
        Audit.of(span, typed, draft),
        len(block),
        0 if block.held_out is None else int(block.held_out.sum()),
        len(training),
        Moments.of(training.numbers, has_gaps=bool(draft.gaps)),
        Moments.of(training.targets, has_gaps=False),
        {
            name: count_levels(name, draft.levels[index], training.codes[:, index])
            for index, name in enumerate(span.reader.categories)
        },
    )


def audit_new_rows(span: Span) -> Audit:
    typed, _ = span.read()
    draft = span.draft(typed)
    span.reader.finished(draft, span.place)
    return Audit.of(span, typed, draft)


def sampled_split_keys(span: Span, rows: int) -> np.ndarray:
    draft = span.draft(span.read()[0])
    assert draft.split_keys is not None
    return draft.split_keys[span.reader.holdout.is_sampled(draft.block.positions, rows)]


def comparable_column(span: Span, name: str) -> pl.Series:
    cells = span.read()[0][name]
    if span.reader.columns[name].kind == "category":
        return spelled(cells, span.reader.gaps)
    return cells.cast(pl.Float64) if cells.dtype.is_numeric() else cells


def _added(first: Mapping[KeyT, Any], later: Mapping[KeyT, Any]) -> dict[KeyT, Any]:
    return {
        **first,
        **{key: first[key] + value if key in first else value for key, value in later.items()},
    }
