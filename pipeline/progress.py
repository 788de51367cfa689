"""How long passes tell whoever is listening, and learn that nobody waits for them any more."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from threading import Event

Advance = Callable[[int], object]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]


def _silent(name: str, rows: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda done: None)


_listener: ContextVar[Listener] = ContextVar("progress", default=_silent)
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


def stage(name: str, rows: int | None) -> AbstractContextManager[Advance]:
    """Announce a pass over `rows` rows. Call the value it yields with each batch's row count."""
    return _listener.get()(name, rows)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def abandon_on(event: Event) -> None:
    """Make this thread's checkpoints stop it once `event` is set."""
    _abandoned.set(event)


def checkpoint() -> None:
    """Call between steps of long work: only the main thread hears of Ctrl-C."""
    if (event := _abandoned.get()) and event.is_set():
        raise CancelledError
