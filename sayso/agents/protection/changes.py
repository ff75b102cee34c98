"""Changes to other programs' files: planned first, then shown as a diff or made atomically."""

import difflib
import json
import os
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from sayso_base.errors import BadInput, Conflict
from sayso_base.jsonc import Document, Step


@dataclass(frozen=True)
class Change:
    """None stands for a file that is not there."""

    path: Path
    before: str | None
    after: str | None
    for_everyone: bool = False
    """A new file and its new folders are readable by every user, whatever the umask."""

    @property
    def matters(self) -> bool:
        return self.before != self.after

    def diff(self) -> str:
        texts = (self.before, self.after)
        old, new = ((text or "").splitlines() for text in texts)
        source, target = (os.devnull if text is None else str(self.path) for text in texts)
        return "\n".join(difflib.unified_diff(old, new, source, target, lineterm=""))

    def make(self) -> None:
        if read(self.path) != self.before:
            raise Conflict(f"{self.path} changed while Sayso was editing it, and was left alone. Try again.")
        mask = os.umask(0o022)
        try:
            if not self.for_everyone:
                os.umask(mask)
            if self.after is None:
                self.path.unlink()
            else:
                _replace(Path(os.path.realpath(self.path)), self.after.encode())
        except OSError as error:
            raise BadInput(
                f"{self.path} cannot be written ({error.strerror}). Run this as someone who may write there."
            ) from error
        finally:
            os.umask(mask)


class Settings(Document):
    """An agent's JSON file, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path, self._before = path, read(path)
        text = self._before or ""
        self._start = text if text.lstrip("\ufeff").strip() else text + "{}\n"
        try:
            super().__init__(self._start)
        except json.JSONDecodeError as error:
            raise unreadable(path, f"line {error.lineno}, column {error.colno}: {error.msg}") from error

    def expect(self, kind: type[object], *path: Step) -> None:
        if self._find(path) and not isinstance(self.get(*path), kind):
            shape = "an array" if kind is list else "an object"
            raise unreadable(self.path, f"{'.'.join(map(str, path))} is not {shape}")

    def change(self, *boilerplate: str) -> Change:
        """A plain file that is left with nothing, or with only the `boilerplate` keys, is deleted."""
        if self.text == self._start:
            return Change(self.path, self._before, self._before)
        rest = Document(self.text)
        for key in boilerplate:
            rest.remove(key)
        spent = rest.text.strip() == "{}" and not self.path.is_symlink()
        return Change(self.path, self._before, None if spent else self.text)


def read(path: Path) -> str | None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise unreadable(path, "it is not a file")
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError as error:
        raise unreadable(path, "it is not UTF-8") from error
    except OSError as error:
        raise unreadable(path, str(error.strerror)) from error


def unreadable(path: Path, why: str) -> BadInput:
    return BadInput(f"{path} cannot be read ({why}), so it was left alone. Put that right, and try again.")


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    old = path.stat() if path.exists() else None
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".sayso-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if old and os.geteuid() == 0:
                os.fchown(descriptor, old.st_uid, old.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(old.st_mode) if old else 0o666 & ~_umask())
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def _umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask
