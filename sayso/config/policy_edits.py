"""Edits `[permissions]`, `[guardrails]` and `timeout` in policy.toml, keeping the rest as its author wrote it."""

import difflib
import math
import os
import re
import time
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import tomlkit

from sayso.config.home import Home, write_private
from sayso_base.errors import BadInput, Conflict
from sayso_base.settings import nearest, parse_toml, read_text, stamp_of
from sayso_base.times import SECOND, parse_duration, spell_duration
from sayso_engine.model.agents import NO_AGENTS
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.file_versions import GLANCE, Settling, seems_still
from sayso_engine.policy.last_good import LastGood
from sayso_engine.policy.permissions import Permission
from sayso_engine.policy.policy import Policy, policy_from
from sayso_engine.rules.catalog import Catalog

_HEADING = re.compile(r"""(?m)^[ \t]*\[(?P<is_new>\[)?[ \t]*["']?(?:route|test)(?=["']?[ \t]*[.\]])""")
_APART = "-kept-apart-"


def why_policy_is_read_only(home: Home) -> str:
    """Why policy.toml cannot be edited, as a message for the person. Empty if it can be."""
    file = home.policy.resolve()
    for path in (file, file.parent):
        if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
            return f"{path} is read-only. Change the policy where it comes from, or make that writable."
    return ""


def listed_under(policy: Policy, rule: str) -> list[Level]:
    """The verdicts under which the policy has this very rule, strictest first."""
    return [level for level in reversed(Level) if any(each.text == rule for each in policy.permissions.get(level, ()))]


def set_permission(
    home: Home, rule: str, level: Level | None, instead_of: Collection[Level] = tuple(Level)
) -> list[Level]:
    """Lists a rule under one verdict, or with None removes it. A comment beside the rule moves with it.

    It is taken away only from the verdicts in `instead_of`. Returns those of them that had it.
    """
    Permission.parse(rule)
    with _editing(home) as (document, policy):
        replaced = [each for each in listed_under(policy, rule) if each in instead_of and each is not level]
        if level is None and not replaced:
            present = {each.text for verdict in instead_of for each in policy.permissions.get(verdict, ())}
            hint = nearest(rule, present) if present else ""
            raise BadInput(f"{home.policy} has no rule {rule!r:.80}. {hint}".strip())
        table = document.setdefault("permissions", tomlkit.table())
        comment = ""
        is_there = False
        for each in Level:
            if isinstance(table.get(each), str):
                table[each.value] = [table[each]]
            listed = table.get(each, [])
            places = [at for at, text in enumerate(listed) if text.strip() == rule]
            if each is level:
                is_there = bool(places)
            if each not in replaced:
                continue
            for at in reversed(places):
                beside = re.search(rf"{re.escape(listed[at].as_string())}[ \t,]*#(.*)", listed.as_string())
                if beside:
                    comment = beside[1].strip()
                del listed[at]
        if level is not None and not is_there:
            listed = table.setdefault(level.value, tomlkit.array().multiline(True))
            if comment:
                listed.multiline(True).add_line(rule, comment=comment)
            else:
                listed.append(rule)
    return replaced


def set_posture(home: Home, gate: str, posture: str) -> None:
    """Sets one gate's posture in `[guardrails]`."""
    with _editing(home) as (document, _):
        document.setdefault("guardrails", tomlkit.table())[gate] = posture


def keep_asks_open(home: Home, length: int) -> bool:
    """Raises the timeout to `length`, and says if it had to. A longer one stays, since other callers may need it."""
    catalog = _rule_ids()
    with _locked(home, catalog) as (text, policy):
        if policy.timeout >= length:
            return False
        _require_writable(home)
        spelt = spell_duration(length).replace(" ", "")
        if parse_duration(spelt) < length:
            spelt = f"{math.ceil(length / SECOND)}s"
        document = _parsed(text)
        if "timeout" in document:
            document["timeout"] = spelt
            text = _written(document)
        else:
            if text:
                text = "\n" + text
            text = f'timeout = "{spelt}"    # how long people have to answer\n' + text
        _save(home, text, catalog)
        return True


