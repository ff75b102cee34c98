"""What `protect` chose for one hook line. It rides in the hook's URL, since a hook reads no environment."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import urlencode


class Stage(StrEnum):
    CALL = "call"
    RESULT = "result"
    PROMPT = "prompt"
    """What the user typed, and not the agent's request for permission."""
    BATCH = "batch"
    """Claude Code is about to send its results to the model. The forwarder answers this one alone."""


@dataclass(frozen=True)
class Sandbox:
    launcher: str
    mode: str
    network: bool


@dataclass(frozen=True)
class Wiring:
    observe: bool = False
    stage: Stage = Stage.CALL
    """It says how to refuse even a payload that cannot be read."""
    sandbox: Sandbox | None = None

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> "Wiring":
        stage = next((each for each in (Stage.RESULT, Stage.PROMPT) if each == query.get("on")), Stage.CALL)
        sandbox = Sandbox(query.get("launcher", ""), query.get("sandbox", ""), query.get("network") == "1")
        return cls(query.get("observe") == "1", stage, sandbox if "sandbox" in query else None)

    def query(self) -> str:
        pairs: dict[str, object] = {"observe": 1} if self.observe else {}
        if self.stage is not Stage.CALL:
            pairs["on"] = self.stage
        if box := self.sandbox:
            pairs |= {"sandbox": box.mode, "network": int(box.network), "launcher": box.launcher}
        return f"?{urlencode(pairs, safe='/')}" if pairs else ""
