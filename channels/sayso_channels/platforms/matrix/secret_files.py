"""Secrets kept in the channel's folder, for the owner's eyes only."""

from pathlib import Path
from typing import TypeVar

import msgspec

from sayso_base.atomic_files import replace_file

T = TypeVar("T")


def load(path: Path, kind: type[T]) -> T | None:
    """What `save` stored, or None if the file is missing or damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def save(path: Path, value: object) -> None:
    """Stores the value as JSON, whole or not at all, with mode 0600 from the start."""
    replace_file(path, msgspec.json.encode(value))
