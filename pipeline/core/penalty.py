"""The norm ‖Lθ‖² that ridge penalises, and that picks one solution out of many."""

from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.core.arrays import Array, column_norms
from pipeline.core.factor import Factor
from pipeline.core.problem import Problem, Roughness
from pipeline.core.smoothness import likeliest_smoothness
from pipeline.core.tiles import Tile

_SLOPES, _OTHERS = "slopes", "other terms"
_ROWS_PER_CURVE = 4


@dataclass(frozen=True)
class Penalty:
    """Either the norm of the reported weights, or scaled columns and the bases' own roughness."""

    problem: Problem
    scales: Array | None
    """Each column's entry on the diagonal of L, 0 where it has none. None means L = T."""
    roughness: tuple[Roughness, ...] = ()
    slopes: tuple[Roughness, ...] = ()
    """What roughness leaves free. It is penalised only if `smoothness` has an entry for it."""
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
        slopes = tuple(
            _slope(block, columns[:, block.columns] / factor.total_weight**0.5)
            for block in problem.roughness
            if len(block.root) < block.root.shape[1]
        )
        # Left free, so many slopes would pass through every row whatever α is.
        smoothness = {_SLOPES: 1.0} if slopes and _is_crowded(problem, factor) else {}
        return Penalty(problem, scales, problem.roughness, slopes, smoothness)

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
        groups = self._groups(slopes=_SLOPES in self.smoothness)
        matrix = np.vstack([np.empty((0, factor.width)), *groups.values()])
        weights = [
            np.full(len(rows), self.smoothness.get(name, 1.0)) for name, rows in groups.items()
        ]
        return Tile(matrix, np.zeros((len(matrix), targets)), np.concatenate([[], *weights]))

    def balanced(self, factor: Factor) -> "Penalty":
        """Give each group its own smoothness, or the curves one between them if rows are few.

        The curves' slopes are then shrunk too, as far as the data asks, so that inputs which
        depend on each other still have one solution.
        """
        if not self.roughness or len(self._groups(slopes=False)) < 2:
            return self
        groups = self._groups(slopes=True)
        crowded = _is_crowded(self.problem, factor)
        teams: dict[str, list[str]] = {}
        for label in groups:
            is_shared = crowded and label not in (_SLOPES, _OTHERS)
            teams.setdefault("" if is_shared else label, []).append(label)
        roots = [np.vstack([groups[label] for label in team]) for team in teams.values()]
        found = zip(teams.values(), likeliest_smoothness(factor, roots).tolist(), strict=True)
        return replace(self, smoothness={label: value for team, value in found for label in team})

    def _groups(self, slopes: bool) -> dict[str, Array]:
        assert self.scales is not None
        width = len(self.scales)
        groups = {block.label: _widened(block, width) for block in self.roughness}
        if slopes and self.slopes:
            groups[_SLOPES] = np.vstack([_widened(block, width) for block in self.slopes])
        groups[_OTHERS] = np.diag(self.scales)[self.scales > 0]
        return {label: rows for label, rows in groups.items() if len(rows)}


def _is_crowded(problem: Problem, factor: Factor) -> bool:
    """Whether there are too few rows to learn each curve's own slope and smoothness."""
    return len(problem.roughness) > max(factor.rows / _ROWS_PER_CURVE, 1)


def _slope(block: Roughness, deviations: Array) -> Roughness:
    """The standard deviation of the part of a curve that has no roughness, such as its slope."""
    smooth = np.linalg.qr(block.root.T, mode="complete")[0][:, len(block.root) :]
    left, values, _ = np.linalg.svd(deviations @ smooth, full_matrices=False)
    seen = left[:, values > 1e-8 * np.linalg.norm(deviations)]
    return replace(block, root=seen.T @ deviations)


def _widened(block: Roughness, width: int) -> Array:
    rows = np.zeros((len(block.root), width))
    rows[:, block.columns] = block.root
    return rows
