"""opencode's plugin, and the rule that leaves opencode with no tools when the plugin does not load."""

import json
import re
from importlib.resources import files
from pathlib import Path

from sayso.agents.protection.changes import Change, Settings, read
from sayso.agents.protection.hook import Hook
from sayso.agents.protection.places import Level, Place
from sayso_base.errors import BadInput

# It matches every tool, as "*" does, but is a key of its own. So the user's rules stay where they are, and the plugin
# has only to drop this one. It goes last, as the last match wins.
_LOCK = "***"
_MANAGED_PLUGIN = "./sayso.js"
_SIGNATURE = "// Written by `sayso protect opencode`."


def plan(place: Place, hook: Hook | None) -> list[Change]:
    """In an order that leaves the tools locked if it is cut short."""
    path = _plugin_path(place)
    before = read(path)
    foreign = bool(before and not before.startswith(_SIGNATURE))
    if foreign and hook:
        raise BadInput(f"{path} is not Sayso's plugin, so it was left alone. Move it away, and try again.")
    plugin = Change(path, before, _plugin(hook) if hook else before if foreign else None)
    # The user may have added an opencode.jsonc since the lock went into opencode.json.
    paths = dict.fromkeys([place.settings, place.folder / place.agent.file])
    settings = [_settings(place, each, hook if each == place.settings else None) for each in paths]
    return [*settings, plugin] if hook else [plugin, *settings]


def installed(place: Place) -> str | None:
    match = re.search(r'^const HOOK = \{"command": ("(?:[^"\\]|\\.)*")', read(_plugin_path(place)) or "", re.MULTILINE)
    return json.loads(match[1]) if match else None


def _plugin_path(place: Place) -> Path:
    return place.folder / (_MANAGED_PLUGIN if place.level is Level.MANAGED else "plugins/sayso.js")


def _plugin(hook: Hook) -> str:
    values = {"command": hook.command, "timeout": hook.timeout, "observe": hook.observe, "lock": _LOCK}
    values |= {"onResult": hook.on_result, "onPrompt": hook.on_prompt}
    source = files(__package__).joinpath("plugin.js").read_text("utf-8")
    return source.replace("const HOOK = {}", f"const HOOK = {json.dumps(values)}")


def _settings(place: Place, path: Path, hook: Hook | None) -> Change:
    settings = Settings(path)
    if hook and not hook.observe:
        _lock(settings)
    elif settings.get("permission", _LOCK):
        settings.remove("permission", _LOCK)
        settings.prune("permission")
    if place.level is Level.MANAGED:
        settings.expect(list, "plugin")
        plugins = settings.get("plugin") or []
        if hook and _MANAGED_PLUGIN not in plugins:
            settings.set("plugin", len(plugins), to=_MANAGED_PLUGIN)
        elif not hook and _MANAGED_PLUGIN in plugins:
            settings.remove("plugin", plugins.index(_MANAGED_PLUGIN))
            settings.prune("plugin")
    return settings.change()


def _lock(settings: Settings) -> None:
    if isinstance(for_all := settings.get("permission"), str):
        settings.set("permission", to={"*": for_all})
    settings.expect(dict, "permission")
    if list(settings.get("permission") or {})[-1:] != [_LOCK]:
        settings.remove("permission", _LOCK)
    settings.set("permission", _LOCK, to="deny")
