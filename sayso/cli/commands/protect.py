"""Commands that put coding agents behind Sayso, and take them out again."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.output import AsJson, Exit, Observe, print_json, print_table, tell
from sayso.client import Json
from sayso.config.home import Home
from sayso_base.errors import BadInput, SaysoError
from sayso_base.times import SECOND, parse_duration

if TYPE_CHECKING:
    from sayso.agents.protection.changes import Change
    from sayso.agents.protection.places import Level, Place

_NAMES = "claude-code, codex, gemini, cursor or opencode."
Project = Annotated[bool, typer.Option("--project", help="In the current folder's settings, not the user's.")]
Managed = Annotated[bool, typer.Option("--managed", help="In the whole machine's settings, not the user's.")]
Root = Annotated[Path | None, typer.Option(metavar="DIR", help="Take managed settings to be under DIR, not under /.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the diff, and change nothing.")]


def add_to(app: typer.Typer) -> None:
    for command in (detect, protect, unprotect):
        app.command(rich_help_panel="Protect agents")(command)


def detect(root: Root = None, as_json: AsJson = False) -> None:
    """List the coding agents on this machine, and where each has Sayso's hook."""
    from sayso.agents.protection.hook import observes
    from sayso.agents.protection.installer import installed, why_idle
    from sayso.agents.protection.places import AGENTS, Level, is_detected, place_of, program_of

    rows: list[Json] = []
    for agent in AGENTS:
        hooks, problems = [], []
        places = {place.folder: place for place in (place_of(agent, level, root) for level in reversed(Level))}
        for place in reversed(places.values()):
            try:
                if command := installed(place):
                    hook = {"level": place.level, "file": str(place.settings), "observe": observes(command)}
                    hooks.append(hook | {"ignored": bool(cause := why_idle(place))})
                    if cause:
                        problems.append(
                            f"{agent.title} is NOT protected by {place.settings}: {cause}. Put that right, and run "
                            f"`sayso protect {agent.name}` again."
                        )
            except BadInput as error:
                problems.append(str(error))
        found = {"agent": agent.name, "detected": is_detected(agent), "program": program_of(agent)}
        rows.append(found | {"hooks": hooks, "problems": problems})
    if as_json:
        print_json(rows)
        return
    print_table(("Agent", "Found", "Sayso's hook"), map(_detected_row, rows))
    for row in rows:
        for problem in row["problems"]:
            tell(problem)


