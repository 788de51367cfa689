"""The norm ‖Lθ‖² that ridge penalises, and that picks one solution out of many."""

from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.core.arrays import EPS, Array, column_norms, column_squares, invert_triangle, nonzero
from pipeline.core.factor import Factor
from pipeline.core.problem import Problem, Roughness
from pipeline.core.tiles import Tile

_OTHERS = "other terms"


@dataclass(frozen=True)
class Penalty:
    """Either the norm of the reported weights, or scaled columns and the bases' own roughness."""

    problem: Problem
    scales: Array | None
    """Each column's entry on the diagonal of L, 0 where it has none. None means L = T."""
    roughness: tuple[Roughness, ...] = ()
    smoothness: dict[str, float] = field(default_factory=dict)

    @staticmethod
    def of_weights(problem: Problem) -> "Penalty":
        return Penalty(problem, None)

    @staticmethod
    def standardized(problem: Problem, factor: Factor) -> "Penalty":
        """Each column counts by its standard deviation, so units and origins do not matter."""
        columns = factor.r
        if problem.intercept:
            constant = columns[:, 0] / factor.norms[0]
            columns = columns - np.outer(constant, constant @ columns)
        spread = column_norms(columns)
        # A constant column has no spread to count by, and any penalty sends its weight to zero.
        spread = np.where(spread > factor.resolution * factor.norms, spread, factor.norms)
        scales = np.maximum(spread / factor.total_weight**0.5, 1e4 * problem.noise)
        scales[: problem.intercept] = 0
        for block in problem.roughness:
            scales[block.columns] = 0
        return Penalty(problem, scales, problem.roughness)

    def diagonal(self) -> Array | None:
        """The diagonal of L without the intercept, if that is all there is to it."""
        first, change = int(self.problem.intercept), self.problem.change
        if self.scales is None:
            plain = change.has_exact_units and not (change.mixed >= first).any()
            return change.units[first:] if plain else None
        return None if self.roughness else self.scales[first:]

    def tile(self, factor: Factor) -> Tile:
        """L as rows with target 0."""
        first, change, targets = (
            int(self.problem.intercept),
            self.problem.change,
            factor.qty.shape[1],
        )
        if self.scales is None:
            rows = change.matrix()[first:]
            zeros = np.zeros((len(rows.high), targets))
            return Tile(rows.high, zeros, change.units[first:] ** 2, lows=(rows.low, zeros))
        groups = self._groups()
        matrix = np.vstack([np.empty((0, factor.width)), *groups.values()])
        weights = [
            np.full(len(rows), self.smoothness.get(name, 1.0)) for name, rows in groups.items()
        ]
        return Tile(matrix, np.zeros((len(matrix), targets)), np.concatenate([[], *weights]))

    def balanced(self, factor: Factor) -> "Penalty":
        """Give each group its own smoothness λ, by restricted maximum likelihood.

        This is the Fellner–Schall iteration λ ← σ²·edf / ‖Lθ‖², which needs nothing but R.
        """
        groups = self._groups() if self.roughness else {}
        if len(groups) < 2:
            return self
        unit = factor.r / factor.norms
        gram, cross = unit.T @ unit + 1e-12 * np.eye(factor.width), unit.T @ factor.qty
        roots = [rows / factor.norms for rows in groups.values()]
        squares = [root.T @ root for root in roots]
        natural = np.array([np.count_nonzero(s.diagonal()) / s.trace() for s in squares])
        smoothness, before = natural.copy(), np.inf
        for _ in range(200):
            hessian = gram + sum(value * s for value, s in zip(smoothness, squares, strict=True))
            whitener = invert_triangle(np.linalg.cholesky(hessian).T)
            coefficients = whitener @ (whitener.T @ cross)
            shrunk = smoothness * [column_squares(root @ whitener).sum() for root in roots]
            freedom = np.maximum([len(root) for root in roots] - shrunk, 1e-9)
            if np.abs(freedom - before).max() < 3e-3:
                break
            misfit = column_squares(factor.qty - unit @ coefficients) + factor.leftover
            misfit = nonzero(np.maximum(misfit, 16 * EPS * factor.target_norms**2))
            variance = misfit / max(factor.rows - factor.width + shrunk.sum(), 1.0)
            energy = np.array([(column_squares(r @ coefficients) / variance).mean() for r in roots])
            smoothness = np.clip(
                freedom / np.maximum(energy, 1e-100), 1e-10 * natural, 1e8 * natural
            )
            before = freedom
        return replace(self, smoothness=dict(zip(groups, smoothness.tolist(), strict=True)))

    def _groups(self) -> dict[str, Array]:
        assert self.scales is not None
        groups = {}
        for block in self.roughness:
            rows = groups[block.label] = np.zeros((len(block.root), len(self.scales)))
            rows[:, block.columns] = block.root
        groups[_OTHERS] = np.diag(self.scales)[self.scales > 0]
        return {label: rows for label, rows in groups.items() if len(rows)}
