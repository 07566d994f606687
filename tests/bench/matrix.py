"""Runs each workload at both sizes, and each of its features through each interface."""

from __future__ import annotations

import sys
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from checks import Failed
from harness import Project, project
from interfaces import INTERFACES, Missing, User
from process import Cost

# A cell is the median of up to so many runs. No run starts after so many seconds.
RUNS, SECONDS = 3, 0.25
NONE, FAILED = "none", "FAILED"

# Prepares one run, has the user do it, and checks that the work happened.
Trial = Callable[[User], None]


@dataclass
class Row:
    """Each list has an entry for each size that was run."""

    size: str
    cells: dict[str, list[Cost | str]] = field(default_factory=dict)


@dataclass
class Results:
    features: dict[str, Row] = field(default_factory=dict)
    # The comparisons: their usual size, and a figure for each size.
    figures: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def fail(self, what: str, error: Exception) -> None:
        self.failures.append(what)
        print(f"FAILED: {what}: {error if isinstance(error, Failed) else traceback.format_exc()}", file=sys.stderr)


@dataclass
class Bench:
    """What a workload gets: an empty project, its size, and where to put what it measures."""

    work: Project
    size: int
    usual: str
    interfaces: Sequence[str]
    results: Results

    def feature(self, label: str, runs: int = RUNS) -> Callable[[Trial], None]:
        """A decorator that runs the trial there and then, several times in each interface."""

        def run(trial: Trial) -> None:
            row = self.results.features.setdefault(label, Row(self.usual))
            for interface in self.interfaces:
                row.cells.setdefault(interface, []).append(self._cell(label, trial, interface, runs))

        return run

    def figure(self, label: str, value: str) -> None:
        self.results.figures.setdefault(label, (self.usual, []))[1].append(value)

    def against(self, label: str, ours: float, theirs: float) -> None:
        """Both are milliseconds."""
        times = (f"{time:,.{0 if time >= 100 else 1}f}" for time in (ours, theirs))
        self.figure(label, f"{' and '.join(times)} ms: {ours / theirs:.2f}")

    def _cell(self, label: str, trial: Trial, interface: str, runs: int) -> Cost | str:
        costs: list[Cost] = []
        deadline = time.monotonic() + SECONDS
        try:
            while len(costs) < runs and time.monotonic() < deadline:
                user = INTERFACES[interface](self.work)
                trial(user)
                costs.append(user.cost)
        except Missing:
            return NONE
        except Exception as error:  # noqa: BLE001 - one cell must not cost the whole run
            self.results.fail(f"{label}, {interface}, size {self.size}", error)
            return FAILED
        return sorted(costs, key=lambda cost: cost.wall)[(len(costs) - 1) // 2]


@dataclass
class Workload:
    function: Callable[[Bench], None]
    size: int
    unit: str

    @property
    def names(self) -> list[str]:
        """Its package's, its module's and its own."""
        return [*self.function.__module__.split("."), self.function.__name__]

    def run(self, binary: Path, scales: Sequence[float], interfaces: Sequence[str], results: Results) -> None:
        sizes = [max(round(self.size * scale), 1) for scale in scales] if self.unit else [1]
        for size in sizes:
            try:
                with project(binary) as work:
                    work.configure()
                    # The first run in a home makes the database.
                    work.run("sessions")
                    self.function(Bench(work, size, f"{sizes[0]:,} {self.unit}" * bool(self.unit), interfaces, results))
            except Exception as error:  # noqa: BLE001 - nor must one workload
                results.fail(f"{self.names[-1]}, size {size}", error)


WORKLOADS: list[Workload] = []


def workload(size: int = 1, unit: str = "") -> Callable[[Callable[[Bench], None]], None]:
    """A decorator that registers a workload with its usual size. One with no size runs once."""
    return lambda function: WORKLOADS.append(Workload(function, size, unit))
