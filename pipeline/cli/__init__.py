"""The command line: words -> overrides -> settings -> a task.

Every module here imports NumPy, polars and MLflow late, so that help and refusals come at once.
"""

import gc
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Imports create a million objects that all survive; scanning them costs a fifth of start-up.
    gc.set_threshold(100_000)
    from pipeline.cli.app import interrupt, run

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
