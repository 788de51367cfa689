"""Double-double arithmetic against fractions."""

import operator

import numpy as np
import pytest

from pipeline.core.doubled import Sliced, product_rounding, two_product, two_sum
from tests.core.exact import product, rational


def value_of(doubled):
    return rational(doubled.high) + rational(doubled.low)


def doubled(seed, shape):
    high, low = np.random.default_rng(seed).uniform(1, 2, (2, *shape))
    return two_sum(high, low * 2.0**-53)


def test_sums_and_products_of_doubles_are_exact():
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 200)) * 10 ** rng.uniform(-100, 100, (2, 200))
    assert (value_of(two_sum(a, b)) == rational(a) + rational(b)).all()
    assert (value_of(two_product(a, b)) == rational(a) * rational(b)).all()


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul])
def test_arithmetic_keeps_30_digits(operation):
    a, b = doubled(0, [100]), doubled(1, [100])
    assert np.abs(value_of(operation(a, b)) - operation(value_of(a), value_of(b))).max() < 1e-30


def test_division_keeps_30_digits():
    a, b = doubled(0, [100]), doubled(1, [100]).high
    assert np.abs(value_of(a / b) - value_of(a) / rational(b)).max() < 1e-30


@pytest.mark.parametrize("length", [1, 7, 1023, 4096])
def test_sliced_products_stay_within_their_roundoff(length):
    left, right = doubled(0, [length, 2]), doubled(1, [length, 2])
    result = Sliced.of(left).transposed() @ right
    expected = product(value_of(left).T, value_of(right))
    assert np.abs(value_of(result) / expected - 1).max() < 4 * product_rounding(length)
