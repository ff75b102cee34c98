"""Claude Code. How a result is withheld from it is in `forwarder/withheld_results.py`, which needs no gateway."""

import json
import os
import re
import subprocess
from pathlib import Path

from sayso.agents.api.changes import Settings
from sayso.agents.api.command_hooks import HookEvents
from sayso.agents.api.descriptor import Cleared, Coverage, Json, Place
from sayso.agents.api.files import Files, Level
from sayso.agents.api.formats import annotated
from sayso.agents.api.guarded import credentials, hook_settings, made_unreadable, settings_given_to
from sayso.agents.api.hook_lines import Hook
from sayso.agents.api.tool_use_hooks import (
    AFTER_FAILED_TOOL,
    AFTER_TOOL,
    BEFORE_TOOL,
    USER_PROMPT,
    ToolUseAgent,
    before_tool_reply,
)
from sayso.agents.api.wiring import Stage
from sayso.agents.forwarder.withheld_results import withheld_from_claude
from sayso_engine.model.agents import GuardedAgent, ProjectSettings
from sayso_engine.model.conditions import Condition

NAME = "claude-code"

_USER_FOLDER = "${CLAUDE_CONFIG_DIR:-~/.claude}"
_ACCOUNT = "${CLAUDE_CONFIG_DIR:-~}/.claude.json"
_FILES = Files(
    project_folder=".claude",
    user_folder=_USER_FOLDER,
    etc_folder="claude-code",
    mac_folder="ClaudeCode",
    settings=("settings.json", "settings.local.json"),
    managed_settings="managed-settings.json",
    user_programs=("hooks/", "plugins/"),
    project_programs=(".claude/hooks",),
    logins=(f"{_USER_FOLDER}/.credentials.json", _ACCOUNT),
    state=(_ACCOUNT,),
)
_OFF_SWITCH = "disableAllHooks"

_DOCTOR_SECONDS = 20
_OFFLINE = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
_COMPLAINT = re.compile(r"^- (/.+?) › (.+)$", re.MULTILINE)
_ONLY_THAT_ENTRY = re.compile(r"\b(skipped|ignored)\b")


class ClaudeCode(ToolUseAgent):
    name = NAME
    title = "Claude Code"
    programs = ("claude",)
    files = _FILES
    hook_events = HookEvents(
        call=BEFORE_TOOL, results=(AFTER_TOOL, AFTER_FAILED_TOOL), batch="PostToolBatch", prompt=USER_PROMPT
    )
    silent_tools = ("TodoWrite", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode")
    shell_tools = ("BashOutput", "Monitor", "PowerShell")
    withholds_only_by_reply = True
    guarded = GuardedAgent(
        folder=_FILES.project_folder,
        programs=programs,
        home_variables=("CLAUDE_CONFIG_DIR",),
        shell_project_variable="CLAUDE_PROJECT_DIR",
        hook_project_variable="CLAUDE_PROJECT_DIR",
        project_settings=tuple(ProjectSettings(path, ((_OFF_SWITCH, True),)) for path in _FILES.project_settings),
        skill_tool="Skill",
        skill_folders=(".claude/skills",),
        installed_skills=(".claude/plugins/cache/*/{plugin}/*/skills",),
        rule_parts=(
            hook_settings(
                _FILES.project_folder,
                (*_FILES.project_settings, _FILES.etc_pattern, f"{_FILES.mac_folder}/{_FILES.managed_settings}"),
                Condition(run="claude", flags="--bare --safe-mode --setting-sources"),
                Condition(run="claude config set|add|remove", operand="(?i).*hooks.*"),
                settings_given_to("claude"),
                made_unreadable(_FILES.project_folder),
                samples=(_FILES.project_folder,),
            ),
            credentials("~/.claude/.credentials.json ~/.claude.json", samples=("~/.claude/.credentials.json",)),
        ),
    )
    coverage = Coverage(
        gated="Shell, file reads and edits, web fetches, MCP tools, sub-agents; also under "
        "`--dangerously-skip-permissions`",
        not_seen="Files that a prompt attaches with `@file`",
        turned_off_by="`--bare`, `--safe-mode`, `--setting-sources project`, a project's `disableAllHooks`. Managed "
        "hooks outlast `--bare`, `--safe-mode` and `disableAllHooks`",
        changed_result="Is replaced in its own shape. What a failed tool said cannot be, so a secret in it is not "
        "masked",
        withheld_result="The reason takes its place for the shell, files and MCP. For other tools it is emptied, and "
        "the turn ends. After a failed tool, the turn ends before the model is called",
    )

    def why_switched_off(self, place: Place, settings: Settings) -> str | None:
        if settings.get(_OFF_SWITCH) is True:
            return f"{_OFF_SWITCH} in that file turns hooks off"
        if not settings.is_plain_json():
            return "it ignores a settings file that has a comment or a trailing comma"
        if complaint := _invalid_value(place):
            return f"it ignores a settings file that has an invalid value ({complaint})"
        return None

    def allow(self, reason: str, payload: Json) -> Json:
        if payload.get("hook_event_name") == BEFORE_TOOL:
            return before_tool_reply("allow", reason)
        return super().allow(reason, payload)

    def rewrite(self, reply: Json, command: str, payload: Json) -> Json:
        output = reply.get("hookSpecificOutput", {"hookEventName": BEFORE_TOOL})
        given = payload["tool_input"] | {"command": command}
        return {"hookSpecificOutput": output | {"updatedInput": given}}

    def let_through(self, cleared: Cleared, payload: Json) -> Json:
        # Claude Code lets no hook change a prompt, or what a failed tool said.
        if not cleared.should_replace or payload.get("hook_event_name") != AFTER_TOOL:
            return annotated(cleared.caution, payload)
        output = cleared.data
        if isinstance(payload["tool_response"], str) and not isinstance(output, str):
            output = json.dumps(output, ensure_ascii=False, separators=(",", ":"))
        return annotated(cleared.note, payload, updatedToolOutput=output)

    def withhold(self, reason: str, stage: Stage, payload: Json) -> Json:
        if stage is Stage.PROMPT:
            return super().withhold(reason, stage, payload)
        return withheld_from_claude(reason, payload)


AGENT = ClaudeCode()


def settings(command: str, timeout: int, *, observe: bool = False) -> Json:
    """Settings that gate Claude Code's calls, for a user to merge by hand."""
    handler = AGENT.handler(Hook(command, timeout, observe))
    return {"hooks": {BEFORE_TOOL: [{"hooks": [handler]}]}}


def _invalid_value(place: Place) -> str | None:
    """What `claude doctor` holds against the place's file. None if nothing, or if it cannot be asked.

    One value of the wrong type makes Claude Code drop a whole settings file, hooks and all. Only it knows the types.
    """
    program = place.agent.program()
    if not program:
        return None
    folder = place.folder
    if place.level is Level.PROJECT:
        folder = folder.parent
    try:
        done = subprocess.run(
            [program, "doctor"],
            cwd=folder,
            env=os.environ | _OFFLINE,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_DOCTOR_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    for file, complaint in _COMPLAINT.findall(done.stdout.decode(errors="replace")):
        if Path(file).resolve() == place.settings.resolve() and not _ONLY_THAT_ENTRY.search(complaint):
            return str(complaint)
    return None
