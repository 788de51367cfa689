"""One target of a fit, with what several sections need to know of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pipeline.core.arrays import Array
from pipeline.report.text import short

if TYPE_CHECKING:
    from pipeline.fitted import Fit


_DOTS = 2000
_SEED = 0x0F17_5EED
"""Not one that made the user's data, or the lots would follow it."""


def lots(rows: int) -> Array:
    """The same shuffle of these rows each time. Even steps could fall in with a cycle in them."""
    return np.random.default_rng(_SEED).permutation(rows)


@dataclass(frozen=True)
class Target:
    fit: Fit
    index: int
    sampled: dict[str, Array]
    """`Fit.influence` and `observed`, for this target and the rows that are drawn."""
    picked: Array
    """The rows of the sample that are drawn."""

    @staticmethod
    def first(fit: Fit, most: int) -> list[Target]:
        """The first targets. They share out the dots, so that a page's size has a bound."""
        count = min(len(fit.table.schema.targets), most)
        picked = lots(len(fit.sample)) < _DOTS // count
        sample = fit.sample[picked]
        assert sample.targets is not None
        columns = {**fit.influence(sample), "observed": sample.targets}
        return [
            Target(
                fit,
                index,
                {key: a if a.ndim == 1 else a[:, index] for key, a in columns.items()},
                picked,
            )
            for index in range(count)
        ]

    @property
    def name(self) -> str:
        return self.fit.table.schema.targets[self.index]

    def heading(self, topic: str) -> str:
        several = len(self.fit.table.schema.targets) > 1
        return f"{topic}: {short(self.name)}" if several else topic

    @property
    def sampling(self) -> str | None:
        """A sentence, if not all rows are drawn."""
        drawn, rows = len(self.sampled["fitted"]), self.fit.table.profile.rows
        return f"The dots are a sample of {drawn:,} of the {rows:,} rows." if drawn < rows else None
