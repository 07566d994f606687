"""The five wire formats: how fast each decodes a long reply, and how fast it sends a long history."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass

import samples
from checks import expect
from harness import Project
from loopback import Json, Request, Response, listen
from matrix import Bench, workload
from process import Cost
from scripted import Model, Reply
from turns import reads

STEPS, CALLS_A_REPLY = 20, 20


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


def _converse(work: Project, wire: Format, bodies: list[bytes], *options: str) -> tuple[Cost, str, Model]:
    """Runs a one-shot against a server that gives these bodies in order."""
    model, queue = Model(), iter(bodies)

    def respond(request: Request) -> Response:
        if request.path == "/api/show":
            return Response(b"{}")
        model.requests.append(request)
        return Response(next(queue), "text/event-stream")

    keys = [f"{vendor}_API_KEY=none" for vendor in ("ANTHROPIC", "OPENAI", "GEMINI")]
    with listen(respond) as url:
        chosen = ["--provider", wire.provider, "--base-url", url, "--model", "m", "--context-window", "100000000"]
        return *work.measure(["env", *keys, str(work.binary), *chosen, *options, "Go on."]), model


@workload(10_000, "deltas")
def decode(bench: Bench) -> None:
    for wire in FORMATS:
        body = wire.stream([wire.text] * bench.size)
        cost, answer, _ = min((_converse(bench.work, wire, [body]) for _ in range(3)), key=lambda run: run[0].wall)
        expect(answer.count("word") == bench.size, f"{wire.provider} lost text")
        bench.figure(f"`{wire.provider}`: a one-shot with a long reply", str(cost))


@workload(500, "calls")
def resend(bench: Bench) -> None:
    work, paths = bench.work, samples.tree(bench.work, bench.size // CALLS_A_REPLY)
    work.model.play([Reply(calls=[read] * CALLS_A_REPLY) for read in reads(paths)])
    work.run("Read it all.")
    restore = work.remember_database()
    for wire in FORMATS:
        restore()
        steps = [wire.stream([wire.call({"path": "./" * step + "."})]) for step in range(STEPS)]
        *_, model = _converse(work, wire, [*steps, wire.stream([wire.text])], "--continue")
        expect(len(model.requests) == STEPS + 1, f"{wire.provider} lost a call")
        figure = f"{model.usual_gap():.1f} ms, {len(model.requests[-1].raw) / 1e6:.1f} MB"
        bench.figure(f"`{wire.provider}`: a call and its request, late in a session", figure)
