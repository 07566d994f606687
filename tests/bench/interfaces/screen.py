"""The screen, in a pseudo-terminal."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

import terminal
from process import Cost
from scripted import fresh

from interfaces.user import Deed, User

# A step is keys, and a pattern that the screen then shows. The patterns that start with `title` read the window's.
Step = tuple[str, str]
READ: Step = ("", "")
OPEN = r"Chat (ask|build|yolo)| PLAN "
IDLE = r"\Atitle: (?!Working|Needs you|\d+/\d+:)"
ASKED = r"\Atitle: Needs you"
COMPLETED = r"\Atitle: Completed"
CHANGED = IDLE + r"[\s\S]*Changed \d+ file"
DOWN, RIGHT = "\x1b[B", "\x1b[C"

ANSWERED = [("", "{last_words}"), ("", IDLE)]
PLAN_SHOWN = ("", r"\Atitle: (Plan ready|Stopped|Completed)|/apply")


def pasted(text: str) -> str:
    return f"\x1b[200~{text}\x1b[201~" if text else ""


class Screen(User):
    title = "Screen"
    actions: ClassVar[Mapping[str, list[Step]]] = {
        "say": [("{typed}\r", ""), *ANSWERED],
        "say and agree": [("{typed}\r", ASKED), READ, ("1", ""), *ANSWERED],
        "shell": [("!{typed}\r", IDLE + r"[\s\S]*\n +│ ")],
        "compact": [("/compact\r", "was summarised"), ("", IDLE)],
        "undo turn": [("/undo turn\r", "Undo the last turn"), ("\r", CHANGED)],
        "propose": [("/plan {typed}\r", r"\Atitle: Plan ready")],
        "propose from template": [("/template {typed} Go.\r", r"\Atitle: Plan ready")],
        "restore": [("/diff\r", "From revision"), ("R", "rev 3")],
        "revise": [("/reject {typed}\r", r"\Atitle: Plan ready[\s\S]*rev 2")],
        "compare": [("/diff\r", "From revision")],
        "import": [("/import {typed}\r", r"\Atitle: Plan ready")],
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
        "search conversation": [("/search {typed}\r", "older")],
    }

    def perform(self, deed: Deed) -> tuple[Cost, str]:
        file = self.work.root.parent / f"saved{next(fresh)}.md"
        typed = deed.text + pasted(deed.document)
        steps = [("", OPEN), *([PLAN_SHOWN] if deed.plan else []), *self.actions[deed.action]]
        resume = ["--resume", deed.session] if deed.session else []
        with terminal.opened(self.work, [*deed.options, *resume]) as screen:
            for keys, shows in steps:
                if (keys, shows) == READ:
                    screen.settle()
                screen.send(deed.fill(keys, typed=typed, file=str(file)))
                screen.wait_for(shows.replace("{last_words}", re.escape(self.work.model.last_words)))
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
