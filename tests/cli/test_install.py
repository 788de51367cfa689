"""Install outside the checkout. The new environment borrows this one's dependencies."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.cli.harness import CHECKOUT, UNTRACKED, in_new_process, logged_runs

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def check(*command):
    subprocess.run([str(word) for word in command], check=True)


def wheel(source):
    check(*PIP, "wheel", *OFFLINE, "--wheel-dir", "dist", source)
    return next(Path("dist").glob("orthofit-*.whl"))


def git_url(source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    check(*git, "init", "--quiet")
    check(*git, "add", ".")
    check(*git, "commit", "--quiet", "--no-gpg-sign", "--message", "Everything")
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_both_commands_run_the_main_job(package, tmp_path, store):
    source, environment = tmp_path / "source", tmp_path / "environment"
    for folder in ("pipeline", "conf", "data"):
        shutil.copytree(CHECKOUT / folder, source / folder)
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / file, source)
    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    packages = next(environment.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    check(python, *PIP[1:], "install", *OFFLINE, "--ignore-installed", package(source))
    shutil.rmtree(source)

    as_module = in_new_process("dataset=longley", *UNTRACKED, command=[python, "-m", "pipeline"])
    assert as_module.status == 0, as_module.err
    # A user's own pipeline.py hides the package from `python -m`, but not from the script.
    Path("pipeline.py").write_text("raise SystemExit('not orthofit')")
    as_script = in_new_process("solver=svd", "basis=rbf", command=[python.with_name("orthofit")])
    assert as_script.status == 0, as_script.err
    assert [run.info.status for run in logged_runs()] == ["FINISHED"]
