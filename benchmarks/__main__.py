"""Time orthofit beside its peers: python -m benchmarks [group ...]

A group is a module of this package with a `main()`. With no names, every timed group runs.
"""

import argparse
import pkgutil
from importlib import import_module
from pathlib import Path

NOT_TIMED = {"__main__", "harness", "accuracy", "stability"}


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    groups = [module.name for module in modules if module.name not in NOT_TIMED]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("group", nargs="*", help=", ".join(groups))
    chosen = parser.parse_args().group or groups
    if unknown := set(chosen) - set(groups):
        parser.error(f"no group {', '.join(sorted(unknown))}: choose from {', '.join(groups)}")
    for name in chosen:
        print(f"\n## {name}\n", flush=True)
        import_module(f"benchmarks.{name}").main()


if __name__ == "__main__":
    main()
