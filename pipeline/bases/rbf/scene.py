"""A sample as the search for Gaussians sees it: free of units, origins and row weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.bases.inputs import Input, Inputs
from pipeline.bases.rbf.centres import on_grid
from pipeline.bases.rbf.levelled import coordinates, spans_of
from pipeline.core.arrays import Array, column_squares, nonzero

_MOST_LEVELS = 200


@dataclass(frozen=True)
class Scene:
    given: Array
    """The inputs of the Gaussians, in their own units."""
    points: Array
    """Their coordinates, from their means and in the units of the search, 1 for a category."""
    spans: tuple[int, ...]
    lines: Array
    """Stand-ins for the model's other terms. Whitened, and of unit variance between them."""
    targets: Array
    whitening: Array
    mean_weight: float

    @staticmethod
    def of(own: Inputs, units: Array, linear: Inputs, most_rows: int) -> "Scene":
        sample = own.draw().thinned(most_rows)
        given, whitening = sample.features[:, own.places], sample.whitening()
        columns = (_columns(each, sample.features[:, each.place]) for each in linear)
        lines = np.hstack([np.empty((len(given), 0)), *columns])
        spans = spans_of(own)
        return Scene(
            given,
            on_grid(coordinates((given - own.vector("mean")) / units, spans)),
            spans,
            lines * whitening / max(lines.shape[1], 1) ** 0.5,
            sample.whitened_targets(),
            whitening,
            float(sample.weights.mean()),
        )

    @cached_property
    def tails(self) -> float:
        """How many times a normal likelihood overrates the evidence, when a few rows hold most of
        the variance: the variance of y², over what it would be if y were normal."""
        squares = self.targets**2
        kurtosis = len(squares) * column_squares(squares) / nonzero(squares.sum(axis=0)) ** 2
        return max(float(kurtosis.mean() - 1) / 2, 1.0)

    def halved(self) -> "Scene":
        """Every other row."""
        by_row = ("given", "points", "lines", "targets", "whitening")
        return replace(self, **{name: getattr(self, name)[::2] for name in by_row})

    def over(self, lengths: Array) -> Array:
        """The points in units of a length for each input, or of one for all."""
        return self.points / np.repeat(np.broadcast_to(lengths, len(self.spans)), self.spans)


def _columns(feature: Input, values: Array) -> Array:
    """A standardised number, or the standardised indicators of the commonest levels."""
    if feature.kind != "category":
        return on_grid((values[:, None] - feature.mean) / nonzero(np.array(feature.sd)))
    levels, counts = np.unique(values, return_counts=True)
    indicators = values[:, None] == levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
    return (indicators - indicators.mean(axis=0)) / nonzero(indicators.std(axis=0))
