"""Adding and removing channels."""

import asyncio
from functools import partial

from aiohttp import web
from msgspec import Struct

from sayso.config.channel_checks import check_channel
from sayso.config.channel_edits import add_channel, draft, remove_channel
from sayso.config.config import Config
from sayso.server.api.access import ADMINS, Access
from sayso.server.console.file_edits import Editor
from sayso.server.http.wire import read_body, reply
from sayso_base.errors import BadInput
from sayso_base.settings import nearest
from sayso_channels.platforms.guides import GUIDES


class _NewChannel(Struct, frozen=True, forbid_unknown_fields=True):
    """Values are plain text. A secret's `env` or `file` would send what the gateway can read to any address."""

    name: str
    type: str
    values: dict[str, str]

    def table(self) -> dict[str, object]:
        if self.type not in GUIDES:
            raise BadInput(f"The console cannot add a channel of type {self.type!r:.40}. {nearest(self.type, GUIDES)}")
        for key in self.values.keys() - {field.key for field in GUIDES[self.type].fields}:
            raise BadInput(f"The key {key!r:.40} cannot be set from the console. Set it in config.toml.")
        given = {key: value.strip() for key, value in self.values.items() if value.strip()}
        rooms = {"rooms": given["rooms"].replace(",", " ").split()} if "rooms" in given else {}
        return {"type": self.type, **given, **rooms}


class MessagingRoutes:
    def __init__(self, access: Access, editor: Editor) -> None:
        self._access = access
        self._editor = editor
        self._home = editor.home

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/console/api/channels", self._channels),
            web.post("/console/api/channels", self._add),
            web.delete("/console/api/channels/{name}", self._remove),
        ]

    async def _channels(self, request: web.Request) -> web.Response:
        await self._access.admit(request, ADMINS)
        why, names = self._editor.why_read_only(), None
        try:
            names = None if self._editor.is_fleet else Config(self._home).channel_names
        except BadInput as error:
            why = f"Mend the config before you edit it here. {error}"
        return reply({"guides": GUIDES, "read_only": why, "configured": names})

    async def _add(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, ADMINS)
        self._editor.check()
        new = await read_body(request, _NewChannel)
        table = new.table()
        checked = await check_channel(await asyncio.to_thread(draft, self._home, new.name, table), new.name)
        if not checked.ok:
            raise BadInput(f"Nothing was saved. {checked.problem}")
        await self._editor.edit(
            identity, "channel", new.name, new.type, partial(add_channel, self._home, new.name, table)
        )
        return reply({"bot": checked.bot, "invite": checked.invite, "is_verified": checked.is_verified}, 201)

    async def _remove(self, request: web.Request) -> web.Response:
        identity, name = await self._access.admit(request, ADMINS), request.match_info["name"]
        await self._editor.edit(identity, "channel", name, None, partial(remove_channel, self._home, name))
        return reply({})
