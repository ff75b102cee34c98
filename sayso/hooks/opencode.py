"""What the opencode plugin sends: the arguments of `tool.execute.before`, the project's folder, and its servers."""

import re

from sayso.hooks.agent import Agent, Hooked, Json, renamed

_NAMES = {"filePath": "file_path", "oldString": "old_string", "newString": "new_string", "include": "glob"}
_TOOLS = {
    "bash": "Bash",
    "read": "Read",
    "write": "Write",
    "edit": "Edit",
    "multiedit": "MultiEdit",
    "grep": "Grep",
    "glob": "Glob",
    "list": "LS",
    "webfetch": "WebFetch",
    "websearch": "WebSearch",
    "task": "Agent",
    "patch": "apply_patch",
    "apply_patch": "apply_patch",
}


class Opencode(Agent):
    name = "opencode"

    def read(self, payload: Json) -> Hooked | None:
        about, output = payload.get("input"), payload.get("output")
        if not (isinstance(about, dict) and isinstance(output, dict) and isinstance(about.get("tool"), str)):
            raise self._unexpected("tool.execute.before")
        tool, given = about["tool"], output.get("args")
        if tool in _TOOLS:
            tool, given = _TOOLS[tool], renamed(given, _NAMES)
        elif "_" in tool:
            tool = _mcp_name(tool, payload.get("servers"))
        # Its callID is left out, since its MCP servers are not told it.
        return Hooked(self._call(tool, given, payload.get("cwd"), about.get("sessionID")))

    def no_opinion(self, payload: Json) -> Json:
        return {"decision": "allow"}

    def deny(self, reason: str, payload: Json) -> Json:
        return {"decision": "deny", "reason": reason}

    def probe(self, command: str, cwd: str) -> Json:
        return {"input": {"tool": "bash"}, "output": {"args": {"command": command}}, "cwd": cwd}

    def is_denial(self, reply: Json) -> bool:
        return reply.get("decision") == "deny"


def _mcp_name(tool: str, servers: object) -> str:
    """From `<server>_<tool>`. A server's name may have an underscore too, so the longest known one is taken."""
    names = (re.sub(r"[^A-Za-z0-9_-]", "_", str(each)) for each in (servers if isinstance(servers, list) else ()))
    server = max((name for name in names if tool.startswith(f"{name}_")), key=len, default=tool.partition("_")[0])
    return f"mcp__{server}__{tool[len(server) + 1 :]}"
