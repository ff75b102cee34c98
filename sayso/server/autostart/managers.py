"""systemd and launchd: the file that each reads, and the commands that each takes."""

import hashlib
import os
import plistlib
import re
import shlex
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from sayso.config.home import Home
from sayso_base.errors import SaysoError

SIGNATURE = "Written by `sayso service install`, which overwrites it."
_PATIENCE = 60

Command = list[str]


class Manager(ABC):
    file: Path
    logs: str
    """The command that shows the service's log."""
    probe: Command
    """Succeeds if this user has such a manager."""
    note = ""

    @abstractmethod
    def text(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        pass

    @abstractmethod
    def to_enable(self) -> list[Command]:
        """Has it start at login, and starts nothing now."""

    @abstractmethod
    def to_restart(self) -> list[Command]:
        """From the file as it now is, whether or not it runs."""

    @abstractmethod
    def to_stop(self) -> list[Command]:
        """Until the next login or restart."""

    @abstractmethod
    def to_remove(self) -> list[Command]:
        pass

    @abstractmethod
    def pid(self) -> int:
        """0 unless the service runs."""


class Systemd(Manager):
    note = "It stops when you log out, unless you run `loginctl enable-linger`."

    def __init__(self, home: Home) -> None:
        self._unit = f"{_name(home)}.service"
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute()
        self.file = folder / "systemd" / "user" / self._unit
        self.logs = f"journalctl --user -u {self._unit}"
        self.probe = _systemctl("show", "--property=Version")

    def text(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        # systemd refuses a program whose path has a quote or a backslash, and treats `$` there unlike elsewhere.
        if re.search(r"""["'\\$]""", command[0]):
            command = ["/bin/sh", "-c", 'exec "$@"', "sayso", *command]
        lines = [
            f"# {SIGNATURE}",
            "[Unit]",
            "Description=Sayso: puts an agent's risky calls before people",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            "ExecStart=" + " ".join(_quoted(word).replace("$", "$$") for word in command),
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()),
            "SyslogIdentifier=sayso",
            "Restart=always",
            "RestartSec=5",
            "# Sayso stops its private Redis itself, and last.",
            "KillMode=mixed",
            "UMask=0077",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def to_enable(self) -> list[Command]:
        # By its path, since the manager may not have this shell's XDG_CONFIG_HOME.
        return [_systemctl("enable", str(self.file))]

    def to_restart(self) -> list[Command]:
        return [_systemctl("daemon-reload"), _systemctl("restart", self._unit)]

    def to_stop(self) -> list[Command]:
        return [_systemctl("stop", self._unit)]

    def to_remove(self) -> list[Command]:
        return [_systemctl("disable", "--now", self._unit)]

    def pid(self) -> int:
        said = attempt(_systemctl("show", "--property=MainPID", self._unit)).stdout
        return int(found[1]) if (found := re.search(r"MainPID=(\d+)", said)) else 0


class Launchd(Manager):
    def __init__(self, home: Home) -> None:
        self._label, self._domain = f"local.{_name(home)}", f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{self._label}"
        self._log = str(home.path / "service.log")
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self._label}.plist"
        self.logs = f"tail {shlex.quote(self._log)}"
        self.probe = ["launchctl", "print", self._domain]

    def text(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        agent = {
            "Label": self._label,
            "ProgramArguments": list(command),
            "EnvironmentVariables": dict(environment),
            "RunAtLoad": True,
            "KeepAlive": True,
            # Every tool call waits for it, so it must not be throttled as background work.
            "ProcessType": "Interactive",
            "Umask": 0o077,
            "StandardOutPath": self._log,
            "StandardErrorPath": self._log,
        }
        return plistlib.dumps(agent, sort_keys=False).decode().replace("<plist", f"<!-- {SIGNATURE} -->\n<plist", 1)

    def to_enable(self) -> list[Command]:
        return [["launchctl", "enable", self._target]]

    def to_restart(self) -> list[Command]:
        # launchd reads the file only as it loads it.
        return [*self.to_remove(), ["launchctl", "bootstrap", self._domain, str(self.file)]]

    def to_stop(self) -> list[Command]:
        return self.to_remove()

    def to_remove(self) -> list[Command]:
        is_loaded = attempt(["launchctl", "print", self._target]).returncode == 0
        return [["launchctl", "bootout", self._target]] if is_loaded else []

    def pid(self) -> int:
        said = attempt(["launchctl", "print", self._target]).stdout
        return int(found[1]) if (found := re.search(r"(?m)^\s*pid = (\d+)", said)) else 0


def manager_for(home: Home) -> Manager:
    return Launchd(home) if sys.platform == "darwin" else Systemd(home)


def attempt(command: Command, environment: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    """A program that is missing, or hangs, is one that failed."""
    try:
        return subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_PATIENCE
        )
    except OSError as error:
        return subprocess.CompletedProcess(command, 127, "", f"{command[0]}: {error.strerror}")
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 124, "", f"it gave no answer in {_PATIENCE} seconds")


def complaint(done: subprocess.CompletedProcess[str]) -> str:
    return (done.stderr.strip().splitlines() or [f"exit code {done.returncode}"])[-1].rstrip(".")


def run(commands: Sequence[Command]) -> None:
    for command in commands:
        if (done := attempt(command)).returncode:
            raise SaysoError(f"`{shlex.join(command)}` failed ({complaint(done)}). Mend that, and try again.")


def _name(home: Home) -> str:
    """Each home has a service of its own."""
    path = home.path.resolve()
    is_usual = path == (Path.home() / ".sayso").resolve()
    return "sayso" if is_usual else f"sayso-{hashlib.sha256(bytes(path)).hexdigest()[:8]}"


def _systemctl(*words: str) -> Command:
    return ["systemctl", "--user", *words]


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
