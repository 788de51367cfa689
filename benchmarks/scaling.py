"""Files larger than memory, and Dask: python -m benchmarks.scaling [part ...] [--size 0.1]

Each long file repeats one tile of fresh random rows. Repeating rows does not move the weights, so
NumPy's solution for the tile checks every fit. The files need up to 10 GB under TMPDIR.
"""

import argparse
import io
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir, mkdtemp

import numpy as np
import polars as pl
import psutil

import pipeline
from benchmarks.harness import Timed, fastest, in_child, print_table, require_agreement

GB = 1e9
TILE_ROWS = 100_000
DISK_NEEDED = 10 * GB

Row = list[str]


def _random_frame(rows: int, inputs: int) -> pl.DataFrame:
    random = np.random.default_rng()
    x = random.normal(size=(inputs, rows))
    y = 1 + random.normal(size=inputs) @ x + random.normal(size=rows)
    return pl.DataFrame({f"x{index}": column for index, column in enumerate(x)} | {"y": y})


def _numpy_weights(frame: pl.DataFrame) -> Timed:
    """With an intercept that the least norm leaves out."""
    x, y = frame.drop("y").to_numpy(), frame["y"].to_numpy()
    slopes = np.linalg.lstsq(x - x.mean(axis=0), y - y.mean())[0]
    return Timed("NumPy", 0, np.r_[y.mean() - x.mean(axis=0) @ slopes, slopes])


@dataclass(frozen=True)
class Bench:
    """A temporary folder, and the share of the full size at which to fill it."""

    folder: Path
    size: float
    tile: pl.DataFrame = field(default_factory=lambda: _random_frame(TILE_ROWS, inputs=10))

    def tiles(self, rows: float) -> list[pl.DataFrame]:
        return [self.tile] * max(round(rows * self.size / TILE_ROWS), 1)

    def parquet(self, tiles: list[pl.DataFrame], group_rows: int = TILE_ROWS) -> Path:
        import pyarrow as pa
        import pyarrow.parquet as pq

        path = self.folder / f"{len(tiles)}.parquet"
        table = pa.concat_tables(tile.to_arrow() for tile in tiles)  # shares the tile's memory
        pq.write_table(table, path, row_group_size=group_rows, use_dictionary=False)
        return path

    def check(self, weights: object) -> None:
        require_agreement(Timed("orthofit", 0, weights), _numpy_weights(self.tile), 1e-10)

    def command(self, work: str, path: Path, refusal: str | None = None) -> Row:
        """The default command, with its report and tracking. It must fit, or give the `refusal`."""
        folder = Path(mkdtemp(dir=self.folder))
        timed, peak = in_child(_command, path, folder)
        status, errors, logger = timed.answer
        if status != (2 if refusal else 0) or (refusal and refusal not in errors):
            sys.exit(f"{work} ended with status {status}:\n{errors}")
        if not refusal:
            self.check(pl.read_csv(folder / "run" / "weights.csv")["weight"])
        return [work, *_figures(timed, peak + logger), _goal("1 GB", peak + logger < GB)]


# These run in processes of their own, so that each has its own peak of memory.


def _command(path: Path, folder: Path) -> tuple[int, str, int]:
    """The exit status, standard error, and the memory of the process that logs to MLflow."""
    from pipeline.cli.app import run

    os.chdir(folder)
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        status = run([f"dataset.path={path}", "dataset.target=y", "output=run"])
    logger = sum(child.memory_info().rss for child in psutil.Process().children())
    return status, errors.getvalue(), logger


def _fit_weights(path: Path, workers: int | None = None) -> np.ndarray:
    engine = pipeline.Dask(workers=workers) if workers else pipeline.Local()
    return pipeline.fit(path, "y", engine=engine).weights["weight"].to_numpy()


# The parts.


def parquet(bench: Bench) -> Iterator[Row]:
    tiles = bench.tiles(1e8)
    yield bench.command(f"Parquet, {_rows(tiles)}", bench.parquet(tiles))


def growth(bench: Bench) -> Iterator[Row]:
    tiles = bench.tiles(1e7)
    paths = bench.parquet(tiles), bench.parquet(10 * tiles)
    for work, workers in (("`pipeline.fit`", None), ("The client of two Dask workers", 2)):
        (short, low), (long, high) = (in_child(_fit_weights, path, workers) for path in paths)
        bench.check(long.answer)
        slower, larger = long.seconds / short.seconds, high / low
        yield [f"{work}, {_rows(tiles)}", *_figures(short, low), ""]
        yield [
            "Ten times the rows",
            f"{long.seconds:.1f} ({slower:.1f}×)",
            f"{high / GB:.2f} ({larger:.2f}×)",
            _goal("11× the time, 1.2× the memory", slower <= 11 and larger <= 1.2),
        ]


