"""One call can meet three gates in a row: the agent's hook, the agent's own prompt, and the MCP proxy.

An Allow at one leaves a pass, good once, for each of the later ones.
"""

import re
from enum import Enum, auto

import msgspec

from sayso_approvals.keyring import Keyring
from sayso_engine.calls import Call


class Door(Enum):
    API = auto()
    HOOK = auto()
    PROMPT = auto()


def passes_left(call: Call, door: Door, caller_id: str, keyring: Keyring) -> tuple[str, ...]:
    names = [_for_prompt(call)] if door is Door.HOOK else []
    names += [_for_proxy(call, call.call_id)] if door is not Door.API and call.tool.startswith("mcp__") else []
    return _named(names, caller_id, keyring)


def passes_taken(call: Call, door: Door, caller_id: str, keyring: Keyring) -> tuple[str, ...]:
    if door is Door.PROMPT:
        return _named([_for_prompt(call)], caller_id, keyring)
    # A prompt's payload has no id, and some agents give none at all.
    ids = dict.fromkeys([call.call_id, ""]) if call.proxied else ()
    return _named([_for_proxy(call, each) for each in ids], caller_id, keyring)


def _for_prompt(call: Call) -> object:
    # Codex adds a description on the way from its hook to its prompt.
    given = {key: value for key, value in call.input.items() if (call.tool, key) != ("Bash", "description")}
    return ["prompt", call.session, call.cwd, call.tool, given]


def _for_proxy(call: Call, call_id: str) -> object:
    """The proxy knows neither the agent's session nor its name for the server, and agents rewrite odd characters."""
    return ["proxy", call_id, re.sub(r"[^A-Za-z0-9]+", "_", call.tool.split("__", 2)[-1]), call.input]


def _named(names: list[object], caller_id: str, keyring: Keyring) -> tuple[str, ...]:
    return tuple(
        keyring.digest("pass", msgspec.json.encode([caller_id, each], order="deterministic")) for each in names
    )
