"""What an engine does: apply a function to every part of the data."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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
        return merged_in_tree(self.map(summarise, parts, stage), merge)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        return None


def merged_in_tree(
    results: Iterable[ResultT], merge: Callable[[ResultT, ResultT], ResultT]
) -> ResultT:
    """Merge neighbours in a binary tree, whose shape depends only on the number of results.

    The rounding in a sum then grows with the logarithm of that number, as does what is held.
    """
    subtrees: list[ResultT] = []
    for count, result in enumerate(results, 1):
        subtrees.append(result)
        # As in counting in binary, each trailing zero is a carry: two equal subtrees.
        for _ in range((count & -count).bit_length() - 1):
            subtrees[-2:] = [merge(*subtrees[-2:])]
    while len(subtrees) > 1:
        subtrees[-2:] = [merge(*subtrees[-2:])]
    return subtrees[0]
