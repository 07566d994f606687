"""One-shots and commands, plain and with `--json`."""

from __future__ import annotations

import signal
from collections.abc import Mapping
from typing import ClassVar

import terminal
from process import Cost

from interfaces.user import Deed, User

COMMANDS = {
    "say": "{text}",
    "shell": "!{text}",
    "propose": "--plan-mode {text}",
    "propose from template": "--template {text} Go.",
    "restore": "plan restore {plan} --revision 1",
    "revise": "plan revise {plan} --message {text}",
    "compare": "plan compare {plan}",
    "import": "plan import {text}",
    "show": "plan show {plan}",
    "skip": "plan skip {plan} --task 2",
    "export": "plan export {plan}",
    "run": "plan run {plan}",
    "run past drift": "plan run {plan} --on-drift allow",
    "rehearse": "plan run {plan} --rehearse",
    "apply": "plan apply {plan}",
    "diff": "plan diff {plan}",
    "report": "plan report {plan}",
    "undo": "plan undo {plan}",
    "undo task": "plan undo {plan} --task 1",
    "redo": "plan redo {plan}",
    "commit": "plan commit {plan}",
    "list plans": "plan list",
    "search plans": "plan list --search {text}",
    "list sessions": "sessions",
    "search sessions": "sessions --search {text}",
    "export session": "sessions --export {session}",
    "trust": "trust --accept",
    "interrupt": "{text}",
    "say up to the limit": "{text}",
    "list templates": "plan templates",
    "list revisions": "plan revisions {plan}",
    "edit": "plan edit {plan}",
    "comment": "plan revise {plan} --comment 1:{text} --comment 2:{text}",
    "split": "plan revise {plan} --break-down 1",
    "cancel": "plan cancel {plan}",
    "run by steps": "plan run {plan} --step",
    "run afresh": "plan run {plan} --clear --instructions {text}",
    "run though stale": "plan run {plan} --allow-stale",
    "run and revert drift": "plan run {plan} --on-drift revert",
    "run into a block": "plan run {plan}",
    "continue": "plan run {plan}",
    "replan": "plan revise {plan}",
    "drop": "plan drop {plan}",
    "redo task": "plan redo {plan} --task 1",
    "commit each task": "plan commit {plan} --per-task",
    "check command": "check-command {text}",
}
# Questions are asked only at a terminal. Each is a pattern, and has the line that answers it.
DIALOGUES = {
    "say at a terminal": [],
    "say and agree": [(r"  1\. ", "1")],
    "say and refuse": [(r"  1\. ", "n {text}")],
    "set up with a key": [(r"  5\. OpenRouter", "5"), ("Your API key", "{text}"), ("Which model", "1")],
}
STATUS = {"interrupt": 130, "say up to the limit": 1, "run into a block": 3}


class Plain(User):
    title = "Command line"
    actions: ClassVar[Mapping[str, str]] = {**COMMANDS, **dict.fromkeys(DIALOGUES, "Go.")}
    flags: ClassVar[list[str]] = []

    def perform(self, deed: Deed) -> tuple[Cost, str]:
        resume = ["--resume", deed.session] if deed.session and deed.action == "say" else []
        words = [deed.fill(word) for word in self.actions[deed.action].split()]
        arguments = [*self.flags, *deed.options, *resume, *words]
        status = STATUS.get(deed.action, 0)
        if deed.action == "interrupt":
            return self.work.stop(signal.SIGINT, *arguments, status=status)
        if deed.action not in DIALOGUES:
            return self.work.measure([*self.work.command, *arguments], deed.document, status)
        with terminal.opened(self.work, arguments) as asked:
            for question, answer in DIALOGUES[deed.action]:
                asked.wait_for(rf"\n{question}.*(\n.*)*\n> \s*\Z")
                asked.send(f"{deed.fill(answer)}\r")
        return asked.running.cost, str(asked.grid)


class JsonLines(Plain):
    title = "`--json`"
    actions = COMMANDS
    flags: ClassVar[list[str]] = ["--json"]
