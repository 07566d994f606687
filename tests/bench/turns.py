"""The trial that most features share: one turn in which the model makes calls."""

from __future__ import annotations

from collections.abc import Sequence

from checks import expect, expect_in
from interfaces import User
from loopback import Response
from scripted import Call, Reply, one_by_one


def turn(user: User, replies: Sequence[Reply | Response] = (), *options: str, action: str = "say", **more: str) -> None:
    """The model gives these replies and a last one, which the user must be shown."""
    user.work.model.play(replies)
    shown = user.do(action, *options, **more)
    expect_in(user.work.model.last_words, shown)


def calls(user: User, made: Sequence[Call], result: str, level: str = "build", **more: str) -> None:
    """One call a reply. Each call's result must hold `result`."""
    turn(user, one_by_one(made), *(["--plan-mode"] if level == "plan" else ["--permissions", level]), **more)
    results = user.work.model.results()
    expect(len(results) == len(made), f"{len(results)} results of {len(made)} calls")
    expect_in(result, *results)


def reads(paths: Sequence[str]) -> list[Call]:
    return [("read_file", {"path": path}) for path in paths]


def commands(*lines: str) -> list[Call]:
    return [("bash", {"command": line}) for line in lines]
