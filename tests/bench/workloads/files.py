"""The file tools: reads, writes, edits and notebooks, and the masking of secrets."""

from __future__ import annotations

import json
import random

import samples
from checks import expect, expect_in
from interfaces import User
from matrix import Bench, workload
from scripted import Reply, fresh
from turns import calls, commands, reads, turn


@workload(30, "calls")
def small_files(bench: Bench) -> None:
    work, paths = bench.work, samples.tree(bench.work, bench.size, length=40)
    bench.feature("`read_file`, one a reply")(lambda user: calls(user, reads(paths), "# File"))

    @bench.feature("`read_file`, all in one reply")
    def _(user: User) -> None:
        turn(user, [Reply(calls=reads(paths))])
        expect_in(f"# File {bench.size - 1}\n", work.model.results()[-1])

    @bench.feature("`edit_file`, one a reply")
    def _(user: User) -> None:
        new = f"# File {next(fresh)},"
        calls(user, [("edit_file", {"path": path, "old": "# File", "new": new}) for path in paths], "Changed")

    @bench.feature("`create_directory`, `write_file`, `ls`, `delete_file`")
    def _(user: User) -> None:
        made = []
        for number in range(bench.size // 4 + 1):
            folder = f"new{next(fresh)}"
            file = {"path": f"{folder}/file.py"}
            made += [
                ("create_directory", {"path": folder}),
                ("write_file", {**file, "content": samples.lines(40, number)}),
            ]
            made += [("ls", {"path": folder}), ("delete_file", file)]
        calls(user, made, "")
        expect_in("file.py", *work.model.results()[2::4])
        expect(not any(work.root.glob("new*/*")), "a file is not deleted")


@workload(1, "MB")
def large_file(bench: Bench) -> None:
    work, half = bench.work, samples.code(bench.size * 500_000)

    def edit(user: User, indent: str) -> None:
        work.write("large.py", f"{half}    needle = {(number := next(fresh))}\n{half}")
        change = {"path": "large.py", "old": f"{indent}needle = {number}", "new": f"{indent}needle = None"}
        calls(user, [("edit_file", change)], "Changed")

    bench.feature("An edit of a large file")(lambda user: edit(user, ""))
    bench.feature("An edit of a large file, ignoring indentation")(lambda user: edit(user, "\t"))

    @bench.feature("A read of a large file's middle")
    def _(user: User) -> None:
        calls(user, [("read_file", {"path": "large.py", "offset": half.count("\n")})], "needle")


@workload(100, "KB")
def rewrite(bench: Bench) -> None:
    work, before = bench.work, samples.code(bench.size * 1000)
    after = before.replace("self", "this")
    writing = Reply(calls=[("write_file", {"path": "module.py", "content": after})], piece=16)

    @bench.feature("`write_file` over a file, streamed")
    def _(user: User) -> None:
        work.write("module.py", before)
        turn(user, [writing], "--permissions", "build")
        expect(work.read("module.py") == after, "the file is not written")

    @bench.feature("`edit_file` with `replace_all`")
    def _(user: User) -> None:
        work.write("module.py", before)
        calls(user, [("edit_file", {"path": "module.py", "old": "self", "new": "this", "replace_all": True})], "")
        expect(work.read("module.py") == after, "the file is not changed")


@workload(9, "MB")
def binary_file(bench: Bench) -> None:
    (bench.work.root / "data").write_bytes(random.Random(1).randbytes(bench.size * 1_000_000))

    def change(user: User) -> None:
        calls(user, commands("echo more >> data && echo changed"), "changed")

    bench.feature("A command that changes a binary file")(change)


@workload(200, "cells")
def notebooks(bench: Bench) -> None:
    work, notebook = bench.work, samples.notebook(bench.size)

    @bench.feature("A notebook read, and five cells edited")
    def _(user: User) -> None:
        work.write("study.ipynb", notebook)
        source = f"print({next(fresh)})"
        edits = [("notebook_edit", {"path": "study.ipynb", "cell": cell, "source": source}) for cell in range(1, 6)]
        calls(user, [*reads(["study.ipynb"]), *edits], "")
        expect_in(samples.sentence(0), work.model.results()[0])
        expect_in(source, *("".join(cell["source"]) for cell in json.loads(work.read("study.ipynb"))["cells"][:5]))


@workload(20, "secrets")
def secrets(bench: Bench) -> None:
    work, paths = bench.work, [f"notes{number}.py" for number in range(30)]
    work.write(".env", "".join(f"TOKEN_{number}=made-up-{number}-value\n" for number in range(bench.size)))
    for number, path in enumerate(paths):
        work.write(path, f"{samples.lines(200, number)}# made-up-0-value\n")
    bench.feature("30 reads with secrets masked")(lambda user: calls(user, reads(paths), "[masked TOKEN_0]"))


@workload(5000, "files")
def large_tree(bench: Bench) -> None:
    work, last = bench.work, samples.tree(bench.work, bench.size)[-1]
    work.model.play([Reply(calls=commands("touch first"))])
    work.run("--permissions", "build", "Take the first snapshot.")
    searches = [("grep", {"pattern": rf"^# File {bench.size - 1}$"}), ("glob", {"pattern": last.rpartition("/")[2]})]
    bench.feature("A `grep` and a `glob` in a large tree")(lambda user: calls(user, searches, last))

    def write(user: User) -> None:
        calls(user, commands(*(f"echo {next(fresh)} >> {last} && echo changed" for _ in range(5))), "changed")

    bench.feature("Five sandboxed commands that write, in a large tree")(write)

    @bench.feature("An experiment in a copy of a large tree")
    def _(user: User) -> None:
        calls(user, [("bash", {"command": f"touch probe && ls {last}", "scratch": True})], last, "plan")
        expect(not (work.root / "probe").exists(), "it ran in the workspace")
