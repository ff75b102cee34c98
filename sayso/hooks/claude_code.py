"""Claude Code's hook payloads, replies and settings."""

from typing import Any

import msgspec

from sayso_approvals.errors import BadInput
from sayso_engine.calls import Call

NAME = "claude-code"
_GATED = "PreToolUse"
_PASSED_OVER = ("PermissionRequest", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "SubagentStart")

Reply = dict[str, Any]


def read_call(payload: object) -> Call | None:
    """None for an event at which no tool is about to run."""
    event = payload.get("hook_event_name") if isinstance(payload, dict) else None
    if event in _PASSED_OVER:
        return None
    if event != _GATED or not isinstance(payload, dict):
        raise BadInput(f"The hook's input is not a {_GATED} payload from Claude Code.")
    names = {"tool": "tool_name", "input": "tool_input", "cwd": "cwd", "session": "session_id"}
    try:
        return msgspec.convert(
            {"agent": NAME} | {k: payload[name] for k, name in names.items() if name in payload}, Call
        )
    except msgspec.ValidationError as error:
        raise BadInput(f"Claude Code's payload cannot be read: {error}.") from error


def no_opinion() -> Reply:
    """Claude Code's own permissions still apply."""
    return {}


def allow(reason: str) -> Reply:
    return _decision("allow", reason)


def deny(reason: str) -> Reply:
    return _decision("deny", reason)


def settings(command: str, timeout: int, *, observe: bool = False) -> Reply:
    handler = {"type": "command", "command": command, "timeout": timeout} | ({} if observe else {"onFailure": "block"})
    return {"hooks": {_GATED: [{"hooks": [handler]}]}}


def _decision(decision: str, reason: str) -> Reply:
    output = {"hookEventName": _GATED, "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": output}
