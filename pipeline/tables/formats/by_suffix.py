"""Which reader opens which file."""

from pipeline.errors import InputError
from pipeline.tables.dataset import Dataset
from pipeline.tables.files import File, Scratch, suffix_of
from pipeline.tables.formats.columnar import PARQUET_SUFFIXES, open_arrow, open_parquet
from pipeline.tables.formats.json_lines import open_json_lines
from pipeline.tables.formats.text import open_text
from pipeline.tables.formats.workbook import open_workbook
from pipeline.tables.names import Request
from pipeline.tables.pieces import Contents

_ARROW = {".arrow", ".arrows", ".feather", ".ipc"}
_JSON_LINES = {".jsonl", ".ndjson"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_TEXT = {".csv", ".tsv", ".tab", ".txt", ".dat", ".data"}
SUFFIXES = PARQUET_SUFFIXES | _ARROW | _JSON_LINES | _WORKBOOKS | _TEXT
_UNREAD = {".zip", ".bz2", ".xz", ".zst", ".npy", ".npz", ".pkl", ".sav", ".dta", ".rds", ".pdf"}


def open_file(file: File, dataset: Dataset, request: Request, scratch: Scratch) -> Contents:
    suffix = suffix_of(file.name)
    if not file.size:
        raise InputError(f"{file.name} is empty: it has no rows.")
    if suffix in _UNREAD:
        raise InputError(
            f"{file.name} is a {suffix} file, which orthofit does not read. "
            "Give it CSV or other text, gzip, Parquet, Arrow, JSON Lines or a workbook."
        )
    if suffix in PARQUET_SUFFIXES:
        return open_parquet(file, request, scratch)
    if suffix in _ARROW:
        return open_arrow(file, request, scratch)
    if suffix in _JSON_LINES or suffix == ".json":
        return open_json_lines(file, dataset, scratch, request.same_in_all)
    if suffix in _WORKBOOKS:
        return open_workbook(file, dataset, request.hints)
    return open_text(file, dataset, scratch, request.hints)
