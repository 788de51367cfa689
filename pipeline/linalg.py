"""Least squares on plain arrays, real or complex: the same core as `fit`, without a table."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike

from pipeline.core.arrays import MAX_WIDE_CELLS, Array, nonzero
from pipeline.core.change import Change
from pipeline.core.conditioning import Conditioning
from pipeline.core.embedding import (
    as_numbers,
    complex_columns,
    real_columns,
    real_form,
    require_finite,
)
from pipeline.core.factor import Factor
from pipeline.core.problem import Problem
from pipeline.core.products import RUN
from pipeline.core.routes import OutOfRangeError
from pipeline.core.scoring import curves, simplest_best
from pipeline.core.solution import Solution
from pipeline.core.solve import solve
from pipeline.core.solvers import Ridge, Solver, Svd
from pipeline.core.system import System
from pipeline.core.threads import one_blas_thread
from pipeline.core.tiles import HeldRows, Summary, Tile, tile_rows
from pipeline.engines.local import Local, usable_cores
from pipeline.errors import InputError

_THREADED_WORK = 1.6e8
_NARROW = 256
_BRIEF_CELLS = 32_000_000
_SMALLEST_NORM = 1e-110


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """The answer to `lstsq`. `weights` has a column for each column of b."""

    weights: Array
    rank: int
    trusted_digits: float
    backward_error: float
    alpha: float
    route: str
    _system: System = field(repr=False)
    _solution: Solution = field(repr=False)
    _is_complex: bool = field(repr=False)

    @cached_property
    def singular_values(self) -> Array:
        """Of A, largest first. Those that do not count toward the rank are 0."""
        return Conditioning.of(self._system).singular_values[:: 1 + self._is_complex]

    @cached_property
    def null_space(self) -> Array:
        """An orthonormal basis, M×(M − rank), of the vectors that A sends to zero."""
        width, null, narrowing = (
            len(self.weights),
            self._solution.null_space,
            self._system.narrowing,
        )
        if width * (width - self.rank) > MAX_WIDE_CELLS:
            raise InputError(
                f"This null space would take {width * (width - self.rank) * 8 / 1e9:,.0f} GB. "
                "Projector.onto(A.conj().T).complement projects onto it without forming it."
            )
        if narrowing is not None:
            scales = narrowing.diagonal / narrowing.wide.change.units
            rows = narrowing.span @ narrowing.mix * scales[:, None]
            basis = np.linalg.qr(rows, mode="complete")[0][:, rows.shape[1] :]
        elif null is not None:
            vectors = null.change.in_units(null.terms)
            order = np.argsort(np.argsort(-np.abs(vectors).max(axis=1)))
            basis = np.linalg.qr(vectors[np.argsort(order)])[0][order]
        else:
            return np.empty((width, 0), dtype=self.weights.dtype)
        if self._is_complex:
            basis = np.linalg.svd(complex_columns(basis), full_matrices=False)[0]
        return basis[:, : width - self.rank]


def lstsq(A: ArrayLike, b: ArrayLike, solver: Solver | str = "svd") -> LeastSquares:
    """The w of least norm that minimises ‖b − Aw‖. No intercept is added."""
    chosen = Solver.resolve(solver)
    matrix, targets = _matrix(A), as_numbers(b, "b")
    if len(targets) != len(matrix):
        raise InputError(
            f"A has shape {matrix.shape} and b {targets.shape}: their rows must match."
        )
    if not targets.size:
        raise InputError("b has no columns.")
    is_complex = np.iscomplexobj(matrix)
    # Woken for a small matrix between passes, BLAS's own threads would spin through the next one.
    narrow = matrix.shape[1] <= _NARROW and _is_threaded(*matrix.shape)
    with one_blas_thread() if narrow else nullcontext():
        system, target_units = _system(matrix, targets, chosen)
        alpha = _alpha(system, chosen, is_complex)
        solution = solve(system, chosen, alpha)
    weights = solution.weights * target_units
    if is_complex:
        weights = complex_columns(weights)
    elif np.iscomplexobj(targets):
        weights = complex_columns(weights.T).T
    return LeastSquares(
        weights if targets.ndim == 2 else weights[:, 0],
        -(-solution.rank // (1 + is_complex)),
        solution.trusted_digits,
        solution.backward_error,
        alpha,
        solution.route,
        system,
        solution,
        is_complex,
    )


def pinv(A: ArrayLike) -> Array:
    """The Moore–Penrose pseudo-inverse, under the same rank rule as `lstsq`."""
    matrix = _matrix(A)
    system, _ = _system(matrix, np.zeros(len(matrix)), Svd(), inference=True)
    problem, _ = system.whole
    solution = solve(system, Svd())
    # AW is orthonormal only to κε. Its own QR takes that error out of A⁺ = W(AW)ᵀ.
    q, r = np.linalg.qr(problem.rows.gather().matrix @ solution.whitener)
    inverse = problem.change.in_units(solution.term_whitener @ np.linalg.solve(r, q.T))
    return complex_columns(inverse[:, 0::2]) if np.iscomplexobj(matrix) else inverse


def null_space(A: ArrayLike) -> Array:
    """An orthonormal basis of the vectors that A sends to zero."""
    matrix = _matrix(A)
    return lstsq(matrix, np.zeros(len(matrix))).null_space


def _matrix(A: ArrayLike) -> Array:
    matrix = as_numbers(A, "A")
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"A must be a matrix with rows and columns, not of shape {matrix.shape}.")
    return matrix


def _system(
    matrix: Array, targets: Array, solver: Solver, inference: bool = False
) -> tuple[System, Array]:
    """Factor the arrays as they are. Only if their squares say so, check and rescale them."""
    tile = Tile(matrix, targets.reshape(len(targets), -1))
    if is_complex := np.iscomplexobj(matrix):
        tile = Tile(real_form(matrix), real_columns(tile.targets))
    elif np.iscomplexobj(targets):  # A real matrix fits the two parts as two targets.
        tile.targets = real_columns(tile.targets.T).T
    tile.targets = np.asarray(tile.targets, dtype=np.float64)
    unchanged = Change.scaling(np.zeros(tile.matrix.shape[1], dtype=np.int64))
    problem, units = Problem(_ArrayRows(tile), unchanged), np.ones(1)
    factor = _factor_in_range(tile, solver)
    if factor is None:
        require_finite(matrix, "A")
        require_finite(targets, "b")
        problem, units = _rescaled(tile, solver)
        factor = solver.factorise(problem.rows)
    if is_complex:  # Ridge takes means over rows, and two real rows are one complex one.
        factor = replace(factor, total_weight=len(matrix))
    return System.of(replace(problem, inference=inference), solver, factor), units


def _rescaled(tile: Tile, solver: Solver) -> tuple[Problem, Array]:
    """The problem with every column near 1, by powers of two, and the units of its targets."""
    exponents = -np.frexp(np.abs(tile.matrix, dtype=np.float64).max(axis=0))[1]
    units = np.ldexp(0.5, np.frexp(nonzero(np.abs(tile.targets).max(axis=0)))[1])
    scaled = Tile(np.ldexp(tile.matrix, exponents, dtype=np.float64), tile.targets / units)
    plain = _ArrayRows(replace(tile, targets=scaled.targets))
    change = Change.scaling(exponents)
    squares_units = solver.textbook or (isinstance(solver, Ridge) and not solver.standardize)
    if squares_units and not change.has_exact_units:
        raise InputError(
            "The textbook formulas and ridge without `standardize` need A's columns to have sizes "
            "from 1e-135 to 1e135. Rescale them."
        )
    return Problem(_ArrayRows(scaled), change, plain_rows=plain), units


def _factor_in_range(tile: Tile, solver: Solver) -> Factor | None:
    """None unless every column is finite, and either far from overflow and underflow, or zero."""
    try:
        factor = solver.factorise(_ArrayRows(tile))
    except OutOfRangeError:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        norms = np.concatenate([factor.norms, nonzero(factor.target_norms)])
    if not (norms.max() < 1 / _SMALLEST_NORM and norms.min() > _SMALLEST_NORM):
        return None
    # `norms` says 1 of a column whose squares vanish, whether or not its entries do.
    for values, suspect in zip(
        (tile.matrix, tile.targets), np.split(norms == 1, [factor.width]), strict=True
    ):
        if suspect.any():
            sizes = np.abs(values[:, suspect], dtype=np.float64).max(axis=0)
            if nonzero(sizes).min() < _SMALLEST_NORM:
                return None
    return factor


def _alpha(system: System, solver: Solver, is_complex: bool) -> float:
    if solver.alphas != "auto" and len(solver.alphas) < 2:
        return solver.alphas[0] if solver.alphas else 0.0
    # The two real rows of a complex one leave together, which only GCV is blind to.
    rows, by = system.problem.rows, "gcv" if is_complex else "loo"
    (curve,) = curves(rows, [(system, np.arange(rows.width))], solver, by)
    return float(curve.alphas[simplest_best(curve.scores, curve.effective_df)])


def _is_threaded(rows: int, width: int) -> bool:
    return rows * width * (width + 20) >= _THREADED_WORK and rows >= 4 * tile_rows(width)


@dataclass(frozen=True)
class _Span:
    start: int
    rows: int


class _ArrayRows(HeldRows):
    """Held rows whose passes spread over threads, when there is enough work to pay for them."""

    def fold(
        self,
        summarise: Callable[[Tile], Summary],
        merge: Callable[[Summary, Summary], Summary],
        stage: str,
        exact: bool = False,
    ) -> Summary:
        count, tile = self.count, tile_rows(self.width)
        if not _is_threaded(count, self.width):
            return super().fold(summarise, merge, stage)
        # These passes make no large temporaries, and on short tiles would queue for the GIL.
        light = stage in ("factor", "refine") and not exact
        if light and self.width + self.whole.targets.shape[1] <= _NARROW:
            tile *= max(min(count // (16 * tile), 4), 1)

        def of_span(span: _Span) -> Summary:
            tiles = self.tiles(span.start, span.start + span.rows, tile)
            return reduce(merge, map(summarise, tiles))

        # Each span that ends wakes a third thread, which counts where a pass takes milliseconds.
        shares = max(4 if self.width * count <= _BRIEF_CELLS else 12, usable_cores())
        step = min(-(-count // (shares * 2 * RUN)) * 2 * RUN, 16 * tile)
        spans = [_Span(start, min(step, count - start)) for start in range(0, count, step)]
        return Local().reduce(of_span, merge, spans, stage)
