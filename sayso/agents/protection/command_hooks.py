"""Sayso's entries in the settings of the agents that run a command as a hook."""

from dataclasses import replace
from typing import Any

from sayso.agents.protection.changes import Change, Settings
from sayso.agents.protection.hook import Hook, is_ours
from sayso.agents.protection.places import Place
from sayso_base.jsonc import Document, Step

_BEFORE_TOOL = {"claude-code": "PreToolUse", "codex": "PreToolUse", "gemini": "BeforeTool", "cursor": "preToolUse"}
_PERMISSION = "PermissionRequest"
_RESULTS = {
    "claude-code": ("PostToolUse", "PostToolUseFailure"),
    "codex": ("PostToolUse",),
    "gemini": ("AfterTool",),
    "cursor": ("postToolUse", "beforeReadFile"),
}
_PROMPT = {
    "claude-code": "UserPromptSubmit",
    "codex": "UserPromptSubmit",
    "gemini": "BeforeAgent",
    "cursor": "beforeSubmitPrompt",
}
# Gemini CLI runs the tool once its own timeout fires, and after Ctrl-Z that timer wakes before the hook does. So it
# gets 23 days in milliseconds, which is near the most that a timer in Node.js can hold.
_NEVER = 2_000_000_000

Spot = tuple[Step, ...]


def plan(place: Place, hook: Hook | None) -> list[Change]:
    """The changes that leave exactly this hook of Sayso's in the place, or none."""
    agent, settings = place.agent.name, Settings(place.settings)
    for event, command in _commands(agent, hook or Hook("", 0)).items():
        wanted = replace(hook, command=command) if hook and command else None
        spots = _ours(settings, agent, event)
        # Codex trusts a hook by its position, so an entry is rewritten where it stands.
        kept = next((spot for spot in spots if wanted and _gates_every_tool(settings, spot)), None)
        if wanted and kept:
            settings.set(*kept, to=_handler(agent, wanted))
        elif wanted:
            _add(settings, agent, event, wanted)
        for spot in reversed(spots):
            if spot != kept:
                _remove(settings, spot)
    return [settings.change("version")]


def installed(place: Place) -> str | None:
    agent, settings = place.agent.name, Settings(place.settings)
    return next((settings.get(*spot, "command") for spot in _ours(settings, agent, _BEFORE_TOOL[agent])), None)


def handlers(settings: Document, event: str) -> list[Spot]:
    """Where each of an event's handlers is. Cursor lists them bare, and the others in groups."""
    spots: list[Spot] = []
    entries = settings.get("hooks", event)
    for index in range(len(entries) if isinstance(entries, list) else 0):
        entry = ("hooks", event, index)
        group = settings.get(*entry, "hooks")
        spots += [(*entry, "hooks", inner) for inner in range(len(group))] if isinstance(group, list) else [entry]
    return spots


def _commands(agent: str, hook: Hook) -> dict[str, str]:
    """Every event that Sayso may use, with an empty line for one that it is not to."""
    return {
        _BEFORE_TOOL[agent]: hook.command,
        _PERMISSION: hook.command if hook.relay_prompts else "",
        **dict.fromkeys(_RESULTS[agent], hook.on_result),
        **({"PostToolBatch": hook.on_batch} if agent == "claude-code" else {}),
        _PROMPT[agent]: hook.on_prompt,
    }


def _ours(settings: Settings, agent: str, event: str) -> list[Spot]:
    return [spot for spot in handlers(settings, event) if is_ours(settings.get(*spot, "command"), agent)]


def _gates_every_tool(settings: Settings, spot: Spot) -> bool:
    return not settings.get(*spot[:3], "matcher")


def _add(settings: Settings, agent: str, event: str, hook: Hook) -> None:
    settings.expect(dict, "hooks")
    settings.expect(list, "hooks", event)
    if agent == "cursor" and settings.get("version") is None:
        settings.set("version", to=1)
    handler, end = _handler(agent, hook), len(settings.get("hooks", event) or [])
    settings.set("hooks", event, end, to=handler if agent == "cursor" else {"hooks": [handler]})


def _remove(settings: Settings, spot: Spot) -> None:
    settings.remove(*spot)
    if len(spot) > 3 and settings.is_bare(*spot[:4]):
        settings.remove(*spot[:3])
    settings.prune(*spot[:2])


def _handler(agent: str, hook: Hook) -> dict[str, Any]:
    if agent == "cursor":
        return {"command": hook.command, "timeout": hook.timeout, "failClosed": not hook.observe}
    handler = {"type": "command", "command": hook.command, "timeout": hook.timeout}
    if agent == "gemini":
        return handler | {"timeout": hook.timeout * 1000 if hook.observe else _NEVER}
    return handler if hook.observe else handler | {"onFailure": "block"}
