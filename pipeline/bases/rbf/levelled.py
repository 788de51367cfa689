"""Gaussians that also tell the levels of categories apart, so that each has its own shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.bases.expansion import Expansion
from pipeline.bases.inputs import Inputs
from pipeline.bases.rbf.gaussians import Gaussians
from pipeline.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Levelled(Expansion):
    gaussians: Gaussians
    """Of the coordinates."""
    spans: tuple[int, ...]

    def terms(self) -> list[str]:
        return self.gaussians.terms()

    @property
    def label(self) -> str:
        return replace(self.gaussians, columns=self.columns).label

    def fill(self, x: Array, out: Array) -> None:
        self.gaussians.fill(coordinates(x, self.spans), out)

    def roughness(self) -> Array:
        return self.gaussians.roughness()

    @property
    def rounding(self) -> float:
        return self.gaussians.rounding


def gaussians_of(inputs: Inputs, centres: Array, widths: Array) -> Expansion:
    """The centres are rows of the inputs, and each input has a width. They are put in order."""
    spans, centres = spans_of(inputs), centres[np.lexsort(centres.T[::-1])]
    if max(spans) == 1:
        return Gaussians(inputs.names, centres, widths)
    names = tuple(np.repeat(inputs.names, spans).tolist())
    spread = Gaussians(names, coordinates(centres, spans), np.repeat(widths, spans))
    return Levelled(inputs.names, spread, spans)


def spans_of(inputs: Inputs) -> tuple[int, ...]:
    """How many coordinates each input has: one for a number, and one for each level."""
    return tuple(len(each.levels) or 1 for each in inputs)


def coordinates(x: Array, spans: Sequence[int]) -> Array:
    """Numbers as they are, and categories as indicators, which put all levels equally far apart."""
    return np.hstack(
        [
            column[:, None] == np.arange(span) if span > 1 else column[:, None]
            for column, span in zip(x.T, spans, strict=True)
        ]
    )
