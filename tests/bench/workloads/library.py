"""What a project brings: instruction files, skills, commands and templates; and guided mode, which picks among its files."""

from __future__ import annotations

import json

import plans
import samples
from interfaces import User
from matrix import Bench, workload
from process import expect_in
from scripted import Reply
from turns import calls, reads, turn


@workload(20, "folders")
def instructions(bench: Bench) -> None:
    work, paths = bench.work, [f"packages/p{number}/src/main.py" for number in range(bench.size)]
    work.write("AGENTS.md", f"Follow @docs/style.md here.\n\n{samples.markdown(8000)}")
    work.write("docs/style.md", f"The house style.\n\n{samples.markdown(8000)}")
    for number, path in enumerate(paths):
        work.write(f"packages/p{number}/AGENTS.md", f"Rule {number}. {samples.sentence(number)[:200]}\n")
        work.write(path, f"# File\n{samples.lines(40, number)}")

    @bench.feature("Reads under nested `AGENTS.md` files")
    def _(user: User) -> None:
        calls(user, reads(paths), "# File")
        for words in ("The house style.", f"Rule {bench.size - 1}."):
            expect_in(words, work.model.heard())


@workload(50, "of each kind")
def skills(bench: Bench) -> None:
    work = bench.work
    for number in range(bench.size):
        head = f"---\ndescription: Use it for job {number}, and for others of its kind.\n---\n"
        work.write(f".agents/skills/skill{number}/SKILL.md", f"{head}Skill {number}.\n\n{samples.markdown(5000)}")
        work.write(f".claude/commands/job{number}.md", f"{head}Job on $ARGUMENTS.\n\n{samples.markdown(2000)}")
        work.write(f".planwright/templates/outline{number}.md", f"Outline {number}.\n\n{samples.markdown(1000)}")
    bench.feature("A skill loaded, from a large library")(
        lambda user: calls(user, [("skill", {"name": "skill0"})], "Skill 0.")
    )

    @bench.feature("A command run, from a large library")
    def _(user: User) -> None:
        turn(user, text="/job0 the parser")
        expect_in("Job on the parser.", work.model.heard())

    @bench.feature("A template used, from a large library")
    def _(user: User) -> None:
        work.model.play([plans.reply(plans.text(3))])
        user.do("propose from template", text="outline0")
        expect_in("Outline 0.", work.model.heard())

    bench.feature("Templates listed")(lambda user: expect_in("outline1", user.do("list templates")))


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
