"""What an engine does: apply a function to every part of the data."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from types import TracebackType
from typing import Protocol, Self, TypeVar


class Counted(Protocol):
    @property
    def rows(self) -> int:
        """How many rows the part holds, or an estimate. Only progress depends on it."""


PartT = TypeVar("PartT", bound=Counted)
ResultT = TypeVar("ResultT")


class Engine:
    """Runs passes. Enter it around a job, so that it can start and stop what it needs."""

    def map(
        self, work: Callable[[PartT], ResultT], parts: Sequence[PartT], stage: str
    ) -> Iterator[ResultT]:
        """Yield `work(part)` in the order of the parts, holding only a few results at a time."""
        raise NotImplementedError

    def reduce(
        self,
        summarise: Callable[[PartT], ResultT],
        merge: Callable[[ResultT, ResultT], ResultT],
        parts: Sequence[PartT],
        stage: str,
    ) -> ResultT:
        """Merge the parts' summaries in a fixed order. `merge` is associative and pure."""
        return reduce(merge, self.map(summarise, parts, stage))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        return None
