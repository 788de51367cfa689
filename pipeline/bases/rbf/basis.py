"""Gaussian bumps around centres: exp(−½‖(x − c)/scale‖² / width²)."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pipeline.bases.base import Basis, Judge, grow, require_room
from pipeline.bases.expansion import Expansion
from pipeline.bases.inputs import Inputs
from pipeline.bases.linear import Linear
from pipeline.bases.rbf.centres import common_unit, natural_width, place_centres
from pipeline.bases.rbf.gaussians import Gaussians
from pipeline.bases.rbf.levelled import gaussians_of
from pipeline.bases.rbf.search import Search
from pipeline.core.arrays import Array, nonzero
from pipeline.errors import InputError
from pipeline.named import numbers_to_try, require_flag

_COUNTS_TO_TRY = (2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192)
_MOST_SLOPES = 500
_MOST_LEVELS = 32


@dataclass(frozen=True)
class Rbf(Basis):
    """`centers` is a count, a list of counts, or points. `width` is a number or a list of them.

    `scale` is each input's unit of length. By default a given width is in the inputs' own units
    if there is one input or the points are given, and otherwise in standard deviations.
    `trend` adds a linear term for each input: by default, when ridge chooses the centres.
    """

    centers: int | Sequence[Any] | str | Expansion = "auto"
    """The search leaves the finished Gaussians here."""
    width: float | Sequence[float] | str = "auto"
    scale: Sequence[float] | str = "auto"
    trend: bool | str = "auto"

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
        if self.trend != "auto":
            require_flag("basis.trend, unless auto,", self.trend)
        super().__post_init__()

    def choices(self) -> Mapping[str, Sequence[Any]]:
        counts: Sequence[int] = ()
        if self._points is None and not isinstance(self.centers, Expansion):
            counts = numbers_to_try("basis.centers", self.centers, least=1, whole=True)
        require_room(max(counts, default=0) if self._points is None else len(self._points), "rbf")
        return {"centers": counts, "width": numbers_to_try("basis.width", self.width, least=1e-300)}

    def settle(self, inputs: Inputs, best_of: Judge[Self]) -> Self:
        own = inputs.named(self.columns).numbers()
        if not own or (self.centers != "auto" and not (own.penalised and self.width == "auto")):
            return self
        if not own.crossed:
            return self._searched(inputs)
        if self.centers != "auto":
            return self
        # Only a fit of the whole model shows what a factor of a product is worth.
        counts = sorted({min(count, max(2 * own.rows // 3, 1)) for count in _COUNTS_TO_TRY})
        return grow([replace(self, centers=count) for count in counts], best_of, patience=3)

    def learn(self, inputs: Inputs) -> Expansion:
        if isinstance(self.centers, Expansion):
            return self.centers
        origin, scale = inputs.vector("mean"), self._scale(inputs)
        centres = self._centres(inputs, scale)
        width = self._width or natural_width((centres - origin) / scale)
        return Gaussians(inputs.names, centres, scale * width)

    def expand(self, inputs: Inputs, earlier: Sequence[Expansion] = ()) -> list[Expansion]:
        parts = super().expand(inputs, earlier)
        if self.trend == "auto" or not self.trend:
            return parts
        present = {key for part in earlier for key in part.term_keys()}
        own = inputs.named(self.columns).numbers()
        lacking = (each for each in own if each.sd and ((each.name, 1),) not in present)
        return Linear().expand(own.only(lacking)) + parts

    def settings(self) -> dict[str, Any]:
        count = {"centers": self.centers.width} if isinstance(self.centers, Expansion) else {}
        return super().settings() | count

    def _searched(self, inputs: Inputs) -> Self:
        taken = inputs.named(self.columns)
        own, isotropic = taken.numbers(), self.scale != "auto" or self.width != "auto"
        # Extra terms and inputs are safe only if a penalty tames them and the size is ours to set.
        generous = own.penalised and self.centers == "auto"
        trend = generous and len(own) <= _MOST_SLOPES if self.trend == "auto" else self.trend
        linear = inputs.only(each for each in inputs if trend or each.name not in own.names)
        if generous and not isotropic:
            categories = (each for each in taken if 1 < len(each.levels) <= _MOST_LEVELS)
            own = own.only([*own, *categories])
        search = Search.of(own, linear, self._scale(own), isotropic=isotropic, width=self._width)
        return replace(self, trend=trend, **self._found(own, search))

    def _found(self, own: Inputs, search: Search) -> dict[str, Any]:
        """Values for those of `centers`, `width` and `scale` that are auto."""
        scale = self._scale(own)
        if self._width:
            return {"centers": gaussians_of(own, search.centres(), scale * self._width)}
        if self.scale == "auto" and len(own.numbers()) == 1:  # As a given width would be read.
            scale = np.ones(1)
        elif self.scale == "auto":  # The width is then a typical one, in standard deviations.
            scale = search.lengths / np.exp(np.log(search.lengths / scale).mean())
        found: dict[str, Any] = {"scale": tuple(scale[: len(own.numbers())])}
        if self.centers == "auto":
            widths, centres = search.widths_and_centres()
            found["centers"] = gaussians_of(own, centres, widths)
        else:
            widths = search.widths_around(self._centres(own, scale))
        return found | {"width": float(widths[0] / scale[0])}

    @cached_property
    def _points(self) -> Array | None:
        return np.array(self.centers) if _are_points(self.centers) else None

    @property
    def _width(self) -> float | None:
        return next(iter(self.choices()["width"]), None)

    def _scale(self, inputs: Inputs) -> Array:
        if self.scale != "auto":
            if len(self.scale) != len(inputs):
                raise InputError(f"basis.scale needs one length for each of {inputs.names}.")
            return np.array(self.scale)
        if self.width != "auto" and (len(inputs) == 1 or self._points is not None):
            return np.ones(len(inputs))
        return nonzero(inputs.vector("sd"))

    def _centres(self, inputs: Inputs, scale: Array) -> Array:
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
        origin, unit = inputs.vector("mean"), scale * common_unit(inputs.vector("sd"), scale)
        return origin + place_centres((sample - origin) / unit, count) * unit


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
