"""Plans: streaming, revising, importing, showing and exporting long ones, and refusing what is past a limit."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path

from harness import Reply, Run, median, project, report


def plan(tasks: int, verb: str = "Add") -> str:
    """A plan in our form, whose tasks make a binary tree."""
    parts = [f"# Build {tasks} parts\n\nEach part builds on an earlier one.\n\n## Tasks\n"]
    for number in range(1, tasks + 1):
        parts.append(
            f"### {number}. {verb} the reader for format{number}\n"
            "Parse the header first, and report a damaged file with its offset.\n"
            f"- Type: Create\n- Complexity: {number % 5 + 1}\n- Depends on: {number // 2 or 'none'}\n"
            f"- Files: `src/format{number}.py`, `tests/test_format{number}.py`\n"
            f"- Check: `python3 -m unittest tests.test_format{number}`\n"
        )
    return "\n".join(parts)


def streamed(binary: Path, tasks: int, revised: bool) -> Run:
    """The turn in which the plan arrives, or arrives again with every title reworded, four characters at a time."""
    with project(binary) as work:
        work.model.play([Reply(f"<plan>\n{plan(tasks, verb)}</plan>", piece=4) for verb in ("Add", "Write")])
        run = work.run("--plan-mode", "plan it")
        if revised:
            run = work.run("--continue", "--plan-mode", "reword it")
        saved = json.loads(work.run("plan", "show", run.stdout.split()[-1], "--json").stdout)
        assert (len(saved["tasks"]), saved["revision"]) == (tasks, 1 + revised)
        return run


def run(binary: Path) -> None:
    for revised, name in ((False, "stream"), (True, "stream a revision of")):
        runs = {tasks: median(partial(streamed, binary, tasks, revised), 3) for tasks in (20, 200, 2000)}
        for tasks, measured in runs.items():
            growth = f" ({measured.cpu / runs[tasks // 10].cpu:.1f} times the CPU)" if tasks // 10 in runs else ""
            report(f"{name} a plan of {tasks} tasks", f"{measured}{growth}")

    for tasks in (50, 500, 2000, 5000):
        with project(binary) as work:
            work.write("plan.md", plan(tasks))
            plan_id = work.import_plan(plan(tasks))
            for command in (("import", "plan.md"), ("show", plan_id), ("show", plan_id, "--json"), ("export", plan_id)):
                label = " ".join(word for word in command if word not in (plan_id, "plan.md"))
                report(f"plan {label}, {tasks} tasks", median(partial(work.run, "plan", *command), 3))

    with project(binary) as work:
        for name, text in (("a 100 MB file", "x" * 100_000_000), ("20,000 tasks", plan(20_000))):
            work.write("plan.md", text)
            report(f"refuse {name}", median(partial(work.run, "plan", "import", "plan.md", expect=1), 3))
