"""What a finished survey means: a schema and a profile, or the reason for a refusal."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from pipeline.errors import InputError
from pipeline.tables.checks import Breach
from pipeline.tables.dataset import Dataset
from pipeline.tables.levels import refuse_identifier, settled_levels
from pipeline.tables.names import counted
from pipeline.tables.part import Span, place_among
from pipeline.tables.profile import Profile
from pipeline.tables.schema import Feature, Schema
from pipeline.tables.survey import Survey, comparable_column


def learn(survey: Survey, spans: Sequence[Span], dataset: Dataset) -> tuple[Schema, Profile]:
    reader, rows, numbers = spans[0].reader, survey.training, survey.numbers
    imputes = dataset.missing == "impute"
    empty = [reader.numbers[index] for index in np.flatnonzero(numbers.count == 0)]
    if empty := empty + [name for name, counts in survey.levels.items() if not counts]:
        raise InputError(
            f"Column {empty[0]!r} has no values in the training rows. List it in dataset.exclude."
        )
    features = {
        name: Feature(name, reader.columns[name].kind, fill=mean if imputes else None)
        for name, mean in zip(reader.numbers, numbers.mean.tolist(), strict=True)
    }
    level_counts = []
    for name, counts in survey.levels.items():
        if reader.roles.kinds[name] is None:
            refuse_identifier(name, counts)
        levels = settled_levels(name, counts, dataset.similar_levels, partial(_find, spans, name))
        commonest = max(levels, key=levels.__getitem__)
        levels[commonest] += rows - counts.total()
        features[name] = Feature(name, "category", tuple(levels), commonest if imputes else None)
        level_counts.append(np.array(list(levels.values())))
    roles = reader.roles
    schema = Schema(
        tuple(features[name] for name in roles.features), roles.targets, roles.row_weight
    )
    # A value filled with the mean adds to the count and not to the spread.
    sd = numbers.spread / np.sqrt(rows)
    return schema, Profile(
        rows, numbers.low, numbers.high, numbers.mean, sd, survey.targets.mean, tuple(level_counts)
    )


def _find(spans: Sequence[Span], column: str, level: str) -> str:
    for span in spans:
        matches = comparable_column(span, column).eq_missing(level)
        if matches.any():
            return span.place(span.first + (matches.arg_max() or 0))
    raise LookupError(level)


def missing_refusal(gaps: Mapping[str, Breach], spans: Sequence[Span], advice: str) -> InputError:
    lines = [
        f"  {name!r}: {gap.count:,} missing, first at {place_among(spans, gap.examples[0][0])}"
        for name, gap in list(gaps.items())[:20]
    ]
    if len(gaps) > len(lines):
        lines.append(f"  and {counted(len(gaps) - len(lines), 'more column')}")
    return InputError("\n".join(["Some values are missing (empty, NA or NaN):", *lines, advice]))


def tally(gaps: Mapping[str, Breach], names: Iterable[str]) -> str:
    """Such as `6 in 'horsepower', 1 in 'year'`; empty if those columns have no gaps."""
    counts = [f"{gaps[name].count:,} in {name!r}" for name in names if name in gaps]
    return ", ".join(counts[:8]) + (", ..." if len(counts) > 8 else "")
