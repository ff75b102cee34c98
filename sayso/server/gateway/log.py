"""The audit records that Redis holds."""

import re
from contextlib import aclosing

from aiohttp import web

from sayso.server.api import replies
from sayso.server.api.access import AUDITORS, Identity
from sayso.server.api.operations import NUMBER, Operation, Parameter
from sayso.server.api.routes import HttpRoute
from sayso.server.http.wire import number
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.audit_stream import START
from sayso_base.errors import BadInput
from sayso_base.times import iso

_PAGING = (
    Parameter("query", "after", "Start after the record with this id."),
    Parameter("query", "last", "Without `after`, start this many records from the end.", NUMBER),
    Parameter("query", "wait", "If present, wait a while for a record."),
)


class LogRoutes:
    """`/v1/admin/log`."""

    def __init__(self, approvals: Approvals) -> None:
        self._audit = approvals.audit

    def routes(self) -> list[HttpRoute]:
        operation = Operation("readLog", "A page of the audit log", parameters=_PAGING)
        return [HttpRoute("GET", "/v1/admin/log", AUDITORS, self._page, gives=replies.LogPage, operation=operation)]

    async def _page(self, request: web.Request, identity: Identity) -> replies.LogPage:
        position = await self._position(request)
        if not re.fullmatch(r"[0-9]{1,18}-[0-9]{1,18}", position):
            raise BadInput("`after` must be the id of a record.")
        async with aclosing(self._audit.after(position, follow="wait" in request.query)) as pages:
            records = await anext(pages)
        # Asked afterwards: if the record is still there, nothing after it was trimmed before the page was read.
        held = await self._audit.holds(position)
        extent = await self._audit.extent()
        page = replies.LogPage(records, next=position, held=held, archive=extent.bookmark.archive, starts=extent.starts)
        if records:
            page.next = records[-1]["id"]
        if extent.starts_at is not None:
            page.starts_at = iso(extent.starts_at)
        return page

    async def _position(self, request: web.Request) -> str:
        """The id of the record after which the page starts."""
        last = number("last", request.query.get("last"))
        if after := request.query.get("after"):
            return after
        if last is None:
            return START
        return await self._audit.position(back=int(last))
