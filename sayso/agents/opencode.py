"""What the opencode plugin sends: a handler's name and arguments, the project's folder, and its servers."""

import re

from sayso.agents.descriptor import Agent, Cleared, Hooked, Incoming, Json, renamed
from sayso.agents.guarded import credentials, hook_settings
from sayso.agents.hooks.options import Stage
from sayso_engine.model.agents import GuardedAgent, ProjectSettings
from sayso_engine.model.calls import Call
from sayso_engine.model.conditions import Condition

_EVENTS = {"tool.execute.after": Stage.RESULT, "chat.message": Stage.PROMPT}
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
    guarded = GuardedAgent(
        folder=".opencode",
        programs=("opencode",),
        project_settings=(
            ProjectSettings("opencode.json"),
            ProjectSettings("opencode.jsonc"),
            ProjectSettings(".opencode/opencode.json"),
            ProjectSettings(".opencode/opencode.jsonc"),
        ),
        plugin_folders=(".opencode/plugins", ".opencode/plugin"),
        skill_tool="skill",
        skill_folders=(".opencode/skills", ".config/opencode/skills", ".opencode/skill", ".config/opencode/skill"),
        rule_parts=(
            hook_settings(
                ".opencode",
                ".opencode/plugin*/** opencode.json opencode.jsonc "
                "~/.config/opencode ~/.config/opencode/plugin*/** /etc/opencode/**",
                Condition(run="opencode", flags="--pure"),
            ),
            credentials("~/.local/share/opencode/auth.json"),
        ),
    )
    events = _EVENTS

    def read(self, payload: Json) -> Hooked | None:
        return Hooked(self._tool_call(payload))

    def _tool_call(self, payload: Json) -> Call:
        about, output = payload.get("input"), payload.get("output")
        if not (isinstance(about, dict) and isinstance(output, dict) and isinstance(about.get("tool"), str)):
            raise self._unexpected("tool.execute.before")
        tool, given = about["tool"], output.get("args", about.get("args"))
        if tool in _TOOLS:
            tool, given = _TOOLS[tool], renamed(given, _NAMES)
        elif "_" in tool:
            tool = _mcp_name(tool, payload.get("servers"))
        # Its callID is left out, since its MCP servers are not told it.
        return self._call(tool, given, payload.get("cwd"), about.get("sessionID"))

    def no_opinion(self, payload: Json) -> Json:
        return {"decision": "allow"}

    def deny(self, reason: str, payload: Json) -> Json:
        return {"decision": "deny", "reason": reason}

    def rewrite(self, reply: Json, command: str, payload: Json) -> Json:
        return reply | {"command": command}

    def incoming(self, payload: Json) -> Incoming | None:
        about, output = payload.get("input"), payload.get("output")
        if not (isinstance(about, dict) and isinstance(output, dict)):
            raise self._unexpected("tool.execute.after")
        if self.stage(payload) is Stage.PROMPT:
            return self._prompt(output.get("texts"), payload.get("cwd"), about.get("sessionID"))
        said = {key: output[key] for key in ("output", "content", "structuredContent") if key in output}
        return Incoming(self._tool_call(payload), said or self._field(output, "output"))

    def let_through(self, cleared: Cleared, payload: Json) -> Json:
        note = cleared.note if cleared.should_replace else cleared.caution
        replaced = {"replace": cleared.data} if cleared.should_replace else {}
        return self.no_opinion(payload) | replaced | ({"note": note} if note else {})

    def withhold(self, reason: str, stage: Stage, payload: Json) -> Json:
        return self.deny(reason, payload)

    def probe(self, command: str, cwd: str) -> Json:
        return {"input": {"tool": "bash"}, "output": {"args": {"command": command}}, "cwd": cwd}

    def is_denial(self, reply: Json) -> bool:
        return reply.get("decision") == "deny"


def _mcp_name(tool: str, servers: object) -> str:
    """From `<server>_<tool>`. A server's name may have an underscore too, so the longest known one is taken."""
    names = (re.sub(r"[^A-Za-z0-9_-]", "_", str(each)) for each in (servers if isinstance(servers, list) else ()))
    server = max((name for name in names if tool.startswith(f"{name}_")), key=len, default=tool.partition("_")[0])
    return f"mcp__{server}__{tool[len(server) + 1 :]}"
