"""ntfy. Its actions identify nobody, so it only notifies."""

import re

import msgspec

from sayso_channels import (
    Context,
    Id,
    Message,
    Notifier,
    NotifierSettings,
    Permanent,
    RetryAfter,
    Secret,
    Traits,
    check_url,
)
from sayso_channels.api.guide import Field, Guide
from sayso_channels.platforms.poster import Poster, Reply

GUIDE = Guide(
    title="ntfy",
    summary="push notifications",
    is_two_way=False,
    steps=(
        "Choose a topic. Anyone who knows its name may be able to read your Asks, so make it long and random.",
        "In the ntfy app, tap + and subscribe to that topic.",
    ),
    fields=(
        Field("url", "Server", example="https://ntfy.sh", default="https://ntfy.sh"),
        Field("topic", "Topic", example="sayso-k3v9x2m7q4w8", can_be_made_up=True),
        Field("token", "Access token", is_secret=True, is_required=False, example="tk_…"),
    ),
)

_LONGEST_TEXT = 4095
_LONGEST_JSON = 8000
_DAILY_LIMIT = 42908
_PRIORITIES = {"ask.pending": 4, "ask.reminder": 4, "call.denied": 3, "caller.limited": 3}
_LOW_PRIORITY = 2


class NtfySettings(NotifierSettings, frozen=True, kw_only=True):
    url: str
    topic: Id
    token: Secret | None = None

    def __post_init__(self) -> None:
        check_url("url", self.url)
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.topic):
            raise ValueError("topic may have up to 64 letters, digits, - and _")
        root = self.url.rstrip("/")
        if root.endswith(f"/{self.topic}") and root.count("/") > 2:
            raise ValueError("url must be the server's root, without the topic")


class Ntfy(Notifier):
    Settings = NtfySettings
    settings: NtfySettings
    traits = Traits(size=_LONGEST_TEXT, pace=5.0, burst=50, edits=True, summaries=True)

    def __init__(self, settings: NtfySettings, context: Context) -> None:
        super().__init__(settings, context)
        self._http = Poster("ntfy")

    async def open(self) -> None:
        reply = await self._request("GET", "v1/health")
        if not reply.json.get("healthy"):
            raise Permanent("What answers at url is not a healthy ntfy server. Check that it is the server's root.")

    async def close(self) -> None:
        await self._http.close()

    def measure(self, message: Message) -> int:
        # Escapes count against a second limit, on the whole request.
        request = len(msgspec.json.encode(self._body(message, "x" * 24)))
        return max(len(message.text.encode()), request - (_LONGEST_JSON - _LONGEST_TEXT))

    async def post(self, place: str, message: Message, key: str) -> str:
        await self.update(place, key, message)
        return key

    async def update(self, place: str, ref: str, message: Message) -> None:
        reply = await self._request("POST", "", self._body(message, ref))
        if "id" not in reply.json:
            raise Permanent("What answers at url did not take the message as ntfy would. Check the address.")

    def _body(self, message: Message, sequence: str) -> dict[str, object]:
        heading, *rest = message.blocks
        body: dict[str, object] = {
            "topic": str(self.settings.topic),
            # A later message with the same sequence id replaces the notification.
            "sequence_id": sequence,
            "title": heading.text,
            "message": "\n".join(block.text for block in rest),
            "priority": _PRIORITIES.get(message.event, _LOW_PRIORITY),
        }
        if message.page:
            body["click"] = message.page
        return body

    async def _request(self, method: str, path: str, body: object = None) -> Reply:
        headers = {}
        if self.settings.token:
            headers["Authorization"] = f"Bearer {self.settings.token.reveal()}"
        reply = await self._http.send(method, f"{self.settings.url.rstrip('/')}/{path}", body, headers)
        if reply.json.get("code") == _DAILY_LIMIT:
            raise RetryAfter(3600, "ntfy's daily limit of messages is used up.")
        if reply.status != 200:
            # ntfy gives no Retry-After. By default it lets one more request through every five seconds.
            raise reply.failure("ntfy", credential="token", wait=5, cause=str(reply.json.get("error", "")))
        return reply
