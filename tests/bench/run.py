"""Times every feature through each interface of the real binary, at a usual size and at ten times that.

    python3 -B tests/bench/run.py target/release/planwright [NAME ...]

The tables go to standard output, and progress to standard error. It exits with 1 if any work did not happen.
It needs Linux, bash, GNU time, setpriv, git and tar. What needs ripgrep, fd, openssl, node, ruby, rustc or go is skipped
without it.
"""

from __future__ import annotations

import argparse
import importlib
import sys
import time
from pathlib import Path

import report
from interfaces import INTERFACES
from matrix import WORKLOADS, Results

PACKAGES = ("workloads", "comparisons")


def _names() -> str:
    modules: dict[str, list[str]] = {}
    for workload in WORKLOADS:
        modules.setdefault("/".join(workload.names[:2]), []).append(workload.names[2])
    lines = (f"  {module}: {' '.join(names)}" for module, names in modules.items())
    return "\n".join(["A NAME is any of these words:", *lines])


def main() -> int:
    for package in PACKAGES:
        for file in sorted((Path(__file__).parent / package).glob("[a-z]*.py")):
            importlib.import_module(f"{package}.{file.stem}")
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=_names(), formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help="what to run; by default everything")
    parser.add_argument("--interface", action="append", choices=INTERFACES, help="only this one; it can be repeated")
    parser.add_argument("--scale", type=float, help="only one size: this many times the usual one, 1 or more")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.names).difference(*(workload.names for workload in WORKLOADS)):
        parser.error(f"there is no {', '.join(unknown)}; --help lists the names")
    binary, interfaces = arguments.binary.resolve(), arguments.interface or list(INTERFACES)
    if not binary.is_file():
        parser.error(f"there is no {binary}; build it with `cargo build --release`")

    results, began = Results(), time.monotonic()
    try:
        for workload in WORKLOADS:
            if not arguments.names or set(arguments.names) & set(workload.names):
                workload.run(binary, [arguments.scale] if arguments.scale else [1, 10], interfaces, results)
                print(f"{time.monotonic() - began:4.0f} s  {'/'.join(workload.names)}", file=sys.stderr)
    finally:
        print(report.markdown(results, interfaces), end="")
    return 1 if results.failures else 0


if __name__ == "__main__":
    sys.exit(main())
