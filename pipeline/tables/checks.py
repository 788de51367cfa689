"""Checks on values, run by pandera. It is slow to import, so only rows that need it come here."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from pipeline.errors import InputError
from pipeline.tables.dates import parse_dates
from pipeline.tables.labels import spelled
from pipeline.tables.names import counted, listed
from pipeline.tables.reader import Place, Reader

_EXAMPLES = 5


@dataclass(frozen=True)
class Breach:
    """The rows that break one rule: how many, and the position and value of the first few."""

    count: int
    examples: tuple[tuple[int, object], ...]

    def __add__(self, later: Self) -> Self:
        return type(self)(self.count + later.count, (self.examples + later.examples)[:_EXAMPLES])


Breaches = dict[tuple[str, str], Breach]
"""By column and rule."""
_Rule = tuple[str, pl.Series, Callable[[pl.Expr], pl.Expr]]


def check_values(frame: pl.DataFrame, first: int, reader: Reader, is_valid: bool) -> Breaches:
    """Every rule that holds row by row. `is_valid` says that only the user's are in doubt."""
    rules = [] if is_valid else list(_built_in(frame, reader))
    for name, declared in reader.roles.checks.items():
        rules += _declared(frame[name], declared, reader)
    return _run(rules, first) if rules else {}


def check_unique(cells: pl.Series) -> Breaches:
    """`cells` is a whole column."""
    return _run([("must be unique", cells, lambda x: x.is_unique() | x.is_null())], first=0)


def refusal(breaches: Breaches, place: Place) -> InputError:
    lines = []
    for (column, rule), breach in list(breaches.items())[:20]:
        examples = "; ".join(f"{value!r} at {place(at)}" for at, value in breach.examples)
        more = "; ..." if breach.count > len(breach.examples) else ""
        lines.append(
            f"  {column!r} {rule}, but in {counted(breach.count, 'row')} is not: {examples}{more}"
        )
    return InputError(
        "\n".join(["Some values fail their checks:", *lines, "Mend or remove those rows."])
    )


def _built_in(frame: pl.DataFrame, reader: Reader) -> Iterator[_Rule]:
    for cells in frame.get_columns():
        if reader.columns[cells.name].kind == "number" and cells.is_infinite().any():
            yield "must be finite", cells, pl.Expr.is_finite
    if reader.roles.row_weight:
        yield "must be 0 or more as a row weight", frame[reader.roles.row_weight], lambda x: x >= 0


def _declared(cells: pl.Series, rules: Mapping[str, Any], reader: Reader) -> Iterator[_Rule]:
    kind = reader.columns[cells.name].kind

    def like_cells(values: list[Any]) -> pl.Series:
        text = pl.Series(
            [str(value).lower() if isinstance(value, bool) else str(value) for value in values],
            dtype=pl.String,
        )
        if kind == "category":
            return spelled(text, reader.gaps)
        read = (
            parse_dates(text, "%Y-%m-%d") if kind == "date" else text.cast(pl.Float64, strict=False)
        )
        if read.has_nulls():
            example = "numbers" if kind == "number" else "dates such as 2024-01-31"
            raise InputError(
                f"dataset.checks on {cells.name!r} takes {example}, not {listed(values)}."
            )
        return read

    if kind == "category":
        if rules.keys() & {"min", "max"}:
            raise InputError(
                f"dataset.checks cannot set min or max on the category {cells.name!r}."
            )
        cells = spelled(cells, reader.gaps)
    elif kind == "number":
        cells = cells.cast(pl.Float64)
    if rules.get("min") is not None:
        low = like_cells([rules["min"]])[0]
        yield f"must be at least {rules['min']}", cells, lambda x: x >= low
    if rules.get("max") is not None:
        high = like_cells([rules["max"]])[0]
        yield f"must be at most {rules['max']}", cells, lambda x: x <= high
    if "allowed" in rules:
        allowed = list(rules["allowed"])
        among = like_cells(allowed).implode()
        yield f"must be one of {listed(allowed)}", cells, lambda x: x.is_in(among)


def _run(rules: list[_Rule], first: int) -> Breaches:
    """One check of the whole frame, since each costs a millisecond however few its rows."""
    import pandera.polars as pa

    # Plain names, since pandera takes one such as `*` for a pattern.
    frame = pl.DataFrame({str(index): cells for index, (_, cells, _) in enumerate(rules)})
    verdicts = [
        holds(_known(pl.col(str(index)), cells.dtype)).fill_null(True)
        for index, (_, cells, holds) in enumerate(rules)
    ]
    check = pa.Check(lambda data: data.lazyframe.select(pl.all_horizontal(verdicts)))
    if check(frame.lazy()).check_passed.collect().item():
        return {}
    breaches: Breaches = {}
    for (rule, cells, _), passed in zip(rules, frame.select(verdicts), strict=True):
        if not passed.all():
            rows = (~passed).arg_true()
            shown = [(first + row, _shown(cells[row])) for row in rows[:_EXAMPLES]]
            breaches[cells.name, rule] = Breach(len(rows), tuple(shown))
    return breaches


def _known(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Null where a value is missing, which breaks no rule."""
    return cells.fill_nan(None) if dtype.is_float() else cells


def _shown(value: object) -> object:
    return value if isinstance(value, float) else str(value)[:60]
