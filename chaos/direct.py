"""Requests to one gateway, past the balancer, for what the client would not show: a verdict's Ask as it was opened."""

from contextlib import suppress
from typing import Any

import aiohttp

from chaos.fleet import Process

Json = dict[str, Any]
_PATIENCE = aiohttp.ClientTimeout(20)


class Direct:
    def __init__(self, gateway: Process, token: str) -> None:
        self.gateway = gateway
        self._headers = {"Authorization": f"Bearer {token}"}

    async def call(self, command: str, session: str = "") -> Json | None:
        """The Verdict."""
        call = {"tool": "Bash", "input": {"command": command}, "cwd": "/home/dev/project", "session": session}
        return await self._request("POST", "calls", call)

    async def ask(self, title: str, topic: str) -> Json | None:
        """The Ask."""
        return await self._request("POST", "asks", {"title": title, "topic": topic})

    async def cancel(self, ask: Json) -> None:
        await self._request("DELETE", f"asks/{ask['id']}")

    async def _request(self, method: str, path: str, body: Json | None = None) -> Json | None:
        """None for any failure, which a caller takes as a deny."""
        port = self.gateway.port("Gateway")
        if port is None:
            return None
        url = f"http://127.0.0.1:{port}/v1/{path}"
        with suppress(aiohttp.ClientError, TimeoutError):
            async with aiohttp.request(method, url, json=body, headers=self._headers, timeout=_PATIENCE) as reply:
                if reply.ok:
                    return dict(await reply.json())
        return None
