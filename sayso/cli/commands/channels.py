"""Commands that add, list, test and remove channels."""

import os
import re
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.connection import as_admin, segment
from sayso.cli.output import AsJson, Exit, print_json, print_table, tell
from sayso.client import Json, Refused, Unreachable, expand, find_target
from sayso.config.home import Home
from sayso_base.errors import BadInput, Conflict, SaysoError

if TYPE_CHECKING:
    from sayso.config.channel_checks import Checked


def _types(incomplete: str) -> list[str]:
    from sayso_channels.platforms.guides import GUIDES

    return [kind for kind in GUIDES if kind.startswith(incomplete)]


def _names(incomplete: str) -> list[str]:
    from sayso_base.settings import read_toml

    try:
        tables = read_toml(Home().config).get("channels")
    except BadInput:
        return []
    # Only names that Sayso would take, since the shell expands what it is given.
    names = tables if isinstance(tables, dict) else ()
    return [name for name in names if name.startswith(incomplete) and re.fullmatch(r"[\w.-]+", name)]


Name = Annotated[str, typer.Argument(help="Its name in config.toml.", autocompletion=_names)]
Type = Annotated[str, typer.Argument(metavar="TYPE", help="Such as telegram, slack or ntfy.", autocompletion=_types)]


def add_to(app: typer.Typer) -> None:
    channels = typer.Typer(callback=_list_by_default, invoke_without_command=True)
    channels.command()(add)
    channels.command("list")(list_channels)
    channels.command("test")(try_channel)
    channels.command()(remove)
    app.add_typer(channels, name="channels", rich_help_panel="Enrol")


def _list_by_default(context: typer.Context, as_json: AsJson = False) -> None:
    """List the channels, or add, test or remove one."""
    if not context.invoked_subcommand:
        list_channels(as_json)


