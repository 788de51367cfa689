"""A B-spline curve for each input, added up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipeline.bases.base import Basis, Judge, grow, require_room
from pipeline.bases.bsplines import BSplines
from pipeline.bases.expansion import Expansion
from pipeline.bases.inputs import Inputs
from pipeline.bases.linear import Lines
from pipeline.errors import InputError
from pipeline.named import numbers_to_try

MAX_DEGREE = 7
_KNOTS_TO_TRY = {False: (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64), True: (10, 20, 40, 80, 160)}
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
        curves = len(inputs.named(self.columns).numbers())
        if self.knots != "auto" or not curves:
            return self
        most = min(inputs.rows // 2, _MOST_AUTO_TERMS) // curves
        least, *more = _KNOTS_TO_TRY[inputs.penalised]
        counts = [min(least, max(_MOST_AUTO_TERMS // curves, 2)), *(n for n in more if n <= most)]
        steps = [replace(self, knots=count) for count in counts]
        return grow(steps, best_of, patience=1 if inputs.penalised else 3)

    def learn(self, inputs: Inputs) -> list[Expansion]:
        choices = self.choices()
        (count,), (degree,) = choices["knots"] or (6,), choices["degree"]
        parts: list[Expansion] = []
        for column, sample in zip(inputs, inputs.sample().T, strict=True):
            values = np.unique(np.concatenate([sample, [column.low, column.high]]))
            if len(values) <= 2:
                parts.append(Lines.of(inputs.only([column])))
                continue
            order = min(degree, len(values) - 1)
            ranks = np.linspace(0, len(values) - 1, min(count, len(values) - order + 1))
            knots = np.unique(np.interp(ranks, np.arange(len(values)), values))
            parts.append(BSplines((column.name,), knots, order))
        return parts
