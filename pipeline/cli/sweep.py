"""Run every job of a sweep, whatever happens to the others, and rank the results."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.cli import console
from pipeline.cli.fitting import Attempt, Outcome, attempt, how_to_log
from pipeline.cli.plan import Job, Plan
from pipeline.errors import InputError
from pipeline.tracking import folder as run_folder
from pipeline.tracking.location import is_absent, resolve_uri
from pipeline.tracking.record import SWEEP_TAG


def sweep(plan: Plan) -> int:
    if any(job.settings.task != "fit" for job in plan.jobs):
        raise InputError("Only task=fit can be swept. Leave out -m.")
    if "output" in plan.swept:
        raise InputError("A sweep has one output folder, with a folder inside for each job.")
    sweep_id = run_folder.fresh_name("sweep")
    root = Path(plan.jobs[0].settings.output or run_folder.OUTPUTS / sweep_id)
    run_folder.require_vacant(root)
    jobs = [_placed(job, number, plan.swept, root) for number, job in enumerate(plan.jobs, 1)]
    run_job = partial(_run_job, jobs, sweep_id)
    outcomes = _launch(plan, run_job, sweep_id) if plan.launcher else _in_turn(plan, run_job)

    _show_leaderboard(outcomes, root)
    _list_failures(jobs, outcomes, root)
    # A refusal is 2 and any other failure 1, which takes precedence.
    return min((outcome.status for outcome in outcomes if outcome.status), default=0)


def _placed(job: Job, number: int, swept: list[str], root: Path) -> Job:
    """Name the job after what sets it apart, and give it a folder."""
    differences = job.spell([key for key in swept if not key.startswith("dataset.storage_options")])
    name = " ".join(filter(None, [job.settings.name, differences])) or None
    folder = root / f"{number:03}-{run_folder.slug(differences)}".rstrip("-")
    return replace(job, settings=replace(job.settings, name=name, output=str(folder)))


def _run_job(jobs: list[Job], sweep_id: str, index: int) -> Attempt:
    job = jobs[index]
    console.tell(f"[{index + 1}/{len(jobs)}] {job.settings.name or ''}")
    try:
        return attempt(job, summarise=False, tags={SWEEP_TAG: sweep_id})
    except Exception as error:
        return Attempt(Path(str(job.settings.output)), console.complain(error), str(error))


def _in_turn(plan: Plan, run_job: Callable[[int], Attempt]) -> list[Outcome]:
    """Each run is logged while the next is fitted."""
    attempts: list[Attempt] = []
    try:
        for index in range(len(plan.jobs)):
            attempts.append(run_job(index))
    finally:
        wait([each.receipt for each in attempts if each.receipt])
    return [each.settle() for each in attempts]


def _launch(plan: Plan, run_job: Callable[[int], Attempt], sweep_id: str) -> list[Outcome]:
    """Hand the jobs to a Hydra launcher. They are composed already, so it only numbers them."""
    from hydra._internal.callbacks import Callbacks
    from hydra.core.hydra_config import HydraConfig
    from hydra.core.plugins import Plugins
    from hydra.types import HydraContext

    def task(config: object) -> Outcome:
        return run_job(HydraConfig.get().job.num).settle()

    # Beside the runs, where the machines of a cluster's launcher can reach it too.
    with TemporaryDirectory(prefix=".launcher-", dir=".") as scratch:
        quiet = ["hydra/hydra_logging=none", "hydra/job_logging=none", "hydra.output_subdir=null"]
        config = plan.catalog.load(
            [*quiet, f"hydra.sweep.dir='{Path(scratch).name}'", *plan.launcher]
        )
        launcher = Plugins.instance().instantiate_launcher(
            HydraContext(plan.catalog.loader, Callbacks(config)), task, config
        )
        try:
            returns = launcher.launch([[] for _ in plan.jobs], initial_job_idx=0)
        except BaseException:
            _kill_unfinished(plan, sweep_id)
            raise
    return [each.return_value for each in returns]


def _kill_unfinished(plan: Plan, sweep_id: str) -> None:
    """A launcher kills its workers outright, and their recorders with them."""
    tracking = [job.settings.tracking for job in plan.jobs]
    for uri in {resolve_uri(each.uri) for each in tracking if each.enabled}:
        if not is_absent(uri):
            from pipeline.tracking.runs import kill_unfinished

            kill_unfinished(uri, sweep_id)


def _list_failures(jobs: list[Job], outcomes: list[Outcome], root: Path) -> None:
    ended = [(job.settings, outcome) for job, outcome in zip(jobs, outcomes, strict=True)]
    failed = [
        (job, outcome) for job, outcome in ended if outcome.status and not outcome.missed_store
    ]
    if failed:
        console.tell(f"\n{len(failed)} of {len(jobs)} jobs failed:")
    for job, outcome in failed:
        console.tell(f"  {job.name or 'the job'}: {outcome.reason}")
    missed = Counter((job.tracking.uri, each.reason) for job, each in ended if each.missed_store)
    for (uri, reason), count in missed.items():
        console.tell(f"\n{count} of {len(jobs)} fits were not logged. {reason}")
        console.tell(how_to_log(root, uri))


def _show_leaderboard(outcomes: list[Outcome], root: Path) -> None:
    from pipeline.report.compare import leaderboard
    from pipeline.tracking import groups

    runs = [
        groups.from_folder(outcome.folder, outcome.receipt.run_id if outcome.receipt else "")
        for outcome in outcomes
        if outcome.folder.is_dir()
    ]
    if runs:
        console.show(f"{leaderboard(groups.grouped(runs))}\n\nSaved in {root}")
    if any(outcome.receipt for outcome in outcomes):
        console.show(
            "Next: task=ui or task=compare to see them, task=predict model=RUN_ID to use one"
        )