def add(
    kind: Type,
    name: Annotated[str, typer.Option(help="Its name in config.toml. By default, its type.")] = "",
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a key. May be repeated.")
    ] = None,
    from_stdin: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Read a key's value from the next line of stdin.")
    ] = None,
    from_file: Annotated[list[str] | None, typer.Option(metavar="KEY=PATH", help="Copy it from a file.")] = None,
    from_env: Annotated[list[str] | None, typer.Option(metavar="KEY=NAME", help="Copy it from a variable.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="If the channel is there, change these keys.")] = False,
    check: Annotated[bool, typer.Option(help="Try the credentials first, and store nothing if they fail.")] = True,
    as_json: AsJson = False,
) -> None:
    """Add a channel. Secrets go to private files. At a terminal, it asks for what is missing."""
    import asyncio

    from sayso.config.channel_checks import Checked, check_channel
    from sayso.config.channel_edits import add_channel, channel_tables, draft, why_read_only
    from sayso.config.config import table_value
    from sayso_channels import TwoWay
    from sayso_channels.platforms.registry import adapter_for

    home, kind = Home(), kind.strip().lower()
    name, is_two_way = name or kind, issubclass(adapter_for(kind), TwoWay)
    # Before anything is asked for, so that nobody fetches a token in vain.
    if problem := why_read_only(home):
        raise Conflict(problem)
    if name in (tables := channel_tables(home)) and not replace:
        raise Conflict(f"There is a channel named {name} already. Choose another --name, or change it with --replace.")
    table = tables.get(name, {})
    if str(table.get("type", kind)).strip().lower() != kind:
        raise BadInput(f"The channel {name} is of another type. Remove it first, or choose another --name.")
    given = _given(settings or [], from_stdin or [], from_file or [], from_env or [])
    table = {"type": kind, **table, **{key: table_value(key, value) for key, value in given.items()}}
    _ask_for_the_rest(kind, table, may_ask=not as_json)
    config = draft(home, name, table, replace=replace)
    checked = asyncio.run(check_channel(config, name)) if check else Checked()
    if not checked.ok:
        if as_json:
            print_json({"name": name, "type": kind, "added": False, **_described(checked)})
        raise SaysoError(f"{checked.problem} Nothing was stored{'; --no-check skips this' * checked.may_pass}.")
    add_channel(home, name, table, replace=replace)
    if as_json:
        print_json({"name": name, "type": kind, "added": True, **_described(checked)})
        return
    print(f"Saved the channel {name}. {_verdict(checked) if check else 'It was not checked.'}")
    if checked.invite:
        print(f"Add the bot to a server of yours: {checked.invite}")
    if find_target(home.path).url:
        tell("This machine uses another gateway, which does not read this config.toml.")
    else:
        then = "sayso pair" if is_two_way else f"sayso channels test {name}"
        tell(f"A running `sayso up` picks it up by itself. With one running, go on with `{then}`.")


def list_channels(as_json: AsJson = False) -> None:
    """List the channels, and how they are if Sayso is running."""
    from sayso.config.channel_edits import channel_tables

    home = Home()
    tables = {} if find_target(home.path).url else channel_tables(home)
    try:
        live, absent = as_admin().request("GET", "/v1/admin/status")["channels"], "Sayso has not picked it up yet."
    except Unreachable:
        if find_target(home.path).url:
            raise
        live, absent = [], "Sayso is not running."
    rows = {name: _row(name, table.get("type"), None, absent) for name, table in tables.items()}
    for each in live:
        kind = rows.get(each["name"], each)["type"]
        rows[each["name"]] = _row(each["name"], kind, each["healthy"], each["problem"])
    if as_json:
        print_json(list(rows.values()))
    elif rows:
        print_table(
            ("Name", "Type", "State"), ((r["name"], r["type"] or "", r["problem"] or "ok") for r in rows.values())
        )
    else:
        print("There are no channels. Add one with `sayso setup` or `sayso channels add TYPE`.")


def try_channel(name: Name, as_json: AsJson = False) -> None:
    """Check a channel's credentials and, if Sayso is running, send a test message. Exits 0 only if nothing failed."""
    import asyncio

    from sayso.config.channel_checks import Checked, check_channel
    from sayso.config.config import Config
    from sayso_base.settings import nearest

    home, checked, needs_people = Home(), Checked(), False
    if not find_target(home.path).url:
        config = Config(home)
        if name not in config.channel_names:
            hint = nearest(name, config.channel_names) if config.channel_names else "Add one with `sayso setup`."
            raise BadInput(f"There is no channel {name!r:.70}. {hint}")
        checked = asyncio.run(check_channel(config, name))
        needs_people = checked.ok and getattr(config.channel(name).settings, "rooms", None) == ()
    sent, said, code = False, "", Exit.OK if checked.ok else Exit.FAILED
    if checked.ok:
        try:
            people = as_admin().request("POST", f"/v1/admin/channels/{segment(name)}/test", {})["people"]
            sent, said = True, f"A test message is on its way{' to ' * bool(people)}{', '.join(people)}."
            if needs_people and not people:
                sent, said, code = (
                    False,
                    f"Nobody is paired on {name} to get a test message. Run `sayso pair`.",
                    Exit.FAILED,
                )
        except Refused as error:
            said, code = f"No test message was sent. {error}", Exit.FAILED
        except Unreachable as error:
            said, code = f"No test message was sent. {error}", Exit.OK if checked.is_verified else Exit.UNREACHABLE
    if as_json:
        print_json({"name": name, **_described(checked), "ok": code is Exit.OK, "sent": sent, "message": said})
    else:
        invite = checked.invite and f"To add the bot to a server: {checked.invite}"
        print("\n".join(filter(None, (_verdict(checked) if checked.is_verified else checked.problem, invite, said))))
    raise typer.Exit(code)


def remove(name: Name, as_json: AsJson = False) -> None:
    """Remove a channel, and the secrets that were stored for it."""
    from sayso.config.channel_edits import remove_channel

    home = Home()
    remove_channel(home, name)
    print_json({"name": name, "removed": True}) if as_json else print(f"Removed the channel {name}.")
    if (folder := home.channels / name).is_dir() and folder.resolve().parent == home.channels.resolve():
        tell(f"Its keys and state are still in {folder}. Delete that folder unless you will add it again.")


def key_and_value(flag: str, text: str, example: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (equals and re.fullmatch(r"[\w.-]+", key.strip())):
        # What was given may be a secret, so it is not repeated.
        raise BadInput(f"{flag} takes a key, an equals sign and more, such as {example}.")
    return key.strip(), value.strip()


def _given(settings: list[str], from_stdin: list[str], from_file: list[str], from_env: list[str]) -> dict[str, str]:
    from sayso_base.settings import Secret

    given = [key_and_value("--set", each, "rooms=C0123456789") for each in settings]
    for key, path in (key_and_value("--from-file", each, "bot_token=token.txt") for each in from_file):
        given.append((key, Secret(file=expand(path)).reveal()))
    for key, variable in (key_and_value("--from-env", each, "bot_token=BOT_TOKEN") for each in from_env):
        # The shell may have put the secret itself here, so the name is not repeated.
        if not os.environ.get(variable, "").strip():
            raise BadInput(f"--from-env {key}: that variable is not set. Give its name, with no $, and export it.")
        given.append((key, os.environ[variable].strip()))
    if not all(re.fullmatch(r"[\w.-]+", key) for key in from_stdin):
        raise BadInput("--from-stdin takes a key alone, such as bot_token. Its value comes from stdin.")
    given += [(key, _next_line(key)) for key in from_stdin]
    keys = [key for key, _ in given]
    for key in keys:
        if key == "type" or keys.count(key) > 1:
            raise BadInput(f"The key {key} is given twice. Give it once.")
    return dict(given)


def _next_line(key: str) -> str:
    from sayso.cli.wizard.dialogue import line

    try:
        if sys.stdin and sys.stdin.isatty():
            text = line(f"{key} (hidden)", hidden=True)
        else:
            text = sys.stdin.buffer.readline(65536).decode("utf-8-sig").strip() if sys.stdin else ""
    except (EOFError, UnicodeDecodeError):
        text = ""
    if not text:
        raise BadInput(f"stdin has no line of text for {key}. Give one line for each --from-stdin, in their order.")
    return text


def _ask_for_the_rest(kind: str, table: dict[str, object], *, may_ask: bool) -> None:
    from sayso.cli.wizard.channels import ask_for, explain
    from sayso.cli.wizard.dialogue import bad, is_attended
    from sayso_channels.platforms.guides import GUIDES

    fields = GUIDES[kind].fields if kind in GUIDES else ()
    # Each of these stands in for the key that the guide asks for.
    instead = {"app_token": "signing_secret", "password": "access_token"}
    missing = [f for f in fields if f.is_required and f.key not in table and instead.get(f.key) not in table]
    if missing and may_ask and is_attended():
        explain(GUIDES[kind])
        try:
            for field in missing:
                while (value := ask_for(field)) is None:
                    bad(f"{GUIDES[kind].title} cannot work without that. Ctrl-C stops, and stores nothing.")
                table[field.key] = value
        except EOFError:
            raise BadInput("The input ended, so nothing was stored.") from None
    elif missing:
        flags = (f"--from-stdin {f.key}" if f.is_secret else f"--set {f.key}={f.example}" for f in missing)
        raise BadInput(f"A {kind} channel needs more. Add: {' '.join(flags)}")


def _row(name: str, kind: object, healthy: bool | None, problem: str) -> Json:
    return {"name": name, "type": kind if isinstance(kind, str) else None, "healthy": healthy, "problem": problem}


def _described(checked: "Checked") -> Json:
    return {"ok": checked.ok, "verified": checked.is_verified, "bot": checked.bot or None, "problem": checked.problem}


def _verdict(checked: "Checked") -> str:
    if not checked.is_verified:
        return "Only a message can show whether it works."
    return f"The check passed{f': the bot is {checked.bot}' if checked.bot else ''}."
