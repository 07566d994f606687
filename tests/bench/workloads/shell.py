"""Commands: in each sandbox, with much output, in the background, and under hooks."""

from __future__ import annotations

import samples
from checks import expect, expect_in
from interfaces import User
from matrix import Bench, workload
from scripted import fresh
from turns import calls, commands, reads

EVERYDAY = "cd src && git log --oneline -n 20 | grep -E '(fix|add)' | sed 's/^/> /' | head -5"


@workload(20, "calls")
def command_loops(bench: Bench) -> None:
    work, numbers = bench.work, range(bench.size)
    samples.tree(work, 100)
    echoes = commands(*(f"echo ran {number}" for number in numbers))
    bench.feature("`bash`, no sandbox")(lambda user: calls(user, echoes, "ran", "yolo"))
    bench.feature("`bash`, read-only sandbox")(lambda user: calls(user, echoes, "ran"))

    @bench.feature("`bash` that writes, with snapshots of 100 files")
    def _(user: User) -> None:
        calls(user, commands(*(f"echo {next(fresh)} > out && echo ran" for _ in numbers)), "ran")

    refused = commands(*(f"{EVERYDAY} > out{number}" for number in numbers))
    bench.feature("`bash` that Plan mode refuses")(lambda user: calls(user, refused, "Plan mode", "plan"))
    programs = [("code_exec", {"language": "bash", "code": f"echo ran {number}"}) for number in numbers]
    bench.feature("`code_exec`")(lambda user: calls(user, programs, "ran"))


@workload(20, "MB")
def output(bench: Bench) -> None:
    work = bench.work
    work.write("megabyte", samples.code(1_000_000))
    flood = f"cat {'megabyte ' * bench.size}"
    bench.feature("A command's output")(lambda user: calls(user, commands(flood), "bytes left out"))

    @bench.feature("Your own `!command`'s output")
    def _(user: User) -> None:
        user.do("shell", text=f"{flood}&& touch ran{(number := next(fresh))}")
        expect((work.root / f"ran{number}").exists(), "it did not run")

    @bench.feature("A background job's output")
    def _(user: User) -> None:
        calls(user, [("bash", {"command": flood, "background": True}), ("job", {"id": 1, "wait": 60})], "ob 1")
        expect_in("Job 1 has ended", "".join(work.model.results()))


@workload(20, "reads")
def job_polling(bench: Bench) -> None:
    @bench.feature("A job started (which waits 300 ms), read and stopped")
    def _(user: User) -> None:
        polls = [("job", {"id": 1, "intent": f"look {number}"}) for number in range(bench.size)]
        start = ("bash", {"command": "sleep 600", "background": True})
        calls(user, [start, *polls, ("job", {"id": 1, "stop": True})], "Job 1 ")
        expect_in("was stopped", bench.work.model.results()[-1])


@workload(15, "calls")
def hooks(bench: Bench) -> None:
    work, paths = bench.work, samples.tree(bench.work, bench.size, length=40)
    work.configure("".join(f'[[hooks]]\non = "{on}_tool"\ncommand = "cat >> log"\n' for on in ("before", "after")))

    @bench.feature("Reads with a hook before and after")
    def _(user: User) -> None:
        work.write("log", "")
        calls(user, reads(paths), "# File")
        expect(work.read("log").count('"event"') == 2 * bench.size, "a hook did not run")


@workload(20, "lines")
def classifier(bench: Bench) -> None:
    @bench.feature("`check-command`, five programs a line")
    def _(user: User) -> None:
        expect_in("read-only", user.do("check command", text=";\n".join([EVERYDAY] * bench.size)))
