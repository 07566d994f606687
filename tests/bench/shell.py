"""What a shell call costs beyond bash itself, in each sandbox, and what a flood of output costs."""

from __future__ import annotations

import os
import statistics
import time
from pathlib import Path

from harness import Json, Project, Reply, project, report

CALLS = 100
ROUNDS = 5
KINDS = {
    "no sandbox": ("yolo", "true"),
    "read-only sandbox": ("build", "true"),
    # The classifier cannot see through a variable.
    "workspace sandbox and snapshots": ("build", "$nothing"),
}

Cost = dict[str, float]


def _bare(environment: dict[str, str]) -> Cost:
    walls, cpu = [], 0.0
    for _ in range(CALLS):
        started = time.monotonic()
        usage = os.wait4(os.posix_spawn("/bin/bash", ["bash", "-c", "true"], environment), 0)[2]
        walls.append(time.monotonic() - started)
        cpu += usage.ru_utime + usage.ru_stime
    return {"wall": statistics.median(walls), "CPU": cpu / CALLS}


def _call(work: Project, level: str, tool: str, arguments: Json, expect: str) -> Cost:
    """The usual time from a reply with this call to the next request, and the call's share of the run's CPU time."""
    work.model.play([Reply(calls=[(tool, {**arguments, "intent": f"call {n}"})]) for n in range(CALLS)] + [Reply("Ok")])
    cpu = work.run("--permissions", level, "Go").cpu
    results = [message["content"] for message in work.model.requests[-1].messages if message["role"] == "tool"]
    if len(results) != CALLS or not all(expect in result for result in results):
        raise RuntimeError(f"the calls did not run: {results[-1:]}")
    return {"wall": statistics.median(work.model.gaps()), "CPU": cpu / CALLS}


def _median(samples: list[Cost]) -> Cost:
    return {clock: statistics.median(sample[clock] for sample in samples) for clock in samples[0]}


def _overhead(binary: Path, home_entries: int) -> None:
    with project(binary) as work:
        # Hiding a credential folder takes a rule for each entry beside it.
        for name in [".ssh", *(f"folder{number}" for number in range(home_entries))]:
            (work.root.parent / "user" / name).mkdir()
        work.time(["git", "init", "-q"])
        bare: list[Cost] = []
        added: dict[str, list[Cost]] = {kind: [] for kind in KINDS}
        for _ in range(ROUNDS):
            bare.append(_bare(work.environment))
            # A call that starts no process pays for the request and the database, and for nothing else.
            turn = _call(work, "build", "job", {"id": 1}, "no job 1")
            for kind, (level, command) in KINDS.items():
                whole = _call(work, level, "bash", {"command": command}, "exit 0")
                added[kind].append({clock: whole[clock] - turn[clock] - bare[-1][clock] for clock in whole})
        base = _median(bare)
        report("bare `bash -c true`", ", ".join(f"{value * 1e3:.2f} ms {clock}" for clock, value in base.items()))
        for kind, samples in added.items():
            extra = _median(samples).items()
            figures = (f"{value * 1e3:.2f} ms {clock} ({value / base[clock]:.1f} x bare)" for clock, value in extra)
            report(f"added: {kind}, {home_entries} entries in home", ", ".join(figures))


def _flood(binary: Path, megabytes: int) -> None:
    with project(binary) as work:
        command = f"yes 'a line of output' | head -c {megabytes}000000"
        work.model.play([Reply(calls=[("bash", {"command": command})]), Reply("Ok")])
        result = work.run("--permissions", "build", "Go")
        if "bytes left out" not in work.model.requests[-1].messages[-1]["content"]:
            raise RuntimeError("the output did not arrive")
        report(f"{megabytes} MB of output", result)


def run(binary: Path) -> None:
    for home_entries in (100, 1000):
        _overhead(binary, home_entries)
    for megabytes in (50, 500):
        _flood(binary, megabytes)
