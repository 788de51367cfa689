"""Correct digits beside the peers', and the certificate beside the truth.

python -m benchmarks.accuracy [--nist FOLDER] [--problems N]
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import scipy.linalg
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

import pipeline
from benchmarks.harness import print_table
from pipeline.core.arrays import Array
from tests.core import exact
from tests.core.problems import conditioned, targets_for
from tests.core.sweep import sweep
from tests.nist import NAMES, Certified, correct_digits

CONDITIONS = (1e2, 1e5, 1e8, 1e11)


def scikit_learn(A: Array, b: Array) -> Array:
    """It does better when it is left to centre the data than when handed a column of ones."""
    if not (A[:, 0] == 1).all():
        return LinearRegression(fit_intercept=False).fit(A, b).coef_
    model = LinearRegression().fit(A[:, 1:], b)
    return np.append(model.intercept_, model.coef_)


ON_ARRAYS: dict[str, Callable[[Array, Array], Array]] = {
    "`pipeline.lstsq`": lambda A, b: pipeline.lstsq(A, b).weights,
    "NumPy `lstsq`": lambda A, b: np.linalg.lstsq(A, b)[0],
    "SciPy `lstsq`, `gelsy`": lambda A, b: scipy.linalg.lstsq(A, b, lapack_driver="gelsy")[0],
    "scikit-learn": scikit_learn,
    "statsmodels": lambda A, b: sm.OLS(b, A).fit().params,
}


def nist_rows(problems: list[Certified]) -> Iterator[list[str]]:
    def row(label: str, answers: list, certified: str = "weights") -> list[str]:
        pairs = zip(answers, problems, strict=True)
        return [label, *(f"{correct_digits(got, getattr(p, certified)):.1f}" for got, p in pairs)]

    arrays = [(problem.matrix, problem.frame["y"].to_numpy()) for problem in problems]
    tables = {name: [p.fit(name).weights for p in problems] for name in ("svd", "qr", "normal")}
    for name, fits in tables.items():
        yield row(f"`pipeline.fit`, `{name}`", [table["weight"] for table in fits])
    for name, solve in ON_ARRAYS.items():
        yield row(name, [solve(A, b) for A, b in arrays])
    ours = [table["std_error"] for table in tables["svd"]]
    yield row("Standard errors: `pipeline.fit`", ours, "std_errors")
    theirs = [sm.OLS(b, A).fit().bse for A, b in arrays]
    yield row("Standard errors: statsmodels", theirs, "std_errors")


def generated_rows(count: int = 11) -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    digits: dict[str, list[list[float]]] = {name: [] for name in ON_ARRAYS}
    for condition in CONDITIONS:
        matrices = [conditioned(rng, 60, 8, condition) for _ in range(count)]
        problems = [(A, targets_for(rng, A, 1e-3)[:, 0]) for A in matrices]
        answers = [(A, b, exact.lstsq(A, b)[0]) for A, b in problems]
        for name, solve in ON_ARRAYS.items():
            digits[name].append([correct_digits(solve(A, b), w) for A, b, w in answers])
    for name, values in digits.items():
        yield [name, *(f"{median:.1f}" for median in np.median(values, axis=1))]


def certificate_rows(problems: int) -> Iterator[list[str]]:
    for (solver, mode), by_seed in sorted(sweep(range(problems)).items()):
        margins = np.array(list(by_seed.values()))
        spread = (f"{margin:.1f}" for margin in np.quantile(margins, [0.5, 0.9]))
        yield [f"`{solver}`", mode, f"{len(margins):,}", str((margins < 0).sum()), *spread]


def main(nist: Path, problems: int) -> None:
    warnings.filterwarnings("ignore", "The design matrix is rank-deficient")  # The table says so.
    print("## NIST: correct digits of the worst weight\n")
    if nist.is_dir():
        print_table(["", *NAMES], nist_rows([Certified.read(nist, name) for name in NAMES]))
    else:
        print(f"Skipped: there is no {nist}. Pass the folder of NIST's .dat files as --nist.")
    print("\n## Generated 60×8 problems: correct digits of the worst weight, at the median\n")
    print_table(["", *(f"κ = 1e{np.log10(each):.0f}" for each in CONDITIONS)], generated_rows())
    print(f"\n## The certificate: true less trusted digits, over {problems:,} problems\n")
    header = ["Solver", "Mode", "Solved", "Optimistic", "Median", "90th percentile"]
    print_table(header, certificate_rows(problems))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    beside_checkout = Path(__file__).resolve().parents[2] / "shared" / "data" / "nist"
    parser.add_argument("--nist", type=Path, default=beside_checkout, metavar="FOLDER")
    parser.add_argument("--problems", type=int, default=6000, metavar="N")
    main(**vars(parser.parse_args()))
