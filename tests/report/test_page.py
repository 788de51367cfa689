import math
import re
from functools import cache

import numpy as np
import polars as pl
import pytest

import pipeline
from pipeline.report import page
from pipeline.report.charts import colours
from pipeline.report.effects import Effects
from pipeline.report.verdict import verdict
from tests.report.examples import DOLLARS, HOSTILE, NAMES, example
from tests.report.markup import Parsed, figure, strokes

pytestmark = pytest.mark.filterwarnings("error")


@cache
def report(name):
    return page.render(example(name))


@pytest.mark.parametrize("name", NAMES)
def test_a_report_is_self_contained_and_opens_with_the_verdict(name):
    parsed = Parsed(report(name))
    assert not {"script", "img", "link", "image"} & set(parsed.tags)
    assert not [key for key, _ in parsed.attributes if key in ("src", "href", "xlink:href")]
    assert verdict(example(name))[0].headline in parsed.texts[:4]
    assert not {"nan", "None", "inf"} & set(parsed.text.split())
    ids = [value for key, value in parsed.attributes if key == "id"]
    assert len(ids) == len(set(ids))


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        (
            "one input",
            "The data and the fit|95% for the mean|95% for a new row|The projection, to scale|"
            "Singular values|rank cutoff|Residuals against fitted values|Normal Q–Q plot|"
            "Leverage and influence|The most influential rows|x^5|The selection curve",
        ),
        ("200 terms", "Ridge's filter factors|The weights in order|rbf[199]|1980"),
        ("rank-deficient", "total = area + age|counted as zero|total *|Trondheim"),
        ("several targets", "The fit: rent|Residuals: rent|Weights: rent|Weights: price"),
        ("wide", "Leave-one-out residuals|Each input's partial effect on y"),
        ("one category", "residual × √row weight|Oslo"),
    ],
)
def test_it_shows(name, texts):
    assert set(texts.split("|")) <= set(Parsed(report(name)).texts)


def drawn_sides(name):
    """y, ŷ and e of the first triangle, as vectors."""
    svg = figure(report(name), "The projection")
    inks = colours.INK, colours.FIT, colours.ACCENT
    return [np.diff(strokes(svg, ink)[0], axis=0)[0] for ink in inks]


@pytest.mark.parametrize("name", ["one input", "long", "no intercept", "smooth"])
def test_the_triangle_has_the_real_lengths_and_angle(name):
    fit, sides = example(name), drawn_sides(name)
    lengths = np.array(fit.lengths.select("y", "fitted", "residual").row(0))
    drawn = np.linalg.norm(sides, axis=1)
    assert drawn / drawn[0] == pytest.approx(lengths / lengths[0], abs=2e-3)
    angle = math.degrees(math.atan2(-sides[0][1], sides[0][0]))
    assert angle == pytest.approx(fit.metrics["angle_degrees"], abs=0.1)


def test_only_a_projection_has_a_right_angle():
    assert drawn_sides("one input")[2][0] == 0
    assert drawn_sides("smooth")[2][0] > 1


def test_a_partial_effect_has_the_slope_of_its_weight():
    fit = example("several targets")
    effects, (_, age, city) = Effects(fit), fit.table.schema.features
    weights = fit.solution.weights
    ends = effects.grid(age, 2)
    rise = np.diff(effects.along(age, ends)["prediction"], axis=0)[0]
    assert rise == pytest.approx(weights[2] * np.ptp(ends))
    by_level = effects.along(city, effects.grid(city, 9))["prediction"]
    assert by_level[1:] - by_level[0] == pytest.approx(weights[3:])


@pytest.fixture(scope="module")
def large():
    """More rows, inputs, levels and targets than a page draws."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(5000, 60))
    frame = pl.DataFrame(inputs, schema=[f"x{i}" for i in range(60)]).with_columns(
        kind=pl.Series([f"{'long name ' * 9}{level}" for level in rng.integers(0, 250, 5000)]),
        **{f"y{i}": 3 * inputs[:, 57] - 2 * inputs[:, 5] + rng.normal(size=5000) for i in range(5)},
    )
    return pipeline.fit(frame, [f"y{i}" for i in range(5)])


def test_the_strongest_of_many_inputs_are_found(large):
    assert [each.name for each in Effects(large).strongest(0, 2)] == ["x57", "x5"]


def test_the_largest_page_is_well_under_two_megabytes_and_says_what_it_leaves_out(large):
    text = page.render(large)
    assert len(text.encode()) < 1.6e6
    for words in ("first 3 targets", "12 strongest of 61", "of the 5,000 rows", "other 60 weights"):
        assert words in text


def test_names_stay_text_in_tables_and_charts():
    text = report("hostile")
    panels = Parsed(figure(text, "partial effect")).texts
    assert {HOSTILE, DOLLARS, "$a_$", "<img src=x>", r"\x1b[2Jred\u202e"} <= set(panels)
    assert not re.search("[\x1b\u202e]", text)


def test_a_notebook_gets_the_same_content():
    fragment = Parsed(example("longley")._repr_html_())
    assert fragment.texts == Parsed(report("longley")).texts[1:]
    assert not {"html", "body"} & set(fragment.tags)
