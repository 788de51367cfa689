"""sketch.json: what the comparison page draws of a run, in a few tens of kilobytes."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from pipeline.report.effects import Effects
from pipeline.tables.schema import Kind

if TYPE_CHECKING:
    from pipeline.fitted import Fit

FILE = "sketch.json"

_VERSION = 1
_MOST_VALUES = 500
_MOST_INPUTS = 12


@dataclass(frozen=True)
class Curve:
    kind: Kind
    x: list[float]
    y: list[float]


@dataclass(frozen=True)
class Sketch:
    """Of the first target."""

    target: str
    curves: dict[str, Curve]
    """The partial effects of the strongest inputs, categories aside."""
    rows: Curve | None
    """A sample of the data, if there is one input alone."""
    weights: dict[str, float]
    """Of the first terms."""
    spectrum: list[tuple[int, float]]
    """Places and values of the nonzero singular values, with unit columns. Thinned if many."""

    @classmethod
    def of(cls, fit: Fit) -> Self:
        schema, effects = fit.table.schema, Effects(fit)
        inputs = [each for each in effects.strongest(0, _MOST_INPUTS) if each.kind != "category"]
        curves, rows = {}, None
        for feature in inputs:
            x = effects.grid(feature, _MOST_VALUES // len(inputs))
            y = effects.along(feature, x)["prediction"][:, 0]
            curves[feature.name] = Curve(feature.kind, x.tolist(), y.tolist())
        if len(schema.features) == len(inputs) == 1 and fit.sample.targets is not None:
            some = _evenly(len(fit.sample))
            x, y = effects.sampled(inputs[0])[some], fit.sample.targets[some, 0]
            rows = Curve(inputs[0].kind, x.tolist(), y.tolist())
        terms = min(len(fit.solution.weights), _MOST_VALUES)
        weights = dict(fit.weights.head(terms).select("term", "weight").iter_rows())
        values = fit.conditioning.scaled_values[: fit.solution.rank]
        spectrum = [(int(index) + 1, float(values[index])) for index in _evenly(len(values))]
        return cls(schema.targets[0], curves, rows, weights, spectrum)

    def to_json(self) -> str:
        return json.dumps({"version": _VERSION, **asdict(self)})

    @classmethod
    def read(cls, folder: Path | None) -> Self | None:
        """None if there is no sketch that this version can read. The run is ranked all the same."""
        if folder is None:
            return None
        try:
            fields = json.loads((folder / FILE).read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return None
        if fields.pop("version", None) != _VERSION:
            return None
        curves = {name: Curve(**curve) for name, curve in fields["curves"].items()}
        return cls(
            **fields | {"curves": curves, "rows": fields["rows"] and Curve(**fields["rows"])}
        )


def _evenly(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, _MOST_VALUES)).round().astype(int)
