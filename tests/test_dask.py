"""The Dask engine, with a scheduler and workers that are processes of their own."""

import os
import socket
import subprocess
import sys
from contextlib import nullcontext
from operator import add
from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

import pipeline
from pipeline import Fourier, Polynomial, Rbf, Ridge, Spline, Svd, Terms, progress
from pipeline.api import predict_file
from pipeline.engines import dask
from pipeline.engines.dask import Dask
from pipeline.errors import InputError
from pipeline.tables import Split, pieces, planning
from pipeline.tables.formats import columnar, lines
from tests.tables.reading import assert_names, columns_of, refusal, table_of
from tests.tables.servers import running_bucket, running_cluster

_random = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "x": _random.normal(size=3000),
        "kind": _random.choice(["a", "b", "c"], 3000),
        "z": _random.uniform(1, 2, size=3000),
        "site": _random.integers(40, size=3000).astype(str),
        "y": _random.normal(size=3000),
    }
).with_columns(twice=2 * pl.col("x"), y=pl.col("y") + pl.col("x").sin() + pl.col("z") ** 2)


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with (
        running_cluster(tmp_path_factory.mktemp("cluster"), workers=2) as (address, _),
        Dask(address=address) as engine,
    ):
        yield engine


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(pieces, "MOST_ROWS", 600)
    monkeypatch.setattr(columnar, "PAGE_ROWS", 600)
    monkeypatch.setattr(lines, "RANGE_BYTES", 16_000)
    monkeypatch.setattr(planning, "CELLS_PER_PART", 100)


def numbered(count):
    return [SimpleNamespace(rows=number) for number in range(count)]


def test_map_keeps_the_order_and_reports_progress(engine):
    done = []
    with progress.listening(lambda name, rows: nullcontext(done.append)):
        results = list(engine.map(lambda part: (part.rows, os.getpid()), numbered(30), "Pass"))
    assert [rows for rows, _ in results] == done == list(range(30))
    assert os.getpid() not in {process for _, process in results}


def test_reduce_merges_neighbours_in_a_tree_on_the_workers(engine):
    client = os.getpid()

    def merge(left, right):
        assert os.getpid() != client
        return left, right

    with engine, engine:
        assert engine.reduce(lambda part: part.rows, merge, numbered(1), "Pass") == 0
        tree = engine.reduce(lambda part: part.rows, merge, numbered(7), "Pass")
    assert tree == (((0, 1), (2, 3)), ((4, 5), 6))


