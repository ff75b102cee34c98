"""How to set up a Slack channel."""

import json
from importlib.resources import files
from urllib.parse import quote

from sayso_channels.api.guide import Field, Guide, rooms_field


def _new_app_link() -> str:
    """The address of Slack's form for a new app, with Sayso's manifest filled in."""
    manifest = json.loads(files("sayso_channels.platforms.slack").joinpath("manifest.json").read_text("utf-8"))
    compact = json.dumps(manifest, separators=(",", ":"))
    return "https://api.slack.com/apps?new_app=1&manifest_json=" + quote(compact)


GUIDE = Guide(
    title="Slack",
    summary="you must be allowed to install an app",
    link=_new_app_link(),
    steps=(
        "Open the link, which has Sayso's app filled in. Pick your workspace, then Next, then Create.",
        "Under Basic Information > App-Level Tokens, choose Generate Token and Scopes. Give it any name and the "
        "scope connections:write. That is the app-level token.",
        "Under Install App, install it to your workspace. That page then shows the Bot User OAuth Token.",
    ),
    fields=(
        Field("app_token", "App-level token", is_secret=True, example="xapp-…", prefix="xapp-"),
        Field("bot_token", "Bot User OAuth Token", is_secret=True, example="xoxb-…", prefix="xoxb-"),
        rooms_field("C0123456789"),
    ),
    pairing="In Slack, open Sayso under Apps, and go to its Messages tab.",
)
