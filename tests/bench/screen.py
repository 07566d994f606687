"""The screen in a pseudo-terminal: start-up, idling, the cost of a frame, and completion. It needs Linux's /proc."""

from __future__ import annotations

import fcntl
import json
import os
import select
import socket
import statistics
import struct
import subprocess
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Project, Reply, project, report

# Only the cells that change are written, so each thing that is waited for is one character that is nowhere else.
KEY, MARK = "ж", "Ω"


@dataclass
class Screen:
    terminal: int
    pid: int
    started: float

    def send(self, keys: str) -> None:
        os.write(self.terminal, keys.encode())

    def wait_for(self, text: str) -> None:
        seen = b""
        while text.encode() not in seen:
            if not select.select([self.terminal], [], [], 60)[0]:
                raise RuntimeError(f"{text!r} never appeared")
            seen = seen[-16:] + os.read(self.terminal, 1 << 16)

    def answer_time(self, keys: str, shown: str) -> float:
        """Milliseconds from the keys to the text."""
        began = time.monotonic()
        self.send(keys)
        self.wait_for(shown)
        return (time.monotonic() - began) * 1e3

    def settle(self) -> None:
        while select.select([self.terminal], [], [], 0.3)[0]:
            os.read(self.terminal, 1 << 16)

    def drawing_time(self) -> float:
        """The CPU milliseconds of the thread that draws."""
        return int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[0]) / 1e6

    def wake_ups(self) -> int:
        return sum(int(file.read_text().split()[2]) for file in Path(f"/proc/{self.pid}/task").glob("*/schedstat"))

    def memory(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20

    def typing(self, keys: int = 60) -> str:
        """Each key is one frame."""
        self.settle()
        before = self.drawing_time()
        echo = statistics.median(self.answer_time(KEY, KEY) for _ in range(keys))
        return f"{(self.drawing_time() - before) / keys:.2f} ms CPU a frame, echo {echo:.2f} ms"


@contextmanager
def opened(work: Project, *arguments: str) -> Iterator[Screen]:
    terminal, far_end = os.openpty()
    fcntl.ioctl(far_end, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    started = time.monotonic()
    command = ["setsid", "--ctty", *work.command, *arguments]
    process = subprocess.Popen(command, cwd=work.root, env=work.environment, stdin=far_end, stdout=far_end)
    os.close(far_end)
    try:
        yield Screen(terminal, process.pid, started)
    finally:
        process.kill()
        process.wait()
        os.close(terminal)


def start_and_idle(work: Project) -> None:
    times = []
    for _ in range(5):
        with opened(work) as screen:
            screen.wait_for("›")
            screen.answer_time(KEY, KEY)
            times.append((time.monotonic() - screen.started) * 1e3)
    report("first key shown", f"{statistics.median(times):.1f} ms")
    with opened(work) as screen:
        screen.settle()
        before = screen.wake_ups()
        time.sleep(3)
        report("idle for 3 s", f"{screen.wake_ups() - before} wake-ups, {screen.memory():.0f} MiB")


def long_session(work: Project, messages: int) -> None:
    turn = "Turn {0}: `src/store_{0}.rs` keeps **every** entry.\n\n- so memory grows\n- and nothing is evicted"
    replies = [
        Reply(turn.format(number), [("glob", {"pattern": f"*_{number}.rs"})]) for number in range(messages // 2 - 1)
    ]
    queue = iter([*replies, Reply(MARK)])

    def answer(_: object) -> Reply:
        work.model.requests.clear()  # they would take gigabytes
        return next(queue)

    work.model.script = answer
    work.run("go")
    with opened(work, "--continue") as screen:
        screen.wait_for(MARK)
        report(f"resume {messages} messages", f"{(time.monotonic() - screen.started) * 1e3:.0f} ms")
        report(f"typing, with {messages} messages", f"{screen.typing()}, {screen.memory():.0f} MiB")


def stream_code(work: Project, lines: int) -> None:
    """Streams one code block, and measures its last 100 lines, each of which comes alone and is a frame or two."""
    code = [f'    let value_{number} = cache.get({number}, "key")?; // look it up\n' for number in range(lines)]
    head_is_shown = threading.Event()

    def serve(listener: socket.socket) -> None:
        with listener.accept()[0] as connection:
            connection.recv(1 << 20)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
            for text in ["```rust\n" + "".join(code[:-100]) + f"// {MARK}\n", *code[-100:], f"// {KEY}\n"]:
                connection.sendall(f"data: {json.dumps({'choices': [{'delta': {'content': text}}]})}\n\n".encode())
                head_is_shown.wait()
                time.sleep(0.025)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        work.model.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        with opened(work) as screen:
            screen.wait_for("›")
            screen.answer_time("go\r", MARK)
            time.sleep(2)  # for the highlighter to catch up
            before = screen.drawing_time()
            head_is_shown.set()
            screen.wait_for(KEY)
            report(
                f"a streaming code block, at line {lines}",
                f"{(screen.drawing_time() - before) / 100:.2f} ms CPU a line",
            )


def complete(work: Project, files: int) -> None:
    work.fill(files)
    work.write(f"src/haystack/needle_{MARK}.py", "")
    with opened(work) as screen:
        screen.wait_for("›")
        first = screen.answer_time("@needle", MARK)
        times = []
        for _ in range(9):
            screen.answer_time("\x15@f123", "123.py")
            screen.settle()
            times.append(screen.answer_time("\x15@hayned", MARK))
        report(f"@ among {files} files", f"{first:.0f} ms at first, then {statistics.median(times):.0f} ms")
        report(f"typing a path among {files} files", screen.typing())


def large_plan(work: Project, tasks: int) -> None:
    text = "".join(
        f"### {n}. Change part {n}\n- Files: `p{n}.py`\n- Check: `python3 p{n}.py`\n\n" for n in range(1, tasks + 1)
    )
    (work.root / "plan.md").write_text(f"# Many parts {MARK}\n\n## Tasks\n\n{text}")
    with opened(work) as screen:
        screen.wait_for("›")
        report(f"import and show {tasks} tasks", f"{screen.answer_time('/import plan.md' + chr(13), MARK):.0f} ms")
        report(f"typing, with {tasks} tasks", screen.typing())


def run(binary: Path) -> None:
    with project(binary) as work:
        start_and_idle(work)
    sizes = [
        (long_session, (50, 5000)),
        (stream_code, (200, 2000)),
        (complete, (5000, 50_000)),
        (large_plan, (50, 500)),
    ]
    for measure, pair in sizes:
        for size in pair:
            with project(binary) as work:
                measure(work, size)
