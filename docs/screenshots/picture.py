"""Draws a screen, as `tmux capture-pane -e` prints it, as SVG."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby

WIDTH, HEIGHT, MARGIN = 9, 19, 14
BACKGROUND, FOREGROUND = "#16181d", "#d8dee9"
BASIC = ["#16181d", "#e06c75", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", "#d8dee9"]
# Fonts leave gaps between these, so they are drawn: each as a path from its cell's corner.
LINES = {
    "─": "m0 9.5h9",
    "│": "m4.5 0v19",
    "╭": "m9 9.5q-4.5 0-4.5 4.5v5",
    "╮": "m0 9.5q4.5 0 4.5 4.5v5",
    "╰": "m4.5 0v5q0 4.5 4.5 4.5",
    "╯": "m4.5 0v5q0 4.5-4.5 4.5",
}


@dataclass(frozen=True)
class Pen:
    colour: str = FOREGROUND
    behind: str = BACKGROUND
    attributes: frozenset[int] = frozenset()


def colour(number: int) -> str:
    if number < 16:
        return BASIC[number % 8]
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    steps = ((number - 16) // 6**power % 6 for power in (2, 1, 0))
    return "#" + "".join(f"{55 + 40 * step if step else 0:02x}" for step in steps)


def changed(pen: Pen, parameters: str) -> Pen:
    codes = (int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code == 0:
            pen = Pen()
        elif code < 10:
            pen = replace(pen, attributes=pen.attributes | {code})
        elif code in (39, 49):
            pen = replace(pen, colour=FOREGROUND) if code == 39 else replace(pen, behind=BACKGROUND)
        else:
            chosen = colour([next(codes), next(codes)][1] if code in (38, 48) else code % 10)
            pen = replace(pen, behind=chosen) if code // 10 in (4, 10) else replace(pen, colour=chosen)
    return pen


def cells(screen: str) -> Iterator[tuple[int, Pen, int, str]]:
    """Each character with its row, pen and column."""
    pen = Pen()
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for parameters, character in re.findall(r"\x1b\[([0-9;]*)m|(.)", line):
            if character:
                yield row, pen, column, character
                column += 2 if unicodedata.east_asian_width(character) in "WF" else 1
            else:
                pen = changed(pen, parameters)


def run_of(row: int, pen: Pen, run: list[tuple[int, str]]) -> Iterator[str]:
    ink, paper = (pen.behind, pen.colour) if 7 in pen.attributes else (pen.colour, pen.behind)
    y = row * HEIGHT
    if paper != BACKGROUND:
        yield f'<rect x="{run[0][0]}" y="{y}" width="{len(run) * WIDTH}" height="{HEIGHT}" fill="{paper}"/>'
    if path := "".join(f"M{x} {y}{LINES[character]}" for x, character in run if character in LINES):
        yield f'<path d="{path}" stroke="{ink}" fill="none"/>'
    if letters := [(x, character) for x, character in run if character not in LINES and character != " "]:
        style = ' font-weight="bold"' * (1 in pen.attributes) + ' font-style="italic"' * (3 in pen.attributes)
        places, text = " ".join(str(x) for x, _ in letters), escape("".join(character for _, character in letters))
        yield f'<text x="{places}" y="{y + 14}" fill="{ink}"{style}>{text}</text>'


def picture(screen: str) -> str:
    every = list(cells(screen))
    width = (max(column for _, _, column, _ in every) + 1) * WIDTH + 2 * MARGIN
    height = len(screen.splitlines()) * HEIGHT + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}">',
        f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" font-family="DejaVu Sans Mono,Menlo,monospace" font-size="15">',
    ]
    for (row, pen), run in groupby(every, lambda cell: cell[:2]):
        parts += run_of(row, pen, [(column * WIDTH, character) for _, _, column, character in run])
    return "\n".join([*parts, "</g></svg>\n"])
