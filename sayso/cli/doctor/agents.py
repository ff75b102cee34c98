"""Each agent's hook: whether it is there, is run, has time to wait for people, and blocks."""

import re
from collections.abc import Iterator

from sayso.agents.hooks.command import hook_command
from sayso.agents.protection import installer, opencode
from sayso.agents.protection.changes import Settings
from sayso.agents.protection.command_hooks import handlers
from sayso.agents.protection.hook import is_ours, observes
from sayso.agents.protection.places import AGENTS, Level, Place, is_detected, place_of
from sayso.agents.protection.trial import Outcome, try_hook
from sayso.cli.doctor.checks import Check, State, failure, failure_from, ok, skipped, warning
from sayso.cli.doctor.installation import Installation
from sayso_base.errors import BadInput
from sayso_base.times import SECOND, spell_duration

_WAIT = re.compile(r" (\d+) \$\$ ")


def agents(found: Installation) -> Iterator[Check]:
    checks: list[Check] = []
    try:
        remembered = installer.remembered(found.home)
    except BadInput as error:
        remembered = []
        checks.append(failure_from("agents", error, "Delete that file."))
    for agent in AGENTS:
        usual = [place_of(agent, level) for level in Level]
        places: dict[object, Place] = {}
        for place in (*usual, *(each for each in remembered if each.agent == agent)):
            places.setdefault(place.folder.resolve(), place)
        own = [check for place in places.values() for check in _place(found, place, place in remembered)]
        if not own and is_detected(agent):
            own = [warning(agent.name, "It is on this machine, with no hook.", f"Run `sayso protect {agent.name}`.")]
        checks += own
    yield from checks or [skipped("agents", "None was found on this machine.")]


def _place(found: Installation, place: Place, was_protected: bool) -> list[Check]:
    name = place.agent.name
    try:
        if command := installer.installed(place):
            return list(_hook(found, place, command))
    except BadInput as error:
        return [failure_from(name, error, "Mend that file.")]
    if was_protected and place.folder.parent.exists():
        cure = f"{_again(place)} If you meant it, run `sayso unprotect` in the same way."
        return [failure(name, f"Its hook is gone from {place.settings}.", cure)]
    return []


def _hook(found: Installation, place: Place, command: str) -> Iterator[Check]:
    name, is_observer = place.agent.name, observes(command)
    seconds = int(_WAIT.findall(command)[-1]) if is_ours(command, name) else 0
    # A repository can hold any line that looks like a hook, so only one that Sayso would write is ever run.
    if _bare(command, name) != _bare(hook_command(found.home, name, seconds, observe=is_observer), name):
        text = f"The hook in {place.settings} is not this home's, or has been changed. It was not tried."
        yield failure(name, text, _again(place))
        return
    found.is_sandbox_hooked |= bool(re.search(rf"'{name}\?[^' ]*sandbox=", command))
    faults = [] if is_observer else list(_wiring(place, command, seconds))
    if cause := installer.why_idle(place):
        text = f"It does not run the hook in {place.settings}: {cause}."
        faults.append(failure(name, text, f"Put that right. {_again(place)}"))
    yield from faults
    if not any(fault.state is State.FAILURE for fault in faults):
        yield _trial(found, place, command)
    if found.policy and not found.is_guest and not is_observer:
        longest = max([found.policy.timeout, *(route.table.timeout or 0 for route in found.policy.routes)])
        if longest > seconds * SECOND:
            given, waited = spell_duration(longest), spell_duration(seconds * SECOND)
            text = f"The policy gives people up to {given}, but the hook in {place.settings} waits only {waited}."
            yield warning(name, text, _again(place, f" --wait {-(-longest // 60_000)}m"))


def _bare(command: str, agent: str) -> str:
    """Without the options that follow the agent's name. They are inside single quotes, and so inert."""
    return re.sub(rf" '{agent}\?[^' ]*'(?= \d+ \$\$ )", f" {agent}", command)


def _wiring(place: Place, command: str, seconds: int) -> Iterator[Check]:
    name, settings = place.agent.name, Settings(place.settings)
    if name == "opencode":
        plugin, rules = opencode.plan(place, None)[0].before or "", settings.get("permission")
        timeouts: list[object] = [int(each) for each in re.findall(r'"timeout": (\d+)', plugin)[:1]]
        is_closed = isinstance(rules, dict) and list(rules.items())[-1:] == [("***", "deny")]
    else:
        spots = [spot for event in settings.get("hooks") for spot in handlers(settings, event)]
        spots = [spot for spot in spots if settings.get(*spot, "command") == command]
        timeouts = [settings.get(*spot, "timeout") for spot in spots]
        is_closed = name != "cursor" or all(settings.get(*spot, "failClosed") is True for spot in spots)
        if any(settings.get(*spot[:3], "matcher") not in (None, "", "*", ".*") for spot in spots):
            yield failure(name, f"A matcher in {place.settings} keeps some tools from the hook.", _again(place))
        if any(settings.get(*spot, "async") for spot in spots):
            yield failure(name, f"The hook in {place.settings} is async, so no tool waits for it.", _again(place))
    needed = seconds * (1000 if name == "gemini" else 1)
    if not all(isinstance(timeout, int | float) and timeout > needed for timeout in timeouts):
        text = f"Its own timeout in {place.settings} does not outlast the hook's wait, so a tool could run unanswered."
        yield failure(name, text, _again(place))
    if not is_closed:
        yield failure(name, f"As {place.settings} stands, tools would run if the hook broke.", _again(place))


def _trial(found: Installation, place: Place, command: str) -> Check:
    name, trial = place.agent.name, try_hook(place.agent.name, command)
    if trial.outcome is Outcome.DENIED:
        return ok(name, f"The hook in {place.settings} blocked a test call, as it should.")
    if trial.outcome is Outcome.OBSERVED:
        cure = f"{_again(place)} Leave out --observe."
        return warning(name, f"The hook in {place.settings} only observes, and blocks nothing.", cure)
    if not found.is_up and (trial.outcome is Outcome.NOT_RUNNING or "cannot be reached" in trial.text):
        fate = "go unrecorded" if observes(command) else "are all blocked"
        return skipped(name, f"The hook is in {place.settings}. Until the gateway answers, its calls {fate}.")
    return failure(name, f"{place.settings}: {trial.text}", _again(place))


def _again(place: Place, more: str = "") -> str:
    level = "" if place.level is Level.USER else f" --{place.level}"
    where = f" in {place.folder.parent}" if place.level is Level.PROJECT else ""
    return f"Run `sayso protect {place.agent.name}{level}{more}`{where}, with any other option that you use."
