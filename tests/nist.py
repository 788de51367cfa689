"""The linear problems of NIST's Statistical Reference Datasets, read from NIST's own files."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

import pipeline

NAMES = ("Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley")
NAMES += tuple(f"Wampler{number}" for number in range(1, 6))
HEADER_LINES = 60


@dataclass(frozen=True)
class Certified:
    frame: pl.DataFrame
    weights: np.ndarray
    std_errors: np.ndarray
    sigma: float
    intercept: bool

    @staticmethod
    def read(folder, name):
        lines = (folder / f"{name}.dat").read_text().splitlines()
        header, values = "\n".join(lines[:HEADER_LINES]), np.loadtxt(lines[HEADER_LINES:])
        table = np.array(re.findall(r"^ +B(\d+) +(\S+) +(\S+) *$", header, re.MULTILINE), float)
        sigma = re.search(r"Residual\s+Standard Deviation +(\S+)", header)[1]
        names = ["y", *(f"x{place}" for place in range(1, values.shape[1]))]
        frame = pl.DataFrame(values, names, orient="row")
        return Certified(frame, table[:, 1], table[:, 2], float(sigma), bool(table[0, 0] == 0))

    @property
    def degree(self):
        return (len(self.weights) - self.intercept) // (self.frame.width - 1)

    @property
    def matrix(self):
        """Φ in doubles, as it must be handed to a solver that takes arrays."""
        inputs = self.frame.drop("y").to_numpy()
        powers = [inputs**power for power in range(1, self.degree + 1)]
        return np.hstack([np.ones((len(inputs), int(self.intercept))), *powers])

    def fit(self, solver="svd"):
        basis = pipeline.Polynomial(self.degree) if self.degree > 1 else "linear"
        return pipeline.fit(self.frame, "y", basis=basis, solver=solver, intercept=self.intercept)


def correct_digits(values, certified):
    """Of the worst value, up to 15. The error is relative, or absolute where the truth is 0."""
    certified = np.asarray(certified, dtype=float)
    errors = np.abs(np.asarray(values) - certified) / np.where(certified, np.abs(certified), 1)
    return float(-np.log10(np.clip(errors.max(), 1e-15, 1))) + 0.0
