"""Read key=value words.

Hydra's grammar refuses spaces, parentheses and non-ASCII letters, and reads a column named 1.10 as
the number 1.1. So names and paths are taken as typed, and only other values are given to it.
"""

import os
import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from pipeline.errors import InputError

MOST_JOBS = 1000

# Keys are known by their last part, so that a new basis's `columns` is covered too.
_PATHS = {"path", "output", "model", "scratch"}
_NAME_LISTS = {"features", "exclude", "categorical", "columns", "allowed"}
_NAME_LISTS |= {"missing_values", "not_missing"}
_TEXTS = _PATHS | _NAME_LISTS
_TEXTS |= {"target", "row_weight", "column", "cluster", "name", "sheet", "sweep", "data_digest"}
_TEXTS |= {"separator", "decimal", "encoding", "date_format", "uri", "address", "host"}

_INNER_COLUMNS = re.compile(r"(\bcolumns\s*:\s*)\[((?:[^\[\]]|\[[^\[\]]*\])*)\]")
_FILE_NAME = re.compile(r"\.(\w{2,4}|parquet|arrow|jsonl)$")
_QUOTED = re.compile(r"""\s*(?:'[^']*'|"[^"]*")\s*(?=,|$)""")


@dataclass(frozen=True)
class Override:
    key: str
    values: list[Any]
    """One value, or several to sweep over."""
    adds: bool = False
    """Typed with Hydra's +, for a key that no YAML file lists."""


def parse(word: str, parser: OverridesParser, sweeping: bool) -> Override:
    prefixed_key, equals, text = word.partition("=")
    key = prefixed_key.lstrip("+")
    if not equals or not key:
        is_file = _FILE_NAME.search(word) and not equals
        hint = f"For a file, write dataset.path={word}" if is_file else "See orthofit --help."
        raise InputError(f"Settings are written key=value, and {word!r} is not. {hint}")
    if _is_text(key):
        pieces = _split(text) if sweeping else [text]
        # A lone comma is a separator, not a sweep over nothing.
        values = [_read_text(key, piece) for piece in (pieces if all(pieces) else [text])]
    else:
        values = _read_with_hydra(key, text, parser, sweeping)
    return Override(key, values, adds=key != prefixed_key)


def _is_text(key: str) -> bool:
    return (
        key.rpartition(".")[2] in _TEXTS
        or key == "tracking.experiment"
        or key.startswith("dataset.storage_options.")
    )


def _read_text(key: str, text: str) -> str | list[str] | None:
    last = key.rpartition(".")[2]
    if text == "null":
        return None
    if text.startswith("[") and text.endswith("]") and (last in _NAME_LISTS or last == "target"):
        return _names(text[1:-1])
    if last in _NAME_LISTS:
        return _names(text)
    return os.path.expanduser(_unquoted(text)) if last in _PATHS else _unquoted(text)  # noqa: PTH111


def _names(text: str) -> list[str]:
    return [_unquoted(piece.strip()) for piece in _split(text)] if text.strip() else []


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _split(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quoted items."""
    pieces, start, depth, position = [], 0, 0, 0
    while position < len(text):
        if position == start and (quoted := _QUOTED.match(text, position)):
            position = quoted.end()
            continue
        character = text[position]
        depth = max(0, depth + (character in "([{") - (character in ")]}"))
        if character == "," and not depth:
            pieces.append(text[start:position])
            start = position + 1
        position += 1
    return [*pieces, text[start:]]


def _read_with_hydra(key: str, text: str, parser: OverridesParser, sweeping: bool) -> list[Any]:
    # A key may hold a column's name, which the grammar would refuse. Only a group's is needed.
    plain_key = key if key.isascii() and key.isidentifier() else "value"
    word = f"{plain_key}={_INNER_COLUMNS.sub(_quote_columns, text)}"
    try:
        # Unlike parse_override, this gives glob(*) the loader that lists a group's options.
        (override,) = parser.parse_overrides([word])
        if not override.is_sweep_override():
            return [override.value()]
        choices = list(islice(override.sweep_string_iterator(), MOST_JOBS + 1))
    except HydraException:
        if not text.startswith(("[", "{")) and "," not in text:
            return [text]
        raise InputError(
            f"Cannot read {key}={text}. Lists are written [a,b] and mappings {{a: 1}}, "
            "with unusual text in quotes."
        ) from None
    if len(choices) > MOST_JOBS:
        raise InputError(f"{key}={text} is over {MOST_JOBS:,} values, each a fit. Give fewer.")
    if not sweeping and not override.is_range_sweep():
        raise InputError(
            f"{key}={text} is several values. Add -m for a run with each, "
            f"or write '{key}=[{text}]' if the setting takes a list."
        )
    values = [parser.parse_override(f"value={choice}").value() for choice in choices]
    # Without -m, a range is a list of candidates for one run to choose from.
    return values if sweeping else [values]


def _quote_columns(found: re.Match[str]) -> str:
    quoted = (QuotedString(name, Quote.single).with_quotes() for name in _names(found[2]))
    return f"{found[1]}[{','.join(quoted)}]"
