"""The gate: judging commands, and masking secrets in output."""

from __future__ import annotations

import statistics
from functools import partial
from pathlib import Path

from harness import Project, Reply, median, project, report

EVERYDAY = "cd src && git log --oneline -n 20 | grep -E '(fix|add)' | sed 's/^/> /' | head -5"
CALLS = 50


def _per_call(work: Project, tool: str, arguments: list[dict[str, str]], *options: str) -> str:
    """The time from the model's call to its next request, which holds the result."""
    work.model.play([*(Reply(calls=[(tool, each)]) for each in arguments), Reply("Done.")])
    work.run(*options, "Go on.")
    return f"{statistics.median(work.model.gaps()) * 1e3:.2f} ms"


def run(binary: Path) -> None:
    with project(binary) as work:
        floor = median(lambda: work.run("check-command", ":"), 21)
        report("check-command, an empty command", floor)
        for count in (20, 200):
            taken = median(partial(work.run, "check-command", "\n".join([EVERYDAY] * count)), 9)
            each = (taken.cpu - floor.cpu) / count * 1e6
            report(f"check-command, {count} lines of five commands", f"{taken}; {each:.0f} µs a line")

        refused = [{"command": f"{EVERYDAY} > out{number}"} for number in range(CALLS)]
        report("a command that Plan mode refuses", _per_call(work, "bash", refused, "--plan-mode"))

        for number in range(CALLS):
            work.write(f"notes/{number}.txt", "A line of text.\n" * 100)
        reads = [{"path": f"notes/{number}.txt"} for number in range(CALLS)]
        for secrets in (0, 20, 200):
            work.write(".env", "".join(f"TOKEN_{number}=made-up-value-{number}\n" for number in range(secrets)))
            report(f"read_file, masked against {secrets} secrets", _per_call(work, "read_file", reads))
