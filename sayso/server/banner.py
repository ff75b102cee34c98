"""What a process says once its roles are running."""

from collections.abc import Mapping, Sequence

from sayso.config.config import Channel
from sayso.server.owner_queue import at_a_terminal
from sayso_approvals.stores.people import People
from sayso_channels.api.adapter import TwoWay


def as_one_line(banner: Mapping[str, str]) -> str:
    """For a log in JSON. `banner` has a text for each part that runs."""
    parts = " ".join(f"{name}: {text}." for name, text in banner.items())
    return f"Sayso is running. {parts}"


def as_lines(banner: Mapping[str, str]) -> list[str]:
    """For a terminal."""
    parts = [f"  {name:9} {text}" for name, text in banner.items()]
    return ["Sayso is running. Ctrl-C stops it.", *parts]


async def next_steps(people: People, channels: Sequence[Channel]) -> list[str]:
    """The commands that the owner of `sayso up` may want next."""
    lines = ["", "Next, in another terminal:"]
    if not any(issubclass(channel.kind, TwoWay) for channel in channels):
        lines.append("  sayso setup                 add a chat channel, to answer from your phone")
    elif not await _is_anyone_paired(people):
        lines.append("  sayso pair                  enrol your chat account")
    if at_a_terminal():
        lines.append("  sayso ask 'Does it work?'   try an Ask, and answer it here")
    else:
        lines.append("  sayso ask 'Does it work?'   try an Ask, and answer it with `sayso allow CODE`")
    lines.append("  sayso protect AGENT         put a coding agent behind Sayso (`sayso detect` lists them)")
    return lines


async def _is_anyone_paired(people: People) -> bool:
    roster = await people.roster()
    return any(person.accounts for person in roster.people.values())
