"""Reading rows to predict, and writing them out."""

import csv

import numpy as np
import polars as pl
import pytest

from pipeline.engines import Local
from pipeline.errors import InputError
from pipeline.stages.load import load_new
from pipeline.tables import UNSEEN, Dataset, Feature, Schema, write_csv, write_frames
from tests.tables.reading import read, whole

SCHEMA = Schema((Feature("x", "number"), Feature("code", "category", ("1", "2"))), ("y",), "w")


def new_rows(schema=SCHEMA, keep_frame=False, **options):
    return load_new(Dataset(**options), schema, engine=Local(), keep_frame=keep_frame)


def only_block(**options):
    (part,) = new_rows(**options).parts
    (block,) = part.blocks()
    return block


@pytest.mark.parametrize("codes", [[2, 1], [2.0, 1.0], ["2", " 1.0"]])
def test_columns_match_by_name_and_levels_by_value(codes):
    block = only_block(frame=pl.DataFrame({"CODE": codes, "extra": "e", "X": [5, 6]}))
    assert (block.numbers.tolist(), block.codes.tolist()) == ([[5], [6]], [[1], [0]])
    assert (block.targets, block.row_weights) == (None, None)


def test_targets_may_have_gaps():
    block = only_block(frame=pl.DataFrame({"x": 1, "code": 1, "y": [3, None], "w": [1, 2]}))
    np.testing.assert_equal(block.targets[:, 0], [3, np.nan])
    assert block.row_weights.tolist() == [1, 2]


def test_an_unseen_level_is_refused(saved):
    with pytest.raises(InputError, match=r"'code' has the level 'c' at line 3 of data\.csv"):
        new_rows(path=saved("x,code\n1,1\n2,c\n"))


def test_a_missing_column_is_refused():
    with pytest.raises(InputError, match="needs the column 'code'"):
        new_rows(frame=pl.DataFrame({"x": [1]}))


def test_gaps_are_refused_kept_or_filled():
    frame = pl.DataFrame({"x": [1, None], "code": [None, 1]})
    with pytest.raises(InputError, match="'x': 1 missing, first at row 2"):
        new_rows(frame=frame)
    kept = only_block(frame=frame, missing="drop")
    np.testing.assert_equal((kept.numbers[:, 0], kept.codes[:, 0]), ([1, np.nan], [UNSEEN, 0]))
    features = (Feature("x", "number", fill=7.0), Feature("code", "category", ("1", "2"), "2"))
    filled = only_block(frame=frame, schema=Schema(features, ("y",)))
    assert (filled.numbers[:, 0].tolist(), filled.codes[:, 0].tolist()) == ([1, 7], [1, 0])


def test_numbers_are_not_taken_for_dates():
    with pytest.raises(InputError, match="not a date"):
        new_rows(Schema((Feature("t", "date"),), ("y",)), frame=pl.DataFrame({"t": [45000]}))


def test_a_long_file_passes_through_unchanged(saved, tmp_path, small_parts):
    text = "key,x,code\n" + "".join(f"{at:05},-{at}.50,1\n" for at in range(2000))
    rows = new_rows(path=saved(text), keep_frame=True)
    write_frames((b.frame for part in rows.parts for b in part.blocks()), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == text
    assert whole(rows, "numbers")[:, 0].tolist() == [-at - 0.5 for at in range(2000)]


def test_formulas_are_neutralised_and_numbers_kept_whole(tmp_path):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "-1.5", "a=b"]
    write_csv(pl.DataFrame({"=name": cells, "n": -1 / 3e12}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as stream:
        header, *rows = csv.reader(stream)
    assert header == ["'=name", "n"]
    assert [row[0] for row in rows] == ["'" + cell for cell in cells[:5]] + cells[5:]
    assert {float(row[1]) for row in rows} == {-1 / 3e12}


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".parquet", ".arrow", ".jsonl"])
def test_frames_stream_to_each_format(tmp_path, suffix):
    frame = pl.DataFrame({"kind": ["a", "b"], "y": [0.1, 1e-300]})
    write_frames([frame, frame], tmp_path / f"out{suffix}")
    assert read(tmp_path / f"out{suffix}") == {"kind": list("abab"), "y": [0.1, 1e-300] * 2}


def test_nothing_is_overwritten_or_left_half_written(saved, tmp_path):
    def failing():
        yield pl.DataFrame({"y": [1]})
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_frames(failing(), tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="exists already"):
        write_frames([pl.DataFrame({"y": [1]})], saved("mine"))
    assert (tmp_path / "data.csv").read_text() == "mine"
