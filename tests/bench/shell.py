"""What a shell call costs beyond bash itself, in each sandbox, and what a flood of output costs."""

from __future__ import annotations

import os
import statistics
import time
from pathlib import Path

from harness import Json, Project, Reply, project, report

CALLS = 100
ROUNDS = 5
# The classifier cannot see through this, so `build` gives it the workspace sandbox and snapshots.
OPAQUE = "$nothing"


def _bare(environment: dict[str, str]) -> float:
    def once() -> float:
        started = time.monotonic()
        os.waitpid(os.posix_spawn("/bin/bash", ["bash", "-c", "true"], environment), 0)
        return time.monotonic() - started

    return statistics.median(once() for _ in range(CALLS))


def _call(work: Project, level: str, tool: str, arguments: Json, expect: str) -> float:
    """The usual time from a reply with this call to the next request."""
    work.model.play([Reply(calls=[(tool, {**arguments, "intent": f"call {n}"})]) for n in range(CALLS)] + [Reply("Ok")])
    work.run("--permissions", level, "Go")
    results = [message["content"] for message in work.model.requests[-1].messages if message["role"] == "tool"]
    if len(results) != CALLS or not all(expect in result for result in results):
        raise RuntimeError(f"the calls did not run: {results[-1:]}")
    return statistics.median(work.model.gaps())


def _overhead(binary: Path, home_entries: int) -> None:
    with project(binary) as work:
        # Hiding a credential folder takes a rule for each entry beside it.
        for name in [".ssh", *(f"folder{number}" for number in range(home_entries))]:
            (work.root.parent / "user" / name).mkdir()
        work.time(["git", "init", "-q"])
        kinds = {
            "no sandbox": ("yolo", "true"),
            "read-only sandbox": ("build", "true"),
            "workspace sandbox, with snapshots": ("build", OPAQUE),
        }
        bare: list[float] = []
        added: dict[str, list[float]] = {kind: [] for kind in kinds}
        for _ in range(ROUNDS):
            bare.append(_bare(work.environment))
            # A call that starts no process pays for the request and the database, and for nothing else.
            turn = _call(work, "build", "job", {"id": 1}, "no job 1")
            for kind, (level, command) in kinds.items():
                added[kind].append(_call(work, level, "bash", {"command": command}, "exit 0") - turn - bare[-1])
        base = statistics.median(bare)
        report("bare `bash -c true`", f"{base * 1e3:.2f} ms")
        for kind, samples in added.items():
            extra = statistics.median(samples)
            report(f"added: {kind}, {home_entries} entries in home", f"{extra * 1e3:.2f} ms, {extra / base:.2f} x bare")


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
