"""What the benchmarks share: a scripted model on loopback, a throw-away project, and a stopwatch."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass
class Reply:
    """Text is streamed in pieces of `piece` characters, after `delay` seconds."""

    text: str = ""
    calls: Sequence[tuple[str, Json]] = ()
    delay: float = 0.0
    piece: int = 1 << 30


@dataclass
class Request:
    raw: bytes
    received: float
    answered: float = 0.0

    @property
    def messages(self) -> list[Json]:
        messages: list[Json] = json.loads(self.raw)["messages"]
        return messages


Script = Callable[[Request], Reply]


@dataclass
class Model:
    """A Chat Completions server. Set `script` to say how it answers."""

    url: str = ""
    script: Script = field(default=lambda _: Reply("Done."))
    requests: list[Request] = field(default_factory=list)

    def play(self, replies: Sequence[Reply]) -> None:
        """Gives these replies in order, and forgets earlier requests."""
        queue = iter(replies)
        self.requests.clear()
        self.script = lambda _: next(queue)

    def gaps(self) -> list[float]:
        """The seconds from each reply to the next request: planwright's own time."""
        return [after.received - before.answered for before, after in zip(self.requests, self.requests[1:])]


def _stream(reply: Reply) -> bytes:
    starts = range(0, len(reply.text), reply.piece)
    deltas: list[Json] = [{"content": reply.text[start : start + reply.piece]} for start in starts]
    for index, (name, arguments) in enumerate(reply.calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        deltas.append({"tool_calls": [{"index": index, "id": f"call{time.monotonic_ns()}", "function": function}]})
    choices: list[Json] = [{"delta": delta} for delta in deltas]
    choices.append({"delta": {}, "finish_reason": "tool_calls" if reply.calls else "stop"})
    lines = [f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices]
    return "".join([*lines, "data: [DONE]\n\n"]).encode()


class QuietHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def listen(handler: type[QuietHandler]) -> Iterator[str]:
    """Serves on a free loopback port, and gives its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def serve() -> Iterator[Model]:
    model = Model()

    class Handler(QuietHandler):
        def do_POST(self) -> None:
            request = Request(self.rfile.read(int(self.headers["Content-Length"])), time.monotonic())
            model.requests.append(request)
            reply = model.script(request)
            body = _stream(reply)
            time.sleep(reply.delay)
            head = f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(body)}\r\n\r\n"
            request.answered = time.monotonic()
            self.wfile.write(head.encode() + body)

    with listen(Handler) as url:
        model.url = f"{url}/v1"
        yield model


@dataclass
class Run:
    """One run of a program: seconds, and peak memory in MiB."""

    wall: float
    cpu: float
    memory: float
    stdout: str

    def __str__(self) -> str:
        return f"{self.wall * 1e3:.1f} ms, {self.cpu * 1e3:.0f} ms CPU, {self.memory:.0f} MiB"


@dataclass
class Project:
    binary: Path
    root: Path
    model: Model

    @property
    def environment(self) -> dict[str, str]:
        homes = {"HOME": str(self.root.parent / "user"), "PLANWRIGHT_HOME": str(self.root.parent / "planwright")}
        return {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "TERM": "xterm-256color", **homes}

    @property
    def command(self) -> list[str]:
        provider = ["--provider", "openai-compatible", "--base-url", self.model.url]
        return [str(self.binary), *provider, "--model", "scripted", "--context-window", "100000000"]

    def write(self, path: str, content: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(content)

    def fill(self, files: int) -> None:
        """Makes a source tree of that many small files, fifty to a folder."""
        for number in range(files):
            folder = f"src/p{number // 2500}/m{number // 50}"
            self.write(f"{folder}/f{number}.py", f"def f{number}(x):\n    return x + {number}\n" * 10)

    def time(self, command: Sequence[str], expect: int = 0) -> Run:
        """Runs any program in the workspace, and fails unless it exits with `expect`."""
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err, tempfile.NamedTemporaryFile() as peak:
            # A child's peak memory starts at that of the process that forked it, so GNU time does the forking.
            command = ["/usr/bin/time", "--quiet", "--format=%M", f"--output={peak.name}", *command]
            started = time.monotonic()
            process = subprocess.Popen(
                command, cwd=self.root, env=self.environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.monotonic() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            err.seek(0)
            if process.returncode != expect:
                raise RuntimeError(f"{command} exited with {process.returncode}:\n{err.read().decode()[-2000:]}")
            return Run(wall, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024, out.read().decode())

    def run(self, *arguments: str, expect: int = 0) -> Run:
        return self.time([*self.command, *arguments], expect)

    def import_plan(self, markdown: str) -> str:
        """Gives the plan's id."""
        file = self.root.parent / "plan.md"
        file.write_text(markdown)
        return str(json.loads(self.run("plan", "import", str(file), "--json").stdout)["id"])


@contextmanager
def project(binary: Path) -> Iterator[Project]:
    """An empty workspace with a home and a model of its own."""
    with tempfile.TemporaryDirectory() as folder, serve() as model:
        for name in ("work", "user"):
            (Path(folder) / name).mkdir()
        yield Project(binary, Path(folder).resolve() / "work", model)


def median(measure: Callable[[], Run], times: int = 5) -> Run:
    runs = [measure() for _ in range(times)]
    wall = statistics.median_low(run.wall for run in runs)
    return next(run for run in runs if run.wall == wall)


def report(label: str, figure: object) -> None:
    print(f"  {label:<70} {figure}", flush=True)
