"""Dates as people write them. Every function takes text without padding, null where missing."""

import re

import polars as pl

from pipeline.errors import InputError

MOMENT = pl.Datetime("us")
MICROSECONDS_PER_DAY = 86_400e6

# Two-digit years from 50 to 68 could as well be in either century.
_SHAPES = {
    "%Y": r"\d{4}",
    "%y": r"(?:[0-47-9]\d|69)",
    "%m": r"\d\d?",
    "%d": r"\d\d?",
    "%B": "[A-Za-z]{3,9}",
    "%A": "[A-Za-z]{3,9}",
}
_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"),
    *("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d.%m.%y", "%d/%m/%y", "%m/%d/%y"),
    *("%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%d%B%Y", "%B %d, %Y", "%B %d %Y"),
    *("%A, %B %d, %Y", "%A, %d %B %Y", "%A %d %B %Y"),
    *("%Y-%m", "%Y/%m", "%m/%Y", "%B %Y", "%B-%Y"),
)
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%H:%M:%S%.f%#z", "%H:%M%#z", "%I:%M:%S %p", "%I:%M %p")
_TIMES = ("", *(joint + clock for clock in (*_CLOCKS, "%H:%M:%S%.f UTC") for joint in " T"))
_DATE_LIKE = (
    r"^\d{1,4}[-/.](?:\d\d?|[A-Za-z]{3})[-/.]\d{2,4}(?:$|,?[ T]\d)"
    r"|^\d\d?\S{0,2} \p{L}{3,10}\.? \d{4}$"
    r"|^(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)-\d\d$"
)


def parse_dates(text: pl.Series, pattern: str) -> pl.Series:
    """Moments in UTC, null where a cell does not fit. A time of day may follow the pattern."""
    moments = _strictly(text, pattern)
    if not re.search("%[HITRs+]", pattern):
        for time in _TIMES[1:]:
            if moments.null_count() == text.null_count():
                break
            if (
                "%d" in pattern
                and _strictly(
                    text.filter(moments.is_null()).drop_nulls()[:20], pattern + time
                ).count()
            ):
                moments = moments.zip_with(moments.is_not_null(), _strictly(text, pattern + time))
    if "%Y" in pattern:
        # The parser would take the 24 of 1/2/24 for a year in antiquity.
        moments = moments.set((moments.dt.year() < 100).fill_null(False), None)
    return moments


def _strictly(text: pl.Series, pattern: str) -> pl.Series:
    if not re.search("%-?[dejFDs+]", pattern):
        text, pattern = text + " 1", pattern + " %d"
    try:
        return in_utc(text.str.to_datetime(pattern, strict=False, time_unit="us"))
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"dataset.date_format cannot be used: {cause}") from None


def in_utc(moments: pl.Series) -> pl.Series:
    """Dates and times of any unit and zone. Those without a zone are taken to be in UTC."""
    if getattr(moments.dtype, "time_zone", None):
        moments = moments.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return moments.cast(MOMENT)


def best_patterns(text: pl.Series) -> list[str]:
    """The usual patterns that fit the most cells, if they fit at least half."""
    text = text.drop_nulls()
    probe = text.gather_every(max(len(text) // 16, 1)).to_list()
    fits = {}
    for pattern in _DAYS:
        shape = re.sub("%.", lambda code: _SHAPES[code[0]], pattern.replace(".", r"\."))
        shape = f"^{shape}(?:$|[ T])"
        if any(re.match(shape, cell) for cell in probe):
            fits[pattern] = parse_dates(text.filter(text.str.contains(shape)), pattern).count()
    most = max(fits.values(), default=0)
    if "%y" in "".join(fits) and _has_unclear_years(text):
        return []
    return [pattern for pattern, count in fits.items() if count == most and 2 * most >= len(text)]


def _has_unclear_years(text: pl.Series) -> bool:
    """Two-digit years may be in either century, or stand first, where they vary less than days."""
    if text.str.contains(r"^\w+\W\w+\W(?:5\d|6[0-8])\b").any():
        return True
    year_first = parse_dates(text.str.replace_all(".", "/", literal=True), "%y/%m/%d")
    return (
        not year_first.has_nulls()
        and text.str.contains(r"^\d\d\W\d\d\W").all()
        and year_first.dt.year().n_unique() < year_first.dt.day().n_unique()
    )


def looks_like_dates(text: pl.Series) -> bool:
    return 2 * text.str.contains(_DATE_LIKE).sum() > text.count()
