"""`policy.toml`: what it may say, and keeping the last good version of it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from msgspec import Struct

from sayso_approvals.asks import LONGEST_TIMEOUT
from sayso_approvals.errors import BadInput
from sayso_approvals.settings import Duration, nearest, read_toml, shape
from sayso_approvals.times import MINUTE
from sayso_engine.catalog import Catalog
from sayso_engine.permissions import Permission
from sayso_engine.verdicts import Level

_log = logging.getLogger(__name__)
_DEFAULT_TIMEOUT = Duration(5 * MINUTE)


class _Permissions(Struct, frozen=True):
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class _ProjectFile(Struct, frozen=True):
    permissions: _Permissions = _Permissions()


class _File(Struct, frozen=True):
    timeout: Duration = _DEFAULT_TIMEOUT
    permissions: _Permissions = _Permissions()
    rules: dict[str, Level] = {}


@dataclass(frozen=True)
class Policy:
    timeout: int = _DEFAULT_TIMEOUT
    permissions: Mapping[Level, tuple[Permission, ...]] = field(default_factory=dict)
    levels: Mapping[str, Level] = field(default_factory=dict)
    """Catalog rules whose verdict the user has changed."""


def read_policy(path: Path, catalog: Catalog) -> Policy:
    return policy_from(read_toml(path), path, catalog)


def policy_from(data: dict[str, Any], path: Path, catalog: Catalog) -> Policy:
    if isinstance(data.get("rules"), dict):
        data["rules"] = _dotted(data["rules"])
    file = shape(data, _File, source=str(path))
    if file.timeout > LONGEST_TIMEOUT:
        raise BadInput(f"{path}: timeout: the longest is 7 days.")
    permissions = _parsed(file.permissions, path)
    for name, level in file.rules.items():
        rule = catalog.rules.get(name)
        if rule is None:
            raise BadInput(f"{path}: rules: there is no rule '{name}'. {nearest(name, catalog.rules)}")
        if rule.core:
            raise BadInput(f"{path}: rules: '{name}' protects Sayso itself and cannot be changed. Remove that line.")
        if rule.verdict is Level.DENY and level is Level.ALLOW:
            raise BadInput(f"{path}: rules: '{name}' is a Deny, which goes no lower than \"ask\".")
    return Policy(int(file.timeout), permissions, file.rules)


def with_project_rules(policy: Policy, files: Sequence[Path]) -> Policy:
    """A project's `ask` and `deny` always apply. A repository cannot trust itself, so its `allow` does not."""
    for path in files:
        theirs = _parsed(shape(read_toml(path), _ProjectFile, source=str(path)).permissions, path)
        stricter = {level: (*policy.permissions.get(level, ()), *theirs[level]) for level in (Level.ASK, Level.DENY)}
        policy = replace(policy, permissions={**policy.permissions, **stricter})
    return policy


def _parsed(lists: _Permissions, path: Path) -> dict[Level, tuple[Permission, ...]]:
    permissions = {}
    for level in Level:
        try:
            permissions[level] = tuple(Permission.parse(text, path.name) for text in getattr(lists, level))
        except BadInput as error:
            raise BadInput(f"{path}: permissions.{level}: {error}") from error
    return permissions


def _dotted(table: Mapping[str, object]) -> dict[str, object]:
    """To TOML, an unquoted `git.force_push` is a table within a table."""
    flat: dict[str, object] = {}
    for key, value in table.items():
        flat |= {f"{key}.{inner}": each for inner, each in value.items()} if isinstance(value, dict) else {key: value}
    return flat


class PolicyFile:
    """Bad at the start, the file stops Sayso. Broken later, it is reported and the last good policy stays."""

    def __init__(self, path: Path, catalog: Catalog, channels: Sequence[str] = ()) -> None:
        self._channels = channels
        self._path = path
        self._catalog = catalog
        self._stamp = self._look()
        self._policy = read_policy(path, catalog)
        self.problem = ""

    def current(self) -> Policy:
        stamp = self._look()
        if stamp != self._stamp:
            self._stamp = stamp
            try:
                self._policy, self.problem = read_policy(self._path, self._catalog), ""
                _log.info("Reloaded %s", self._path)
            except BadInput as error:
                self.problem = f"{error} The last good policy stays in force."
                _log.error("%s", self.problem)
        return self._policy

    def _look(self) -> tuple[int, ...]:
        try:
            status = self._path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
