"""The file that `--receipt` names. After the command it holds the receipt of this Ask, or is not there."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sayso.client import Json, expand
from sayso_base.atomic_files import replace_file
from sayso_base.errors import BadInput, SaysoError

JWT_START = "eyJ"
"""`{"` in base64."""


@dataclass(frozen=True)
class ReceiptFile:
    """A place that was found writable before anyone was asked."""

    path: Path

    @classmethod
    def cleared(cls, given: str | None) -> Self | None:
        """Removes any earlier receipt at the path `given`, or returns None if none is given.

        Raises `BadInput` if no receipt could be saved there, or if the file there is anything else.
        """
        if given is None:
            return None
        if not given:
            raise BadInput("--receipt is empty. If it comes from a variable, check that the variable is set.")
        path = Path(os.path.realpath(expand(given)))
        try:
            if expand(given).exists() and not path.is_file():
                raise BadInput(f"--receipt takes the name of a plain file, which {given} is not.")
            if path.exists() and not _may_be_replaced(path):
                raise BadInput(f"--receipt would overwrite {given}, which is no receipt. Give it another path.")
            replace_file(path, b"")
            path.unlink()
        except OSError as error:
            raise BadInput(f"The receipt cannot be saved as {given} ({error.strerror}). Give another path.") from None
        return cls(path)

    def save(self, ask: Json) -> None:
        """Writes the receipt of an allowed Ask, for its owner alone to read."""
        try:
            replace_file(self.path, f"{ask['receipt']}\n".encode())
        except OSError as error:
            raise SaysoError(
                f"Ask {ask['code']} was allowed, but its receipt cannot be saved as {self.path} ({error.strerror}). "
                f"Get it again with: sayso wait {ask['id']}"
            ) from None


def _may_be_replaced(path: Path) -> bool:
    """Whether the file holds a receipt, or is empty, as mktemp leaves it."""
    with path.open("rb") as file:
        start = file.read(100).decode("utf-8-sig", "replace").strip()
    return not start or start.startswith(JWT_START)
