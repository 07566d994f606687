"""Gives a model small jobs with hidden tests, through the plan workflow and through plain chat.

    python3 -B tests/eval/evaluate.py target/release/planwright -- --provider anthropic --model MODEL

What follows `--` goes to planwright. Commands run under `build`, in a temporary folder. Each job has an empty home, so
that none learns from another; keys come from the environment.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MANIFEST = '[package]\nname = "job"\nversion = "0.1.0"\nedition = "2021"\n'
GIVE_UP = "FAILED"


@dataclass
class Job:
    name: str
    request: str
    test: str
    files: dict[str, str]
    hidden: dict[str, str]
    solution: dict[str, str]


@dataclass
class Attempt:
    """One job done one way."""

    command: list[str]
    root: Path
    deadline: float
    events: list[dict[str, Any]] = field(default_factory=list)

    def run(self, *arguments: str) -> bool:
        """Says whether planwright exited with 0 in time."""
        with subprocess.Popen(
            [*self.command, "--json", *arguments],
            cwd=self.root, env=os.environ | {"PLANWRIGHT_HOME": str(self.root.parent / "home")},
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
        ) as process:  # fmt: skip
            try:
                output, _ = process.communicate(timeout=max(self.deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                process.terminate()
                output, _ = process.communicate()
        self.events += map(json.loads, output.splitlines())
        return process.returncode == 0

    def of_type(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event["type"] == kind]

    def with_plan(self, request: str) -> bool:
        """Says whether it was reported as done: the plan ran to `Completed`."""
        planned = self.run("--plan-mode", request)
        views = [event["view"] for event in self.of_type("plan") if event["view"]]
        return planned and bool(views) and self.run("plan", "run", views[-1]["plan"]["id"])

    def with_chat(self, request: str) -> bool:
        """Says whether it was reported as done: the turn ended, and the model did not give up."""
        ended = self.run("--permissions", "build", f"{request}\nIf you cannot, say {GIVE_UP}.")
        return ended and GIVE_UP not in self.of_type("finished")[-1]["answer"]


def write(root: Path, files: dict[str, str]) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)


@contextmanager
def workspace(job: Job, scratch: Path, settings: str = "") -> Iterator[Path]:
    """Every job has the same path, which is in the system prompt: the prompt cache then hits, as in one project."""
    root = scratch / "job"
    write(scratch / "home", {"config.toml": settings})
    write(root, job.files | ({"Cargo.toml": MANIFEST} if job.test.startswith("cargo") else {}))
    try:
        yield root
    finally:
        shutil.rmtree(root)
        shutil.rmtree(scratch / "home")


def is_solved(job: Job, root: Path) -> bool:
    """Runs the model's code with no sandbox, and with no key in its environment."""
    write(root, job.hidden)
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME") if name in os.environ}
    environment = kept | {"PYTHONDONTWRITEBYTECODE": "1"}
    try:
        ran = subprocess.run(job.test.split(), cwd=root, env=environment, capture_output=True, timeout=120, check=False)
    except subprocess.TimeoutExpired:
        return False
    return ran.returncode == 0


def verify(job: Job, scratch: Path) -> None:
    """A job's hidden test must fail as it is given, and pass with its solution."""
    for files, expected in (({}, False), (job.solution, True)):
        with workspace(job, scratch) as root:
            write(root, files)
            if is_solved(job, root) != expected:
                sys.exit(f"the job {job.name} is broken, or `{job.test}` cannot run here")


WAYS = {"plan": Attempt.with_plan, "chat": Attempt.with_chat}


def evaluate(way: str, jobs: list[Job], scratch: Path, arguments: argparse.Namespace) -> str:
    """Does every job one way, and gives the row of figures."""
    solved = wrong = tokens = 0
    seconds = 0.0
    for job in jobs:
        with workspace(job, scratch, "\n".join(arguments.set)) as root:
            started = time.monotonic()
            attempt = Attempt([str(arguments.binary.resolve()), *arguments.options], root, started + arguments.seconds)
            reported = WAYS[way](attempt, job.request)
            took, passes = time.monotonic() - started, is_solved(job, root)
        print(f"{way} {job.name}: solved {passes}, reported as done {reported}, {took:.0f} s", file=sys.stderr)
        if arguments.events:
            write(arguments.events, {f"{way}-{job.name}.jsonl": "".join(f"{json.dumps(e)}\n" for e in attempt.events)})
        solved, wrong, seconds = solved + passes, wrong + (reported and not passes), seconds + took
        tokens += sum(reply["usage"]["input"] + reply["usage"]["output"] for reply in attempt.of_type("reply_finished"))
    return f"| {way} | {solved} of {len(jobs)} | {wrong} | {tokens:,} | {seconds:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("options", nargs="*", help="planwright's options")
    parser.add_argument("--only", default="", help="the jobs whose name holds this")
    parser.add_argument("--way", choices=WAYS, help="by default both")
    parser.add_argument("--set", action="append", default=[], metavar="LINE", help="a line of config.toml")
    parser.add_argument("--seconds", type=float, default=600, help="the time limit of one job")
    parser.add_argument("--events", type=Path, metavar="FOLDER", help="keep each attempt's events there")
    arguments = parser.parse_intermixed_args()
    listed = tomllib.loads(Path(__file__).with_name("jobs.toml").read_text())["job"]
    jobs = [Job(**job) for job in listed if arguments.only in job["name"]]
    with tempfile.TemporaryDirectory() as scratch:
        for job in jobs:
            verify(job, Path(scratch))
        print("| Way | Solved | Wrongly reported as done | Tokens | Seconds |\n|---|--:|--:|--:|--:|")
        for way in [arguments.way] if arguments.way else WAYS:
            print(evaluate(way, jobs, Path(scratch), arguments), flush=True)


if __name__ == "__main__":
    main()
