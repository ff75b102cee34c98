"""Choosing agents, and protecting them with the same commands that a person would use."""

import json
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sayso.agents.protection.installer import installed
from sayso.agents.protection.places import Level, agent_named, place_of
from sayso.cli.wizard.dialogue import bad, choose, confirm, good, line, menu, pick, say
from sayso.cli.wizard.local_server import SAYSO
from sayso.client import Json
from sayso.config.home import Home
from sayso.config.policy_edits import keep_asks_open
from sayso_approvals.model.asks import LONGEST_TIMEOUT
from sayso_base.errors import BadInput, Conflict, SaysoError
from sayso_base.times import MINUTE, SECOND, parse_duration, spell_duration

_PASSES = ("denied", "observed")


@dataclass(frozen=True)
class Found:
    name: str
    title: str
    can_relay: bool
    is_enforced: bool
    is_observed: bool
    """Both are about hooks that hold in every folder, and so not about a project's."""


def detect() -> list[Found]:
    found = []
    for row in _sayso("detect"):
        agent = agent_named(row["agent"])
        modes = {hook["observe"] for hook in row["hooks"] if not hook["ignored"] and hook["level"] != Level.PROJECT}
        if row["detected"] or row["hooks"]:
            found.append(Found(agent.name, agent.title, not agent.cannot_relay, False in modes, True in modes))
    return found


def titles(agents: Sequence[Found]) -> str:
    *others, last = (agent.title for agent in agents)
    return f"{', '.join(others)} and {last}" if others else last


def protect_agents(home: Home) -> bool:
    """False if one that was chosen is not protected."""
    if not (found := detect()):
        say("No coding agent was found here. Once you have one, run `sayso setup` again or `sayso protect AGENT`.")
        return True
    say("Which agents should Sayso protect?")
    states = (
        " (protected already)" if a.is_enforced else " (observed already)" if a.is_observed else "" for a in found
    )
    menu([agent.title + state for agent, state in zip(found, states, strict=True)])
    bare = [at for at, agent in enumerate(found) if not (agent.is_enforced or agent.is_observed)]
    chosen = [found[at] for at in pick("Numbers, or none", [agent.title for agent in found], bare)]
    if not chosen:
        return True
    say()
    ways = ["Enforce: risky calls wait for your answer, and the worst are denied", "Observe: record calls, block none"]
    if choose("Which way?", ways) == 1:
        if boxed := [agent for agent in chosen if _sandbox_flags(agent)]:
            say(f"Observing changes no command, so it takes {titles(boxed)} out of the sandbox.")
        done = [_protect(agent, ["--observe"]) for agent in chosen]
        return all(done)

    relayed = [agent for agent in chosen if agent.can_relay]
    if relayed:
        say()
        say(f"Sayso can also send you the permission prompts that {titles(relayed)} would show at the desk.")
        relayed = relayed if confirm("Relay them to chat?") else []
    wait = _choose_wait()
    try:
        if keep_asks_open(home, wait):
            good(f"Asks now stay open for {spell_duration(wait)}. That is `timeout` in policy.toml.")
    except (BadInput, Conflict, OSError) as error:
        bad(f"Asks may close sooner than that, because `timeout` in policy.toml could not be set. {error}")
    flags = ["--wait", f"{wait // SECOND}s"]
    done = [_protect(a, [*flags, *["--relay-prompts"] * (a in relayed), *_sandbox_flags(a)]) for a in chosen]
    return all(done)


def _sandbox_flags(agent: Found) -> list[str]:
    """Those that its hook has now. The wizard does not ask about the sandbox, so it must not take it away."""
    try:
        command = installed(place_of(agent_named(agent.name), Level.USER)) or ""
    except BadInput:
        return []  # `protect` says what is wrong with the file.
    found = re.search(r"[?&]sandbox=\w+&network=(\d)", command)
    return ["--sandbox", *["--no-network"] * (found[1] == "0")] if found else []


def _choose_wait() -> int:
    say()
    say("An agent waits for your answer. If none comes in time, its call is denied.")
    while True:
        typed = line("How long should it wait?", "30m")
        try:
            # Whoever answers "30m" with "45" does not mean seconds.
            wait = parse_duration(f"{typed}m" if typed.isdecimal() else typed)
        except BadInput:
            wait = 0
        if MINUTE <= wait <= LONGEST_TIMEOUT:
            return wait
        bad("Give a time from 1 minute to 7 days, such as 10m, 2h or 1h30m.")


def _protect(agent: Found, flags: list[str]) -> bool:
    try:
        report: Json = _sayso("protect", agent.name, *flags)
    except SaysoError as error:
        bad(f"{agent.title} is NOT protected. {error}")
        return False
    problems = [*report["warnings"], *([report["test"]["text"]] if report["test"]["outcome"] not in _PASSES else [])]
    if problems:
        said = " ".join(problems)
        bad(said if said.startswith(agent.title) else f"{agent.title}: {said}")
    else:
        good(f"{agent.title} is {'observed' if '--observe' in flags else 'protected'}. {report['test']['text']}")
    for note in report["notes"]:
        say(note, lead="    ")
    return not problems


def _sayso(*words: str) -> Any:
    # Out of Ctrl-C's reach, and waited for even then, so that an agent's settings are never left half done.
    with subprocess.Popen(
        [*SAYSO, *words, "--json"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            out, err = process.communicate()
        except KeyboardInterrupt:
            process.communicate()
            raise
    try:
        return json.loads(out)
    except ValueError:
        raise SaysoError(err.decode(errors="replace").strip().removeprefix("sayso: ")) from None
