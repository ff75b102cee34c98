"""Gemini CLI's hook. An "allow" skips none of its prompts, and an "ask" would override its own denials."""

import re

from sayso.agents.descriptor import Agent, Cleared, Hooked, Incoming, Json, annotated, renamed, replacement
from sayso.agents.guarded import credentials, hook_settings, made_unreadable, settings_given_to
from sayso.agents.hooks.options import Stage
from sayso.agents.hooks.results import as_text
from sayso_engine.model.agents import GuardedAgent, ProjectSettings
from sayso_engine.model.calls import Call
from sayso_engine.model.conditions import Condition

_EVENTS = {"AfterTool": Stage.RESULT, "BeforeAgent": Stage.PROMPT}
_PASSED_OVER = (*_EVENTS, "Notification")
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
    guarded = GuardedAgent(
        folder=".gemini",
        programs=("gemini",),
        home_variables=("GEMINI_CLI_HOME",),
        hook_project_variable="GEMINI_PROJECT_DIR",
        project_settings=(
            ProjectSettings(
                ".gemini/settings.json",
                (("hooksConfig.enabled", False), ("hooks.enabled", False), ("tools.enableHooks", False)),
            ),
        ),
        skill_tool="activate_skill",
        skill_folders=(".gemini/skills",),
        installed_skills=(".gemini/extensions/*/skills",),
        rule_parts=(
            hook_settings(
                ".gemini",
                ".gemini/settings.json /etc/gemini-cli/**",
                Condition(run="gemini hooks disable|disable-all"),
                settings_given_to("gemini"),
                made_unreadable(".gemini"),
            ),
            credentials("~/.gemini ~/.gemini/oauth_creds.json ~/.gemini/*tokens*.json"),
        ),
    )
    events = _EVENTS

    def read(self, payload: Json) -> Hooked | None:
        if payload.get("hook_event_name") in _PASSED_OVER:
            return None
        if payload.get("hook_event_name") != "BeforeTool":
            raise self._unexpected("BeforeTool")
        return Hooked(self._tool_call(payload))

    def _tool_call(self, payload: Json) -> Call:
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
        return self._call(tool, given, payload.get("cwd"), payload.get("session_id"))

    def deny(self, reason: str, payload: Json) -> Json:
        return {"decision": "deny", "reason": reason}

    def rewrite(self, reply: Json, command: str, payload: Json) -> Json:
        return annotated("", payload, tool_input=payload["tool_input"] | {"command": command})

    def incoming(self, payload: Json) -> Incoming | None:
        if self.stage(payload) is Stage.PROMPT:
            return self._prompt(payload.get("prompt"), payload.get("cwd"), payload.get("session_id"))
        result = self._field(payload, "tool_response")
        if not isinstance(result, dict):
            raise self._unexpected("AfterTool")
        # `returnDisplay` is for the user alone.
        error = result.get("error")
        said = [result.get("llmContent"), error.get("message") if isinstance(error, dict) else error]
        return Incoming(self._tool_call(payload), said)

    def let_through(self, cleared: Cleared, payload: Json) -> Json:
        if cleared.must_replace and self.stage(payload) is Stage.RESULT:
            output, error = map(as_text, cleared.data)
            return self.deny(replacement(output if error in output else f"{output}\n{error}", cleared.note), payload)
        return annotated(cleared.caution, payload)

    def withhold(self, reason: str, stage: Stage, payload: Json) -> Json:
        return self.deny(reason, payload)

    def probe(self, command: str, cwd: str) -> Json:
        call = {"tool_name": "run_shell_command", "tool_input": {"command": command}}
        return {"hook_event_name": "BeforeTool", "cwd": cwd, **call}

    def is_denial(self, reply: Json) -> bool:
        return reply.get("decision") == "deny"
