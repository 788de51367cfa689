from pathlib import Path

from tests.cli.harness import (
    NO_REPORT,
    UNTRACKED,
    logged_runs,
    orthofit,
    refusal,
    run_folders,
    words_of_make,
)


def test_make_sweep_fits_every_solver_with_every_basis():
    result = orthofit(*words_of_make("sweep"), *UNTRACKED)
    assert len(run_folders()) >= 24
    assert result.out.count("ridge") >= 6


def test_runs_share_a_tag_and_are_named_by_what_differs(store):
    result = orthofit("-m", "basis=rbf", "solver=qr,ridge", "solver.alpha=1,2", NO_REPORT)
    runs = logged_runs()
    names = ["solver=qr", "solver=ridge solver.alpha=1", "solver=ridge solver.alpha=2"]
    assert [run.info.run_name for run in runs] == names
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert len({run.data.tags["sweep"] for run in runs}) == 1
    assert all(name in result.out for name in names)


def test_a_sweep_goes_past_failures_and_lists_them_all(sales):
    words = "basis=polynomial", "basis.degree=-1,2", "dataset.target=prize,price"
    result = orthofit("-m", sales[0], *words, *UNTRACKED, status=2)
    heading, *failures = result.err.partition("\n\n")[2].splitlines()
    assert heading == "3 of 4 jobs failed:"
    assert sum("basis.degree=-1" in line for line in failures) == 2
    assert any("Did you mean 'price'?" in line for line in failures)
    assert "basis.degree=2" in result.out
    assert len(run_folders()) == 1


def test_compare_ranks_together_only_the_same_data_target_and_split(store, sales):
    orthofit("-m", *sales, "solver=qr,ridge", "split.test=0,0.25", NO_REPORT)
    orthofit(sales[0], "dataset.target=area", NO_REPORT)
    refusal(sales[0], "dataset.target=nothing", NO_REPORT)

    table = orthofit("task=compare", "output=all.html").out
    titles = [line for line in table.splitlines() if line.startswith("sales: ")]
    assert [title.split(",")[0] for title in titles] == ["sales: area", *["sales: price"] * 2]
    assert sum("held out" in title for title in titles) == 1
    assert "<svg" in Path("all.html").read_text(encoding="utf-8")
    assert "nothing is overwritten" in refusal("task=compare", "output=all.html")
    assert "Did you mean 'sales'?" in refusal("task=compare", "tracking.experiment=sale")

    assert "-sweep-" in refusal("task=compare", "compare.sweep=other")

    of_sweep = orthofit("task=compare", "compare.sweep=latest", "tracking.enabled=false").out
    assert "sales: price" in of_sweep
    assert "sales: area" not in of_sweep


def test_compare_without_runs_creates_no_store():
    assert "no runs" in refusal("task=compare")
    assert not Path("mlflow.db").exists()
