"""Choosing channels, and getting their credentials right."""

import asyncio
import itertools
import re
from collections.abc import Mapping, Sequence

from sayso.cli.wizard.dialogue import bad, choose, confirm, good, line, menu, pick, say, show
from sayso.config.channel_checks import Checked, check_channel
from sayso.config.channel_edits import add_channel, channel_tables, draft, why_read_only
from sayso.config.config import Config
from sayso.config.home import Home
from sayso_base.errors import BadInput
from sayso_channels.platforms.guides import GUIDES, Field, Guide

Table = dict[str, object]


def choose_channels(home: Home, presets: Mapping[str, Table]) -> dict[str, Checked]:
    """Every channel that is now set up, with what its platform said of it. `presets` has further keys, by type."""
    read_only = why_read_only(home)
    known = {}
    for name, table in channel_tables(home).items():
        known[name] = _revisit(home, name, table, presets, can_edit=not read_only)
    if read_only:
        say(f"No channel can be added. {read_only}")
        return known
    if known and not confirm("Add another channel?", default=False):
        return known
    for kind in _pick_types(default=[] if known else [0]):
        name, guide = _free_name(home, kind), GUIDES[kind]
        explain(guide)
        if checked := _fill_in(home, name, guide, {"type": kind, **presets.get(kind, {})}, is_new=True):
            known[name] = checked
        else:
            say(f"{guide.title} is left out.")
    return known


def ask_for(field: Field, present: object = None, *, was_refused: bool = False) -> object:
    """A field's value. If nothing is typed, it is the present one, or None."""
    hints = ["hidden"] if field.is_secret else [f"like {field.example}"] if field.example and not field.default else []
    if field.is_secret and present:
        hints.append("Enter for other choices" if was_refused else "Enter keeps it")
    elif field.can_be_made_up and not present:
        hints = [*hints[: field.is_secret], "Enter makes one up"]
    elif not field.is_required:
        hints.append("optional")
    default = "" if field.is_secret else str(present or field.default)
    while True:
        typed = line(field.label + (f" ({'; '.join(hints)})" if hints else ""), default, hidden=field.is_secret)
        if field.key != "password":
            typed = typed.strip("\"'`")
        if not typed and not present and field.can_be_made_up:
            say("Keep a copy of this:")
            show(typed := field.make_up())
        # Slack's tokens have this in front where they are rotated.
        if not typed or typed.removeprefix("xoxe.").startswith(field.prefix):
            return typed or present
        bad(f"The {field.label} starts with {field.prefix}, and that does not. Copy it again.")


def _revisit(home: Home, name: str, table: Table, presets: Mapping[str, Table], *, can_edit: bool) -> Checked:
    kind = str(table.get("type", "")).strip().lower()
    checked = asyncio.run(check_channel(Config(home), name))
    if checked.ok:
        good(f"The channel {name} is set up already{f', as {checked.bot}' if checked.bot else ''}.")
        return checked
    bad(f"The channel {name} does not work. {checked.problem}")
    if can_edit and kind in GUIDES and confirm("Put it right now?"):
        table = table | presets.get(kind, {})
        return _fill_in(home, name, GUIDES[kind], table, is_new=False, problem=checked.problem) or checked
    return checked


def _pick_types(default: Sequence[int]) -> list[str]:
    kinds = [kind for kind in GUIDES if kind != "terminal"]
    first = 1
    for is_two_way, title in ((True, "Where do you want to answer?"), (False, "These only notify:")):
        guides = [GUIDES[kind] for kind in kinds if GUIDES[kind].is_two_way is is_two_way]
        say(title)
        menu([f"{guide.title:16} {guide.summary}" for guide in guides], first)
        first += len(guides)
    return [kinds[at] for at in pick("One number or several", [GUIDES[kind].title for kind in kinds], default)]


def _free_name(home: Home, kind: str) -> str:
    taken = {name.lower() for name in channel_tables(home)}
    names = (kind if number == 1 else f"{kind}-{number}" for number in itertools.count(1))
    return next(name for name in names if name not in taken)


def explain(guide: Guide) -> None:
    say()
    say(lead=f"For {guide.title}:", style="1")
    for number, step in enumerate(guide.steps, 1):
        say(step, lead=f"{number:3}. ")
        if number == 1 and guide.link:
            show(guide.link)
    say()


def _fill_in(home: Home, name: str, guide: Guide, table: Table, *, is_new: bool, problem: str = "") -> Checked | None:
    """None if the person gives up. Nothing is stored until the end."""
    fields = [field for field in guide.fields if field.key != "rooms"]
    asked = _blamed(fields, problem) if problem else [field for field in fields if field.key not in table]
    while True:
        before = dict(table)
        for field in asked:
            alone = asked == [field]
            while (value := ask_for(field, table.get(field.key), was_refused=alone)) is None and field.is_required:
                if confirm(f"{guide.title} cannot work without that. Leave it out for now?", default=False):
                    return None
            if value is not None:
                table[field.key] = value
        checked = _try(home, name, table, is_new=is_new)
        if checked.ok:
            break
        bad(checked.problem)
        asked = _blamed(fields, checked.problem)
        if checked.may_pass or table == before:
            ways = ["Try again", "Enter the details again", f"Leave {guide.title} for now"]
            way = choose("What now?", [*ways, *(["Save it unchecked"] if checked.may_pass else [])])
            if way == 2:
                return None
            if way == 3:
                break
            asked = fields if way == 1 else []
    add_channel(home, name, table, replace=not is_new)
    if checked.is_verified:
        good(f"{guide.title} works{f': the bot is {checked.bot}' if checked.bot else ''}. Saved as the channel {name}.")
    else:
        good(f"Saved as the channel {name}. The test Ask will show whether it works.")
    return checked


def _try(home: Home, name: str, table: Table, *, is_new: bool) -> Checked:
    try:
        config = draft(home, name, table, replace=not is_new)
    except BadInput as error:
        # The value is not in the file, so the file's name would mislead.
        return Checked(problem=re.sub(rf"^.*?: channels\.{re.escape(name)}[.:] ?", "", str(error)))
    say("Checking...")
    return asyncio.run(check_channel(config, name))


def _blamed(fields: Sequence[Field], problem: str) -> list[Field]:
    """An adapter's error names the keys to look at."""
    return [field for field in fields if re.search(rf"\b{field.key}\b", problem)] or list(fields)
