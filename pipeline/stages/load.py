"""Open the data, validate it, and learn what the training rows are like."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add, methodcaller
from typing import Any

import numpy as np
import polars as pl

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.tables.checks import check_unique, refusal
from pipeline.tables.dataset import Dataset
from pipeline.tables.digest import combined, shares
from pipeline.tables.files import Scratch
from pipeline.tables.holdout import SAMPLED_KEYS
from pipeline.tables.learning import learn, missing_refusal, tally
from pipeline.tables.names import counted
from pipeline.tables.part import Span, gather, place_among
from pipeline.tables.planning import parse, plan_parsing, reader_for_fit, reader_for_new_rows
from pipeline.tables.profile import Profile
from pipeline.tables.reader import Reader
from pipeline.tables.roles import request_for_fit, request_for_new_rows
from pipeline.tables.schema import Schema
from pipeline.tables.source import Source, open_source
from pipeline.tables.split import Split
from pipeline.tables.survey import (
    Audit,
    Survey,
    audit_new_rows,
    comparable_column,
    sampled_split_keys,
    survey,
)


@dataclass(frozen=True)
class Rows:
    """Validated rows that can be read again and again, until closed."""

    schema: Schema
    parts: Sequence[Span]
    notes: tuple[str, ...]
    """What was skipped, dropped or filled in, as sentences."""
    label: str
    origin: str
    _source: Source
    _scratch: Scratch
    _engine: Engine

    def digest(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        work, each = methodcaller("hashed"), shares(self._source, sum(p.rows for p in self.parts))
        is_small = len(each) == 1
        return combined(map(work, each) if is_small else self._engine.map(work, each, "Hashing"))

    def place(self, position: int) -> str:
        """Such as `line 14 of sales.csv`."""
        return place_among(self.parts, int(position))

    def close(self) -> None:
        self._scratch.close()


@dataclass(frozen=True)
class Table(Rows):
    """Rows to fit."""

    profile: Profile
    rows_held_out: int
    rows_dropped: int


def load(
    dataset: Dataset,
    *,
    engine: Engine,
    split: Split = Split(),  # noqa: B008
    cluster: str | None = None,
    seed: int = 0,
) -> Table:
    with _scratch_for(dataset) as scratch:
        source = open_source(dataset, request_for_fit(dataset, split, cluster), scratch, seed)
        reader, notes = reader_for_fit(source, dataset, split, cluster, seed)
        spans = _spans(source, reader, engine, scratch)
        holdout = replace(reader.holdout, cutoff=_cutoff(spans, engine))
        spans = _reading(spans, holdout=holdout)
        found = engine.reduce(survey, add, spans, "Checking")
        _require_valid(found.audit, spans, engine)
        _require_rows(found, spans, dataset, split)
        schema, profile = learn(found, spans, dataset)

    gaps, dropped = found.audit.gaps, _count(spans) - found.kept
    if dropped:
        causes = tally(gaps, filter(reader.drop_if_missing.__contains__, gaps))
        notes.append(f"Dropped {counted(dropped, 'row')} with missing values: {causes}.")
    if filled := tally(gaps, (name for name in gaps if name not in reader.drop_if_missing)):
        notes.append(f"Imputed with the training mean or the commonest level: {filled}.")
    return Table(
        schema,
        _reading(spans, schema=schema, is_complete=not gaps),
        tuple(notes),
        dataset.label,
        dataset.origin,
        source,
        scratch,
        engine,
        profile,
        found.held_out,
        dropped,
    )


def load_new(
    dataset: Dataset, schema: Schema, *, engine: Engine, keep_frame: bool, seed: int = 0
) -> Rows:
    """Rows to predict. None is dropped: with `missing=drop` a gap stays NaN or UNSEEN."""
    with _scratch_for(dataset) as scratch:
        request = request_for_new_rows(dataset, schema, keep_frame)
        source = open_source(dataset, request, scratch, seed)
        reader = reader_for_new_rows(source, dataset, schema, keep_frame)
        spans = _spans(source, reader, engine, scratch)
        audit = engine.reduce(audit_new_rows, add, spans, "Checking")
        _require_valid(audit, spans, engine)

        named = zip(reader.roles.features, schema.features, strict=True)
        unfilled = [name for name, feature in named if feature.fill is None and name in audit.gaps]
        if unfilled and dataset.missing != "drop":
            raise missing_refusal(
                {name: audit.gaps[name] for name in unfilled},
                spans,
                "Set dataset.missing=drop to leave those rows without a prediction, or fit the "
                "model with dataset.missing=impute.",
            )
    notes = list(source.notes)
    if unfilled:
        notes.append(f"Rows with missing values get no prediction: {tally(audit.gaps, unfilled)}.")
    if filled := tally(
        audit.gaps, (name for name in reader.roles.features if name not in unfilled)
    ):
        notes.append(f"Imputed as in training: {filled}.")
    spans = _reading(spans, is_complete=not audit.gaps)
    return Rows(schema, spans, tuple(notes), dataset.label, dataset.origin, source, scratch, engine)


@contextmanager
def _scratch_for(dataset: Dataset) -> Iterator[Scratch]:
    """Temporary files outlive a successful load, for the passes that follow."""
    scratch = Scratch(dataset.scratch)
    try:
        yield scratch
    except BaseException:
        scratch.close()
        raise


def _spans(source: Source, reader: Reader, engine: Engine, scratch: Scratch) -> list[Span]:
    pieces = source.pieces
    if jobs := plan_parsing(pieces, reader, scratch):
        # The first piece is here already: it was read to see what the columns hold.
        parsed = [parse(jobs[0], reader)]
        if jobs[1:]:
            parsed += engine.map(partial(parse, reader=reader), jobs[1:], "Reading")
        in_order = iter(parsed)
        pieces = [next(in_order) if piece.is_text else piece for piece in pieces]
    spans = gather(pieces, reader)
    if not spans:
        raise InputError(f"There are no rows in {source.title}.")
    return spans


def _reading(spans: Sequence[Span], **changes: Any) -> list[Span]:
    reader = replace(spans[0].reader, **changes)
    return [replace(span, reader=reader) for span in spans]


def _count(spans: Sequence[Span]) -> int:
    return spans[-1].first + spans[-1].rows


def _cutoff(spans: Sequence[Span], engine: Engine) -> float | None:
    holdout, rows = spans[0].reader.holdout, _count(spans)
    if holdout.split.by == "flag":
        return 1.0
    if not holdout.split.test:
        return None
    if holdout.split.by == "random" and rows > SAMPLED_KEYS:
        return 1 - holdout.split.test
    keys = engine.map(partial(sampled_split_keys, rows=rows), spans, "Splitting")
    return holdout.best_cutoff(np.concatenate(list(keys)))


def _require_valid(audit: Audit, spans: Sequence[Span], engine: Engine) -> None:
    reader, breaches = spans[0].reader, dict(audit.breaches)
    for name, rules in reader.roles.checks.items():
        if rules.get("unique"):
            cells = engine.map(partial(comparable_column, name=name), spans, "Checking uniqueness")
            breaches |= check_unique(pl.concat(list(cells)))
    if breaches:
        raise refusal(breaches, partial(place_among, spans))


def _require_rows(found: Survey, spans: Sequence[Span], dataset: Dataset, split: Split) -> None:
    if found.audit.gaps and dataset.missing == "error":
        raise missing_refusal(
            found.audit.gaps,
            spans,
            "Set dataset.missing=drop to leave those rows out, or dataset.missing=impute to fill "
            "the features in.",
        )
    if not found.training:
        rows = _count(spans)
        raise InputError(
            f"No rows are left to fit. Of {rows:,}, {rows - found.kept:,} have missing values, "
            f"{found.held_out:,} are held out and {found.kept - found.held_out:,} have weight 0."
        )
    if split.by == "flag" and not found.held_out:
        raise InputError(f"split.column={split.column} flags no row as held out.")
