"""What only the command line has: commands with no input, and the refusal of a plan that is past a limit."""

from __future__ import annotations

import plans
from checks import expect_in
from matrix import Bench, workload


@workload()
def fixed_commands(bench: Bench) -> None:
    for command, prints in (
        ("--version", "planwright"),
        ("--help", "Exit codes"),
        ("doctor", "yes"),
        ("schema", "text_delta"),
        ("man", ".TH"),
        ("completions bash", "plan"),
    ):
        cost, printed = bench.work.measure([*bench.work.command, *command.split()])
        expect_in(prints, printed)
        bench.figure(f"`{command}`", str(cost))


@workload()
def refusals(bench: Bench) -> None:
    work = bench.work
    for name, text in (("100 MB", "x" * 100_000_000), ("20,000 tasks", plans.text(20_000))):
        work.write("plan.md", text)
        cost, _ = work.measure([*work.command, "plan", "import", "plan.md"], status=1)
        bench.figure(f"Refusing a plan of {name}", str(cost))
