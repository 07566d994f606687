"""A turn: its answer, its small tools, the ways to stop it, and compaction."""

from __future__ import annotations

import samples
from checks import expect, expect_in
from harness import WAITING
from interfaces import User
from matrix import Bench, workload
from scripted import Reply, one_by_one, summarising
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
