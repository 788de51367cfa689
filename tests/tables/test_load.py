"""Roles, missing values, levels, checks and the profile."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline.engines import Local
from pipeline.errors import InputError
from pipeline.stages.load import load
from pipeline.tables import Dataset, Feature, Split
from tests.tables.reading import assert_names, columns_of, read, refusal, table_of, whole

GAPPY = "x,kind,y\n1,a,1\nNA,b,2\n5,?,3\n6,b,#N/A\nN/A,b,5\n"


def test_missing_values_stop_the_run_with_counts(saved):
    message = refusal(saved(GAPPY))
    assert_names(message, "'x': 2 missing, first at line 3", "'kind': 1", "'y': 1", "missing=drop")


def test_drop_reports_what_it_did(saved):
    table = table_of(saved(GAPPY), missing="drop", features=["x"])
    assert whole(table, "positions").tolist() == [0, 2]
    assert table.rows_dropped == 3
    assert table.notes == ("Dropped 3 rows with missing values: 2 in 'x', 1 in 'y'.",)


def test_impute_fills_features_and_drops_rows_without_a_target(saved):
    table = table_of(saved(GAPPY), missing="impute")
    assert columns_of(table) == {"x": [1, 3, 5, 3], "kind": list("abbb"), "y": [1, 2, 3, 5]}
    assert table.profile.sd == pytest.approx([np.std([1, 3, 5, 3])])
    assert table.profile.level_counts[0].tolist() == [1, 3]
    assert_names(" ".join(table.notes), "Dropped 1 row", "Imputed")


def test_only_training_rows_teach_levels_and_fills():
    frame = pl.DataFrame(
        {
            "x": [1, 3, None, 100, 1000],
            "kind": ["b", "a", "b", "held", "weightless"],
            "test": [0, 0, 0, 1, 0],
            "w": [1, 2, 1, 1, 0],
            "y": [1, 2, 6, 50, 60],
        }
    )
    table = table_of(frame, missing="impute", row_weight="w", split=Split(by="flag", column="test"))
    assert table.schema.features == (
        Feature("x", "number", fill=2.0),
        Feature("kind", "category", ("a", "b"), "b"),
    )
    assert whole(table, "codes")[:, 0].tolist() == [1, 0, 1, -1, -1]
    assert (table.profile.rows, table.rows_held_out, table.profile.target_mean[0]) == (3, 1, 3)


def test_levels_are_in_natural_order():
    frame = pl.DataFrame({"a": [10.0, 2.0, -1.5], "b": ["w10", "W2", "w1"], "y": [1, 2, 3]})
    features = table_of(frame, categorical=["a"]).schema.features
    assert [feature.levels for feature in features] == [("-1.5", "2", "10"), ("w1", "W2", "w10")]


def test_identifiers_are_refused_unless_asked_for():
    frame = pl.DataFrame({"name": [f"n{at}" for at in range(30)], "user_id": range(30), "y": 1.0})
    assert_names(refusal(frame, exclude=["user_id"]), "'name'", "identifier", "dataset.exclude")
    assert_names(refusal(frame, exclude=["name"]), "'user_id'", "identifier", "dataset.features")
    assert len(read(frame, features=["name", "user_id"], categorical=["name"])) == 3


def test_too_many_levels_are_refused_with_their_size():
    frame = pl.DataFrame({"code": np.arange(100_000), "y": 1.0})
    assert_names(refusal(frame, categorical=["code"]), "'code'", "100,000 levels", "80.0 GB")


def test_declared_checks_fail_together(small_parts):
    frame = pl.DataFrame({"key": [*range(999), 5], "*": np.arange(1000.0), "kind": "a", "y": 1.0})
    checks = {"key": {"unique": True}, "*": {"min": 1, "max": 997}, "kind": {"allowed": ["b"]}}
    assert_names(
        refusal(frame, checks=checks, exclude=["key"]),
        "'key' must be unique, but in 2 rows is not: '5' at row 6; '5' at row 1,000",
        "at least 1, but in 1 row is not: 0.0 at row 1",
        "998.0 at row 999; 999.0 at row 1,000",
        "'kind' must be one of 'b', but in 1,000 rows",
    )
    passing = {"*": {"min": 0, "unique": True}, "kind": {"allowed": ["a"]}}
    assert table_of(frame, checks=passing).profile.rows == 1000


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"w": [1, -1]}, {"row_weight": "w"}, ["'w'", "0 or more", "row 2"]),
        ({"w": [0, 0]}, {"row_weight": "w"}, ["No rows are left", "2 have weight 0"]),
        ({"x": [1.0, np.inf]}, {"missing": "drop"}, ["'x'", "finite", "row 2"]),
        ({"x": [[1], [2]]}, {}, ["'x'", "List", "dataset.exclude"]),
        ({"x": [1, 2]}, {"features": ["x", "y"]}, ["'y' is a target"]),
        ({"area": [1, 2]}, {"exclude": ["aera"]}, ["dataset.exclude", "Did you mean 'area'"]),
        ({"x": [1, 2]}, {"target": None}, ["dataset.target", "'x', 'y'"]),
        ({"x": [None, None]}, {"features": ["x"], "missing": "impute"}, ["'x' has no values"]),
    ],
)
def test_refusals(columns, options, words):
    assert_names(refusal(pl.DataFrame(columns | {"y": [1, 2]}), **options), *words)


@pytest.mark.parametrize(
    "options",
    [
        {"missing": "dorp"},
        {"decimal": ";"},
        {"separator": "::"},
        {"encoding": "utf-99"},
        {"skip_rows": -1},
        {"date_format": "dd/mm/yyyy"},
        {"rows": 5},
        {"checks": ["x"]},
    ],
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(InputError, match=f"dataset.{next(iter(options))}"):
        Dataset(path="a.csv", **options)


def test_origin_and_label_hold_no_secrets():
    dataset = Dataset(path="s3://key:se/cret@bucket/sales/*.parquet?token=hush")
    assert (dataset.origin, dataset.label) == ("s3://bucket/sales/*.parquet", "sales")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(
    seed=st.integers(0, 99),
    scale=st.sampled_from([1e-200, 1e-100, 1.0, 1e100, 1e200]),
    offset=st.sampled_from([0.0, 1e9]),
)
def test_the_profile_matches_exact_arithmetic(small_parts, seed, scale, offset):
    x = (np.random.default_rng(seed).normal(size=700) + offset) * scale
    profile = table_of(pl.DataFrame({"x": x, "flat": 0.1, "y": 0.0})).profile
    exact = [Fraction(value) / Fraction(scale) for value in x]
    mean = sum(exact) / len(x)
    variance = sum((value - mean) ** 2 for value in exact) / len(x)
    assert (profile.low[0], profile.high[0]) == (x.min(), x.max())
    assert profile.mean[0] / scale == pytest.approx(float(mean), rel=1e-15, abs=1e-14)
    assert profile.sd[0] / scale == pytest.approx(float(variance) ** 0.5, rel=1e-7)
    assert (profile.mean[1], profile.sd[1]) == (0.1, 0)


def builtin(name, seed=0, **options):
    return load(Dataset(builtin=name, **options), engine=Local(), seed=seed)


@pytest.mark.parametrize("name", ["co2", "longley", "randhie"])
def test_bundled_data_is_its_source_exactly(name):
    source = getattr(sm.datasets, name).load_pandas().data.dropna()
    columns = columns_of(builtin(name))
    assert {column: columns[column] for column in source} == source.to_dict("list")


def test_generators_follow_the_seed_and_have_their_shape():
    assert (
        columns_of(builtin("sine")) == columns_of(builtin("sine")) != columns_of(builtin("sine", 1))
    )
    assert builtin("sine", rows=300_000).profile.rows == 300_000
    assert whole(builtin("wide"), "numbers").shape == (40, 100)
    assert np.linalg.matrix_rank(whole(builtin("collinear"), "numbers")) == 4


def test_ordinary_data_loads_without_the_slow_imports(saved):
    script = f"""
import sys
from pipeline.engines import Local
from pipeline.stages.load import load
from pipeline.tables import Dataset
load(Dataset(builtin="co2"), engine=Local())
load(Dataset(path={str(saved(GAPPY))!r}, target="y", missing="drop"), engine=Local())
print(sorted(sys.modules.keys() & {{"pandera", "pyarrow", "pandas", "clevercsv", "distributed"}}))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
