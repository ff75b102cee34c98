"""opencode. Its plugin sends a handler's name and arguments, the project's folder, and the MCP servers' names."""

import re
from pathlib import Path

from sayso.agents.api.changes import Change
from sayso.agents.api.descriptor import Agent, Cleared, Coverage, Hooked, Incoming, Inspection, Json, Place
from sayso.agents.api.files import Files
from sayso.agents.api.formats import renamed
from sayso.agents.api.guarded import credentials, hook_settings
from sayso.agents.api.hook_lines import Hook, HookLine
from sayso.agents.api.wiring import Stage
from sayso.agents.opencode import plugin
from sayso.sandbox.agent_paths import AgentPaths
from sayso_engine.model.agents import GuardedAgent, ProjectSettings
from sayso_engine.model.calls import Call
from sayso_engine.model.conditions import Condition

_COMMENTED_SETTINGS = "opencode.jsonc"
_PLUGIN_FOLDERS = ("plugin/", "plugins/")
_DATA_FOLDER = "${XDG_DATA_HOME:-~/.local/share}/opencode"
_FILES = Files(
    project_folder=".opencode",
    user_folder="${XDG_CONFIG_HOME:-~/.config}/opencode",
    etc_folder="opencode",
    mac_folder="opencode",
    # opencode reads these at a project's top too.
    settings=("opencode.json", _COMMENTED_SETTINGS),
    user_programs=(*_PLUGIN_FOLDERS, "config.json"),
    logins=(f"{_DATA_FOLDER}/auth.json",),
    state=(
        f"{_DATA_FOLDER}/",
        "${XDG_STATE_HOME:-~/.local/state}/opencode/",
        "${XDG_CACHE_HOME:-~/.cache}/opencode/",
    ),
)

_BEFORE_TOOL = "tool.execute.before"
_AFTER_TOOL = "tool.execute.after"
_SCREENED = {_AFTER_TOOL: Stage.RESULT, "chat.message": Stage.PROMPT}

_INPUT_NAMES = {"filePath": "file_path", "oldString": "old_string", "newString": "new_string", "include": "glob"}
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
"""The engine's name for each tool."""


class Opencode(Agent):
    name = "opencode"
    title = "opencode"
    programs = ("opencode",)
    files = _FILES
    screened_events = _SCREENED
    silent_tools = ("todowrite",)
    loads_untrusted_projects = True
    cannot_relay = "it never calls a plugin's handler for its prompts"
    guarded = GuardedAgent(
        folder=_FILES.project_folder,
        programs=programs,
        project_settings=tuple(ProjectSettings(path) for path in (*_FILES.settings, *_FILES.project_settings)),
        plugin_folders=(".opencode/plugins", ".opencode/plugin"),
        skill_tool="skill",
        skill_folders=(".opencode/skills", ".config/opencode/skills", ".opencode/skill", ".config/opencode/skill"),
        rule_parts=(
            hook_settings(
                _FILES.project_folder,
                (
                    ".opencode/plugin*/**",
                    *_FILES.settings,
                    "~/.config/opencode",
                    "~/.config/opencode/plugin*/**",
                    _FILES.etc_pattern,
                ),
                Condition(run="opencode", flags="--pure"),
            ),
            credentials("~/.local/share/opencode/auth.json"),
        ),
    )
    coverage = Coverage(
        gated="Shell, file reads and edits, web fetches, MCP tools, sub-agents; also under `--auto`",
        not_seen="None known",
        turned_off_by="`--pure`, or a plugin that fails to load. Tools are then denied, but for those that a "
        "project's or an agent's own `permission` allows",
        changed_result="Is replaced",
        withheld_result="The reason comes as an error",
    )

    def settings_file(self, place: Place) -> Path:
        commented = place.folder / _COMMENTED_SETTINGS
        if commented.exists():
            return commented
        return super().settings_file(place)

    def sandbox_paths(self) -> AgentPaths:
        paths = super().sandbox_paths()
        folder = f"{_FILES.project_folder}/"
        paths.project_settings = (folder, *_FILES.settings)
        # opencode writes to any `.opencode` that it finds, and does not start if it cannot.
        paths.written_folder = folder
        paths.written_folder_settings = (*_FILES.settings, *_PLUGIN_FOLDERS)
        return paths

    def plan(self, place: Place, hook: Hook | None) -> list[Change]:
        return plugin.plan(place, hook)

    def installed_command(self, place: Place) -> str | None:
        return plugin.installed_command(place)

    def inspect(self, place: Place, line: HookLine) -> Inspection:
        return plugin.inspect(place, line)

    def read(self, payload: Json) -> Hooked | None:
        return Hooked(self._tool_call(payload))

    def incoming(self, payload: Json) -> Incoming | None:
        about = payload.get("input")
        output = payload.get("output")
        if not (isinstance(about, dict) and isinstance(output, dict)):
            raise self._unexpected(_AFTER_TOOL)
        if self.stage(payload) is Stage.PROMPT:
            return self._prompt(output.get("texts"), payload.get("cwd"), about.get("sessionID"))
        said = {key: output[key] for key in ("output", "content", "structuredContent") if key in output}
        return Incoming(self._tool_call(payload), said or self._field(output, "output"))

    def no_opinion(self, payload: Json) -> Json:
        return {"decision": "allow"}

    def deny(self, reason: str, payload: Json) -> Json:
        return {"decision": "deny", "reason": reason}

    def rewrite(self, reply: Json, command: str, payload: Json) -> Json:
        return reply | {"command": command}

    def let_through(self, cleared: Cleared, payload: Json) -> Json:
        reply = self.no_opinion(payload)
        note = cleared.caution
        if cleared.should_replace:
            reply["replace"] = cleared.data
            note = cleared.note
        if note:
            reply["note"] = note
        return reply

    def withhold(self, reason: str, stage: Stage, payload: Json) -> Json:
        return self.deny(reason, payload)

    def probe(self, command: str, cwd: str) -> Json:
        return {"input": {"tool": "bash"}, "output": {"args": {"command": command}}, "cwd": cwd}

    def is_denial(self, reply: Json) -> bool:
        return reply.get("decision") == "deny"

    def _tool_call(self, payload: Json) -> Call:
        about = payload.get("input")
        output = payload.get("output")
        if not (isinstance(about, dict) and isinstance(output, dict) and isinstance(about.get("tool"), str)):
            raise self._unexpected(_BEFORE_TOOL)
        tool = about["tool"]
        given = output.get("args", about.get("args"))
        if tool in _TOOLS:
            tool = _TOOLS[tool]
            given = renamed(given, _INPUT_NAMES)
        elif "_" in tool:
            tool = _mcp_name(tool, payload.get("servers"))
        # opencode's callID is left out, since its MCP servers are not told it.
        return self._call(tool, given, payload.get("cwd"), about.get("sessionID"))


AGENT = Opencode()


def _mcp_name(tool: str, servers: object) -> str:
    """From `<server>_<tool>`. A server's name may have an underscore too, so the longest known one is taken."""
    names = []
    if isinstance(servers, list):
        names = [re.sub(r"[^A-Za-z0-9_-]", "_", str(each)) for each in servers]
    fitting = [name for name in names if tool.startswith(f"{name}_")]
    server = max(fitting, key=len, default=tool.partition("_")[0])
    return f"mcp__{server}__{tool.removeprefix(f'{server}_')}"
