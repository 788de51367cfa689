"""The local engine, and whole fits on data that is cut into many parts."""

import threading
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from threadpoolctl import threadpool_info, threadpool_limits

import pipeline
from pipeline import progress
from pipeline.engines import Local
from pipeline.stages import training

PARTS = [SimpleNamespace(rows=number) for number in range(8)]
_x = np.random.default_rng(0).normal(size=(3, 2000))
FRAME = pl.DataFrame({"a": _x[0], "b": _x[1], "y": _x.sum(axis=0)})


@pytest.fixture
def as_if_large(small_parts, monkeypatch):
    monkeypatch.setattr(training, "_HELD_CELLS", 0)


def test_a_failure_stops_the_parts_that_are_running():
    started, finished = threading.Event(), []

    def work(part):
        if not part.rows:
            started.wait(10)
            raise KeyboardInterrupt
        started.set()
        for _ in range(500):
            progress.checkpoint()
            threading.Event().wait(0.01)
        finished.append(part)

    with pytest.raises(KeyboardInterrupt):
        list(Local(threads=2).map(work, PARTS, "Pass"))
    assert not finished


def test_summaries_merge_in_a_tree():
    tree = Local().reduce(lambda part: part.rows, lambda *pair: pair, PARTS[:7], "Pass")
    assert tree == (((0, 1), (2, 3)), ((4, 5), 6))


@pytest.fixture
def two_blas_threads():
    with threadpool_limits(2):
        yield


def test_the_limit_on_blas_threads_does_not_outlast_a_pass(two_blas_threads):
    before = threadpool_info()
    assert list(Local(threads=2).map(lambda part: part.rows, PARTS, "Pass")) == list(range(8))
    assert threadpool_info() == before
    with pytest.raises(ZeroDivisionError) as failure:
        Local(threads=2).reduce(lambda part: 0, divmod, PARTS, "Pass")
    assert failure.traceback
    assert threadpool_info() == before


@pytest.mark.parametrize("suffix", ["csv", "parquet", "ipc", "ndjson"])
def test_format_parts_and_threads_do_not_change_a_fit(request, tmp_path, suffix):
    whole = pipeline.fit(FRAME, "y", errors="hc3")
    request.getfixturevalue("as_if_large")
    getattr(FRAME, f"write_{suffix}")(path := tmp_path / f"data.{suffix}")
    one, three = (pipeline.fit(path, "y", errors="hc3", engine=Local(n)) for n in (1, 3))
    assert len(one.table.parts) > 3
    assert_frame_equal(one.weights, whole.weights, rel_tol=1e-9, abs_tol=1e-13)
    assert one.weights.equals(three.weights)


def test_every_pass_over_rows_reports_all_of_them(as_if_large):
    passes = []

    def listener(stage, rows):
        passes.append((stage, rows, done := []))
        return nullcontext(done.append)

    with progress.listening(listener):
        pipeline.fit(FRAME, "y")
    assert {"Checking", "Factoring", "Diagnosing"} <= {stage for stage, _, _ in passes}
    assert {(rows, sum(done)) for _, rows, done in passes} == {(2000, 2000)}


def test_a_file_that_changes_in_mid_fit_is_refused_and_leaves_nothing(as_if_large, tmp_path):
    FRAME.write_csv(path := tmp_path / "data.csv")

    def listener(stage, rows):
        if stage == "Factoring":
            FRAME[1:].write_csv(path)
        return nullcontext(lambda done: None)

    with progress.listening(listener), pytest.raises(pipeline.InputError, match="changed"):
        pipeline.fit(path, "y", scratch=tmp_path)
    assert list(tmp_path.iterdir()) == [path]
