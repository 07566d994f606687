"""What a shell call costs beyond bash itself, in each sandbox."""

from __future__ import annotations

import os
import time
from statistics import median

from checks import expect_in
from harness import Project
from loopback import Json
from matrix import Bench, workload
from process import Cost
from scripted import one_by_one

CALLS, ROUNDS = 100, 3
KINDS = {
    "no sandbox": ("yolo", "true"),
    "the read-only sandbox": ("build", "true"),
    # The classifier cannot see through a variable.
    "the workspace sandbox and snapshots": ("build", "$nothing"),
}


def _bare(work: Project) -> Cost:
    walls, cpu, environment = [], 0.0, work.environment
    for _ in range(CALLS):
        began = time.monotonic()
        usage = os.wait4(os.posix_spawn("/bin/bash", ["bash", "-c", "true"], environment), 0)[2]
        walls.append(time.monotonic() - began)
        cpu += usage.ru_utime + usage.ru_stime
    return Cost(median(walls) * 1e3, cpu * 1e3 / CALLS)


def _call(work: Project, level: str, tool: str, arguments: Json, result: str) -> Cost:
    """The usual time from a reply with this call to the next request, and the call's share of the run's CPU time."""
    work.model.play(one_by_one([(tool, {**arguments, "intent": f"call {number}"}) for number in range(CALLS)]))
    whole, _ = work.measure([*work.command, "--permissions", level, "Go on."])
    expect_in(result, *work.model.results())
    return Cost(work.model.usual_gap(), whole.cpu / CALLS)


def _middle(costs: list[Cost]) -> str:
    return f"{median(cost.wall for cost in costs):.2f} ms, {median(cost.cpu for cost in costs):.2f} ms CPU"


@workload(100, "entries in `~`")
def bare_bash(bench: Bench) -> None:
    work = bench.work
    # Hiding a credential folder takes a rule for each entry beside it.
    for name in [".ssh", *(f"folder{number}" for number in range(bench.size))]:
        (work.root.parent / "user" / name).mkdir()
    work.time("git", "init", "-q")
    bare: list[Cost] = []
    added: dict[str, list[Cost]] = {kind: [] for kind in KINDS}
    for _ in range(ROUNDS):
        bare.append(bash := _bare(work))
        # A call that starts no process pays for the request and the database, and for nothing else.
        turn = _call(work, "build", "job", {"id": 1}, "no job 1")
        for kind, (level, command) in KINDS.items():
            whole = _call(work, level, "bash", {"command": command}, "exit 0")
            added[kind].append(Cost(whole.wall - turn.wall - bash.wall, whole.cpu - turn.cpu - bash.cpu))
    bench.figure("A bare `bash -c true`", _middle(bare))
    for kind, costs in added.items():
        bench.figure(f"What a call adds to that, with {kind}", _middle(costs))
