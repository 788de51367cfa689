"""The machine's own limits, which the other timings can be held against."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.harness import print_table, side_by_side
from pipeline.engines.local import usable_cores


def main() -> None:
    square, cores = np.ones((3000, 3000)), usable_cores()
    shares = np.ones((cores, 100_000_000 // cores))
    with ThreadPoolExecutor(cores) as pool:
        product, scan = side_by_side(
            {"dgemm": lambda: square @ square, "scan": lambda: list(pool.map(np.max, shares))}
        ).values()
    rows = [
        ["Matrix product", f"{2 * len(square) ** 3 / product.seconds / 1e9:.0f} GFLOP/s"],
        ["Reading memory", f"{shares.nbytes / scan.seconds / 1e9:.0f} GB/s"],
    ]
    print_table(["Limit", "Rate"], rows)
