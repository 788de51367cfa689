"""Newton's method within a box, for the few logarithms that a likelihood depends on."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from pipeline.core.arrays import Array

_MOST_STEPS = 40
_MOST_HALVINGS = 6


class Loss(Protocol):
    """A function's value at one point. Its slopes cost more, and are asked for only if needed."""

    @property
    def value(self) -> float: ...

    def slopes(self) -> tuple[Array, Array]:
        """The gradient, and a positive semidefinite stand-in for the Hessian."""


def descend(
    loss_at: Callable[[Array], Loss],
    start: Array,
    low: Array,
    high: Array,
    *,
    stride: float,
    tolerance: float,
) -> Array:
    """Go downhill until a step gains less than `tolerance`, by about `stride` at most each time."""
    point = np.clip(start, low, high)
    loss = loss_at(point)
    for _ in range(_MOST_STEPS):
        gradient, curvature = loss.slopes()
        free = np.where(gradient > 0, point > low, point < high)
        # This damping bounds the step where the loss is flat, and vanishes at a minimum.
        damped = curvature + np.diag(np.abs(gradient) / stride + 1e-9 * (1 + curvature.diagonal()))
        step = np.zeros_like(point)
        step[free] = -np.linalg.solve(damped[np.ix_(free, free)], gradient[free])
        for halvings in range(_MOST_HALVINGS):
            moved = np.clip(point + step / 2**halvings, low, high)
            lower = loss_at(moved)
            if lower.value <= loss.value:
                break
        else:
            return point
        if loss.value - lower.value < tolerance:
            return moved
        point, loss = moved, lower
    return point
