"""`trusted_digits` beside the true digits, over seeded problems with exact answers."""

from collections import defaultdict
from contextlib import suppress
from itertools import cycle

import numpy as np

from pipeline import InputError, Normal, Qr, Ridge, Svd, lstsq
from tests.core import exact
from tests.core.problems import conditioned, of_rank, targets_for

SETTINGS = {"auto": {}, "double": {"precision": "double"}, "textbook": {"textbook": True}}


def seeded_problem(seed):
    """Condition numbers from 1 to 1e14, residuals from none to dominant, and any units."""
    rng = np.random.default_rng(seed)
    is_complex, condition = rng.random() < 0.1, 10 ** rng.uniform(0, 14)
    size = rng.integers(2, 4 if is_complex else 7)
    kind = rng.choice(["tall", "wide", "very wide", "dependent"], p=[0.76, 0.1, 0.04, 0.1])
    shape = {"wide": (size, size + 3), "very wide": (size, 40)}.get(kind)
    shape = shape or (size + rng.integers(30), size)
    if kind == "dependent":
        A = of_rank(rng, *shape, rng.integers(1, size), is_complex)
    else:
        A = conditioned(rng, *shape, condition, is_complex)
    spread = rng.choice([0, 0, 10, 40, 330] if kind == "tall" else [0, 10, 40])
    A = A * 2.0 ** rng.integers(-spread, spread + 1, shape[1])
    b = targets_for(rng, A, rng.choice([0, 1e-10, 1e-4, 1, 1e3]), rng.choice([1, 1, 2]))
    return A, b, 10 ** rng.uniform(-14, 2)


def sweep(seeds):
    """For each solver and setting, the true digits less the trusted ones, by seed.

    Every solver meets every problem, and the settings take turns.
    """
    margins = defaultdict(dict)
    for seed, (mode, settings) in zip(seeds, cycle(SETTINGS.items())):
        A, b, alpha = seeded_problem(seed)
        answers = dict.fromkeys((kind(**settings) for kind in (Svd, Qr, Normal)), exact.lstsq(A, b))
        if A.shape[1] < 10:  # Exact ridge on 40 columns would take longer than all the rest.
            answers[Ridge(alpha, standardize=False, **settings)] = exact.lstsq(A, b, alpha)
        for solver, (weights, _) in answers.items():
            with suppress(InputError):  # Refusals are honest too.
                solution = lstsq(A, b, solver)
                digits = exact.true_digits(A, solution.weights, weights)
                margins[solver.name, mode][seed] = digits - solution.trusted_digits
    return margins
