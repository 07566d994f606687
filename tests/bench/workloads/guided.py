"""Guided mode, in which planwright picks the files for a model that has no tools."""

from __future__ import annotations

import json

import plans
import samples
from checks import expect_in
from interfaces import User
from matrix import Bench, workload
from scripted import Reply
from turns import turn


@workload(500, "files")
def guided(bench: Bench) -> None:
    work = bench.work
    samples.tree(work, bench.size, length=40)
    rates, source = "src/exchange_rates.py", "def exchange_rate():\n    return 'a needle'\n"
    work.write(rates, source)
    work.configure("[providers.openai-compatible]\ntools = false\n", window=32_000)

    @bench.feature("A guided model's answer")
    def _(user: User) -> None:
        turn(user, text="What does exchange_rate return?")
        expect_in("a needle", work.model.heard())

    task = {"title": "Double the exchange rate", "files": [rates], "check": f"grep -q doubled {rates}"}
    proposal = Reply(json.dumps({"title": "Double it", "tasks": [task]}))

    @bench.feature("A guided model's plan")
    def _(user: User) -> None:
        work.model.play([proposal])
        user.do("propose", text="Double exchange_rate.")
        plans.expect_saved(work, 1, 1)

    @bench.feature("A guided model's run")
    def _(user: User) -> None:
        work.write(rates, source)
        work.model.play([proposal, Reply(f"```python\n{source.replace('needle', 'doubled needle')}```")])
        work.run("--plan-mode", "Double exchange_rate.")
        user.do("run", **(saved := plans.latest(work)).names)
        saved.expect_completed()
