"""The datasets that come with orthofit: three real ones, and three made from the seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline.tables.pieces import Contents, Held, Piece, Places, cut_frame, spans

Columns = dict[str, NDArray[np.float64]]


def _sine(random: np.random.Generator, rows: int) -> Columns:
    x = random.uniform(size=rows)
    return {"x": x, "y": np.sin(2 * np.pi * x) + random.normal(scale=0.2, size=rows)}


def _wide(random: np.random.Generator, rows: int) -> Columns:
    """100 noisy readings of three hidden factors, as in a spectrum."""
    factors = random.normal(size=(3, rows))
    loadings = np.cos(np.outer(np.linspace(0, np.pi, 100), [0, 1, 2]))
    x = loadings @ factors + random.normal(scale=0.3, size=(100, rows))
    y = np.array([3.0, -2.0, 1.0]) @ factors + random.normal(scale=0.1, size=rows)
    return {f"x{index}": values for index, values in enumerate(x, 1)} | {"y": y}


def _collinear(random: np.random.Generator, rows: int) -> Columns:
    """x3 is exactly x1 + x2, all three being multiples of 2⁻²⁰. x5 is nearly x4."""
    x1, x2, x4 = np.round(random.normal(size=(3, rows)) * 2**20) / 2**20
    x5 = x4 + random.normal(scale=1e-3, size=rows)
    y = 1 + 2 * x1 - x2 + 0.5 * x4 + random.normal(scale=0.1, size=rows)
    return {"x1": x1, "x2": x2, "x3": x1 + x2, "x4": x4, "x5": x5, "y": y}


_GENERATORS = {"sine": (_sine, 200), "wide": (_wide, 40), "collinear": (_collinear, 200)}


@dataclass(frozen=True, kw_only=True)
class _Generated(Piece):
    name: str
    seed: tuple[int, int]

    def _read(self, columns: Sequence[str]) -> Held:
        generate, _ = _GENERATORS[self.name]
        values = generate(np.random.default_rng(self.seed), self.rows)
        return self._holding(pl.DataFrame({name: values[name] for name in columns}))


def open_builtin(name: str, rows: int | None, seed: int) -> Contents:
    if name not in _GENERATORS:
        with (_data_folder() / f"{name}.csv").open("rb") as stream:
            return cut_frame(pl.read_csv(stream, try_parse_dates=True, infer_schema_length=None))
    generate, default_rows = _GENERATORS[name]
    names = list(generate(np.random.default_rng(0), 0))
    pieces = [
        _Generated(
            name=name,
            seed=(seed % 2**64, start),
            rows=length,
            places=Places(None, "row", (start + 1,)),
        )
        for start, length in spans(rows or default_rows, len(names))
    ]
    return Contents(names, pieces)


def _data_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[2]
    return package / "data" if (package / "data").is_dir() else package.parent / "data"
