"""A plan under review, changed by the user or at the user's word; and a long list of its revisions."""

from __future__ import annotations

import re

import plans
from checks import expect, expect_in
from interfaces import User
from matrix import Bench, workload


@workload(50, "tasks")
def amendments(bench: Bench) -> None:
    work, tasks, text = bench.work, bench.size, plans.text(bench.size)
    work.variables = {"EDITOR": "sed -i 's/Add the reader/Write the reader/'"}
    empty = work.remember_database()
    saved = plans.propose(work, text)
    proposed = work.remember_database()

    def amend(user: User, action: str, **more: str) -> None:
        user.needs(action)
        proposed()
        user.do(action, **saved.names, **more)

    @bench.feature("A plan edited in `$EDITOR`")
    def _(user: User) -> None:
        amend(user, "edit")
        expect_in("Write the reader", plans.expect_saved(work, tasks, 2)["tasks"][-1]["title"])

    @bench.feature("A check changed, a task moved and a task removed")
    def _(user: User) -> None:
        amend(user, "rearrange", text=str(tasks))
        expect(plans.expect_saved(work, tasks - 1, 4)["tasks"][2]["check"] == "true", "the third task is another")

    @bench.feature("A plan revised after two comments")
    def _(user: User) -> None:
        work.model.play([plans.rewording()])
        amend(user, "comment", text="Shorter.")
        expect_in("format2): Shorter.", work.model.heard())
        plans.expect_saved(work, tasks, 2)

    longer = plans.reply(plans.text(tasks + 1))

    @bench.feature("A task broken down")
    def _(user: User) -> None:
        work.model.play([longer])
        amend(user, "split")
        plans.expect_saved(work, tasks + 1, 2)

    @bench.feature("A plan cancelled")
    def _(user: User) -> None:
        amend(user, "cancel")
        expect(saved.document()["status"] == "Cancelled", "it is not cancelled")

    proposed()
    work.write("plan.json", work.run("plan", "show", saved.plan, "--json"))

    @bench.feature("A plan imported from JSON")
    def _(user: User) -> None:
        empty()
        user.do("import", text="plan.json")
        plans.expect_saved(work, tasks, 1)

    replies = [plans.reply(text.replace("Depends on: none", f"Depends on: {tasks}")), plans.reply(text)]

    @bench.feature("A plan with a cycle, mended after lint")
    def _(user: User) -> None:
        empty()
        work.model.play(replies)
        user.do("propose")
        expect(len(work.model.requests) == 2, "the model was not asked to mend it")
        expect(not plans.latest(work).document()["tasks"][0]["dependencies"], "the cycle is still there")


@workload(10, "revisions")
def many_revisions(bench: Bench) -> None:
    work, saved = bench.work, plans.propose(bench.work, plans.text(10))
    for number in range(1, bench.size):
        work.model.play([plans.reply(plans.text(10, f"Add{number}"))])
        work.run("plan", "revise", saved.plan, "--message", "Reword it.")

    @bench.feature("Revisions listed")
    def _(user: User) -> None:
        expect(
            re.search(rf'(?m)(^ *|evision"?:? ?){bench.size}\b', user.do("list revisions", **saved.names)),
            "one is missing",
        )
