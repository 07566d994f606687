"""The results as Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from interfaces import INTERFACES
from matrix import FAILED, NONE, Results
from process import Cost

WORST = 8
# An interface is much slower if it takes this many times the time or the CPU of the fastest, and so many ms more.
MUCH, NOTICEABLE = 2, 50

LEGEND = """\
A cell is one whole process, from start to exit: ms / ms of CPU with its children / peak MiB, at the usual size and at ten
times that, and then the growth in CPU. "none" means that the interface does not have the feature."""


def _table(title: str, heads: Sequence[str], rows: Iterable[Sequence[str]], legend: str = "") -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    head = [
        f"### {title}",
        "",
        *([legend, ""] if legend else []),
        f"| {' | '.join(heads)} |",
        "|---" * len(heads) + "|",
    ]
    return "\n".join([*head, *lines, "", ""]) if lines else ""


def _times(ratio: float) -> str:
    return f"×{ratio:.1f}"


def _cell(sizes: Sequence[Cost | str]) -> str:
    match sizes:
        case [Cost() as usual, Cost() as large]:
            return f"{usual} → {large} {_times(large.cpu / usual.cpu)}"
        case _:
            return NONE if NONE in sizes else FAILED if FAILED in sizes else str(sizes[0])


def _growth(results: Results) -> list[list[str]]:
    """Each feature once, in the interface where it grows most."""
    worst = []
    for label, row in results.features.items():
        cells = []
        for interface, sizes in row.cells.items():
            match sizes:
                case [Cost() as usual, Cost() as large]:
                    ratios = [large.wall / usual.wall, large.cpu / usual.cpu, large.memory / usual.memory]
                    cells.append((max(ratios), [label, INTERFACES[interface].title, *map(_times, ratios)]))
        worst += sorted(cells)[-1:]
    return [row for _, row in sorted(worst, reverse=True)[:WORST]]


def _gaps(results: Results) -> list[list[str]]:
    """At the largest size that was run."""
    gaps = []
    for label, row in results.features.items():
        costs = [(name, sizes[-1]) for name, sizes in row.cells.items()]
        times = sorted((max(cost.wall, cost.cpu), name, str(cost)) for name, cost in costs if isinstance(cost, Cost))
        if times and times[-1][0] > max(MUCH * times[0][0], times[0][0] + NOTICEABLE):
            ends = [f"{INTERFACES[name].title}, {cost}" for _, name, cost in (times[-1], times[0])]
            ratio = times[-1][0] / times[0][0]
            gaps.append((ratio, [label, *ends, _times(ratio)]))
    return [row for _, row in sorted(gaps, reverse=True)]


def markdown(results: Results, interfaces: Sequence[str]) -> str:
    titles = [INTERFACES[interface].title for interface in interfaces]
    features = [[label, row.size, *map(_cell, row.cells.values())] for label, row in results.features.items()]
    figures = [[label, size, *values, ""][:4] for label, (size, values) in results.figures.items()]
    return "".join([
        _table("Each feature in each interface", ["Feature", "Usual size", *titles], features, LEGEND),
        _table("Comparisons and single measures", ["Measure", "Usual size", "Figure", "At ten times"], figures),
        _table("What grows most", ["Feature", "Interface", "Time", "CPU", "Memory"], _growth(results)),
        _table("Much slower in one interface", ["Feature", "Slowest", "Fastest", "Ratio"], _gaps(results)),
        _table("Failed", ["What"], ([failure] for failure in results.failures)),
    ])  # fmt: skip
