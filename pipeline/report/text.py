"""Numbers, names and tables as plain text."""

import math
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

UNDEFINED = "–"
FEW_DIGITS = 7
"""With fewer trusted digits, rounding can show in weights that are printed to six."""

_LINE_WIDTH = 86
# Controls, line separators and the marks that reorder what follows them.
_ACTIVE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_REORDERING = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def inert(text: str) -> str:
    """Spell out the characters that would act on a terminal or a page instead of showing."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1]
        if char in _REORDERING or unicodedata.category(char) in _ACTIVE_CATEGORIES
        else char
        for char in text
    )


def short(name: str, most: int = 40) -> str:
    """A user's name, safe to show. A long one keeps its end, where a level or a power is."""
    name = inert(name)
    if len(name) <= most:
        return name
    tail = most // 3
    return f"{name[: most - tail - 1]}…{name[-tail:]}"


def joined(names: Sequence[str], most: int = 6) -> str:
    """Such as `a, b and c`, or `a, b and 7 more`."""
    shown = [short(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def wrapped(sentences: Iterable[str], bullet: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(
        _LINE_WIDTH, bullet, " " * len(bullet), break_long_words=False, break_on_hyphens=False
    )
    return [line for sentence in sentences for line in wrapper.wrap(inert(sentence))]


def number(value: float | None, digits: int = 4) -> str:
    if value is None or math.isnan(value):
        return UNDEFINED
    if 10**digits <= abs(value) < (1e6 if digits > 3 else 1e4):
        return f"{value:.0f}"
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def count(value: float | None) -> str:
    """A count, which degrees of freedom make fractional."""
    return UNDEFINED if value is None else f"{value:,.1f}".removesuffix(".0")


def power_of_ten(exponent: float | None) -> str:
    """10 to this power, which may be beyond the range of a float."""
    if exponent is None or not math.isfinite(exponent):
        return UNDEFINED
    if exponent < 3:
        return number(10**exponent, 3)
    mantissa, _, carry = f"{10 ** (exponent % 1):.1e}".partition("e")
    return f"{mantissa}e{int(exponent // 1) + int(carry)}"


def share(value: float | None) -> str:
    """A value such as R², with the digits that it takes not to be rounded up to 1."""
    if value is None or not 0.999 < value < 1 - 1e-12:
        return number(value)
    return number(value, 2 - math.floor(math.log10(1 - value)))


def percent(value: float) -> str:
    return "over 99.99%" if value > 0.9999 else f"{100 * value:.{4 if value > 0.99 else 3}g}%"


def p_value(value: float | None) -> str:
    return "<1e-15" if value is not None and value < 1e-15 else number(value, 2)


def spelt(metric: str, value: float | None) -> str:
    """A metric's value, with the digits that suit it. A logarithm is undone."""
    if metric.startswith("log10_"):
        return power_of_ten(value)
    if metric in ("rows", "rows_dropped", "terms", "rank") or metric.endswith("_df"):
        return count(value)
    if "r2" in metric or metric == "max_leverage":
        return share(value)
    is_check = metric in ("orthogonality", "stationarity") or metric.endswith("_error")
    return number(value, 2 if is_check else 4)


@dataclass(frozen=True)
class Table:
    """Cells ready to show. The first `labels` columns hold words, and the others numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1

    def without_empty_columns(self) -> "Table":
        kept = [
            index
            for index in range(len(self.header))
            if index < self.labels or any(row[index] not in (UNDEFINED, "") for row in self.rows)
        ]
        header, *rows = ([row[index] for index in kept] for row in (self.header, *self.rows))
        return Table(header, rows, self.labels)

    def lines(self) -> list[str]:
        rows = [self.header, *self.rows] if any(self.header) else self.rows
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

        def padded(index: int, cell: str) -> str:
            padding = " " * (widths[index] - _width(cell))
            return cell + padding if index < self.labels else padding + cell

        return ["  ".join(padded(*each) for each in enumerate(row)).rstrip() for row in rows]


def _width(text: str) -> int:
    """In a terminal's cells."""
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )
