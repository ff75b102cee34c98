"""Whether the home's files load, and who else could read or change them."""

import os
import shlex
import stat
from collections.abc import Iterator
from pathlib import Path

from sayso.agents.registry import GUARDED
from sayso.cli.doctor.checks import Check, failure, failure_from, ok, warning
from sayso.cli.doctor.installation import Installation
from sayso.client import CONNECTION_NAME, expand, is_disk_full
from sayso.config.config import Config
from sayso.config.secret_sources import secret_sources
from sayso_base.errors import BadInput
from sayso_base.settings import read_toml
from sayso_engine.facts.trust_file import TrustFile
from sayso_engine.policy.last_good import LastGood, why_blank
from sayso_engine.policy.policy import read_policy
from sayso_engine.rules.catalog import Catalog


def config(found: Installation) -> Iterator[Check]:
    try:
        found.toml = read_toml(found.home.config)
        found.config = Config(found.home)
    except BadInput as error:
        yield failure_from("config", error, "Correct that key. Sayso does not start until you do.")
    else:
        yield ok("config", _loads(found.home.config))


def policy(found: Installation) -> Iterator[Check]:
    try:
        found.policy = read_policy(
            found.home.policy, Catalog(GUARDED), found.config.channel_names if found.config else ()
        )
    except BadInput as error:
        yield failure_from("policy", error, "Correct that key. Sayso does not start until you do.")
    else:
        yield _policy_in_force(found.home.policy)
    try:
        TrustFile(found.home.trusted).read()
    except BadInput as error:
        yield failure_from("policy", error, "Mend it, or delete it to trust nothing.")


def modes(found: Installation) -> Iterator[Check]:
    home = found.home
    if not home.path.exists():
        yield ok("files", f"{home.path} is not there yet. Sayso makes it, with mode 0700.")
    elif not home.path.is_dir() or not os.access(home.path, os.R_OK | os.X_OK):
        yield failure("files", f"{home.path} is not a folder that you can read.", "Set SAYSO_HOME to one of your own.")
    elif home.path.stat().st_mode & stat.S_ISVTX:
        yield failure("files", f"{home.path} is a shared folder.", "Point SAYSO_HOME at one that is Sayso's alone.")
    else:
        yield from list(_too_open(found)) or [ok("files", f"{home.path} and your secrets are closed to other users.")]
        if is_disk_full(home.path):
            yield failure("files", f"The disk that holds {home.path} is full.", "Free some space.")


def _policy_in_force(path: Path) -> Check:
    copy = LastGood(path).path
    if read_toml(path) or not any(read_toml(copy).values()):
        return ok("policy", _loads(path))
    return failure("policy", f"The last good policy holds, from {copy}.", why_blank(path, is_there=path.exists()))


def _loads(path: Path) -> str:
    return f"{path} loads." if path.exists() else f"There is no {path.name}, so the defaults hold."


def _too_open(found: Installation) -> Iterator[Check]:
    home = found.home
    if is_open := bool(home.path.stat().st_mode & 0o077):
        yield failure("files", f"Other users have access to {home.path}.", _chmod("700", home.path))
    named = [home.path / expand(path) for _, path in secret_sources(found.toml, "file")]
    secrets = [home.admin_token, home.key, home.path / CONNECTION_NAME, *named]
    orders = [home.config, home.policy, LastGood(home.policy).path, home.trusted, home.hook, home.path / "lib"]
    for path in dict.fromkeys([*secrets, *orders]):
        try:
            mode = path.stat().st_mode
        except OSError:
            continue
        is_shielded = not is_open and path.resolve().is_relative_to(home.path.resolve())
        if path in secrets and mode & 0o077:
            # A container's secrets are mounted readable, and to no one else's eyes.
            is_grave = not is_shielded and (path not in named or mode & 0o002)
            text = f"{path} holds a secret, and has mode {stat.S_IMODE(mode):04o}."
            yield (failure if is_grave else warning)("files", text, _chmod("600", path))
        elif mode & 0o002 or (mode & 0o020 and is_open):
            text = f"{path} decides what agents may do, and its mode lets other users change it."
            yield (warning if is_shielded else failure)("files", text, _chmod("go-w", path))


def _chmod(mode: str, path: Path) -> str:
    return f"Run: chmod {mode} {shlex.quote(str(path))}"
