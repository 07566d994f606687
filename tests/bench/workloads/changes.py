"""What follows a run or a turn: its diff and report, undo and redo, applying a rehearsal, and commit."""

from __future__ import annotations

import plans
import samples
from checks import expect, expect_in
from harness import Project
from interfaces import User
from matrix import Bench, workload
from scripted import Reply

FILES_A_TASK = 10
GIT = ["git", "-c", "gc.auto=0"]


def _changed(work: Project) -> int:
    return len(work.output(*GIT, "status", "--porcelain", "--untracked-files=no").splitlines())


def _repository(work: Project, files: int) -> plans.Saved:
    """Commits the files, and proposes a plan whose tasks change all of them."""
    tasks = max(files // FILES_A_TASK, 2)
    for number in range(tasks * FILES_A_TASK):
        work.write(f"more/m{number // FILES_A_TASK + 1}/f{number}.py", samples.lines(100, number))
    (work.root.parent / "user/.gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"], ["tag", "start"]):
        work.output(*GIT, *arguments)
    saved = plans.propose(work, plans.text(tasks))
    plans.carry_out(work, tasks, lambda task: [*plans.write_part(task), *plans.append_to(f"more/m{task}")])
    return saved


@workload(50, "files")
def finish(bench: Bench) -> None:
    work, saved = bench.work, _repository(bench.work, bench.size)
    work.run("plan", "run", saved.plan, "--rehearse")
    rehearsed = work.remember_database()

    def prepare(command: str) -> None:
        work.run("plan", command, saved.plan)

    def change(user: User, action: str, leaves: int) -> None:
        user.do(action, **saved.names)
        expect(_changed(work) == leaves, f"{_changed(work)} files differ from the commit, and not {leaves}")

    @bench.feature("A rehearsal dropped")
    def _(user: User) -> None:
        user.do("drop", **saved.names)
        expect("f0.py" not in work.run("plan", "diff", saved.plan), "it still waits")
        rehearsed()

    prepare("apply")
    files = _changed(work)
    bench.feature("A run's diff, ten files a task")(lambda user: expect_in("f0.py", user.do("diff", **saved.names)))
    bench.feature("A run's report")(lambda user: expect_in("format1", user.do("report", **saved.names)))

    def undo(user: User, action: str, leaves: int) -> None:
        change(user, action, leaves)
        prepare("redo")

    bench.feature("A run undone")(lambda user: undo(user, "undo", 0))
    bench.feature("One task undone")(lambda user: undo(user, "undo task", files - FILES_A_TASK))

    @bench.feature("A run redone")
    def _(user: User) -> None:
        prepare("undo")
        change(user, "redo", files)

    @bench.feature("One task redone")
    def _(user: User) -> None:
        work.run("plan", "undo", saved.plan, "--task", "1")
        change(user, "redo task", files)

    @bench.feature("A rehearsal applied")
    def _(user: User) -> None:
        user.needs("apply")
        prepare("undo")
        rehearsed()
        change(user, "apply", files)

    def commit(user: User, action: str, commits: int) -> None:
        change(user, action, 0)
        expect(int(work.output(*GIT, "rev-list", "--count", "start..")) == commits, f"there are not {commits} commits")
        work.output(*GIT, "reset", "-q", "start")

    bench.feature("A run committed")(lambda user: commit(user, "commit", 1))
    bench.feature("A run committed, task by task")(lambda user: commit(user, "commit each task", files // FILES_A_TASK))


@workload(100, "files")
def undo_turn(bench: Bench) -> None:
    work, last = bench.work, samples.tree(bench.work, bench.size, length=40)[-1]

    def undo(user: User) -> tuple[str, str]:
        """Gives the session, and the last file as the turn left it."""
        user.needs("undo turn")
        before = work.read(last)
        work.model.play([Reply(calls=plans.append_to("src/*/*"))])
        session = work.new_session("--permissions", "build", "Change them.")
        expect((after := work.read(last)) != before, "the turn changed nothing")
        user.do("undo turn", session=session)
        expect(work.read(last) == before, "the change is still there")
        return session, after

    @bench.feature("A chat turn undone")
    def _(user: User) -> None:
        undo(user)

    @bench.feature("A chat turn redone")
    def _(user: User) -> None:
        session, after = undo(user)
        user.do("redo turn", session=session)
        expect(work.read(last) == after, "the change is not back")
