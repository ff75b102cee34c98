"""Reads one of a project's agent settings files, for what it says about hooks."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterator
from typing import Any

from sayso_base.errors import BadInput
from sayso_base.text.cleaning import Destination, objection
from sayso_engine.model.agents import ProjectSettings

_NOT_EVENTS = frozenset({"enabled", "disabled", "notifications", "state"})
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*+|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])", re.DOTALL)


def hook_commands(file: ProjectSettings, text: str) -> list[str]:
    """The commands that its hooks run. Raises BadInput with what is wrong, worded to follow the file's name."""
    try:
        settings = _parse(file.path, text)
        if not isinstance(settings, dict):
            raise BadInput("is not a JSON object.")
        for key, off in file.off_switches:
            if _get(settings, key) is off:
                raise BadInput(f"switches hooks off with `{key}`.")
        if any(re.search(r"sayso|/hook\.py", each) for each in _strings(_get(settings, "hooksConfig.disabled"))):
            raise BadInput("switches Sayso's hook off with `hooksConfig.disabled`.")
        for each in _strings([settings.get("hooks"), settings.get("plugin")]):
            if found := objection(each, Destination.COMMAND):
                raise BadInput(f"has a hook with a hidden character. {found}")
        return [command for handler in _handlers(settings.get("hooks")) for command in _commands(handler)]
    except RecursionError:
        raise BadInput("is nested too deeply.") from None


def _parse(name: str, text: str) -> object:
    try:
        if name.endswith(".toml"):
            return tomllib.loads(text)
        # Agents differ on comments and last commas, and neither hides anything.
        text = _COMMENT.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)
        text = _LAST_COMMA.sub(lambda match: match[1] or " ", text)
        return json.loads(text) if text.strip() else {}
    except ValueError as error:
        line = re.search(r"line \d+", str(error))
        raise BadInput(
            f"is not valid {'TOML' if name.endswith('.toml') else 'JSON'}{f' at {line[0]}' if line else ''}."
        ) from None


def _handlers(hooks: object) -> Iterator[dict[str, Any]]:
    """An agent lists an event's handlers either bare or in groups."""
    if not isinstance(hooks, dict | None):
        raise BadInput("has a `hooks` that is not a table of events.")
    for event, entries in (hooks or {}).items():
        if event in _NOT_EVENTS or (isinstance(entries, str) and event in ("description", "$schema")):
            continue
        for entry in _tables(entries):
            yield from _tables(entry["hooks"]) if "hooks" in entry else [entry]


def _tables(value: object) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
        raise BadInput("has an event whose hooks are not a list of objects.")
    return value


def _commands(handler: dict[str, Any]) -> Iterator[str]:
    command, words = handler.get("command"), handler.get("args")
    if isinstance(command, str):
        yield f"{command} {shlex.join(map(str, words))}" if isinstance(words, list) else command
    elif command is not None or handler.get("type") == "command":
        raise BadInput("has a hook whose `command` is missing, or is not text.")


def _get(settings: object, key: str) -> object:
    for step in key.split("."):
        settings = settings.get(step) if isinstance(settings, dict) else None
    return settings


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(each)
