"""A browser's tab on the console, played over plain HTTP."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import aiohttp

from tests.support.consoles import link_for

SESSION = "/console/api/session"


@dataclass
class Reply:
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)


@dataclass
class Tab:
    """Sends what the console's page would. A header given as None is left out."""

    url: str
    headers: dict = field(default_factory=dict)

    @asynccontextmanager
    async def opened(self, method, path, body=None, **changes):
        headers = {"Origin": self.url, "Sayso-Proof": "none", **self.headers}
        headers |= {name.replace("_", "-"): value for name, value in changes.items()}
        headers = {name: value for name, value in headers.items() if value is not None}
        async with aiohttp.request(method, self.url + path, json=body, headers=headers) as reply:
            yield reply

    async def send(self, *request, **changes):
        async with self.opened(*request, **changes) as reply:
            return Reply(reply.status, reply.headers, await reply.text())

    async def status(self, *request, **changes):
        return (await self.send(*request, **changes)).status

    async def follow(self, link, **changes):
        reply = await self.send("POST", SESSION, {"link": link.rpartition("/")[2]}, **changes)
        if reply.status == 201:
            self.headers = {"Cookie": reply.headers["Set-Cookie"].partition(";")[0], "Sayso-Proof": reply.json["proof"]}
        return reply

    async def vote(self, pending, **changes):
        return await self.status("POST", f"/v1/admin/asks/{pending['id']}/votes", {"choice": "allow"}, **changes)


async def signed_in(machine, link=None):
    tab = Tab(machine.url)
    assert (await tab.follow(link or await link_for(machine))).status == 201
    return tab
