"""From a factor to certified weights. Every solver goes this way."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pipeline.core import certificate
from pipeline.core.arrays import EPS, Array, column_norms, column_squares, row_squares
from pipeline.core.doubled import Doubled, product_rounding
from pipeline.core.factor import Factor
from pipeline.core.null_space import NullSpace
from pipeline.core.problem import Problem
from pipeline.core.rank import Rank
from pipeline.core.refinement import Measured, Refined, Refinement
from pipeline.core.solution import Draft, Solution
from pipeline.core.solvers import Solver
from pipeline.core.system import System
from pipeline.core.tiles import Tile

STEADY = 1e-11


def solve(
    system: System,
    solver: Solver,
    alpha: float = 0.0,
    inspect: Callable[[Draft], Measured] | None = None,
) -> Solution:
    """Minimise ‖y − Bθ‖² + α‖Lθ‖², and among the minimisers the norm of the weights.

    Where refinement will hardly move the residuals, `inspect` makes its first pass, so that a
    caller with sums of its own to take need not make another.
    """
    problem, factor, data_rank = system.problem, system.factor, system.rank
    penalty = system.penalty.reweighted(alpha) if system.penalty is not None and alpha else None
    rank = data_rank if penalty is None else system.penalised(alpha)
    if not rank.rank:
        return _nothing_to_fit(problem, rank)
    rank = _ready_to_shorten(problem, rank)
    start = rank.complete(solver.solve_square(rank.square))
    extended = solver.precision == "extended" or (
        solver.precision == "auto" and certificate.wants_extended(problem, rank, start)
    )
    refinement = Refinement(problem, rank, penalty, extended)
    known = None
    if inspect and not (extended or solver.textbook or system.narrowing) and _is_steady(rank):
        freedom = rank.rank if penalty is None else _freedom(factor, rank.whitener)
        known = inspect(Draft(start, rank.whitener, freedom, alpha))
    solution = _conclude(refinement, refinement.run(start, known), factor)
    if penalty is not None:
        deficient = len(data_rank.dependent) > 0
        solution = replace(
            solution,
            alpha=alpha,
            rank=data_rank.rank,
            effective_df=_freedom(factor, solution.whitener),
            null_space=NullSpace.unrefined(problem, data_rank) if deficient else None,
        )
    if system.narrowing is not None:
        solution = system.narrowing.widen(solution, factor)
    if solution.coefficients.any() and not system.whole[0].change.can_hold(solution.weights):
        solution = replace(solution, trusted_digits=0.0)
    return _by_the_book(system, solver, solution) if solver.textbook else solution


def _is_steady(rank: Rank) -> bool:
    """Whether the first θ, whose fit is off by about κε‖y‖, has its residuals to 11 digits."""
    square = rank.square
    slip = EPS * square.condition * square.target_norms
    return not len(rank.dependent) and bool((slip < STEADY * np.sqrt(square.leftover)).all())


def _freedom(factor: Factor, whitener: Array) -> float:
    return float(column_squares(factor.r @ whitener).sum())


def _ready_to_shorten(problem: Problem, rank: Rank) -> Rank:
    """Sizes are in the user's units, which only an unmixed column has. The intercept is free."""
    if not len(rank.dependent) or (problem.change.mixed >= problem.intercept).any():
        return rank
    log_sizes = np.log2(rank.factor.norms) - problem.change.exponents
    log_sizes[: problem.intercept] = np.inf
    return rank.favouring(log_sizes)


def _conclude(refinement: Refinement, refined: Refined, factor: Factor) -> Solution:
    """Turn refined coefficients into weights of least norm, and bound their error."""
    problem, rank = refinement.problem, refinement.rank
    change, targets = problem.change, factor.qty.shape[1]
    coefficients = refined.coefficients[:, :targets]
    whitener, term_whitener = rank.whitener, change.apply(rank.whitener)
    if refinement.extended and problem.inference:
        correction = refinement.polish()
        whitener, term_whitener = whitener @ correction, term_whitener @ correction
    scaled = _scaled_weights(problem, coefficients)
    norms = certificate.term_norms(problem, factor.r)
    null, errors, doubt = None, np.zeros(targets), 0.0

    if len(rank.dependent):
        null = NullSpace.of(problem, rank, refined.coefficients.high[:, targets:])
        doubt = certificate.dependency_error(problem, rank, refined)
        shortest = _shorten(refinement, refined, null, norms)
        if shortest is None:
            doubt = np.inf
        else:
            coefficients, scaled, errors = shortest
            term_whitener, excess = null.shortest(term_whitener)
            whitener = whitener - null.vectors @ excess

    errors += certificate.weight_errors(rank, refined, term_whitener * norms[:, None])[:targets]
    if len(change.mixed):  # θ is stored to so many digits, and T̂θ may cancel most of them.
        stored = product_rounding(factor.width) if refinement.extended else EPS
        errors += stored * column_norms(change.bound(np.abs(coefficients.high)) * norms[:, None])
    plain = refinement.extended and refinement.penalty is None
    return Solution(
        coefficients=coefficients.high,
        weights=change.in_units(scaled),
        whitener=whitener,
        term_whitener=term_whitener,
        rank=rank.rank,
        effective_df=rank.rank,
        alpha=0.0,
        residual_squares=refined.squares[:targets] if plain else None,
        trusted_digits=certificate.digits(certificate.relative(errors, scaled, norms) + doubt),
        backward_error=float(refined.backward_error[:targets].max()),
        estimable=np.ones(factor.width, dtype=bool) if null is None else null.estimable,
        null_space=null,
        route=factor.route,
        extended=refinement.extended,
    )


