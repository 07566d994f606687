"""An editor's view: opening a session, a streamed reply, tool calls, running a plan, and loading a session."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Json, Project, Reply, project, report


class Editor:
    """Takes the first option of every permission request."""

    def __init__(self, work: Project, agent: subprocess.Popen[bytes]) -> None:
        assert agent.stdin and agent.stdout
        self.input, self.output = agent.stdin, agent.stdout
        self.place: Json = {"cwd": str(work.root), "mcpServers": []}
        self.session = ""

    def send(self, message: Json) -> None:
        self.input.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.input.flush()

    def call(self, method: str, params: Json) -> Json:
        self.send({"id": 0, "method": method, "params": params})
        for line in self.output:
            # Updates are not parsed, so that the time is planwright's and not Python's.
            if b'"method":"session/update"' in line[:60]:
                continue
            message = json.loads(line)
            if "method" in message:
                outcome = {"outcome": "selected", "optionId": message["params"]["options"][0]["optionId"]}
                self.send({"id": message["id"], "result": {"outcome": outcome}})
            elif "error" in message:
                raise RuntimeError(f"{method}: {message['error']}")
            else:
                return dict(message["result"])
        raise RuntimeError("planwright ended early")

    def open(self) -> None:
        self.session = self.call("session/new", self.place)["sessionId"]

    def prompt(self, text: str) -> None:
        self.call("session/prompt", {"sessionId": self.session, "prompt": [{"type": "text", "text": text}]})


@contextmanager
def connect(work: Project) -> Iterator[Editor]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*work.command, "acp"], cwd=work.root, env=work.environment, stdin=pipe, stdout=pipe
    ) as agent:
        editor = Editor(work, agent)
        editor.call("initialize", {"protocolVersion": 1})
        yield editor


@contextmanager
def timed(label: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    report(label, f"{(time.monotonic() - started) * 1e3:.1f} ms")


def run(binary: Path) -> None:
    with project(binary) as work:
        # The first run makes the database.
        work.run("hello")
        with timed("start, open a session and end"), connect(work) as editor:
            editor.open()

    for scale in (1, 10):
        with project(binary) as work, connect(work) as editor:
            editor.open()
            work.model.play([Reply("word " * 2000 * scale, piece=5)])
            with timed(f"a reply in {2000 * scale} pieces"):
                editor.prompt("talk")

            for number in range(20 * scale):
                work.write(f"f{number}.txt", "line\n" * 40)
            reads = [Reply(calls=[("read_file", {"path": f"f{number}.txt"})]) for number in range(20 * scale)]
            work.model.play([*reads, Reply("Done.")])
            with timed(f"{len(reads)} reads, one a reply"):
                editor.prompt("read")

            tasks = "".join(f"### {number}. Step {number}\n- Check: `true`\n\n" for number in range(1, 10 * scale + 1))
            work.model.play([Reply(f"<plan>\n# Work\n\n## Tasks\n\n{tasks}</plan>", piece=20), *[Reply("Done.")] * 100])
            with timed(f"propose, approve and run {10 * scale} tasks"):
                editor.prompt("/plan work")

            with timed(f"load that session ({30 * scale + 3} replies)"):
                editor.call("session/load", {"sessionId": editor.session, **editor.place})
