"""orthofit: least squares that says how many digits it trusts.

Names load on first use, so `import pipeline` costs nothing and brings in neither MLflow nor Hydra.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.api import fit, predict_file
    from pipeline.bases import (
        Basis,
        Expansion,
        Fourier,
        Inputs,
        Linear,
        Polynomial,
        Product,
        Rbf,
        Spline,
        Terms,
    )
    from pipeline.core.projector import Projector
    from pipeline.core.solvers import Normal, Qr, Ridge, Solver, Svd
    from pipeline.engines.dask import Dask
    from pipeline.engines.local import Local
    from pipeline.errors import InputError
    from pipeline.fitted import Fit
    from pipeline.linalg import lstsq, null_space, pinv
    from pipeline.model import Model, load
    from pipeline.stages.settings import Select
    from pipeline.tables.dataset import Dataset
    from pipeline.tables.split import Split
    from pipeline.tracking import log

_EXPORTS = {
    "api": "fit predict_file",
    "bases": "Basis Expansion Fourier Inputs Linear Polynomial Product Rbf Spline Terms",
    "core.projector": "Projector",
    "core.solvers": "Normal Qr Ridge Solver Svd",
    "engines.dask": "Dask",
    "engines.local": "Local",
    "errors": "InputError",
    "fitted": "Fit",
    "linalg": "lstsq null_space pinv",
    "model": "Model load",
    "stages.settings": "Select",
    "tables.dataset": "Dataset",
    "tables.split": "Split",
    "tracking": "log",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

__all__ = [
    "Basis", "Dask", "Dataset", "Expansion", "Fit", "Fourier", "InputError", "Inputs", "Linear",
    "Local", "Model", "Normal", "Polynomial", "Product", "Projector", "Qr", "Rbf", "Ridge",
    "Select", "Solver", "Spline", "Split", "Svd", "Terms", "fit", "load", "log", "lstsq",
    "null_space", "pinv", "predict_file",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"pipeline.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
