"""Snapshots against a shadow git repository, and copies against `cp -a`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from statistics import median

import samples
from checks import expect_in
from harness import Project
from matrix import Bench, workload
from scripted import Call, fresh, one_by_one
from turns import commands

ROUNDS = 7


def _call_times(work: Project, calls: Sequence[Call]) -> list[float]:
    work.model.play(one_by_one(calls))
    work.run("--permissions", "build", "Go on.")
    expect_in("ran", *work.model.results())
    return work.model.gaps()


def _writes(work: Project) -> list[float]:
    return _call_times(work, commands(*(f"echo {next(fresh)} >> changing && echo ran" for _ in range(ROUNDS + 1))))


def _shadow_git(work: Project) -> tuple[float, float]:
    """The first snapshot, and a warm one."""
    git = ["git", "--git-dir", str(work.root.parent / "shadow"), "--work-tree", "."]

    def snapshot() -> float:
        work.write("changing", str(next(fresh)))
        return work.time(*git, "add", "-A") + work.time(*git, "write-tree")

    work.time(*git, "init", "-q")
    first = snapshot()
    # Git reads files again for as long as they are as new as its index.
    time.sleep(1)
    snapshot()
    return first, median(snapshot() for _ in range(ROUNDS))


@workload(5000, "files")
def git_and_cp(bench: Bench) -> None:
    work = bench.work
    in_no_tree = median(_writes(work)[1:])
    samples.tree(work, bench.size)
    first, *warm = _writes(work)
    first_git, warm_git = _shadow_git(work)
    bench.figure("A sandboxed command that writes, with its two snapshots", f"{median(warm):.1f} ms")
    bench.against("The first snapshot, against `git add -A && git write-tree`", first, first_git)
    bench.against("A warm snapshot, against the same", (median(warm) - in_no_tree) / 2, warm_git)

    # The floor comes first: ext4 is slow to make files just after many were deleted.
    floor = work.time("cp", "-a", ".", "../copy")
    new, *reused = _call_times(
        work, [("bash", {"command": f"echo ran > {n}; cat {n}", "scratch": True}) for n in "abc"]
    )
    removal = (time.monotonic() - work.model.requests[-1].answered) * 1e3
    bench.against("A new copy, against `cp -a`", new, floor)
    bench.against("A reused copy, against the same", median(reused), floor)
    bench.figure("A copy's removal at exit", f"{removal:,.0f} ms")
