"""Turns, runs, undo, history and tasks side by side, through the command line."""

from __future__ import annotations

import json
import os
import random
import re
import statistics
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

from harness import Project, Reply, Request, median, project, report

REPLY_SECONDS = 1.5


def _plan(dependencies: Sequence[Sequence[int]]) -> str:
    tasks = (
        f"### {number}. Write part {number}\n- Depends on: {', '.join(map(str, after)) or 'none'}\n"
        f"- Files: `part{number}.txt`\n- Check: `test -s part{number}.txt`\n\n"
        for number, after in enumerate(dependencies, 1)
    )
    return "# Write the parts\n\n## Tasks\n\n" + "".join(tasks)


def _worker(delay: float = 0.0) -> Callable[[Request], Reply]:
    """Writes each task's file, then says that it is done: two replies a task."""

    def script(request: Request) -> Reply:
        latest = request.raw[request.raw.rfind(b'"role"') :]
        if task := re.search(rb"Task (\d+) of", latest):
            return Reply(calls=[("write_file", {"path": f"part{int(task[1])}.txt", "content": "x\n"})], delay=delay)
        return Reply("Done.", delay=delay)

    return script


def _repeated_share(requests: Sequence[Request]) -> float:
    """How much of the requests' prompts, tools first, repeats the start of the one before."""

    def prompt(request: Request) -> str:
        body = json.loads(request.raw)
        return json.dumps([body["tools"], body["messages"]])

    prompts = [prompt(request) for request in requests]
    return sum(len(os.path.commonprefix(pair)) for pair in pairwise(prompts)) / sum(map(len, prompts[1:]))


def _one_shots(here: Project) -> None:
    here.model.script = lambda _: Reply("Done.")
    for name, flags in (("one-shot", []), ("--json", ["--json"]), ("--plan-mode", ["--plan-mode"])):
        figure = median(lambda: here.run(*flags, "hello"), 11)  # noqa: B023
        report(f"{name}, a short answer", f"{figure}; request {len(here.model.requests[-1].raw)} bytes")
    for words in (20_000, 200_000):
        here.model.script = lambda _: Reply("word " * words, piece=10)  # noqa: B023
        report(f"one-shot, {words:,} words streamed", median(lambda: here.run("hello"), 3))
        report(f"--json, {words:,} words streamed", median(lambda: here.run("--json", "hello"), 3))


def _long_session(here: Project, turns: int) -> None:
    here.model.play([*(Reply(f"Turn {n}.", [("bash", {"command": f"echo {n}"})]) for n in range(turns)), Reply("Done.")])
    script = here.model.script

    def forgetful(request: Request) -> Reply:
        request.raw = b""
        return script(request)

    here.model.script = forgetful
    here.run("--permissions", "yolo", "count")
    gaps = here.model.gaps()
    first, last = (statistics.median(part) * 1e3 for part in (gaps[:50], gaps[-50:]))
    report(f"a tool call early and late in {turns:,} turns", f"{first:.1f} ms, {last:.1f} ms")
    here.model.script = lambda _: Reply("Done.")
    report(f"--continue after {turns:,} turns", median(lambda: here.run("--continue", "more"), 3))


def _run_and_undo(here: Project, tasks: int) -> None:
    plan = here.import_plan(_plan([[number] if number else [] for number in range(tasks)]))
    here.model.script = _worker()
    report(f"plan run, {tasks} tasks", here.run("plan", "run", plan))
    if tasks <= 50:
        report("  share of each request that repeats the one before", f"{_repeated_share(here.model.requests):.1%}")
    for command in ("diff", "report", "undo", "redo"):
        report(f"plan {command}, {tasks} tasks", here.run("plan", command, plan))
    report(f"plan undo --task, {tasks} tasks", here.run("plan", "undo", plan, "--task", str(tasks // 2)))


def _history(here: Project) -> None:
    made = 0
    for plans in (1_000, 10_000):
        for number in range(made, plans):
            here.import_plan(_plan([[], [1], [2]]).replace("the parts", f"topic{number}"))
        made = plans
        report(f"plan list, {plans:,} plans", median(lambda: here.run("plan", "list"), 3))
        report(f"plan list --search, {plans:,} plans", median(lambda: here.run("plan", "list", "--search", "topic77"), 3))
        report(f"--plan-mode, {plans:,} plans", median(lambda: here.run("--plan-mode", "topic77"), 3))


def _timed_run(binary: Path, dependencies: Sequence[Sequence[int]], jobs: int) -> float:
    with project(binary) as here:
        here.fill(200)
        here.model.script = _worker(REPLY_SECONDS)
        wall = here.run("plan", "run", here.import_plan(_plan(dependencies)), "--jobs", str(jobs)).wall
        if len(list(here.root.glob("part*.txt"))) != len(dependencies):
            raise RuntimeError("a task's file is missing")
        return wall


def _side_by_side(binary: Path) -> None:
    serial, parallel = (_timed_run(binary, [[]] * 4, jobs) for jobs in (1, 4))
    report("four independent tasks, --jobs 1 and 4", f"{serial:.1f} s, {parallel:.1f} s: {serial / parallel:.2f} times")
    pick = random.Random(1)
    graph = [pick.sample(range(1, number), min(number - 1, pick.randrange(3))) for number in range(1, 21)]
    depth: list[int] = []
    for after in graph:
        depth.append(1 + max((depth[task - 1] for task in after), default=0))
    path, wall = max(depth) * 2 * REPLY_SECONDS, _timed_run(binary, graph, 20)
    report("a 20-task graph against its critical path", f"{wall:.1f} s, {path:.1f} s: {wall / path:.2f} times")


def run(binary: Path) -> None:
    with project(binary) as here:
        _one_shots(here)
    for tasks in (50, 500):
        with project(binary) as here:
            _run_and_undo(here, tasks)
    for turns in (500, 5_000):
        with project(binary) as here:
            _long_session(here, turns)
    _side_by_side(binary)
    with project(binary) as here:
        _history(here)
