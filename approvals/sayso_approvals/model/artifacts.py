"""What a plain Ask is for: a commit, an image's digest, a file. These shapes are stored, as an Ask's are.

Callers know an artifact's name as the Ask's `subject`. In the code, `Subject` is all that people are shown.
"""

from msgspec import Struct

from sayso_base.text.visible import quoted, reveal_line
from sayso_base.times import HOUR, minute

LONGEST_NAME = 500
RECEIPT_LIFE = HOUR
"""How long a receipt lasts, unless the policy says."""

_REASON_ROOM = 200
_TOPIC_ROOM = 60


class SentFile(Struct, frozen=True, kw_only=True):
    """A file whose bytes the gateway hashed itself."""

    name: str
    """The caller's word, masked."""
    size: int
    is_shown: bool
    """It is text, and that text is the Ask's body."""


class EarlierDenial(Struct, frozen=True, kw_only=True):
    """A person's Deny of another Ask for the same artifact."""

    code: str
    person: str
    reason: str
    topic: str
    at: int

    @property
    def sentence(self) -> str:
        """Who denied it, when, where and why, to follow "Denied before". The topic and the reason are quoted."""
        told = f"by {reveal_line(self.person)} at {minute(self.at)} ({self.code})"
        if self.topic:
            told += f" on topic {quoted(self.topic, _TOPIC_ROOM)}"
        if self.reason:
            told += f": {quoted(self.reason, _REASON_ROOM)}"
        return told


class Artifact(Struct, frozen=True, kw_only=True):
    """The one thing that an Ask's receipt vouches for."""

    name: str
    """Exactly as the receipt has it. With a file, it is `sha256:` and the file's hash."""
    file: SentFile | None = None
    """Without one, the name is only the caller's word."""
    receipt_life: int = RECEIPT_LIFE
    denials: tuple[EarlierDenial, ...] = ()
    """As they stood when the Ask was opened."""

    @property
    def as_fields(self) -> tuple[tuple[str, str], ...]:
        """The same as fields, which is how a worker of format 1 comes to show it."""
        label = "Subject (the caller's word)"
        if self.file and self.file.is_shown:
            label = "Subject (the hash of the file that is shown)"
        elif self.file:
            label = "Subject (the hash of a file that is not text)"
        denials = [("Denied before", denial.sentence) for denial in self.denials]
        return ((label, self.name), *denials)
