"""What the model predicts as one input moves and the others keep their typical values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pipeline.core.arrays import Array, nonzero
from pipeline.tables.schema import Feature

if TYPE_CHECKING:
    from pipeline.fitted import Fit

_SHORTLIST = 40
_TRIAL_POINTS = 9
_MOST_LEVELS = 24
_MOST_CELLS = 200_000


@dataclass(frozen=True)
class Effects:
    fit: Fit

    def sampled(self, feature: Feature) -> Array:
        """The input's values in the sample. A category's are indexes into its levels."""
        sample = self.fit.sample
        values = sample.codes if feature.kind == "category" else sample.numbers
        return values[:, self._column[feature.name]]

    def grid(self, feature: Feature, points: int) -> Array:
        """Even steps over the input's range, or its commonest levels in their order."""
        profile, column = self.fit.table.profile, self._column[feature.name]
        if feature.kind == "category":
            commonest = np.argsort(-profile.level_counts[column], kind="stable")
            return np.sort(commonest[: min(points, _MOST_LEVELS)])
        points = min(points, max(_MOST_CELLS // len(self._column), _TRIAL_POINTS))
        low, high = profile.low[column], profile.high[column]
        # Between the values of a flag or a rating, a flexible basis is free to do anything.
        distinct = np.union1d(self.sampled(feature), [low, high])
        is_rating = len(distinct) <= 5 and len(self.fit.sample) > 10 * len(distinct)
        return distinct if is_rating else np.linspace(low, high, points)

    def along(
        self, feature: Feature, values: Array, level: float | None = None
    ) -> dict[str, Array]:
        """The model's outputs, as `Model.evaluate` names them, at these values of one input."""
        numbers, codes = (np.tile(row, (len(values), 1)) for row in self._typical)
        (codes if feature.kind == "category" else numbers)[:, self._column[feature.name]] = values
        return self.fit.model.evaluate(np.asfortranarray(numbers), codes, level)

    def strongest(self, target: int, most: int) -> Sequence[Feature]:
        """All inputs if they are few, or else those that move this target the farthest."""
        features = self.fit.table.schema.features
        if len(features) <= most:
            return features

        def swing(feature: Feature) -> float:
            predictions = self.along(feature, self.grid(feature, _TRIAL_POINTS))["prediction"]
            return float(np.ptp(predictions[:, target]))

        return sorted(self._shortlist(target), key=swing, reverse=True)[:most]

    def _shortlist(self, target: int) -> Sequence[Feature]:
        """Trying each of thousands of inputs takes too long, so correlation picks some to try."""
        schema, sample, profile = self.fit.table.schema, self.fit.sample, self.fit.table.profile
        assert sample.targets is not None
        centred = sample.targets[:, target] - sample.targets[:, target].mean()
        likeness = np.abs(centred @ ((sample.numbers - profile.mean) / nonzero(profile.sd)))
        numbers = schema.numbers
        likeliest = np.argsort(-likeness, kind="stable")[:_SHORTLIST]
        return [*(numbers[index] for index in likeliest), *schema.categories[:_SHORTLIST]]

    @cached_property
    def _typical(self) -> tuple[Array, Array]:
        """Each number's median, as a value that occurs, and each category's commonest level."""
        numbers = np.quantile(self.fit.sample.numbers, 0.5, axis=0, method="nearest")
        levels = [counts.argmax() for counts in self.fit.table.profile.level_counts]
        return numbers, np.array(levels, dtype=np.int32)

    @cached_property
    def _column(self) -> dict[str, int]:
        schema = self.fit.table.schema
        return {
            feature.name: index
            for features in (schema.numbers, schema.categories)
            for index, feature in enumerate(features)
        }
