"""Checks a channel's credentials with its platform. It needs no Redis, sends nothing, and leaves a worker alone.

What is checked is up to each platform, in its adapter's `check`.
"""

import asyncio
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from sayso.config.config import Channel, Config
from sayso_base.errors import BadInput
from sayso_base.keyring import Keyring
from sayso_base.settings import secrets_in
from sayso_base.text.masking import MASK
from sayso_base.text.visible import reveal_line
from sayso_channels import ChannelError, Identity, Retryable, RetryAfter, Site


@dataclass(frozen=True, kw_only=True)
class Checked:
    """The result of checking a channel: a problem, or what its platform says of the bot."""

    problem: str = ""
    """The cause and the cure."""
    may_pass: bool = False
    """The platform was out of reach or busy, so the credentials may still be right."""
    is_verified: bool = False
    """The platform confirmed the credentials. On some platforms only sending a message can try them."""
    bot: str = ""
    link: str = ""
    invite: str = ""

    @property
    def ok(self) -> bool:
        """Whether the check found nothing wrong."""
        return not self.problem

    @property
    def link_carries_code(self) -> bool:
        """Whether opening `deep_link` fills in the pairing code, so that nobody need type it."""
        return "{code}" in self.link

    def deep_link(self, code: str) -> str:
        """A link to the chat with the bot, with the pairing code in it where the platform allows. It may be empty."""
        return self.link.replace("{code}", quote(code))


@dataclass
class _Context:
    """An adapter's context for one check. What the adapter keeps here is forgotten afterwards."""

    name: str
    folder: Path
    site: Site
    _kept: dict[str, str] = field(default_factory=dict)
    _keyring: Keyring = field(default_factory=lambda: Keyring(secrets.token_hex(32)))

    async def recall(self, name: str) -> str | None:
        return self._kept.get(name)

    async def keep(self, name: str, value: str, *, seconds: float) -> None:
        self._kept[name] = value

    def sign(self, text: str) -> str:
        return self._keyring.digest("check", text.encode(errors="replace"))


async def check_channel(config: Config, name: str, *, seconds: float = 20) -> Checked:
    """Check the channel of this name within `seconds`. Every failure, bad settings included, is a `problem`."""
    if name not in config.channel_names:
        return Checked(problem=f"There is no channel {name!r:.70}. `sayso channels list` shows them.")
    try:
        channel = config.channel(name)
    except BadInput as error:
        return Checked(problem=str(error))
    try:
        async with asyncio.timeout(seconds):
            found = await _identify(config, channel)
    except TimeoutError:
        return Checked(
            problem=f"No answer came in {seconds:g} seconds. Check the network and the address.", may_pass=True
        )
    except ChannelError as error:
        return Checked(
            problem=_without_secrets(str(error), channel), may_pass=isinstance(error, Retryable | RetryAfter)
        )
    except Exception as error:  # An SDK may raise anything over a strange token or reply, and quote the token.
        return Checked(problem=f"The check failed ({type(error).__name__}). Check the channel's address and secrets.")
    return Checked(
        is_verified=found.is_verified,
        bot=reveal_line(found.bot),
        link=reveal_line(found.link),
        invite=reveal_line(found.invite),
    )


async def _identify(config: Config, channel: Channel) -> Identity:
    with tempfile.TemporaryDirectory(prefix="sayso-check-") as scratch:
        folder = config.home.channels / channel.name
        if not folder.is_dir():
            folder = Path(scratch)
        context = _Context(channel.name, folder, config.gateway.site)
        adapter = channel.kind(channel.settings, context)
        try:
            return await adapter.check()
        finally:
            with suppress(Exception):
                await adapter.close()


def _without_secrets(problem: str, channel: Channel) -> str:
    for _, secret in secrets_in(channel.settings):
        value = secret.reveal()
        if len(value) >= 6:
            problem = problem.replace(value, MASK)
    return reveal_line(problem)
