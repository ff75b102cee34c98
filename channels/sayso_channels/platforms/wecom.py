"""WeCom's group robot."""

from sayso_channels import (
    Context,
    Message,
    Notifier,
    NotifierSettings,
    Permanent,
    Retryable,
    RetryAfter,
    Secret,
    Traits,
    Unauthorized,
    check_url,
)
from sayso_channels.api.guide import Field, Guide
from sayso_channels.platforms.poster import Poster

GUIDE = Guide(
    title="WeCom",
    summary="messages in a group",
    is_two_way=False,
    steps=("In the group's settings, add a group robot (or Message push), and copy its webhook address.",),
    fields=(Field("url", "Webhook address", is_secret=True, example="https://qyapi.weixin.qq.com/cgi-bin/webhook/…"),),
)

_BUSY = -1
_RATE_LIMITED = 45009
_BAD_KEY = 93000


class WeComSettings(NotifierSettings, frozen=True, kw_only=True):
    url: Secret

    def __post_init__(self) -> None:
        check_url("url", self.url)
        if "key=" not in self.url.reveal():
            raise ValueError("url must be the robot's whole webhook address, with its ?key=")


class WeCom(Notifier):
    Settings = WeComSettings
    settings: WeComSettings
    # Never more than the robot's 20 messages in any minute.
    traits = Traits(size=2048, pace=4.0, burst=5, summaries=True)

    def __init__(self, settings: WeComSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._http = Poster("WeCom")

    async def close(self) -> None:
        await self._http.close()

    def measure(self, message: Message) -> int:
        return len(_content(message).encode())

    async def post(self, place: str, message: Message, key: str) -> str:
        body = {"msgtype": "text", "text": {"content": _content(message)}}
        reply = await self._http.send("POST", self.settings.url.reveal(), body)
        if reply.status != 200:
            raise reply.failure("WeCom", credential="url", wait=60)
        # Failures come inside an HTTP 200. The text that goes with them is left out, as it can quote the key.
        code = reply.json.get("errcode")
        if code == 0:
            return key
        if code == _RATE_LIMITED:
            raise RetryAfter(60)
        if code == _BAD_KEY:
            raise Unauthorized(f"WeCom does not know the robot's key (errcode {code}). Copy its url again.")
        if code == _BUSY or not isinstance(code, int):
            raise Retryable("WeCom is busy, or something else answered in its place.")
        raise Permanent(f"WeCom refused the message (errcode {code}).")


def _content(message: Message) -> str:
    # <@userid> mentions a person even in plain text.
    return message.text.replace("<@", "<\u200b@")
