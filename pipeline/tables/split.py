"""Which rows to keep out of the fit, to score it on."""

from dataclasses import dataclass

from pipeline.errors import InputError, require_one_of


@dataclass(frozen=True)
class Split:
    """Hold out the share `test` of the rows: at random, the latest, or in whole groups.

    With `by="flag"` the column says which rows, and `test` plays no part.
    """

    test: float = 0.0
    by: str = "random"
    column: str | None = None

    def __post_init__(self) -> None:
        require_one_of("split.by", self.by, ("random", "time", "group", "flag"))
        if not isinstance(self.test, int | float) or not 0 <= self.test < 1:
            raise InputError(
                f"split.test is a share from 0 to below 1, such as 0.2, not {self.test!r}."
            )
        if self.by != "random" and self.column is None:
            raise InputError(f"split.by={self.by} needs a column: set split.column=NAME.")
        if self.by == "random" and self.column is not None:
            raise InputError(
                "A random split uses no column. With split.column, set split.by to time, group "
                "or flag."
            )
