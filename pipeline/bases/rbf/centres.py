"""Where to put Gaussians, and how far apart they then are."""

import numpy as np

from pipeline.core.arrays import Array, nonzero, row_squares

_POINTS_PER_CENTRE = 24
_ROUNDS = 6


def place_centres(points: Array, count: int) -> Array:
    """At most `count` centres, by k-means. The points are in random order and of unit scale."""
    points = on_grid(points[: max(_POINTS_PER_CENTRE * count, 2000)])
    distinct = points[np.sort(np.unique(points, axis=0, return_index=True)[1])]
    if len(distinct) <= count:
        return distinct
    centres = distinct[:count].copy()
    for _ in range(_ROUNDS):
        nearest = np.concatenate(
            [
                (some @ centres.T - row_squares(centres) / 2).argmax(axis=1)
                for some in np.array_split(distinct, -(-len(distinct) * count // 2**18))
            ]
        )
        members = np.bincount(nearest, minlength=count)
        sums = np.column_stack([np.bincount(nearest, column, count) for column in distinct.T])
        centres[members > 0] = sums[members > 0] / members[members > 0, None]
    return centres


def on_grid(points: Array) -> Array:
    """Points of unit scale, where rounding errors cannot tip a tie: units then move no centre."""
    return np.round(points * 2.0**20) / 2.0**20


def kernel(left: Array, right: Array) -> Array:
    """exp(−½‖l − r‖²) for each pair of rows, kept clear of the slow subnormal numbers."""
    lefts = np.column_stack([left, row_squares(left) / -2, np.ones(len(left))])
    rights = np.column_stack([right, np.ones(len(right)), row_squares(right) / -2])
    exponents = lefts @ rights.T
    return np.exp(np.clip(exponents, -50.0, 0.0, out=exponents), out=exponents)


def _square_distances(left: Array, right: Array) -> Array:
    products = row_squares(left)[:, None] + row_squares(right) - 2 * left @ right.T
    return np.maximum(products, 0.0)


def spacing(centres: Array) -> float:
    """The mean distance from a centre to the next, or 1 if there is no other."""
    centres = np.unique(centres, axis=0)
    if len(centres) < 2:
        return 1.0
    squares = _square_distances(centres, centres)
    np.fill_diagonal(squares, np.inf)
    return float(np.sqrt(squares.min(axis=1)).mean()) or 1.0


def natural_width(centres: Array) -> float:
    """Wide enough to overlap smoothly, and narrow enough to stay well conditioned."""
    return spacing(centres) * (1.0 if centres.shape[1] == 1 else 1.25)


def common_unit(deviations: Array, scale: Array) -> float:
    """The multiple of `scale` in which the largest standard deviation is 1."""
    return float(nonzero((deviations / scale).max()))
