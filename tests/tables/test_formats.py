"""Every format gives the same values; folders, large files and workbooks have their own traps."""

import gc
import os
import pickle
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlwt

from pipeline.errors import InputError
from pipeline.tables import digest
from pipeline.tables.formats import columnar, lines
from tests.tables.reading import assert_names, read, refusal, table_of, whole

ROWS = 1500
_random = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "x": np.round(_random.normal(size=ROWS), 6) * 2.0**-40,
        "day": pl.Series(np.arange(ROWS, dtype=np.int32)).cast(pl.Date),
        "kind": _random.choice(["a", "b", "c"], ROWS),
        "y": _random.integers(100, size=ROWS),
    }
)
TRUTH = FRAME.with_columns(pl.col("day").to_physical()).to_dict(as_series=False)
WRITERS = {
    "a.csv": FRAME.write_csv,
    "a.parquet": FRAME.write_parquet,
    "groups.parquet": lambda path: FRAME.write_parquet(path, row_group_size=70),
    "pages.parquet": lambda path: FRAME.write_parquet(path, row_group_size=500),
    "pandas.parquet": lambda path: (
        FRAME.to_pandas().set_axis(FRAME["y"].rename("key").to_pandas()).to_parquet(path)
    ),
    "a.arrow": FRAME.write_ipc,
    "a.arrows": FRAME.write_ipc_stream,
    "a.jsonl": FRAME.write_ndjson,
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats_agree(tmp_path, small_parts, name):
    WRITERS[name](tmp_path / name)
    table = table_of(tmp_path / name)
    assert read(tmp_path / name) == TRUTH
    blocks = [len(block) for part in table.parts for block in part.blocks()]
    assert max(blocks) <= 300
    assert sum(part.rows for part in table.parts) == ROWS
    assert max(len(pickle.dumps(part)) for part in table.parts) < 5000


@pytest.mark.parametrize("frame", [FRAME, FRAME.to_pandas(), FRAME.to_pandas().astype(object)])
def test_frames_agree(frame):
    assert read(frame) == TRUTH


def test_one_huge_row_group_is_streamed_into_parts(tmp_path, small_parts, monkeypatch):
    monkeypatch.setattr(columnar, "MOST_SLICES", 3)
    FRAME.write_parquet(tmp_path / "a.parquet", row_group_size=ROWS)
    assert read(tmp_path / "a.parquet") == TRUTH
    assert max(part.rows for part in table_of(tmp_path / "a.parquet").parts) <= 300


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_unpacking_keeps_every_column_that_has_a_role(tmp_path, small_parts, monkeypatch, name):
    monkeypatch.setattr(columnar, "MOST_SLICES", 1)
    WRITERS[name](tmp_path / name)
    table = table_of(tmp_path / name, features=["X"], row_weight="Y", cluster="KIND")
    assert whole(table, "row_weights").tolist() == TRUTH["y"]
    assert len(set(whole(table, "clusters"))) == 3


@pytest.mark.parametrize("group", [70, 500, ROWS])
def test_a_bad_value_deep_in_a_folder_is_placed(tmp_path, small_parts, group):
    FRAME.write_parquet(tmp_path / "a.parquet")
    FRAME.with_columns(FRAME["x"].clone().scatter(1233, np.inf)).write_parquet(
        tmp_path / "b.parquet", row_group_size=group
    )
    assert_names(refusal(tmp_path), "'x'", "inf at row 1,234 of b.parquet")


def test_many_small_files_are_read_in_order_and_grouped(tmp_path):
    for index, rows in enumerate(FRAME.iter_slices(10)):
        if index % 2:
            rows.write_parquet(tmp_path / f"{index:03}.parquet")
        else:
            rows[:, :: -1 if index else 1].rename(str.upper if index else str).write_csv(
                tmp_path / f"{index:03}.csv"
            )
    (tmp_path / "_SUCCESS").touch()
    table = table_of(tmp_path)
    assert read(tmp_path) == TRUTH
    assert len(table.parts) == 2
    assert table.place(25) == "line 7 of 002.csv"
    assert table_of(tmp_path / "*.parquet").profile.rows == ROWS // 2


def test_files_with_different_columns(saved, tmp_path):
    saved("x,y\n1,2\n", "a.csv")
    saved("x,z,y\n3,4,5\n", "b.csv")
    assert_names(refusal(tmp_path), "b.csv has 'z'", "dataset.features")
    assert read(tmp_path, features=["x"]) == {"x": [1, 3], "y": [2, 5]}


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.xlsx", "a.jsonl", "a.csv.gz", "a.zip"])
def test_a_file_that_is_not_what_its_name_says(saved, name):
    assert_names(refusal(saved("x,y\n1,2\n", name)), name)


def test_a_missing_file_gets_a_suggestion(saved, tmp_path):
    saved("x,y\n1,2\n", "sales.csv")
    assert_names(refusal(tmp_path / "sale.csv"), "Did you mean 'sales.csv'")


def test_json_lines_faults_are_placed(saved, small_parts):
    good = '{"x": 1, "y": 2}\n'
    assert_names(refusal(saved(good * 2 + '\n{"x": "w", "y": 2}', "a.jsonl")), "'w'", "line 4")
    assert_names(refusal(saved(good + '{"x": 1,\n', "b.jsonl")), "line 2")
    assert_names(refusal(saved(good * 900 + '{"x":1,"y":2,"z":3}', "c.jsonl")), "'z'", "features")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_file_that_changes_between_passes_is_refused(tmp_path, name):
    WRITERS[name](tmp_path / name)
    table = table_of(tmp_path / name)
    os.utime(tmp_path / name, ns=(0, 0))
    with pytest.raises(InputError, match=f"{name} changed"):
        whole(table, "targets")


def test_text_is_parsed_once(tmp_path, small_parts, monkeypatch):
    FRAME.write_csv(tmp_path / "a.csv")
    starts, original = [], lines.Lines.read
    monkeypatch.setattr(
        lines.Lines, "read", lambda self: starts.append(self.start) or original(self)
    )
    table = table_of(tmp_path / "a.csv")
    whole(table, "numbers"), whole(table, "targets")
    later = [start for start in starts if start]
    assert len(later) == len(set(later)) > 3


def test_temporary_files_go_on_close_on_collection_and_on_failure(saved, tmp_path, small_parts):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    path = saved(FRAME.write_csv())
    table = table_of(path, scratch=scratch)
    assert list(scratch.iterdir())
    table.close()
    assert not list(scratch.iterdir())
    table_of(path, scratch=scratch)
    gc.collect()
    assert not list(scratch.iterdir())
    assert_names(refusal(saved(FRAME.write_csv() + "w,,a,1"), scratch=scratch), "'w'")
    assert not list(scratch.iterdir())


def test_the_digest_covers_every_value_however_the_rows_are_cut(request):
    digest = table_of(FRAME).digest()
    request.getfixturevalue("small_parts")
    assert table_of(FRAME).digest() == digest
    assert (
        table_of(FRAME.with_columns(FRAME["y"].clone().scatter(ROWS - 1, 100))).digest() != digest
    )


def test_the_digest_covers_every_byte_of_a_file(saved, monkeypatch):
    monkeypatch.setattr(digest, "SHARE_BYTES", 64)
    rows = ["1,2\n"] * 40
    texts = ["".join(["x,y\n", *rows[:at], "1,3\n", *rows[at:]]) for at in range(41)]
    assert len({table_of(saved(text)).digest() for text in [*texts, texts[0]]}) == 41


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook(write_only=True)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


SHEET = [["x", "day", "y"], [1.2e-12, date(1970, 1, 2), 1], ["2.5", date(1970, 1, 4), 1.234]]
SHEET_TRUTH = {"x": [1.2e-12, 2.5], "day": [1, 3], "y": [1, 1.234]}


def test_a_table_is_found_on_its_sheet_under_a_title(workbook):
    path = workbook(notes=[["About"]], data=[["Prices"], [], *([None, *row] for row in SHEET)])
    assert read(path) == SHEET_TRUTH
    assert table_of(path).place(1) == "row 5 of book.xlsx"


def test_two_likely_sheets_need_the_setting(workbook):
    path = workbook(old=SHEET[:2], new=SHEET)
    assert_names(refusal(path), "'old'", "'new'", "dataset.sheet")
    assert read(path, sheet="New") == read(path, sheet=2) == SHEET_TRUTH


def test_a_late_word_or_a_total_in_a_workbook(workbook):
    rows = [["x", "y"], *([at, at / 2] for at in range(1200))]
    assert_names(refusal(workbook(data=[*rows, ["soon", 1]])), "'soon'", "row 1,202")
    assert_names(refusal(workbook(data=[*rows, ["Total", 1]])), "row 1,202", "dataset.skip_footer")


def test_xls(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for (row, column), cell in np.ndenumerate(np.array([["x", "y"], [0.1, 2], [3, 4]], object)):
        sheet.write(row, column, cell)
    book.save(tmp_path / "old.xls")
    assert read(tmp_path / "old.xls") == {"x": [0.1, 3], "y": [2, 4]}


def test_pandas_oddities():
    frame = pd.DataFrame(
        {
            0: pd.array([1, None, 3], dtype="Int64"),
            "mixed": [1, "2", 3.5],
            "code": pd.Categorical([10, 2, 10]),
            "when": pd.to_datetime(["1970-01-02 01:00"] * 3).tz_localize("Europe/Oslo"),
            "y": [True, False, False],
        },
        index=[7, 8, 9],
    )
    expected = {"0": [1, 3], "mixed": [1, 3.5], "when": [1, 1], "code": ["10", "10"], "y": [1, 0]}
    assert read(frame, missing="drop") == expected


def test_a_stand_in_for_missing_matches_in_the_columns_own_precision():
    frame = pl.DataFrame({"x": pl.Series([1, -9.99, 3], dtype=pl.Float32), "y": [1, 2, 3]})
    assert read(frame, missing_values=[-9.99], missing="drop")["y"] == [1, 3]
