"""Finished runs, sorted into the groups that may be ranked together."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import InputError
from pipeline.report.compare import RunSummary
from pipeline.tracking.record import GROUP_TAG, GROUP_TITLE_TAG, SWEEP_TAG, Record


@dataclass(frozen=True)
class TaggedRun:
    summary: RunSummary
    tags: dict[str, str]


def from_folder(folder: Path, run_id: str = "") -> TaggedRun:
    record = Record.read(folder)
    heading = record.heading
    summary = RunSummary(heading.name, run_id, heading.params, record.metrics, folder)
    return TaggedRun(summary, heading.tags)


def of_sweep(runs: list[TaggedRun], sweep: str | None) -> list[TaggedRun]:
    """The runs of one sweep, or all. `runs` are newest first, which is what `latest` goes by."""
    if sweep is None:
        return runs
    if sweep == "latest":
        sweep = next((run.tags[SWEEP_TAG] for run in runs if SWEEP_TAG in run.tags), sweep)
    if chosen := [run for run in runs if run.tags.get(SWEEP_TAG) == sweep]:
        return chosen
    known = dict.fromkeys(run.tags[SWEEP_TAG] for run in runs if SWEEP_TAG in run.tags)
    raise InputError(
        f"compare.sweep={sweep} has no finished runs. "
        f"The latest sweeps that do: {', '.join(list(known)[:3]) or 'none'}."
    )


def grouped(runs: Iterable[TaggedRun]) -> dict[str, list[RunSummary]]:
    """The groups by their titles. Two versions of one file get titles that differ."""
    titles: dict[str, str] = {}
    groups: dict[str, list[RunSummary]] = {}
    for run in runs:
        group, title = run.tags[GROUP_TAG], run.tags[GROUP_TITLE_TAG]
        if group not in titles:
            titles[group] = f"{title} (other data, {group})" if title in groups else title
        groups.setdefault(titles[group], []).append(run.summary)
    return groups
