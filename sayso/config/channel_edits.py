"""Edits `[channels.*]` in config.toml, keeping the rest of the file as its author wrote it."""

import difflib
import fcntl
import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit

from sayso.config.config import Config
from sayso.config.home import Home, write_private
from sayso_base.errors import BadInput, Conflict
from sayso_base.settings import nearest, parse_toml, read_text, read_toml, secrets_in

_SECRETS = "secrets"


def why_read_only(home: Home) -> str:
    """Why config.toml cannot be edited, as a message for the person. Empty if it can be."""
    file = home.config.resolve()
    if file.exists() and not (os.access(file, os.W_OK) and file.stat().st_mode & 0o222):
        return f"{home.config} is read-only. Change it where it comes from, or make it writable."
    # An edit replaces the file, and puts a lock and secrets in the home.
    for folder in (file.parent, home.path):
        if folder.exists() and not os.access(folder, os.W_OK):
            return f"{folder} is read-only, so config.toml cannot be edited here. Change it where it comes from."
    return ""


def channel_tables(home: Home) -> dict[str, dict[str, Any]]:
    """Each channel's table as the file has it, without the environment's overrides. They may hold secrets.

    Raises BadInput if the file does not load.
    """
    Config(home, environ={})
    return dict(read_toml(home.config).get("channels", {}))


def draft(home: Home, name: str, table: Mapping[str, object], *, replace: bool = False) -> Config:
    """The config as `add_channel` would leave it, to check first. Nothing is written."""
    text = _text(home)
    present = parse_toml(text, home.config).get("channels", {})
    Config(home, text=text)
    for other in present:
        if other.lower() == name.lower() and not (replace and other == name):
            raise Conflict(f"There is a channel named {other} already. Choose another name, or remove that one.")
    config = Config(home, text=_with_table(text, name, table))
    config.channel(name)
    return config


def add_channel(home: Home, name: str, table: Mapping[str, object], *, replace: bool = False) -> None:
    """Writes a channel's table. With `replace`, it takes the place of the whole table of that name.

    A secret that is given as a string goes to a private file of its own.
    """
    with _editing(home) as made:
        settings = draft(home, name, table, replace=replace).channel(name).settings
        stored = dict(table)
        for key, _ in secrets_in(settings):
            secret = table.get(key)
            if isinstance(secret, str):
                # A new file each time, so that the one write of the config changes all of a channel's secrets at once.
                file = _unused_file(home, f"{name}.{key}")
                made.add(file)
                write_private(file, secret.strip() + "\n")
                stored[key] = {"file": f"{_SECRETS}/{file.name}"}
        _save(home, _with_table(_text(home), name, stored))


def remove_channel(home: Home, name: str) -> None:
    """Deletes a channel's table, and the secret files that `add_channel` made for it."""
    with _editing(home):
        text = _text(home)
        present = parse_toml(text, home.config).get("channels", {})
        if not (isinstance(present, dict) and present):
            raise BadInput(f"{home.config} has no channel {name!r:.70}. It has none.")
        if name not in present:
            raise BadInput(f"{home.config} has no channel {name!r:.70}. {nearest(name, present)}")
        if _is_routed_to(home, name):
            raise Conflict(f"A route in {home.policy} names the channel {name}. Take it out of that route first.")
        document: Any = tomlkit.parse(text)
        del document["channels"][name]
        left = _with_comments_of(text, tomlkit.dumps(document))
        # A running Sayso takes a file with no keys for an accident, and keeps its channels.
        if not tomllib.loads(left):
            left = f"{left}\n[channels]\n".lstrip("\n")
        _save(home, left)


@contextmanager
def _editing(home: Home) -> Iterator[set[Path]]:
    """Yields the secret files in play. However the edit ends, those that the config does not name are deleted."""
    if problem := why_read_only(home):
        raise Conflict(problem)
    home.create()
    try:
        with (home.path / "config.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            files = _our_files(home, read_toml(home.config))
            try:
                yield files
            finally:
                for file in files - _our_files(home, read_toml(home.config)):
                    file.unlink(missing_ok=True)
    except OSError as error:
        raise Conflict(f"{home.config} cannot be edited ({error.strerror}). Put that right, and try again.") from error


def _our_files(home: Home, data: object) -> set[Path]:
    """The secret files that this TOML names and `add_channel` made."""
    if not isinstance(data, dict):
        return set()
    path = data.get("file")
    if not isinstance(path, str):
        return {file for each in data.values() for file in _our_files(home, each)}
    file = home.path / path
    # Ours are named CHANNEL.KEY.secret, and a file that someone put there themselves is theirs.
    if file.parent == home.path / _SECRETS and file.suffix == ".secret":
        return {file}
    return set()


def _unused_file(home: Home, stem: str) -> Path:
    folder = home.path / _SECRETS
    folder.mkdir(mode=0o700, exist_ok=True)
    file = folder / f"{stem}.secret"
    number = 1
    while os.path.lexists(file):
        number += 1
        file = folder / f"{stem}.{number}.secret"
    return file


def _text(home: Home) -> str:
    if not os.path.lexists(home.config):
        return ""
    return read_text(home.config)


def _save(home: Home, text: str) -> None:
    Config(home, text=text)
    write_private(home.config.resolve(), text)


def _with_table(text: str, name: str, table: Mapping[str, object]) -> str:
    items = {key: _item(key, value) for key, value in table.items()}
    document: Any = tomlkit.parse(text)
    if name not in document.get("channels", {}):
        # At the end, since tomlkit would put it between the next section and the comment above that.
        lines = [f"[channels.{tomlkit.key(name).as_string()}]"]
        lines += [f"{tomlkit.key(key).as_string()} = {item.as_string()}" for key, item in items.items()]
        longer = "\n".join(lines) + "\n"
        if text.strip():
            longer = text.rstrip("\n") + "\n\n" + longer
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads(longer)
            return longer
        document.setdefault("channels", {})[name] = tomlkit.inline_table()
    present = document["channels"][name]
    for key in [key for key in present if key not in table]:
        del present[key]
    for key, item in items.items():
        if key not in present or present[key] != table[key]:
            present[key] = item
    return tomlkit.dumps(document)


def _item(key: str, value: object) -> tomlkit.items.Item:
    try:
        # Half of a surrogate pair, which tomlkit would accept, raises here.
        key.encode()
        if isinstance(value, str):
            value.encode()
        if not isinstance(value, Mapping):
            return tomlkit.item(value)
        inline = tomlkit.inline_table()
        inline.update(value)
        return inline
    except (ValueError, TypeError):
        raise BadInput(f"The value of {key!r:.60} cannot be written in TOML. Give plain text, or a list.") from None


def _with_comments_of(before: str, after: str) -> str:
    """Puts back the comments above the next section, which tomlkit deletes along with a table."""
    old = before.splitlines(keepends=True)
    new = after.splitlines(keepends=True)
    lines: list[str] = []
    for change, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        if change != "equal":
            lines += [line.rstrip("\n") + "\n" for line in old[start:end] if line.lstrip().startswith("#")]
        lines += new[new_start:new_end]
    kept = "".join(lines)
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(kept) == tomllib.loads(after):
            return kept
    return after


def _is_routed_to(home: Home, name: str) -> bool:
    """Whether a route names the channel. Sayso does not start with a route to a channel that is not there."""
    with suppress(BadInput, TypeError, AttributeError):
        routes = read_toml(home.policy).get("route", [])
        if not isinstance(routes, list):
            routes = [routes]
        for route in routes:
            channels = route.get("channels", [])
            if isinstance(channels, str):
                channels = [channels]
            if name in channels:
                return True
    return False
