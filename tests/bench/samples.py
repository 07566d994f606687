"""Inputs of any size. Text and code come from Python's own manual and library, which planwright was not tuned to."""

from __future__ import annotations

import html
import itertools
import json
import random
import struct
import sysconfig
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

from harness import Project


@cache
def _library() -> list[str]:
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return [line for file in files for line in file.read_text(errors="replace").splitlines(keepends=True)]


@cache
def _paragraphs() -> list[str]:
    parts = (part for _, topic in sorted(topics.items()) for part in topic.split("\n\n"))
    return [" ".join(part.split()) for part in parts if part[:1].isalpha() and part.endswith(".")]


def _enough(parts: Iterable[str], size: int) -> str:
    taken = []
    for part in parts:
        if size <= 0:
            break
        taken.append(part)
        size -= len(part)
    return "".join(taken)


def lines(count: int, part: int = 0) -> str:
    """Lines of Python. Each `part` is another stretch."""
    library = _library()
    return "".join(library[index % len(library)] for index in range(part * count, (part + 1) * count))


def code(size: int) -> str:
    return _enough(itertools.cycle(_library()), size)


def sentence(number: int) -> str:
    return _paragraphs()[number % len(_paragraphs())]


def _sections(first: int = 0) -> Iterator[tuple[int, str, list[str], str]]:
    for number in itertools.count(first):
        yield number, sentence(3 * number), [sentence(3 * number + 1), sentence(3 * number + 2)], lines(8, number)


def markdown(size: int, first: int = 0) -> str:
    """Headings, paragraphs, lists, tables and code, from the section numbered `first`."""
    sections = (
        f"## Part {number}\n\n{text}\n\n- **One.** {items[0]}\n- `two` {items[1]}\n\n"
        f"| Part | Length |\n|---|--:|\n| {number} | {len(text)} |\n\n```python\n{source}```\n\n"
        for number, text, items, source in _sections(first)
    )
    return _enough(sections, size)


def page(size: int) -> str:
    sections = (
        f'<section><h2><a href="#p{number}">Part {number}</a></h2><div class="body"><p>{html.escape(text)}</p><ul>'
        + "".join(f"<li><em>Note</em> {html.escape(item)}</li>" for item in items)
        + f"</ul><table><tr><th>Part</th></tr><tr><td>{number}</td></tr></table>"
        + f"<pre><code>{html.escape(source)}</code></pre></div></section>\n"
        for number, text, items, source in _sections()
    )
    return f"<!doctype html><html><head><title>Manual</title></head><body>{_enough(sections, size)}</body></html>"


def notebook(cells: int) -> str:
    def cell(number: int) -> object:
        output = {"output_type": "stream", "name": "stdout", "text": [sentence(number)]}
        source = lines(10, number).splitlines(keepends=True)
        return {"cell_type": "code", "execution_count": number, "metadata": {}, "source": source, "outputs": [output]}

    return json.dumps({"cells": list(map(cell, range(cells))), "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def png(size: int) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    width, height, noise = 1000, size // 1000, random.Random(1)
    pixels = zlib.compress(b"".join(b"\0" + noise.randbytes(width) for _ in range(height)))
    head = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", head) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def tree(work: Project, files: int, length: int = 10) -> list[str]:
    """Writes source files of `length` lines, fifty to a folder, and gives their paths. Each starts with `# File N`."""
    paths = [f"src/p{number // 2500}/m{number // 50}/f{number}.py" for number in range(files)]
    for folder in {path.rpartition("/")[0] for path in paths}:
        (work.root / folder).mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(paths):
        with open(f"{work.root}/{path}", "w") as file:
            file.write(f"# File {number}\n{lines(length, number)}")
    return paths
