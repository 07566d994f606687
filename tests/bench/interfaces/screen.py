"""The screen, in a pseudo-terminal."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

import terminal
from process import Cost
from scripted import fresh

from interfaces.user import Deed, User

# A step is keys, and a pattern that the screen then shows. The patterns that start with `title` read the window's.
Step = tuple[str, str] | Callable[[terminal.Terminal], None]
READ = terminal.Terminal.settle
OPEN = r"Chat (ask|build|yolo)| PLAN "
IDLE = r"\Atitle: (?!Working|Needs you|\d+/\d+:)"
WORKING = r"\Atitle: Working"
ASKED = r"\Atitle: Needs you"
COMPLETED = r"\Atitle: Completed"
CHANGED = IDLE + r"[\s\S]*Changed \d+ file"
STOPPED = r"\Atitle: Stopped"
READY = r"\Atitle: Plan ready"
REVISED = READY + r"[\s\S]*rev 2"
UP, DOWN, RIGHT, ESCAPE = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b"

ANSWERED = [("", "{last_words}"), ("", IDLE)]
PLAN_SHOWN = ("", r"\Atitle: (Plan ready|Stopped|Completed)|/apply")


def without(text: str) -> str:
    return rf"\A(?![\s\S]*{text})"


def pasted(text: str) -> str:
    return f"\x1b[200~{text}\x1b[201~" if text else ""


def _agree_to_the_end(screen: terminal.Terminal) -> None:
    while not screen.shows(COMPLETED):
        screen.settle()
        question = re.findall(r"│ Task \d+:", str(screen.grid))[-1]
        screen.echo("1", rf"{COMPLETED}|{ASKED}(?![\s\S]*{question})[\s\S]*│ Task \d+:")


class Screen(User):
    title = "Screen"
    actions: ClassVar[Mapping[str, list[Step]]] = {
        "say": [("{typed}\r", ""), *ANSWERED],
        "say and agree": [("{typed}\r", ASKED), READ, ("1", ""), *ANSWERED],
        "say and refuse": [("Go on.\r", ASKED), READ, ("\t{typed}\r", ""), *ANSWERED],
        "shell": [("!{typed}\r", IDLE + r"[\s\S]*\n +│ ")],
        "compact": [("/compact\r", "was summarised"), ("", IDLE)],
        "undo turn": [("/undo turn\r", "Undo the last turn"), ("\r", CHANGED)],
        "propose": [("/plan {typed}\r", READY)],
        "propose from template": [("/template {typed} Go.\r", READY)],
        "restore": [("/diff\r", "From revision"), ("R", "rev 3")],
        "revise": [("/reject {typed}\r", REVISED)],
        "compare": [("/diff\r", "From revision")],
        "import": [("/import {typed}\r", READY)],
        "show": [("/graph\r", "format1")],
        "skip": [("/skip 2\r", "↷")],
        "export": [("/export-plan {file}\r", "Saved ")],
        "run": [("/plan run {plan}\r", COMPLETED)],
        "run past drift": [("/plan run {plan}\r", ASKED), READ, ("1", COMPLETED)],
        "rehearse": [READ, (f"/options\r{DOWN * 3}{RIGHT}\r", "/apply")],
        "apply": [("/apply\r", COMPLETED)],
        "diff": [("/changes\r", r"All changes[\s\S]*files changed")],
        "report": [("/report\r", "Report")],
        "undo": [("/undo plan\r", "Undo the whole plan"), ("\r", CHANGED)],
        "undo task": [("/undo 1\r", "Undo task 1"), ("\r", CHANGED)],
        "redo": [("/redo plan\r", CHANGED)],
        "commit": [("/commit\r", "One commit"), ("\r", IDLE + r"[\s\S]*Committed ")],
        "list plans": [("/plans\r", r"1 of \d+")],
        "search plans": [("/plans\r{typed}", r"\b1 of 1\b")],
        "list sessions": [("/sessions\r", r"1 of \d+")],
        "search sessions": [("/sessions\r{typed}", r"\b1 of 1\b")],
        "export session": [("/export {file}\r", "Saved ")],
        "fork session": [("/fork\r", r"\Atitle: .*(fork|copy)")],
        # The text is in the search field too, but there nothing follows it.
        "search conversation": [("/search {typed}\r", r"{text}\w.{{20}}")],
        "rename session": [("/rename {typed}\r", r"\Atitle: Renamed")],
        "switch session": [("/resume {typed}\r", "{last_words}")],
        "delete session": [
            ("/sessions\r", "1 of 1"),
            ("\x04", "Delete it"),
            ("1", "There are none yet"),
        ],
        "trust": [("", ASKED), READ, ("2", IDLE)],
        "interrupt": [("{typed}\r", WORKING), lambda screen: screen.work.wait_for_start(), (ESCAPE, "Interrupted")],
        "say up to the limit": [("{typed}\r", "the limit of"), ("", IDLE)],
        "allow edits and say": [("/permissions build\r", "Chat build"), ("{typed}\r", ""), *ANSWERED],
        "init": [("/init\r", ""), *ANSWERED],
        "redo turn": [("/redo turn\r", CHANGED)],
        "switch model": [("/model\r", r"1 of \d\d"), ("{typed}\r", "{text} · Chat"), ("Go on.\r", ""), *ANSWERED],
        "set up": [
            ("/setup\r", "Where should the model run"),
            READ,
            (f"{UP}\r", "Which model"),
            READ,
            ("1", "{text} · Chat"),
        ],
        "set up with a key": [
            ("Go on.\r", "5 OpenRouter"),
            READ,
            ("5", "Your API key"),
            ("{typed}\r", "Which model"),
            READ,
            ("1", ""),
            *ANSWERED,
        ],
        "list templates": [("/template\r", r"1 of \d+")],
        "list revisions": [("/revisions\r", r"1 of \d+")],
        "edit": [("/edit-plan\r", REVISED)],
        "comment": [("/comment 1 {typed}\r/comment 2 {typed}\r/reject\r", "2 comments"), ("\r", REVISED)],
        "split": [("/split 1\r", REVISED)],
        "rearrange": [("/check 2 true\r", "rev 2"), ("/later 2\r", "rev 3"), ("/remove {typed}\r", "rev 4")],
        "cancel": [("/cancel\r", "Cancel this plan"), ("1", "Chat ask")],
        "run by steps": [READ, (f"/options\r{DOWN * 2}{RIGHT}\r", ASKED), _agree_to_the_end],
        "run afresh": [READ, (f"/options\r{DOWN}{RIGHT}{UP * 2}{RIGHT}{{typed}}\r\r", COMPLETED)],
        "run though stale": [("/plan run {plan}\r", ASKED), READ, ("2", COMPLETED)],
        "run and revert drift": [("/plan run {plan}\r", ASKED), READ, ("n", COMPLETED)],
        "run into a block": [("/plan run {plan}\r", STOPPED)],
        "continue": [READ, ("/continue\r", COMPLETED)],
        "retry": [("/retry 1\r", r"○ +1\b")],
        "replan": [("/replan Go on.\r", REVISED)],
        "drop": [("/drop\r", "is dropped")],
        "redo task": [("/redo 1\r", CHANGED)],
        "commit each task": [("/commit\r", "One commit"), ("2", IDLE + r"[\s\S]*Committed ")],
    }

    def perform(self, deed: Deed) -> tuple[Cost, str]:
        file = self.work.root.parent / f"saved{next(fresh)}.md"
        typed = deed.text + pasted(deed.document)
        steps = [("", OPEN), *([PLAN_SHOWN] if deed.plan else []), *self.actions[deed.action]]
        resume = ["--resume", deed.session] if deed.session else []
        with terminal.opened(self.work, [*deed.options, *resume]) as screen:
            for step in steps:
                if callable(step):
                    step(screen)
                    continue
                keys, shows = step
                screen.send(deed.fill(keys, typed=typed, file=str(file)))
                screen.wait_for(deed.fill(shows, last_words=re.escape(self.work.model.last_words)))
            shown = str(screen.grid)
            screen.quit()
        return screen.running.cost, file.read_text() if file.exists() else shown

    def talk(self, turns: Sequence[tuple[str, str]]) -> str:
        with terminal.opened(self.work) as screen:
            screen.wait_for(OPEN)
            for text, end in turns:
                screen.send(pasted(text) + "\r")
                screen.wait_for(re.escape(end))
                screen.wait_for(IDLE)
            state = f"a key {screen.typing()}; {screen.running.memory:.0f} MiB"
            screen.quit()
        self.cost = screen.running.cost
        return state
