"""The terminal. Results go to standard output; progress and complaints to standard error."""

import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.errors import InputError
from pipeline.progress import Advance
from pipeline.tracking.location import TrackingError, redact

FAILED = 1
REFUSED = 2

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_BAR = "{desc}: {percentage:3.0f}% {bar:20} {n_fmt} of {total_fmt} rows, {remaining} left"
_COUNTER = "{desc}: {n_fmt} rows in {elapsed}"


def show(result: str) -> None:
    """Print a result. Any URI in it is the caller's to redact: a link must keep its query."""
    try:
        print(_inert(result), flush=True)
    except BrokenPipeError:
        # `orthofit | head` has read enough, which is no reason to lose the fit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def tell(message: str) -> None:
    print(_inert(redact(message)), file=sys.stderr, flush=True)


def complain(error: Exception) -> int:
    """Explain an error, and return its exit status. Only a bug gets a traceback."""
    if isinstance(error, InputError | TrackingError | OSError):
        tell("\n".join([f"error: {error}", *getattr(error, "__notes__", [])]))
    else:
        tell("".join(traceback.format_exception(error)).rstrip())
    return REFUSED if isinstance(error, InputError) else FAILED


@contextmanager
def progress_bar(stage: str, rows: int | None) -> Iterator[Advance]:
    from tqdm import tqdm

    # A log file gets a line now and then; a terminal, a bar that is wiped when done.
    seconds = 0.2 if sys.stderr.isatty() else 5.0
    with tqdm(
        desc=stage,
        total=rows,
        bar_format=_BAR if rows else _COUNTER,
        unit_scale=True,
        delay=1.0,
        mininterval=seconds,
        leave=False,
    ) as bar:
        yield bar.update


def _inert(text: str) -> str:
    """Spell out control characters, which could drive the terminal, and any it cannot encode."""
    spelt = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    return spelt.encode(encoding, "backslashreplace").decode(encoding)
