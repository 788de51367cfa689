"""A B-spline curve for each input, added up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipeline.bases.base import Basis, Judge, grow, require_room
from pipeline.bases.expansion import Expansion
from pipeline.bases.inputs import Inputs
from pipeline.bases.linear import Lines
from pipeline.bases.spline.bsplines import BSplines
from pipeline.bases.spline.detail import bins_needed, unexplained
from pipeline.errors import InputError
from pipeline.named import numbers_to_try

MAX_DEGREE = 7
_KNOTS_TO_TRY = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_USUAL_KNOTS = 14
_CHECKED_ROWS = 10_000
_MOST_AUTO_TERMS = 600


@dataclass(frozen=True)
class Spline(Basis):
    """`knots` counts both ends. An input with few distinct values gets fewer, or a lower degree."""

    knots: int | Sequence[int] | str = "auto"
    degree: int | Sequence[int] = 3

    def choices(self) -> Mapping[str, Sequence[int]]:
        knots = numbers_to_try("basis.knots", self.knots, least=2, whole=True)
        degrees = numbers_to_try("basis.degree", self.degree, least=1, whole=True, auto=False)
        if degrees[-1] > MAX_DEGREE:
            raise InputError(f"A spline's degree is at most {MAX_DEGREE}. Add knots instead.")
        if knots:
            require_room(knots[-1], f"basis.knots={knots[-1]:,}")
        return {"knots": knots, "degree": degrees}

    def settle(self, inputs: Inputs, best_of: Judge[Self]) -> Self:
        """Without a penalty, the count of knots is all that keeps the curves smooth."""
        curves = len(inputs.named(self.columns).numbers())
        if self.knots != "auto" or not curves or inputs.penalised:
            return self
        most = max(min(inputs.rows // 2, _MOST_AUTO_TERMS) // curves, 2)
        steps = [replace(self, knots=count) for count in _KNOTS_TO_TRY if count <= most]
        return grow(steps, best_of, patience=3)

    def learn(self, inputs: Inputs) -> list[Expansion]:
        if self.knots != "auto":
            return self._curves(inputs, [*self.choices()["knots"]] * len(inputs))
        most = min(3 * inputs.rows, _MOST_AUTO_TERMS) // len(inputs)
        usual = min(_USUAL_KNOTS, max(most, 2))
        coarse = self._curves(inputs, [usual] * len(inputs))
        if inputs.crossed or not inputs.penalised:
            return coarse
        wanted = _knots_wanted(inputs, coarse)
        share = _MOST_AUTO_TERMS // max(sum(count > usual for count in wanted), 1)
        return self._curves(inputs, [max(usual, min(count, share)) for count in wanted])

    def _curves(self, inputs: Inputs, counts: Iterable[int]) -> list[Expansion]:
        (degree,) = self.choices()["degree"]
        parts: list[Expansion] = []
        for column, sample, count in zip(inputs, inputs.sample().T, counts, strict=True):
            values = np.unique(np.concatenate([sample, [column.low, column.high]]))
            if len(values) <= 2:
                parts.append(Lines.of(inputs.only([column])))
                continue
            order = min(degree, len(values) - 1)
            ranks = np.linspace(0, len(values) - 1, min(count, len(values) - order + 1))
            knots = np.unique(np.interp(ranks, np.arange(len(values)), values))
            parts.append(BSplines((column.name,), knots, order))
        return parts


def _knots_wanted(inputs: Inputs, coarse: Sequence[Expansion]) -> list[int]:
    """For each input, enough to follow what the coarse curves miss along it."""
    sample = inputs.draw().thinned(_CHECKED_ROWS)
    targets, whitening = sample.whitened_targets(), sample.whitening()
    if len(targets) < 2 * sum(part.width + 1 for part in coarse):
        return [0] * len(inputs)
    values = sample.features[:, inputs.places].T
    columns = (part.values(x[:, None]) for part, x in zip(coarse, values, strict=True))
    residual = unexplained(whitening * np.hstack([np.ones_like(whitening), *columns]), targets)
    return [bins_needed(x, residual, whitening) for x in values]
