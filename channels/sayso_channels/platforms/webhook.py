"""Any HTTP endpoint, with requests signed as Standard Webhooks 1.0.0 describes."""

import base64
import hmac
import time
from contextlib import suppress

import msgspec

from sayso_channels import Context, Message, Notifier, NotifierSettings, Secret, Traits, Unauthorized, check_url
from sayso_channels.api.guide import Field, Guide
from sayso_channels.platforms.poster import Poster

GUIDE = Guide(
    title="Webhook",
    summary="signed JSON to your own endpoint",
    is_two_way=False,
    steps=("Have your endpoint take POSTs, and verify them with a Standard Webhooks library and the secret.",),
    fields=(
        Field("url", "Endpoint's URL", is_secret=True, example="https://example.org/hooks/sayso"),
        Field("secret", "Signing secret", is_secret=True, example="whsec_…", prefix="whsec_", can_be_made_up=True),
    ),
)

_LONGEST_BODY = 20_000
_BULKY = (
    "detail",
    "flagged",
    "excerpts",
    "descriptions",
    "fields",
    "link",
    "cwd",
    "votes",
    "deliveries",
    "options",
    "answer",
    "denied_before",
    "note",
    "proven",
    "text",
)
"""The fields that are emptied, in this order, until a body is short enough.

An app knows its Ask by `metadata` and `subject`, so those always stay.
"""
_GONE = "The webhook answered 410 Gone, so it gets nothing more. Correct its url, and restart."


class WebhookSettings(NotifierSettings, frozen=True, kw_only=True):
    url: Secret
    secret: Secret

    def __post_init__(self) -> None:
        check_url("url", self.url)
        _signing_keys(self.secret)


class Webhook(Notifier):
    Settings = WebhookSettings
    settings: WebhookSettings
    traits = Traits(size=6000, parts=1)

    def __init__(self, settings: WebhookSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._http = Poster("The webhook")
        self._gone = False

    async def close(self) -> None:
        await self._http.close()

    def measure(self, message: Message) -> int:
        return len(msgspec.json.encode(message.text))

    async def post(self, place: str, message: Message, key: str) -> str:
        if self._gone:
            raise Unauthorized(_GONE)
        body = _body(message)
        headers = _signed_headers(f"msg_{key}", body, self.settings.secret)
        reply = await self._http.send("POST", self.settings.url.reveal(), body, headers)
        if 200 <= reply.status < 300:
            return key
        if reply.status == 410:
            self._gone = True
            raise Unauthorized(_GONE)
        raise reply.failure("The webhook", credential="secret")


def _signed_headers(message_id: str, body: bytes, secret: Secret) -> dict[str, str]:
    now = str(int(time.time()))
    signed = f"{message_id}.{now}.".encode() + body
    digests = (hmac.digest(key, signed, "sha256") for key in _signing_keys(secret))
    signatures = " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests)
    return {"webhook-id": message_id, "webhook-timestamp": now, "webhook-signature": signatures}


def _signing_keys(secret: Secret) -> list[bytes]:
    """Several secrets, with spaces between them, each sign a request: that is how one is rotated."""
    with suppress(ValueError):
        keys = [base64.b64decode(each.removeprefix("whsec_"), validate=True) for each in secret.reveal().split()]
        if all(24 <= len(key) <= 64 for key in keys):
            return keys
    raise ValueError("secret must be whsec_ and 24 to 64 bytes in base64. Try: echo whsec_$(openssl rand -base64 32)")


def _body(message: Message) -> bytes:
    data = {"cut": False, **message.data, "text": message.text}
    if "options" in message.data:
        # The API's `text` of a question would be lost under the card's.
        data["takes_text"] = message.data["text"]
    if message.page:
        data["page"] = message.page
    happened = data.get("closed") or data.get("created") or data.get("at")
    event = {"type": _event_type(message), "timestamp": happened, "data": data}
    body = msgspec.json.encode(event)
    for key in _BULKY:
        if len(body) > _LONGEST_BODY and key in data:
            data.update({key: None, "cut": True})
            body = msgspec.json.encode(event)
    return body


def _event_type(message: Message) -> str:
    """A receiver that acts on `ask.allowed` must not act on the answer to a question, which may well be "No"."""
    if message.event == "ask.allowed" and message.data.get("answer"):
        return "ask.answered"
    return message.event
