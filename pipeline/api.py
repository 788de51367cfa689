"""The one place where the stages are put in order."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from functools import reduce
from numbers import Integral
from operator import add
from typing import Any

import polars as pl

from pipeline.bases import Basis
from pipeline.core.covariance import Covariance
from pipeline.core.solvers import Solver
from pipeline.core.threads import one_blas_thread
from pipeline.engines.base import Engine
from pipeline.engines.local import Local
from pipeline.errors import InputError
from pipeline.fitted import Fit
from pipeline.model import Model
from pipeline.named import require_flag
from pipeline.stages import select as selection
from pipeline.stages.design import Designer
from pipeline.stages.given import as_dataset
from pipeline.stages.load import load
from pipeline.stages.metrics import Metrics, flatten
from pipeline.stages.misfit import Misfit
from pipeline.stages.predict import Predicted, Predictor
from pipeline.stages.settings import Inference, Select
from pipeline.stages.solve import solve_and_diagnose
from pipeline.stages.training import Training
from pipeline.tables.split import Split
from pipeline.tables.write import write_frames

__all__ = ["Fit", "Scores", "fit", "predict_file"]

_MANY_PARTS = 6


def fit(
    data: Any,
    target: Any = None,
    features: Any = None,
    *,
    basis: Basis | str = "linear",
    solver: Solver | str = "svd",
    intercept: bool = True,
    errors: str = "classical",
    cluster: str | None = None,
    level: float = 0.95,
    split: Split | float = 0.0,
    select: Select | str = "loo",
    engine: Engine | None = None,
    seed: int = 0,
    **reading: Any,
) -> Fit:
    """Fit `target` in `data`: a path, a polars or pandas frame, or a `Dataset`.

    `reading` takes the other settings of `Dataset`, such as `exclude`, `categorical`,
    `row_weight` and `missing`. Nothing is written or logged. Refusals raise `InputError`.
    """
    dataset = as_dataset(data, target=target, features=features, **reading)
    basis, solver = Basis.resolve(basis), Solver.resolve(solver)
    split = split if isinstance(split, Split) else Split(split)
    select = select if isinstance(select, Select) else Select(select)
    inference, engine = Inference(errors, cluster, level), engine or Local()
    require_flag("intercept", intercept)
    if not isinstance(seed, Integral):
        raise InputError(f"seed must be a whole number, not {seed!r}.")

    with engine, ExitStack() as limits:
        table = load(dataset, engine=engine, split=split, cluster=cluster, seed=seed)
        try:
            training = Training.of(table, engine, seed)
            if len(training.parts) >= _MANY_PARTS:
                # Woken between two passes, BLAS's own threads would spin through the second.
                limits.enter_context(one_blas_thread())
            folds = select.folds if select.by == "kfold" else 0
            designer = Designer(table.schema, training, solver, bool(intercept), folds)
            choice = selection.select(basis, designer, select.by)
            in_memory = dataset.frame is not None and isinstance(engine, Local)
            solution, projection, found = solve_and_diagnose(choice, solver, errors, in_memory)
            covariance = Covariance.of(
                errors, found.training.squares, training.rows, projection.spare, found.robust
            )
        except BaseException:
            table.close()
            raise

    sections = {
        "basis": choice.basis.settings(),
        "solver": vars(solver),
        "split": asdict(split),
        "select": asdict(select),
        "inference": asdict(inference),
    }
    settings = {"basis": basis.name, "solver": solver.name, "intercept": intercept, "seed": seed}
    settings |= {f"{name}.{k}": v for name, section in sections.items() for k, v in section.items()}
    model = Model(Predictor.of(choice.rows, solution, covariance))
    return Fit(model, settings, table, solution, choice, projection, found)


@dataclass
class Scores:
    """What `predict_file` did. There are metrics if the rows came with their targets."""

    rows: int = 0
    extrapolated: int = 0
    metrics: Metrics = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def predict_file(
    model: Model,
    data: Any,
    output: str | os.PathLike[str],
    *,
    interval: float | None = 0.95,
    engine: Engine | None = None,
) -> Scores:
    """Stream the rows of `data` to a new file, in order, with the predictions beside them."""
    scores = Scores()
    misfits: list[Misfit] = []

    def beside(blocks: Iterator[Predicted]) -> Iterator[pl.DataFrame]:
        for block in blocks:
            scores.rows += len(block.frame)
            scores.extrapolated += int(block.frame["extrapolated"].sum())
            misfits.extend(filter(None, [block.misfit]))
            yield _side_by_side(block.given, block.frame)

    with model.stream(as_dataset(data), interval, engine or Local(), True) as (blocks, notes):
        write_frames(beside(blocks), output)
    scores.notes = notes
    if misfits and (misfit := reduce(add, misfits)).rows:
        scores.metrics = flatten(misfit.metrics(), model.schema.targets)
    return scores


def _side_by_side(given: pl.DataFrame | None, added: pl.DataFrame) -> pl.DataFrame:
    """The user's columns keep their names. One of ours that would clash gets an underscore."""
    assert given is not None
    taken, columns = set(given.columns), []
    for column in added:
        name = column.name
        while name in taken:
            name += "_"
        taken.add(name)
        columns.append(column.alias(name))
    return given.hstack(columns)
