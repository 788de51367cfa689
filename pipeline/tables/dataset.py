"""Which data to read, how it is written, and what each column is for."""

import codecs
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from pipeline.errors import InputError, require_one_of

BUILTIN_TARGETS = {
    "co2": "co2",
    "longley": "TOTEMP",
    "randhie": "mdvis",
    "sine": "y",
    "wide": "y",
    "collinear": "y",
}
GENERATED = ("sine", "wide", "collinear")

_LISTS = ("features", "exclude", "categorical", "columns", "missing_values", "not_missing")
_SEPARATOR_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "whitespace": " ",
    "comma": ",",
    "semicolon": ";",
}


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Give one of `path`, `frame` and `builtin`. docs/data.md describes every setting."""

    path: str | os.PathLike[str] | None = None
    frame: Any = field(default=None, repr=False, compare=False)
    builtin: str | None = None
    rows: int | None = None
    name: str | None = None

    target: str | Sequence[str] | None = None
    features: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    row_weight: str | None = None
    missing: str = "error"
    similar_levels: str = "error"
    checks: Mapping[str, Mapping[str, Any]] | None = None

    columns: Sequence[str] | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    sheet: str | int | None = None
    missing_values: Sequence[str] | None = None
    not_missing: Sequence[str] | None = None
    date_format: str | None = None
    storage_options: Mapping[str, Any] | None = field(default=None, repr=False)
    scratch: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        for setting in _LISTS:
            if (value := getattr(self, setting)) is not None:
                object.__setattr__(self, setting, _names(value))
            elif setting in ("exclude", "categorical"):
                object.__setattr__(self, setting, ())
        if self.separator in _SEPARATOR_NAMES:
            object.__setattr__(self, "separator", _SEPARATOR_NAMES[self.separator])
        self._check_source()
        self._check_spelling()
        self._check_checks()
        require_one_of("dataset.missing", self.missing, ("error", "drop", "impute"))
        require_one_of("dataset.similar_levels", self.similar_levels, ("error", "merge", "keep"))

    @property
    def targets(self) -> tuple[str, ...]:
        if self.target is not None:
            return _names(self.target)
        return (BUILTIN_TARGETS[self.builtin],) if self.builtin else ()

    @property
    def origin(self) -> str:
        """Where the data is, without any password or token."""
        return self.builtin or ("frame" if self.path is None else redacted(os.fspath(self.path)))

    @property
    def label(self) -> str:
        """A short name, such as `sales` for `data/sales.csv.gz` or `sales/*.parquet`."""
        steps = [step for step in PurePath(self.origin).parts if not re.search(r"[*?]", step)]
        stem = PurePath(re.sub(r"(?i)\.gz$", "", steps[-1])).stem if steps else ""
        return self.name or stem.strip(".") or "data"

    def _check_source(self) -> None:
        if sum(source is not None for source in (self.path, self.frame, self.builtin)) != 1:
            raise InputError("Give one source of data: dataset.path=FILE, a frame or dataset=NAME.")
        if self.path is not None and not (isinstance(self.path, str | os.PathLike) and self.path):
            raise InputError(f"dataset.path must be a file, a folder or a glob, not {self.path!r}.")
        if self.builtin is not None:
            require_one_of("dataset", self.builtin, BUILTIN_TARGETS)
        if self.rows is not None and self.builtin not in GENERATED:
            raise InputError(f"dataset.rows sets the size of {', '.join(GENERATED)} only.")
        for setting, least in (("rows", 1), ("skip_rows", 0), ("skip_footer", 0)):
            value = getattr(self, setting)
            if value is not None and (type(value) is not int or value < least):
                raise InputError(
                    f"dataset.{setting} must be a whole number, {least} or more, not {value!r}."
                )

    def _check_spelling(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"dataset.decimal must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None and not re.fullmatch(r"[\t !#-~]", str(self.separator)):
            raise InputError(
                "dataset.separator must be one ASCII character, tab or whitespace, "
                f"not {self.separator!r}."
            )
        try:
            codecs.lookup(str(self.encoding or "utf-8"))
        except LookupError:
            raise InputError(
                f"dataset.encoding={self.encoding} is not a known encoding. "
                "Common ones are cp1252, latin-1 and utf-16."
            ) from None
        if self.date_format is not None and "%" not in str(self.date_format):
            raise InputError(
                f"dataset.date_format must be a pattern such as %d/%m/%Y, not {self.date_format!r}."
            )

    def _check_checks(self) -> None:
        example = "such as {price: {min: 0}, city: {allowed: [Oslo, Rome]}}"
        if not isinstance(self.checks or {}, Mapping):
            raise InputError(f"dataset.checks must map columns to checks, {example}.")
        for column, rules in (self.checks or {}).items():
            if not isinstance(rules, Mapping):
                raise InputError(f"dataset.checks must map {column!r} to its checks, {example}.")
            for rule in rules:
                require_one_of(f"A check on {column!r}", rule, ("min", "max", "allowed", "unique"))
            if not isinstance(rules.get("allowed", ()), list | tuple | set):
                raise InputError(f"The allowed values of {column!r} must be a list, {example}.")


def redacted(text: str) -> str:
    """`text` without the credentials and the query of any URI in it."""
    return re.sub(r"(\w://)(?:[^\s@]*:[^\s]*@|[^\s/]*@)?([^\s?]*)(?:\?\S*=\S*)?", r"\1\2", text)


def _names(value: object) -> tuple[str, ...]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(str(item) for item in value)
    return (str(value),)
