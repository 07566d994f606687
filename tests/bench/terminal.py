"""A pseudo-terminal, with just enough of an emulator to read what planwright draws."""

from __future__ import annotations

import codecs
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

from harness import Project
from loopback import not_its_time
from process import Failed, Running, measured

ROWS, COLUMNS = 40, 120
# The screen takes no answer within a quarter of a second of a question.
READING_TIME = 0.3
SILENCE = 20
KEYS = 60

COLOUR = re.compile(r"\x1b\[[\d;]*m")
UNFINISHED = re.compile(r"\x1b(\[[\d;?<>]*|\][^\x07\x1b]*\x1b?)?\Z")
TOKEN = re.compile(r"([^\x00-\x1f]+)|\x1b\[([\d;?<>]*)(.)|\x1b\]([^\x07\x1b]*)(?:\x07|\x1b\\)|([\r\n])")


class Grid:
    def __init__(self) -> None:
        self.rows = [""] * ROWS
        self.title = self.unfinished = ""
        self.x = self.y = 0
        self.region = (0, ROWS)
        self.decode = codecs.getincrementaldecoder("utf-8")("replace").decode

    def __str__(self) -> str:
        """The window's title is the first line."""
        return "\n".join([f"title: {self.title}", *self.rows])

    def take(self, data: bytes) -> None:
        stream = COLOUR.sub("", self.unfinished + self.decode(data))
        cut = UNFINISHED.search(stream)
        stream, self.unfinished = (stream[: cut.start()], cut[0]) if cut else (stream, "")
        for text, numbers, code, command, control in TOKEN.findall(stream):
            if text:
                row = self.rows[self.y].ljust(self.x)
                self.rows[self.y] = row[: self.x] + text + row[self.x + len(text) :]
                self.x += len(text)
            elif control == "\r":
                self.x = 0
            elif control and self.y == ROWS - 1:
                self.obey("S", 1)
            elif control:
                self.y += 1
            elif command.startswith("2;"):
                self.title = command[2:]
            elif code and code in "HGKJrST":
                self.obey(code, *(int(number) for number in numbers.split(";") if number))

    def obey(self, code: str, first: int = 1, second: int = 0) -> None:
        top, bottom = self.region
        match code:
            case "H":
                self.y, self.x = first - 1, max(second - 1, 0)
            case "G":
                self.x = first - 1
            case "K":
                self.rows[self.y] = self.rows[self.y][: self.x]
            case "J":
                self.rows = [""] * ROWS
            case "r":
                self.region = (first - 1, second or ROWS)
            case "S":
                self.rows[top:bottom] = self.rows[top + first : bottom] + [""] * first
            case "T":
                self.rows[top:bottom] = [""] * first + self.rows[top : bottom - first]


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
