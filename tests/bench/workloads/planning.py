"""Plans before they run: proposed, revised, imported, shown and exported; and a long history of them."""

from __future__ import annotations

import plans
import terminal
from checks import expect, expect_in
from harness import Project
from interfaces import User
from interfaces.screen import OPEN, pasted
from matrix import Bench, workload
from scripted import Reply

PIECE = 4


@workload(50, "tasks")
def review(bench: Bench) -> None:
    work, tasks = bench.work, bench.size
    first, reworded = plans.text(tasks), plans.text(tasks, "Write")
    streamed, streamed_again = plans.reply(first, PIECE), plans.reply(reworded, PIECE)
    empty = work.remember_database()

    @bench.feature("A plan streamed, linted and stored")
    def _(user: User) -> None:
        empty()
        work.model.play([streamed])
        user.do("propose")
        plans.expect_saved(work, tasks, 1)

    @bench.feature("A plan imported")
    def _(user: User) -> None:
        empty()
        work.write("plan.md", first)
        user.do("import", text="plan.md")
        plans.expect_saved(work, tasks, 1)

    def revise(user: User, reply: Reply) -> None:
        empty()
        saved = plans.propose(work, first)
        work.model.play([reply])
        user.do("revise", **saved.names)
        plans.expect_saved(work, tasks, 2)

    bench.feature("A plan revised, every title reworded")(lambda user: revise(user, streamed_again))
    bench.feature("A plan revised by `update_plan`")(lambda user: revise(user, plans.rewording()))

    empty()
    saved = plans.propose(work, first)
    work.model.play([plans.reply(reworded)])
    work.run("plan", "revise", saved.plan, "--message", "Reword it.")
    bench.feature("Two revisions compared")(lambda user: expect_in("format1", user.do("compare", **saved.names)))
    bench.feature("A plan shown")(lambda user: expect_in("format1", user.do("show", **saved.names)))
    bench.feature("A plan exported")(lambda user: expect_in(f"format{tasks}", user.do("export", **saved.names)))
    revised = work.remember_database()

    @bench.feature("A revision restored")
    def _(user: User) -> None:
        revised()
        user.do("restore", **saved.names)
        plans.expect_saved(work, tasks, 3)

    @bench.feature("A task skipped")
    def _(user: User) -> None:
        revised()
        user.do("skip", **saved.names)
        expect(saved.document()["tasks"][1]["status"] == "Skipped", "it is not skipped")


def _import_many(work: Project, count: int) -> None:
    """Through one screen, since a process for each would take a minute."""
    text, batch = plans.text(3), 100
    with terminal.opened(work) as screen:
        screen.wait_for(OPEN)
        for start in range(0, count, batch):
            numbers = range(start, min(start + batch, count))
            for number in numbers:
                work.write(f"{number % batch}.md", text.replace(plans.TITLE, f"Topic{number}x"))
            screen.send("".join(pasted(f"/import {number % batch}.md") + "\r" for number in numbers))
            screen.wait_for(f"Topic{numbers[-1]}x")
        screen.quit()


@workload(1000, "plans")
def history(bench: Bench) -> None:
    work, newest = bench.work, f"topic{bench.size - 1}x"
    _import_many(work, bench.size)
    bench.feature("Plans listed")(lambda user: expect_in(newest, user.do("list plans").lower()))
    bench.feature("Plans searched")(lambda user: expect_in(newest, user.do("search plans", text=newest).lower()))

    @bench.feature("A new plan, with the related ones looked up")
    def _(user: User) -> None:
        work.model.play([plans.reply(plans.text(3))])
        expect_in("format3", user.do("propose", text=f"Add a reader, as for {newest}."))
