"""Double-double arithmetic on arrays: a value is the unevaluated sum high + low, about 32 digits.

`numpy.longdouble` is no substitute: it is plain double on Windows and on Apple silicon.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.core.arrays import EPS, Array, nonzero, power_of_two


@dataclass(frozen=True, slots=True)
class Doubled:
    high: Array
    low: Array

    @staticmethod
    def of(value: "Operand") -> "Doubled":
        if isinstance(value, Doubled):
            return value
        high = np.asarray(value, dtype=np.float64)
        return Doubled(high, np.zeros_like(high))

    def __getitem__(self, index: Any) -> "Doubled":
        return Doubled(self.high[index], self.low[index])

    def __setitem__(self, index: Any, value: "Doubled") -> None:
        self.high[index], self.low[index] = value.high, value.low

    def __neg__(self) -> "Doubled":
        return Doubled(-self.high, -self.low)

    def __add__(self, other: "Operand") -> "Doubled":
        other = Doubled.of(other)
        total = two_sum(self.high, other.high)
        return two_sum(total.high, total.low + (self.low + other.low))

    def __sub__(self, other: "Operand") -> "Doubled":
        return self + -Doubled.of(other)

    def __mul__(self, other: "Operand") -> "Doubled":
        other = Doubled.of(other)
        product = two_product(self.high, other.high)
        return two_sum(product.high, product.low + (self.high * other.low + self.low * other.high))

    def __truediv__(self, divisor: Array | float) -> "Doubled":
        quotient = self.high / divisor
        remainder = self - two_product(quotient, np.asarray(divisor))
        return two_sum(quotient, remainder.high / divisor)

    def scaled(self, powers_of_two: Array | float) -> "Doubled":
        return Doubled(self.high * powers_of_two, self.low * powers_of_two)


Operand = Doubled | Array | float


def two_sum(a: Array, b: Array) -> Doubled:
    """a + b exactly (Knuth)."""
    total = a + b
    from_b = total - a
    return Doubled(total, (a - (total - from_b)) + (b - from_b))


def two_product(a: Array, b: Array) -> Doubled:
    """a · b exactly (Dekker): halves of 26 bits multiply without rounding."""
    (a1, a2), (b1, b2), product = _halves(a), _halves(b), a * b
    return Doubled(product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2)


def _halves(value: Array) -> tuple[Array, Array]:
    spread = value * (2.0**27 + 1)
    upper = spread - (spread - value)
    return upper, value - upper


@dataclass(frozen=True, slots=True)
class Sliced:
    """A matrix cut into two fixed-point slices and a remainder, after Ozaki.

    The slices are so short that BLAS multiplies and sums them without rounding, so an accurate
    product is six plain ones. Its error is relative to the matrix's largest entry: balance first.
    """

    first: Array
    second: Array
    rest: Array
    bits: int

    @staticmethod
    def of(matrix: Doubled | Array, powers_of_two: Array | float = 1.0) -> "Sliced":
        rest = (matrix.high if isinstance(matrix, Doubled) else matrix) * powers_of_two
        bits = _slice_bits(max(rest.shape))
        first, second = _cut(rest, max(rest.max(initial=0.0), -rest.min(initial=0.0)), bits)
        if isinstance(matrix, Doubled):
            rest += matrix.low * powers_of_two
        return Sliced(first, second, rest, bits)

    def transposed(self) -> "Sliced":
        return Sliced(self.first.T, self.second.T, self.rest.T, self.bits)

    def __matmul__(self, right: Doubled) -> Doubled:
        rest = right.high.copy()
        first, second = _cut(rest, np.abs(rest).max(axis=0, initial=0.0), self.bits)
        rest += right.low
        exact = two_sum(self.first @ first, self.first @ second + self.second @ first)
        small = self.first @ rest + self.second @ (second + rest) + self.rest @ right.high
        return two_sum(exact.high, exact.low + small)


def balanced_product(left: Doubled, right: Doubled) -> Doubled:
    """left @ right where entries differ hugely in size, and small ones meet large ones."""
    shares = np.abs(right.high) / nonzero(np.abs(right.high).max(axis=0, initial=0.0))
    inner = power_of_two(shares.max(axis=1, initial=0.0) + 1e-100)
    outer = power_of_two((np.abs(left.high) * inner).max(axis=1) + 1e-200)[:, None]
    return (Sliced.of(left, inner / outer) @ right.scaled(1 / inner[:, None])).scaled(outer)


def product_rounding(length: int) -> float:
    """The unit roundoff of `Sliced` products that sum `length` terms."""
    return EPS * 4.0 ** -_slice_bits(length)


def _slice_bits(length: int) -> int:
    return (53 - length.bit_length()) // 2


def _cut(rest: Array, largest: Array, bits: int) -> list[Array]:
    """Take two slices off `rest`, in place."""
    # Adding and removing a large constant rounds to a multiple of that constant's last place.
    constant = power_of_two(largest) * (1.5 * 2.0 ** (52 - bits))
    slices = []
    for shift in (constant, constant * 2.0**-bits):
        part = rest + shift
        part -= shift
        rest -= part
        slices.append(part)
    return slices
