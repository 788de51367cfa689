"""Engines for jobs that a test must catch in the middle."""

import os
import time
from pathlib import Path

from pipeline.engines import Local


class Stalling(Local):
    """Says that the fit has begun, and goes no further."""

    def map(self, work, parts, stage):
        Path(f"stalled-{os.getpid()}").write_text(os.environ.get("OMP_NUM_THREADS", ""))
        for _ in range(2400):
            time.sleep(0.1)
