"""What a project brings: instruction files, skills, commands and templates."""

from __future__ import annotations

import plans
import samples
from checks import expect_in
from interfaces import User
from matrix import Bench, workload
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
