"""A long session: resumed, exported, searched, forked and compacted; and many sessions."""

from __future__ import annotations

import json

import samples
from interfaces import User
from interfaces.acp import connected
from matrix import Bench, workload
from process import expect, expect_in
from scripted import Reply, one_by_one
from turns import reads, turn

LATE_CALLS = 20


@workload(500, "turns")
def long_session(bench: Bench) -> None:
    work, paths = bench.work, samples.tree(bench.work, 50, length=3)
    said = [f"Turn {number}. {samples.sentence(number)[:100]}" for number in range(bench.size)]
    work.model.play([Reply(text, reads([paths[number % 50]])) for number, text in enumerate(said)])
    session = work.new_session("Read it all.")
    restore = work.remember_database()

    @bench.feature("A long session resumed, and one answer")
    def _(user: User) -> None:
        restore()
        turn(user, session=session)
        expect_in("Turn 0.", work.model.heard()[:10_000])

    @bench.feature(f"A long session resumed, and {LATE_CALLS} calls")
    def _(user: User) -> None:
        restore()
        turn(user, one_by_one(reads(paths[:LATE_CALLS])), session=session)
        expect(len(work.model.results()) == bench.size + LATE_CALLS, "a result is missing")

    restore()
    bench.feature("A long session exported")(
        lambda user: expect_in("Turn 0.", user.do("export session", session=session))
    )
    bench.feature("A long session searched")(
        lambda user: expect_in(said[1][:30], user.do("search conversation", text="Turn 1.", session=session))
    )

    @bench.feature("A long session forked")
    def _(user: User) -> None:
        restore()
        user.do("fork session", session=session)
        expect(len(json.loads(work.run("sessions", "--json"))) == 2, "there is no second session")

    @bench.feature("A long session compacted on request")
    def _(user: User) -> None:
        restore()
        work.model.play()
        expect_in("was summarised", user.do("compact", session=session))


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
