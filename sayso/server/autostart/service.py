"""Has `sayso up` start at login. Each function returns what to tell the user."""

import os
import shlex
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from sayso.agents.registry import GUARDED
from sayso.client import CONNECTION_NAME, Connection, Refused, Unreachable
from sayso.config import heartbeat
from sayso.config.config import Config
from sayso.config.home import Home, write_private
from sayso.config.secret_sources import secret_sources
from sayso.server.autostart.managers import SIGNATURE, Command, Manager, attempt, complaint, manager_for, run
from sayso.server.private_redis.program import find_server
from sayso_base.errors import BadInput, Conflict, NotFound, SaysoError
from sayso_base.settings import read_text, read_toml
from sayso_engine.policy.policy import read_policy
from sayso_engine.rules.catalog import Catalog

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")
_PROGRAMS = ("redis-server", "valkey-server", "bwrap")
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
_CARRIED = (
    *("LANG", "TZ", "XDG_CACHE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
    *_PROXIES,
    *map(str.lower, _PROXIES),
)
_PATIENCE, _TO_APPEAR = 60, 3


def install(home: Home, *, dry_run: bool = False) -> str:
    """Writes the service and starts it. A Sayso that was started by hand is left running."""
    manager, config = manager_for(home), _config_without_a_shell(home)
    if (home.path / CONNECTION_NAME).exists():
        raise Conflict(
            "This machine uses a team's gateway, so it needs no Sayso of its own. To run one, first: "
            "sayso connect --forget"
        )
    _is_installed(manager)
    (environment, notes), command = _environment(home), [sys.executable, "-P", "-m", "sayso", "up"]
    for word in (*command, *environment.values()):
        if not word.isprintable():
            raise BadInput(f"{word!r} has a character that a service's file cannot hold. Rename or change it.")
    text = manager.text(command, environment)
    by_hand = _started_by_hand(home, manager)
    steps = manager.to_enable() + ([] if by_hand else manager.to_restart())
    if dry_run:
        return "\n".join([f"Would write {manager.file}:\n", text, _would_run(steps), *notes])

    if (done := attempt(manager.probe)).returncode:
        line = shlex.join(["env", f"SAYSO_HOME={home.path}", *command])
        raise SaysoError(
            f"You have no service manager here ({complaint(done)}), so nothing was installed. Keep `sayso up` open in "
            f"a terminal or tmux, or have your container or supervisor run: {line}"
        )
    if (done := attempt([*command[:-1], "--version"], environment)).returncode:
        raise SaysoError(
            f"Sayso does not start without this shell's variables ({complaint(done)}). Install it with "
            "`uv tool install` or `pipx install`, and run this again from there."
        )
    if config.redis.url is None:
        find_server()  # so that it is fetched while someone is looking
    home.create()
    manager.file.parent.mkdir(parents=True, exist_ok=True)
    write_private(manager.file, text)
    run(steps)
    if by_hand:
        state = f"{by_hand} It was left alone. To hand over now, stop it and run `sayso service restart`."
    else:
        _await_ready(home, manager)
        state = f"It is running now. Its log: {manager.logs}"
    return "\n".join(filter(None, [f"Sayso will start at login ({manager.file}).", state, manager.note, *notes]))


def restart(home: Home, *, dry_run: bool = False) -> str:
    """A file that would keep Sayso from starting again is found before it is stopped."""
    manager = manager_for(home)
    if not _is_installed(manager):
        raise NotFound(f"{home.path} has no service. Run `sayso service install`.")
    _config_without_a_shell(home)
    if by_hand := _started_by_hand(home, manager):
        raise Conflict(f"{by_hand} Stop it, and run this again.")
    if dry_run:
        return _would_run(manager.to_restart())
    run(manager.to_restart())
    _await_ready(home, manager)
    return "Sayso has started again."


def stop(home: Home, *, dry_run: bool = False) -> str:
    """Unlike the manager's own command, it also tells callers not to wait for a restart."""
    manager = manager_for(home)
    if not _is_installed(manager):
        raise NotFound(f"{home.path} has no service. Stop a Sayso that was started by hand with Ctrl-C.")
    if dry_run:
        return _would_run(manager.to_stop())
    by_hand = _started_by_hand(home, manager)
    run(manager.to_stop())
    if by_hand:
        return f"The service is stopped. {by_hand} It was left alone."
    heartbeat.sign_off(home)
    return "Sayso is stopped until the next login, or `sayso service restart`. Protected agents are blocked meanwhile."


def uninstall(home: Home, *, dry_run: bool = False) -> str:
    manager = manager_for(home)
    if not _is_installed(manager):
        return f"{home.path} has no service."
    steps = manager.to_remove() if attempt(manager.probe).returncode == 0 else []
    if dry_run:
        return f"{_would_run(steps)}\nWould remove {manager.file}."
    run(steps)
    heartbeat.sign_off(home)
    manager.file.unlink(missing_ok=True)
    return (
        f"Sayso no longer starts at login. Its data stays in {home.path}.\n"
        "While it is not running, protected agents are blocked: run `sayso up`, or `sayso unprotect --all`."
    )


def _config_without_a_shell(home: Home) -> Config:
    """Anyone who can ask the manager can read a service's variables, so no secret goes into one."""
    lacks = [
        f'  {key} comes from the variable {name}. Save it in a file with mode 0600, and write {{ file = "path" }}.'
        for key, name in secret_sources(read_toml(home.config), "env")
    ]
    lacks += [
        f"  {name} overrides a key. Put that in config.toml, and unset the variable."
        for name in sorted(os.environ)
        if name.startswith("SAYSO_") and "__" in name
    ]
    if lacks:
        raise BadInput("\n".join(["A service does not get your shell's variables, so nothing was changed.", *lacks]))
    config = Config(home, {})
    model = config.classifier
    if model.provider and (model.content or model.calls) and not (model.api_key or model.url):
        raise config.error("classifier.api_key", 'A service cannot take it from your shell. Set { file = "path" }.')
    for name in config.channel_names:
        config.channel(name)
    read_policy(home.policy, Catalog(GUARDED), config.channel_names)
    return config


def _environment(home: Home) -> tuple[dict[str, str], list[str]]:
    """The service's variables, and what to say of those that are left out."""
    found = [str(Path(program).absolute().parent) for program in map(shutil.which, _PROGRAMS) if program]
    folders = [*found, str(Path(sys.executable).parent), *_SYSTEM_PATH]
    path = ":".join(folder for folder in dict.fromkeys(folders) if ":" not in folder)
    environment, notes = {"HOME": str(Path.home()), "SAYSO_HOME": str(home.path), "PATH": path}, []
    for name in _CARRIED:
        value = os.environ.get(name, "")
        if name.upper() in _PROXIES and "@" in value:
            notes.append(f"{name} holds a login, so the service does not get it, and connects without that proxy.")
        elif value:
            environment[name] = value
    if any(part == ".cache" or part.startswith("archive-v") for part in Path(sys.prefix).parts):
        notes.append(f"Sayso runs from a cache ({sys.prefix}). Install it for good, and run this again.")
    return environment, notes


def _is_installed(manager: Manager) -> bool:
    if manager.file.exists() and SIGNATURE not in read_text(manager.file):
        raise Conflict(f"{manager.file} was not written by Sayso, so it was left alone. Move it away, and try again.")
    return manager.file.exists()


def _answers(home: Home, path: str) -> bool:
    with suppress(Unreachable, Refused):
        return bool(Connection(home=home.path).request("GET", path))
    return False


def _started_by_hand(home: Home, manager: Manager) -> str:
    if not _answers(home, "/healthz"):
        return ""
    pid = read_text(home.lock).strip()
    return "" if pid == str(manager.pid()) else f"A Sayso that was started by hand is running (process {pid})."


def _await_ready(home: Home, manager: Manager) -> None:
    start = time.monotonic()
    while not _answers(home, "/readyz"):
        waited = time.monotonic() - start
        if waited > _PATIENCE or (waited > _TO_APPEAR and not manager.pid()):
            raise SaysoError(
                f"The service is installed, but Sayso did not start. `{manager.logs}` says why. "
                "Mend that, and run `sayso service restart`."
            )
        time.sleep(0.2)


def _would_run(steps: list[Command]) -> str:
    return "\n".join(f"Would run: {shlex.join(step)}" for step in steps)
