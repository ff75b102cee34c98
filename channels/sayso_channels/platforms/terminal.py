"""The terminal channel, which prints cards and takes no answers."""

import sys

from sayso_channels.api.adapter import Notifier, Traits
from sayso_channels.api.failures import Permanent
from sayso_channels.api.guide import Guide
from sayso_channels.api.messages import Message
from sayso_channels.cards.terminal_text import as_terminal_text

GUIDE = Guide(
    title="Terminal",
    summary="cards in Sayso's own output",
    is_two_way=False,
    steps=("There is nothing to prepare. Cards are printed where Sayso runs.",),
)


class Terminal(Notifier):
    traits = Traits(size=64 * 1024, parts=1)

    async def post(self, place: str, message: Message, key: str) -> str:
        encoding = sys.stdout.encoding or "utf-8"
        printable = as_terminal_text(message).encode(encoding, "backslashreplace").decode(encoding)
        try:
            print(printable, end="\n\n", flush=True)
        except OSError as error:
            raise Permanent(f"Standard output cannot be written to ({error.strerror}).") from error
        return key
