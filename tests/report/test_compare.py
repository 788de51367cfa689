import polars as pl
import pytest

import pipeline
from pipeline.report import compare_page
from pipeline.report.charts import colours
from pipeline.report.compare import RunSummary, advice, leaderboard, ranked, sketch
from pipeline.report.sketching import Sketch
from tests.report.examples import HOSTILE, NAMES, example, saved_run
from tests.report.markup import Parsed, figure, strokes

pytestmark = pytest.mark.filterwarnings("error")


def run(name, loo=None, df=5, digits=15, test=None):
    metrics = {"loo_rmse": loo, "effective_df": df, "trusted_digits": digits, "test_rmse": test}
    defined = {key: value for key, value in metrics.items() if value is not None}
    return RunSummary(name, "0123456789abcdef", {"basis": "rbf", "solver": "qr"}, defined, None)


def test_runs_are_ranked_by_leave_one_out_error_and_ties_by_digits():
    runs = [run("none"), run("worse", 2, test=0.1), run("a", 1, digits=9), run("b", 1 + 1e-12)]
    assert [each.name for each in ranked(runs)] == ["b", "a", "worse", "none"]


@pytest.mark.parametrize(
    ("runs", "words"),
    [
        ([run("a", 1, df=30), run("b", 1.1, df=3)], "Take #1 (a). It has the lowest"),
        ([run("a", 1, df=30), run("b", 1.005, df=3)], "Take #2 (b)"),
        ([run("a", 1, df=5), run("b", 1.005, df=4.5)], "Take #1 (a)"),
        ([run("a", 1, digits=2), run("b", 1.005, df=9)], "keep more digits"),
        ([run("a", 1, digits=2), run("b", 2)], "Few digits"),
        ([run("a", 1, test=9), run("b", 2, test=3)], "But #2 (b) does better on the held-out"),
        ([run("a", test=2), run("b", test=1)], "Take #1 (b). It has the lowest held-out error"),
        ([run("a"), run("b")], "No run has a leave-one-out error"),
        ([run("a", 1)], "no other run"),
    ],
)
def test_advice(runs, words):
    assert words in " ".join(advice(ranked(runs)))


def test_the_leaderboard_has_a_table_for_each_group():
    text = leaderboard({"first": [run("b\n", 2), run("a", 1)], "second": [run("solver=qr", 3)]})
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert lines[:4] == [
        "first",
        "# run basis solver df LOO RMSE digits run id",
        "1 a rbf qr 5 1 15 01234567",
        r"2 b\n rbf qr 5 2 15 01234567",
    ]
    assert lines[lines.index("second") + 1] == "# run basis df LOO RMSE digits run id"


def test_a_sketch_holds_the_fits_own_curve_and_weights(tmp_path):
    fit = example("one input")
    read = Sketch.read(saved_run(fit, tmp_path / "run").folder)
    curve = read.curves["x"]
    assert curve.y == pytest.approx(fit.predict(pl.DataFrame({"x": curve.x}))["prediction"])
    assert list(read.weights.values()) == fit.weights["weight"].to_list()
    assert len(sketch(example("200 terms"))) < 60_000


def test_the_page_overlays_the_runs_that_differ(tmp_path):
    sine = pipeline.Dataset(builtin="sine")
    settings = [("linear", "qr"), ("polynomial", "qr"), ("polynomial", "svd"), ("spline", "ridge")]
    runs = [
        saved_run(pipeline.fit(sine, basis=basis, solver=solver), tmp_path / f"{basis}-{solver}")
        for basis, solver in settings
    ]
    text = compare_page.render({"sine": runs})
    for title in ("Error against complexity", "Fitted curves", "Spectra", "Sizes of the weights"):
        drawn = [bool(strokes(figure(text, title), colour)) for colour in colours.SERIES[:4]]
        assert drawn == [True, True, True, False]
    assert {each.name for each in runs} | {"x^3"} <= set(Parsed(text).texts)


def test_any_fit_can_be_compared_and_names_stay_text(tmp_path):
    groups = {name: [saved_run(example(name), tmp_path / name)] for name in NAMES}
    parsed = Parsed(compare_page.render(groups))
    assert parsed.texts.count("Error against complexity") == len(NAMES)
    assert HOSTILE in parsed.texts
    assert "script" not in parsed.tags


@pytest.mark.parametrize("content", [None, "{", '{"version": 2}'])
def test_a_run_whose_sketch_cannot_be_read_is_still_ranked(tmp_path, content):
    if content:
        (tmp_path / "sketch.json").write_text(content)
    lone = RunSummary("lone", "", {}, {"loo_rmse": 1.0, "effective_df": 2}, tmp_path)
    assert "lone" in Parsed(compare_page.render({"group": [lone]})).texts
