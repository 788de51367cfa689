"""Every split gives each row a key, and holds out the rows whose key reaches a cutoff."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import InputError
from pipeline.tables import hashing
from pipeline.tables.labels import Labels
from pipeline.tables.split import Split

# Up to this many rows the cutoff is found from all keys, and beyond it from a sample of them.
SAMPLED_KEYS = 1_000_000

_FLAGS = dict.fromkeys(("1", "true", "yes", "test"), 1.0) | dict.fromkeys(
    ("0", "false", "no", "train"), 0.0
)


@dataclass(frozen=True)
class Holdout:
    split: Split = field(default_factory=Split)
    seed: int = 0
    cutoff: float | None = None

    def held_out(self, keys: NDArray[np.float64] | None) -> NDArray[np.bool_] | None:
        return None if keys is None or self.cutoff is None else keys >= self.cutoff

    def random_keys(self, positions: NDArray[np.int64]) -> NDArray[np.float64] | None:
        if self.split.by != "random" or not self.split.test:
            return None
        return hashing.fraction(hashing.mixed(positions, self.seed, "split"))

    def group_keys(self, groups: NDArray[np.uint64]) -> NDArray[np.float64]:
        # Hashed again, so that folds drawn from the groups' hashes are unrelated to the split.
        return hashing.fraction(hashing.mixed(groups, self.seed, "split"))

    def flag_keys(self, flags: Labels, place: Callable[[int], str]) -> NDArray[np.float64]:
        words = flags.names.str.to_lowercase().fill_null("0").to_list()
        keys = np.array([_FLAGS.get(word, np.nan) for word in words])[flags.codes]
        if np.isnan(keys).any():
            row = int(np.isnan(keys).argmax())
            raise InputError(
                f"split.column has {flags.names[int(flags.codes[row])]!r} at {place(row)}. Flag "
                "held-out rows with 1, true, yes or test, and others with 0, false, no or train."
            )
        return keys

    def is_sampled(self, positions: NDArray[np.int64], rows: int) -> NDArray[np.bool_]:
        return hashing.fraction(hashing.mixed(positions, 0, "cutoff")) * rows < SAMPLED_KEYS

    def best_cutoff(self, keys: NDArray[np.float64]) -> float:
        """The nearest to the wanted share that keeps ties together and empties neither side."""
        distinct, counts = np.unique(keys, return_counts=True)
        if len(distinct) < 2:
            what = f"values in {self.split.column!r}" if self.split.column else "rows"
            raise InputError(f"split.test needs at least two different {what} to hold some out.")
        held = len(keys) - np.cumsum(counts)[:-1]
        return float(distinct[1:][np.abs(held - self.split.test * len(keys)).argmin()])
