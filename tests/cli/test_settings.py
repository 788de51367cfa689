import dataclasses
import re
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest
import yaml

from pipeline.cli.plan import make_plan
from pipeline.cli.settings import flatten
from pipeline.cli.usage import CONF
from tests.cli.harness import CHECKOUT, UNTRACKED, in_new_process, orthofit, refusal

OPTIONS = [
    (file.parent.name, file.stem)
    for file in sorted(CONF.glob("*/*.yaml"))
    if file.parent.name != "experiment"
]


def jobs_of(*words, user_folder=None):
    return [job.settings for job in make_plan(words, True, user_folder, None).jobs]


def settings_of(*words, user_folder=None):
    return make_plan(words, False, user_folder, None).jobs[0].settings


@pytest.mark.parametrize(
    "text",
    [
        "my file (1).csv",
        "a=b,c.csv",
        "Größe °C",
        "1.10",
        "007",
        "true",
        "[2024] sales",
        "it's",
        "${HOME}",
        "\\${x}",
        "C:\\data\\",
        "*",
    ],
)
def test_names_and_paths_are_taken_as_typed(text):
    settings = settings_of(f"dataset.path={text}", f"dataset.target={text}", f"output={text}")
    assert settings.dataset["path"] == settings.dataset["target"] == settings.output == text


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("[a,b]", ["a", "b"]),
        ("a, b", ["a", "b"]),
        ("[]", []),
        ("[1.10, mass (kg), l [m], driver's age]", ["1.10", "mass (kg)", "l [m]", "driver's age"]),
        ("""['a,b', "c]"]""", ["a,b", "c]"]),
    ],
)
def test_lists_of_names(text, names):
    assert settings_of(f"dataset.features={text}").dataset["features"] == names


def test_columns_inside_terms_are_names_too():
    terms = "basis.terms=[{basis: polynomial, columns: [größe (m), 1.10], degree: 2}]"
    assert settings_of("basis=terms", terms).basis["terms"] == [
        {"basis": "polynomial", "columns": ["größe (m)", "1.10"], "degree": 2}
    ]


def test_a_tilde_is_the_home_folder():
    assert settings_of("dataset.path=~/a.csv").dataset["path"] == str(Path.home() / "a.csv")


def test_a_path_inherits_nothing_from_the_default_dataset():
    dataset = settings_of("dataset.path=a.csv").build("dataset")
    assert (dataset.builtin, dataset.targets, dataset.label) == (None, (), "a")


def test_checks_need_no_plus():
    settings = settings_of("dataset.checks.größe.min=0", "dataset.checks.city.allowed=[Zürich]")
    assert settings.dataset["checks"] == {"größe": {"min": 0}, "city": {"allowed": ["Zürich"]}}


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("solvr=qr", "Did you mean 'solver'?"),
        ("solver=rigde", "Did you mean 'ridge'?"),
        ("basis.degre=2", "Did you mean 'basis.degree'?"),
        ("basis=polynomial +basis.degre=2", "Did you mean 'degree'?"),
        ("target=y", "Did you mean 'dataset.target'?"),
        ("task=predit", "Did you mean 'predict'?"),
        ("--multirn", "Did you mean '--multirun'?"),
        ("solver.alpha=1", "needs solver=ridge"),
        ("dataset=my.csv", "dataset.path=my.csv"),
        ("my.csv", "dataset.path=my.csv"),
        ("solver=qr,svd", "Add -m"),
        ("intercept=maybe", "intercept"),
        ("split=0.2", "split.test"),
        ("split.test=2", "split.test"),
        ("+tracking.url=x", "Did you mean 'tracking.uri'?"),
        ("basis=terms basis.terms=[{", "Cannot read"),
        ("basis._target_=nowhere.Basis", "Cannot import"),
        ("-m seed=range(50) select.folds=range(2,42)", "2,000 jobs"),
        ("tracking.uri=mlruns", "ends in .db"),
        ("output=/dev/null/run", "Cannot create"),
        ("task=compare output=table.csv", ".html"),
        ("-m task=predict,fit", "Only task=fit"),
        ("hydra/launcher=joblib", "Add -m"),
        ("--repeat nowhere", "Cannot repeat"),
    ],
)
def test_a_refused_setting_says_what_to_do_and_leaves_nothing(words, advice):
    assert advice in refusal(*words.split())
    assert not list(Path().iterdir())


def test_an_option_of_one_solver_is_passed_over_for_the_others():
    jobs = jobs_of("solver=qr,ridge", "solver.alpha=1,2")
    assert [job.solver.get("alpha") for job in jobs] == [None, 1, 2]


def test_a_range_is_a_list_of_candidates_or_else_a_sweep():
    words = "basis=polynomial", "basis.degree=range(1,4)"
    assert settings_of(*words).basis["degree"] == [1, 2, 3]
    assert [job.basis["degree"] for job in jobs_of(*words)] == [1, 2, 3]


def test_a_sweep_splits_paths_but_not_a_separator():
    jobs = jobs_of("dataset.path=a 1.csv,'b,c.csv'", "dataset.separator=,")
    assert [(job.dataset["path"], job.dataset["separator"]) for job in jobs] == [
        ("a 1.csv", ","),
        ("b,c.csv", ","),
    ]


def test_a_presets_basis_gives_way_to_another():
    kept, replaced = jobs_of("experiment=co2", "basis=terms,rbf")
    assert len(kept.basis["terms"]) == 2
    assert replaced.basis == settings_of("basis=rbf").basis


def test_one_jobs_preset_does_not_reach_the_next():
    held_out, whole = jobs_of("experiment=co2_forecast,smooth")
    assert (held_out.split["test"], whole.split["test"]) == (0.2, 0)


def test_a_users_file_wins_over_a_built_in_one():
    Path("mine/solver").mkdir(parents=True)
    Path("mine/solver/svd.yaml").write_text("_target_: pipeline.core.solvers.Svd\ntextbook: true\n")
    assert settings_of(user_folder=Path("mine")).solver["textbook"] is True


@pytest.mark.parametrize(("group", "option"), OPTIONS)
def test_each_file_lists_its_classs_settings_and_defaults(group, option):
    section = getattr(settings_of(f"{group}={option}"), group)
    kind = resolve_name(section["_target_"])
    fields = {field.name for field in dataclasses.fields(kind) if field.init} - {"frame"}
    assert set(section) == fields | {"_target_"}
    if group != "dataset":
        assert settings_of(f"{group}={option}").build(group) == kind()


def test_the_manual_has_every_setting():
    manual = (CHECKOUT / "docs" / "settings.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"`([\w.]+)", manual))
    for group, option in OPTIONS:
        config = yaml.safe_load(orthofit("--cfg", "job", f"{group}={option}").out)
        keys = {key for key, _ in flatten(config) if not key.endswith("_target_")}
        assert keys | {option} <= documented


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"hydra", "numpy", "polars", "mlflow"}),
        (["solver=qrr"], {"numpy", "polars", "mlflow"}),
        (UNTRACKED, {"mlflow", "matplotlib"}),
    ],
)
def test_nothing_is_imported_before_it_is_needed(words, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "pipeline"]
    imported = set(re.findall(r"\| +(\w+)$", in_new_process(*words, command=command).err, re.M))
    assert "pipeline" in imported
    assert not imported & unwanted