def protect(
    agent: Annotated[str, typer.Argument(help=_NAMES)],
    observe: Observe = False,
    relay_prompts: Annotated[
        bool, typer.Option("--relay-prompts", help="Send the agent's own permission prompts to chat as well.")
    ] = False,
    wait: Annotated[str, typer.Option(help="The longest that the agent is kept waiting for an answer.")] = "30m",
    screen_results: Annotated[
        bool, typer.Option(help="Screen what tools give back, before the model reads it.")
    ] = True,
    screen_prompts: Annotated[bool, typer.Option(help="Screen the prompts that the agent is given.")] = True,
    sandbox: Annotated[bool, typer.Option("--sandbox", help="Run its shell commands in the OS sandbox.")] = False,
    no_network: Annotated[bool, typer.Option("--no-network", help="Cut the sandbox off from the network.")] = False,
    trust_dir: Annotated[bool, typer.Option("--trust-dir", help="Trust the current folder's .sayso.toml.")] = False,
    project: Project = False,
    managed: Managed = False,
    root: Root = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Put an agent behind Sayso, and send a test call through its hook."""
    from sayso.agents.hooks.command import AGENT_MARGIN, hook_command, install_forwarder
    from sayso.agents.hooks.options import Stage
    from sayso.agents.protection import installer, sandbox_choice
    from sayso.agents.protection.hook import Hook
    from sayso.agents.protection.places import agent_named, is_detected, place_of
    from sayso.agents.protection.trial import Outcome, try_hook
    from sayso_approvals.model.asks import LONGEST_TIMEOUT

    home, place = Home(), place_of(agent_named(agent), _level(project, managed, root), root)
    title = place.agent.title
    if relay_prompts and place.agent.cannot_relay:
        raise BadInput(f"{title} cannot relay prompts: {place.agent.cannot_relay}. Leave out --relay-prompts.")
    if relay_prompts and observe:
        raise BadInput("--observe asks nobody, so it cannot relay prompts. Choose one of the two.")
    if sandbox and observe:
        raise BadInput("--observe changes nothing, so it cannot sandbox commands. Choose one of the two.")
    if no_network and not sandbox:
        raise BadInput("--no-network is for the sandbox. Add --sandbox, or leave it out.")
    seconds = max(1, min(parse_duration(wait), LONGEST_TIMEOUT) // SECOND)
    box = sandbox_choice.chosen(home, no_network=no_network) if sandbox else None
    line = partial(hook_command, home, agent, seconds, observe=observe)
    command = line(sandbox=box)
    on_result = line(stage=Stage.RESULT, sandbox=box) if screen_results else ""
    on_batch = line(stage=Stage.BATCH) if screen_results and not observe else ""
    on_prompt = line(stage=Stage.PROMPT) if screen_prompts else ""
    changes = installer.plan(
        place, Hook(command, seconds + AGENT_MARGIN, observe, relay_prompts, on_result, on_prompt, on_batch)
    )
    notes = [*installer.notes(place, home), *(sandbox_choice.notes(place, box) if box else ())]
    if dry_run:
        if trust_dir:
            notes.append(f"Sayso would also trust {Path.cwd()}.")
        if installer.needs_trust(place):
            notes.append("Sayso would also record Codex's trust in the hook, in Codex's config.toml.")
        _report(_described(place, changes) | {"notes": notes}, [_diff(changes), *notes], as_json)
        return

    home.create()
    if trust_dir:
        from sayso.config.trust_edits import trust

        notes.append(trust(home, Path.cwd()))
    install_forwarder(home)
    if box:
        from sayso.sandbox.wrapper import install_launcher

        install_launcher(home)
    installer.remember(home, place, protected=True)
    for change in changes:
        change.make()
    warnings = _obstacles(place) + (sandbox_choice.obstacles(place, box) if box else [])
    trial = try_hook(agent, installer.installed(place) or command)
    report = _described(place, changes) | {"notes": notes, "warnings": warnings}
    done = "is now" if changes else "was already"
    gated = "Its prompts and tools" if screen_prompts else "Its tools"
    effect = "It records calls, and blocks none." if observe else f"{gated} work only while Sayso runs."
    headline = f"Sayso's hook for {title} {done} in {place.settings}."
    lines = [headline if warnings else f"{headline} {effect}", *notes, trial.text, *warnings]
    _report(report | {"test": {"outcome": trial.outcome, "text": trial.text}}, lines, as_json)
    if trial.outcome is Outcome.FAILED or (warnings and is_detected(place.agent)):
        raise typer.Exit(Exit.FAILED)


def unprotect(
    agent: Annotated[str | None, typer.Argument(help=_NAMES)] = None,
    everywhere: Annotated[
        bool, typer.Option("--all", help="Every agent, and every place that was protected from this home.")
    ] = False,
    project: Project = False,
    managed: Managed = False,
    root: Root = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Take Sayso out of an agent's settings. Sayso need not be running."""
    from sayso.agents.protection import installer
    from sayso.agents.protection.places import AGENTS, agent_named, place_of

    if everywhere == (agent is not None):
        raise BadInput(f"Give either --all or one agent: {_NAMES}")
    home, level = Home(), _level(project, managed, root)
    places = [place_of(each, level, root) for each in (AGENTS if agent is None else [agent_named(agent)])]
    reports, lines, problems = [], [], []
    try:
        known = installer.remembered(home)
    except BadInput as error:
        known = []
        problems.append(str(error))
    if everywhere and not (project or managed):
        places += [place for place in known if place not in places]
    for place in places:
        # One broken file must not keep the other agents locked.
        try:
            changes = installer.plan(place, None)
            if not dry_run:
                for change in changes:
                    change.make()
                if place in known:
                    installer.remember(home, place, protected=False)
        except SaysoError as error:
            problems.append(str(error))
            continue
        if changes:
            reports.append(_described(place, changes))
            lines.append(_diff(changes) if dry_run else f"Sayso is out of {place.settings}.")
    if not lines and not problems:
        where = "any agent's settings" if everywhere else places[0].settings
        lines.append(f"Sayso is not in {where}. `sayso detect` shows where it is.")
    _report(reports, lines, as_json)
    if problems:
        raise BadInput("\n".join(problems))


def _level(project: bool, managed: bool, root: Path | None) -> "Level":
    from sayso.agents.protection.places import Level

    if project and managed:
        raise BadInput("Choose one of --project and --managed.")
    if root and not managed:
        raise BadInput("--root moves only the managed settings. Add --managed, or leave it out.")
    return Level.PROJECT if project else Level.MANAGED if managed else Level.USER


def _obstacles(place: "Place") -> list[str]:
    """Takes Codex's trust step, and returns whatever still keeps the agent from running the hook."""
    from sayso.agents.protection import codex_trust, installer

    if cause := installer.switched_off(place):
        return [f"{place.agent.title} is NOT protected yet: {cause}. Take that out."]
    if installer.needs_trust(place):
        try:
            codex_trust.trust(place)
        except SaysoError as error:
            return [
                "Codex is NOT protected yet. It skips a hook until it trusts it, and Sayso could not arrange that: "
                f"{str(error).rstrip('.')}. Run this again once that is put right, or trust the hook with /hooks in "
                "Codex."
            ]
    return []


def _detected_row(row: Json) -> tuple[str, str, str]:
    hooks = ", ".join(
        hook["level"] + (" (ignored)" if hook["ignored"] else " (observing)" if hook["observe"] else "")
        for hook in row["hooks"]
    )
    found = row["program"] or ("its folder" if row["detected"] else "no")
    return row["agent"], found, hooks or ("unknown" if row["problems"] else "none")


def _described(place: "Place", changes: list["Change"]) -> Json:
    files = [{"file": str(change.path), "diff": change.diff()} for change in changes]
    return {"agent": place.agent.name, "level": place.level, "file": str(place.settings), "changes": files}


def _diff(changes: list["Change"]) -> str:
    return "\n".join(change.diff() for change in changes) or "Nothing would change."


def _report(data: object, lines: list[str], as_json: bool) -> None:
    if as_json:
        print_json(data)
    elif lines:
        print("\n".join(lines))
