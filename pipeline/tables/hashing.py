"""Hashes that are the same in every version and on every machine, which polars' own are not."""

from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray


def mixed(values: NDArray[np.integer], seed: int, purpose: str) -> NDArray[np.uint64]:
    """SplitMix64 of each value: one to one, and unrelated between seeds and between purposes."""
    bits = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits += np.uint64(_of_text(f"{purpose} {seed}"))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def fraction(bits: NDArray[np.uint64]) -> NDArray[np.float64]:
    """Hashes as uniform numbers in [0, 1)."""
    return (bits >> np.uint64(11)) * 2.0**-53


def of_labels(labels: pl.Series) -> NDArray[np.uint64]:
    """One number for each label. Whole numbers stand for themselves, which spares a Python call."""
    whole = labels.cast(pl.Int64, strict=False)
    bits = whole.fill_null(0).to_numpy().astype(np.uint64)
    words = whole.cast(pl.String).ne_missing(labels)
    bits[words.to_numpy()] = np.array([_of_text(word) for word in labels.filter(words)], np.uint64)
    return bits


def _of_text(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")
