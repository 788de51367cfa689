"""A finished fit: its tables, its model, and a way back to its rows."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pipeline.core.arrays import Array
from pipeline.core.conditioning import Conditioning
from pipeline.core.covariance import Covariance
from pipeline.core.path import Path as RidgePath
from pipeline.core.solution import Solution
from pipeline.design import Design
from pipeline.errors import InputError
from pipeline.model import Model
from pipeline.stages import dependence, inference
from pipeline.stages.checks import Geometry
from pipeline.stages.diagnose import INFLUENTIAL_ROWS, SHOWN_ROWS, Findings
from pipeline.stages.load import Table
from pipeline.stages.metrics import Metrics, fit_metrics, flatten
from pipeline.stages.misfit import Misfit
from pipeline.stages.predict import by_target
from pipeline.stages.projection import Projection
from pipeline.stages.select import Choice
from pipeline.stages.training import joined
from pipeline.tables.block import Block
from pipeline.tables.write import write_csv, write_frames


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The tables are polars frames, worked out on first use. Undefined values are null."""

    model: Model
    settings: dict[str, Any]
    table: Table
    solution: Solution
    _choice: Choice
    _projection: Projection
    _found: Findings

    @cached_property
    def weights(self) -> pl.DataFrame:
        """target, term, weight, std_error, t, p_value, low, high."""
        level = self.settings["inference.level"]
        return inference.weight_table(self._design, self.solution, self._covariance, level)

    @cached_property
    def metrics(self) -> Metrics:
        solution, projection, found = self.solution, self._projection, self._found
        system, conditioning = self._choice.system, self.conditioning
        values = {
            "rows": found.training.rows,
            "rows_dropped": self.table.rows_dropped,
            "rows_held_out": self.table.rows_held_out,
            "terms": self._design.width,
            "rank": solution.rank,
            "effective_df": projection.used,
            "residual_df": projection.spare,
            **fit_metrics(found, projection, self._covariance),
            **inference.overall_test(system, solution, projection, self._misfit, self._covariance),
            "alpha": solution.alpha,
            **self._geometry.checks,
            "idempotence_error": self._geometry.idempotence_error,
            "max_leverage": found.leverage.value,
            "log10_condition": conditioning.log10_condition,
            "log10_condition_scaled": conditioning.log10_condition_scaled,
            "log10_condition_gram": 2 * conditioning.log10_condition,
            "backward_error": solution.backward_error,
            "trusted_digits": solution.trusted_digits,
        }
        return flatten(values, self._targets)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was dropped, filled in or passed over, as sentences."""
        notes = [*self.table.notes, *self._choice.notes]
        if count := self._found.unseen_levels:
            notes.append(f"Held-out rows not scored, for a level unseen in training: {count:,}.")
        return tuple(notes)

    @property
    def selection(self) -> pl.DataFrame | None:
        """The settings that varied, alpha, effective_df, score and chosen, if any did."""
        return self._choice.table

    @property
    def is_tuned(self) -> bool:
        """Whether the training targets chose the basis or the penalty, which intervals ignore."""
        return self._choice.is_tuned

    @property
    def smoothness(self) -> dict[str, float]:
        """The penalty that ridge estimated for each curve, where there are several."""
        shares = self._choice.system.smoothness
        return {label: share * self.solution.alpha for label, share in shares.items()}

    @cached_property
    def anova(self) -> pl.DataFrame:
        """Sequential sums of squares. Empty for ridge and for wide data."""
        system, squares = self._choice.system, self._misfit.squares
        return inference.anova(self._design, system, self.solution, squares)

    # Conditioning and dependence.

    @cached_property
    def conditioning(self) -> Conditioning:
        return Conditioning.of(self._choice.system)

    @property
    def singular_values(self) -> Array:
        return self.conditioning.singular_values

    @property
    def rank_cutoff(self) -> float:
        """On unit columns, a singular value below this is rounding."""
        return float(self._choice.system.rank.tolerance.min())

    @cached_property
    def filter_factors(self) -> Array | None:
        """The share of each direction that ridge keeps, largest first."""
        if not (alpha := self.solution.alpha):
            return None
        return np.sort(RidgePath.of(self._choice.system, alpha).filters(np.array([alpha]))[:, 0])[
            ::-1
        ]

    @cached_property
    def dependencies(self) -> list[tuple[str, ...]]:
        """For each exact dependency, the terms in it."""
        terms = self._design.terms
        return [tuple(terms[at] for at in np.flatnonzero(each)) for each in self._relations]

    @cached_property
    def equations(self) -> list[str]:
        """The same dependencies, solved for their last term."""
        return [dependence.equation(self._design.terms, each) for each in self._relations]

    @cached_property
    def terms(self) -> pl.DataFrame:
        """term, estimable, vif."""
        inflation, estimable = self.conditioning.variance_inflation, self.solution.estimable
        inflation = np.full(len(estimable), np.nan) if inflation is None else inflation
        return inference.frame(
            {"term": self._design.terms, "estimable": estimable, "vif": inflation}
        )

    @cached_property
    def near_dependencies(self) -> pl.DataFrame:
        """condition_index, term, proportion."""
        return dependence.near_dependencies(self._design, self.conditioning)

    @cached_property
    def lengths(self) -> pl.DataFrame:
        """The sides of the triangle y = ŷ + e, measured from 0 and from the mean."""
        misfit, geometry = self._misfit, self._geometry
        return inference.frame(
            {
                "target": self._targets,
                "y": np.sqrt(misfit.total),
                "fitted": geometry.fitted,
                "residual": np.sqrt(misfit.squares),
                "angle_degrees": geometry.checks["angle_degrees"],
                "y_centred": np.sqrt(misfit.spread),
                "fitted_centred": geometry.fitted_centred,
            }
        )

    # Rows.

    def rows(self) -> pl.DataFrame:
        """Each training row's position in the data, residual, leverage and influence."""
        return pl.concat(self._row_frames())

    def write_rows(self, path: str | os.PathLike[str]) -> None:
        """Stream `rows()` to a new file."""
        write_frames(self._row_frames(), path)

    def influence(self, block: Block) -> dict[str, Array]:
        """The columns of `rows()` for some training rows, such as `sample`."""
        return self._projection.measures(self._projection.project(block), self._covariance)

    @cached_property
    def sample(self) -> Block:
        """Up to 2,000 training rows, for plots."""
        return joined(self._found.shown)[:SHOWN_ROWS]

    @cached_property
    def influential(self) -> pl.DataFrame:
        """For each target, the rows of leverage 1 and then those of largest Cook's distance."""
        standouts, frames = self._found.standouts, []
        measures, positions = self.influence(standouts.block), standouts.block.positions
        for place, target in enumerate(self._targets):
            order = np.argsort(-standouts.pull[:, place], kind="stable")[:INFLUENTIAL_ROWS]
            columns = {
                "target": target,
                "place": [self.table.place(position) for position in positions[order]],
                "position": positions[order],
                "leverage": measures["leverage"][order],
            }
            own = ("studentized", "cooks_distance", "dffits")
            frames.append(inference.frame(columns | {k: measures[k][order, place] for k in own}))
        return pl.concat(frames)

    # Using it.

    def predict(self, data: Any, interval: float | None = 0.95, **reading: Any) -> pl.DataFrame:
        """prediction, mean_low, mean_high, low, high, extrapolated. See `Model.predict`."""
        return self.model.predict(data, interval, **reading)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables, the metrics and the model. Nothing is overwritten."""
        path = Path(folder).expanduser()
        tables = {
            "weights.csv": self.weights,
            "terms.csv": self.terms,
            "anova.csv": self.anova,
            "influential.csv": self.influential,
            "selection.csv": self.selection,
        }
        for name in (*tables, "metrics.json"):
            if (path / name).exists():
                raise InputError(f"{path / name} exists already, and is never overwritten.")
        self.model.save(path)
        for name, table in tables.items():
            if table is not None and len(table):
                write_csv(table, path / name)
        text = json.dumps(self.metrics, indent=1, ensure_ascii=False, allow_nan=False)
        (path / "metrics.json").write_text(text + "\n", encoding="utf-8")

    def close(self) -> None:
        """Remove the temporary files now, not when the fit is collected. `rows()` needs them."""
        self.table.close()

    # The report sits above this layer, so it is looked up only when someone displays a fit.

    def __repr__(self) -> str:
        return import_module("pipeline.report.terminal").summary(self)

    def _repr_html_(self) -> str:
        return import_module("pipeline.report.page").fragment(self)

    @property
    def _design(self) -> Design:
        return self.model.predictor.design

    @property
    def _covariance(self) -> Covariance:
        return self.model.predictor.covariance

    @property
    def _targets(self) -> tuple[str, ...]:
        return self.table.schema.targets

    @property
    def _misfit(self) -> Misfit:
        return self._found.training

    @cached_property
    def _geometry(self) -> Geometry:
        return Geometry.of(self._choice.system, self.solution, self._found)

    @cached_property
    def _relations(self) -> list[Array]:
        return dependence.relations(
            self._design, self._choice.system.rank, self.solution.null_space
        )

    def _row_frames(self) -> Iterator[pl.DataFrame]:
        kept, training = self._found.kept, self._choice.rows.training
        for rows in [joined(kept)] if kept else self._projection.of_all(training):
            measures = self._projection.measures(rows, self._covariance)
            yield by_target({"position": rows.positions, **measures}, self._targets)
