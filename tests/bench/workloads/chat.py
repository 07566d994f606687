"""Turns: answers, what a message can carry, sub-agents, questions, interrupts and compaction."""

from __future__ import annotations

import plans
import samples
from harness import WAITING
from interfaces import User
from loopback import Request
from matrix import Bench, workload
from process import expect, expect_in
from scripted import Reply, fresh, one_by_one, summarising
from turns import calls, commands, reads, turn

# About two tokens.
PIECE = 8


@workload()
def start(bench: Bench) -> None:
    bench.feature("Start, one short answer, exit")(turn)


@workload(100, "KB")
def answers(bench: Bench) -> None:
    text, end = samples.markdown(bench.size * 1000), "The end."

    def stream(reply: Reply, user: User, action: str = "say") -> None:
        bench.work.model.follow(lambda _: reply, end)
        expect_in(end, user.do(action))

    answer, thought = Reply(text + end, piece=PIECE), Reply(end, reasoning=text, piece=PIECE)
    bench.feature("A streamed Markdown answer")(lambda user: stream(answer, user))
    bench.feature("That answer as a one-shot at a terminal")(lambda user: stream(answer, user, "say at a terminal"))
    bench.feature("Streamed reasoning")(lambda user: stream(thought, user))


@workload(300, "KB")
def attachments(bench: Bench) -> None:
    work, document = bench.work, samples.code(bench.size * 1000) + "# The end"
    (work.root / "picture.png").write_bytes(samples.png(bench.size * 1000))

    @bench.feature("Text piped, pasted or embedded")
    def _(user: User) -> None:
        turn(user, document=document)
        expect_in("# The end", work.model.heard())

    @bench.feature("An attached image")
    def _(user: User) -> None:
        turn(user, text="Look at @picture.png now.")
        expect_in("data:image/png;base64,", work.model.heard()[:10_000])

    @bench.feature("`read_file` of an image")
    def _(user: User) -> None:
        calls(user, reads(["picture.png"]), "")
        expect_in("data:image/png;base64,", work.model.heard()[:10_000])


@workload(2, "files")
def mentions(bench: Bench) -> None:
    paths = samples.tree(bench.work, bench.size, length=800)

    @bench.feature("`@path`, 800 lines each")
    def _(user: User) -> None:
        turn(user, text=" ".join(f"@{path}" for path in paths) + " please.")
        expect_in(f"# File {bench.size - 1}\n", bench.work.model.heard())


@workload(4, "agents")
def agents(bench: Bench) -> None:
    model, looking = bench.work.model, Reply(calls=reads(samples.tree(bench.work, 10, length=200)))
    report = Reply(f"Found it. {samples.markdown(2000)}")

    def sub_agent(request: Request) -> Reply | None:
        if b"# Sub-agent" not in request.raw:
            return None
        return report if b"# File 9" in request.raw else looking

    @bench.feature("Sub-agents at once, ten reads each")
    def _(user: User) -> None:
        jobs = [("agent", {"kind": "research", "prompt": f"Look for {number}."}) for number in range(bench.size)]
        model.play([Reply(calls=jobs)], sub_agent)
        user.do("say")
        expect(sum("Found it." in result for result in model.results()) == bench.size, "a report is missing")

    def writer(request: Request) -> Reply | None:
        if b"# Sub-agent" not in request.raw:
            return None
        return report if b'"role":"tool"' in request.raw else Reply(calls=plans.write_part(next(fresh)))

    @bench.feature("Sub-agents that write a file each")
    def _(user: User) -> None:
        plans.remove_parts(bench.work)
        jobs = [("agent", {"kind": "code", "prompt": f"Write {number}."}) for number in range(bench.size)]
        model.play([Reply(calls=jobs)], writer)
        user.do("say", "--permissions", "build")
        expect(len(list(bench.work.root.glob("parts/*"))) == bench.size, "a file is missing")


@workload(1000, "lines")
def approvals(bench: Bench) -> None:
    @bench.feature("An edit approved from its diff")
    def _(user: User) -> None:
        bench.work.write("module.py", samples.lines(bench.size))
        content = samples.lines(bench.size).replace("self", "this") + f"# {next(fresh)}\n"
        bench.work.model.play(one_by_one([("write_file", {"path": "module.py", "content": content})]))
        user.do("say and agree")
        expect(bench.work.read("module.py") == content, "the file is not written")


@workload()
def small_tools(bench: Bench) -> None:
    model = bench.work.model
    bench.feature("`docs`")(lambda user: calls(user, [("docs", {"page": "workflow"})], "## Planning"))

    @bench.feature("`ask_user`")
    def _(user: User) -> None:
        question = {"question": "Which store?", "choices": ["In memory", "On disk"]}
        model.play(one_by_one([("ask_user", {"questions": [question]})]))
        user.do("say and agree")
        expect_in("In memory", *model.results())


@workload()
def turn_controls(bench: Bench) -> None:
    work = bench.work

    @bench.feature("`/init`")
    def _(user: User) -> None:
        (work.root / "AGENTS.md").unlink(missing_ok=True)
        work.model.play(one_by_one([("write_file", {"path": "AGENTS.md", "content": samples.markdown(2000)})]))
        user.do("init", "--permissions", "build")
        expect_in("Write an `AGENTS.md`", work.model.heard())
        expect_in("## Part 0", work.read("AGENTS.md"))

    @bench.feature("A running command interrupted")
    def _(user: User) -> None:
        work.model.play(one_by_one(commands(WAITING)))
        user.do("interrupt", "--permissions", "build")
        expect(len(work.model.requests) == 1, "the turn went on")

    @bench.feature("A turn stopped by `--max-turns`")
    def _(user: User) -> None:
        work.model.play(one_by_one(commands(*(f"echo {number}" for number in range(9)))))
        user.do("say up to the limit", "--max-turns", "3")
        expect(len(work.model.requests) == 3, "the turn went on")

    # The catalogue has this model at $10 for a million tokens, so that a reply costs a dollar.
    work.provider = [*work.model.options, "--model", "claude-sonnet-5-5"]

    @bench.feature("A turn stopped by `--max-cost`")
    def _(user: User) -> None:
        work.model.play([Reply(calls=commands(f"echo {number}"), tokens=100_000) for number in range(9)])
        user.do("say up to the limit", "--max-cost", "2.5")
        expect(len(work.model.requests) == 3, "it did not stop after the third dollar")


@workload(30, "reads")
def compaction(bench: Bench) -> None:
    model, paths = bench.work.model, samples.tree(bench.work, bench.size, length=200)
    bench.work.configure(window=16_000)
    summary = Reply(f"In short: {samples.markdown(2000)}")

    @bench.feature("A turn that outgrows a context of 16,000 tokens")
    def _(user: User) -> None:
        replies = [Reply(samples.markdown(1500), [read]) for read in reads(paths)]
        model.play(replies, summarising(summary))
        user.do("say")
        expect_in("In short: ", model.heard())
