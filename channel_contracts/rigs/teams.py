"""A simulated Workflows webhook for Teams."""

import re

from aiohttp import web

from channel_contracts.rig import Rig, Shown

SIGNATURE = "simulated-Teams_signature%3D"
# As Workflows writes it, with escapes that a careless client would rewrite.
TARGET = f"/workflows/1/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig={SIGNATURE}"


def _error(status, code, headers=None):
    return web.json_response({"error": {"code": code}}, status=status, headers=headers)


def _texts(card):
    for element in card["body"]:
        yield from element.get("inlines", [element])


def _live(card):
    live = ["mention"] if "msteams" in card else []
    for each in _texts(card):
        live += re.findall(r"\{\{(?:DATE|TIME)\(", each["text"])
        live += re.findall(r"\*\*|_\w+_|\]\(", each["text"]) if each["type"] != "TextRun" else []
        live += ["disguised link"] if each.get("selectAction", {}).get("url", each["text"]) != each["text"] else []
    return tuple(live)


class TeamsRig(Rig):
    name = "teams"
    credentials = (SIGNATURE.removesuffix("%3D"),)
    invisible_escapes = "\u200b"

    def __init__(self):
        super().__init__()
        self.cards = []

    def routes(self):
        return [web.post("/workflows/{rest:.*}", self._invoke)]

    def config(self):
        return {"type": "teams", "url": self.url + TARGET}

    def throttled(self, request, seconds):
        return _error(429, "WorkflowRequestsThrottled", {"Retry-After": str(seconds)})

    def refused(self, request):
        return _error(400, "WorkflowTriggerIsNotEnabled")

    def unauthorized(self, request):
        return _error(401, "AuthorizationFailed")

    async def _invoke(self, request):
        if request.raw_path != TARGET:
            return self.unauthorized(request)
        body = await request.json()
        [attachment] = body["attachments"]
        shape = body["type"], attachment["contentType"], attachment["content"]["version"]
        # The flow is only queued, so one that is bound to fail is accepted all the same.
        if request.content_length > 28_000 or shape != ("message", "application/vnd.microsoft.card.adaptive", "1.4"):
            self.rejected.append(f"{shape} of {request.content_length} bytes")
        else:
            self.cards.append(attachment["content"])
        return web.Response(status=202)

    async def shown(self, place):
        return [
            Shown(place, str(number), "\n".join(each["text"] for each in _texts(card)), live=_live(card))
            for number, card in enumerate(self.cards)
        ]


RIGS = [TeamsRig]
