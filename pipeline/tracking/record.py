"""What MLflow is told about a fit, apart from its files. Saved in the run's folder as run.json."""

from __future__ import annotations

import hashlib
import json
import math
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pipeline.errors import InputError
from pipeline.tracking.location import redact

if TYPE_CHECKING:
    from pipeline.api import Fit

RECORD_FILE = "run.json"

SWEEP_TAG = "sweep"
GROUP_TAG = "orthofit.group"
"""Equal for runs that may be ranked together: those on the same data, target and split."""
GROUP_TITLE_TAG = "orthofit.group_title"

MOST_WEIGHT_METRICS = 50
MOST_SERIES_POINTS = 200
LONGEST_KEY = 200


@dataclass(frozen=True)
class Heading:
    """What is known of a run before it starts."""

    name: str
    experiment: str
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    started: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Receipt:
    run_id: str
    experiment: str


@dataclass(frozen=True)
class Failure:
    status: Literal["FAILED", "KILLED"]
    reason: str
    facts: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, error: BaseException) -> Self:
        if isinstance(error, InputError):
            return cls("FAILED", str(error), error.facts)
        if isinstance(error, Exception):
            return cls("FAILED", f"{type(error).__name__}: {error}")
        return cls("KILLED", "Interrupted.")


@dataclass(frozen=True)
class Record:
    """A finished run."""

    heading: Heading
    finished: float
    metrics: dict[str, float]
    series: dict[str, list[tuple[int, float]]]
    """Metrics that MLflow plots against a step."""
    dataset: dict[str, str]

    @classmethod
    def of(cls, fit: Fit, heading: Heading, extra: Mapping[str, float | None] | None) -> Self:
        digest = fit.table.digest()
        return cls(
            heading=replace(
                heading,
                params=heading.params | as_params(fit.settings),
                tags=heading.tags | _group_tags(fit, heading, digest),
            ),
            finished=time.time(),
            # MLflow's compare page starts by plotting whichever metric comes first.
            metrics=finite(
                {"loo_rmse": None, **fit.metrics, **_weight_metrics(fit), **(extra or {})}
            ),
            series=_series(fit),
            dataset={"name": fit.table.label, "digest": digest, "uri": fit.table.origin},
        )

    def write(self, folder: Path) -> None:
        (folder / RECORD_FILE).write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        file = folder / RECORD_FILE
        if not file.is_file():
            raise InputError(f"{folder} is not the folder of a finished run: no {RECORD_FILE}.")
        fields = json.loads(file.read_text(encoding="utf-8"))
        return cls(**fields | {"heading": Heading(**fields["heading"])})


def as_params(settings: Mapping[str, object]) -> dict[str, str]:
    """Settings spelt as they would be typed. Those that are not set are left out."""
    return {
        key: redact(value if isinstance(value, str) else _as_json(value))
        for key, value in settings.items()
        if value is not None
    }


def finite(metrics: Mapping[str, float | None]) -> dict[str, float]:
    """MLflow has no null, and would store infinity as a plausible-looking number."""
    return {
        key: float(value)
        for key, value in metrics.items()
        if value is not None and math.isfinite(value)
    }


def legal_keys(names: Iterable[str]) -> list[str]:
    """Distinct MLflow keys for names that may hold any text. One bad key would lose a batch."""
    keys: dict[str, str] = {}
    for name in names:
        key = stem = re.sub(r"[^\w.\- ]", "_", name).lstrip(".")[:LONGEST_KEY] or "_"
        copies = 1
        # Some databases compare keys without regard to case.
        while key.casefold() in keys:
            copies += 1
            key = f"{stem} -{copies}"
        keys[key.casefold()] = key
    return list(keys.values())


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _weight_metrics(fit: Fit) -> dict[str, float | None]:
    if fit.weights.height > MOST_WEIGHT_METRICS:
        return {}
    several = len(fit.table.schema.targets) > 1
    return {
        f"weight.{target}.{term}" if several else f"weight.{term}": weight
        for target, term, weight in fit.weights.select("target", "term", "weight").iter_rows()
    }


def _series(fit: Fit) -> dict[str, list[tuple[int, float]]]:
    spectrum = [float(value) for value in fit.singular_values]
    series = {
        "weights": _points(fit.weights["weight"].to_list()),
        "singular_value": _points(spectrum),
        "log10_singular_value": _points([math.log10(s) if s > 0 else None for s in spectrum]),
    }
    if fit.selection is not None:
        series["selection_score"] = _points(fit.selection["score"].to_list())
    return series


def _points(values: list[float] | list[float | None]) -> list[tuple[int, float]]:
    """Steps count from 1. A long series is thinned evenly, and keeps both of its ends."""
    count = min(len(values), MOST_SERIES_POINTS)
    kept = (i * (len(values) - 1) // max(count - 1, 1) for i in range(count))
    return [
        (i + 1, value) for i in kept if (value := values[i]) is not None and math.isfinite(value)
    ]


def _group_tags(fit: Fit, heading: Heading, digest: str) -> dict[str, str]:
    schema, settings = fit.table.schema, fit.settings
    title = f"{fit.table.label}: {', '.join(schema.targets)}, {fit.metrics['rows']:,} rows"
    if sheet := heading.params.get("dataset.sheet"):
        title += f" of sheet {sheet}"
    if schema.row_weight:
        title += f" weighted by {schema.row_weight}"
    by, share, column = (settings.get(f"split.{key}") for key in ("by", "test", "column"))
    if by == "flag":
        title += f", held out by {column}"
    elif share:
        title += f", {share:.4g} held out " + (f"by {by} ({column})" if column else "at random")
        title += "" if by == "time" else f", seed {settings.get('seed')}"
    # The label is only a name: a renamed copy of a file is still the same data.
    identity = digest + title.removeprefix(fit.table.label)
    return {GROUP_TAG: hashlib.sha256(identity.encode()).hexdigest()[:12], GROUP_TITLE_TAG: title}
