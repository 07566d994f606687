"""What a message can carry: text, images and files."""

from __future__ import annotations

import samples
from checks import expect_in
from interfaces import User
from matrix import Bench, workload
from turns import calls, reads, turn


@workload(300, "KB")
def attachments(bench: Bench) -> None:
    work, document = bench.work, samples.code(bench.size * 1000) + "# The end"
    (work.root / "picture.png").write_bytes(samples.png(bench.size * 1000))

    @bench.feature("Text piped, pasted or embedded")
    def _(user: User) -> None:
        turn(user, document=document)
        expect_in("# The end", work.model.heard())

    @bench.feature("An attached image")
    def _(user: User) -> None:
        turn(user, text="Look at @picture.png now.")
        work.model.expect_image()

    @bench.feature("`read_file` of an image")
    def _(user: User) -> None:
        calls(user, reads(["picture.png"]), "")
        work.model.expect_image()


@workload(2, "files")
def mentions(bench: Bench) -> None:
    paths = samples.tree(bench.work, bench.size, length=800)

    @bench.feature("`@path`, 800 lines each")
    def _(user: User) -> None:
        turn(user, text=" ".join(f"@{path}" for path in paths) + " please.")
        expect_in(f"# File {bench.size - 1}\n", bench.work.model.heard())
