"""The wire formats: how fast each decodes a long reply, and how fast it sends a long history."""

from __future__ import annotations

import json
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from harness import Json, Project, QuietHandler, Reply, Request, listen, median, project, report

DELTAS = 100_000
HISTORY = (250, 20)  # replies, and calls in each
STEPS = 20


@dataclass
class Format:
    """The events of a piece of text, of a call of `ls`, and of the end."""

    provider: str
    text: Json
    call: Callable[[Json], Json]
    end: Json
    line: str = "data: {}\n\n"

    def stream(self, events: list[Json]) -> bytes:
        return "".join(self.line.format(json.dumps(event)) for event in [*events, self.end]).encode()


FORMATS = [
    Format(
        "openai-compatible",
        {"choices": [{"delta": {"content": "word "}}]},
        lambda args: {"choices": [{"delta": {"tool_calls": [{"function": {"name": "ls", "arguments": args}}]}}]},
        {"choices": [{"finish_reason": "stop"}]},
    ),
    Format(
        "anthropic",
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "word "}},
        lambda args: {
            "type": "content_block_start",
            "content_block": {"type": "tool_use", "name": "ls", "input": args},
        },
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    ),
    Format(
        "openai",
        {"type": "response.output_text.delta", "delta": "word "},
        lambda args: {
            "type": "response.output_item.done",
            "item": {"type": "function_call", "name": "ls", "arguments": json.dumps(args)},
        },
        {"type": "response.completed"},
    ),
    Format(
        "gemini",
        {"candidates": [{"content": {"parts": [{"text": "word "}]}}]},
        lambda args: {"candidates": [{"content": {"parts": [{"functionCall": {"name": "ls", "args": args}}]}}]},
        {"candidates": [{"finishReason": "STOP"}]},
    ),
    Format(
        "ollama",
        {"message": {"content": "word "}},
        lambda args: {"message": {"tool_calls": [{"function": {"name": "ls", "arguments": args}}]}},
        {"done": True},
        "{}\n",
    ),
]


@dataclass
class Player:
    """Gives these bodies in order, and then the last again."""

    bodies: list[bytes]
    url: str = ""
    requests: list[Request] = field(default_factory=list)


@contextmanager
def play(bodies: list[bytes]) -> Iterator[Player]:
    player = Player(bodies)

    class Handler(QuietHandler):
        def do_POST(self) -> None:
            request = Request(self.rfile.read(int(self.headers["Content-Length"])), time.monotonic())
            body = b"{}"
            if self.path != "/api/show":
                body = bodies[min(len(player.requests), len(bodies) - 1)]
                player.requests.append(request)
            request.answered = time.monotonic()
            self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)

    with listen(Handler) as url:
        player.url = url
        yield player


def command(work: Project, wire: Format, player: Player, *arguments: str) -> list[str]:
    keys = [f"{vendor}_API_KEY=none" for vendor in ("ANTHROPIC", "OPENAI", "GEMINI")]
    model = ["--provider", wire.provider, "--base-url", player.url, "--model", "m", "--context-window", "100000000"]
    return ["env", *keys, str(work.binary), *model, *arguments]


def decode(work: Project, wire: Format) -> None:
    with play([wire.stream([wire.text] * DELTAS)]) as player:
        result = median(lambda: work.time(command(work, wire, player, "Talk.")), 3)
    if result.stdout.count("word") != DELTAS:
        raise RuntimeError(f"{wire.provider} lost text")
    report(f"{wire.provider}: a whole one-shot whose reply has {DELTAS:,} deltas", result)


def resend(work: Project, wire: Format) -> None:
    steps = [wire.stream([wire.call({"path": "./" * step + "."})]) for step in range(STEPS)]
    with play([*steps, wire.stream([wire.text])]) as player:
        work.time(command(work, wire, player, "--continue", "Go on."))
    requests = player.requests
    gap = statistics.median(after.received - before.answered for before, after in pairwise(requests))
    label = f"{wire.provider}: from a call to the next request, {len(requests[-1].raw) / 1e6:.1f} MB of history"
    report(label, f"{gap * 1e3:.1f} ms")


def run(binary: Path) -> None:
    with project(binary) as work:
        for wire in FORMATS:
            decode(work, wire)
        replies, calls = HISTORY
        work.fill(replies)
        reads = [("read_file", {"path": f"src/p0/m{number // 50}/f{number}.py"}) for number in range(replies)]
        work.model.play([*(Reply(calls=[read] * calls) for read in reads), Reply("Done.")])
        work.run("Read it all.")
        for wire in FORMATS:
            resend(work, wire)
