"""What each row does to the fit, from its residual and its leverage alone. Nothing is refitted."""

import numpy as np

from pipeline.core.arrays import Array


def influence(
    residual: Array, leverage: Array, slack: Array, sigma: Array, spare: float, used: float
) -> dict[str, Array]:
    """`residual` is √ρ·e and `slack` is 1 − h, or NaN where the row decides its own fit.

    `spare` and `used` are the residual and the fitted degrees of freedom. A row's studentized
    residual measures it against the σ of the fit without it.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        odds = (leverage / slack)[:, None]
        standardized = residual / np.sqrt(slack)[:, None] / sigma
        others = np.maximum(spare - standardized**2, 0.0) / (spare - 1 if spare > 1 else np.nan)
        studentized = standardized / np.sqrt(others)
        return {
            "studentized": studentized,
            "cooks_distance": standardized**2 * odds / used,
            "dffits": studentized * np.sqrt(odds),
        }
