"""Fits of every shape that a report has to cope with. Each is made once."""

from functools import cache

import numpy as np
import polars as pl

import pipeline
from pipeline import Dataset, Polynomial, Qr, Rbf, Ridge, Split
from pipeline.report.compare import RunSummary, sketch
from pipeline.tracking.record import as_params, finite

HOSTILE = "<script>alert(1)</script>"
DOLLARS = r"$\frac{a$ 価格"
ESCAPE = "\x1b[2Jred\u202e"


def shop(rows=300):
    rng = np.random.default_rng(0)
    area, age = rng.uniform(20, 200, rows), rng.uniform(0, 80, rows)
    city = rng.integers(0, 4, rows)
    return pl.DataFrame(
        {
            "area": area,
            "age": age,
            "city": np.array(["Bergen", "Oslo", "Stavanger", "Trondheim"])[city],
            "price": 3 * area - age + 40 * city + rng.normal(0, 30, rows),
            "rent": 5 + area / 10 + rng.normal(0, 4, rows),
        }
    )


def _hostile():
    names = {"area": HOSTILE, "age": DOLLARS, "city": ESCAPE, "price": f"</svg>{HOSTILE}"}
    levels = pl.col("city").replace({"Oslo": "<img src=x>", "Bergen": "$a_$"})
    frame = shop(60).with_columns(levels, twice=2 * pl.col("area")).drop("rent").rename(names)
    return pipeline.fit(frame, names["price"])


def line(y, x=None, **settings):
    x = np.arange(len(y), dtype=float) if x is None else x
    return pipeline.fit(pl.DataFrame({"x": x, "y": np.asarray(y, dtype=float)}), "y", **settings)


def ill_conditioned(solver):
    columns = {"a": _NOISE, "b": _NOISE + 1e-11 * _NOISE[::-1], "y": np.sin(range(40))}
    return pipeline.fit(pl.DataFrame(columns), "y", solver=solver)


def saved_run(fit, folder):
    folder.mkdir()
    (folder / "sketch.json").write_text(sketch(fit), encoding="utf-8")
    return RunSummary(folder.name, "", as_params(fit.settings), finite(fit.metrics), folder)


def _bundled(name, **settings):
    return pipeline.fit(Dataset(builtin=name), **settings)


_NOISE = np.random.default_rng(1).normal(size=40)
_RECIPES = {
    "one input": lambda: _bundled("sine", basis=Polynomial(degree=[1, 3, 5, 7, 9]), split=0.2),
    "dates": lambda: _bundled("co2", split=Split(0.2, "time", "date")),
    "200 terms": lambda: _bundled("co2", basis=Rbf(centers=199, width=90), solver="ridge"),
    "smooth": lambda: _bundled("sine", basis="spline", solver="ridge"),
    "wide": lambda: _bundled("wide"),
    "wide ridge": lambda: _bundled("wide", solver="ridge"),
    "longley": lambda: _bundled("longley"),
    "long": lambda: _bundled("randhie", errors="hc3"),
    "rank-deficient": lambda: pipeline.fit(
        shop().with_columns(total=pl.col("area") + pl.col("age")), "price", exclude="rent"
    ),
    "several targets": lambda: pipeline.fit(shop(), ["price", "rent"]),
    "one category": lambda: pipeline.fit(shop(), "price", ["city"], row_weight="area"),
    "hostile": _hostile,
    "textbook": lambda: line(
        np.sin(np.arange(40) / 9),
        np.arange(40.0) + 100,
        basis=Polynomial(degree=5),
        solver=pipeline.Normal(textbook=True),
    ),
    "double": lambda: ill_conditioned(Qr(precision="double")),
    "leverage 1": lambda: line([1, 3, 2, 5, 4, 20], [0.0, 0, 0, 0, 0, 1]),
    "exact": lambda: line(np.arange(10) * 2 + 1),
    "constant": lambda: line([7] * 10),
    "zero": lambda: line([0] * 10),
    "one row": lambda: line([3]),
    "no intercept": lambda: line([101, 99, 100, 102, 98, 100], intercept=False),
    "extreme": lambda: line(1e-100 * (_NOISE + np.arange(40)), 1e100 * np.arange(40.0)),
    "offset": lambda: line(_NOISE, 1.7e9 + np.arange(40.0), solver=Ridge(1.0)),
}
NAMES = list(_RECIPES)


@cache
def example(name):
    return _RECIPES[name]()
