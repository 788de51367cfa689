"""An engine for jobs that a test must catch in the middle."""

import os
import time
from pathlib import Path

from pipeline import progress
from pipeline.engines import Local


class Stalling(Local):
    """Says that the fit has begun, and keeps its threads on parts that outlast any test."""

    def map(self, work, parts, stage):
        return super().map(stall, [*parts, *parts], stage)


def stall(part):
    Path(f"stalled-{os.getpid()}").write_text(os.environ.get("OMP_NUM_THREADS", ""))
    for _ in range(3000):
        progress.checkpoint()
        time.sleep(0.1)
