"""How to get each type of channel going, as plain data for the wizard and the console."""

import base64
import json
import secrets
from dataclasses import dataclass
from importlib.resources import files
from urllib.parse import quote


@dataclass(frozen=True)
class Field:
    key: str
    label: str
    is_secret: bool = False
    is_required: bool = True
    example: str = ""
    default: str = ""
    prefix: str = ""
    """What every right value starts with."""
    can_be_made_up: bool = False
    """Any random value will do, and `make_up` gives one."""

    def make_up(self) -> str:
        if self.prefix:
            return self.prefix + base64.b64encode(secrets.token_bytes(32)).decode()
        return f"sayso-{secrets.token_hex(12)}"


@dataclass(frozen=True, kw_only=True)
class Guide:
    title: str
    summary: str
    steps: tuple[str, ...]
    link: str = ""
    """Where the first step starts."""
    fields: tuple[Field, ...] = ()
    is_two_way: bool = True
    pairing: str = ""
    """Where to send the pairing code."""


def _slack_link() -> str:
    manifest = json.loads(files("sayso_channels.platforms").joinpath("slack", "manifest.json").read_text("utf-8"))
    return "https://api.slack.com/apps?new_app=1&manifest_json=" + quote(json.dumps(manifest, separators=(",", ":")))


def _rooms(example: str) -> Field:
    return Field("rooms", "Ids of rooms that also show Asks", is_required=False, example=example)


GUIDES: dict[str, Guide] = {
    "telegram": Guide(
        title="Telegram",
        summary="the quickest: one token",
        link="https://t.me/BotFather",
        steps=(
            "Open a chat with @BotFather in Telegram, and send /newbot.",
            "Give the bot any name, and then a username that ends in bot.",
            "Copy the token from the reply.",
        ),
        fields=(Field("bot_token", "Bot token", is_secret=True, example="123456789:AA…"), _rooms("-1001234567890")),
        pairing="Open the bot's chat in Telegram, and tap Start.",
    ),
    "slack": Guide(
        title="Slack",
        summary="you must be allowed to install an app",
        link=_slack_link(),
        steps=(
            "Open the link, which has Sayso's app filled in. Pick your workspace, then Next, then Create.",
            "Under Basic Information > App-Level Tokens, choose Generate Token and Scopes. Give it any name and the "
            "scope connections:write. That is the app-level token.",
            "Under Install App, install it to your workspace. That page then shows the Bot User OAuth Token.",
        ),
        fields=(
            Field("app_token", "App-level token", is_secret=True, example="xapp-…", prefix="xapp-"),
            Field("bot_token", "Bot User OAuth Token", is_secret=True, example="xoxb-…", prefix="xoxb-"),
            _rooms("C0123456789"),
        ),
        pairing="In Slack, open Sayso under Apps, and go to its Messages tab.",
    ),
    "discord": Guide(
        title="Discord",
        summary="you need a server to add the bot to",
        link="https://discord.com/developers/applications",
        steps=(
            "Choose New Application. Leave Interactions Endpoint URL empty.",
            "Under Bot, choose Reset Token, and copy the token. If you will use rooms, also turn on Message Content "
            "Intent.",
            "Add the bot to a server that you are in. Once the token is checked, `sayso setup` and `sayso channels "
            "test` give the link for that.",
        ),
        fields=(Field("bot_token", "Bot token", is_secret=True), _rooms("1234567890123456789")),
        pairing="In Discord, click the bot in your server's member list.",
    ),
    "matrix": Guide(
        title="Matrix",
        summary="encrypted; the bot needs its own account",
        steps=(
            "Make an account that only the bot uses, since Sayso replaces its cross-signing identity. On your own "
            "Synapse: register_new_matrix_user -c homeserver.yaml",
        ),
        fields=(
            Field("url", "Homeserver's address", example="https://matrix.example.org"),
            Field("user", "Bot's whole id", example="@sayso:example.org"),
            Field("password", "Bot's password", is_secret=True),
            _rooms("!abc123:example.org"),
        ),
        pairing="From your own account, start a direct chat with the bot, and wait for it to join.",
    ),
    "mattermost": Guide(
        title="Mattermost",
        summary="an admin must allow bot accounts",
        steps=(
            "In System Console > Integrations > Bot Accounts, enable bot account creation.",
            "Under Integrations > Bot Accounts, choose Add Bot Account. Keep the role Member. Copy the token that it "
            "shows, not the token's id.",
            "Invite the bot to your team.",
        ),
        fields=(
            Field("url", "Site URL", example="https://chat.example.org"),
            Field("bot_token", "Bot's token", is_secret=True),
            _rooms("4xp9fdt77pncbef59f4k1qe83o"),
        ),
        pairing="In Mattermost, open a direct message to the bot.",
    ),
    "whatsapp": Guide(
        title="WhatsApp",
        summary="needs a public address and Meta's review",
        link="https://developers.facebook.com/apps",
        steps=(
            "Create an app with the WhatsApp use case, and add a number. API Setup shows its Phone number ID, and App "
            "settings > Basic shows the App secret.",
            "In your business's settings, add a system user, assign it the app and the WhatsApp account, and generate "
            "a token with whatsapp_business_messaging.",
            "In WhatsApp Manager, submit the two templates from docs/channels/whatsapp.md. Without them, Asks reach "
            "only people who wrote to the number in the last 24 hours.",
            "Put an HTTPS proxy in front of webhooks.listen, which is 127.0.0.1:7464 by default.",
            "Once the channel runs, go to WhatsApp > Configuration. Set the callback URL to "
            "https://YOUR-HOST/channels/ and the channel's name, enter the verify token, and subscribe to messages.",
        ),
        fields=(
            Field("phone_number_id", "Phone number ID", example="106540352242922"),
            Field("access_token", "System user's token", is_secret=True),
            Field("app_secret", "App secret", is_secret=True),
            Field("verify_token", "Verify token", is_secret=True, can_be_made_up=True),
        ),
        pairing="Set the callback URL at Meta now, if you have not. Then open a WhatsApp chat with the number.",
    ),
    "ntfy": Guide(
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
    ),
    "teams": Guide(
        title="Microsoft Teams",
        summary="cards in a Teams channel",
        is_two_way=False,
        steps=(
            "In the Teams channel, open its menu, then Workflows. Choose the template that posts to a channel when a "
            "webhook request is received. Its trigger must allow Anyone.",
            "Copy the flow's URL.",
        ),
        fields=(Field("url", "Flow's URL", is_secret=True),),
    ),
    "wecom": Guide(
        title="WeCom",
        summary="messages in a group",
        is_two_way=False,
        steps=("In the group's settings, add a group robot (or Message push), and copy its webhook address.",),
        fields=(
            Field("url", "Webhook address", is_secret=True, example="https://qyapi.weixin.qq.com/cgi-bin/webhook/…"),
        ),
    ),
    "webhook": Guide(
        title="Webhook",
        summary="signed JSON to your own endpoint",
        is_two_way=False,
        steps=("Have your endpoint take POSTs, and verify them with a Standard Webhooks library and the secret.",),
        fields=(
            Field("url", "Endpoint's URL", is_secret=True, example="https://example.org/hooks/sayso"),
            Field("secret", "Signing secret", is_secret=True, example="whsec_…", prefix="whsec_", can_be_made_up=True),
        ),
    ),
    "terminal": Guide(
        title="Terminal",
        summary="cards in Sayso's own output",
        is_two_way=False,
        steps=("There is nothing to prepare. Cards are printed where Sayso runs.",),
    ),
}
