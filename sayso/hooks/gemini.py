"""Gemini CLI's hook. An "allow" skips none of its prompts, and an "ask" would override its own denials."""

import re

from sayso.hooks.agent import Agent, Hooked, Json, renamed

_PASSED_OVER = ("AfterTool", "BeforeAgent", "Notification")
_SEARCH = {"dir_path": "path", "include": "glob", "include_pattern": "glob"}
_TOOLS = {
    "run_shell_command": ("Bash", {"dir_path": "workdir", "directory": "workdir"}),
    "read_file": ("Read", {"absolute_path": "file_path"}),
    "read_many_files": ("Read", {"include": "file_paths", "paths": "more_file_paths"}),
    "write_file": ("Write", {}),
    "replace": ("Edit", {}),
    "glob": ("Glob", _SEARCH),
    "grep_search": ("Grep", _SEARCH),
    "search_file_content": ("Grep", _SEARCH),
    "list_directory": ("LS", _SEARCH),
    "web_fetch": ("WebFetch", {}),
    "google_web_search": ("WebSearch", {}),
    "invoke_agent": ("Agent", {}),
}
_URL = re.compile(r"[A-Za-z][\w+.-]{0,20}://\S+")


class Gemini(Agent):
    name = "gemini"

    def read(self, payload: Json) -> Hooked | None:
        if payload.get("hook_event_name") in _PASSED_OVER:
            return None
        if payload.get("hook_event_name") != "BeforeTool":
            raise self._unexpected("BeforeTool")
        name, mcp = payload.get("tool_name"), payload.get("mcp_context")
        # In `mcp_a_b_c`, there is no telling where the server's name ends.
        if isinstance(mcp, dict):
            name = f"mcp__{mcp.get('server_name')}__{mcp.get('tool_name')}"
        tool, names = _TOOLS.get(str(name), (name, {}))
        given = renamed(payload.get("tool_input"), names)
        if isinstance(given, dict) and name == "read_many_files":
            given = {"file_path": "."} | given
        elif isinstance(given, dict) and name == "web_fetch":
            urls = [url.rstrip(".,;)") for url in _URL.findall(str(given.get("prompt", "")))]
            given = {"url": urls[0] if urls else ""} | given | ({"urls": urls} if urls[1:] or "url" in given else {})
        return Hooked(self._call(tool, given, payload.get("cwd"), payload.get("session_id")))

    def deny(self, reason: str, payload: Json) -> Json:
        return {"decision": "deny", "reason": reason}

    def probe(self, command: str, cwd: str) -> Json:
        call = {"tool_name": "run_shell_command", "tool_input": {"command": command}}
        return {"hook_event_name": "BeforeTool", "cwd": cwd, **call}

    def is_denial(self, reply: Json) -> bool:
        return reply.get("decision") == "deny"