def _shorten(
    refinement: Refinement, refined: Refined, null: NullSpace, norms: Array
) -> tuple[Doubled, Array, Array] | None:
    """θ and ŵ of least norm with the error this adds, or None if moving there would spoil Bθ."""
    problem, rank = refinement.problem, refinement.rank
    targets, column_sizes = rank.factor.qty.shape[1], rank.factor.norms[:, None]
    basic = refined.coefficients[:, :targets]
    scaled, total = null.shortest(_scaled_weights(problem, basic))
    coefficients = basic - null.vectors @ total
    growth = column_norms(coefficients.high * column_sizes)
    if not (growth <= 1e6 * column_norms(basic.high * column_sizes)).all():
        return None
    unit_whitener = rank.whitener * column_sizes
    slips = certificate.weight_errors(rank, refined, unit_whitener)[targets:]
    shares = np.sqrt(row_squares(unit_whitener) / row_squares(unit_whitener).sum())
    vector_errors = shares[:, None] * slips / column_sizes * (null.vectors != 0)
    term_errors = problem.change.bound(vector_errors + 2 * EPS * np.abs(null.vectors))
    with np.errstate(over="ignore", invalid="ignore"):
        errors = term_errors @ np.abs(total) + null.doubt(scaled, vector_errors)
        return coefficients, scaled, column_norms(errors * norms[:, None])


def _scaled_weights(problem: Problem, coefficients: Doubled) -> Array:
    if problem.intercept:
        offset = np.zeros_like(coefficients.high)
        offset[0] = problem.offset
        coefficients = coefficients + offset
    return problem.change.apply(coefficients)


def _by_the_book(system: System, solver: Solver, careful: Solution) -> Solution:
    """Swap in the textbook's weights. Their distance from the careful ones certifies them."""
    problem, change = system.problem, system.problem.change
    root: Array | None = None
    if careful.alpha and system.penalty is not None:
        penalty: Tile = system.penalty.reweighted(careful.alpha)
        root = change.to_terms(penalty.whiten(penalty.matrix)) / change.units
    weights = solver.by_the_book(problem.plain_rows or problem.rows, root)
    units = change.units[:, None]
    slip = (weights - careful.weights) / units
    norms = certificate.term_norms(problem, system.factor.r)
    error = certificate.relative(
        column_norms(slip * norms[:, None]), careful.weights / units, norms
    )
    coefficients = careful.coefficients + change.undo(slip)
    refinement = Refinement(problem, system.rank, None, extended=False)
    if root is not None:
        refinement = Refinement(problem, system.penalised(careful.alpha), penalty, extended=False)
    gradient, squares = refinement.measure(Doubled.of(coefficients))
    length = column_norms(coefficients * refinement.rank.factor.norms[:, None])
    return replace(
        careful,
        coefficients=coefficients,
        weights=weights,
        residual_squares=None,
        trusted_digits=certificate.digits(error + 10**-careful.trusted_digits * (1 + error)),
        backward_error=float(refinement.backward_error(gradient, np.sqrt(squares), length).max()),
        route="textbook",
        extended=False,
    )


def _nothing_to_fit(problem: Problem, rank: Rank) -> Solution:
    """Every column is zero, so the weights of least norm are too."""
    width, identity = rank.factor.width, np.eye(rank.factor.width)
    zeros, empty = np.zeros((width, rank.factor.qty.shape[1])), np.zeros((width, 0))
    return Solution(
        coefficients=zeros,
        weights=zeros,
        whitener=empty,
        term_whitener=empty,
        rank=0,
        effective_df=0,
        alpha=0.0,
        residual_squares=None,
        trusted_digits=certificate.MOST_DIGITS,
        backward_error=0.0,
        estimable=np.zeros(width, dtype=bool),
        null_space=NullSpace(identity, identity, rank.dependent, problem.change, False),
        route=rank.factor.route,
        extended=False,
    )
