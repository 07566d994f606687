"""What the user allows: commands, edits, grants to the sandbox, a level, rules, and a project's own settings."""

from __future__ import annotations

import json
import shutil

import samples
from checks import expect, expect_in
from interfaces import User
from matrix import Bench, workload
from scripted import fresh, one_by_one
from turns import calls, commands


@workload()
def questions(bench: Bench) -> None:
    work = bench.work
    (work.root.parent / "beside").mkdir()
    work.time("git", "init", "-q")

    def write(user: User, action: str, level: str, path: str) -> None:
        """Through a script, so that the gate cannot see what the command writes."""
        file, number = work.root / path, next(fresh)
        work.write("script.sh", f"mkdir -p {file.parent} && echo {number} > {file}\n")
        work.model.play(one_by_one(commands("bash script.sh")))
        user.do(action, "--permissions", level)
        expect(work.read(path) == f"{number}\n", "the file is not written")

    bench.feature("A command approved")(lambda user: write(user, "say and agree", "ask", "out"))
    bench.feature("A command that the sandbox stops, run again with a grant")(
        lambda user: write(user, "say and agree", "build", "../beside/out")
    )
    bench.feature("The level raised in a session, and a command")(
        lambda user: write(user, "allow edits and say", "ask", "out")
    )

    @bench.feature("A command refused, with a reason")
    def _(user: User) -> None:
        work.model.play(one_by_one(commands("touch refused")))
        user.do("say and refuse", text="Use make instead.")
        expect_in("Use make instead.", *work.model.results())
        expect(not (work.root / "refused").exists(), "it ran")

    @bench.feature("A command's new protected file, accepted")
    def _(user: User) -> None:
        write(user, "say and agree", "build", ".planwright/notes")
        shutil.rmtree(work.root / ".planwright")


@workload(1000, "lines")
def approvals(bench: Bench) -> None:
    @bench.feature("An edit approved from its diff")
    def _(user: User) -> None:
        bench.work.write("module.py", samples.lines(bench.size))
        content = samples.lines(bench.size).replace("self", "this") + f"# {next(fresh)}\n"
        bench.work.model.play(one_by_one([("write_file", {"path": "module.py", "content": content})]))
        user.do("say and agree")
        expect(bench.work.read("module.py") == content, "the file is not written")


def _rules(count: int) -> str:
    forms = {"commands": "tool{}", "hosts": "host{}.example", "read": "*.kind{}", "edit": "folder{}/**"}

    def table(name: str) -> str:
        lists = {key: [form.format(f"{name}{number}") for number in range(count // 8)] for key, form in forms.items()}
        lists["commands"] += ["touch"] * (name == "allow")
        return f"[{name}]\n" + "".join(f"{key} = {json.dumps(rules, indent=2)}\n" for key, rules in lists.items())

    return table("allow") + table("deny")


@workload(80, "rules")
def rules(bench: Bench) -> None:
    work = bench.work

    @bench.feature("A project's settings trusted")
    def _(user: User) -> None:
        work.write(".planwright/config.toml", f"# {next(fresh)}\n{_rules(bench.size)}")
        work.model.play()
        user.do("trust")
        expect_in("no settings that wait", work.run("trust"))

    work.run("trust", "--accept")
    allowed = commands(*(f"touch file{number} && echo ran" for number in range(20)))
    bench.feature("20 commands under a project's rules")(lambda user: calls(user, allowed, "ran", "ask"))
