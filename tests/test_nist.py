"""13 correct digits on every NIST problem, from Python and from the command line."""

import polars as pl
import pytest

from tests.cli.harness import UNTRACKED, orthofit
from tests.nist import HEADER_LINES, NAMES, Certified, correct_digits

pytestmark = [
    pytest.mark.parametrize("solver", ["svd", "qr", "normal"]),
    pytest.mark.parametrize("name", NAMES),
]


def assert_certified(table, problem):
    assert correct_digits(table["weight"], problem.weights) >= 13
    assert correct_digits(table["std_error"], problem.std_errors) >= 13


def test_from_python(shared, name, solver):
    problem = Certified.read(shared / "nist", name)
    fit = problem.fit(solver)
    assert_certified(fit.weights, problem)
    assert correct_digits(fit.metrics["sigma"], problem.sigma) >= 13
    assert fit.metrics["rank"] == len(problem.weights)
    assert fit.metrics["trusted_digits"] >= 13


def test_from_the_command_line(shared, name, solver, tmp_path):
    problem = Certified.read(shared / "nist", name)
    basis = ["basis=polynomial", f"basis.degree={problem.degree}"]
    orthofit(
        f"dataset.path={shared / 'nist' / name}.dat",
        f"dataset.skip_rows={HEADER_LINES}",
        f"dataset.columns=[{','.join(problem.frame.columns)}]",
        "dataset.target=y",
        *(basis if problem.degree > 1 else ["basis=linear"]),
        f"intercept={problem.intercept}",
        f"solver={solver}",
        f"output={tmp_path / 'fit'}",
        *UNTRACKED,
    )
    assert_certified(pl.read_csv(tmp_path / "fit" / "weights.csv"), problem)
