"""The `local` provider, with a stand-in for Ollama, its releases and Hugging Face: install, fetch, start and answer."""

from __future__ import annotations

import hashlib
import io
import json
import platform
import random
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from checks import expect
from harness import MIRRORS, Project
from interfaces import User
from loopback import Request, Response, as_json, listen
from matrix import Bench, workload
from turns import turn

# It only tells this process what it was asked, so that Python's CPU is not counted.
PROGRAM = """#!/bin/bash
exec 3<>/dev/tcp/127.0.0.1/{port}
printf 'GET /%s/%s HTTP/1.0\\r\\n\\r\\n' "$1" "${{2:-$OLLAMA_HOST}}" >&3
read -r <&3
if [ "$1" = serve ]; then exec sleep 600; fi
"""
ARCHIVE = f"ollama-linux-{'arm64' if platform.machine() == 'aarch64' else 'amd64'}.tar.zst"


@dataclass
class Ollama:
    work: Project
    servers: ExitStack
    program: bytes = b""
    models: list[str] = field(default_factory=list)
    # What can be downloaded, by the last part of its address.
    files: dict[str, bytes] = field(default_factory=dict)

    def respond(self, request: Request) -> Response:
        match request.path.split("/", 2)[1:]:
            case ["serve", address]:
                self.servers.enter_context(listen(self.respond, int(address.partition(":")[2])))
            case ["create", name]:
                self.models.append(name)
            case ["api", "pull"]:
                self.models.append(json.loads(request.raw)["model"])
                return Response(self.files["pull"])
            case ["api", "tags"]:
                return as_json({"models": [{"name": name} for name in self.models]})
            case ["api", "chat"]:
                return as_json({"message": {"content": self.work.model.last_words}, "done": True})
            case ["api", _]:
                pass
            case _:
                file = self.files.get(request.path.rpartition("/")[2])
                return Response(status=404) if file is None else Response(file)
        return as_json({})

    def put_on_path(self) -> None:
        (file := self.work.root.parent / "bin/ollama").write_bytes(self.program)
        file.chmod(0o755)

    def fetch(self, user: User, model: str, asked: bool = False) -> None:
        """A turn with a model that it does not have yet."""
        self.models.clear()
        self.work.provider = ["--provider", "local", "--model", model, *([] if asked else ["--yes"])]
        turn(user, action="say and agree" if asked else "say")
        expect(len(self.models) == 1, "the model was not fetched")


@contextmanager
def _ollama(work: Project) -> Iterator[Ollama]:
    # With only these on the PATH, no real Ollama or package manager is found.
    (programs := work.root.parent / "bin").mkdir()
    for name in ("sleep", "tar"):
        (programs / name).symlink_to(str(shutil.which(name)))
    with ExitStack() as servers, listen((ollama := Ollama(work, servers)).respond) as url:
        ollama.program = PROGRAM.format(port=url.rpartition(":")[2]).encode()
        work.variables = {"PATH": str(programs), **dict.fromkeys(MIRRORS, url)}
        yield ollama


@workload()
def local_start(bench: Bench) -> None:
    with _ollama(bench.work) as ollama:
        ollama.put_on_path()
        ollama.models.append("maker/tiny:1b")
        bench.work.provider = ["--provider", "local", "--model", ollama.models[0]]
        bench.feature("`local`: Ollama started, one answer, exit")(turn)


@workload(1000, "updates")
def local_pull(bench: Bench) -> None:
    updates = [{"digest": "sha256:0", "total": bench.size, "completed": done} for done in range(bench.size)]
    with _ollama(bench.work) as ollama:
        ollama.put_on_path()
        ollama.files["pull"] = "\n".join(map(json.dumps, [*updates, {"status": "success"}])).encode()
        bench.feature("`local`: a model pulled, with its progress")(lambda user: ollama.fetch(user, "tiny:1b"))
        bench.feature("`local`: that download agreed to")(lambda user: ollama.fetch(user, "tiny:1b", asked=True))


def _release(files: dict[str, bytes]) -> dict[str, bytes]:
    """It is not compressed, whatever its name says, since that would time zstd."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    checksum = f"{hashlib.sha256(packed.getvalue()).hexdigest()}  ./{ARCHIVE}\n"
    return {ARCHIVE: packed.getvalue(), "sha256sum.txt": checksum.encode()}


@workload(5, "MB")
def local_downloads(bench: Bench) -> None:
    work, large = bench.work, random.Random(1).randbytes(bench.size * 1_000_000)
    with _ollama(work) as ollama:
        ollama.files = _release({"bin/ollama": ollama.program, "lib/large": large})
        (weights := work.root.parent / "tiny.gguf").write_bytes(large)

        @bench.feature("`local`: Ollama installed from its release, and a file imported")
        def _(user: User) -> None:
            ollama.fetch(user, str(weights))
            expect((work.home / "local/runtime/lib/large").stat().st_size == len(large), "it is not unpacked")
            shutil.rmtree(work.home / "local")

        ollama.put_on_path()
        ollama.files = {"config.json": b"{}", "model.safetensors": large}
        bench.feature("`local`: a model from Hugging Face")(lambda user: ollama.fetch(user, "maker/tiny"))
