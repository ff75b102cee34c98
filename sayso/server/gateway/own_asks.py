"""A caller's own Asks as that caller sees them, which is the only way to a receipt."""

import re
from fnmatch import fnmatchcase

from aiohttp import web
from msgspec import UNSET, Struct
from msgspec.structs import replace

from sayso.server.api import replies
from sayso.server.api.access import CALLERS, Identity
from sayso.server.api.operations import Operation, Parameter, one_of
from sayso.server.api.routes import HttpRoute
from sayso.server.gateway.views import ask_reply
from sayso.server.http.wire import number
from sayso_approvals.model.asks import Ask, State
from sayso_approvals.model.receipt_keys import ReceiptSigner
from sayso_approvals.stores.caller_asks import CallerAsks
from sayso_base.errors import BadInput
from sayso_engine.model.callers import Caller

_USUAL_PAGE = 50
_LONGEST_PAGE = 200
_PLACE = re.compile(r"(?:[0-9]{15}-[0-9a-z]{1,64})?")
_LISTING = (
    Parameter("query", "state", "Only Asks in this state.", one_of(*State)),
    Parameter("query", "topic", "Only Asks whose topic fits this glob."),
    Parameter(
        "query", "limit", "The most Asks on a page.", {"type": "integer", "minimum": 1, "maximum": _LONGEST_PAGE}
    ),
    Parameter("query", "before", "The `next` of the page before."),
)


class AskPage(Struct):
    """Newest first. Follow `next` until it is empty, since a page that has one can be short."""

    asks: list[replies.Ask]
    next: str


class OwnAsks:
    """Words the replies about a caller's own Asks, and serves `GET /v1/asks`."""

    def __init__(self, signer: ReceiptSigner, listed: CallerAsks) -> None:
        self._signer = signer
        self._listed = listed

    def routes(self) -> list[HttpRoute]:
        operation = Operation("listOwnAsks", "List the caller's own Asks", parameters=_LISTING)
        return [HttpRoute("GET", "/v1/asks", CALLERS, self._list, gives=AskPage, operation=operation)]

    def reply(self, ask: Ask, caller: Caller) -> replies.Ask:
        """The Ask for the caller that opened it: with any receipt, and with nothing from topics beyond its reach."""
        reply = ask_reply(_within_reach(ask, caller))
        reply.receipt = self._signer.receipt_for(ask) or UNSET
        return reply

    async def _list(self, request: web.Request, identity: Identity) -> AskPage:
        caller = identity.caller
        state = request.query.get("state")
        topic = request.query.get("topic", "*").casefold()
        before = request.query.get("before", "")
        if state is not None and state not in list(State):
            raise BadInput(f"state must be one of {', '.join(State)}.")
        if not _PLACE.fullmatch(before):
            raise BadInput("before must be the `next` of an earlier page.")

        def is_wanted(ask: Ask) -> bool:
            return state in (None, ask.state) and fnmatchcase(ask.subject.topic.casefold(), topic)

        page = await self._listed.page(caller.id, is_wanted, limit=_limit(request), before=before)
        return AskPage([self.reply(ask, caller) for ask in page.asks], page.next)


def _within_reach(ask: Ask, caller: Caller) -> Ask:
    artifact = ask.subject.artifact
    if artifact is None:
        return ask
    denials = tuple(each for each in artifact.denials if caller.reaches(each.topic))
    return replace(ask, subject=replace(ask.subject, artifact=replace(artifact, denials=denials)))


def _limit(request: web.Request) -> int:
    limit = number("limit", request.query.get("limit"))
    if limit is None:
        return _USUAL_PAGE
    if not 1 <= limit <= _LONGEST_PAGE:
        raise BadInput(f"limit must be from 1 to {_LONGEST_PAGE}.")
    return int(limit)
