"""Gaussian bumps around centres: exp(−½‖(x − c)/scale‖² / width²)."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pipeline.bases.base import Basis, Judge, grow, require_room
from pipeline.bases.centres import place_centres, spacing
from pipeline.bases.expansion import Expansion
from pipeline.bases.gaussians import Gaussians
from pipeline.bases.inputs import Inputs
from pipeline.core.arrays import Array, nonzero
from pipeline.errors import InputError
from pipeline.named import numbers_to_try

_COUNTS_TO_TRY = {
    False: (2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192),
    True: (64, 128, 256, 512, 1024),
}


@dataclass(frozen=True)
class Rbf(Basis):
    """`centers` is a count, a list of counts, or points. `width` is a number or a list of them.

    `scale` is each input's unit of length. By default a given width is in the inputs' own units
    if there is one input or the points are given, and otherwise in standard deviations.
    """

    centers: int | Sequence[Any] | str = "auto"
    width: float | Sequence[float] | str = "auto"
    scale: Sequence[float] | str = "auto"

    def __post_init__(self) -> None:
        if _are_points(self.centers):
            points = _finite("basis.centers", self.centers)
            points = points.reshape(len(points), -1)
            object.__setattr__(self, "centers", tuple(map(tuple, points.tolist())))
        if not (isinstance(self.scale, str) and self.scale == "auto"):
            scale = _finite("basis.scale", self.scale).ravel()
            if not (scale > 0).all():
                raise InputError("basis.scale must be auto, or a length above 0 for each input.")
            object.__setattr__(self, "scale", tuple(scale.tolist()))
        super().__post_init__()

    def choices(self) -> Mapping[str, Sequence[Any]]:
        counts: Sequence[int] = ()
        if self._points is None:
            counts = numbers_to_try("basis.centers", self.centers, least=1, whole=True)
        require_room(max(counts, default=0) if self._points is None else len(self._points), "rbf")
        return {"centers": counts, "width": numbers_to_try("basis.width", self.width, least=1e-300)}

    def settle(self, inputs: Inputs, best_of: Judge[Self]) -> Self:
        own = inputs.named(self.columns).numbers()
        if not own or (self.centers != "auto" and not (own.penalised and self.width == "auto")):
            return self
        sizes = [self]
        if self.centers == "auto":
            most = own.rows if own.penalised else max(2 * own.rows // 3, 1)
            counts = sorted({min(count, most) for count in _COUNTS_TO_TRY[own.penalised]})
            sizes = [replace(self, centers=count) for count in counts]
        if self.width != "auto":
            return grow(sizes, best_of, patience=2)
        if not own.penalised:
            best = grow(sizes, best_of, patience=3)
            return best if len(own) == 1 else best._widened(own, best_of)
        best = sizes[0]._widened(own, best_of)
        for size in sizes[1:]:
            larger = replace(best, centers=size.centers)
            narrower = replace(larger, width=larger._width / 2 ** (1 / len(own)))
            previous, best = best, best_of([best, larger, narrower])
            if best == previous:
                break
        return best

    def learn(self, inputs: Inputs) -> Expansion:
        origin, scale = inputs.vector("mean"), self._scale(inputs)
        centres = self._centres(inputs, origin, scale)
        width = self._width if self.width != "auto" else _natural_width((centres - origin) / scale)
        return Gaussians(inputs.names, centres, scale * width)

    @cached_property
    def _points(self) -> Array | None:
        return np.array(self.centers) if _are_points(self.centers) else None

    @property
    def _width(self) -> float:
        return float(self.choices()["width"][0])

    def _scale(self, inputs: Inputs) -> Array:
        if self.scale != "auto":
            if len(self.scale) != len(inputs):
                raise InputError(f"basis.scale needs one length for each of {inputs.names}.")
            return np.array(self.scale)
        if self.width != "auto" and (len(inputs) == 1 or self._points is not None):
            return np.ones(len(inputs))
        return nonzero(inputs.vector("sd"))

    def _centres(self, inputs: Inputs, origin: Array, scale: Array) -> Array:
        if self._points is not None:
            if self._points.shape[1] != len(inputs):
                raise InputError(
                    f"Each point in basis.centers needs one value for each of {inputs.names}."
                )
            return self._points
        (count,) = self.choices()["centers"] or (min(16, inputs.rows),)
        sample = inputs.sample()
        if len(inputs) == 1 and count > 1:
            even = np.linspace(inputs.vector("low"), inputs.vector("high"), count)
            if _covers(sample[:, 0], even[:, 0]):
                return even
        unit = scale * nonzero((inputs.vector("sd") / scale).max())
        return origin + place_centres((sample - origin) / unit, count) * unit

    def _widened(self, inputs: Inputs, best_of: Judge[Self]) -> Self:
        """With the best of widths that double, from that of the spacing of the centres."""
        gaussians, scale = self.learn(inputs), self._scale(inputs)
        assert isinstance(gaussians, Gaussians)
        natural = float(gaussians.widths[0] / scale[0])
        start = replace(self, scale=tuple(scale))
        widths = natural * 2.0 ** np.arange(-1, 7)
        best = grow([replace(start, width=width) for width in widths.tolist()], best_of, 2)
        return best_of([best, *(replace(best, width=best._width * 2**k) for k in (-0.5, 0.5))])


def _are_points(centers: Any) -> bool:
    """Whole numbers are counts. Points have a decimal point, or are lists themselves."""
    if isinstance(centers, str) or not isinstance(centers, Sized):
        return False
    return any(isinstance(item, float | np.floating | Sized) for item in centers)  # type: ignore[attr-defined]


def _finite(setting: str, value: Any) -> Array:
    try:
        return np.asarray_chkfinite(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{setting} must hold finite numbers, as many in each entry.") from None


def _covers(values: Array, grid: Array) -> bool:
    """Whether the data leaves no stretch of an even grid empty, where a Gaussian could run wild."""
    gaps = np.diff(np.unique(np.concatenate([values, grid[[0, -1]]])))
    return len(gaps) > 0 and bool(gaps.max() <= 1.001 * (grid[1] - grid[0]))


def _natural_width(centres: Array) -> float:
    """Wide enough to overlap smoothly, and narrow enough to stay well conditioned."""
    return spacing(centres) * (1.0 if centres.shape[1] == 1 else 1.25)
