"""What callers may do: submit, wait for and cancel their own Asks."""

from pathlib import Path

from aiohttp import web
from msgspec.structs import replace

from sayso.gateway.access import CALLERS, ON_SOCKET, Access
from sayso.gateway.wire import idempotency_key, number, read_body, reply
from sayso_approvals.asks import Ask
from sayso_approvals.errors import NotFound
from sayso_approvals.ledger import Ledger
from sayso_approvals.lifecycle import Cancelled
from sayso_approvals.records import ask_view
from sayso_approvals.times import MINUTE, SECOND
from sayso_approvals.waiters import Waiters
from sayso_engine.callers import Caller
from sayso_engine.calls import Call
from sayso_engine.gate import Gate
from sayso_engine.questions import Question


class CallerRoutes:
    def __init__(self, access: Access, gate: Gate, ledger: Ledger, waiters: Waiters) -> None:
        self._access = access
        self._gate = gate
        self._ledger = ledger
        self._waiters = waiters

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/calls", self._call),
            web.post("/v1/asks", self._ask),
            web.get("/v1/asks/{id}", self._wait),
            web.delete("/v1/asks/{id}", self._cancel),
        ]

    async def _call(self, request: web.Request) -> web.Response:
        caller = await self._caller(request)
        call = located(request, await read_body(request, Call))
        verdict, ask = await self._gate.submit(call, caller, key=idempotency_key(request))
        return reply(
            verdict.view() | ({"observed": True} if call.observe else {}) | ({"ask": ask_view(ask)} if ask else {})
        )

    async def _ask(self, request: web.Request) -> web.Response:
        caller = await self._caller(request)
        ask = await self._gate.ask(await read_body(request, Question), caller, key=idempotency_key(request))
        return reply(ask_view(ask), 201)

    async def _wait(self, request: web.Request) -> web.Response:
        ask = await self._own(request)
        seconds, revision = number("wait", request.query.get("wait")), number("revision", request.query.get("revision"))
        if seconds and ask.pending:
            ask = await self._waiters.wait(
                ask, seconds=seconds, grace=grace_for(request), revision=None if revision is None else int(revision)
            )
        return reply(ask_view(ask))

    async def _cancel(self, request: web.Request) -> web.Response:
        ask = await self._own(request)
        return reply(ask_view((await self._ledger.apply(ask.id, Cancelled())).ask))

    async def _caller(self, request: web.Request) -> Caller:
        return (await self._access.admit(request, CALLERS)).caller

    async def _own(self, request: web.Request) -> Ask:
        caller = await self._caller(request)
        ask = await self._ledger.get(await self._ledger.id_for(request.match_info["id"]))
        if ask.caller_id != caller.id:
            raise NotFound("This caller has no such Ask. Use the token that opened it.")
        return ask


def grace_for(request: web.Request) -> int:
    """How long a caller that drops a wait has to come back."""
    return 10 * SECOND if request.app[ON_SOCKET] else 2 * MINUTE


def located(request: web.Request, call: Call) -> Call:
    """A caller on the socket is this user, on this machine."""
    return replace(call, home=str(Path.home())) if request.app[ON_SOCKET] and not call.home else call
