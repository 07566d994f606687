"""Running a plan, and what follows: its diff and report, undo and redo, rehearsal and commit."""

from __future__ import annotations

import plans
import samples
from harness import Project
from interfaces import User
from matrix import Bench, workload
from process import expect, expect_in
from scripted import Call, Reply, fresh
from turns import commands

FILES_A_TASK = 10
GIT = ["git", "-c", "gc.auto=0"]


@workload(50, "tasks")
def run(bench: Bench) -> None:
    bench.feature("A plan run: a file and a check a task")(
        lambda user: plans.run(user, "run", bench.size).expect_completed()
    )


@workload(5, "tasks")
def repairs(bench: Bench) -> None:
    events = ("plan_ready", "plan_approved", "task_finished", "run_finished")
    bench.work.configure("".join(f'[[hooks]]\non = "{event}"\ncommand = "cat >/dev/null"\n' for event in events))

    @bench.feature("A run with a repair and a hook for each task")
    def _(user: User) -> None:
        plans.run(user, "run", bench.size, cue=plans.REPAIR).expect_completed()


@workload(200, "files")
def staleness(bench: Bench) -> None:
    work, watched = bench.work, [f"more/m1/f{number}.py" for number in range(bench.size)]
    for number, path in enumerate(watched):
        work.write(path, samples.lines(200, number))
    bench.feature("A run whose files are watched for staleness")(
        lambda user: plans.run(user, "run", 1).expect_completed()
    )
    saved = plans.propose(work, plans.text(1))
    work.write(watched[0], "Changed.")
    expect_in(watched[0], work.run("plan", "show", saved.plan))

    @bench.feature("A stale plan, run all the same")
    def _(user: User) -> None:
        plans.remove_parts(work)
        saved = plans.propose(work, plans.text(1))
        for path in watched:
            work.write(path, f"# {next(fresh)}\n{work.read(path)}")
        plans.carry_out(work, 1)
        user.do("run though stale", **saved.names)
        saved.expect_completed()


@workload(8, "tasks")
def in_copies(bench: Bench) -> None:
    work = bench.work
    samples.tree(work, 200)

    @bench.feature("A plan rehearsed")
    def _(user: User) -> None:
        saved = plans.run(user, "rehearse", bench.size)
        expect(not any(work.root.glob("parts/*")), "it ran in the workspace")
        expect_in(plans.part(bench.size), work.run("plan", "diff", saved.plan))

    work.configure("jobs = 4\n")
    bench.feature("A plan run with four jobs")(lambda user: plans.run(user, "run", bench.size).expect_completed())


def _append(folder: str) -> list[Call]:
    return commands(f"for file in {folder}/*.py; do echo '# Change {next(fresh)}' >> $file; done")


@workload(100, "files")
def drift(bench: Bench) -> None:
    paths = samples.tree(bench.work, bench.size, length=40)

    def drifting(task: int) -> list[Call]:
        return [*plans.write_part(task), *_append("src/*/*")]

    @bench.feature("Drift found and allowed")
    def _(user: User) -> None:
        saved = plans.run(user, "run past drift", 1, drifting)
        saved.expect_completed()
        expect_in(paths[0], bench.work.run("plan", "report", saved.plan))

    @bench.feature("Drift found and reverted")
    def _(user: User) -> None:
        before = bench.work.read(paths[-1])
        plans.run(user, "run and revert drift", 1, drifting).expect_completed()
        expect_in(paths[0], bench.work.model.heard())
        expect(bench.work.read(paths[-1]) == before, "the change is still there")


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
    plans.carry_out(work, tasks, lambda task: [*plans.write_part(task), *_append(f"more/m{task}")])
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
        work.model.play([Reply(calls=_append("src/*/*"))])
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
