"""Running a plan: with repairs, when stale, in copies and with drift."""

from __future__ import annotations

import plans
import samples
from checks import expect, expect_in
from interfaces import User
from matrix import Bench, workload
from scripted import Call, fresh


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


@workload(100, "files")
def drift(bench: Bench) -> None:
    paths = samples.tree(bench.work, bench.size, length=40)

    def drifting(task: int) -> list[Call]:
        return [*plans.write_part(task), *plans.append_to("src/*/*")]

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
