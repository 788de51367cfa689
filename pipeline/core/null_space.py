"""The dependencies among the terms, and the solution of least norm among those they allow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.core.arrays import EPS, Array, invert_triangle, nonzero, row_squares
from pipeline.core.change import Change
from pipeline.core.lapack import pivoted_qr
from pipeline.core.problem import Problem
from pipeline.core.rank import Rank

_MOST_STEPS = 24


@dataclass(frozen=True)
class NullSpace:
    """One vector for each dependent column, holding only the columns that it truly involves.

    The exact zeros matter: in the user's units, rounding noise on a column of size 1e-100 would
    outweigh every real entry, and the least norm would be sought along the wrong line.
    """

    vectors: Array
    """M×d, with B·vectors = 0."""
    terms: Array
    """The same in the terms of Φ: T̂·vectors."""
    dependent: Array
    change: Change
    intercept: bool

    @staticmethod
    def of(problem: Problem, rank: Rank, vectors: Array) -> "NullSpace":
        norms = rank.factor.norms[:, None]
        slack = np.linalg.norm(vectors * norms * rank.tolerance[:, None], axis=0)
        # An entry is as uncertain as its column is close to the others. The cap keeps
        # B·vectors near zero when the independent columns are ill-conditioned themselves.
        inflation = np.minimum(np.sqrt(row_squares(rank.whitener * norms)), 1e3)
        doubt = inflation[:, None] * slack / norms
        vectors = np.where(np.abs(vectors) > doubt, vectors, 0.0)
        terms = problem.change.apply(vectors)
        terms = np.where(np.abs(terms) > problem.change.bound(doubt * (vectors != 0)), terms, 0.0)
        return NullSpace(vectors, terms, rank.dependent, problem.change, problem.intercept)

    @staticmethod
    def unrefined(problem: Problem, rank: Rank) -> "NullSpace":
        square, targets = rank.square, rank.factor.qty.shape[1]
        solved = rank.complete(np.linalg.solve(square.r, square.qty))
        return NullSpace.of(problem, rank, solved[:, targets:])

    @property
    def estimable(self) -> Array:
        """Which weights are the same in every solution."""
        return np.count_nonzero(self.terms, axis=1) == 0

    def excess(self, scaled_weights: Array) -> Array:
        """z such that ŵ − terms·z gives the weights of least norm, the intercept left out."""
        return self._pseudo_inverse @ (scaled_weights * self._units) / self._lengths[:, None]

    def shortest(self, scaled_weights: Array) -> tuple[Array, Array]:
        """The ŵ of least norm, and its z.

        A step leaves ε of what it removes, and the weight of a column of size 1e-100 has many
        times 16 digits to lose. So steps go on until one no longer shortens the weights.
        """
        total = np.zeros((len(self.dependent), scaled_weights.shape[1]))
        for _ in range(_MOST_STEPS):
            before, excess = self._largest(scaled_weights), self.excess(scaled_weights)
            step = self.terms @ excess
            scaled_weights, total = scaled_weights - step, total + excess
            if (self._largest(step) <= before / 1024).all():
                break
        return scaled_weights, total

    def doubt(self, scaled_weights: Array, vector_errors: Array) -> Array:
        """A first-order bound on how far each ŵ is, along the null space, from that of least norm.

        With G = UN for the counted units U, least norm means GᵀUŵ = 0. What is left of that, or
        could be with the true vectors, moves Uŵ by G⁺ᵀ times as much.
        """
        largest = nonzero(self._largest(scaled_weights))
        counted, mirrored = scaled_weights * self._units / largest, self._pseudo_inverse.T
        errors = self.change.bound(vector_errors) + 8 * EPS * np.abs(self.terms)
        tilt = (errors * (self.terms != 0) * self._units / self._lengths).T @ np.abs(counted)
        moved = np.abs(mirrored @ (self._graded.T @ counted)) + np.abs(mirrored) @ tilt
        if self.intercept:
            moved[0] = np.abs(self.terms[0] / self._lengths @ self._pseudo_inverse) @ moved
        return moved * largest / nonzero(self._units)

    def _largest(self, scaled_weights: Array) -> Array:
        return np.abs(scaled_weights * self._units).max(axis=0)

    @cached_property
    def _units(self) -> Array:
        involved = ~self.estimable
        involved[: self.intercept] = False
        exponents = self.change.exponents.astype(np.int64)
        relative = np.clip(exponents - exponents[involved].max(initial=-(2**30)), -900, 0)
        return (np.ldexp(1.0, relative) * involved)[:, None]

    @cached_property
    def _lengths(self) -> Array:
        return nonzero(self._largest(self.terms))

    @cached_property
    def _graded(self) -> Array:
        """G, with 1 as the largest entry of each column."""
        return self.terms * self._units / self._lengths

    @cached_property
    def _pseudo_inverse(self) -> Array:
        """G⁺. Dependencies that share no term are solved apart, so no scale swamps another."""
        from scipy.sparse.csgraph import connected_components

        used = (self._graded != 0).astype(np.float32)
        count, labels = connected_components(used.T @ used > 0, directed=False)
        inverse = np.zeros(used.T.shape)
        for label in range(count):
            members = np.flatnonzero((labels == label) & used.any(axis=0))
            if not len(members):
                continue
            block = self._graded[:, members]
            # With its largest rows first and pivoted columns, QR is accurate row by row.
            sizes = np.abs(block).max(axis=1)
            rows = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
            q, r, order = pivoted_qr(block[rows])
            kept = np.count_nonzero(np.abs(r.diagonal()) > 1e-290)
            solved = invert_triangle(r[:kept, :kept]) @ q[:, :kept].T
            inverse[np.ix_(members[order[:kept]], rows)] = solved
        return inverse
