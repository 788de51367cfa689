"""The bases. A `Basis` holds settings, and learns an `Expansion` from the training `Inputs`."""

from pipeline.bases.base import Basis
from pipeline.bases.expansion import Expansion
from pipeline.bases.fourier import Fourier
from pipeline.bases.inputs import Inputs
from pipeline.bases.linear import Linear
from pipeline.bases.polynomial import Polynomial
from pipeline.bases.product import Product
from pipeline.bases.rbf import Rbf
from pipeline.bases.spline import Spline
from pipeline.bases.terms import Terms

__all__ = [
    "Basis",
    "Expansion",
    "Fourier",
    "Inputs",
    "Linear",
    "Polynomial",
    "Product",
    "Rbf",
    "Spline",
    "Terms",
]
