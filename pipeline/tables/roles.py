"""What each column is for, under the data's own spelling of its name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from pipeline.errors import InputError
from pipeline.tables.dataset import Dataset
from pipeline.tables.names import Header, Request, listed
from pipeline.tables.schema import Kind, Schema
from pipeline.tables.source import Source
from pipeline.tables.split import Split


@dataclass(frozen=True)
class Roles:
    features: tuple[str, ...]
    targets: tuple[str, ...]
    row_weight: str | None = None
    split: str | None = None
    cluster: str | None = None
    checks: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    kinds: Mapping[str, Kind | None] = field(default_factory=dict)
    """Every column to read, with the kind that its role demands, if any."""

    @classmethod
    def for_fit(cls, source: Source, dataset: Dataset, split: Split, cluster: str | None) -> Self:
        header = Header(source.names, source.title)

        def each(setting: str, names: Iterable[object]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(header.require(name, setting) for name in names))

        def one(setting: str, name: object) -> str | None:
            return None if name is None else header.require(name, setting)

        targets = each("dataset.target", dataset.targets)
        if not targets:
            raise InputError(
                f"Name the column to fit with dataset.target. The columns of {source.title} are "
                f"{listed(source.names, 12)}."
            )
        row_weight = one("dataset.row_weight", dataset.row_weight)
        split_column = one("split.column", split.column)
        cluster = one("inference.cluster", cluster)
        grouping = (cluster, None if split.by == "time" else split_column)
        excluded = set(each("dataset.exclude", dataset.exclude))
        categorical = each("dataset.categorical", dataset.categorical)
        if dataset.features is None:
            candidates: Iterable[str] = source.names
            excluded |= {*targets, *source.indexes, *filter(None, (row_weight, *grouping))}
        else:
            candidates = each("dataset.features", dataset.features)
        features = tuple(name for name in candidates if name not in excluded)
        for setting, names in (("features", features), ("categorical", categorical)):
            if both := [name for name in targets if name in names]:
                raise InputError(f"{both[0]!r} is a target, so it cannot be in dataset.{setting}.")

        checks = _checks(header, dataset)
        kinds: dict[str, Kind | None] = {name: _checked_kind(checks[name]) for name in checks}
        kinds |= dict.fromkeys(filter(None, grouping), "category")
        kinds |= dict.fromkeys(features)
        kinds |= dict.fromkeys(kinds.keys() & categorical, "category")
        if split.by == "time" and split_column is not None:
            kinds[split_column] = kinds.get(split_column) if split_column in features else None
        kinds |= dict.fromkeys((*targets, *filter(None, [row_weight])), "number")
        return cls(features, targets, row_weight, split_column, cluster, checks, kinds)

    @classmethod
    def for_new_rows(cls, source: Source, dataset: Dataset, schema: Schema) -> Self:
        header = Header(source.names, source.title)
        features = tuple(header.require(feature.name, "The model") for feature in schema.features)
        found = [header.find(name) for name in schema.targets]
        targets = tuple(name for name in found if name is not None and name not in features)
        targets = targets if len(targets) == len(found) else ()
        row_weight = header.find(schema.row_weight) if schema.row_weight else None
        checks = _checks(header, dataset)
        kinds: dict[str, Kind | None] = {name: _checked_kind(checks[name]) for name in checks}
        kinds |= dict.fromkeys((*targets, *filter(None, [row_weight])), "number")
        kinds |= {
            name: feature.kind for name, feature in zip(features, schema.features, strict=True)
        }
        return cls(features, targets, row_weight, checks=checks, kinds=kinds)


def request_for_fit(dataset: Dataset, split: Split, cluster: str | None) -> Request:
    if dataset.features is None:
        return Request(dataset.targets, others=None, same_in_all=True)
    others = (dataset.row_weight, split.column, cluster, *(dataset.checks or ()))
    return Request((*dataset.targets, *dataset.features), _given(others))


def request_for_new_rows(dataset: Dataset, schema: Schema, keep_frame: bool) -> Request:
    features = [feature.name for feature in schema.features]
    others = _given((*schema.targets, schema.row_weight, *(dataset.checks or ())))
    return Request(features or schema.targets, None if keep_frame or not features else others)


def _given(names: Iterable[object]) -> list[str]:
    return [str(name) for name in names if name is not None]


def _checks(header: Header, dataset: Dataset) -> dict[str, Mapping[str, Any]]:
    declared = dataset.checks or {}
    return {header.require(name, "dataset.checks"): rules for name, rules in declared.items()}


def _checked_kind(rules: Mapping[str, Any]) -> Kind | None:
    return None if rules.keys() & {"min", "max"} else "category"
