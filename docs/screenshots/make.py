"""Makes the screenshots in this folder from the real program, run in tmux against a scripted model.

python3 -B docs/screenshots/make.py target/release/planwright
"""

from __future__ import annotations

import importlib
import os
import re
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from picture import picture

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "tests/bench"))
harness: Any = importlib.import_module("harness")
scripted: Any = importlib.import_module("scripted")

RATES = """\
import api


def get_rate(pair):
    return api.fetch(pair)


def convert(amount, pair):
    return amount * get_rate(pair)
"""
CACHED_RATES = RATES.replace(
    "import api\n", "import api\nfrom cache import Cache\n\n_rates = Cache(ttl=3600)\n"
).replace("api.fetch(pair)", "_rates.get(pair, api.fetch)")
CACHE = """\
import time


class Cache:
    def __init__(self, ttl, clock=time.monotonic):
        self.ttl, self.clock, self.kept = ttl, clock, {}

    def get(self, key, load):
        until, value = self.kept.get(key, (0, None))
        if self.clock() >= until:
            value = load(key)
            self.kept[key] = (self.clock() + self.ttl, value)
        return value
"""
FILES = {
    "api.py": "calls = []\n\n\ndef fetch(pair):\n    calls.append(pair)\n    return 1.1\n",
    "rates.py": RATES,
    "README.md": "# Rates\n",
    "test_cache.py": "from cache import Cache\n\nassert Cache(60).get('a', str.upper) == 'A'\n",
    "test_rates.py": "import api, rates\n\nrates.convert(1, 'EURUSD')\nrates.convert(2, 'EURUSD')\nassert len(api.calls) == 1\n",
}
PLAN = """\
Every conversion goes to the network:

```python
def get_rate(pair):
    return api.fetch(pair)  # no cache
```

A small cache in front of `api.fetch` keeps the **public interface** as it is.

<plan>
# Cache the exchange rates

Fetch each rate at most once an hour.

## Context
- `rates.py` calls the API on every conversion.

## Risks
- (medium) A rate can be up to an hour old.

## Tasks

### 1. Add a cache with a time to live
A small class with an injected clock.
- Type: Create
- Complexity: 2
- Depends on: none
- Files: `cache.py`
- Check: `python3 test_cache.py`

### 2. Use it for rates
- Type: Edit
- Complexity: 2
- Depends on: 1
- Files: `rates.py`
- Check: `python3 test_rates.py`

### 3. Say how old a rate can be
- Type: Documentation
- Complexity: 1
- Depends on: 2
- Files: `README.md`
- Check: `grep -q hour README.md`
</plan>
"""


@dataclass
class Tmux:
    command: list[str]

    def run(self, *arguments: str) -> str:
        return subprocess.run([*self.command, *arguments], check=True, capture_output=True, text=True).stdout

    def wait_for(self, text: str, pressing: str = "") -> None:
        deadline = time.monotonic() + 60
        while text not in (screen := self.run("capture-pane", "-p")):
            if time.monotonic() > deadline:
                raise RuntimeError(f"{text!r} never appeared:\n{screen}")
            if pressing:
                self.run("send-keys", pressing)
            time.sleep(0.3)

    def shoot(self, file: Path) -> None:
        time.sleep(1)  # for the highlighter
        file.write_text(picture(self.run("capture-pane", "-p", "-e", "-N")))


@contextmanager
def tmux(project: Any, columns: int, rows: int) -> Iterator[Tmux]:
    """Runs planwright in a tmux server of its own."""
    server = Tmux(["tmux", "-u", "-f", os.devnull, "-S", str(project.root.parent / "tmux")])
    variables = [f"{name}={value}" for name, value in project.environment.items()]
    program = shlex.join(["env", "-i", *variables, *project.command])
    server.run("new-session", "-d", "-x", str(columns), "-y", str(rows), "-c", str(project.root), program)
    try:
        yield server
    finally:
        server.run("kill-server")


def script(project: Any, go_on: threading.Event) -> None:
    """Has the model explore, plan and carry the plan out. It holds its last task until `go_on`."""

    def call(tool: str, **arguments: str) -> Any:
        return scripted.Reply(calls=[(tool, arguments)], delay=1.2)

    replies = iter([
        call("grep", pattern="get_rate"),
        call("read_file", path="rates.py"),
        call("bash", command="pip install cachetools"),
        scripted.Reply(PLAN),
        call("write_file", path="cache.py", content=CACHE),
        scripted.Reply("Added `Cache`."),
        call("write_file", path="rates.py", content=CACHED_RATES),
        scripted.Reply("`get_rate` now goes through the cache."),
        call("bash", command="echo 'A rate can be an hour old.' >> README.md"),
        scripted.Reply("Noted in the README."),
    ])  # fmt: skip

    def answer(request: Any) -> Any:
        if re.search(r"^Task 3 of", str(request.messages[-1]["content"]), re.MULTILINE):
            go_on.wait(60)
        return next(replies)

    for path, content in FILES.items():
        project.write(path, content)
    project.model.script = answer


def main() -> None:
    go_on = threading.Event()
    with harness.project(Path(sys.argv[1]).resolve()) as project:
        script(project, go_on)
        with tmux(project, 124, 36) as screen:
            screen.wait_for("scripted")
            screen.run("send-keys", "BTab", "cache the exchange rates", "Enter")
            screen.wait_for("approve and run")
            screen.shoot(HERE / "plan.svg")
            screen.wait_for("In progress", pressing="C-a")
            screen.wait_for("2/3")
            screen.shoot(HERE / "progress.svg")
            go_on.set()
            screen.wait_for("Completed")


if __name__ == "__main__":
    main()
