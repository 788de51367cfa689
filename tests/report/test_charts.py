from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pytest

from pipeline.report.charts import Axis, Chart, Dots, Line, colours
from pipeline.report.charts.drawing import svg
from tests.report.markup import Parsed, strokes

DAY = np.datetime64("2024-03-01").astype(float)


def labels(axis, low, high):
    return [label for _, label in axis.ticks(*axis.span([[low, high]]), pixels=400, spacing=75)]


@pytest.mark.parametrize(
    ("low", "high"), [(0, 1), (1.7e9, 1.7e9 + 3), (-1e-200, 3e-200), (1e100, 2e100), (5, 5), (0, 0)]
)
def test_a_tick_is_where_its_label_says(low, high):
    span = Axis().span([[low, high]])
    at, spelt = zip(*Axis().ticks(*span, pixels=400, spacing=75), strict=True)
    assert len(at) >= 2
    assert list(map(float, spelt)) == pytest.approx(at, rel=0, abs=1e-3 * np.ptp(span))


@pytest.mark.parametrize(("low", "high"), [(1e-16, 10), (0.5, 20), (2.1, 2.3)])
def test_so_is_a_logarithmic_one(low, high):
    axis = Axis(kind="log")
    at, spelt = zip(*axis.ticks(*axis.span([[low, high]]), pixels=250, spacing=45), strict=True)
    assert len(at) >= 2
    assert np.log10(list(map(float, spelt))) == pytest.approx(at)


@pytest.mark.parametrize(
    ("days", "label"), [(9000, "2030"), (200, "2024-07"), (6, "2024-03-04"), (0.02, "00:10")]
)
def test_dates_are_labelled_in_a_unit_that_suits_their_range(days, label):
    assert label in labels(Axis(kind="date"), DAY, DAY + days)


def test_points_land_in_proportion_and_those_not_finite_are_left_out():
    dots = Dots([0, 1, 4, np.nan, 2], [10, 1000, 1e4, 1, 0])
    (path,) = strokes(svg(Chart(Axis(), Axis(kind="log"), [dots])), colours.FIT)
    first, second, third = path[::2]
    assert (second - first) / (third - first) == pytest.approx([1 / 4, 2 / 3], abs=1e-3)
    assert third[1] < first[1]


def test_the_callers_settings_and_threads_neither_change_a_chart_nor_are_changed():
    chart = Chart(Axis("$x_$"), Axis("y"), [Line([0, 1], [0, 1])])
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        with ThreadPoolExecutor(4) as pool:
            drawn = list(pool.map(svg, [chart] * 8))
        assert matplotlib.rcParams["text.usetex"]
    assert all("$x_$" in Parsed(each).texts for each in drawn)
