"""`pipeline.fit` against exact arithmetic, and on inputs that are known to trip solvers up."""

from contextlib import suppress
from dataclasses import dataclass

import mpmath
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import pipeline
from pipeline import InputError, Normal, Polynomial, Qr, Rbf, Ridge, Svd
from tests.core import exact
from tests.nist import correct_digits

solvers = pytest.mark.parametrize("solver", ["svd", "qr"])
all_solvers = pytest.mark.parametrize("solver", ["svd", "qr", "normal"])
INDEX = np.arange(100)
YEARS = np.arange(1990, 2021)
CUBIC = {"year": YEARS, "y": (YEARS - 2005) ** 3}


def fit(columns, **settings):
    return pipeline.fit(pl.DataFrame(columns), "y", **settings)


def weights_of(result):
    return result.weights["weight"].to_numpy()


@dataclass
class Regression:
    """A polynomial in one input, or a linear model in several."""

    inputs: np.ndarray
    targets: np.ndarray
    degree: int = 1
    row_weights: np.ndarray | None = None
    intercept: bool = True

    def fit(self, solver):
        targets = {f"y{place}": column for place, column in enumerate(self.targets.T)}
        weighted = {} if self.row_weights is None else {"w": self.row_weights}
        return pipeline.fit(
            pl.DataFrame(self.inputs, orient="row").with_columns(**targets, **weighted),
            list(targets),
            basis=Polynomial(self.degree) if self.degree > 1 else "linear",
            solver=solver,
            intercept=self.intercept,
            row_weight=next(iter(weighted), None),
        )

    def column(self, result, name="weight"):
        return result.weights[name].to_numpy().reshape(self.targets.shape[1], -1).T

    @property
    def terms(self):
        powers = [exact.rational(self.inputs) ** power for power in range(1, self.degree + 1)]
        return np.hstack(
            [exact.rational(np.ones((len(self.inputs), int(self.intercept)))), *powers]
        )

    @property
    def rho(self):
        weights = np.ones(len(self.inputs)) if self.row_weights is None else self.row_weights
        return exact.rational(weights)[:, None]

    def exact_weights(self, alpha=0.0):
        """Centring takes the intercept out of both the penalty and the norm."""
        terms, targets, rho = self.terms, exact.rational(self.targets), self.rho
        if not self.intercept:
            return exact.least_squares(terms, targets, alpha or None, rho[:, 0])[0]
        centre, mean = ((rho * each).sum(axis=0) / rho.sum() for each in (terms[:, 1:], targets))
        slopes = exact.least_squares(terms[:, 1:] - centre, targets, alpha or None, rho[:, 0])[0]
        return np.vstack([mean - centre @ slopes, slopes])

    def exact_std_errors(self):
        terms, (rows, width) = self.terms, self.terms.shape
        residuals = exact.rational(self.targets) - exact.product(terms, self.exact_weights())
        inverse = exact.solve(exact.product((self.rho * terms).T, terms), np.eye(width))[0]
        squares = (self.rho * residuals**2).sum(axis=0)
        roots = np.frompyfunc(mpmath.sqrt, 1, 1)  # A variance may be out of a double's range.
        return roots(np.outer(inverse.diagonal(), squares / (rows - width))).astype(float)

    def true_digits(self, result, weights):
        whitened = self.terms.astype(float) * np.sqrt(self.rho.astype(float))
        return exact.true_digits(whitened, self.column(result), weights.astype(float))


