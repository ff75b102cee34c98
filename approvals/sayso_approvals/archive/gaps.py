"""The ways in which the archive and Redis can fail to continue each other, and what is said of each."""

from enum import StrEnum
from pathlib import Path

from sayso_approvals.archive.writer import Writer
from sayso_approvals.redis.encoding import dump
from sayso_approvals.stores.audit_stream import Bookmark


class Gap(StrEnum):
    """The `cause` of an `audit.gap` record."""

    REWOUND = "rewound"
    TRIMMED = "trimmed"
    ABANDONED = "abandoned"


REASONS = {
    Gap.REWOUND: "Redis was wiped or restored from an older copy. Whatever it lost before it was archived is missing.",
    Gap.TRIMMED: "Something other than the archiver removed records from Redis. Any not yet archived are missing.",
    Gap.ABANDONED: "This folder took over from another archive, or from a longer copy of itself (audit.abandon).",
}


def gap_record(gap: Gap, after: int, bookmark: Bookmark | None) -> str:
    """The encoded record of a gap after record number `after`. `bookmark` is the one that Redis had."""
    replaces = ""
    if bookmark and gap is Gap.ABANDONED:
        replaces = bookmark.name
    return dump(
        {"event": "audit.gap", "cause": gap.value, "after": after, "replaces": replaces, "reason": REASONS[gap]}
    )


def mismatch(bookmark: Bookmark, writer: Writer, folder: Path, namespace: str) -> str:
    """Why the writer's folder is not the archive that the bookmark was made for, or "" if it is. It blocks."""
    if bookmark.archive != writer.archive and bookmark.folder == str(folder):
        return (
            f"{folder} is not the archive of the namespace '{namespace}', whose {bookmark.seq} "
            "records were at this path. Put that folder back, mount its disk, or run the archiver on its host."
        )
    if bookmark.archive != writer.archive:
        return (
            f"{folder} is not the archive of the namespace '{namespace}', which has "
            f"{bookmark.seq} records and was last in {bookmark.folder}. Point audit.dir at that one."
        )
    if bookmark.seq > writer.seq:
        return (
            f"{folder} ends at record {writer.seq}, but {bookmark.seq} were archived, last in {bookmark.folder}: "
            "it is an old copy, or its end was cut off. Restore the whole archive."
        )
    hashes = (link.hash for link in writer.after(bookmark.seq - 1))
    if bookmark.seq >= writer.oldest and next(hashes, "") != bookmark.hash:
        return (
            f"Record {bookmark.seq} in {folder} is not the one that was archived, last in {bookmark.folder}: "
            "this is a copy that went its own way. Point audit.dir at the original."
        )
    return ""
