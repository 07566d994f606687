"""HTTP servers on loopback, which keep count of their own CPU time so that it is not taken for planwright's."""

from __future__ import annotations

import json
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from process import our_work

Json = dict[str, Any]


@dataclass
class Request:
    path: str
    raw: bytes
    received: float
    authorization: str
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
    headers: dict[str, str] = field(default_factory=dict)
    # The connection ends halfway through the body.
    drops: bool = False


def as_json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value).encode(), status=status)


class Server(ThreadingTCPServer):
    """Not `HTTPServer`, which looks up its own name."""

    allow_reuse_address = daemon_threads = True
    # Past the default of 5, a connection waits for a second.
    request_queue_size = 256


@contextmanager
def listen(respond: Callable[[Request], Response], port: int = 0, tls: ssl.SSLContext | None = None) -> Iterator[str]:
    """Serves, by default on a free port, and gives its address."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def parse_request(self) -> bool:
            with our_work():
                return super().parse_request()

        def answer(self) -> None:
            raw = self.rfile.read(int(self.headers["Content-Length"] or 0))
            request = Request(self.path, raw, time.monotonic(), self.headers["Authorization"] or "")
            with our_work():
                response = respond(request)
                headers = {"Content-Type": response.kind, "Content-Length": len(response.body), **response.headers}
                head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
                body = response.body[: len(response.body) // 2] if response.drops else response.body
                whole = f"HTTP/1.1 {response.status} OK\r\n{head}\r\n".encode() + body
            request.answered = time.monotonic()
            self.wfile.write(whole)
            self.close_connection |= response.drops

        do_GET = do_POST = do_DELETE = answer

    with Server(("127.0.0.1", port), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
