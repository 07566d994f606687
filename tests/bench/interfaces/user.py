"""What a workload may ask of any interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from harness import Project
from process import Cost


class Missing(Exception):
    """The interface does not have this feature."""


@dataclass
class Deed:
    """An action, and what its steps may refer to in braces."""

    action: str
    options: Sequence[str]
    text: str
    document: str
    plan: str
    session: str

    def fill(self, template: str, **more: str) -> str:
        return template.format(**vars(self), **more)


class User(ABC):
    """Each `do` is one whole process: it starts planwright, opens the session if there is one, acts and leaves."""

    title: ClassVar[str]
    actions: ClassVar[Mapping[str, object]]

    def __init__(self, work: Project) -> None:
        self.work = work
        self.cost = Cost()

    def needs(self, action: str) -> None:
        if action not in self.actions:
            raise Missing

    def do(
        self, action: str, *options: str, text: str = "Go on.", document: str = "", plan: str = "", session: str = ""
    ) -> str:
        """Gives what the user is shown."""
        self.needs(action)
        self.cost, shown = self.perform(Deed(action, options, text, document, plan, session))
        return shown

    def talk(self, turns: Sequence[tuple[str, str]]) -> str:
        """Sends each message in one process, and waits for the words that end its answer. Gives its state after all."""
        raise Missing

    @abstractmethod
    def perform(self, deed: Deed) -> tuple[Cost, str]: ...