def _require_writable(home: Home) -> None:
    if why := why_policy_is_read_only(home):
        raise Conflict(why)


def _rule_ids() -> Catalog:
    """A catalog to check a policy's rule ids against. It judges nothing, so it needs no agent's files."""
    return Catalog(NO_AGENTS)


@contextmanager
def _editing(home: Home) -> Iterator[tuple[tomlkit.TOMLDocument, Policy]]:
    """Yields the policy to edit, and then saves it. A file that does not load, before or after, is left as it is."""
    home.create()
    _require_writable(home)
    catalog = _rule_ids()
    with _locked(home, catalog) as (text, policy):
        document = _parsed(text)
        yield document, policy
        _save(home, _with_headings_kept(text, _written(document)), catalog)


def _parsed(text: str) -> tomlkit.TOMLDocument:
    """The text to edit, in which each route and test has a name of its own until it is `_written`.

    Where the two alternate, tomlkit would gather each kind in one place, away from their comments.
    """
    count = 0

    def renamed(heading: re.Match[str]) -> str:
        nonlocal count
        if heading["is_new"]:
            count += 1
        return f"{heading[0]}{_APART}{count}"

    return tomlkit.parse(_HEADING.sub(renamed, text))


def _written(document: tomlkit.TOMLDocument) -> str:
    return re.sub(rf"{_APART}\d+", "", tomlkit.dumps(document))


@contextmanager
def _locked(home: Home, catalog: Catalog) -> Iterator[tuple[str, Policy]]:
    """The text to edit. Where the file is missing or emptied that is the last good one, which is what is in force."""
    copy = LastGood(home.policy)
    with copy.locked():
        text = _whole_text(home, copy)
        if not parse_toml(text, home.policy):
            text = copy.text() or text
        yield text, policy_from(parse_toml(text, home.policy), home.policy, catalog)


def _whole_text(home: Home, copy: LastGood) -> str:
    """The file's text once it has stopped changing. An edit holds at once, so it must not build on half a save."""
    watched: Settling[None] = Settling()
    while True:
        before = time.monotonic()
        stamp = stamp_of(home.policy)
        text = ""
        if os.path.lexists(home.policy):
            text = read_text(home.policy)
        is_unchanged = stamp == stamp_of(home.policy)
        seen = stamp if is_unchanged else None
        watched.note(seen, before, time.monotonic())
        never_had_one = not (stamp or copy.path.exists())
        if is_unchanged and (never_had_one or copy.holds(text) or watched.is_still or seems_still(stamp, time.time())):
            return text
        if watched.is_overdue(time.monotonic()):
            raise Conflict(f"{home.policy} keeps changing. Try again once nothing else is writing to it.")
        time.sleep(GLANCE)


def _save(home: Home, text: str, catalog: Catalog) -> None:
    policy_from(tomllib.loads(text), home.policy, catalog)
    write_private(home.policy.resolve(), text)
    # Without the copy the edit still holds, a second later.
    with suppress(OSError):
        LastGood(home.policy).write(text)


def _with_headings_kept(before: str, after: str) -> str:
    """Moves a new key above the next section's comment. tomlkit puts it between that comment and its section."""
    old = before.splitlines(keepends=True)
    new = after.splitlines(keepends=True)
    lines: list[str] = []
    for change, start, _, new_start, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        at = len(lines)
        if change == "insert" and "".join(old[start : start + 1]).lstrip().startswith("["):
            while at and lines[at - 1].lstrip()[:1] in ("", "#"):
                at -= 1
        lines[at:at] = new[new_start:new_end]
    kept = "".join(lines)
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(kept) == tomllib.loads(after):
            return kept
    return after
