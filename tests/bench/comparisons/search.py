"""`grep` against ripgrep and `glob` against fd, on the tree that BENCH_TREE names: by default cargo's downloads."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from checks import expect_in
from loopback import Request
from matrix import Bench, workload
from scripted import Reply

ROUNDS = 7


def _race(bench: Bench, tool: str, pattern: str, peer: Sequence[str], tree: str) -> None:
    """The peer runs between our calls, so that both meet the same load."""
    work = bench.work
    times: list[float] = []

    def script(_: Request) -> Reply:
        if len(times) == ROUNDS:
            return Reply("Done.")
        times.append(work.time(*peer, pattern, tree))
        return Reply(calls=[(tool, {"pattern": pattern, "path": tree})])

    work.model.follow(script)
    work.run("Search.")
    expect_in(tree, work.model.results()[0])
    bench.against(f"`{tool}` for `{pattern}`, against `{Path(peer[0]).name}`", work.model.usual_gap(), median(times))


@workload()
def ripgrep_and_fd(bench: Bench) -> None:
    tree = Path(os.environ.get("BENCH_TREE", Path.home() / ".cargo/registry/src"))
    rg, fd = shutil.which("rg"), shutil.which("fd") or shutil.which("fdfind")
    if not (tree.is_dir() and rg and fd):
        bench.figure("`grep` and `glob`", "skipped: it needs rg, fd and a large tree of Rust in BENCH_TREE")
        return
    # The first three match little, so that planwright cannot gain by stopping once its output is full.
    for pattern in ("fn poll_write_ready", r"(?i)struct \w+Semaphore\w*"):
        _race(bench, "grep", pattern, [rg, "-n", "--hidden", "--no-require-git"], str(tree))
    for pattern in ("build.rs", "*.rs"):
        _race(bench, "glob", pattern, [fd, "--hidden", "--type", "f", "--glob"], str(tree))
