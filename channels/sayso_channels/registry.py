"""Channel types by name. A platform's SDK is imported only when its type is asked for."""

from importlib.metadata import EntryPoint, entry_points

from sayso_approvals.errors import BadInput
from sayso_approvals.settings import nearest
from sayso_channels.adapter import Notifier

_GROUP = "sayso.channels"
_BUILT_IN = {
    "slack": "sayso_channels.slack.adapter:Slack",
    "terminal": "sayso_channels.terminal:Terminal",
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
