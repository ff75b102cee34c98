"""Microsoft Teams, through a Workflows webhook."""

from typing import Any
from urllib.parse import urlsplit

import msgspec

from sayso_channels import Block, Context, Message, Notifier, NotifierSettings, Secret, Style, Traits, check_url
from sayso_channels.api.guide import Field, Guide
from sayso_channels.platforms.poster import Poster

GUIDE = Guide(
    title="Microsoft Teams",
    summary="cards in a Teams channel",
    is_two_way=False,
    steps=(
        "In the Teams channel, open its menu, then Workflows. Choose the template that posts to a channel when a "
        "webhook request is received. Its trigger must allow Anyone.",
        "Copy the flow's URL.",
    ),
    fields=(Field("url", "Flow's URL", is_secret=True),),
)

_RETIRED_HOSTS = (".webhook.office.com", "outlook.office.com")
_LOOKS: dict[Style, dict[str, object]] = {
    Style.HEADING: {"weight": "bolder", "size": "medium"},
    Style.CODE: {"fontType": "monospace"},
    Style.NOTE: {"isSubtle": True},
}


class TeamsSettings(NotifierSettings, frozen=True, kw_only=True):
    url: Secret

    def __post_init__(self) -> None:
        check_url("url", self.url)
        if (urlsplit(self.url.reveal()).hostname or "").endswith(_RETIRED_HOSTS):
            raise ValueError(
                "url is an Office 365 connector's, and Microsoft is retiring those. "
                "In the Teams channel choose Workflows, create a webhook flow, and use its URL"
            )


class Teams(Notifier):
    Settings = TeamsSettings
    settings: TeamsSettings
    # Teams takes about 28 KB, and a flow perhaps 25 posts in five minutes.
    traits = Traits(size=24_000, pace=20.0, burst=10, summaries=True)

    def __init__(self, settings: TeamsSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._http = Poster("Teams")

    async def close(self) -> None:
        await self._http.close()

    def measure(self, message: Message) -> int:
        return len(_body(message))

    async def post(self, place: str, message: Message, key: str) -> str:
        reply = await self._http.send("POST", self.settings.url.reveal(), _body(message))
        if reply.status not in (200, 202):
            raise reply.failure("Teams", credential="url, and that the flow's trigger allows Anyone", wait=60)
        return key


def _body(message: Message) -> bytes:
    card = {"type": "AdaptiveCard", "version": "1.4", "body": [_element(block) for block in message.blocks]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return msgspec.json.encode({"type": "message", "attachments": [attachment]})


def _element(block: Block) -> dict[str, Any]:
    # A TextRun takes no Markdown, but may still expand {{DATE(…)}} and {{TIME(…)}}.
    text = block.text.replace("{{DATE(", "{\u200b{DATE(").replace("{{TIME(", "{\u200b{TIME(")
    run: dict[str, object] = {"type": "TextRun", "text": text, **_LOOKS.get(block.style, {})}
    if block.style is Style.LINK:
        run["selectAction"] = {"type": "Action.OpenUrl", "url": block.text}
    return {"type": "RichTextBlock", "inlines": [run]}
