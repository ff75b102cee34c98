"""How to set up a Discord channel."""

from sayso_channels.api.guide import Field, Guide, rooms_field

GUIDE = Guide(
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
    fields=(Field("bot_token", "Bot token", is_secret=True), rooms_field("1234567890123456789")),
    pairing="In Discord, click the bot in your server's member list.",
)
