"""Seeded tables that several test files share."""

import numpy as np
import polars as pl


def mixed_table(rows=120, seed=0):
    """Two numbers, a category, row weights, clusters and two targets with uneven noise."""
    random = np.random.default_rng(seed)
    a, b = random.uniform(-1, 3, rows), random.normal(10, 2, rows)
    city = random.choice(["Lima", "Oslo", "Rome"], rows)
    noise = random.normal(size=(2, rows)) * (0.3 + np.abs(a) / 3)
    return pl.DataFrame(
        {
            "a": a,
            "b": b,
            "city": city,
            "rho": random.uniform(0.2, 3, rows),
            "shop": random.integers(0, 14, rows),
            "y": 5 + 2 * a - a**2 + 0.4 * b + (city == "Oslo") + noise[0],
            "z": np.sin(a) * b + noise[1],
        }
    )


def linear_terms(table):
    """Φ for the features a, b and city."""
    city = table["city"].to_numpy()
    columns = [np.ones(len(table)), table["a"], table["b"], city == "Oslo", city == "Rome"]
    return np.column_stack(columns).astype(float)


def shaped_table(shape, seed=0):
    """Columns x0, x1, … and y: tall, wide, or with x3 = x0 + x1."""
    random = np.random.default_rng(seed)
    rows, width = {"tall": (700, 4), "wide": (25, 80), "deficient": (700, 4)}[shape]
    x = np.round(random.normal(size=(rows, width)) * 1024) / 1024
    if shape == "deficient":
        x[:, 3] = x[:, 0] + x[:, 1]
    y = 1 + x[:, 0] - 2 * x[:, 2] + np.sin(2 * x[:, 1]) + random.normal(0, 0.3, rows)
    return pl.DataFrame(x, schema=[f"x{index}" for index in range(width)]).with_columns(y=y)


def column(frame, name):
    return frame[name].to_numpy()
