"""Adding and removing channels."""

import asyncio
from functools import partial

from aiohttp import web
from msgspec import Struct

from sayso.config.channel_checks import check_channel
from sayso.config.channel_edits import add_channel, draft, remove_channel
from sayso.config.config import Config
from sayso.server.api.access import ADMINS, Identity
from sayso.server.api.routes import HttpRoute
from sayso.server.console import replies
from sayso.server.console.file_edits import Editor
from sayso.server.http.wire import read_body
from sayso_base.errors import BadInput
from sayso_base.settings import nearest
from sayso_channels.platforms.guides import GUIDES


class _NewChannel(Struct, frozen=True, forbid_unknown_fields=True):
    """Values are plain text. A secret's `env` or `file` would send what the gateway can read to any address."""

    name: str
    type: str
    values: dict[str, str]

    def table(self) -> dict[str, object]:
        """The channel's table for `config.toml`."""
        if self.type not in GUIDES:
            raise BadInput(f"The console cannot add a channel of type {self.type!r:.40}. {nearest(self.type, GUIDES)}")
        settable = {field.key for field in GUIDES[self.type].fields}
        if unknown := self.values.keys() - settable:
            raise BadInput(f"The key {unknown.pop()!r:.40} cannot be set from the console. Set it in config.toml.")
        given = {key: value.strip() for key, value in self.values.items() if value.strip()}
        table: dict[str, object] = {"type": self.type, **given}
        if "rooms" in given:
            table["rooms"] = given["rooms"].replace(",", " ").split()
        return table


class MessagingRoutes:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._home = editor.home

    def routes(self) -> list[HttpRoute]:
        path = "/console/api/channels"
        return [
            HttpRoute("GET", path, ADMINS, self._channels, gives=replies.Messaging),
            HttpRoute(
                "POST",
                path,
                ADMINS,
                self._add,
                takes=_NewChannel,
                gives=replies.AddedChannel,
                status=201,
                handler_reads=True,
            ),
            HttpRoute("DELETE", "/console/api/channels/{name}", ADMINS, self._remove, gives=replies.Done),
        ]

    async def _channels(self, _: web.Request, identity: Identity) -> replies.Messaging:
        page = replies.Messaging(guides=GUIDES, read_only=self._editor.why_read_only(), configured=None)
        if self._editor.is_fleet:
            return page
        try:
            page.configured = Config(self._home).channel_names
        except BadInput as error:
            page.read_only = f"Mend the config before you edit it here. {error}"
        return page

    async def _add(self, request: web.Request, identity: Identity) -> replies.AddedChannel:
        self._editor.check()
        new = await read_body(request, _NewChannel)
        table = new.table()
        drafted = await asyncio.to_thread(draft, self._home, new.name, table)
        checked = await check_channel(drafted, new.name)
        if not checked.ok:
            raise BadInput(f"Nothing was saved. {checked.problem}")
        change = partial(add_channel, self._home, new.name, table)
        await self._editor.edit(identity, "channel", new.name, new.type, change)
        return replies.AddedChannel(bot=checked.bot, invite=checked.invite, is_verified=checked.is_verified)

    async def _remove(self, request: web.Request, identity: Identity) -> replies.Done:
        name = request.match_info["name"]
        await self._editor.edit(identity, "channel", name, None, partial(remove_channel, self._home, name))
        return replies.Done()
