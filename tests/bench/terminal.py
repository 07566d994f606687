"""planwright in a pseudo-terminal: keys to send, and effects to wait for and to time."""

from __future__ import annotations

import fcntl
import os
import re
import select
import signal
import struct
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from checks import Failed
from grid import COLUMNS, ROWS, Grid
from harness import Project
from process import Running, measured, not_its_time

# The screen takes no answer within a quarter of a second of a question.
READING_TIME = 0.3
# Seconds, past the rest between two frames.
REST = 0.03
SILENCE = 20
KEYS = 60


def _set_width(descriptor: int, columns: int) -> None:
    fcntl.ioctl(descriptor, termios.TIOCSWINSZ, struct.pack("4H", ROWS, columns, 0, 0))


class Terminal:
    def __init__(self, work: Project, descriptor: int, running: Running) -> None:
        self.work, self.descriptor, self.running, self.grid = work, descriptor, running, Grid()

    def read(self, seconds: float = SILENCE) -> bool:
        """False if nothing came, or the program has ended."""
        try:
            data = os.read(self.descriptor, 1 << 16) if select.select([self.descriptor], [], [], seconds)[0] else b""
        except OSError:
            return False
        self.grid.take(data)
        return bool(data)

    def send(self, keys: str) -> None:
        """It reads meanwhile, or a long paste and the frames that it causes would wait for each other."""
        rest = memoryview(keys.encode())
        while rest:
            readable, writable, _ = select.select([self.descriptor], [self.descriptor], [], SILENCE)
            if (readable or not writable) and not self.read(0):
                raise Failed(f"it takes no more keys:\n{self.grid}")
            if writable:
                rest = rest[os.write(self.descriptor, rest[: 1 << 16]) :]

    def shows(self, pattern: str) -> bool:
        return bool(re.search(pattern, str(self.grid)))

    def wait_for(self, pattern: str) -> None:
        while not self.shows(pattern):
            if not self.read():
                raise Failed(f"{pattern!r} never appeared:\n{self.grid}")

    def settle(self, quiet: float = READING_TIME) -> None:
        """Lets the time pass that a user takes to read."""
        began = time.monotonic()
        while self.read(quiet):
            pass
        not_its_time.append(time.monotonic() - began)

    def echo(self, keys: str, shows: str) -> float:
        """The milliseconds until the keys have that effect."""
        began = time.monotonic()
        self.send(keys)
        self.wait_for(shows)
        return (time.monotonic() - began) * 1e3

    def drawing_time(self) -> float:
        """The CPU milliseconds of the thread that draws."""
        return int(Path(f"/proc/{self.running.pid}/schedstat").read_text().split()[0]) / 1e6

    def typing(self) -> str:
        """A key's usual echo, and the cost of its frame."""
        self.settle()
        before = self.drawing_time()
        echo = median(self.echo("ж", "ж" * count) for count in range(1, KEYS + 1))
        return f"{echo:.2f} ms, {(self.drawing_time() - before) / KEYS:.2f} ms CPU"

    def resize(self, columns: int) -> float:
        """The milliseconds until the composer has that width."""
        began = time.monotonic()
        _set_width(self.descriptor, columns)
        # The kernel would tell only a program whose controlling terminal it is.
        os.kill(self.running.pid, signal.SIGWINCH)
        self.wait_for(f"╭{'─' * (columns - 2)}╮")
        return (time.monotonic() - began) * 1e3

    def quit(self) -> None:
        """Ctrl+C closes whatever is open, and Ctrl+D leaves."""
        self.send("\x03\x04")


@contextmanager
def opened(work: Project, arguments: Sequence[str] = (), parent: Sequence[str] = ()) -> Iterator[Terminal]:
    """Runs planwright, under `parent` if there is one, and on leaving waits for its end."""
    near, far = os.openpty()
    _set_width(far, COLUMNS)
    os.set_blocking(near, False)
    try:
        with measured([*parent, *work.command, *arguments], work.root, work.environment, [far] * 3) as running:
            os.close(far)
            terminal = Terminal(work, near, running)
            yield terminal
            while terminal.read():
                pass
    finally:
        os.close(near)
