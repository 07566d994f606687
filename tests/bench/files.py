"""Snapshots against git, copies, search against ripgrep and fd, and edits of large files.

Search uses the tree that BENCH_TREE names, by default the sources that cargo has downloaded.
"""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Json, Project, Reply, Request, project, report

ROUNDS = 9


def call_times(work: Project, calls: Sequence[tuple[str, Json]], *options: str) -> list[float]:
    """The seconds that each call takes in one turn, from the model's reply to its next request."""
    work.model.play([*(Reply(calls=[call]) for call in calls), Reply("Done.")])
    work.run(*options, "--permissions", "build", "go")
    return work.model.gaps()


def last_result(work: Project) -> str:
    return str(work.model.requests[-1].messages[-1]["content"])


def writing_command(work: Project) -> float:
    """A sandboxed command that changes one file, with the snapshots on both sides of it."""
    calls = [("bash", {"command": f"echo {number} >> src/p0/m0/f0.py"}) for number in range(ROUNDS + 1)]
    return statistics.median(call_times(work, calls)[1:])


def shadow_git(work: Project) -> float:
    git = ["git", "--git-dir", str(work.root.parent / "shadow"), "--work-tree", "."]

    def snapshot() -> float:
        with (work.root / "src/p0/m0/f0.py").open("a") as file:
            file.write("more\n")
        return work.time([*git, "add", "-A"]).wall + work.time([*git, "write-tree"]).wall

    work.time([*git, "init", "-q"])
    report("  git's first snapshot", f"{snapshot() * 1e3:.0f} ms")
    # Git reads files again for as long as they are as new as its index.
    time.sleep(1)
    snapshot()
    return statistics.median(snapshot() for _ in range(ROUNDS))


def snapshots_and_copies(binary: Path) -> None:
    with project(binary) as work:
        work.fill(10)
        tiny = writing_command(work)
        report("a sandboxed command that writes, 10 files", f"{tiny * 1e3:.1f} ms")
    for files in (5_000, 50_000):
        with project(binary) as work:
            work.fill(files)
            first = call_times(work, [("bash", {"command": "touch new"})])[0]
            report(f"the first snapshot, {files:,} files", f"{first * 1e3:.0f} ms")
            git, whole = shadow_git(work), writing_command(work)
            ours = (whole - tiny) / 2
            report("  a sandboxed command that writes", f"{whole * 1e3:.1f} ms")
            report("  a warm snapshot; git; ratio", f"{ours * 1e3:.1f} ms; {git * 1e3:.1f} ms; {ours / git:.2f}")
            work.model.play([Reply(calls=[("bash", {"command": "touch newer"})]), Reply("Done.")])
            report("  a new process that runs one such command", work.run("--permissions", "build", "go"))
            experiment = ("bash", {"command": "touch scratch", "scratch": True})
            new, *reused = call_times(work, [experiment] * 4, "--plan-mode")
            removal = time.monotonic() - work.model.requests[-1].answered
            figures = (f"{seconds * 1e3:.0f} ms" for seconds in (new, statistics.median(reused), removal))
            report("  a new copy; a reused one; its removal at exit", "; ".join(figures))
            # Where the disk is told of each freed block, one thread would take minutes over this.
            with ThreadPoolExecutor(16) as pool:
                folders = ("work/src/*/*", "shadow/objects/*", "planwright/workspaces/*/snapshots/objects/*")
                pool.map(shutil.rmtree, [path for pattern in folders for path in work.root.parent.glob(pattern)])


def memory_and_undo(binary: Path) -> None:
    for megabytes in (9, 90):
        with project(binary) as work:
            subprocess.run(["sh", "-c", f"head -c {megabytes}000000 /dev/urandom > data"], cwd=work.root, check=True)
            work.model.play([Reply(calls=[("bash", {"command": "echo more >> data"})]), Reply("Done.")])
            report(f"a command that changes a {megabytes} MB file", work.run("--permissions", "build", "go"))
    for files in (100, 1_000):
        with project(binary) as work:
            work.fill(files)
            plan = work.import_plan("# Change all\n\n## Tasks\n\n### 1. Change all\n")
            command = "for file in src/*/*/*; do echo more >> $file; done"
            work.model.play([Reply(calls=[("bash", {"command": command})]), Reply("Done.")])
            work.run("plan", "run", plan)
            report(f"undo of a task that changed {files:,} files", work.run("plan", "undo", plan))


def edits(binary: Path) -> None:
    for megabytes in (1, 10):
        with project(binary) as work:
            lines = megabytes * 25_000
            work.write(
                "large.py", "".join(f"    value_{number:07} = compute({number:012})\n" for number in range(lines))
            )
            for label, indent in (("an exact edit", ""), ("an edit that ignores indentation", "\t")):
                places = [lines // 2 + 2 * number + bool(indent) for number in range(ROUNDS)]
                olds = [f"{indent}value_{place:07} = compute({place:012})" for place in places]
                calls = [("edit_file", {"path": "large.py", "old": old, "new": f"{old} + 1"}) for old in olds]
                seconds = statistics.median(call_times(work, calls))
                assert last_result(work).startswith("Changed"), last_result(work)
                report(f"{label} of a {megabytes} MB file", f"{seconds * 1e3:.1f} ms")


def race(work: Project, tool: str, pattern: str, peer: Sequence[str], tree: str) -> None:
    """The peer runs between our calls, so that both meet the same load."""
    times: list[float] = []

    def script(_: Request) -> Reply:
        if len(times) == ROUNDS:
            return Reply("Done.")
        times.append(work.time([*peer, pattern, tree]).wall)
        return Reply(calls=[(tool, {"pattern": pattern, "path": tree})])

    work.model.requests.clear()
    work.model.script = script
    work.run("go")
    assert tree in last_result(work), last_result(work)
    ours, theirs = statistics.median(work.model.gaps()), statistics.median(times)
    label = f"{tool} {pattern}; {Path(peer[0]).name}; ratio"
    report(label, f"{ours * 1e3:.0f} ms; {theirs * 1e3:.0f} ms; {ours / theirs:.2f}")


def search(binary: Path) -> None:
    tree = Path(os.environ.get("BENCH_TREE", Path.home() / ".cargo/registry/src"))
    rg, fd = shutil.which("rg"), shutil.which("fd") or shutil.which("fdfind")
    if not (tree.is_dir() and rg and fd):
        report("search", "skipped: it needs rg, fd and a large tree in BENCH_TREE")
        return
    # These match little, so that planwright cannot gain by stopping once its output is full.
    cases = [
        ("grep", "fn poll_write_ready", [rg, "-n", "--hidden", "--no-require-git"]),
        ("grep", r"(?i)struct \w+Semaphore\w*", [rg, "-n", "--hidden", "--no-require-git"]),
        ("glob", "build.rs", [fd, "--hidden", "--type", "f", "--glob"]),
        ("glob", "*.rs", [fd, "--hidden", "--type", "f", "--glob"]),
    ]
    with project(binary) as work:
        for tool, pattern, peer in cases:
            race(work, tool, pattern, peer, str(tree))


def run(binary: Path) -> None:
    for area in (snapshots_and_copies, memory_and_undo, edits, search):
        area(binary)
