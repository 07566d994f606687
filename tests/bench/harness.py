"""A throw-away project, with a home and a scripted model of its own."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from checks import Failed, expect
from loopback import Json, listen
from process import PATIENCE, Cost, measured
from scripted import Model

# A command that runs until it is stopped.
WAITING = "touch started; sleep 600"
# The variables that say where the `local` provider downloads from.
MIRRORS = ("HF_ENDPOINT", "PLANWRIGHT_OLLAMA_RELEASE", "PLANWRIGHT_OLLAMA_LIBRARY")


@dataclass
class Project:
    binary: Path
    root: Path
    model: Model
    variables: dict[str, str] = field(default_factory=dict)
    # The options that choose another model than the scripted one.
    provider: Sequence[str] | None = None

    @property
    def home(self) -> Path:
        return self.root.parent / "planwright"

    @property
    def environment(self) -> dict[str, str]:
        homes = {"HOME": str(self.root.parent / "user"), "PLANWRIGHT_HOME": str(self.home)}
        usual = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "TERM": "xterm-256color"}
        return {**usual, **homes, **self.variables}

    @property
    def command(self) -> list[str]:
        scripted = [*self.model.options, "--model", "scripted"]
        return [str(self.binary), *(scripted if self.provider is None else self.provider)]

    def configure(self, settings: str = "", window: int = 100_000_000) -> None:
        (self.home / "config.toml").write_text(f"context_window = {window}\n{settings}")

    def write(self, path: str, content: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(content)

    def read(self, path: str) -> str:
        return (self.root / path).read_text()

    def wait_for_start(self) -> None:
        """Waits until `WAITING` runs."""
        deadline = time.monotonic() + PATIENCE
        while not (self.root / "started").exists():
            expect(time.monotonic() < deadline, "the command never started")
            time.sleep(0.0005)
        (self.root / "started").unlink()

    def measure(self, command: Sequence[str], stdin: str = "", status: int = 0) -> tuple[Cost, str]:
        """Runs any program in the workspace, and gives its cost and its standard output."""
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            given.write(stdin.encode())
            given.seek(0)
            try:
                with measured(command, self.root, self.environment, (given, out, errors), status) as running:
                    pass
            except Failed as failure:
                errors.seek(0)
                raise Failed(f"{failure}:\n{errors.read().decode()[-1500:]}") from None
            out.seek(0)
            return running.cost, out.read().decode()

    def run(self, *arguments: str) -> str:
        """Runs planwright, to set something up or to look at a result."""
        return self.measure([*self.command, *arguments])[1]

    def stop(self, number: int, *arguments: str, status: int) -> tuple[Cost, str]:
        """Runs planwright, and sends it a signal once `WAITING` runs."""
        with tempfile.TemporaryFile() as out:
            streams = (subprocess.DEVNULL, out, out)
            with measured([*self.command, *arguments], self.root, self.environment, streams, status) as running:
                self.wait_for_start()
                os.kill(running.pid, number)
            out.seek(0)
            return running.cost, out.read().decode()

    def new_session(self, *arguments: str) -> str:
        """Runs a one-shot, and gives its session's id."""
        return str(json.loads(self.run("--json", *arguments).partition("\n")[0])["session"])

    def sessions(self) -> list[Json]:
        """The newest is first."""
        return list(json.loads(self.run("sessions", "--json")))

    def output(self, *command: str) -> str:
        return subprocess.check_output(command, cwd=self.root, env=self.environment, text=True)

    def time(self, *command: str) -> float:
        """The milliseconds of another program, which may run while planwright does."""
        began = time.monotonic()
        subprocess.run(command, cwd=self.root, env=self.environment, stdout=subprocess.DEVNULL, check=True)
        return (time.monotonic() - began) * 1e3

    def remember_database(self) -> Callable[[], None]:
        """Gives a function that puts the sessions and plans back as they are now."""

        def stored() -> list[Path]:
            return [*self.home.glob("planwright.db*"), *self.home.glob("plans/*.md")]

        files = {file: file.read_bytes() for file in stored()}

        def restore() -> None:
            for file in stored():
                file.unlink()
            for file, content in files.items():
                file.write_bytes(content)

        return restore


@contextmanager
def project(binary: Path) -> Iterator[Project]:
    model = Model()
    with tempfile.TemporaryDirectory() as name, listen(model.respond) as url:
        folder, model.url = Path(name).resolve(), f"{url}/v1"
        for part in ("work", "user", "planwright"):
            (folder / part).mkdir()
        try:
            yield Project(binary, folder / "work", model)
        finally:
            # Where the disk is told of each freed block, one thread would take minutes over a large tree.
            with ThreadPoolExecutor(16) as pool:
                patterns = ("*/src/*/*", "shadow/objects/*", "planwright/workspaces/*/snapshots/objects/*")
                pool.map(shutil.rmtree, [path for pattern in patterns for path in folder.glob(pattern)])
