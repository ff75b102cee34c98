"""Channel types by name. A platform's SDK is imported only when its adapter is asked for."""

from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name

from sayso_base.errors import BadInput
from sayso_base.settings import nearest
from sayso_channels.api.adapter import Notifier
from sayso_channels.api.guide import Guide

_GROUP = "sayso.channels"
_PACKAGE = "sayso_channels.platforms"


@dataclass(frozen=True)
class _Platform:
    """Where a built-in platform's parts are, each as `module:name` within this package."""

    adapter: str
    guide: str
    """Its module must import no SDK, since every guide is read to list the platforms."""


# The wizard and the console offer the platforms in this order.
_BUILT_IN = {
    "telegram": _Platform("telegram.adapter:Telegram", "telegram.guide:GUIDE"),
    "slack": _Platform("slack.adapter:Slack", "slack.guide:GUIDE"),
    "discord": _Platform("discord.adapter:Discord", "discord.guide:GUIDE"),
    "matrix": _Platform("matrix.adapter:Matrix", "matrix.guide:GUIDE"),
    "mattermost": _Platform("mattermost.adapter:Mattermost", "mattermost.guide:GUIDE"),
    "whatsapp": _Platform("whatsapp.adapter:WhatsApp", "whatsapp.guide:GUIDE"),
    "ntfy": _Platform("ntfy:Ntfy", "ntfy:GUIDE"),
    "teams": _Platform("teams:Teams", "teams:GUIDE"),
    "wecom": _Platform("wecom:WeCom", "wecom:GUIDE"),
    "webhook": _Platform("webhook:Webhook", "webhook:GUIDE"),
    "terminal": _Platform("terminal:Terminal", "terminal:GUIDE"),
}


def built_in_guides() -> dict[str, Guide]:
    """The set-up guide of each built-in channel type."""
    return {kind: resolve_name(f"{_PACKAGE}.{platform.guide}") for kind, platform in _BUILT_IN.items()}


def adapter_for(kind: str) -> type[Notifier]:
    """The adapter class of a channel type, built in or from a plug-in. Raises BadInput if none can be loaded."""
    entry = _entry_point(kind)
    try:
        adapter = entry.load()
    except (ImportError, AttributeError) as error:
        raise BadInput(f"The channel type '{kind}' cannot be loaded ({error}). Reinstall its package.") from error
    if not (isinstance(adapter, type) and issubclass(adapter, Notifier)):
        raise BadInput(f"The channel type '{kind}' is {entry.value}, which must extend Notifier or TwoWay.")
    return adapter


def _entry_point(kind: str) -> EntryPoint:
    if kind in _BUILT_IN:
        return EntryPoint(kind, f"{_PACKAGE}.{_BUILT_IN[kind].adapter}", _GROUP)
    plug_ins = {entry.name: entry for entry in entry_points(group=_GROUP)}
    if kind not in plug_ins:
        raise BadInput(f"There is no channel type {kind!r:.60}. {nearest(kind, {*_BUILT_IN, *plug_ins})}")
    return plug_ins[kind]
