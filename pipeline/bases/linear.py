"""Each input as it is."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np

from pipeline.bases.base import Basis
from pipeline.bases.expansion import Combination, Expansion, Form, Key
from pipeline.bases.inputs import Inputs
from pipeline.core.arrays import EPS, Array, power_of_two
from pipeline.core.doubled import Doubled, two_sum


@dataclass(frozen=True)
class Linear(Basis):
    def learn(self, inputs: Inputs) -> list[Expansion]:
        # Features that stand side by side share an expansion, and so one array operation.
        runs = groupby(enumerate(inputs), key=lambda pair: pair[1].place - pair[0])
        return [Lines.of(inputs.only(column for _, column in run)) for _, run in runs]


@dataclass(frozen=True, eq=False)
class Lines(Expansion):
    """The columns (x − centre)·scale. The scale is a power of two, and rounds nothing."""

    centre: Array
    scale: Array
    size: Array
    """The root mean square of x, to which its rounding is proportional."""

    @staticmethod
    def of(inputs: Inputs) -> "Lines":
        mean, sd = inputs.vector("mean"), inputs.vector("sd")
        size = np.hypot(mean, sd)
        centre = np.where(sd > 0, mean, inputs.vector("low"))
        return Lines(inputs.names, centre, unit_scale(np.where(sd > 0, sd, size)), size)

    def terms(self) -> list[str]:
        return list(self.columns)

    def sources(self) -> list[str]:
        return self.terms()

    def fill(self, x: Array, out: Array) -> None:
        np.subtract(x, self.centre, out=out)
        if self._is_scaled:
            out *= self.scale

    @cached_property
    def _is_scaled(self) -> bool:
        return bool((self.scale != 1).any())

    @property
    def rounding(self) -> float:
        return 0.0

    def exact(self, x: Array) -> Doubled:
        return two_sum(x, -self.centre).scaled(self.scale)

    def noise(self) -> Array:
        return EPS * self.size * self.scale

    def term_keys(self) -> list[Key]:
        return [((name, 1),) for name in self.columns]

    @cached_property
    def combinations(self) -> list[Combination]:
        shifts = (-self.centre * self.scale).tolist()
        return [
            {key: scale, (): shift} if shift else {key: scale}
            for key, scale, shift in zip(self.term_keys(), self.scale.tolist(), shifts, strict=True)
        ]

    def in_form(self, form: Form) -> Self:
        scale = unit_scale(self.size) if form == "anchored" else np.ones_like(self.scale)
        return replace(self, centre=np.zeros_like(self.centre), scale=scale)


def unit_scale(sizes: Array) -> Array:
    """Powers of two that bring the sizes near 1. Those near enough already are left alone."""
    scale = 1 / power_of_two(np.clip(np.where(sizes > 0, sizes, 1.0), 1e-300, 1e300))
    return np.where((scale >= 1 / 8) & (scale <= 8), 1.0, scale)
