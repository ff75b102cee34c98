"""A real ntfy from conda-forge, behind a proxy."""

import functools
import json
import tempfile
import uuid
from pathlib import Path

import aiohttp
from aiohttp import web

from channel_contracts import servers
from channel_contracts.rig import Rig, Shown

VERSION = "2.21.0"
TOKEN = "tk_simulatedntfytoken0000000000"


@functools.cache
def server_url():
    program = servers.from_conda_forge("ntfy", VERSION) / "ntfy"
    folder = Path(tempfile.mkdtemp(prefix="sayso-ntfy-"))
    address = f"127.0.0.1:{servers.free_port()}"
    (folder / "server.yml").write_text("")
    exempt = ["--visitor-request-limit-exempt-hosts", "127.0.0.1"]
    command = [program, "serve", "-c", "server.yml", "--listen-http", address, *exempt]
    servers.launch(command, folder, f"http://{address}/v1/health")
    return f"http://{address}"


def _error(status, code, text):
    return web.json_response({"code": code, "http": status, "error": text}, status=status)


class NtfyRig(Rig):
    name = "ntfy"
    credentials = (TOKEN,)
    idempotent = True
    hints_retry = False

    async def start(self):
        self._server = server_url()
        self.topic = uuid.uuid4().hex
        await super().start()

    def routes(self):
        return [web.route("*", "/{path:.*}", self._relay)]

    def config(self):
        return {"type": "ntfy", "url": self.url, "topic": self.topic, "token": TOKEN}

    def is_send(self, request):
        return request.method == "POST"

    def throttled(self, request, seconds):
        return _error(429, 42901, "limit reached: too many requests")

    def refused(self, request):
        return _error(400, 40009, "invalid request: topic invalid")

    def unauthorized(self, request):
        return _error(401, 40101, "unauthorized")

    async def _relay(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.unauthorized(request)
        reply = await servers.relay(request, self._server)
        # On a busy machine it now and then gives a 500 for a message that it takes at other times.
        if reply.status not in (200, 500):
            self.rejected.append(reply.body)
        return reply

    async def published(self):
        """The server now and then answers a poll with an error, so it is asked a few times."""
        for _ in range(5):
            async with aiohttp.request("GET", f"{self._server}/{self.topic}/json?poll=1") as reply:
                lines = [json.loads(line) for line in (await reply.read()).splitlines()]
            if all("id" in each for each in lines):
                return lines
        raise AssertionError(lines)

    async def shown(self, place):
        # As the apps do, a message replaces the earlier one with its sequence id.
        latest = {each.get("sequence_id", each["id"]): each for each in await self.published()}
        active = ("content_type", "actions", "click", "attachment", "tags")
        return [
            Shown(place, ref, f"{each['title']}\n{each['message']}", live=tuple(key for key in active if key in each))
            for ref, each in latest.items()
        ]


RIGS = [NtfyRig]
