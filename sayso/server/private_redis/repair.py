"""Recovers an append-only file whose end was torn by a crash."""

import logging
import re
import shutil
import subprocess
from pathlib import Path

from sayso_base.errors import SaysoError

_log = logging.getLogger(__name__)


def repair(server: Path, folder: Path) -> bool:
    """Cuts off a torn end, keeping a copy. False if the file is not what is wrong.

    Redis forgives a file that merely stops short, but not the zeros or garbage that a power cut leaves.
    """
    file = _latest_log(folder)
    if file is None or not file.exists():
        return False
    # The server is its own checker, when called by that name.
    check = subprocess.run(["redis-check-aof", file], executable=server, capture_output=True, check=False)
    sound = re.search(rb"ok_up_to=(\d+)", check.stdout)
    if check.returncode == 0 or not sound:
        return False
    with file.open("r+b") as log:
        log.seek(int(sound[1]))
        # Every commit ends in EXEC. Dropping a whole one could bring back a removed person or reopen a denied Ask.
        if b"\r\nEXEC\r\n" in log.read():
            raise SaysoError(
                f"{file} is damaged before its end, and cutting it would undo recorded answers or removals. "
                f"Restore {folder} from a backup, or move it away to start afresh and pair again."
            )
        kept = shutil.copy(file, folder / f"{file.name}.torn")
        log.truncate(int(sound[1]))
    _log.warning("Redis's file ended in a write that never finished. It was cut off; the original is %s", kept)
    return True


def _latest_log(folder: Path) -> Path | None:
    """The file that Redis was appending to, as its manifest names it."""
    manifest = folder / "appendonlydir" / "appendonly.aof.manifest"
    if not manifest.exists():
        return None
    names = re.findall(r"^file (\S+) seq \d+ type i", manifest.read_text(), re.MULTILINE)
    if not names:
        return None
    return manifest.with_name(names[-1])
