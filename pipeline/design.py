"""Rows in, a block of the design out, and what ties its columns to the terms the user sees."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, count

import numpy as np

from pipeline.bases.expansion import Expansion, Key
from pipeline.bases.indicators import Indicators
from pipeline.core.arrays import Array
from pipeline.core.change import Change, Exact
from pipeline.core.doubled import Doubled
from pipeline.core.indexed import Layout
from pipeline.core.problem import Roughness
from pipeline.tables.schema import Schema

INTERCEPT = "intercept"
_INDEXED_LEVELS = 24


@dataclass(frozen=True)
class Indexed:
    """A design without one category, whose index is its column of the codes plus `shift`."""

    others: "Design"
    place: int
    shift: int
    layout: Layout


@dataclass(frozen=True, eq=False)
class Design:
    """The columns B = [1 | each part's columns]. They span the same range as the terms Φ."""

    schema: Schema
    parts: tuple[Expansion, ...]
    intercept: bool

    @staticmethod
    def of(schema: Schema, parts: Sequence[Expansion], intercept: bool) -> "Design":
        """A part stays centred only if the terms that centring brings in come before it."""
        known: set[Key] = {()} if intercept else set()
        lacks_constant, kept = not intercept, []
        for part in parts:
            if lacks_constant and (whole := part.completed()):
                part, lacks_constant = whole, False
            known.update(part.term_keys())
            if not known.issuperset(chain.from_iterable(part.combinations or ())):
                part = part.in_form("anchored")
            kept.append(part)
        return Design(schema, tuple(part for part in kept if part.width), intercept)

    @cached_property
    def width(self) -> int:
        return self.intercept + sum(part.width for part in self.parts)

    @cached_property
    def terms(self) -> list[str]:
        names = [INTERCEPT] * self.intercept + [n for part in self.parts for n in part.terms()]
        seen: Counter[str] = Counter()
        for place, name in enumerate(names):
            seen[name] += 1
            names[place] = name if seen[name] == 1 else f"{name} ({seen[name]})"
        return names

    @property
    def sources(self) -> list[str]:
        return [INTERCEPT] * self.intercept + [s for part in self.parts for s in part.sources()]

    @cached_property
    def identities(self) -> list[Hashable]:
        """Equal for columns of two designs that are the same function."""
        columns = ((part.signature, term) for part in self.parts for term in part.terms())
        return [*[INTERCEPT] * self.intercept, *columns]

    def matrix(self, numbers: Array, codes: Array) -> Array:
        out = np.empty((len(numbers), self.width), order="F")
        out[:, : self.intercept] = 1
        for part, columns, x in self._reading(numbers, codes):
            part.fill(x, out[:, columns])
        return out

    @cached_property
    def indexed(self) -> "Indexed | None":
        """The category with the most levels, if it has enough to be worth holding apart."""
        categories = [pair for pair in self._placed if isinstance(pair[0], Indicators)]
        part, columns = max(categories, key=lambda pair: pair[0].width, default=(None, slice(0)))
        if not isinstance(part, Indicators) or part.width < _INDEXED_LEVELS:
            return None
        place = [each.name for each in self.schema.categories].index(part.columns[0])
        others = replace(self, parts=tuple(each for each in self.parts if each is not part))
        return Indexed(others, place, 1 - part.first, Layout.of(columns, self.width))

    def exact(self, numbers: Array, codes: Array) -> Doubled:
        out = Doubled.of(np.ones((len(numbers), self.width), order="F"))
        for part, columns, x in self._reading(numbers, codes):
            out[:, columns] = part.exact(x)
        return out

    def plain(self) -> "Design":
        """Φ itself."""
        return replace(self, parts=tuple(part.in_form("plain") for part in self.parts))

    @cached_property
    def change(self) -> Change:
        """T holds, in each column, that column's combination of the terms."""
        rows: dict[Key, int] = {(): 0} if self.intercept else {}
        entries: dict[int, dict[int, Exact]] = {}
        for part, columns in self._placed:
            rows.update(zip(part.term_keys(), count(columns.start)))
            for column, combination in enumerate(part.combinations or (), columns.start):
                for key, value in combination.items():
                    row = rows[key]
                    if row not in entries:
                        entries[row] = {row: 1.0} if row < columns.start else {}
                    entries[row][column] = value
        return Change.of(entries, self.width)

    @property
    def noise(self) -> Array:
        return np.concatenate([np.zeros(int(self.intercept)), *(p.noise() for p in self.parts)])

    @property
    def rounding(self) -> float:
        return max((part.rounding for part in self.parts), default=0.0)

    def roughness(self) -> tuple[Roughness, ...]:
        blocks: dict[str, Roughness] = {}
        for part, columns in self._placed:
            if (root := part.roughness()) is not None:
                label = part.label if part.label not in blocks else f"{part.label} {len(blocks)}"
                blocks[label] = Roughness(label, columns.start, root)
        return tuple(blocks.values())

    @cached_property
    def _placed(self) -> list[tuple[Expansion, slice]]:
        starts = accumulate((part.width for part in self.parts), initial=int(self.intercept))
        return [
            (part, slice(start, start + part.width))
            for part, start in zip(self.parts, starts, strict=False)
        ]

    @cached_property
    def _places(self) -> list[slice | list[int]]:
        """Where each part's inputs are among [numbers | codes]: as a slice, if that will do."""
        features = (*self.schema.numbers, *self.schema.categories)
        place = {feature.name: index for index, feature in enumerate(features)}
        lists = ([place[name] for name in part.columns] for part in self.parts)
        return [
            slice(some[0], some[-1] + 1) if some == list(range(some[0], some[-1] + 1)) else some
            for some in lists
        ]

    def _reading(self, numbers: Array, codes: Array) -> Iterator[tuple[Expansion, slice, Array]]:
        inputs = numbers
        if codes.shape[1]:
            inputs = np.empty((len(numbers), numbers.shape[1] + codes.shape[1]), order="F")
            np.concatenate([numbers, codes], axis=1, out=inputs)
        for (part, columns), places in zip(self._placed, self._places, strict=True):
            yield part, columns, inputs[:, places]
