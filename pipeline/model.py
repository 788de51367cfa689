"""A fitted model: it predicts, saves and loads, and holds no training rows."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from pipeline import storage
from pipeline.core.arrays import Array
from pipeline.engines.base import Engine
from pipeline.engines.local import Local
from pipeline.errors import InputError
from pipeline.stages.given import as_dataset
from pipeline.stages.load import load_new
from pipeline.stages.predict import Predicted, Predictor, predict
from pipeline.stages.settings import require_level
from pipeline.tables.schema import Schema

MODEL_FOLDER = "model"


@dataclass(frozen=True, repr=False)
class Model:
    predictor: Predictor

    @property
    def schema(self) -> Schema:
        return self.predictor.design.schema

    def predict(self, data: Any, interval: float | None = 0.95, **reading: Any) -> pl.DataFrame:
        """A row for each row of `data`, a path or a frame whose columns are matched by name.

        `mean_low` and `mean_high` bound the mean, and `low` and `high` a new observation of row
        weight 1. With `interval=None` they are left out, which is faster. `reading` takes the
        settings of `Dataset`, such as `missing` or `separator`.
        """
        with self.stream(as_dataset(data, **reading), interval, Local(), False) as (blocks, _):
            return pl.concat([block.frame for block in blocks])

    @contextmanager
    def stream(
        self, dataset: Any, interval: float | None, engine: Engine, keep_columns: bool
    ) -> Iterator[tuple[Iterator[Predicted], tuple[str, ...]]]:
        """The predictions block by block, and the notes from reading the rows."""
        if interval is not None:
            require_level(interval)
        with (
            engine,
            closing(load_new(dataset, self.schema, engine=engine, keep_frame=keep_columns)) as rows,
        ):
            yield predict(self.predictor, rows, interval, engine), rows.notes

    def evaluate(
        self, numbers: Array, codes: Array, interval: float | None = 0.95
    ) -> dict[str, Array]:
        """`predict` for rows that are arrays already, laid out as in a `Block`."""
        return self.predictor.evaluate(numbers, codes, interval)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write it to `folder`/model."""
        place = Path(folder).expanduser() / MODEL_FOLDER
        if place.exists():
            raise InputError(f"{place} exists already, and is never overwritten.")
        storage.write(self.predictor, place)

    def __repr__(self) -> str:
        inputs, terms = len(self.schema.features), self.predictor.design.width
        return f"<Model of {', '.join(self.schema.targets)}: {inputs:,} inputs, {terms:,} terms>"


def load(folder: str | os.PathLike[str]) -> Model:
    """The model that `save` wrote, given its own folder or that of its run."""
    path = Path(folder).expanduser()
    return Model(storage.read(path / MODEL_FOLDER if (path / MODEL_FOLDER).is_dir() else path))
