"""An editor, over the Agent Client Protocol."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import ClassVar

from checks import Failed, expect_in
from harness import Project
from loopback import Json
from process import Cost, Running, measured, our_work

from interfaces.user import Deed, User


class Editor:
    """It agrees to everything, unless `answer` says otherwise, but leaves a new plan waiting."""

    def __init__(self, work: Project, running: Running) -> None:
        assert running.process.stdin and running.process.stdout
        self.running, self.input, self.output = running, running.process.stdin, running.process.stdout
        self.place: Json = {"cwd": str(work.root), "mcpServers": []}
        self.lines: list[bytes] = []
        # The start of the kind of option that it picks.
        self.answer = "allow"

    def send(self, message: Json) -> None:
        with our_work():
            line = json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        self.input.write(line)
        self.input.flush()

    def call(self, method: str, params: Json) -> Json:
        self.send({"id": 0, "method": method, "params": params})
        return self.result(method)

    def result(self, method: str) -> Json:
        for line in self.output:
            self.lines.append(line)
            # Updates are not parsed, so that planwright never waits for Python.
            if b'"method":"session/update"' in line[:60]:
                continue
            with our_work():
                message = json.loads(line)
            if message.get("method") == "session/request_permission":
                is_plan = message["params"]["toolCall"].get("kind") == "switch_mode"
                kind, options = "reject" if is_plan else self.answer, message["params"]["options"]
                option = next(option["optionId"] for option in options if option["kind"].startswith(kind))
                self.send({"id": message["id"], "result": {"outcome": {"outcome": "selected", "optionId": option}}})
            elif "error" in message and "the limit of" in message["error"]["message"]:
                # One way for `--max-turns` or `--max-cost` to end a prompt; the other is a stop reason.
                return {}
            elif "error" in message:
                raise Failed(f"{method}: {message['error']}")
            elif "result" in message:
                return dict(message["result"])
        raise Failed(f"planwright ended during {method}")

    def heard(self) -> str:
        """The answers' text, which may have come in pieces."""
        chunks = (json.loads(line) for line in self.lines if b"agent_message_chunk" in line)
        return "".join(chunk["params"]["update"]["content"]["text"] for chunk in chunks)

    def open(self, session: str = "") -> str:
        if not session:
            return str(self.call("session/new", self.place)["sessionId"])
        self.call("session/load", {"sessionId": session, **self.place})
        return session

    def prompt(self, session: str, text: str, document: str = "") -> None:
        attached = {"type": "resource", "resource": {"uri": "file:///document", "text": document}}
        blocks = [{"type": "text", "text": text}, *([attached] if document else [])]
        self.call("session/prompt", {"sessionId": session, "prompt": blocks})

    def interrupt(self, session: str, text: str, wait: Callable[[], None]) -> None:
        prompt = {"sessionId": session, "prompt": [{"type": "text", "text": text}]}
        self.send({"id": 0, "method": "session/prompt", "params": prompt})
        wait()
        self.send({"method": "session/cancel", "params": {"sessionId": session}})
        self.result("session/prompt")


@contextmanager
def connected(work: Project, *options: str) -> Iterator[Editor]:
    streams = (subprocess.PIPE, subprocess.PIPE, subprocess.DEVNULL)
    with measured([*work.command, "acp", *options], work.root, work.environment, streams) as running:
        editor = Editor(work, running)
        with editor.output:
            with editor.input:
                editor.call("initialize", {"protocolVersion": 1})
                yield editor
            editor.lines.append(editor.output.read())


class Acp(User):
    title = "ACP"
    # What is typed. Loading a session shows its plan, and the list of sessions is a request of its own.
    actions: ClassVar[Mapping[str, str]] = {
        "say": "{text}",
        "say and agree": "{text}",
        "say with a server": "Go on.",
        "compact": "/compact",
        "undo turn": "/undo",
        "propose": "/plan {text}",
        "revise": "/reject {text}",
        "show": "",
        "run": "/approve",
        "run past drift": "/approve",
        "undo": "/undo plan",
        "undo task": "/undo 1",
        "redo": "/redo plan",
        "list sessions": "",
        "trust": "{text}",
        "interrupt": "{text}",
        "say up to the limit": "{text}",
        "allow edits and say": "{text}",
        "init": "/init",
        "redo turn": "/redo",
        "redo task": "/redo 1",
        "run though stale": "/approve",
        "run and revert drift": "/approve",
        "run into a block": "/approve",
        "continue": "/approve",
        "replan": "/reject Go on.",
    }

    def perform(self, deed: Deed) -> tuple[Cost, str]:
        with connected(self.work, *deed.options) as editor:
            if deed.action == "list sessions":
                editor.call("session/list", {"cwd": str(self.work.root)})
            elif deed.action == "interrupt":
                editor.interrupt(editor.open(), deed.text, self.work.wait_for_start)
            else:
                if deed.action == "say with a server":
                    editor.place["mcpServers"] = [json.loads(deed.text)]
                session = editor.open(deed.session)
                if deed.action == "allow edits and say":
                    editor.call("session/set_mode", {"sessionId": session, "modeId": "build"})
                editor.answer = "reject" if deed.action == "run and revert drift" else "allow"
                if typed := deed.fill(self.actions[deed.action]):
                    editor.prompt(session, typed, deed.document)
        return editor.running.cost, b"".join(editor.lines).decode()

    def talk(self, turns: Sequence[tuple[str, str]]) -> str:
        with connected(self.work) as editor:
            session = editor.open()
            for text, end in turns:
                editor.lines.clear()
                editor.prompt(session, text)
                with our_work():
                    expect_in(end, editor.heard())
            state = f"{editor.running.memory:.0f} MiB"
        self.cost = editor.running.cost
        return state
