"""Times every feature through the real binary, at a usual size and at ten times that.

    python3 -B tests/bench/run.py target/release/planwright [AREA ...]

Each module here that has a `run(binary)` is an area.
"""

from __future__ import annotations

import argparse
import importlib
from pathlib import Path


def main() -> None:
    here = Path(__file__).parent
    areas = sorted(file.stem for file in here.glob("*.py") if "\ndef run(binary" in file.read_text())
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(areas)}; by default all")
    arguments = parser.parse_args()
    for area in arguments.areas or areas:
        if area not in areas:
            parser.error(f"there is no area {area}")
        print(area, flush=True)
        importlib.import_module(area).run(arguments.binary.resolve())


if __name__ == "__main__":
    main()
