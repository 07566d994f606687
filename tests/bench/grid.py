"""Just enough of a terminal emulator to read what planwright draws."""

from __future__ import annotations

import codecs
import re

ROWS, COLUMNS = 40, 120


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
