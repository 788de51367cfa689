"""The change of basis w = Tθ, from the coefficients that are fitted to the weights reported."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from pipeline.core.arrays import Array
from pipeline.core.doubled import Doubled, balanced_product

_WIDEST_EXPONENT = 450

Exact = Fraction | float
"""A number that is taken at its word. A float is much the cheaper, where it will do."""


@dataclass(frozen=True)
class Change:
    """T = diag(2^exponents)·T̂, where T̂ is the identity outside its `mixed` rows.

    With the powers of two kept apart, ŵ = T̂θ stays in range even when w, the weight of x⁵ for x
    near 1e100, does not. The methods below work with T̂.
    """

    exponents: Array
    mixed: Array
    rows: Doubled

    @staticmethod
    def scaling(exponents: Array) -> "Change":
        nothing = np.empty((0, len(exponents)))
        return Change(exponents, np.empty(0, dtype=np.intp), Doubled(nothing, nothing))

    @staticmethod
    def of(entries: Mapping[int, Mapping[int, Exact]], width: int) -> "Change":
        """From the exact entries of T, by row and column. Rows not given are the identity's."""
        exponents = np.zeros(width, dtype=np.int64)
        mixed = {}
        for index, row in entries.items():
            exponents[index] = exponent = max(map(_exponent, row.values()))
            parts = {column: _parts(value, exponent) for column, value in row.items()}
            if parts != {index: (1, 0)}:
                mixed[index] = parts
        rows = Doubled.of(np.zeros((len(mixed), width)))
        for place, index in enumerate(sorted(mixed)):
            rows[place, list(mixed[index])] = Doubled(*np.array(list(mixed[index].values())).T)
        return Change(exponents, np.array(sorted(mixed), dtype=np.intp), rows)

    @property
    def units(self) -> Array:
        """2^exponents, held within the range where its square is finite."""
        return np.ldexp(1.0, np.clip(self.exponents, -_WIDEST_EXPONENT, _WIDEST_EXPONENT))

    @property
    def has_exact_units(self) -> bool:
        return bool(np.abs(self.exponents).max() <= _WIDEST_EXPONENT)

    def in_units(self, scaled: Array) -> Array:
        """w from ŵ."""
        with np.errstate(over="ignore"):
            return np.ldexp(scaled, self.exponents[:, None])

    def can_hold(self, weights: Array) -> bool:
        """Whether no weight has overflowed, or been flushed toward 0, on its way from ŵ."""
        flushed = np.abs(weights[self.exponents < -_WIDEST_EXPONENT]) < 1e-307
        return bool(np.isfinite(weights).all() and not flushed.any())

    def apply(self, coefficients: Doubled | Array) -> Array:
        """T̂θ, rounded once: monomial weights are small differences of large numbers."""
        if not len(self.mixed):
            return coefficients.high if isinstance(coefficients, Doubled) else coefficients
        exact = Doubled.of(coefficients)
        scaled = exact.high.copy()
        scaled[self.mixed] = balanced_product(self.rows, exact).high
        return scaled

    def apply_plainly(self, coefficients: Array) -> Array:
        """T̂θ in doubles, for a large θ that has no more digits than they would keep."""
        scaled = coefficients.copy()
        scaled[self.mixed] = self.rows.high @ coefficients
        return scaled

    def bound(self, errors: Array) -> Array:
        """|T̂| times a non-negative matrix."""
        spread = errors.copy()
        spread[self.mixed] = np.abs(self.rows.high) @ errors
        return spread

    def undo(self, scaled: Array) -> Array:
        """T̂⁻¹ŵ."""
        coefficients = scaled.copy()
        coefficients[self.mixed] = 0
        known = scaled[self.mixed] - self.rows.high @ coefficients
        coefficients[self.mixed] = self._mixed_inverse @ known
        return coefficients

    def to_terms(self, columns: Array) -> Array:
        """XT̂⁻¹: turns the columns of B, or of its R, into those of Φ·diag(2^exponents)."""
        if not len(self.mixed):
            return columns
        inverse = self._mixed_inverse
        mixed = columns[:, self.mixed] @ inverse
        # A term that is zero in every row, as a product of two indicators may be, is left as a
        # difference of large columns. Its rounding must not pass for a direction.
        sizes = np.abs(columns[:, self.mixed]).max(axis=0, initial=0) @ np.abs(inverse)
        mixed[:, np.abs(mixed).max(axis=0, initial=0) < 1e-13 * sizes] = 0
        terms = np.matmul(-mixed, self.rows.high, out=np.empty_like(columns))
        terms += columns
        if len(self.mixed) > 1:  # The same for the other terms. A mere shift cancels none.
            own_sizes = np.abs(columns).max(axis=0, initial=0)
            terms[:, np.abs(terms).max(axis=0, initial=0) < 1e-13 * own_sizes] = 0
        terms[:, self.mixed] = mixed
        return terms

    def matrix(self) -> Doubled:
        whole = Doubled.of(np.eye(len(self.exponents)))
        whole[self.mixed] = self.rows
        return whole

    @cached_property
    def _mixed_inverse(self) -> Array:
        return np.linalg.inv(self.rows.high[:, self.mixed])


def _exponent(value: Exact) -> int:
    numerator, denominator = value.as_integer_ratio()
    return numerator.bit_length() - denominator.bit_length()


def _parts(value: Exact, exponent: int) -> tuple[float, float]:
    """value / 2^exponent in double-double."""
    if isinstance(value, float):
        return math.ldexp(value, -exponent), 0.0
    # Dividing integers rounds correctly, and takes none of the gcds that fractions would.
    above, below = value.numerator << max(-exponent, 0), value.denominator << max(exponent, 0)
    high = above / below
    taken, unit = high.as_integer_ratio()
    return high, (above * unit - taken * below) / (below * unit)
