"""The caller's `KUBECONFIG`. It travels in a header, since a gateway of format 1 refuses a field that is new."""

from urllib.parse import unquote_to_bytes

from aiohttp import web
from msgspec import UNSET, UnsetType

from sayso.server.api.operations import Parameter
from sayso_engine.model.acts import UNKNOWN

KUBECONFIG = Parameter(
    "header",
    "Sayso-Kubeconfig",
    "The caller's `KUBECONFIG`, percent-encoded, or `%00` if that is too long to send. It can only tighten a verdict.",
)
_LONGEST = 4096


def kubeconfig_of(request: web.Request) -> str | UnsetType:
    """The header's value. One that is too long, or is not UTF-8, counts as naming files that cannot be known."""
    sent = request.headers.get(KUBECONFIG.name)
    if not sent:
        return UNSET
    try:
        value = unquote_to_bytes(sent).decode()
    except UnicodeError:
        return UNKNOWN
    if len(value) > _LONGEST:
        return UNKNOWN
    return value
