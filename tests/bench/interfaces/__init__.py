"""The four ways to use planwright. Each has a table that says how a user does each action there."""

from interfaces.acp import Acp
from interfaces.command_line import JsonLines, Plain
from interfaces.screen import Screen
from interfaces.user import Missing, User

__all__ = ["INTERFACES", "Missing", "User"]

INTERFACES: dict[str, type[User]] = {"plain": Plain, "json": JsonLines, "screen": Screen, "acp": Acp}
