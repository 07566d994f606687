"""MCP servers on loopback: behind a program, over HTTP, and with a login."""

from __future__ import annotations

import json
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import samples
from loopback import Json, Request, Response, as_json, listen
from process import our_work

Answer = Callable[[bytes], bytes]


def server(tools: int, result: str) -> Answer:
    """Gives the answer to a message, or nothing to a notification."""
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in ("project", "query", "cursor")}}
    listed = [{"name": f"tool{n}", "description": samples.sentence(n), "inputSchema": schema} for n in range(tools)]
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    results = {
        "initialize": json.dumps({**greeting, "serverInfo": {"name": "mock", "version": "1"}}),
        "tools/list": json.dumps({"tools": listed}),
        "tools/call": json.dumps({"content": [{"type": "text", "text": result}]}),
    }

    def answer(line: bytes) -> bytes:
        message = json.loads(line)
        if "id" not in message:
            return b""
        return f'{{"jsonrpc":"2.0","id":{json.dumps(message["id"])},"result":{results[message["method"]]}}}\n'.encode()

    return answer


@contextmanager
def stdio(answer: Answer) -> Iterator[Json]:
    """The program that planwright starts only relays to this process, so that Python's CPU is not counted."""

    class Handler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self) -> None:
            for line in self.rfile:
                # Or the relay would hold back what follows a notification for 40 ms.
                self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
                with our_work():
                    reply = answer(line)
                self.wfile.write(reply)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        relay = f"exec 3<>/dev/tcp/127.0.0.1/{server.server_address[1]}; cat <&3 & cat >&3; kill $!; wait"
        try:
            yield {"command": "bash", "args": ["-c", relay]}
        finally:
            server.shutdown()


def over_http(answer: Answer, request: Request) -> Response:
    if not request.raw:
        return Response(status=405)
    body = answer(request.raw)
    return Response(body, status=200 if body else 202)


@contextmanager
def http(answer: Answer) -> Iterator[Json]:
    with listen(partial(over_http, answer)) as url:
        yield {"type": "http", "url": url}


@dataclass
class Guarded:
    """A server over HTTP that is its own OAuth authority. Only the latest access token is good."""

    answer: Answer
    url: str = ""
    issued: int = 0

    def revoke(self) -> None:
        self.issued += 1

    def respond(self, request: Request) -> Response:
        match request.path:
            case "/mcp" if request.authorization == f"Bearer access{self.issued}":
                return over_http(self.answer, request)
            case "/mcp":
                challenge = f'Bearer resource_metadata="{self.url}/resource"'
                return Response(status=401, headers={"WWW-Authenticate": challenge})
            case "/resource" | "/.well-known/oauth-protected-resource/mcp":
                return as_json({"resource": f"{self.url}/mcp", "authorization_servers": [self.url]})
            case "/.well-known/oauth-authorization-server":
                places = {
                    f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "registration")
                }
                supported = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
                return as_json({"issuer": self.url, **places, **supported})
            case "/registration":
                return as_json({"client_id": "client", "redirect_uris": json.loads(request.raw)["redirect_uris"]}, 201)
            case "/token":
                self.revoke()
                return as_json(
                    {"access_token": f"access{self.issued}", "token_type": "Bearer", "refresh_token": "more"}
                )
        return Response(status=404)
