import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from pipeline.tracking import resolve_uri


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    from pipeline.tracking.store import connect

    file = tmp_path_factory.mktemp("store") / "mlflow.db"
    with connect(resolve_uri(str(file)), create=True):
        return file


@pytest.fixture
def store(working_folder, empty_store):
    """A store in the working folder. Copying one takes a second less than creating it."""
    shutil.copy(empty_store, "mlflow.db")


@pytest.fixture
def sales(working_folder):
    """sales.csv, with whole numbers, fractions and labels; returns the settings that fit it."""
    random = np.random.default_rng(0)
    area, rooms = random.uniform(30, 150, 60), random.integers(1, 6, 60)
    city = random.choice(["Oslo", "Rome", "Zürich"], 60)
    price = 3 * area + 10 * rooms + 50 * (city == "Oslo") + random.normal(size=60)
    frame = pl.DataFrame({"area": area, "rooms": rooms, "city": city, "price": price})
    frame.write_csv(Path("sales.csv"))
    return "dataset.path=sales.csv", "dataset.target=price"
