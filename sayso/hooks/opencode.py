"""What Sayso's opencode plugin sends: the arguments of `tool.execute.before`, and the project's folder."""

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
            # `<server>_<tool>`. A server's name may have an underscore too, and nothing says so.
            tool = "mcp__" + tool.replace("_", "__", 1)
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
