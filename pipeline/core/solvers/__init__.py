"""The solvers: immutable settings, each with the few steps that set it apart."""

from pipeline.core.solvers.base import Solver
from pipeline.core.solvers.normal import Normal
from pipeline.core.solvers.qr import Qr
from pipeline.core.solvers.ridge import Ridge
from pipeline.core.solvers.svd import Svd

__all__ = ["Normal", "Qr", "Ridge", "Solver", "Svd"]
