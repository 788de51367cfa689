"""Sines and cosines of each input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.bases.base import Basis, require_room
from pipeline.bases.expansion import Expansion
from pipeline.bases.inputs import Input, Inputs
from pipeline.core.arrays import EPS, Array
from pipeline.errors import InputError, require_one_of
from pipeline.named import numbers_to_try

DAYS_IN = {"year": 365.2425, "week": 7.0, "day": 1.0}


@dataclass(frozen=True)
class Fourier(Basis):
    """`period` is in the input's units, or on a date `day`, `week` or `year`.

    With `auto` it is the longest of those that the dates cover, or else the input's range.
    """

    period: float | Sequence[float] | str = "auto"
    harmonics: int | Sequence[int] = 3

    def choices(self) -> Mapping[str, Sequence[Any]]:
        periods: Sequence[float] = ()
        if isinstance(self.period, str):
            require_one_of("basis.period, unless a number,", self.period, ("auto", *DAYS_IN))
        else:
            periods = numbers_to_try("basis.period", self.period, least=1e-300)
        counts = numbers_to_try("basis.harmonics", self.harmonics, least=1, whole=True, auto=False)
        require_room(2 * counts[-1], f"basis.harmonics={counts[-1]:,}")
        return {"period": periods, "harmonics": counts}

    def learn(self, inputs: Inputs) -> list[Expansion]:
        (harmonics,) = self.choices()["harmonics"]
        return [
            Waves((each.name,), *self._period(each, inputs), harmonics, max(-each.low, each.high))
            for each in inputs
        ]

    def _period(self, column: Input, inputs: Inputs) -> tuple[float, str]:
        """Its length and its name."""
        span = column.high - column.low
        if self.period == "auto":
            for name, days in DAYS_IN.items():
                if column.kind == "date" and span >= 0.9 * days:
                    return days, name
            # One step more than the range, so that evenly spaced ends do not share a phase.
            distinct = len(np.unique(inputs.only([column]).sample()))
            period = span * distinct / (distinct - 1) if distinct > 1 else 1.0
        elif isinstance(self.period, str):
            if column.kind != "date":
                raise InputError(
                    f"basis.period={self.period} is for dates, and {column.name!r} holds numbers. "
                    "Give the period as a number, or name the date in basis.columns."
                )
            return DAYS_IN[self.period], self.period
        else:
            (period,) = self.choices()["period"]
        return period, f"{period:.6g}"


@dataclass(frozen=True, eq=False)
class Waves(Expansion):
    """sin(2πkx/period) and cos(2πkx/period), for k from 1 to `harmonics`."""

    period: float
    period_name: str
    harmonics: int
    size: float

    size_field = "harmonics"

    def terms(self) -> list[str]:
        turns = f"({self.columns[0]}/{self.period_name})"
        return [f"{wave}{k + 1}{turns}" for k in range(self.harmonics) for wave in ("sin", "cos")]

    @property
    def label(self) -> str:
        return f"fourier({self.columns[0]}/{self.period_name})"

    def fill(self, x: Array, out: Array) -> None:
        # The remainder is exact, so a distant origin costs the phase nothing.
        step = np.exp(np.fmod(x[:, 0], self.period) * (2j * np.pi / self.period))
        wave = step
        for place in range(0, self.width, 2):
            out[:, place], out[:, place + 1] = wave.imag, wave.real
            wave = wave * step

    def roughness(self) -> Array:
        """Curvature. It treats a sine and its cosine alike, so the origin does not matter."""
        return np.diag(self._orders**2 / np.sqrt(2))

    @property
    def rounding(self) -> float:
        return 8 * EPS * self.harmonics

    def noise(self) -> Array:
        return 2 * np.pi * EPS * self._orders * (1 + self.size / self.period)

    @property
    def _orders(self) -> Array:
        return np.repeat(np.arange(1.0, self.harmonics + 1), 2)
