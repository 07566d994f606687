"""Plans of any size, and a model that carries them out."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import samples
from checks import expect
from harness import Project
from interfaces import User
from loopback import Json, Request
from scripted import Call, Reply, fresh
from turns import commands

TITLE = "Write the parts"
# What hands the model a task, and what asks it for a repair. Each gives the task's number.
TASK, REPAIR = rb"Task (\d+) of", rb"\$ test -s parts/part(\d+)"


def part(number: int) -> str:
    return f"parts/part{number}.py"


def text(tasks: int, verb: str = "Add", after: Callable[[int], Sequence[int]] = lambda number: [number // 2]) -> str:
    """Task N writes `part(N)`. By default the tasks make a binary tree."""
    parts = [f"# {TITLE}\n\nEach part builds on an earlier one.\n\n## Tasks\n"]
    for number in range(1, tasks + 1):
        needs = ", ".join(str(task) for task in after(number) if task) or "none"
        parts.append(
            f"### {number}. {verb} the reader for format{number}\nSee this: {samples.sentence(number)[:200]}\n"
            f"- Type: Create\n- Complexity: {number % 5 + 1}\n- Depends on: {needs}\n"
            f"- Files: `{part(number)}`, `more/m{number}/**`\n- Check: `test -s {part(number)}`\n"
        )
    return "\n".join(parts)


def reply(markdown: str, piece: int = 1 << 30) -> Reply:
    return Reply(f"<plan>\n{markdown}</plan>", piece=piece)


def rewording() -> Reply:
    """Changes the first task's title in place."""
    return Reply(calls=[("update_plan", {"old": "### 1. Add", "new": "### 1. Write"})])


@dataclass
class Saved:
    """A plan, and the session that it was made in."""

    work: Project
    plan: str
    session: str

    @property
    def names(self) -> dict[str, str]:
        return {"plan": self.plan, "session": self.session}

    def document(self) -> Json:
        return dict(json.loads(self.work.run("plan", "show", self.plan, "--json")))

    def statuses(self) -> list[object]:
        return [task["status"] for task in self.document()["tasks"]]

    def expect_completed(self) -> None:
        tasks = self.document()["tasks"]
        expect(all(task["evidence"] == "proved" for task in tasks), f"not every task is proved: {tasks[-1]}")


def propose(work: Project, markdown: str) -> Saved:
    work.model.play([reply(markdown)])
    work.run("--plan-mode", "Plan it.")
    return latest(work)


def latest(work: Project) -> Saved:
    document = json.loads(work.run("plan", "list", "--json"))[0]
    return Saved(work, document["id"], document["session_id"])


def expect_saved(work: Project, tasks: int, revision: int) -> Json:
    """Gives the latest plan, which must wait for approval."""
    document = latest(work).document()
    found = (len(document["tasks"]), document["revision"], document["status"])
    expect(found == (tasks, revision, "PendingApproval"), f"the plan's tasks, revision and status are {found}")
    return document


def write_part(number: int) -> list[Call]:
    return [("write_file", {"path": part(number), "content": f"# {next(fresh)}\n{samples.lines(20, number)}"})]


def carry_out(
    work: Project, tasks: int, calls: Callable[[int], list[Call]] = write_part, cue: bytes = TASK, delay: float = 0.0
) -> None:
    """Has the model make a task's calls when the last message holds the cue, and else say that it is done."""
    replies = {number: Reply(calls=calls(number), delay=delay) for number in range(1, tasks + 1)}
    done = Reply("Done.", delay=delay)

    def script(request: Request) -> Reply:
        task = re.search(cue, request.raw[request.raw.rfind(b'"role"') :])
        return replies[int(task[1])] if task else done

    work.model.follow(script)


def remove_parts(work: Project) -> None:
    for file in work.root.glob("parts/*"):
        file.unlink()


def run(
    user: User, action: str, tasks: int, calls: Callable[[int], list[Call]] = write_part, cue: bytes = TASK, **more: str
) -> Saved:
    """Has the user run a new plan."""
    user.needs(action)
    remove_parts(user.work)
    saved = propose(user.work, text(tasks))
    carry_out(user.work, tasks, calls, cue)
    user.do(action, **saved.names, **more)
    return saved


def append_to(folder: str) -> list[Call]:
    return commands(f"for file in {folder}/*.py; do echo '# Change {next(fresh)}' >> $file; done")
