"""What the gateway must know of an agent: how to read its hook's payload, and how to answer it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import msgspec

from sayso_approvals.errors import BadInput
from sayso_engine.calls import Call

Json = dict[str, Any]


@dataclass(frozen=True)
class Hooked:
    call: Call
    is_prompt: bool = False
    """The agent is about to ask its own user for permission, and would take our answer in place of theirs."""


class Agent(ABC):
    name: str

    @abstractmethod
    def read(self, payload: Json) -> Hooked | None:
        """None for an event at which no tool is about to run."""

    @abstractmethod
    def deny(self, reason: str, payload: Json) -> Json:
        """`payload` is empty if it could not be read."""

    def no_opinion(self, payload: Json) -> Json:
        """The agent's own permissions still apply."""
        return {}

    def allow(self, reason: str, payload: Json) -> Json:
        """A person has allowed it."""
        return self.no_opinion(payload)

    @abstractmethod
    def probe(self, command: str, cwd: str) -> Json:
        """The payload that the agent would send for a shell command."""

    @abstractmethod
    def is_denial(self, reply: Json) -> bool:
        pass

    def _call(self, tool: object, given: object, cwd: object, session: object, call_id: object = None) -> Call:
        fields = {"tool": tool, "input": given, "cwd": cwd or "", "session": session or "", "call_id": call_id or ""}
        try:
            return msgspec.convert(fields | {"agent": self.name}, Call)
        except msgspec.ValidationError as error:
            raise BadInput(f"The payload from {self.name} cannot be read: {error}.") from error

    def _unexpected(self, event: str) -> BadInput:
        return BadInput(f"The hook's input is not a {event} payload from {self.name}.")


def renamed(given: object, names: dict[str, str]) -> object:
    """A tool's input under Claude Code's names. Where both spellings are there, the agent's own is the one it uses."""
    if not isinstance(given, dict):
        return given
    return {k: v for k, v in given.items() if k not in names} | {names[k]: v for k, v in given.items() if k in names}
