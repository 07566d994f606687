"""Other ways to run a plan, and the ways on from a run that has stopped."""

from __future__ import annotations

import signal

import plans
from checks import expect, expect_in
from harness import WAITING
from interfaces import User
from interfaces.command_line import Plain
from matrix import Bench, workload
from scripted import Call
from turns import commands

KILLED = 128 + signal.SIGKILL


@workload(2, "tasks")
def steps(bench: Bench) -> None:
    """Few, since the screen takes each answer only after a pause."""

    @bench.feature("A run with a question before each next task")
    def _(user: User) -> None:
        plans.run(user, "run by steps", bench.size, document="y\n" * bench.size).expect_completed()


@workload(5, "tasks")
def fresh_context(bench: Bench) -> None:
    @bench.feature("A run in a fresh context, with instructions")
    def _(user: User) -> None:
        plans.run(user, "run afresh", bench.size, text="Use tabs.").expect_completed()
        expect_in("Use tabs.", heard := bench.work.model.heard())
        expect("Plan it." not in heard, "the planning is still in the context")


@workload(3, "tasks")
def stops(bench: Bench) -> None:
    work, tasks = bench.work, bench.size

    def blocked(_: int) -> list[Call]:
        return [("report_blocked", {"reason": "There is no such format."})]

    @bench.feature("A run whose first task is blocked")
    def _(user: User) -> None:
        statuses = plans.run(user, "run into a block", tasks, blocked).statuses()
        expect_in("Blocked", *map(str, statuses))

    saved = plans.run(Plain(work), "run into a block", tasks, blocked)
    stopped = work.remember_database()

    @bench.feature("A blocked task made pending again")
    def _(user: User) -> None:
        stopped()
        user.do("retry", **saved.names)
        expect(saved.statuses()[0] == "Pending", "it is still blocked")

    other = plans.reply(plans.text(tasks, "Write"))

    @bench.feature("A stopped run, planned anew")
    def _(user: User) -> None:
        stopped()
        work.model.play([other])
        user.do("replan", **saved.names)
        expect_in("There is no such format.", work.model.heard())
        plans.expect_saved(work, tasks, 2)

    def finish(user: User, saved: plans.Saved) -> None:
        plans.carry_out(work, tasks)
        user.do("continue", **saved.names)
        saved.expect_completed()
        plans.remove_parts(work)

    @bench.feature("A stopped run, continued")
    def _(user: User) -> None:
        stopped()
        finish(user, saved)

    @bench.feature("A run taken up after a crash in its first task")
    def _(user: User) -> None:
        saved = plans.propose(work, plans.text(tasks))
        plans.carry_out(work, tasks, lambda _: commands(WAITING))
        work.stop(signal.SIGKILL, "plan", "run", saved.plan, status=KILLED)
        finish(user, saved)
