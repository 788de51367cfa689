"""Finding the column that a user means."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pipeline.errors import InputError, did_you_mean


def folded(text: str) -> str:
    """Equal for spellings that differ only in letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def listed(names: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class Request:
    """The columns that a run asks for, as far as that is known before its data is opened."""

    required: Sequence[str]
    """Every file must have these, so they help to find a header."""
    others: Sequence[str] | None
    """Those that it may read as well; None for all."""
    same_in_all: bool = False
    """Whether any column would become a feature, so that no file may have one of its own."""

    @cached_property
    def hints(self) -> frozenset[str]:
        return frozenset(map(folded, self.required))

    def among(self, names: Sequence[str]) -> Sequence[str]:
        if self.others is None:
            return names
        wanted = self.hints.union(map(folded, self.others))
        return [name for name in names if folded(name) in wanted] or names


class Header:
    """The names of a table's columns."""

    def __init__(self, names: Sequence[str], table: str) -> None:
        self._names = names
        self._exact = set(names)
        self._table = table

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        spellings = defaultdict(list)
        for name in self._names:
            spellings[folded(name)].append(name)
        return spellings

    def find(self, name: object) -> str | None:
        """The table's own spelling of `name`."""
        if str(name) in self._exact:
            return str(name)
        matches = self._by_folded.get(folded(str(name)), [])
        if len(matches) > 1:
            raise InputError(f"{name!r} could be {listed(matches)}. Spell it as the data does.")
        return matches[0] if matches else None

    def require(self, name: object, wanted_by: str) -> str:
        found = self.find(name)
        if found is None:
            raise InputError(
                f"{wanted_by} needs the column {name!r}, which is not in {self._table}."
                f"{did_you_mean(name, self._names)} Its columns are {listed(self._names, 12)}."
            )
        return found
