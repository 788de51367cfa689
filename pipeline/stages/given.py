"""What callers hand over as data."""

import os
from dataclasses import fields, replace
from typing import Any

from pipeline.errors import InputError, did_you_mean
from pipeline.tables.dataset import Dataset


def as_dataset(data: Any, **settings: Any) -> Dataset:
    """A path, a frame or a `Dataset`, with those of the settings that are not None."""
    known = [each.name for each in fields(Dataset)]
    for name in settings:
        if name not in known:
            raise InputError(f"There is no setting {name!r}.{did_you_mean(name, known)}")
    given = {name: value for name, value in settings.items() if value is not None}
    if isinstance(data, Dataset):
        return replace(data, **given) if given else data
    return Dataset(**{"path" if isinstance(data, str | os.PathLike) else "frame": data}, **given)
