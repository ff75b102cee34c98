"""Cursor's hook, as its documentation describes it."""

from sayso.hooks.agent import Agent, Hooked, Json, renamed
from sayso_engine.calls import parse_json

_GATED = ("preToolUse", "beforeShellExecution", "beforeMCPExecution", "beforeReadFile")
_PASSED_OVER = ("postToolUse", "beforeSubmitPrompt", "subagentStart")
_FILE = {"path": "file_path", "contents": "content"}
_TOOLS = {
    "Shell": ("Bash", {"working_directory": "workdir"}),
    "Read": ("Read", _FILE),
    "Write": ("Write", _FILE),
    "StrReplace": ("Edit", _FILE),
    "Delete": ("Delete", _FILE),
    "Grep": ("Grep", {"file_path": "path"}),
    "Task": ("Agent", {}),
}


class Cursor(Agent):
    name = "cursor"

    def sent(self, payload: Json) -> bool:
        """Cursor also runs the hooks in Claude Code's settings."""
        return payload.get("hook_event_name") in (*_GATED, *_PASSED_OVER)

    def read(self, payload: Json) -> Hooked | None:
        event, name, given = (payload.get(key) for key in ("hook_event_name", "tool_name", "tool_input"))
        if event in _PASSED_OVER:
            return None
        if event not in _GATED:
            raise self._unexpected("preToolUse")
        if isinstance(given, str):
            given = parse_json(given.encode())
        if event == "beforeShellExecution":
            name, given = "Shell", {"command": payload.get("command")}
        elif event == "beforeReadFile":
            name, given = "Read", {"file_path": payload.get("file_path")}
        elif event == "beforeMCPExecution" or str(name).startswith("MCP:"):
            # It does not name the server.
            name = f"mcp__cursor__{str(name).removeprefix('MCP:')}"
        tool, names = _TOOLS.get(str(name), (name, {}))
        roots = payload.get("workspace_roots")
        cwd = payload.get("cwd") or (roots[0] if isinstance(roots, list) and roots else "")
        return Hooked(self._call(tool, renamed(given, names), cwd, payload.get("conversation_id")))

    def no_opinion(self, payload: Json) -> Json:
        """Its replies have no way to abstain."""
        return {"permission": "allow"} if payload.get("hook_event_name") not in _PASSED_OVER[:2] else {}

    def deny(self, reason: str, payload: Json) -> Json:
        return {"permission": "deny", "user_message": reason.partition("\n")[0], "agent_message": reason}

    def probe(self, command: str, cwd: str) -> Json:
        return {"hook_event_name": "preToolUse", "cwd": cwd, "tool_name": "Shell", "tool_input": {"command": command}}

    def is_denial(self, reply: Json) -> bool:
        return reply.get("permission") == "deny"
