"""Read the arguments, run the task, and turn what happened into an exit status."""

import argparse
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from types import FrameType
from typing import NoReturn

from pipeline import progress
from pipeline.cli import console
from pipeline.cli.usage import usage
from pipeline.errors import InputError, did_you_mean

_OPTIONS = ("--help", "--version", "--multirun", "--repeat", "--config-dir", "--cfg")


def run(arguments: Sequence[str]) -> int:
    try:
        with progress.listening(console.progress_bar):
            return _dispatch(_parse(arguments))
    except KeyboardInterrupt as stop:
        console.tell("Interrupted.")
        return 128 + (stop.args[0] if stop.args else signal.SIGINT)
    except Exception as error:
        return console.complain(error)


def interrupt(number: int, frame: FrameType | None) -> NoReturn:
    """Unwind, so that runs are marked and files removed. A second signal does not wait for that."""
    signal.signal(number, signal.SIG_DFL)
    raise KeyboardInterrupt(number)


def _dispatch(options: argparse.Namespace) -> int:
    if options.help:
        console.show(usage())
        return 0
    if options.version:
        from importlib.metadata import version

        console.show(f"orthofit {version('orthofit')}")
        return 0

    from pipeline.cli.plan import make_plan

    # Where a user's own basis is found. Last, so that their files shadow no library.
    sys.path += [str(folder.absolute()) for folder in (Path(), options.config_dir) if folder]
    plan = make_plan(options.settings, options.multirun, options.config_dir, options.repeat)
    if options.cfg:
        console.show("---\n".join(job.settings.to_yaml() for job in plan.jobs).rstrip())
        return 0
    if options.multirun:
        from pipeline.cli.sweep import sweep

        return sweep(plan)

    from pipeline.cli.tasks import perform

    return perform(plan.jobs[0])


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See orthofit --help.")


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--help", "-h", action="store_true")
    parser.add_argument("--version", action="store_true")
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--repeat", type=Path)
    parser.add_argument("--config-dir", "-cd", type=Path)
    parser.add_argument("--cfg", "-c", choices=["job"])
    options, words = parser.parse_known_args(arguments)
    for word in words:
        if word.startswith("-"):
            option = word.partition("=")[0]
            hint = did_you_mean(option, _OPTIONS) or " Settings are written key=value, undashed."
            raise InputError(f"There is no option {option}.{hint}")
    options.settings = words
    return options
