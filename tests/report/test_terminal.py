import subprocess
import sys

import pytest

from pipeline.report import caveats
from pipeline.report.terminal import summary
from tests.report.examples import DOLLARS, HOSTILE, NAMES, example


def prose(name):
    return " ".join(summary(example(name)).split())


@pytest.mark.parametrize("name", NAMES)
def test_a_summary_fits_on_a_screen_and_ends_with_the_verdict(name):
    text = summary(example(name))
    lines = text.splitlines()
    assert len(lines) <= 45
    assert max(map(len, lines)) <= 100
    assert text.split("\n\n")[-1].startswith("Verdict\n")
    assert not {"nan", "None", "inf"} & set(text.split())


@pytest.mark.parametrize("name", NAMES)
def test_every_undefined_metric_has_a_reason(name):
    fit = example(name)
    undefined = {key for key, value in fit.metrics.items() if value is None and "test_" not in key}
    subjects = [sentence.partition(":")[0] for sentence in caveats.on_undefined_metrics(fit)]
    explained = " ".join(subjects).replace(",", "").split()
    assert undefined == set(explained) & set(fit.metrics)


def test_the_weights_shown_are_those_of_the_fit():
    fit = example("longley")
    rows = {words[0]: words[1:] for words in map(str.split, repr(fit).splitlines()) if words}
    for row in fit.weights.iter_rows(named=True):
        weight, error, _, low, high = map(float, rows[row["term"]])
        assert weight == pytest.approx(row["weight"], rel=1e-5)
        assert [error, low, high] == pytest.approx(
            [row["std_error"], row["low"], row["high"]], rel=5e-3
        )


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("200 terms", "and 192 more, in weights.csv"),
        ("several targets", "Weights for rent"),
        ("rank-deficient", "Dependent: total = area + age"),
        ("rank-deficient", "total * "),
        ("longley", "Nearly dependent: intercept, GNP"),
        ("one input", "Chose degree 5 among 5 candidates"),
        ("one input", "these rows chose the model"),
        ("offset", "the intervals are Bayesian"),
        ("long", "robust to unequal variance (hc3)"),
        ("wide", "There are no standard errors"),
        ("leverage 1", "loo_rmse is undefined: a row has leverage 1"),
    ],
)
def test_it_says(name, words):
    assert words in prose(name)


def test_a_plain_fit_gets_no_caveat_on_its_intervals():
    assert caveats.on_weights(example("longley")) == []


def test_names_stay_text():
    text = summary(example("hostile"))
    assert all(line.isprintable() for line in text.splitlines())
    assert HOSTILE in text
    assert DOLLARS in text
    assert r"\x1b[2Jred\u202e[Trondheim]" in text


def test_text_needs_no_plotting_library():
    script = (
        "import sys, pipeline; from pipeline.report import compare;"
        "fit = pipeline.fit(pipeline.Dataset(builtin='longley')); repr(fit); compare.sketch(fit);"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
