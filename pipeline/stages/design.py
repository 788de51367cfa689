"""Learn a basis from the training rows, and pose the least-squares problem."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pipeline.bases import Basis, Inputs, Linear
from pipeline.bases.base import require_room
from pipeline.bases.inputs import Input, Sample
from pipeline.core.arrays import MAX_WIDE_CELLS
from pipeline.core.problem import Problem
from pipeline.core.solvers import Solver
from pipeline.design import Design
from pipeline.errors import InputError
from pipeline.stages.rows import DesignRows, Tiler
from pipeline.stages.training import Training
from pipeline.tables.schema import Schema


@dataclass(frozen=True)
class Designer:
    """All that stays the same from one candidate basis to the next."""

    schema: Schema
    training: Training
    solver: Solver
    intercept: bool
    folds: int

    @cached_property
    def inputs(self) -> Inputs:
        profile = self.training.profile
        statistics = np.column_stack([profile.low, profile.high, profile.mean, profile.sd]).tolist()
        known = dict(zip((each.name for each in self.schema.numbers), statistics, strict=True))
        each = (
            Input(feature.name, feature.kind, place, feature.levels, *known.get(feature.name, ()))
            for place, feature in enumerate(self.schema.features)
        )
        alphas = (0.0, np.inf) if self.solver.alphas == "auto" else self.solver.alphas or (0.0,)
        span = min(alphas), max(alphas)
        return Inputs(tuple(each), self.training.rows, span, cache(self._sample))

    def design(self, basis: Basis) -> Design:
        parts = basis.expand(self.inputs)
        taken = {name for part in parts for name in part.columns}
        parts += Linear().expand(self.inputs.only(c for c in self.inputs if c.name not in taken))
        design = Design.of(self.schema, basis.arranged(parts, self.inputs), self.intercept)
        _require_size(design, self.training.rows)
        return design

    def rows(self, design: Design) -> DesignRows:
        # Centred targets keep a distant origin from costing the residuals their digits.
        offset = self.training.profile.target_mean * self.intercept
        return DesignRows(Tiler(design, offset, self.folds, self.training.seed), self.training)

    def problem(self, rows: DesignRows) -> Problem:
        design = rows.tiler.design
        return Problem(
            rows,
            design.change,
            self.intercept,
            rows.tiler.offset,
            design.noise,
            design.rounding,
            design.roughness() if self.inputs.penalised else (),
            rows.plain() if self.solver.textbook else None,
            inference=True,
        )

    def _sample(self) -> Sample:
        block = self.training.sample()
        is_category = np.array([each.kind == "category" for each in self.schema.features])
        sample = np.empty((len(block), len(is_category)), order="F")
        sample[:, ~is_category], sample[:, is_category] = block.numbers, block.codes
        assert block.targets is not None
        weights = np.ones(len(block)) if block.row_weights is None else block.row_weights
        return Sample(sample, block.targets, weights)


def _require_size(design: Design, rows: int) -> None:
    if not design.width:
        raise InputError("There is nothing to fit: no intercept, and no term.")
    if rows > design.width:
        widest = max(design.parts, key=lambda part: part.width, default=None)
        require_room(design.width, f"The model, mostly {widest and widest.label[:60]},")
    elif rows * design.width > MAX_WIDE_CELLS:
        raise InputError(
            f"With more terms ({design.width:,}) than rows ({rows:,}) the design is held whole, "
            f"which would take {rows * design.width * 8 / 1e9:,.1f} GB. The limit is "
            f"{MAX_WIDE_CELLS * 8 / 1e9:.1f} GB. Use fewer features."
        )
