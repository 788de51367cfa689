"""How long passes tell whoever is listening. Nobody listens unless the caller asks."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], object]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]


def _silent(name: str, rows: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda done: None)


_listener: ContextVar[Listener] = ContextVar("progress", default=_silent)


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
