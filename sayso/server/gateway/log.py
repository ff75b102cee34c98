"""The audit records that Redis holds."""

import re
from contextlib import aclosing

from aiohttp import web
from msgspec import Struct

from sayso.server.api.access import AUDITORS, Access
from sayso.server.http.wire import number, reply
from sayso_approvals.stores.approvals import Approvals
from sayso_approvals.stores.audit_stream import START, Entry
from sayso_base.errors import BadInput
from sayso_base.times import iso


class LogPage(Struct):
    """`next` is the `after` of the following page, and `held` says that Redis still has the record `after`.

    `archive` is the id of this log's archive, if it has one. If that holds records which Redis no longer does,
    `starts` is the id of the oldest one in Redis, and `starts_at` is its date.
    """

    records: list[Entry]
    next: str
    held: bool
    archive: str
    starts: str
    starts_at: str = ""


class LogRoutes:
    def __init__(self, access: Access, approvals: Approvals) -> None:
        self._access = access
        self._approvals = approvals

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/v1/admin/log", self._log)]

    async def _log(self, request: web.Request) -> web.Response:
        """One page. `next` is the `after` of the following one."""
        await self._access.admit(request, AUDITORS)
        audit, last = self._approvals.audit, number("last", request.query.get("last"))
        position = request.query.get("after") or (START if last is None else await audit.position(back=int(last)))
        if not re.fullmatch(r"[0-9]{1,18}-[0-9]{1,18}", position):
            raise BadInput("`after` must be the id of a record.")
        async with aclosing(audit.after(position, follow="wait" in request.query)) as pages:
            records = await anext(pages)
        # Asked afterwards: if the record is still there, nothing after it was trimmed before the page was read.
        held, extent = await audit.holds(position), await audit.extent()
        following = records[-1]["id"] if records else position
        starts_at = "" if extent.starts_at is None else iso(extent.starts_at)
        return reply(LogPage(records, following, held, extent.bookmark.archive, extent.starts, starts_at))
