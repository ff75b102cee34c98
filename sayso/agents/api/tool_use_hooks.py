"""The hook protocol of `PreToolUse`, `PostToolUse` and their kin, which several agents speak."""

from sayso.agents.api.command_hooks import CommandHookAgent
from sayso.agents.api.descriptor import Hooked, Incoming, Json
from sayso.agents.api.formats import unpacked
from sayso.agents.api.hook_lines import Hook
from sayso.agents.api.wiring import Stage
from sayso_engine.judge.contents import Source
from sayso_engine.model.calls import Call

BEFORE_TOOL = "PreToolUse"
PERMISSION = "PermissionRequest"
AFTER_TOOL = "PostToolUse"
AFTER_FAILED_TOOL = "PostToolUseFailure"
USER_PROMPT = "UserPromptSubmit"

_SCREENED = {AFTER_TOOL: Stage.RESULT, AFTER_FAILED_TOOL: Stage.RESULT, USER_PROMPT: Stage.PROMPT}
_PASSED_OVER = (*_SCREENED, "SubagentStart")


class ToolUseAgent(CommandHookAgent):
    """An agent that speaks this protocol. Such agents differ in how a call is rewritten and a result replaced."""

    screened_events = _SCREENED

    def handler(self, hook: Hook) -> Json:
        handler = super().handler(hook)
        if not hook.observe:
            handler["onFailure"] = "block"
        return handler

    def read(self, payload: Json) -> Hooked | None:
        event = payload.get("hook_event_name")
        if event in _PASSED_OVER:
            return None
        # A question to the user wants an answer that Allow cannot give.
        if event == PERMISSION and payload.get("tool_name") == "AskUserQuestion":
            return None
        if event not in (BEFORE_TOOL, PERMISSION):
            raise self._unexpected(BEFORE_TOOL)
        return Hooked(self._tool_call(payload), is_prompt=event == PERMISSION)

    def incoming(self, payload: Json) -> Incoming | None:
        event = payload.get("hook_event_name")
        if event == USER_PROMPT:
            source = Source.PROMPT
            # A sub-agent's task comes as a prompt too.
            if payload.get("agent_id"):
                source = Source.AGENT
            return self._prompt(payload.get("prompt"), payload.get("cwd"), payload.get("session_id"), source)
        if event == AFTER_FAILED_TOOL:
            result = self._field(payload, "error")
        else:
            result = self._field(payload, "tool_response")
        call = self._tool_call(payload)
        if str(payload.get("tool_name")).startswith("mcp__"):
            result = unpacked(result)
        return Incoming(call, result)

    def allow(self, reason: str, payload: Json) -> Json:
        if payload.get("hook_event_name") == PERMISSION:
            return _permission_reply({"behavior": "allow"})
        return {}

    def deny(self, reason: str, payload: Json) -> Json:
        if payload.get("hook_event_name") == PERMISSION:
            return _permission_reply({"behavior": "deny", "message": reason})
        return before_tool_reply("deny", reason)

    def withhold(self, reason: str, stage: Stage, payload: Json) -> Json:
        return {"decision": "block", "reason": reason}

    def probe(self, command: str, cwd: str) -> Json:
        return {"hook_event_name": BEFORE_TOOL, "cwd": cwd, "tool_name": "Bash", "tool_input": {"command": command}}

    def is_denial(self, reply: Json) -> bool:
        output = reply.get("hookSpecificOutput", {})
        return "deny" in (output.get("permissionDecision"), output.get("decision", {}).get("behavior"))

    def _tool_call(self, payload: Json) -> Call:
        return self._call(
            payload.get("tool_name"),
            payload.get("tool_input"),
            payload.get("cwd"),
            payload.get("session_id"),
            payload.get("tool_use_id"),
        )


def before_tool_reply(decision: str, reason: str) -> Json:
    """The reply that allows or denies a tool that is about to run."""
    output = {"hookEventName": BEFORE_TOOL, "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": output}


def _permission_reply(decision: Json) -> Json:
    return {"hookSpecificOutput": {"hookEventName": PERMISSION, "decision": decision}}
