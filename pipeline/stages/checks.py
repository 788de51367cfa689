"""The projection checks. Each is computed from the residuals of the real fit, and can fail."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.arrays import EPS, Array, column_norms, nonzero
from pipeline.core.certificate import term_norms
from pipeline.core.solution import Solution
from pipeline.core.system import System
from pipeline.stages.diagnose import Findings, probes


@dataclass(frozen=True)
class Geometry:
    """Arrays have an entry for each target."""

    fitted: Array
    """‖ŷ‖."""
    fitted_centred: Array
    checks: dict[str, Array]
    idempotence_error: float

    @staticmethod
    def of(system: System, solution: Solution, found: Findings) -> "Geometry":
        problem, factor = system.whole
        total, theta, gradient = found.training.total, solution.coefficients, found.gradient.high
        squares = found.training.squares
        residual = np.sqrt(squares)
        terms = np.abs(theta * factor.norms[:, None]).sum(axis=0)
        is_real = residual > 4 * (EPS + problem.rounding) * (np.sqrt(total) + terms)
        norms = term_norms(problem, factor.r)

        def largest_cosine(products: Array) -> Array:
            cosines = np.abs(problem.change.to_terms(products.T)) / nonzero(norms) * (norms > 0)
            return np.minimum(cosines.max(axis=1) / nonzero(residual), 1.0) * is_real

        overlap = np.einsum("mt,mt->t", theta, gradient) + problem.offset * gradient[0]  # ŷᵀρe
        image = factor.r @ theta
        fitted = column_norms(image + factor.r[:, :1] * problem.offset)
        if problem.intercept:
            constant = factor.r[:, :1] / factor.norms[0]
            centred = column_norms(image - constant @ (constant.T @ image))
        else:
            centred = np.full(len(total), np.nan)
        parallel = overlap / nonzero(fitted)
        across = np.sqrt(np.maximum(squares - parallel**2, 0.0))
        checks = {
            "orthogonality": largest_cosine(gradient),
            "stationarity": largest_cosine(gradient - system.pull(theta, solution.alpha)),
            "pythagoras_error": 2 * np.abs(overlap) / nonzero(total),
            "angle_degrees": np.degrees(np.arctan2(across, fitted + parallel)),
        }
        return Geometry(fitted, centred, checks, _idempotence(factor.r, solution, found.echoes))


def _idempotence(r: Array, solution: Solution, echoes: Array) -> float:
    """‖(P² − P)v‖/‖v‖ for a few v in the range of Φ.

    P = UUᵀ for U = √ρ·BW, so P² − P = U(G − I)Uᵀ with G = UᵀU. The pass applied G to the probes.
    """
    whitener = solution.whitener
    sent = probes(whitener.shape[1])
    missed = r @ (whitener @ (whitener.T @ echoes - sent))
    return float(np.linalg.norm(missed) / (np.linalg.norm(r @ (whitener @ sent)) or 1.0))