def seeded_regression(seed):
    """Offsets to a million times the spread, any units, near-collinear inputs and row weights."""
    rng = np.random.default_rng(seed)
    count = rng.choice([1, 1, 1, 2, 3])
    degree = int(rng.choice([1, 2, 3, 5, 8])) if count == 1 else 1
    rows, targets = degree * count + rng.integers(4, 25), rng.choice([1, 1, 2])
    unit = rng.uniform(-1, 1, (rows, count))
    unit[:, 1:2] = unit[:, :1] + unit[:, 1:2] * rng.choice([1, 1e-2, 1e-5, 1e-8])
    offsets = rng.choice([0, 0, 1, 10, 1e3, 1e6 if count == 1 else 1], count)
    scales = 10.0 ** rng.choice([0, 0, -3, 5, 100 // degree, -100 // degree], count)
    signal = np.hstack([unit**power for power in range(1, degree + 1)])
    signal = signal @ rng.standard_normal((count * degree, targets)) + rng.choice([1, 1e6])
    noisy = signal + rng.choice([1e-9, 1e-3, 1, 100]) * rng.standard_normal(signal.shape)
    orders = rng.choice([0, 0, 1, 5])
    return Regression(
        (unit + offsets) * scales,
        noisy * rng.choice([1, 1, 1e-50, 1e50]),
        degree,
        10 ** rng.uniform(-orders, orders, rows) if orders else None,
        bool(rng.random() < 0.75),
    )


@pytest.mark.parametrize("seed", range(60))
def test_every_weight_and_standard_error_has_13_digits(seed):
    problem = seeded_regression(seed)
    result = problem.fit(["svd", "qr"][seed % 2])
    assert correct_digits(problem.column(result), problem.exact_weights()) >= 13
    assert correct_digits(problem.column(result, "std_error"), problem.exact_std_errors()) >= 13


@pytest.mark.parametrize("alpha", [1e-8, 1, 1e6])
@pytest.mark.parametrize(("offset", "degree"), [(0, 6), (10, 4), (1e3, 5), (1e4, 2), (1e9, 1)])
def test_ridge_weights_have_13_digits(offset, degree, alpha):
    rng = np.random.default_rng(0)
    inputs, targets = offset + rng.uniform(0, 9, (20, 1)), rng.normal(50, 1, (20, 2))
    problem = Regression(inputs, targets, degree, rng.uniform(0.1, 10, 20))
    result = problem.fit(Ridge(alpha, standardize=False))
    assert correct_digits(problem.column(result), problem.exact_weights(alpha)) >= 13


def test_trusted_digits_are_never_too_many_and_seldom_far_too_few():
    margins = {"auto": [], "double": [], "textbook": []}
    for seed in range(100, 190):
        problem, alpha, mode = seeded_regression(seed), 10.0 ** -(seed % 11), [*margins][seed % 3]
        settings = {"textbook": True} if mode == "textbook" else {"precision": mode}
        plain = [kind(**settings) for kind in (Svd, Qr, Normal)]
        answers = dict.fromkeys(plain, problem.exact_weights())
        answers[Ridge(alpha, standardize=False, **settings)] = problem.exact_weights(alpha)
        for solver, weights in answers.items():
            with suppress(InputError):
                result = problem.fit(solver)
                margin = problem.true_digits(result, weights) - result.metrics["trusted_digits"]
                assert margin >= 0, (seed, solver)
                margins[mode].append(margin)
    assert all(len(each) > 90 and np.median(each) < 2.5 for each in margins.values())


@pytest.mark.parametrize("precision", ["auto", "double"])
@pytest.mark.parametrize(
    ("shape", "spread"), [((15, 5), 0), ((15, 5), 300), ((4, 7), 0), ((4, 7), 40), ((4, 40), 3)]
)
def test_least_norm_leaves_the_intercept_out(shape, spread, precision):
    rng = np.random.default_rng(0)
    inputs = rng.integers(1000, 1050, shape).astype(float)
    inputs[:, 2], inputs[:, 3] = inputs[:, 0] - inputs[:, 1] + 7, 3 * inputs[:, 0]
    inputs *= 2.0 ** rng.integers(-spread, spread + 1, shape[1])
    problem = Regression(inputs, rng.normal(size=(len(inputs), 2)), 1, rng.uniform(1, 9, shape[0]))
    result, weights = problem.fit(Svd(precision=precision)), problem.exact_weights()
    assert 9 < result.metrics["trusted_digits"] <= problem.true_digits(result, weights)
    assert correct_digits(problem.column(result), weights) >= 11


def test_extended_precision_can_be_forced_at_any_size():
    """The rows repeat, so a few weighted ones have the same exact answer."""
    rng = np.random.default_rng(0)
    few = Regression(1e3 + rng.uniform(size=(12, 1)), rng.normal(size=(12, 1)), 7)
    many = Regression(*(np.repeat(each, 25_000, axis=0) for each in (few.inputs, few.targets)), 7)
    weights = few.exact_weights()
    automatic, forced = many.fit("svd"), many.fit(Svd(precision="extended"))
    assert not automatic.solution.extended
    assert automatic.metrics["trusted_digits"] <= few.true_digits(automatic, weights)
    assert correct_digits(many.column(forced), weights) > 14.5


@pytest.mark.parametrize("seed", range(3))
def test_rows_sorted_by_level_do_not_fool_the_certificate(seed):
    """The roundings in a sum of equal values all fall the same way."""
    rng = np.random.default_rng(seed)
    levels, values = np.repeat(np.arange(30), 2), rng.uniform(1, 2, 30).repeat(2)
    targets = values * np.tile([1, -1], 30) + 1e-4 * rng.normal(size=60)
    few = Regression(np.eye(30)[levels, 1:], targets[:, None])
    columns = {"level": levels.repeat(3000), "y": targets.repeat(3000)}
    result = fit(columns, categorical=["level"], solver=Svd(precision="double"))
    assert 8 < result.metrics["trusted_digits"] <= few.true_digits(result, few.exact_weights())


@pytest.mark.parametrize("width", [0.05, 0.15, 0.4])
def test_the_certificate_allows_for_the_rounding_of_gaussians(width):
    rng = np.random.default_rng(0)
    x, y, centres = rng.uniform(size=40), rng.normal(size=40), np.linspace(0, 1, 9)
    result = fit({"x": x, "y": y}, basis=Rbf(centers=centres.tolist(), width=width))
    with mpmath.workdps(60):
        distances = np.frompyfunc(mpmath.mpf, 1, 1)(x)[:, None] - centres
        bells = np.frompyfunc(mpmath.exp, 1, 1)(-((distances / width) ** 2) / 2)
        terms = np.column_stack([np.ones(len(x)), bells])
        weights = np.array(list(mpmath.qr_solve(terms.tolist(), y.tolist())[0]), dtype=float)
    digits = exact.true_digits(terms.astype(float), weights_of(result), weights)
    assert digits - 4 < result.metrics["trusted_digits"] <= digits


@all_solvers
def test_rank_does_not_depend_on_units(solver):
    a, flag = 1e6 * INDEX, INDEX % 2
    result = fit({"a": a, "f": flag, "y": 3 + 2e-8 * a + 5 * flag}, solver=solver)
    assert_allclose(weights_of(result), [3, 2e-8, 5], rtol=1e-13)


@all_solvers
@pytest.mark.parametrize("step", [60, 1])
def test_a_large_offset_costs_no_digits(solver, step):
    result = fit({"t": 1.7e9 + step * INDEX, "y": 10 + 0.5 * INDEX}, solver=solver)
    assert_allclose(weights_of(result), [10 - 0.85e9 / step, 0.5 / step], rtol=1e-14)


@all_solvers
def test_raw_powers_of_years_are_independent(solver):
    result = fit(CUBIC, basis=Polynomial(3), solver=solver)
    assert_allclose(weights_of(result), [-8060150125, 12060075, -6015, 1], rtol=1e-14)


@solvers
def test_a_constant_beside_every_indicator_is_one_dependency(solver):
    k = np.arange(2000)
    columns = {"one": np.ones(2000)} | {f"is{level}": 1.0 * (k % 5 == level) for level in range(5)}
    result = fit(columns | {"y": k % 5 + np.sin(k)}, intercept=False, solver=solver)
    assert result.metrics["rank"] == 5
    assert result.dependencies == [tuple(columns)]
    expected = [1.666994, -1.670445, -0.668730, 0.334581, 1.336443, 2.335145]
    assert_allclose(weights_of(result), expected, atol=1e-6)


@solvers
def test_a_wide_fit_has_least_norm(solver):
    columns = {"a": [1, 0], "b": [1, 1], "c": [0, 1], "y": [1, 1]}
    result = fit(columns, intercept=False, solver=solver)
    assert_allclose(weights_of(result), [1 / 3, 2 / 3, 1 / 3], rtol=1e-14)


@solvers
@pytest.mark.parametrize("intercept", [True, False])
def test_a_gaussian_on_every_point_interpolates(solver, intercept):
    x, y = np.linspace(0, 1, 20), (-1.0) ** np.arange(20)
    for centers in 20, x.tolist():
        basis = Rbf(centers=centers, width=0.12)
        result = fit({"x": x, "y": y}, basis=basis, solver=solver, intercept=intercept)
        assert_allclose(result.predict(pl.DataFrame({"x": x}))["prediction"], y, atol=1e-6)


def test_ridge_on_raw_powers_has_a_stable_left_out_error():
    result = fit(CUBIC, basis=Polynomial(3), solver=Ridge(1e-6, standardize=False))
    assert_allclose(weights_of(result)[1:], [752815.3075, -375.4208166, 0.06241727278], rtol=1e-9)
    assert result.metrics["loo_rmse"] == pytest.approx(622.99856, rel=1e-7)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("alpha", [1e-12, 5, 1e12, 1e100, "auto"])
def test_ridge_never_shrinks_the_intercept(alpha, standardize):
    x = np.arange(-2, 3)
    result = fit({"x": x, "y": 1000 + x}, solver=Ridge(alpha, standardize))
    assert weights_of(result)[0] == pytest.approx(1000, rel=1e-14)


def test_r2_keeps_its_meaning_without_an_intercept():
    result = fit({"x": range(1, 7), "y": [101, 99, 100, 102, 98, 100]}, intercept=False)
    assert result.metrics["r2"] == pytest.approx(-1167.682, abs=1e-3)
    assert result.metrics["r2_uncentered"] == pytest.approx(0.805252, abs=1e-6)
