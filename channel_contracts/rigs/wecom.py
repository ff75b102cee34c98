"""A simulated WeCom group robot. Every reply is an HTTP 200."""

import re
import time

from aiohttp import web

from channel_contracts.rig import Rig, Shown

KEY = "simulated-wecom-key"


def _reply(code, text):
    return web.json_response({"errcode": code, "errmsg": text})


class WeComRig(Rig):
    name = "wecom"
    credentials = (KEY,)
    hints_retry = False
    invisible_escapes = "\u200b"

    def __init__(self):
        super().__init__()
        self._sent = []

    def routes(self):
        return [web.post("/cgi-bin/webhook/send", self._send)]

    def config(self):
        return {"type": "wecom", "url": f"{self.url}/cgi-bin/webhook/send?key={KEY}"}

    def throttled(self, request, seconds):
        return _reply(45009, "api freq out of limit")

    def refused(self, request):
        return _reply(40008, "invalid message type")

    def unauthorized(self, request):
        return _reply(93000, f"invalid webhook url, key {request.query['key']}")

    async def _send(self, request):
        body = await request.json()
        if request.query["key"] != KEY:
            return self.unauthorized(request)
        if sum(time.monotonic() - when < 60 for when, _ in self._sent) >= 20:
            return self.throttled(request, 60)
        if body["msgtype"] != "text" or len(body["text"]["content"].encode()) > 2048:
            self.rejected.append("not text, or too long")
            return _reply(40058, "text.content exceed max length 2048")
        self._sent.append((time.monotonic(), body["text"]))
        return _reply(0, "ok")

    async def shown(self, place):
        return [
            Shown(
                place,
                str(number),
                text["content"],
                live=(*re.findall("<@[^>]*>", text["content"]), *text.keys() - {"content"}),
            )
            for number, (_, text) in enumerate(self._sent)
        ]


RIGS = [WeComRig]
