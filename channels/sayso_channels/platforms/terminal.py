"""The terminal channel, which prints cards and takes no answers."""

import sys

from sayso_channels.api.adapter import Notifier, Traits
from sayso_channels.api.failures import Permanent
from sayso_channels.api.guide import Guide
from sayso_channels.api.messages import Message, Style

GUIDE = Guide(
    title="Terminal",
    summary="cards in Sayso's own output",
    is_two_way=False,
    steps=("There is nothing to prepare. Cards are printed where Sayso runs.",),
)


def _as_text(message: Message) -> str:
    """The caller's own lines are set behind a bar, so that none can pass for Sayso's."""
    lines = []
    for block in message.blocks:
        margin = {Style.HEADING: "", Style.CODE: "  │ "}.get(block.style, "  ")
        lines += [margin + line for line in block.text.split("\n")]
    return "\n".join(lines)


class Terminal(Notifier):
    traits = Traits(size=64 * 1024, parts=1)

    async def post(self, place: str, message: Message, key: str) -> str:
        encoding = sys.stdout.encoding or "utf-8"
        printable = _as_text(message).encode(encoding, "backslashreplace").decode(encoding)
        try:
            print(printable, end="\n\n", flush=True)
        except OSError as error:
            raise Permanent(f"Standard output cannot be written to ({error.strerror}).") from error
        return key
