"""Loading data and looking at all of it at once."""

import numpy as np
import pytest

from pipeline.engines import Local
from pipeline.errors import InputError
from pipeline.stages.load import load
from pipeline.tables import Dataset, Split


def table_of(data, *, split=Split(), cluster=None, seed=0, engine=Local(), **settings):  # noqa: B008
    source = {"frame" if hasattr(data, "columns") else "path": data}
    dataset = Dataset(**source, **{"target": "y"} | settings)
    return load(dataset, engine=engine, split=split, cluster=cluster, seed=seed)


def whole(table, field):
    """One field of every block, end to end."""
    return np.concatenate(
        [getattr(block, field) for part in table.parts for block in part.blocks()]
    )


def columns_of(table):
    """Features and targets by name, with categories as their levels."""
    schema = table.schema
    names = [feature.name for feature in schema.numbers]
    columns = dict(zip(names, whole(table, "numbers").T.tolist(), strict=True))
    for feature, codes in zip(schema.categories, whole(table, "codes").T, strict=True):
        columns[feature.name] = [feature.levels[code] for code in codes]
    return columns | dict(zip(schema.targets, whole(table, "targets").T.tolist(), strict=True))


def read(data, **settings):
    return columns_of(table_of(data, **settings))


def refusal(data, **settings):
    with pytest.raises(InputError) as caught:
        table_of(data, **settings)
    return str(caught.value)


def assert_names(message, *parts):
    assert [part for part in parts if part.lower() not in message.lower()] == [], message
