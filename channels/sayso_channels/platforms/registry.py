"""Channel types by name. A platform's SDK is imported only when its type is asked for."""

from importlib.metadata import EntryPoint, entry_points

from sayso_base.errors import BadInput
from sayso_base.settings import nearest
from sayso_channels.api.adapter import Notifier

_GROUP = "sayso.channels"
_BUILT_IN = {
    "discord": "sayso_channels.platforms.discord.adapter:Discord",
    "matrix": "sayso_channels.platforms.matrix.adapter:Matrix",
    "mattermost": "sayso_channels.platforms.mattermost.adapter:Mattermost",
    "ntfy": "sayso_channels.platforms.ntfy:Ntfy",
    "slack": "sayso_channels.platforms.slack.adapter:Slack",
    "teams": "sayso_channels.platforms.teams:Teams",
    "telegram": "sayso_channels.platforms.telegram.adapter:Telegram",
    "terminal": "sayso_channels.platforms.terminal:Terminal",
    "webhook": "sayso_channels.platforms.webhook:Webhook",
    "wecom": "sayso_channels.platforms.wecom:WeCom",
    "whatsapp": "sayso_channels.platforms.whatsapp.adapter:WhatsApp",
}


def adapter_for(kind: str) -> type[Notifier]:
    if kind in _BUILT_IN:
        entry = EntryPoint(kind, _BUILT_IN[kind], _GROUP)
    else:
        outside = {entry.name: entry for entry in entry_points(group=_GROUP)}
        if kind not in outside:
            raise BadInput(f"There is no channel type {kind!r:.60}. {nearest(kind, {*_BUILT_IN, *outside})}")
        entry = outside[kind]
    try:
        adapter = entry.load()
    except (ImportError, AttributeError) as error:
        raise BadInput(f"The channel type '{kind}' cannot be loaded ({error}). Reinstall its package.") from error
    if not (isinstance(adapter, type) and issubclass(adapter, Notifier)):
        raise BadInput(f"The channel type '{kind}' is {entry.value}, which must extend Notifier or TwoWay.")
    return adapter
