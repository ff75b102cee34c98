"""What the gateway must know of an agent: how to read its hook's payload, and how to answer it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import msgspec

from sayso.agents.hooks.options import Stage
from sayso_base.errors import BadInput
from sayso_engine.judge.contents import Source
from sayso_engine.model.agents import GuardedAgent
from sayso_engine.model.calls import Call

Json = dict[str, Any]


@dataclass(frozen=True)
class Hooked:
    call: Call
    is_prompt: bool = False
    """The agent is about to ask its own user for permission, and would take our answer in place of theirs."""


@dataclass(frozen=True)
class Incoming:
    """Text on its way to the model."""

    call: Call
    """The call that brought it. For a prompt, only the session and the folder count."""
    data: Any
    source: Source | None = None
    """Where the call does not tell."""


@dataclass(frozen=True)
class Cleared:
    """What screening lets through."""

    data: Any
    should_replace: bool
    """It is worth replacing where that costs nothing."""
    must_replace: bool
    note: str
    """For a model that reads `data`."""
    caution: str
    """For a model that reads the text as it came."""


class Agent(ABC):
    name: str
    guarded: GuardedAgent
    """What the engine must guard of it."""
    events: dict[str, Stage]
    """Those at which text is on its way to the model."""

    def stage(self, payload: Json) -> Stage:
        return self.events.get(str(payload.get("hook_event_name")), Stage.CALL)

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
    def rewrite(self, reply: Json, command: str, payload: Json) -> Json:
        """The reply that lets a shell call go on, changed so that the agent runs `command` in its place."""

    def warn(self, reply: Json, warning: str) -> Json:
        """The reply, with a line for the agent's user."""
        return reply | {"systemMessage": warning}

    @abstractmethod
    def incoming(self, payload: Json) -> Incoming | None:
        """For a result or a prompt. None if it is screened at another event."""

    @abstractmethod
    def let_through(self, cleared: Cleared, payload: Json) -> Json:
        pass

    @abstractmethod
    def withhold(self, reason: str, stage: Stage, payload: Json) -> Json:
        """`payload` is empty if it could not be read."""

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

    def _prompt(self, text: object, cwd: object, session: object, source: Source = Source.PROMPT) -> Incoming:
        if not isinstance(text, str | list):
            raise self._unexpected("prompt")
        return Incoming(self._call("prompt", {}, cwd, session), text, source)

    def _field(self, payload: Json, name: str) -> Any:
        """A result that is not where it should be must not pass for an empty one."""
        if name not in payload:
            raise BadInput(f"The payload from {self.name} has no `{name}`.")
        return payload[name]

    def _unexpected(self, event: str) -> BadInput:
        return BadInput(f"The hook's input is not a {event} payload from {self.name}.")


def annotated(note: str, payload: Json, **more: object) -> Json:
    """Claude Code, Codex and Gemini CLI take a note for the model in the same form."""
    output = more | ({"additionalContext": note} if note else {})
    return {"hookSpecificOutput": {"hookEventName": payload.get("hook_event_name"), **output}} if output else {}


def replacement(text: str, note: str) -> str:
    """For an agent that shows replaced output to the model as a failure."""
    return (
        f"The tool ran, so do not run it again. This is its output, as Sayso cleaned it. {note}".strip() + f"\n\n{text}"
    )


def renamed(given: object, names: dict[str, str]) -> object:
    """A tool's input under Claude Code's names. Where both spellings are there, the agent's own is the one it uses."""
    if not isinstance(given, dict):
        return given
    return {k: v for k, v in given.items() if k not in names} | {names[k]: v for k, v in given.items() if k in names}
