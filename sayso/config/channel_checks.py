"""Checks a channel's credentials with its platform. It needs no Redis, sends nothing, and leaves a worker alone."""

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
    problem: str = ""
    """The cause and the cure."""
    may_pass: bool = False
    """The platform was out of reach or busy, so the credentials may still be right."""
    is_verified: bool = False
    """The platform confirmed them. Some, such as Teams, can be tried only by sending a message."""
    bot: str = ""
    link: str = ""
    invite: str = ""

    @property
    def ok(self) -> bool:
        return not self.problem

    @property
    def link_carries_code(self) -> bool:
        return "{code}" in self.link

    def deep_link(self, code: str) -> str:
        """Opens the chat with the bot, with the pairing code filled in where the platform can. It may be empty."""
        return self.link.replace("{code}", quote(code))


@dataclass
class _Context:
    """What an adapter keeps here is forgotten."""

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
    """Every failure, a bad table's included, comes back as a `problem`."""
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
        return Checked(problem=_safe(str(error), channel), may_pass=isinstance(error, Retryable | RetryAfter))
    except Exception as error:  # An SDK may raise anything over a strange token or reply, and quote the token.
        return Checked(problem=f"The check failed ({type(error).__name__}). Check the channel's address and secrets.")
    bot, link, invite = map(reveal_line, (found.bot, found.link, found.invite))
    return Checked(is_verified=found.is_verified, bot=bot, link=link, invite=invite)


async def _identify(config: Config, channel: Channel) -> Identity:
    with tempfile.TemporaryDirectory(prefix="sayso-check-") as scratch:
        own = config.home.channels / channel.name
        context = _Context(channel.name, own if own.is_dir() else Path(scratch), config.gateway.site)
        adapter = channel.kind(channel.settings, context)
        try:
            return await adapter.check()
        finally:
            with suppress(Exception):
                await adapter.close()


def _safe(problem: str, channel: Channel) -> str:
    for _, secret in secrets_in(channel.settings):
        if len(value := secret.reveal()) >= 6:
            problem = problem.replace(value, MASK)
    return reveal_line(problem)
