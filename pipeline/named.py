"""Settings objects that go by a name, and the checks that their fields share."""

import math
from collections.abc import Iterator, Sized
from numbers import Integral, Real
from typing import Any, Self

from pipeline.errors import InputError, require_one_of

MAX_CANDIDATES = 100


class Named:
    """A basis or a solver. Its name is that of its class, in lower case."""

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @classmethod
    def resolve(cls, choice: Any, **settings: Any) -> Self:
        """The object itself, or the kind of that name with these settings."""
        if isinstance(choice, cls):
            return choice
        kinds = {kind.__name__.lower(): kind for kind in cls._kinds()}
        name = choice.lower() if isinstance(choice, str) else choice
        require_one_of(cls.__name__.lower(), name, sorted(kinds))
        for key in settings:
            known = kinds[name].__dataclass_fields__  # type: ignore[attr-defined]
            require_one_of(f"A setting of {name}", key, known)
        return kinds[name](**settings)

    @classmethod
    def _kinds(cls) -> Iterator[type[Self]]:
        for kind in cls.__subclasses__():
            yield kind
            yield from kind._kinds()


def require_flag(setting: str, value: object) -> None:
    if isinstance(value, str) or value not in (True, False):
        raise InputError(f"{setting} must be true or false, not {value!r}.")


def numbers_to_try(
    setting: str,
    value: Any,
    *,
    least: float,
    whole: bool = False,
    auto: bool = True,
    most_candidates: int = MAX_CANDIDATES,
) -> tuple[Any, ...]:
    """A setting's candidates in rising order: one for a number, and none for "auto"."""
    if auto and isinstance(value, str) and value == "auto":
        return ()
    many = isinstance(value, Sized) and not isinstance(value, str)
    if many and not 0 < len(value) <= most_candidates:
        raise InputError(
            f"{setting} lists {len(value):,} candidates, each a fit of its own. "
            f"Give between 1 and {most_candidates:,}."
        )
    for number in value if many else [value]:
        is_number = isinstance(number, Integral if whole else Real) and not isinstance(number, bool)
        if not (is_number and math.isfinite(number) and number >= least):
            kind = "a whole number" if whole else "a number"
            floor = "above 0" if 0 < least < 1e-100 else f"of {least:g} or more"
            raise InputError(
                f"{setting} must be {'auto, ' if auto else ''}{kind} {floor}, "
                f"or a list of them, not {number!r}."
            )
    return tuple(sorted({(int if whole else float)(n) for n in (value if many else [value])}))
