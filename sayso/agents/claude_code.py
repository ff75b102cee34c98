"""Claude Code's hook, and Codex's, which copies it."""

import json

from sayso.agents.descriptor import Agent, Cleared, Hooked, Incoming, Json, annotated, replacement
from sayso.agents.forwarder.withheld_results import withheld_from_claude
from sayso.agents.guarded import credentials, hook_settings, made_unreadable, settings_given_to
from sayso.agents.hooks.options import Stage
from sayso.agents.hooks.results import as_text, unpacked
from sayso_engine.judge.contents import Source
from sayso_engine.model.agents import GuardedAgent, ProjectSettings
from sayso_engine.model.calls import Call
from sayso_engine.model.conditions import Condition

NAME = "claude-code"
_GATED, _PROMPT = "PreToolUse", "PermissionRequest"
_RAN, _FAILED, _TYPED = "PostToolUse", "PostToolUseFailure", "UserPromptSubmit"
_EVENTS = {_RAN: Stage.RESULT, _FAILED: Stage.RESULT, _TYPED: Stage.PROMPT}
_PASSED_OVER = (*_EVENTS, "SubagentStart")


class Codex(Agent):
    """It takes a bare "allow" before a tool for a failed hook, so there a person's Allow is no opinion too."""

    name = "codex"
    guarded = GuardedAgent(
        folder=".codex",
        programs=("codex",),
        home_variables=("CODEX_HOME",),
        project_settings=tuple(
            ProjectSettings(path, (("features.hooks", False), ("features.codex_hooks", False)))
            for path in (".codex/hooks.json", ".codex/config.toml")
        ),
        skill_folders=(".codex/skills",),
        rule_parts=(
            hook_settings(
                ".codex",
                ".codex/hooks.json .codex/config.toml /etc/codex/**",
                Condition(run="codex", flags="--disable", operand="(?:--disable=)?hooks"),
                settings_given_to("codex"),
                made_unreadable(".codex"),
            ),
            credentials("~/.codex/auth.json ~/.codex", samples=("~/.codex/auth.json",)),
        ),
    )
    events = _EVENTS

    def read(self, payload: Json) -> Hooked | None:
        event, tool = payload.get("hook_event_name"), payload.get("tool_name")
        # A question to the user wants an answer that Allow cannot give.
        if event in _PASSED_OVER or (event, tool) == (_PROMPT, "AskUserQuestion"):
            return None
        if event not in (_GATED, _PROMPT):
            raise self._unexpected(_GATED)
        return Hooked(self._tool_call(payload), is_prompt=event == _PROMPT)

    def allow(self, reason: str, payload: Json) -> Json:
        return _to_prompt({"behavior": "allow"}) if payload.get("hook_event_name") == _PROMPT else {}

    def deny(self, reason: str, payload: Json) -> Json:
        if payload.get("hook_event_name") == _PROMPT:
            return _to_prompt({"behavior": "deny", "message": reason})
        return _before_tool("deny", reason)

    def rewrite(self, reply: Json, command: str, payload: Json) -> Json:
        """It takes new input only with "allow", which lifts neither its own approval nor its own sandbox."""
        output = {"hookEventName": _GATED, "permissionDecision": "allow", "updatedInput": {"command": command}}
        return {"hookSpecificOutput": output}

    def incoming(self, payload: Json) -> Incoming | None:
        event = payload.get("hook_event_name")
        if event == _TYPED:
            # A sub-agent's task comes as a prompt too.
            source = Source.AGENT if payload.get("agent_id") else Source.PROMPT
            return self._prompt(payload.get("prompt"), payload.get("cwd"), payload.get("session_id"), source)
        result = self._field(payload, "error" if event == _FAILED else "tool_response")
        return Incoming(self._tool_call(payload), unpacked(result) if _is_mcp(payload) else result)

    def let_through(self, cleared: Cleared, payload: Json) -> Json:
        if cleared.must_replace and payload.get("hook_event_name") == _RAN:
            return {"decision": "block", "reason": replacement(as_text(cleared.data), cleared.note)}
        return annotated(cleared.caution, payload)

    def withhold(self, reason: str, stage: Stage, payload: Json) -> Json:
        return {"decision": "block", "reason": reason}

    def probe(self, command: str, cwd: str) -> Json:
        return {"hook_event_name": _GATED, "cwd": cwd, "tool_name": "Bash", "tool_input": {"command": command}}

    def is_denial(self, reply: Json) -> bool:
        output = reply.get("hookSpecificOutput", {})
        return "deny" in (output.get("permissionDecision"), output.get("decision", {}).get("behavior"))

    def _tool_call(self, payload: Json) -> Call:
        return self._call(
            *(payload.get(key) for key in ("tool_name", "tool_input", "cwd", "session_id", "tool_use_id"))
        )


