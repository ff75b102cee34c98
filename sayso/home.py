"""The home folder, and the files in it."""

import fcntl
import os
import secrets
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sayso.client import SOCKET_NAME, default_home
from sayso_approvals.errors import BadInput, Conflict


class Home:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or default_home()
        self.config = self.path / "config.toml"
        self.policy = self.path / "policy.toml"
        self.trusted = self.path / "trusted.json"
        self.socket = self.path / SOCKET_NAME
        self.admin_token = self.path / "admin.token"
        self.key = self.path / "secret.key"
        self.hook = self.path / "hook.py"
        self.redis = self.path / "redis"
        self.audit = self.path / "audit"
        self.channels = self.path / "channels"

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            mode = self.path.stat().st_mode
            if mode & stat.S_ISVTX:
                raise BadInput(f"{self.path} is a shared folder. Point SAYSO_HOME at one that is Sayso's alone.")
            if mode & 0o077:
                self.path.chmod(0o700)
        except OSError as error:
            raise BadInput(f"{self.path} cannot be Sayso's home ({error.strerror}). Set SAYSO_HOME.") from error

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """One gateway a home. The kernel drops the lock however its holder ends."""
        self.create()
        with (self.path / "gateway.lock").open("a+") as lock:
            if not try_lock(lock.fileno()):
                lock.seek(0)
                raise Conflict(
                    f"Sayso is already running in {self.path} (process {lock.read().strip()}). "
                    "Stop that one, or give this one its own SAYSO_HOME."
                )
            lock.truncate(0)
            print(os.getpid(), file=lock, flush=True)
            yield

    def secret(self, path: Path, make: Callable[[], str] = lambda: secrets.token_hex(32)) -> str:
        """The secret in one of the home's files, made on first use."""
        if not path.exists():
            write_private(path, make() + "\n")
        return path.read_text().strip()


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def write_private(path: Path, text: str) -> None:
    """Mode 0600, and whole or not at all."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, prefix=".new-", delete=False) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)
