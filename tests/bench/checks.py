"""Checks that the work happened."""

from __future__ import annotations


class Failed(Exception):
    """The work did not happen, so its time means nothing."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failed(otherwise)


def expect_in(wanted: str, *texts: str) -> None:
    expect(texts, f"there is nothing to look for {wanted!r} in")
    for text in texts:
        expect(wanted in text, f"{wanted!r} is not in:\n{text[-300:]}")