class ClaudeCode(Codex):
    name = NAME
    guarded = GuardedAgent(
        folder=".claude",
        programs=("claude",),
        home_variables=("CLAUDE_CONFIG_DIR",),
        shell_project_variable="CLAUDE_PROJECT_DIR",
        hook_project_variable="CLAUDE_PROJECT_DIR",
        project_settings=(
            ProjectSettings(".claude/settings.json", (("disableAllHooks", True),)),
            ProjectSettings(".claude/settings.local.json", (("disableAllHooks", True),)),
        ),
        skill_tool="Skill",
        skill_folders=(".claude/skills",),
        installed_skills=(".claude/plugins/cache/*/{plugin}/*/skills",),
        rule_parts=(
            hook_settings(
                ".claude",
                ".claude/settings.json .claude/settings.local.json "
                "/etc/claude-code/** ClaudeCode/managed-settings.json",
                Condition(run="claude", flags="--bare --safe-mode --setting-sources"),
                Condition(run="claude config set|add|remove", operand="(?i).*hooks.*"),
                settings_given_to("claude"),
                made_unreadable(".claude"),
                samples=(".claude",),
            ),
            credentials("~/.claude/.credentials.json ~/.claude.json", samples=("~/.claude/.credentials.json",)),
        ),
    )

    def allow(self, reason: str, payload: Json) -> Json:
        return (
            _before_tool("allow", reason)
            if payload.get("hook_event_name") == _GATED
            else super().allow(reason, payload)
        )

    def rewrite(self, reply: Json, command: str, payload: Json) -> Json:
        output = reply.get("hookSpecificOutput", {"hookEventName": _GATED})
        return {"hookSpecificOutput": output | {"updatedInput": payload["tool_input"] | {"command": command}}}

    def let_through(self, cleared: Cleared, payload: Json) -> Json:
        # It lets no hook change a prompt, or what a failed tool said.
        if not cleared.should_replace or payload.get("hook_event_name") != _RAN:
            return annotated(cleared.caution, payload)
        output = cleared.data
        if isinstance(payload["tool_response"], str) and not isinstance(output, str):
            output = json.dumps(output, ensure_ascii=False, separators=(",", ":"))
        return annotated(cleared.note, payload, updatedToolOutput=output)

    def withhold(self, reason: str, stage: Stage, payload: Json) -> Json:
        if stage is Stage.PROMPT:
            return super().withhold(reason, stage, payload)
        return withheld_from_claude(reason, payload)


def settings(command: str, timeout: int, *, observe: bool = False) -> Json:
    handler = {"type": "command", "command": command, "timeout": timeout} | ({} if observe else {"onFailure": "block"})
    return {"hooks": {_GATED: [{"hooks": [handler]}]}}


def _is_mcp(payload: Json) -> bool:
    return str(payload.get("tool_name")).startswith("mcp__")


def _before_tool(decision: str, reason: str) -> Json:
    output = {"hookEventName": _GATED, "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": output}


def _to_prompt(decision: Json) -> Json:
    return {"hookSpecificOutput": {"hookEventName": _PROMPT, "decision": decision}}
