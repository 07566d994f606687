"""A scripted model that speaks Chat Completions."""

from __future__ import annotations

import itertools
import json
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from checks import expect, expect_in
from loopback import Json, Request, Response

Call = tuple[str, Json]

fresh = itertools.count(1)


@dataclass
class Reply:
    """Text is streamed in pieces of `piece` characters, after `delay` seconds. It is encoded once, when it is made."""

    text: str = ""
    calls: Sequence[Call] = ()
    reasoning: str = ""
    delay: float = 0.0
    piece: int = 1 << 30
    # What it is billed as.
    tokens: int = 0

    def __post_init__(self) -> None:
        def pieces(text: str) -> list[str]:
            return [text[start : start + self.piece] for start in range(0, len(text), self.piece)]

        deltas: list[Json] = [{"reasoning_content": piece} for piece in pieces(self.reasoning)]
        deltas += [{"content": piece} for piece in pieces(self.text)]
        for index, (name, arguments) in enumerate(self.calls):
            first, *rest = pieces(json.dumps(arguments))
            start = {"id": f"call{next(fresh)}", "function": {"name": name, "arguments": first}}
            parts: list[Json] = [start, *({"function": {"arguments": piece}} for piece in rest)]
            deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
        choices: list[Json] = [{"delta": delta} for delta in deltas]
        choices.append({"delta": {}, "finish_reason": "tool_calls" if self.calls else "stop"})
        bill = [event({}, usage={"prompt_tokens": 1, "completion_tokens": self.tokens})] if self.tokens else []
        self.body = b"".join([*map(event, choices), *bill, b"data: [DONE]\n\n"])


def event(choice: Json, **more: Json) -> bytes:
    return f"data: {json.dumps({'choices': [choice], **more})}\n\n".encode()


def last_words() -> str:
    """Words that no earlier turn ended on."""
    return f"That makes {next(fresh)} in all."


def one_by_one(calls: Sequence[Call]) -> list[Reply]:
    return [Reply(calls=[call]) for call in calls]


def summarising(summary: Reply) -> Callable[[Request], Reply | None]:
    """An aside that answers when a conversation is compacted."""
    return lambda request: summary if b"Summarise the conversation." in request.raw[-1000:] else None


# A response is sent as it is: a failure, or the answer to what is not a request for a reply.
Script = Callable[[Request], Reply | Response]


@dataclass
class Model:
    """Set `script` to say how it answers. Only the last request keeps its body: all of them could take gigabytes."""

    url: str = ""
    script: Script = field(default=lambda _: Reply("Done."))
    requests: list[Request] = field(default_factory=list)
    # What the turn ends on, for a user who waits to see it.
    last_words: str = ""

    @property
    def options(self) -> list[str]:
        return ["--provider", "openai-compatible", "--base-url", self.url]

    def respond(self, request: Request) -> Response:
        try:
            reply = self.script(request)
        except StopIteration:
            return Response(b'{"error": "the script has no more replies"}', status=400)
        if self.requests:
            self.requests[-1].raw = b""
        self.requests.append(request)
        if isinstance(reply, Response):
            return reply
        if reply.delay:
            time.sleep(reply.delay)
        return Response(reply.body, "text/event-stream")

    def follow(self, script: Script, last_words: str = "") -> None:
        self.requests.clear()
        self.script, self.last_words = script, last_words

    def play(
        self,
        replies: Sequence[Reply | Response] = (),
        aside: Callable[[Request], Reply | Response | None] = lambda _: None,
    ) -> None:
        """Gives these replies in order, and then `last_words()`. `aside` may answer first."""
        last = Reply(last_words())
        queue = iter([*replies, last])
        self.follow(lambda request: aside(request) or next(queue), last.text)

    def gaps(self) -> list[float]:
        """The milliseconds from each reply to the next request: planwright's own time."""
        return [(after.received - before.answered) * 1e3 for before, after in itertools.pairwise(self.requests)]

    def usual_gap(self) -> float:
        return statistics.median(self.gaps())

    def heard(self) -> str:
        """The text of the last request's messages."""
        return "\n".join(str(message.get("content")) for message in self.requests[-1].messages)

    def expect_image(self) -> None:
        expect_in("data:image/png;base64,", self.heard()[:10_000])

    def expect_asked(self, name: str) -> None:
        expect(json.loads(self.requests[-1].raw)["model"] == name, "another model was asked")

    def results(self) -> list[str]:
        """The results of the calls in the last request."""
        return [message["content"] for message in self.requests[-1].messages if message["role"] == "tool"]
