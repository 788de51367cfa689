"""B-spline curves, and the choice of their knots."""

from pipeline.bases.spline.basis import Spline

__all__ = ["Spline"]
