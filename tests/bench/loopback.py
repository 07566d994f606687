"""HTTP servers on loopback, which keep count of their own CPU time so that it is not taken for planwright's."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

# The seconds that were ours and not planwright's: a server at work, or a user who waits.
not_its_time: list[float] = []


@contextmanager
def our_work() -> Iterator[None]:
    began = time.thread_time()
    yield
    not_its_time.append(time.thread_time() - began)


@dataclass
class Request:
    path: str
    raw: bytes
    received: float
    answered: float = 0.0

    @property
    def messages(self) -> list[Json]:
        messages: list[Json] = json.loads(self.raw)["messages"]
        return messages


@dataclass
class Response:
    body: bytes = b""
    kind: str = "application/json"
    status: int = 200


class Server(ThreadingHTTPServer):
    # Past the default of 5, a connection waits for a second.
    request_queue_size = 256


@contextmanager
def listen(respond: Callable[[Request], Response]) -> Iterator[str]:
    """Serves on a free port, and gives its address."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def parse_request(self) -> bool:
            with our_work():
                return super().parse_request()

        def answer(self) -> None:
            request = Request(self.path, self.rfile.read(int(self.headers["Content-Length"] or 0)), time.monotonic())
            with our_work():
                response = respond(request)
                head = f"HTTP/1.1 {response.status} OK\r\nContent-Type: {response.kind}\r\n"
                whole = f"{head}Content-Length: {len(response.body)}\r\n\r\n".encode() + response.body
            request.answered = time.monotonic()
            self.wfile.write(whole)

        do_GET = do_POST = do_DELETE = answer

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
