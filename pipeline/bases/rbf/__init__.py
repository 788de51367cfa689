"""Gaussian bumps, and the search for their lengths and centres."""

from pipeline.bases.rbf.basis import Rbf

__all__ = ["Rbf"]
