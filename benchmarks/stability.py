"""How each solver loses digits as the condition number rises: python -m benchmarks.stability

Each solver, textbook and default, becomes one MLflow run with curves over log₁₀ κ.
"""

import argparse
import math
from collections.abc import Iterator
from contextlib import suppress
from statistics import median_low

import numpy as np
import polars as pl

import pipeline
from benchmarks.harness import distance, print_table
from pipeline.tracking import resolve_uri
from pipeline.tracking.store import connect

EXPERIMENT = "stability"
EXPONENTS = range(1, 13)
LOGGED_EXPONENT = 6
"""The run's model and other metrics are those of the fit here, which no solver refuses."""
ROWS, SEEDS = 200, range(5)
WEIGHTS = np.array([3.0, -1, 2, -3, 1, -2, 2, 1])
SOLVERS = {
    f"{kind().name}{' textbook' * textbook}": kind(textbook=textbook)
    for textbook in (True, False)
    for kind in (pipeline.Normal, pipeline.Qr, pipeline.Svd)
}

Curve = dict[int, dict[str, float]]


def fit(solver: pipeline.Solver, exponent: int, seed: int) -> pipeline.Fit:
    """Φ holds whole numbers below 2⁴⁹, so y = Φw has no rounding and w is the exact answer."""
    rng, width = np.random.default_rng(seed), len(WEIGHTS)
    left, right = (np.linalg.qr(rng.standard_normal((rows, width)))[0] for rows in (ROWS, width))
    terms = np.round(left * np.logspace(0, -exponent, width) @ right * 2.0**49)
    frame = pl.DataFrame(terms, [f"x{place}" for place in range(width)], orient="row")
    return pipeline.fit(frame.with_columns(y=terms @ WEIGHTS), "y", solver=solver, intercept=False)


def measure(result: pipeline.Fit) -> dict[str, float]:
    error = distance(result.weights["weight"], WEIGHTS)
    return {
        "true_error": error,
        "true_digits": max(0.0, -math.log10(max(error, 1e-15))),
        "trusted_digits": result.solution.trusted_digits,
    }


def curve(solver: pipeline.Solver) -> Curve:
    """The median problem at each condition number that the solver accepts."""
    points = {}
    for exponent in EXPONENTS:
        with suppress(pipeline.InputError):
            measured = [measure(fit(solver, exponent, seed)) for seed in SEEDS]
            points[exponent] = {key: median_low(m[key] for m in measured) for key in measured[0]}
    return points


def log(name: str, points: Curve, uri: str | None) -> None:
    result = fit(SOLVERS[name], LOGGED_EXPONENT, SEEDS[0])
    run_id = pipeline.log(
        result, uri=uri, experiment=EXPERIMENT, name=name, report=False, metrics=measure(result)
    )
    with connect(resolve_uri(uri)) as store:
        for exponent, values in points.items():
            for key, value in values.items():
                store.client.log_metric(run_id, f"by_log10_condition/{key}", value, step=exponent)


def rows(curves: dict[str, Curve]) -> Iterator[list[str]]:
    cell = "{true_digits:.1f} ({trusted_digits:.1f})".format_map
    for exponent in EXPONENTS:
        cells = (cell(c[exponent]) if exponent in c else "refused" for c in curves.values())
        yield [f"1e{exponent}", *cells]


def main(uri: str | None = None) -> None:
    curves = {name: curve(solver) for name, solver in SOLVERS.items()}
    print("True digits, with the trusted digits in brackets\n")
    print_table(["κ", *curves], rows(curves))
    for name, points in curves.items():
        log(name, points, uri)
    print(f"\n`make ui` shows the curves: experiment {EXPERIMENT}, charts by_log10_condition.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--uri", help="the MLflow store; by default that of any other run")
    main(parser.parse_args().uri)
