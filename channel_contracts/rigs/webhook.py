"""A receiver that checks each request with the official Standard Webhooks verifier."""

import base64

from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

from channel_contracts.rig import Rig, Shown

SECRET = "whsec_" + base64.b64encode(b"simulated webhook signing secret").decode()


class WebhookRig(Rig):
    name = "webhook"
    credentials = (SECRET.removeprefix("whsec_"), "path-that-is-a-secret")
    idempotent = True

    def __init__(self):
        super().__init__()
        self.events = {}

    def routes(self):
        return [web.post("/path-that-is-a-secret", self._receive)]

    def config(self):
        return {"type": "webhook", "url": f"{self.url}/path-that-is-a-secret", "secret": SECRET}

    def throttled(self, request, seconds):
        return web.Response(status=429, headers={"Retry-After": str(seconds)})

    def refused(self, request):
        return web.Response(status=400)

    def unauthorized(self, request):
        return web.Response(status=401)

    async def _receive(self, request):
        try:
            event = Webhook(SECRET).verify(await request.read(), dict(request.headers))
        except WebhookVerificationError:
            return self.unauthorized(request)
        if request.content_length > 20_000 or set(event) != {"type", "timestamp", "data"} or not event["timestamp"]:
            self.rejected.append(f"{set(event)} of {request.content_length} bytes")
        self.events.setdefault(request.headers["webhook-id"], event)
        return web.Response(status=204)

    async def shown(self, place):
        return [Shown(place, ref, event["data"]["text"]) for ref, event in self.events.items()]


RIGS = [WebhookRig]
