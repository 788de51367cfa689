"""The dependencies among the terms, and the solution of least norm among those they allow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.core.arrays import EPS, Array, invert_triangle, nonzero, row_squares
from pipeline.core.change import Change
from pipeline.core.problem import Problem
from pipeline.core.rank import Rank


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
        return self._pseudo_inverse @ scaled_weights

    def sensitivity(self, scaled_weights: Array, vector_errors: Array) -> Array:
        """A first-order bound on how errors in the vectors move each ŵ of least norm.

        With G = UN for the counted units U, the condition GᵀUŵ = 0 gives δz = (GᵀG)⁻¹δGᵀUŵ,
        and (GᵀG)⁻¹ = G⁺G⁺ᵀ.
        """
        errors = self.change.bound(vector_errors) + 4 * EPS * np.abs(self.terms)
        tilt = (errors * (self.terms != 0) * self._units).T @ np.abs(scaled_weights * self._units)
        inverse = self._pseudo_inverse / nonzero(self._units).T
        return np.abs(self.terms @ inverse @ inverse.T) @ tilt

    @cached_property
    def _units(self) -> Array:
        involved = ~self.estimable
        involved[: self.intercept] = False
        exponents = self.change.exponents
        relative = np.clip(exponents - exponents[involved].max(initial=-(2**30)), -480, 0)
        return (np.ldexp(1.0, relative) * involved)[:, None]

    @cached_property
    def _pseudo_inverse(self) -> Array:
        """G⁺U. Dependencies that share no term are solved apart, so no scale swamps another."""
        from scipy.linalg import qr
        from scipy.sparse.csgraph import connected_components

        graded = self.terms * self._units
        used = (graded != 0).astype(np.float32)
        count, labels = connected_components(used.T @ used > 0, directed=False)
        inverse = np.zeros(graded.T.shape)
        for label in range(count):
            members = np.flatnonzero((labels == label) & used.any(axis=0))
            if not len(members):
                continue
            scale = np.abs(graded[:, members]).max(axis=0)
            block = graded[:, members] / scale
            # With its largest rows first and pivoted columns, QR is accurate row by row.
            sizes = np.abs(block).max(axis=1)
            rows = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
            q, r, order = qr(block[rows], mode="economic", pivoting=True)
            kept = np.count_nonzero(np.abs(r.diagonal()) > 1e-150)
            solved = invert_triangle(r[:kept, :kept]) @ q[:, :kept].T
            inverse[np.ix_(members[order[:kept]], rows)] = solved / scale[order[:kept], None]
        return inverse * self._units.T
