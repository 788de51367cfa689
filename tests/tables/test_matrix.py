"""Frames that are read in place give what copies give."""

import gc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pipeline
from pipeline.tables.matrix import side_by_side


def numbers(rows=3_000):
    return np.asfortranarray(np.random.default_rng(0).normal(size=(rows, 5)))


@pytest.mark.parametrize(
    ("order", "is_view"),
    [([0, 1, 2], True), ([0, 2, 4], True), ([3], True), ([0, 1, 3], False), ([2, 1, 0], False)],
)
def test_only_evenly_spaced_columns_are_viewed(order, is_view):
    whole = numbers()
    matrix = side_by_side([whole[100:, place] for place in order])
    assert_array_equal(matrix, whole[100:, order])
    assert np.shares_memory(matrix, whole) == is_view != matrix.flags.writeable


def test_columns_of_another_type_or_stride_are_copied():
    whole = numbers(6_000)
    for columns in ([whole[:, 0], whole[:, 1].view(np.int64)], [whole[::2, 0], whole[::2, 1]]):
        assert_array_equal(side_by_side(columns), np.column_stack(columns))


def test_a_view_outlives_its_frame():
    matrix = side_by_side([cells.to_numpy() for cells in pl.from_numpy(numbers(300_000))])
    gc.collect()
    assert_array_equal(matrix, numbers(300_000))


@pytest.mark.parametrize("gap", [False, True])
def test_a_fit_leaves_the_frame_as_it_was_and_does_not_mind_its_layout(gap):
    whole = numbers()
    whole[7, 1] = np.nan if gap else 0
    frame, before = pl.from_numpy(whole), whole.copy()
    scattered = pl.from_numpy(np.asfortranarray(whole[:, ::-1]), frame.columns[::-1])
    fits = [
        pipeline.fit(each[frame.columns], "column_4", missing="impute", split=0.2)
        for each in (frame, scattered)
    ]
    assert_allclose(*(fit.weights["weight"] for fit in fits), rtol=1e-12)
    assert_array_equal(whole, before)
