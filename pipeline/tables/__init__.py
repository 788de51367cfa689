"""Files and frames in, blocks of validated rows out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.tables.block import UNSEEN, Block
    from pipeline.tables.dataset import Dataset
    from pipeline.tables.part import Part
    from pipeline.tables.profile import Profile
    from pipeline.tables.schema import Feature, Schema
    from pipeline.tables.split import Split
    from pipeline.tables.write import write_csv, write_frames

__all__ = [
    "UNSEEN",
    "Block",
    "Dataset",
    "Feature",
    "Part",
    "Profile",
    "Schema",
    "Split",
    "write_csv",
    "write_frames",
]

_HOMES = {"UNSEEN": "block", "Feature": "schema", "write_csv": "write", "write_frames": "write"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a setting can be refused before polars has loaded.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, name.lower())}"), name)
