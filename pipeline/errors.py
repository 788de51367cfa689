"""The one error that orthofit raises when it refuses an input or a setting."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches


class InputError(ValueError):
    """A refusal. The message names the cause, the place and what to do.

    `facts` holds the metrics that were known by then, such as a condition number.
    """

    def __init__(self, message: str, facts: Mapping[str, float] | None = None) -> None:
        super().__init__(message)
        self.facts = dict(facts or {})


def did_you_mean(word: object, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known word, with a leading space; or nothing."""
    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(str(word).casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def require_one_of(setting: str, value: object, allowed: Iterable[str]) -> None:
    choices = list(allowed)
    if value not in choices:
        raise InputError(
            f"{setting} must be one of {', '.join(choices)}, not {value!r}."
            + did_you_mean(value, choices)
        )
