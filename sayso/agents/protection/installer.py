"""What protecting a place changes, what the user should know of it, and the list of places that are protected."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sayso.agents.protection import claude_doctor, codex_trust, command_hooks, opencode
from sayso.agents.protection.changes import Change, Settings, read, unreadable
from sayso.agents.protection.hook import Hook
from sayso.agents.protection.places import Level, Place, agent_named, is_detected
from sayso.client import CONNECTION_NAME
from sayso.config.home import Home, write_private


def plan(place: Place, hook: Hook | None) -> list[Change]:
    """Reads every file before any is written. With no hook, it takes Sayso out."""
    changes = opencode.plan(place, hook) if place.agent.name == "opencode" else command_hooks.plan(place, hook)
    if needs_trust(place):
        changes.append(codex_trust.after_removal(place, changes[0]))
    # Managed settings that a user cannot read gate none of that user's calls.
    return [replace(change, for_everyone=place.level is Level.MANAGED) for change in changes if change.matters]


def installed(place: Place) -> str | None:
    """The command line that the agent will run, read back from its files."""
    return opencode.installed(place) if place.agent.name == "opencode" else command_hooks.installed(place)


def needs_trust(place: Place) -> bool:
    return place.agent.name == "codex" and place.level is not Level.MANAGED


def switched_off(place: Place) -> str:
    """What it is in the same file, if anything, that keeps every hook from running."""
    settings = Settings(place.settings)
    if place.agent.name == "claude-code" and settings.get("disableAllHooks") is True:
        return "disableAllHooks in that file turns hooks off"
    if place.agent.name == "claude-code" and not settings.is_plain_json():
        return "it ignores a settings file that has a comment or a trailing comma"
    if place.agent.name == "claude-code" and (complaint := claude_doctor.invalid_value(place)):
        return f"it ignores a settings file that has an invalid value ({complaint})"
    if place.agent.name == "gemini" and settings.get("hooksConfig", "enabled") is False:
        return "hooksConfig.enabled in that file turns hooks off"
    return ""


def why_idle(place: Place) -> str:
    """What keeps the agent from running the hook that is in this place, if anything is known to."""
    if needs_trust(place):
        try:
            codex_trust.check(place)
        except codex_trust.Untrusted as error:
            return str(error)
    return switched_off(place)


def notes(place: Place, home: Home) -> Iterator[str]:
    agent = place.agent
    if not is_detected(agent):
        then = "Run this again once" if needs_trust(place) else "The hook is ready for when"
        yield f"{agent.title} was not found on this machine. {then} it is installed."
    if place.level is Level.PROJECT:
        yield "The hook names paths on this machine, so keep it out of version control."
        if agent.name != "opencode":
            yield f"{agent.title} may load a project's hooks only once you trust the folder there."
    if place.level is Level.MANAGED:
        yield f"The hook uses {home.path}. It gives no verdict to a user who cannot read that folder."
        if agent.name == "codex":
            yield "To keep users from turning hooks off, set `hooks = true` under [features] in requirements.toml."
        if agent.name == "gemini":
            yield "To keep projects from turning hooks off, set hooksConfig.enabled to true in the same file."
    if url := (read(home.path / CONNECTION_NAME) or "").partition("\n")[0].strip():
        yield (
            f"Calls go to {url}, which cannot see this machine's files. It does not follow symbolic links, read a "
            "script before it runs, apply a project's .sayso.toml, or find the git repository around the current "
            "folder."
        )


def remembered(home: Home) -> list[Place]:
    """Every place protected from this home, so that `unprotect --all` finds projects too."""
    try:
        rows = json.loads(read(_list(home)) or "[]")
        return [Place(agent_named(agent), Level(level), Path(folder)) for agent, level, folder in rows]
    except (ValueError, TypeError) as error:
        raise unreadable(_list(home), "it is not Sayso's list of places; it is safe to delete") from error


def remember(home: Home, place: Place, *, protected: bool) -> None:
    places = remembered(home)
    if protected != (place in places):
        places = [*places, place] if protected else [each for each in places if each != place]
        write_private(_list(home), json.dumps([(each.agent.name, each.level, str(each.folder)) for each in places]))


def _list(home: Home) -> Path:
    return home.path / "protected.json"
