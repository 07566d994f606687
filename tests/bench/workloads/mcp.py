"""MCP servers, over standard input and output and over HTTP: many calls, many tools and large results."""

from __future__ import annotations

import json
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import samples
from loopback import Json, Request, Response, listen, our_work
from matrix import Bench, workload
from scripted import Call
from turns import calls

Answer = Callable[[bytes], bytes]


def _server(tools: int, result: str) -> Answer:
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
def _stdio(answer: Answer) -> Iterator[Json]:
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


@contextmanager
def _http(answer: Answer) -> Iterator[Json]:
    def respond(request: Request) -> Response:
        if not request.raw:
            return Response(status=405)
        body = answer(request.raw)
        return Response(body, status=200 if body else 202)

    with listen(respond) as url:
        yield {"type": "http", "url": url}


def _both_ways(bench: Bench, label: str, answer: Answer, made: list[Call], result: str) -> None:
    for name, transport in (("stdio", _stdio), ("HTTP", _http)):
        with transport(answer) as server:
            (bench.work.home / "mcp.json").write_text(json.dumps({"mcpServers": {"mock": server}}))
            bench.feature(f"MCP over {name}: {label}")(partial(calls, made=made, result=result, level="yolo"))


@workload(20, "calls")
def mcp_calls(bench: Bench) -> None:
    made = [("mcp__mock__tool0", {"query": f"number {number}"}) for number in range(bench.size)]
    _both_ways(bench, "calls", _server(10, f"Found it. {samples.sentence(0)}"), made, "Found it.")


@workload(200, "tools")
def mcp_tools(bench: Bench) -> None:
    made = [("mcp_search", {"query": "tool7 class object"}), ("mcp_call", {"name": "mcp__mock__tool7"})]
    _both_ways(bench, "a tool found and called", _server(bench.size, "This is tool7."), made, "tool7")


@workload(1, "MB")
def mcp_result(bench: Bench) -> None:
    answer = _server(10, f"Found it. {samples.code(bench.size * 1_000_000)}")
    _both_ways(bench, "a large result", answer, [("mcp__mock__tool0", {})], "Found it.")
