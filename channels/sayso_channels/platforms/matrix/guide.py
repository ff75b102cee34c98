"""How to set up a Matrix channel."""

from sayso_channels.api.guide import Field, Guide, rooms_field

GUIDE = Guide(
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
        rooms_field("!abc123:example.org"),
    ),
    pairing="From your own account, start a direct chat with the bot, and wait for it to join.",
)