def csv(bench: Bench) -> Iterator[Row]:
    path, text = bench.folder / "long.csv", bench.tile.write_csv(include_header=False).encode()
    tiles = bench.tiles(np.ceil(5 * GB / len(text)) * TILE_ROWS)
    with path.open("wb") as stream:
        stream.write(bench.tile.clear().write_csv().encode())
        stream.writelines(text for _ in tiles)
    yield bench.command(f"CSV of {path.stat().st_size / GB:.1f} GB, {_rows(tiles)}", path)


def row_group(bench: Bench) -> Iterator[Row]:
    tiles = bench.tiles(5e7)
    path = bench.parquet(tiles, group_rows=len(tiles) * TILE_ROWS)
    yield bench.command(f"Parquet, one row group of {_rows(tiles)}", path)


def small_files(bench: Bench) -> Iterator[Row]:
    count, slices = max(round(10 * bench.size), 1) * 100, list(bench.tile.iter_slices(1000))
    for suffix in ("parquet", "csv"):
        (folder := bench.folder / suffix).mkdir()
        for index in range(count):
            getattr(slices[index % 100], f"write_{suffix}")(folder / f"{index}.{suffix}")
        yield bench.command(f"{count:,} `.{suffix}` files of 1,000 rows", folder)


def bad_value(bench: Bench) -> Iterator[Row]:
    tiles = bench.tiles(1e8)
    spoilt = max(len(tiles) * 9 // 10, 1)
    tiles[spoilt - 1] = bench.tile.with_columns(
        bench.tile["x3"].clone().scatter(TILE_ROWS - 1, np.inf)
    )
    path, row = bench.parquet(tiles), f"row {spoilt * TILE_ROWS:,}"
    yield bench.command(f"Refusing a bad value in {row}", path, f"inf at {row} of {path.name}")


def wide(bench: Bench) -> Iterator[Row]:
    inputs = 50_000  # At any size: with far fewer, an M×M matrix would not show in the peak.
    frame, path = _random_frame(500, inputs), bench.folder / "wide.parquet"
    frame.write_parquet(path)
    timed, peak = in_child(_fit_weights, path)
    require_agreement(timed, _numpy_weights(frame), 1e-10)
    square = 8 * inputs**2
    goal = _goal(f"Less than one M×M matrix, {square / GB:.3g} GB", peak < square)
    yield [f"`pipeline.fit`, Parquet, 500×{inputs:,}", *_figures(timed, peak), goal]


def workers(bench: Bench) -> Iterator[Row]:
    tiles = bench.tiles(2e6)
    path, basis = bench.parquet(tiles), pipeline.Rbf(centers=500, width=3.0)

    def fit_on(count: int) -> Timed:
        with pipeline.Dask(workers=count, threads=1) as engine:
            pipeline.fit(path, "y", engine=engine)  # The workers import what they need.
            start = time.perf_counter()
            weights = pipeline.fit(path, "y", basis=basis, engine=engine).weights["weight"]
            return Timed(f"{count} workers", time.perf_counter() - start, weights)

    # In turns, and one cluster at a time: an idle one would take from the two busy cores.
    timings = [fit_on(count) for count in (1, 2, 1, 2)]
    require_agreement(timings[0], timings[1], 1e-10)
    alone, together = (fastest(timings[first::2]).seconds for first in (0, 1))
    yield [f"500 RBFs, {_rows(tiles)}, one Dask worker of one thread", f"{alone:.1f}", "", ""]
    faster = alone / together
    yield [
        "Two workers",
        f"{together:.1f} ({faster:.2f}× as fast)",
        "",
        _goal("1.7×", faster >= 1.7),
    ]


PARTS = {
    part.__name__: part
    for part in (parquet, growth, csv, row_group, small_files, bad_value, wide, workers)
}


def _rows(tiles: list[pl.DataFrame]) -> str:
    return f"{len(tiles) * TILE_ROWS:,} rows"


def _figures(timed: Timed, peak: int) -> Row:
    return [f"{timed.seconds:.1f}", f"{peak / GB:.2f}"]


def _goal(goal: str, is_met: bool) -> str:
    return goal if is_met else f"{goal}: missed"


def main(parts: tuple[str, ...] = tuple(PARTS), size: float = 1.0) -> None:
    if shutil.disk_usage(gettempdir()).free < DISK_NEEDED * size:
        sys.exit(f"{gettempdir()} needs {DISK_NEEDED * size / GB:g} GB free. Set TMPDIR or --size.")

    def measured() -> Iterator[Row]:
        for name in parts:
            with TemporaryDirectory(prefix="orthofit-bench-") as folder:
                yield from PARTS[name](Bench(Path(folder), size))

    print_table(["Work", "Seconds", "Peak memory, GB", "Target"], measured())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("part", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--size", type=float, default=1.0, help="the share of the full size")
    given = parser.parse_args()
    if unknown := set(given.part) - set(PARTS):
        parser.error(f"no part {', '.join(sorted(unknown))}: choose from {', '.join(PARTS)}")
    main(tuple(given.part or PARTS), given.size)
