"""What the benchmarks share: timing in turns, agreement, peak memory and the table."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_SETTLING_SECONDS = 0.2


@dataclass(frozen=True)
class Timed:
    name: str
    seconds: float
    answer: Any


def side_by_side(
    contenders: Mapping[str, Callable[[], Any]], rounds: int = 3, turn_seconds: float = 0.5
) -> dict[str, Timed]:
    """Each contender's best time. They take turns, so that a change in load falls on all of them.

    A turn repeats its call until `turn_seconds` are used up, which steadies short timings.
    """
    best = {name: Timed(name, math.inf, None) for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            time.sleep(_SETTLING_SECONDS)  # The last contender's idle threads spin for a while.
            deadline = time.perf_counter() + turn_seconds
            while (start := time.perf_counter()) < deadline:
                answer = call()
                if (seconds := time.perf_counter() - start) < best[name].seconds:
                    best[name] = Timed(name, seconds, answer)
    return best


def fastest(timings: Iterable[Timed]) -> Timed:
    return min(timings, key=lambda timed: timed.seconds)


def distance(answer: ArrayLike, reference: ArrayLike) -> float:
    """‖answer − reference‖ / ‖reference‖."""
    expected = np.ravel(reference)
    return float(np.linalg.norm(np.ravel(answer) - expected) / np.linalg.norm(expected))


def require_agreement(ours: Timed, peer: Timed, tolerance: float) -> None:
    """Times are only worth comparing if both sides solved the same problem."""
    if not (apart := distance(peer.answer, ours.answer)) <= tolerance:
        sys.exit(f"{ours.name} and {peer.name} differ by {apart:.1e}, more than {tolerance:.0e}.")


def in_child(function: Callable[..., Any], *arguments: Any) -> tuple[Timed, int]:
    """Time a module-level function once in a new process, and give that process's peak bytes."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(_measured, function, arguments).result()


def _measured(function: Callable[..., Any], arguments: tuple) -> tuple[Timed, int]:
    start = time.perf_counter()
    answer = function(*arguments)
    return Timed(function.__name__, time.perf_counter() - start, answer), _peak_bytes()


def _peak_bytes() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would count the parent's peak as well.
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@dataclass(frozen=True)
class Result:
    """`target` is the least ratio of the peer's time to ours, where there is one."""

    work: str
    ours: Timed
    peer: Timed
    target: float | None = None
    note: str = ""

    def cells(self) -> list[str]:
        ratio = self.peer.seconds / self.ours.seconds
        goal = (
            "" if self.target is None else f"{self.target:g}×" + " missed" * (ratio < self.target)
        )
        times = [f"{timed.seconds:.3g}" for timed in (self.ours, self.peer)]
        return [self.work, self.peer.name, *times, f"{ratio:.2f}×", goal, self.note]


def print_results(results: Iterable[Result]) -> None:
    header = ["Work", "Peer", "Ours, s", "Peer, s", "Ratio", "Target", "Note"]
    print_table(header, (result.cells() for result in results))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Markdown, each row as soon as it is measured."""
    print(f"| {' | '.join(header)} |\n{'| --- ' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
