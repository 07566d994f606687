"""What only the screen has: the first key, idling, the cost of a frame, and `@` completion."""

from __future__ import annotations

import socket
import threading
import time
from pathlib import Path
from statistics import median

import plans
import samples
from interfaces.screen import OPEN, READY, without
from matrix import Bench, workload
from scripted import Reply, event
from terminal import REST, Terminal, opened

IDLE_SECONDS, LAST_LINES = 3, 100
CLEAR_LINE = "\x15"


def _wake_ups(screen: Terminal) -> int:
    threads = Path(f"/proc/{screen.running.pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[2]) for file in threads)


def _typing(screen: Terminal) -> str:
    """It ends the program."""
    figure = screen.typing()
    screen.quit()
    return figure


@workload()
def first_key_and_idle(bench: Bench) -> None:
    times = []
    for _ in range(9):
        with opened(bench.work) as screen:
            screen.wait_for("›")
            screen.echo("ж", "ж")
            times.append((time.monotonic() - screen.running.started) * 1e3)
            screen.quit()
    bench.figure("The first key shown", f"{median(times):.1f} ms")
    with opened(bench.work) as screen:
        screen.wait_for(OPEN)
        screen.settle()
        before = _wake_ups(screen)
        time.sleep(IDLE_SECONDS)
        figure = f"{_wake_ups(screen) - before} wake-ups, {screen.running.memory:.0f} MiB"
        bench.figure(f"Idle for {IDLE_SECONDS} s", figure)
        screen.quit()


@workload(500, "messages")
def long_conversation(bench: Bench) -> None:
    work, numbers = bench.work, range(bench.size // 2)
    work.model.play(
        [Reply(f"**{n}.** {samples.sentence(n)[:60]}", [("glob", {"pattern": f"{n}.rs"})]) for n in numbers]
    )
    work.run("Go on.")
    with opened(work, ["--continue"]) as screen:
        screen.wait_for(work.model.last_words)
        bench.figure("A key's echo and its frame, in a long conversation", _typing(screen))


@workload(50, "tasks")
def large_plan(bench: Bench) -> None:
    with opened(bench.work, ["--resume", plans.propose(bench.work, plans.text(bench.size)).session]) as screen:
        screen.wait_for(READY)
        bench.figure("A key's echo and its frame, beside a plan", _typing(screen))


@workload(5000, "files")
def completion(bench: Bench) -> None:
    samples.tree(bench.work, bench.size, length=0)
    bench.work.write("src/haystack/needle_found.py", "")
    with opened(bench.work) as screen:
        screen.wait_for(OPEN)
        first, later = screen.echo("@needle", "needle_found"), []
        for _ in range(9):
            screen.echo(f"{CLEAR_LINE}@f12", without("needle_found") + r"[\s\S]*f12\.py")
            time.sleep(REST)
            later.append(screen.echo(f"{CLEAR_LINE}@hayned", "needle_found"))
        bench.figure("`@` completion, at first and after", f"{first:.0f} ms, {median(later):.1f} ms")
        bench.figure("A key's echo and its frame, in such a path", _typing(screen))


@workload(200, "lines")
def code_block(bench: Bench) -> None:
    """Measures the block's last lines, each of which comes alone and is a frame or two."""
    code, head_is_shown = samples.lines(bench.size).splitlines(keepends=True), threading.Event()
    pieces = [f"```python\n{''.join(code[:-LAST_LINES])}# Head\n", *code[-LAST_LINES:], "# Tail\n"]

    def serve(listener: socket.socket) -> None:
        with listener.accept()[0] as connection:
            connection.recv(1 << 20)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
            for text in pieces:
                connection.sendall(event({"delta": {"content": text}}))
                head_is_shown.wait()
                time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        bench.work.model.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        with opened(bench.work) as screen:
            screen.wait_for(OPEN)
            screen.echo("Go on.\r", "# Head")
            time.sleep(1)  # for the highlighter to catch up
            before = screen.drawing_time()
            head_is_shown.set()
            screen.wait_for("# Tail")
            bench.figure(
                "A line of a streaming code block", f"{(screen.drawing_time() - before) / LAST_LINES:.2f} ms CPU"
            )
            screen.quit()
