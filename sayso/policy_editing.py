"""Edits `[permissions]` in policy.toml, keeping the rest of the file as its author wrote it."""

import fcntl
import tomllib

import tomlkit

from sayso.home import Home, write_private
from sayso_approvals.errors import BadInput
from sayso_approvals.settings import nearest, read_text
from sayso_engine.catalog import Catalog
from sayso_engine.permissions import Permission
from sayso_engine.policy import policy_from, read_policy
from sayso_engine.verdicts import Level


def set_permission(home: Home, rule: str, level: Level | None) -> None:
    """Put a rule under one verdict, or under none. A file that does not load is left as it is."""
    Permission.parse(rule)
    home.create()
    catalog, path = Catalog(), home.policy
    with (home.path / "policy.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        present = {each.text for listed in read_policy(path, catalog).permissions.values() for each in listed}
        if level is None and rule not in present:
            raise BadInput(f"{path} has no rule {rule!r:.80}. {nearest(rule, present) if present else ''}".strip())
        document = tomlkit.parse(read_text(path) if path.exists() else "")
        table = document.setdefault("permissions", tomlkit.table())
        for each in Level:
            if isinstance(table.get(each), str):
                table[each.value] = [table[each]]
            listed = table.get(each, [])
            for at in reversed([at for at, text in enumerate(listed) if text.strip() == rule]):
                if each is not level:
                    del listed[at]
            if each is level and rule not in (text.strip() for text in listed):
                table.setdefault(each.value, tomlkit.array().multiline(True)).append(rule)
        text = tomlkit.dumps(document)
        policy_from(tomllib.loads(text), path, catalog)
        write_private(path.resolve(), text)