def test_batches_of_parts_merge_in_the_local_engines_tree(engine):
    arguments = (lambda part: part.rows, lambda *pair: pair, numbered(139), "Pass")
    assert engine.reduce(*arguments) == pipeline.Local().reduce(*arguments)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_workers_load_what_threads_do(engine, tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    frame = FRAME["x", "kind", "y"]
    getattr(frame, f"write_{suffix}")(path)
    with engine:
        remote = table_of(path, engine=engine, split=Split(0.25))
    local = table_of(path, split=Split(0.25))
    assert (remote.schema, remote.rows_held_out) == (local.schema, 750)
    assert remote.profile.sd == pytest.approx(local.profile.sd, rel=1e-13)
    assert columns_of(remote) == frame.to_dict(as_series=False)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "data.parquet"
    FRAME.write_parquet(path, row_group_size=250)
    return path


def fit_of(data, **settings):
    return pipeline.fit(data, **{"target": "y", "features": ["x", "z", "kind"]} | settings)


def assert_close(remote, local):
    assert_frame_equal(remote, local, rel_tol=1e-7, abs_tol=1e-10)


def assert_same_fit(remote, local):
    assert_close(remote.weights, local.weights)
    names = ["rows", "rank", "effective_df", "rmse", "loo_rmse", "test_rmse", "max_leverage"]
    defined = {name: value for name in names if (value := local.metrics.get(name)) is not None}
    assert {name: remote.metrics[name] for name in defined} == pytest.approx(defined)


FITS = {
    "normal": {"solver": "normal"},
    "qr, weighted": {"solver": "qr", "row_weight": "z"},
    "dependent columns": {"features": ["x", "twice", "kind"]},
    "extended precision": {"solver": Svd(precision="extended"), "basis": Polynomial(degree=4)},
    "textbook": {"solver": Svd(textbook=True)},
    "ridge and splines": {"solver": "ridge", "basis": Spline(knots=8)},
    "rbf": {"basis": Rbf(centers=12)},
    "terms": {"basis": Terms([Fourier(period=6.0, columns=["x"]), Polynomial(columns=["z"])])},
    "degree by leave-one-out": {"basis": Polynomial(degree=[1, 2, 5])},
    "alpha by folds": {"solver": Ridge(alpha=[0.1, 10, 1000]), "select": "kfold"},
    "robust errors": {"errors": "hc3"},
    "clustered errors": {"errors": "cluster", "cluster": "site"},
    "held-out groups": {"split": Split(0.3, "group", "site")},
}


@pytest.mark.parametrize("settings", FITS.values(), ids=FITS)
def test_a_fit_matches_the_local_engine(engine, path, settings):
    assert_same_fit(fit_of(path, engine=engine, **settings), fit_of(FRAME, **settings))


def test_a_wide_fit_matches_the_local_engine(engine):
    frame = pl.DataFrame(_random.normal(size=(20, 60))).rename({"column_0": "y"})
    assert_same_fit(pipeline.fit(frame, "y", engine=engine), pipeline.fit(frame, "y"))


def test_rows_and_predictions_match_the_local_engine(engine, path, tmp_path):
    remote, local = fit_of(path, engine=engine), fit_of(FRAME)
    assert_close(remote.rows(), local.rows())
    predict_file(remote.model, path, tmp_path / "out.parquet", engine=engine)
    assert_close(pl.read_parquet(tmp_path / "out.parquet"), FRAME.hstack(local.predict(FRAME)))


def test_workers_read_object_storage(engine):
    with running_bucket() as (options, put):
        put("parts/a.parquet", FRAME[:1000])
        put("parts/b.parquet", FRAME[1000:])
        remote = fit_of("s3://data/parts/", storage_options=options, engine=engine)
        local = fit_of("s3://data/parts/", storage_options=options)
        assert remote.table.digest() == local.table.digest()
    assert_same_fit(remote, fit_of(FRAME))


def test_the_command_joins_a_scheduler(engine, path, tmp_path):
    words = f"engine=dask engine.address={engine.address} dataset.path={path} dataset.target=y"
    words += " dataset.features=[x,z,kind] tracking.enabled=false report.rows=true output=run"
    subprocess.run([sys.executable, "-m", "pipeline", *words.split()], cwd=tmp_path, check=True)
    assert_close(pl.read_csv(tmp_path / "run" / "weights.csv"), fit_of(FRAME).weights)
    assert pl.read_parquet(tmp_path / "run" / "rows.parquet").height == FRAME.height
    assert (tmp_path / "run" / "report.html").is_file()


def test_a_workers_refusal_reaches_the_user(engine, tmp_path):
    (tmp_path / "data.csv").write_text(FRAME.write_csv() + "oops,a,1,1,1,1\n")
    assert_names(refusal(tmp_path / "data.csv", engine=engine), "'oops'", "line 3,002 of data.csv")


def test_a_worker_that_cannot_see_the_file(engine, tmp_path):
    FRAME.write_parquet(tmp_path / "data.parquet")
    parts = table_of(tmp_path / "data.parquet").parts
    (tmp_path / "data.parquet").unlink()
    with pytest.raises(InputError, match="every worker needs the data at the same path"):
        engine.reduce(lambda part: len(list(part.blocks())), add, parts, "Pass")


def test_losing_a_worker_changes_nothing_and_losing_all_is_an_error(tmp_path, path):
    def fit_while_killing(worker):
        def listener(stage, rows):
            return nullcontext(lambda done: stage == "Factoring" and worker.kill())

        with progress.listening(listener):
            return fit_of(path, engine=engine)

    with (
        running_cluster(tmp_path, workers=2) as (address, workers),
        Dask(address=address, timeout=1) as engine,
    ):
        undisturbed = fit_of(path, engine=engine)
        assert fit_while_killing(workers[0]).weights.equals(undisturbed.weights)
        assert workers[0].poll() is not None
        with pytest.raises(ConnectionError, match="workers"):
            fit_while_killing(workers[1])
        with pytest.raises(InputError, match="has no workers"), Dask(address=address, timeout=0.3):
            pass


def test_an_unreachable_scheduler():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match=address), Dask(address=address, timeout=0.3):
            pass


def test_a_cluster_of_our_own_stays_on_loopback_and_leaves_nothing():
    blas_threads, this = os.environ.get("OMP_NUM_THREADS"), psutil.Process()

    def listening(process):
        return {link.laddr for link in process.net_connections() if link.status == "LISTEN"}

    before = listening(this)
    with Dask(workers=1) as engine:
        (worker,) = map(psutil.Process, engine.map(lambda part: os.getpid(), numbered(1), "Pass"))
        assert {link.ip for link in listening(this) - before | listening(worker)} == {"127.0.0.1"}
    assert not worker.is_running()
    assert os.environ.get("OMP_NUM_THREADS") == blas_threads


def test_dask_is_optional(monkeypatch):
    monkeypatch.setattr(dask, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="`dask` extra"), Dask():
        pass
