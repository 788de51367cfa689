"""The tasks other than fitting. Each imports what it needs, and nothing that another does."""

from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.cli import console
from pipeline.cli.fitting import describe_receipt, fit_task
from pipeline.cli.models import latest_folder, model_folder
from pipeline.cli.plan import Job
from pipeline.cli.settings import Settings
from pipeline.errors import InputError
from pipeline.tables.dataset import redacted
from pipeline.tracking.folder import OUTPUTS, finished_runs, fresh_name
from pipeline.tracking.location import display, is_server, resolve_uri

UI_PORT = 5000
MODEL_PORT = 5001


def perform(job: Job) -> int:
    if job.settings.task == "fit":
        return fit_task(job)
    others = {task.__name__: task for task in (predict, compare, ui, serve, log, register)}
    others[job.settings.task](job)
    return 0


def predict(job: Job) -> None:
    settings = job.settings
    if not settings.dataset.get("path") and "dataset" not in job.typed:
        raise InputError("task=predict needs rows to predict. Set dataset.path.")
    output = _new_file(settings, "predictions", ".csv")
    dataset, engine = settings.build("dataset"), settings.build("engine")

    from pipeline import api, model

    with model_folder(settings) as folder:
        fitted = model.load(folder)
        scores = api.predict_file(
            fitted, dataset, output, interval=settings.inference.level, engine=engine
        )
    console.show(f"Predicted {scores.rows:,} rows, {scores.extrapolated:,} of them extrapolated.")
    for name, value in scores.metrics.items():
        console.show(f"  {name:<10} {'undefined' if value is None else format(value, '.6g')}")
    for note in scores.notes:
        console.show(note)
    console.show(f"Saved in {output}")


def compare(job: Job) -> None:
    from pipeline.report import compare_page
    from pipeline.report.compare import leaderboard
    from pipeline.tracking import groups

    settings = job.settings
    output = _new_file(settings, "comparison", ".html")
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"task=compare writes a web page. End output={output} in .html.")
    with TemporaryDirectory(prefix="orthofit-") as scratch:
        if settings.tracking.enabled:
            from pipeline.tracking import lookup
            from pipeline.tracking.store import connect

            with connect(resolve_uri(settings.tracking.uri)) as store:
                found = lookup.tagged_runs(store, settings.tracking.experiment)
                chosen = groups.of_sweep(found, settings.compare.sweep)
                runs = [lookup.with_files(store, run, Path(scratch)) for run in chosen]
        else:
            found = [groups.from_folder(folder) for folder in finished_runs()]
            runs = groups.of_sweep(found, settings.compare.sweep)
        if not runs:
            raise InputError("There are no finished runs to compare. Fit some models first.")
        ranked = groups.grouped(runs)
        console.show(leaderboard(ranked))
        page = compare_page.render(ranked)
    with output.open("x", encoding="utf-8") as file:
        file.write(page)
    console.show(f"\nSaved in {output}")


def ui(job: Job) -> None:
    from pipeline.tracking.leaderboard import save_views
    from pipeline.tracking.servers import listen, ui_server
    from pipeline.tracking.store import connect

    settings = job.settings
    uri = resolve_uri(settings.tracking.uri)
    with connect(uri) as store:
        views = save_views(store, settings.tracking.experiment)

    def show_links(address: str) -> None:
        for title, path in views or [("No finished runs yet", "/")]:
            console.show(f"{title}\n  {address}{path}")

    if is_server(uri):
        show_links(redacted(uri).rstrip("/"))
        return
    host, port = settings.server.host, settings.server.port or UI_PORT
    with listen(host, port) as socket:
        answer_requests = ui_server(uri, socket)
        console.tell(f"MLflow's UI is running on {display(uri)}. Ctrl-C stops it.")
        show_links(f"http://{host}:{port}")
        answer_requests()


def serve(job: Job) -> None:
    from pipeline.tracking.servers import listen, model_server

    host, port = job.settings.server.host, job.settings.server.port or MODEL_PORT
    with model_folder(job.settings) as folder, listen(host, port) as socket:
        answer_requests = model_server(folder, socket)
        console.show(f"POST rows to http://{host}:{port}/invocations")
        answer_requests()


def log(job: Job) -> None:
    from pipeline.tracking.runs import log_folder

    settings = job.settings
    root = latest_folder() if settings.model == "latest" else Path(settings.model)
    if not (folders := finished_runs(root)):
        raise InputError(f"There is no finished run in {root}. Set model to a run's folder.")
    uri = resolve_uri(settings.tracking.uri)
    for folder in reversed(folders):
        console.show(describe_receipt(log_folder(uri, folder, settings.tracking.experiment), uri))


def register(job: Job) -> None:
    settings = job.settings
    if not settings.name:
        raise InputError("task=register needs a name for the model. Set name.")

    from pipeline.tracking import lookup
    from pipeline.tracking.runs import log_folder
    from pipeline.tracking.store import connect

    uri, experiment = resolve_uri(settings.tracking.uri), settings.tracking.experiment
    reference = settings.model
    if reference != "latest" and Path(reference).is_dir():
        reference = log_folder(uri, Path(reference), experiment).run_id
    with connect(uri) as store:
        run = lookup.find_run(store, reference, experiment)
        registered = lookup.register(store, run, settings.name)
    console.show(f"Registered run {run.info.run_id} ({run.info.run_name}) as {registered}")


def _new_file(settings: Settings, label: str, suffix: str) -> Path:
    file = Path(settings.output or OUTPUTS / (fresh_name(label) + suffix))
    if file.exists():
        raise InputError(f"{file} already exists, and nothing is overwritten. Set another output.")
    file.parent.mkdir(parents=True, exist_ok=True)
    return file
