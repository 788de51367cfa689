"""Who runs a pass over the data."""

from pipeline.engines.base import Engine
from pipeline.engines.local import Local

__all__ = ["Engine", "Local"]
