"""Log runs from a second process.

Opening MLflow takes longer than most fits, and a thread would share their interpreter lock. A
process also outlives its parent, so even a run that is killed outright is marked as KILLED.

For each run the parent sends a start and then an end, and gets one answer.
"""

import atexit
import gc
import os
import pickle
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Thread
from typing import IO, Any, cast

from pipeline.tracking.location import TrackingError, Unreachable
from pipeline.tracking.record import Failure, Heading, Receipt


class Recorder:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
            # Out of reach of the terminal's Ctrl-C, which it is there to record.
            start_new_session=True,
        )
        self._awaited: deque[Future[Receipt]] = deque()
        Thread(target=self._take_answers, daemon=True).start()
        atexit.register(self._stop_if_idle)

    def start(self, uri: str, heading: Heading) -> Future[Receipt]:
        """Start a run. The future is done once `end` has been carried out, or has failed."""
        receipt: Future[Receipt] = Future()
        self._awaited.append(receipt)
        self._send((uri, heading))
        return receipt

    def end(self, outcome: Path | Failure) -> None:
        self._send(outcome)

    def _send(self, message: object) -> None:
        pipe = cast(IO[bytes], self._process.stdin)
        try:
            pipe.write(pickle.dumps(message))
            pipe.flush()
        except BrokenPipeError:
            self._give_up()

    def _take_answers(self) -> None:
        for answer in _messages(cast(IO[bytes], self._process.stdout)):
            receipt = self._awaited.popleft()
            if isinstance(answer, Receipt):
                receipt.set_result(answer)
            else:
                receipt.set_exception(answer)
        self._give_up()

    def _give_up(self) -> None:
        with suppress(IndexError):
            while True:
                self._awaited.popleft().set_exception(TrackingError("The logging process died."))

    def _stop_if_idle(self) -> None:
        """After a refused setting it may still be importing, and hold the terminal's pipes."""
        if not self._awaited:
            self._process.kill()
            self._process.wait()


@cache
def shared_recorder() -> Recorder:
    return Recorder()


def _messages(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


@cache
def _warn_once(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr, flush=True)


def _record(uri: str, heading: Heading, orders: Iterator[Any]) -> Receipt | TrackingError:
    from pipeline.tracking import runs

    try:
        receipt = runs.start(uri, heading)
    except TrackingError as error:
        # The fit may take an hour, and the user should not have to wait for it to hear.
        _warn_once(f"{error} Fitting goes on, untracked.")
        next(orders, None)
        return error
    outcome = next(orders, Failure("KILLED", "The process was killed."))
    try:
        if isinstance(outcome, Failure):
            runs.fail(uri, receipt.run_id, heading, outcome)
        else:
            runs.finish(uri, receipt.run_id, outcome)
    except TrackingError as error:
        return error
    return receipt


def _serve() -> None:
    # A batch scheduler signals every process of a job. This one ends when its parent has.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    # MLflow does without these, as its skinny edition does, and then starts a quarter sooner.
    sys.modules.update(dict.fromkeys(("pandas", "polars"), cast(Any, None)))
    gc.disable()
    import mlflow.store.tracking.sqlalchemy_store  # noqa: F401

    gc.freeze()
    gc.enable()
    orders = _messages(sys.stdin.buffer)
    silences: dict[str, tuple[float, Unreachable]] = {}
    for uri, heading in orders:
        answer: Receipt | TrackingError
        if uri in silences and heading.started < silences[uri][0]:
            # The runs that queued up behind a timeout would each sit through another.
            next(orders, None)
            answer = silences[uri][1]
        elif isinstance(answer := _record(uri, heading, orders), Unreachable):
            silences[uri] = time.time(), answer
        with suppress(BrokenPipeError):
            os.write(answers.fileno(), pickle.dumps(answer))


if __name__ == "__main__":
    _serve()
