"""The audit archive: whether records reach it, and whether its end is sound. `sayso audit verify` reads all of it."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from sayso.cli.doctor.checks import Check, failure, failure_from, ok, skipped, warning
from sayso.cli.doctor.installation import Installation
from sayso.client import Json
from sayso_approvals.archive.folder import Folder
from sayso_approvals.archive.signatures import PublicKey
from sayso_base.errors import BadInput, Unreadable
from sayso_base.settings import read_text
from sayso_base.times import iso

_LITTLE_ROOM = 100 * 2**20
_VERIFY = "Run `sayso audit verify`, and restore what it names from a backup."


def archive(found: Installation) -> Iterator[Check]:
    """Whether the archiver keeps up, and whether the archive on this machine ends in a good checkpoint."""
    checks: list[Check] = []
    if found.status:
        checks += _flow(found.status["audit"])
    if found.config and not found.is_guest:
        # In a fleet the folder is on the archiver's host alone.
        is_expected = found.config.redis.url is None and bool(found.status and found.status["audit"]["archived"])
        checks += _folder(found.config.archive, is_expected)
    yield from checks or [skipped("archive", found.why_not_here or "This machine holds no archive yet.")]


def _flow(audit: Json) -> Iterator[Check]:
    waiting = f"{audit['backlog']:,} records wait in Redis, and at {audit['limit']:,} new calls are denied."
    if audit["problem"]:
        yield failure_from("archive", audit["problem"], "Look at the archiver's log.")
    cure = "Get the archiver going, or raise audit.backlog."
    if audit["backlog"] >= audit["limit"]:
        yield failure("archive", waiting, cure)
    elif audit["backlog"] * 2 >= audit["limit"]:
        yield warning("archive", waiting, cure)
    elif not audit["problem"]:
        yield ok("archive", f"The archiver keeps up: {audit['archived']:,} archived, {audit['backlog']:,} waiting.")


def _folder(path: Path, is_expected: bool) -> Iterator[Check]:
    folder = Folder(path)
    nearest = next(each for each in (path, *path.parents) if each.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        yield failure("archive", f"{path} cannot be written.", "Mend its permissions, or set audit.dir.")
        return
    free = shutil.disk_usage(nearest).free
    if free < _LITTLE_ROOM:
        yield warning("archive", f"Its disk has {free // 2**20} MiB left.", "Free some, or shorten audit.retain.")
    try:
        folder.label()  # raises if the label is damaged
        last = folder.last_signed()
        if not last:
            if is_expected:
                yield failure("archive", f"Records were archived, but {path} has none.", "Restore it from a backup.")
            return
        _, link = last
        key = PublicKey(read_text(folder.key_file))
    except Unreadable as error:
        yield failure_from("archive", error, _VERIFY)
    except BadInput:
        yield failure("archive", f"{folder.key_file} is missing or damaged.", "Restore it from a backup.")
    else:
        if link.intact and link.checkpoint and key.signed(link.checkpoint):
            yield ok("archive", f"The last checkpoint in {path} is good: record {link.seq:,}, {iso(link.moment)}.")
        else:
            yield failure("archive", f"The last checkpoint in {path} is not good.", _VERIFY)
