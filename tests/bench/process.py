"""Runs a program, and measures its time, its CPU time with all that it started, and its peak memory."""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from checks import expect

# Seconds, after which a program is killed.
PATIENCE = 240
PR_SET_CHILD_SUBREAPER = 36

Stream = int | IO[Any]

# The seconds that were ours and not planwright's: a server at work, or a user who waits.
not_its_time: list[float] = []


@contextmanager
def our_work() -> Iterator[None]:
    began = time.thread_time()
    yield
    not_its_time.append(time.thread_time() - began)


@dataclass
class Cost:
    """Milliseconds, and MiB."""

    wall: float = 0.0
    cpu: float = 0.0
    memory: float = 0.0

    def __str__(self) -> str:
        return f"{self.wall:,.0f}/{self.cpu:,.0f}/{self.memory:.0f}"


@dataclass
class Running:
    """`process` is GNU time. `cost` is known once it has ended."""

    process: subprocess.Popen[bytes]
    started: float
    cost: Cost

    @property
    def pid(self) -> int:
        return int(Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text())

    @property
    def memory(self) -> float:
        """The MiB that it holds now."""
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)


@contextmanager
def measured(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], streams: Sequence[Stream], status: int = 0
) -> Iterator[Running]:
    """Waits for the program on leaving. Only one may run at a time, since every child of ours is counted as its."""
    # Helpers that outlive the program become our children, so their CPU time is not lost.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    stdin, stdout, stderr = streams
    with tempfile.NamedTemporaryFile() as peak:
        # A child's peak memory starts at that of the process that forked it, so GNU time does the forking.
        timed = ["/usr/bin/time", "--quiet", "--format=%M", f"--output={peak.name}", *command]
        not_its_time.clear()
        started = time.monotonic()
        process = subprocess.Popen(
            timed, cwd=folder, env=environment, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
        )
        running = Running(process, started, Cost())
        watchdog = threading.Timer(PATIENCE, running.kill)
        watchdog.start()
        try:
            yield running
        except BaseException:
            running.kill()
            raise
        finally:
            _, ended, usage = os.wait4(process.pid, 0)
            running.cost.wall = (time.monotonic() - started - sum(not_its_time)) * 1e3
            process.returncode = os.waitstatus_to_exitcode(ended)
            running.cost.cpu = (usage.ru_utime + usage.ru_stime + _orphans_cpu()) * 1e3
            watchdog.cancel()
            expect(time.monotonic() - started < PATIENCE, f"it was killed after {PATIENCE} s; is the machine busy?")
        expect(process.returncode == status, f"it exited with {process.returncode}")
        running.cost.memory = int(peak.read()) / 1024


def _orphans_cpu() -> float:
    seconds = 0.0
    with suppress(ChildProcessError):
        while True:
            usage = os.wait4(-1, 0)[2]
            seconds += usage.ru_utime + usage.ru_stime
    return seconds
