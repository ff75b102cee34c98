"""How to set up a Telegram channel."""

from sayso_channels.api.guide import Field, Guide, rooms_field

GUIDE = Guide(
    title="Telegram",
    summary="the quickest: one token",
    link="https://t.me/BotFather",
    steps=(
        "Open a chat with @BotFather in Telegram, and send /newbot.",
        "Give the bot any name, and then a username that ends in bot.",
        "Copy the token from the reply.",
    ),
    fields=(Field("bot_token", "Bot token", is_secret=True, example="123456789:AA…"), rooms_field("-1001234567890")),
    pairing="Open the bot's chat in Telegram, and tap Start.",
)
