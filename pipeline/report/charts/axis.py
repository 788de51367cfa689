"""An axis: its range, and where its ticks go."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from pipeline.core.arrays import Array
from pipeline.report.text import number, short

_MARGIN = 0.04
_LEVEL_SPACING = 17
_UNITS_PER_DAY = {"Y": 1 / 365.25, "M": 12 / 365.25, "D": 1, "h": 24, "m": 1440, "s": 86400}
_CALENDAR = np.array([date.min, date.max], dtype="datetime64[D]").astype(float)

Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class Axis:
    title: str = ""
    kind: Literal["number", "count", "log", "date", "category", "hidden"] = "number"
    """A date is in days since 1970, and a category is an index into `levels`."""
    levels: Sequence[str] = ()
    covers: ArrayLike | None = None
    """Values that set the range, in place of the marks' own."""

    def coordinates(self, values: ArrayLike) -> Array:
        """Values, on the scale along which this axis is even."""
        floats = np.atleast_1d(np.asarray(values, dtype=float))
        if self.kind != "log":
            return floats
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log10(floats)

    def span(self, values: Sequence[ArrayLike]) -> tuple[float, float]:
        """The coordinates of the two ends."""
        if self.kind == "category":
            return -0.5, len(self.levels) - 0.5
        covered = values if self.covers is None else [self.covers]
        places = np.concatenate([[], *map(self.coordinates, covered)])
        places = places[np.isfinite(places)]
        low, high = (places.min(), places.max()) if len(places) else (0.0, 0.0)
        size = max(abs(low), abs(high))
        if high - low <= 1e-14 * size:
            margin = 0.1 * size if size and self.kind == "number" else 1.0
        else:
            margin = _MARGIN * (high - low)
        return low - margin, high + margin

    def ticks(self, low: float, high: float, pixels: float, spacing: float) -> Ticks:
        """Coordinates with their labels, about `spacing` pixels apart or more."""
        most = max(int(pixels / spacing), 2)
        match self.kind:
            case "hidden":
                return []
            case "category":
                step = -(-len(self.levels) * _LEVEL_SPACING // int(pixels))
                return [(at, short(self.levels[at], 12)) for at in range(0, len(self.levels), step)]
            case "date" if _CALENDAR[0] < low and high < _CALENDAR[1]:
                return _date_ticks(low, high, most)
            case "log" if high - low > 2:
                powers = _round_values(low, high, most, whole=True)
                return [(p, number(10.0**p) if abs(p) < 3 else f"1e{p:.0f}") for p in powers]
            case "log":
                return _short_log_ticks(low, high, most)
        return _number_ticks(low, high, most, whole=self.kind == "count")


def _round_values(low: float, high: float, most: int, whole: bool = False) -> Array:
    # In units of a power of ten, since the locator takes a very short range for an empty one.
    unit = 1.0 if whole else 10 ** np.floor(np.log10(high - low))
    locator = MaxNLocator(most + 1, steps=[1, 2, 5, 10], integer=whole)
    values = np.asarray(locator.tick_values(low / unit, high / unit)) * unit
    return values[(low <= values) & (values <= high)]


def _number_ticks(low: float, high: float, most: int, whole: bool = False) -> Ticks:
    values = _round_values(low, high, most, whole)
    # Enough digits to tell neighbours apart, however far from zero they are.
    digits = 4 + int(np.log10(max(abs(low), abs(high)) / (high - low)).clip(0, 12))
    return [(value, number(value, digits)) for value in values]


def _short_log_ticks(low: float, high: float, most: int) -> Ticks:
    if high - low < 1:
        return [(np.log10(at), label) for at, label in _number_ticks(10**low, 10**high, most)]
    values = np.outer(10 ** np.arange(np.floor(low), high), [1, 2, 5] if most > 3 else [1, 3]).flat
    return [(np.log10(value), number(value)) for value in values if low <= np.log10(value) <= high]


def _date_ticks(low: float, high: float, most: int) -> Ticks:
    """Whole years if the range holds a few, or else whole months, and so on."""
    unit = next((u for u, rate in _UNITS_PER_DAY.items() if (high - low) * rate >= 2.5), "s")
    ends = (np.array([low, high]) * 86400).astype("datetime64[s]").astype(f"datetime64[{unit}]")
    first, last = ends.astype(float)
    steps = _round_values(first + 1, max(last, first + 2), most - 1, whole=True)
    moments = steps.astype(np.int64).astype(ends.dtype)
    days = moments.astype("datetime64[s]").astype(float) / 86400
    if unit in "YMD":
        labels = [str(moment) for moment in moments]
    else:
        spelling = {"h": "%b %d %H:%M", "m": "%H:%M", "s": "%H:%M:%S"}[unit]
        labels = [moment.item().strftime(spelling) for moment in moments]
    return [(day, label) for day, label in zip(days, labels, strict=True) if day <= high]
