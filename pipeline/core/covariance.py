"""The covariance of a fit, in the coordinates u = √ρ·bW in which the columns are orthonormal.

There the classical covariance is σ²I, and a sandwich needs no bread: it is the meat Σ ω·uuᵀ.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.core.arrays import Array, row_squares
from pipeline.errors import InputError

ERRORS = ("classical", "hc0", "hc1", "hc2", "hc3", "cluster")
MAX_CLUSTER_CELLS = 30_000_000


@dataclass(frozen=True)
class Sandwich:
    """The meat of HC0 to HC3, for each target."""

    meat: Array
    blind: Array
    """The rows u of leverage 1. HC2 and HC3 cannot tell how noisy they are."""

    @staticmethod
    def of(errors: str, along: Array, residual: Array, slack: Array) -> "Sandwich":
        power = {"hc2": 0.5, "hc3": 1.0}.get(errors, 0.0)
        inflation = slack**-power
        scaled = residual * np.nan_to_num(inflation)[:, None]
        scores = (along * column[:, None] for column in scaled.T)
        return Sandwich(np.array([each.T @ each for each in scores]), along[np.isnan(inflation)])

    def __add__(self, other: "Sandwich") -> "Sandwich":
        return Sandwich(self.meat + other.meat, np.vstack([self.blind, other.blind]))


@dataclass(frozen=True)
class ClusterSums:
    """Σ √ρ·e·u within each cluster, in batches that may still share clusters."""

    batches: tuple[tuple[Array, Array], ...]

    @staticmethod
    def of(clusters: Array, along: Array, residual: Array) -> "ClusterSums":
        return ClusterSums((_by_key(clusters, residual[:, :, None] * along[:, None, :]),))

    def __add__(self, other: "ClusterSums") -> "ClusterSums":
        first, *rest = batches = self.batches + other.batches
        both = ClusterSums(batches)
        # Waiting until the rest outgrow the first keeps the total work near N log N.
        if sum(len(keys) for keys, _ in rest) < len(first[0]):
            return both
        return ClusterSums((both.compacted(),))

    def compacted(self) -> tuple[Array, Array]:
        keys, sums = _by_key(*map(np.concatenate, zip(*self.batches, strict=True)))
        if sums.size > MAX_CLUSTER_CELLS:
            raise InputError(
                f"Clustered errors keep a sum for each cluster, term and target: {len(keys):,} "
                f"clusters so far take {sums.nbytes / 1e9:.2f} GB. The limit is "
                f"{MAX_CLUSTER_CELLS:,} sums. Use coarser clusters, or inference.errors=hc1."
            )
        return keys, sums


def _by_key(keys: Array, rows: Array) -> tuple[Array, Array]:
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return distinct, np.add.reduceat(rows[order], starts)


@dataclass(frozen=True, eq=False)
class Covariance:
    sigma: Array
    """For each target. NaN without residual degrees of freedom."""
    degrees: float
    """Of the t distribution: the residual ones, or one fewer than the clusters."""
    meat: Array | None = None
    blind: Array | None = None

    @staticmethod
    def of(
        errors: str, squares: Array, rows: int, spare: float, sums: Sandwich | ClusterSums | None
    ) -> "Covariance":
        if spare <= 0:
            return Covariance(np.full(len(squares), np.nan), 0.0)
        sigma = np.sqrt(squares / spare)
        if sums is None:
            return Covariance(sigma, spare)
        if isinstance(sums, Sandwich):
            factor = rows / spare if errors == "hc1" else 1.0
            return Covariance(sigma, spare, sums.meat * factor, sums.blind)
        scores = sums.compacted()[1].transpose(1, 0, 2)
        clusters = scores.shape[1]
        if clusters < 2:
            raise InputError("Clustered errors need two clusters or more, and there is only one.")
        factor = clusters / (clusters - 1) * (rows - 1) / spare
        return Covariance(sigma, clusters - 1.0, scores.transpose(0, 2, 1) @ scores * factor)

    def errors(self, along: Array, unseen: Array | float = 0.0) -> Array:
        """The standard error, for each target, of the combinations of θ whose rows are bW."""
        prior = (unseen + np.zeros(len(along)))[:, None]
        if self.meat is None:
            return np.sqrt(row_squares(along)[:, None] + prior) * self.sigma
        variances = np.column_stack([np.vecdot(along @ meat, along) for meat in self.meat])
        if self.blind is not None and len(self.blind):
            variances[row_squares(along @ self.blind.T) > 1e-14 * row_squares(along)] = np.nan
        return np.sqrt(np.maximum(variances, 0.0) + prior * self.sigma**2)

    def wald(self, coordinates: Array, first: int) -> Array:
        """For each target, F for the claim that the coordinates from `first` on are all zero."""
        assert self.meat is not None
        tested = coordinates[first:].T
        statistics = np.full(len(tested), np.nan)
        if not tested.size or (self.blind is not None and len(self.blind)):
            return statistics
        values, vectors = np.linalg.eigh(self.meat[:, first:, first:])
        sound = values[:, 0] > 1e-12 * values[:, -1]
        rotated = np.vecmat(tested, vectors)
        statistics[sound] = (rotated[sound] ** 2 / values[sound]).mean(axis=1)
        return statistics

    def quantile(self, level: float) -> float:
        """How many standard errors a two-sided interval reaches to each side."""
        from scipy.special import stdtrit

        return float(-stdtrit(self.degrees, (1 - level) / 2)) if self.degrees else np.nan
