import numpy as np
import polars as pl
import pytest

import pipeline
from pipeline.report.verdict import verdict
from tests.report.examples import example, ill_conditioned, line, shop


def warnings(fit):
    return [f"{each.headline} {each.detail}" for each in verdict(fit) if each.tone == "warning"]


@pytest.mark.parametrize(
    "name", ["one input", "smooth", "several targets", "long", "wide ridge", "exact", "extreme"]
)
def test_a_sound_fit_gets_no_warning(name):
    assert warnings(example(name)) == []


@pytest.mark.parametrize(
    ("name", "finding", "advice"),
    [
        ("wide", "passes through every row", "solver=ridge"),
        ("rank-deficient", "total = area + age", "leave out one term"),
        ("longley", "nearly depend on others: GNP", "solver=ridge"),
        ("dates", "On the held-out rows", "forward in time"),
        ("no intercept", "worse than its mean", "intercept=true"),
        ("offset", "no better than the mean", "another basis"),
        ("constant", "y is constant", "nothing to explain"),
        ("leverage 1", "row 6", "leverage 1"),
    ],
)
def test_a_fault_gets_one_warning_with_advice(name, finding, advice):
    (warning,) = warnings(example(name))
    assert finding in warning
    assert advice in warning


def test_it_opens_with_the_share_explained():
    fit = example("one input")
    assert f"{fit.metrics['r2']:.1%}" in verdict(fit)[0].headline


@pytest.mark.parametrize(
    ("solver", "cause", "advice", "mended"),
    [
        (pipeline.Qr(precision="double"), "nearly dependent", "solver.precision=extended",
         pipeline.Qr(precision="extended")),
        (pipeline.Qr(textbook=True), "textbook formula", "solver.textbook=false", pipeline.Qr()),
    ],
)  # fmt: skip
def test_the_advice_on_lost_digits_brings_them_back(solver, cause, advice, mended):
    lost = verdict(ill_conditioned(solver))[-1]
    assert lost.tone == "warning"
    assert cause in lost.detail
    assert advice in lost.detail
    assert verdict(ill_conditioned(mended))[-1].tone == "good"


def test_overfitting_is_told_from_a_fit_of_the_right_size():
    x = np.linspace(0, 1, 20)
    y = x + np.random.default_rng(0).normal(0, 0.2, 20)
    assert any("overfits" in each for each in warnings(line(y, x, basis=pipeline.Polynomial(12))))
    assert warnings(line(y, x)) == []


def test_a_mistyped_row_is_named():
    y = np.arange(30.0) + np.sin(np.arange(30))
    y[-1] *= 10
    assert any("pulls hard on the fit: row 30" in each for each in warnings(line(y)))


def test_a_wide_fit_names_a_repeated_column_and_no_chance_dependency():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(8, 12)), schema=list("abcdefghijky"))
    frame = frame.with_columns(b=2 * pl.col("a"))
    assert "(rank 8 of 12): b = 2·a. " in warnings(pipeline.fit(frame, "y"))[1]


def test_of_many_targets_it_speaks_of_the_best_and_the_worst():
    frame = shop().with_columns(both=pl.col("price") / 50 + pl.col("rent"), far=pl.col("rent") % 1)
    fit = pipeline.fit(frame, ["rent", "far", "price", "both"])
    explained = [each.headline.split()[-1] for each in verdict(fit) if "explains" in each.headline]
    assert explained == ["price.", "far."]
