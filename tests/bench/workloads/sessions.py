"""A long session: live, resumed, exported, searched, forked, compacted, renamed and deleted; and many sessions."""

from __future__ import annotations

from collections.abc import Sequence

import samples
from checks import expect, expect_in
from interfaces import User
from interfaces.acp import Acp, connected
from matrix import Bench, workload
from scripted import Reply, last_words, one_by_one, summarising
from turns import reads, turn

LATE_CALLS = 20
FIRST = f"Turn 1. {samples.sentence(1)[:10]}"


def _stored(bench: Bench, name: str, session: str, paths: Sequence[str], oldest: str) -> None:
    """What is done with a long session that is on disk. The model's context must reach back to `oldest`."""
    work, restore = bench.work, bench.work.remember_database()
    sessions = len(work.sessions())

    @bench.feature(f"{name} resumed, and one answer")
    def _(user: User) -> None:
        restore()
        turn(user, session=session)
        expect_in(oldest, work.model.heard()[:10_000])

    @bench.feature(f"{name} resumed, and {LATE_CALLS} calls")
    def _(user: User) -> None:
        restore()
        turn(user, one_by_one(reads(paths[:LATE_CALLS])), session=session)
        for number, result in enumerate(work.model.results()[-LATE_CALLS:]):
            expect_in(f"# File {number}\n", result)

    restore()
    bench.feature(f"{name} exported")(lambda user: expect_in(FIRST, user.do("export session", session=session)))
    bench.feature(f"{name} searched")(
        lambda user: expect_in(_said(1)[:30], user.do("search conversation", text=FIRST, session=session))
    )

    @bench.feature(f"{name} forked")
    def _(user: User) -> None:
        user.needs("fork session")
        restore()
        user.do("fork session", session=session)
        expect(len(work.sessions()) == sessions + 1, "there is no new session")

    @bench.feature(f"{name} compacted on request")
    def _(user: User) -> None:
        user.needs("compact")
        restore()
        work.model.play()
        expect_in("was summarised", user.do("compact", session=session))
        expect_in("Summarise the conversation.", work.model.heard())


def _said(number: int) -> str:
    return f"Turn {number}. {samples.sentence(number)[:100]}"


@workload(500, "turns")
def long_session(bench: Bench) -> None:
    """The context is so large that nothing is ever summarised."""
    work, paths = bench.work, samples.tree(bench.work, 50, length=3)
    work.model.play([Reply(_said(number), reads([paths[number % 50]])) for number in range(bench.size)])
    session, end, restore = work.new_session("Read it all."), work.model.last_words, work.remember_database()
    _stored(bench, "A long session", session, paths, FIRST)

    @bench.feature("A long session opened from another")
    def _(user: User) -> None:
        restore()
        work.model.last_words = end
        expect_in(end, user.do("switch session", text=session))

    @bench.feature("A long session renamed")
    def _(user: User) -> None:
        restore()
        user.do("rename session", text="Renamed", session=session)
        expect(work.sessions()[0]["title"] == "Renamed", "it has its old title")

    @bench.feature("A long session deleted")
    def _(user: User) -> None:
        restore()
        user.do("delete session")
        expect(not work.sessions(), "it is still there")


@workload(500, "turns")
def live_session(bench: Bench) -> None:
    """One process and an ordinary context. Each answer is about 2 KB of Markdown, and every fourth follows a read."""
    work, paths = bench.work, samples.tree(bench.work, 50, length=100)
    work.configure(window=128_000)
    summary = Reply(f"In short: {samples.markdown(4000)}")
    replies, turns = [], []
    for number in range(bench.size):
        turns.append((_said(number), end := last_words()))
        replies += one_by_one(reads([paths[number % 50]])) if number % 4 == 0 else []
        replies.append(Reply(samples.markdown(1500, 3 * number) + end, piece=100))

    def talk(user: User) -> None:
        work.model.play(replies, summarising(summary))
        state = user.talk(turns)
        expect_in(turns[-1][0], work.model.heard())
        expect_in("In short: ", work.model.heard()[:10_000])
        bench.figure(f"{user.title}: at the end of a live session", state)

    bench.feature("A live session in a context of 128,000 tokens", runs=1)(talk)
    if not work.sessions():
        talk(Acp(work))
    # So that the calls that follow do not happen to meet the next compaction.
    work.configure(window=200_000)
    _stored(bench, "A long, summarised session", work.sessions()[0]["id"], paths, "In short: ")


@workload(100, "sessions")
def many_sessions(bench: Bench) -> None:
    work, newest = bench.work, f"topic{bench.size - 1}x"
    answer = Reply(samples.markdown(10_000))
    work.model.follow(lambda _: answer)
    with connected(work) as editor:
        for number in range(bench.size):
            session = editor.open()
            editor.prompt(session, f"Explain topic{number}x.")
            editor.call("session/close", {"sessionId": session})
    bench.feature("Sessions listed")(lambda user: expect_in(newest, user.do("list sessions")))
    bench.feature("Sessions searched")(lambda user: expect_in(newest, user.do("search sessions", text=newest)))
