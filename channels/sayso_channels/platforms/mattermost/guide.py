"""How to set up a Mattermost channel."""

from sayso_channels.api.guide import Field, Guide, rooms_field

GUIDE = Guide(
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
        rooms_field("4xp9fdt77pncbef59f4k1qe83o"),
    ),
    pairing="In Mattermost, open a direct message to the bot.",
)
