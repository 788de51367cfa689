"""Parquet on an S3-compatible server on loopback."""

import polars as pl
import pytest

from pipeline.errors import InputError
from tests.tables.reading import assert_names, read, refusal, table_of, whole
from tests.tables.servers import running_bucket

FRAME = pl.DataFrame({"x": range(1000), "y": range(1000, 2000)})


@pytest.fixture(scope="module")
def bucket():
    with running_bucket() as (options, put):
        put("sales/a.parquet", FRAME[:400])
        put("sales/b.parquet", FRAME[400:])
        yield options, put


@pytest.mark.parametrize("path", ["s3://data/sales/", "s3://data/sales/*.parquet"])
def test_a_prefix_or_a_glob(bucket, small_parts, path):
    assert read(path, storage_options=bucket[0]) == FRAME.to_dict(as_series=False)


def test_rows_are_placed_and_a_change_is_noticed(bucket):
    options, put = bucket
    put("one.parquet", FRAME)
    table = table_of("s3://data/one.parquet", storage_options=options)
    assert table.place(4) == "row 5 of s3://data/one.parquet"
    digest = table.digest()
    put("one.parquet", FRAME.reverse())
    assert table_of("s3://data/one.parquet", storage_options=options).digest() != digest
    put("one.parquet", pl.concat([FRAME, FRAME]))
    with pytest.raises(InputError, match="changed"):
        whole(table, "targets")


def test_a_missing_object_is_refused_without_the_keys(bucket):
    message = refusal("s3://data/none.parquet", storage_options=bucket[0])
    assert_names(message, "s3://data/none.parquet")
    assert "dummy" not in message
