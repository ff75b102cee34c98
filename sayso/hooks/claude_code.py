"""Claude Code's hook, and Codex's, which copies it."""

from sayso.hooks.agent import Agent, Hooked, Json

NAME = "claude-code"
_GATED, _PROMPT = "PreToolUse", "PermissionRequest"
_PASSED_OVER = ("PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "SubagentStart")


class Codex(Agent):
    """It takes a bare "allow" before a tool for a failed hook, so there a person's Allow is no opinion too."""

    name = "codex"

    def read(self, payload: Json) -> Hooked | None:
        event, tool = payload.get("hook_event_name"), payload.get("tool_name")
        # A question to the user wants an answer that Allow cannot give.
        if event in _PASSED_OVER or (event, tool) == (_PROMPT, "AskUserQuestion"):
            return None
        if event not in (_GATED, _PROMPT):
            raise self._unexpected(_GATED)
        about = (payload.get(key) for key in ("tool_input", "cwd", "session_id", "tool_use_id"))
        return Hooked(self._call(tool, *about), is_prompt=event == _PROMPT)

    def allow(self, reason: str, payload: Json) -> Json:
        return _to_prompt({"behavior": "allow"}) if payload.get("hook_event_name") == _PROMPT else {}

    def deny(self, reason: str, payload: Json) -> Json:
        if payload.get("hook_event_name") == _PROMPT:
            return _to_prompt({"behavior": "deny", "message": reason})
        return _before_tool("deny", reason)

    def probe(self, command: str, cwd: str) -> Json:
        return {"hook_event_name": _GATED, "cwd": cwd, "tool_name": "Bash", "tool_input": {"command": command}}

    def is_denial(self, reply: Json) -> bool:
        output = reply.get("hookSpecificOutput", {})
        return "deny" in (output.get("permissionDecision"), output.get("decision", {}).get("behavior"))


class ClaudeCode(Codex):
    name = NAME

    def allow(self, reason: str, payload: Json) -> Json:
        return (
            _before_tool("allow", reason)
            if payload.get("hook_event_name") == _GATED
            else super().allow(reason, payload)
        )


def settings(command: str, timeout: int, *, observe: bool = False) -> Json:
    handler = {"type": "command", "command": command, "timeout": timeout} | ({} if observe else {"onFailure": "block"})
    return {"hooks": {_GATED: [{"hooks": [handler]}]}}


def _before_tool(decision: str, reason: str) -> Json:
    output = {"hookEventName": _GATED, "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": output}


def _to_prompt(decision: Json) -> Json:
    return {"hookSpecificOutput": {"hookEventName": _PROMPT, "decision": decision}}
