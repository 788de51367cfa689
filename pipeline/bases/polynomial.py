"""Powers of the inputs and their products: fitted as Chebyshev polynomials, reported as powers."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations_with_replacement, groupby
from typing import Any, Self

import numpy as np
from numpy.polynomial import Polynomial as PowerSeries

from pipeline.bases.base import Basis, require_room
from pipeline.bases.expansion import Combination, Expansion, Form, Key, multiply
from pipeline.bases.inputs import Inputs
from pipeline.bases.linear import unit_scale
from pipeline.core.arrays import EPS, Array, nonzero
from pipeline.core.doubled import Doubled
from pipeline.errors import InputError
from pipeline.named import numbers_to_try

MAX_DEGREE = 50

Monomial = tuple[tuple[int, int], ...]
"""The index and the power of each input in it."""


@dataclass(frozen=True)
class Polynomial(Basis):
    """Every product of inputs up to a total power of `degree`, or the best of a list of degrees."""

    degree: int | Sequence[int] = 3

    def choices(self) -> Mapping[str, Sequence[int]]:
        degrees = numbers_to_try("basis.degree", self.degree, least=0, whole=True, auto=False)
        if degrees[-1] > MAX_DEGREE:
            raise InputError(
                f"basis.degree={degrees[-1]:,} is past the limit of {MAX_DEGREE}. "
                "basis=spline follows a curve with that many bends."
            )
        return {"degree": degrees}

    def learn(self, inputs: Inputs) -> Expansion:
        (degree,) = self.choices()["degree"]
        terms = math.comb(len(inputs) + degree, degree)
        require_room(terms, f"Degree {degree} on {len(inputs):,} inputs")
        low, high = inputs.vector("low"), inputs.vector("high")
        size = np.hypot(inputs.vector("mean"), inputs.vector("sd"))
        reach = np.where(high > low, high / 2 - low / 2, nonzero(size))
        return Powers(inputs.names, degree, low + (high / 2 - low / 2), 1 / reach, size)


@dataclass(frozen=True, eq=False)
class Powers(Expansion):
    """The column for aᵖbᵠ is Tₚ(u)·Tᵩ(v), where u = (a − centre)·scale lies in [−1, 1].

    That needs the intercept. The anchored column a·Tₚ₋₁(u)·Tᵩ(v) does not.
    """

    degree: int
    centre: Array
    scale: Array
    size: Array
    form: str = "centred"

    size_field = "degree"

    @cached_property
    def _monomials(self) -> list[Monomial]:
        """Each input's own powers, then the products. Each comes after all that divide it."""
        inputs, powers = range(len(self.columns)), range(1, self.degree + 1)
        products = (
            tuple((index, len(list(repeats))) for index, repeats in groupby(factors))
            for total in powers
            for factors in combinations_with_replacement(inputs, total)
        )
        alone: list[Monomial] = [((index, power),) for index in inputs for power in powers]
        return alone + [monomial for monomial in products if len(monomial) > 1]

    def terms(self) -> list[str]:
        return [
            "*".join(self.columns[index] + f"^{power}" * (power > 1) for index, power in monomial)
            for monomial in self._monomials
        ]

    def sources(self) -> list[str]:
        return self.terms()

    def fill(self, x: Array, out: Array) -> None:
        for place, column in enumerate(self._evaluate(x.T)):
            out[:, place] = column

    @property
    def rounding(self) -> float:
        return 0.0

    def exact(self, x: Array) -> Doubled:
        out = Doubled.of(np.empty((len(x), self.width), order="F"))
        for place, column in enumerate(self._evaluate(map(Doubled.of, x.T))):
            out[:, place] = column
        return out

    def noise(self) -> Array:
        each = EPS * self.size * self.scale
        return np.array([sum(each[i] * power for i, power in term) for term in self._monomials])

    def term_keys(self) -> list[Key]:
        return [tuple((self.columns[i], power) for i, power in term) for term in self._monomials]

    @cached_property
    def combinations(self) -> list[Combination] | None:
        if self.form == "plain":
            return None
        x = PowerSeries([Fraction(0), Fraction(1)])
        leading, following = [], []
        for name, *numbers in zip(
            self.columns, self.centre, self.scale, self._anchors, strict=True
        ):
            first, later = self._factors(x, *map(Fraction, numbers))
            leading.append([_as_combination(series, name) for series in first])
            following.append([_as_combination(series, name) for series in later])
        return [
            multiply([leading[index][power - 1], *(following[i][p - 1] for i, p in rest)])
            if rest
            else leading[index][power - 1]
            for (index, power), *rest in self._monomials
        ]

    def in_form(self, form: Form) -> Self:
        return replace(self, form=form)

    @cached_property
    def _anchors(self) -> Array:
        return unit_scale(self.size)

    def _evaluate(self, inputs: Iterable[Any]) -> Iterator[Any]:
        factors = list(map(self._factors, inputs, self.centre, self.scale, self._anchors))
        done: dict[Monomial, Any] = {}
        for monomial in self._monomials:
            index, power = monomial[-1]
            leading, following = factors[index]
            rest = done.get(monomial[:-1])
            done[monomial] = leading[power - 1] if rest is None else rest * following[power - 1]
            yield done[monomial]

    def _factors(self, x: Any, centre: Any, scale: Any, anchor: Any) -> tuple[list, list]:
        """What stands for x, x², … as a product's first factor, and as a later one.

        x is an array, a double-double array or an exact series: all three follow one recurrence.
        """
        if self.form == "plain":
            powers = [x**power for power in range(1, self.degree + 1)]
            return powers, powers
        u = (x - centre) * scale
        chebyshev, twice = [1, u], u + u
        while len(chebyshev) <= self.degree:
            higher = twice * chebyshev[-1]
            higher -= chebyshev[-2]
            chebyshev.append(higher)
        if self.form == "anchored":
            return [x * anchor * lower for lower in chebyshev[:-1]], chebyshev[1:]
        return chebyshev[1:], chebyshev[1:]


def _as_combination(series: Any, name: str) -> Combination:
    return {((name, power),) if power else (): c for power, c in enumerate(series.coef) if c}
