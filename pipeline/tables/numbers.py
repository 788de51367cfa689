"""Numbers as people write them. Every function takes text without padding, null where missing."""

from dataclasses import dataclass

import polars as pl

_SPACES = "[ \u00a0\u202f\u2009'’]"
_TRUTHS = {"true": 1.0, "false": 0.0}
# A number with something attached: $12, (4.5), 3-, 12 kg, 5%, '7.
_DECORATED = r"^[-+−(']?\p{Sc}?\s?[-+−]?[.,]?\d(?:[\d.,\s'’]*\d)?\)?-?\s*(\D*(?:m[23])?)$"
# Whatever stands around it, a fraction is a measurement: <0.5, EUR 1.50, 2.5M, 1,5E-3.
_MEASURED = r"^(?:[<>≤≥~≈]=?|[A-Z]{3} )?\s?[-+−]?\d+[.,]\d+(?:[eEdD][-+]?\d+|\s?[^\d\s]{0,2})$"


@dataclass(frozen=True)
class Notation:
    decimal: str = "."
    grouped: bool = False
    """Whether the other mark may separate thousands."""

    def parse(self, text: pl.Series) -> pl.Series:
        """Correctly rounded, and null where a cell is not a number in this notation."""
        # Fortran writes the exponent of a double with a D.
        text = text.str.replace_many(["−", "D+", "D-"], ["-", "E+", "E-"])
        other = "," if self.decimal == "." else r"\."
        mark = f"(?:{_SPACES}|{other})" if self.grouped else _SPACES
        if text.str.contains(mark).any():
            in_threes = rf"^[-+]?[1-9]\d{{0,2}}(?:{mark}\d{{3}})+(?:[{self.decimal}]\d*)?$"
            text = text.str.replace_all(mark, "").zip_with(text.str.contains(in_threes), text)
        if self.decimal == ",":
            text = text.str.replace_many([",", "."], [".", "!"])
        numbers = text.cast(pl.Float64, strict=False)
        if not numbers.count() and is_truth(text):
            return text.str.to_lowercase().replace_strict(_TRUTHS, return_dtype=pl.Float64)
        return numbers


def is_truth(text: pl.Series) -> bool:
    return text.count() > 0 and text.str.to_lowercase().is_in(list(_TRUTHS)).all()


def looks_numeric(text: pl.Series) -> bool:
    """Whether a column is meant as numbers, even if some cells, or all, cannot be read as such."""
    text = text.drop_nulls()
    units = text.str.extract(_DECORATED)
    # Codes such as 1a, 1b, 2c and ranks such as 1st, 2nd have no one unit.
    with_unit = units.is_not_null() if units.drop_nulls().n_unique() == 1 else units.eq_missing("")
    numeric = with_unit | text.cast(pl.Float64, strict=False).is_not_null()
    numeric |= text.str.contains(_MEASURED)
    words = text.filter(~numeric)
    return 2 * len(words) <= len(text) or 2 * words.n_unique() <= text.n_unique()


def proven_notation(text: pl.Series) -> Notation | None:
    """The notation that the cells themselves prove. `1,234` and `1.234` prove nothing."""
    point, comma = (Notation(mark, grouped=True).parse(text) for mark in ".,")
    only_point, only_comma = (
        point.is_not_null() & comma.is_null(),
        comma.is_not_null() & point.is_null(),
    )
    if not (only_point.any() or only_comma.any()):
        return None
    if only_point.sum() >= only_comma.sum():
        return Notation(".", grouped=text.filter(only_point).str.contains(",").any())
    return Notation(",", grouped=text.filter(only_comma).str.contains(r"\.").any())


def is_doubtful(text: pl.Series, mark: str) -> pl.Series:
    """Where `mark` could be either a decimal mark or a separator of thousands."""
    return text.str.contains(rf"^[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$").fill_null(False)
