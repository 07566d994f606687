"""MCP servers, over standard input and output and over HTTP: many calls, many tools, large results and a login."""

from __future__ import annotations

import json
import re
from functools import partial
from http.client import HTTPConnection
from urllib.parse import parse_qsl, urlsplit

import samples
import terminal
from checks import expect, expect_in
from harness import Project
from interfaces import User
from loopback import listen
from matrix import Bench, workload
from mcp_mocks import Answer, Guarded, http, server, stdio
from process import Cost, our_work
from scripted import Call
from turns import calls

TRANSPORTS = {"stdio": stdio, "HTTP": http}


def _queries(count: int) -> list[Call]:
    return [("mcp__mock__tool0", {"query": f"number {number}"}) for number in range(count)]


def _both_ways(bench: Bench, label: str, answer: Answer, made: list[Call], result: str) -> None:
    for name, transport in TRANSPORTS.items():
        with transport(answer) as entry:
            (bench.work.home / "mcp.json").write_text(json.dumps({"mcpServers": {"mock": entry}}))
            bench.feature(f"MCP over {name}: {label}")(partial(calls, made=made, result=result, level="yolo"))


@workload(20, "calls")
def mcp_calls(bench: Bench) -> None:
    _both_ways(bench, "calls", server(10, f"Found it. {samples.sentence(0)}"), _queries(bench.size), "Found it.")


@workload(20, "calls")
def mcp_from_editor(bench: Bench) -> None:
    for name, transport in TRANSPORTS.items():
        with transport(server(10, "Found it.")) as entry:
            supplied = json.dumps({"name": "mock", "env" if name == "stdio" else "headers": [], **entry})
            trial = partial(calls, made=_queries(bench.size), result="Found it.", level="yolo")
            bench.feature(f"MCP over {name}: calls of an editor's server")(
                partial(trial, action="say with a server", text=supplied)
            )


@workload(200, "tools")
def mcp_tools(bench: Bench) -> None:
    made = [("mcp_search", {"query": "tool7 class object"}), ("mcp_call", {"name": "mcp__mock__tool7"})]
    _both_ways(bench, "a tool found and called", server(bench.size, "This is tool7."), made, "tool7")


@workload(1, "MB")
def mcp_result(bench: Bench) -> None:
    answer = server(10, f"Found it. {samples.code(bench.size * 1_000_000)}")
    _both_ways(bench, "a large result", answer, [("mcp__mock__tool0", {})], "Found it.")


def _log_in(work: Project) -> Cost:
    """Plays the browser, which comes back from the login page at once."""
    with terminal.opened(work, ["mcp", "login", "mock"]) as screen:
        screen.wait_for("redirect_uri=")
        with our_work():
            query = dict(parse_qsl(re.findall(r"/authorization\?(\S+)", str(screen.grid))[0]))
            back = urlsplit(query["redirect_uri"])
            browser = HTTPConnection("127.0.0.1", back.port)
            browser.request("GET", f"{back.path}?code=granted&state={query['state']}")
        screen.wait_for("Logged in")
        browser.close()
    return screen.running.cost


@workload(20, "calls")
def mcp_login(bench: Bench) -> None:
    work, mock = bench.work, Guarded(server(10, "Found it."))
    with listen(mock.respond) as mock.url:
        work.run("mcp", "add", "mock", f"{mock.url}/mcp")
        _log_in(work)

        @bench.feature("MCP with OAuth: a token refreshed, and calls")
        def _(user: User) -> None:
            mock.revoke()
            calls(user, _queries(bench.size), "Found it.", "yolo")


@workload()
def mcp_commands(bench: Bench) -> None:
    work, mock = bench.work, Guarded(server(10, ""))

    def command(name: str, *arguments: str, prints: str) -> None:
        cost, printed = work.measure([*work.command, "mcp", name, *arguments])
        expect_in(prints, printed)
        bench.figure(f"`mcp {name}`", str(cost))

    with listen(mock.respond) as mock.url:
        command("add", "mock", f"{mock.url}/mcp", prints="Added")
        bench.figure("`mcp login`", str(_log_in(work)))
        command("list", prints="tools (10)")
        command("logout", "mock", prints="Logged out")
        expect_in("mcp login mock", work.run("mcp", "list"))
        command("remove", "mock", prints="Removed")
        expect("mock" not in (work.home / "mcp.json").read_text(), "the server is still there")
