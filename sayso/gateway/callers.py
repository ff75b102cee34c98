"""What callers may do: submit, wait for and cancel their own Asks."""

import logging
import math
from pathlib import Path

from aiohttp import web
from msgspec.structs import replace

from sayso.gateway.access import CALLERS, ON_SOCKET, Access
from sayso.gateway.wire import encode, idempotency_key, number, read_body, read_json, reply
from sayso.hooks import claude_code, reasons
from sayso_approvals.asks import LONGEST_TIMEOUT, Ask, State
from sayso_approvals.errors import NotFound, SaysoError, StoreDown, Unauthenticated
from sayso_approvals.ledger import Ledger
from sayso_approvals.lifecycle import Cancelled
from sayso_approvals.records import ask_view
from sayso_approvals.times import MINUTE, SECOND
from sayso_approvals.waiters import Waiters
from sayso_engine.calls import Call
from sayso_engine.gate import Caller, Gate, Question
from sayso_engine.verdicts import Level, failure

_log = logging.getLogger(__name__)
_HOOK_MARGIN = 2 * SECOND
"""An Ask closes this long before its hook must answer, so that the hook can say what happened."""


class CallerRoutes:
    def __init__(self, access: Access, gate: Gate, ledger: Ledger, waiters: Waiters) -> None:
        self._access = access
        self._gate = gate
        self._ledger = ledger
        self._waiters = waiters
        self._user_home = str(Path.home())

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/calls", self._call),
            web.post("/v1/asks", self._ask),
            web.get("/v1/asks/{id}", self._wait),
            web.delete("/v1/asks/{id}", self._cancel),
            web.post("/v1/hooks/{agent}", self._hook),
        ]

    async def _call(self, request: web.Request) -> web.Response:
        caller = await self._caller(request)
        call = self._located(request, await read_body(request, Call))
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
            ask = await self._outcome(request, ask, seconds, None if revision is None else int(revision))
        return reply(ask_view(ask))

    async def _cancel(self, request: web.Request) -> web.Response:
        ask = await self._own(request)
        return reply(ask_view((await self._ledger.apply(ask.id, Cancelled())).ask))

    async def _hook(self, request: web.Request) -> web.StreamResponse:
        """An agent runs the tool after an HTTP error, so every failure but a missing token is a 200 that denies."""
        if request.match_info["agent"] != claude_code.NAME:
            raise NotFound(f"This gateway has a hook for {claude_code.NAME} only.")
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        try:
            answer = await self._hold(request, response)
        except Exception as error:
            if isinstance(error, Unauthenticated) and "Authorization" not in request.headers:
                raise
            if not isinstance(error, SaysoError | ConnectionError):
                _log.exception("A hook's call failed")
            cause = str(error) if isinstance(error, SaysoError) else f"Sayso failed ({type(error).__name__})."
            answer = claude_code.deny(reasons.for_verdict(failure("error.gateway", cause)))
            answer = claude_code.no_opinion() if _observes(request) else answer
            if isinstance(error, StoreDown) and not response.prepared:
                response.headers["Sayso-Unsettled"] = "1"
        if not response.prepared:
            return web.Response(body=encode(answer), headers=response.headers)
        await response.write_eof(encode(answer))
        return response

    async def _hold(self, request: web.Request, response: web.StreamResponse) -> claude_code.Reply:
        caller = await self._caller(request)
        call = claude_code.read_call(await read_json(request))
        if call is None:
            return claude_code.no_opinion()
        limit = number("Sayso-Time-Limit", request.headers.get("Sayso-Time-Limit"))
        longest = LONGEST_TIMEOUT if limit is None else int(max(limit * SECOND - _HOOK_MARGIN, limit * SECOND / 2))
        call, key = self._located(request, replace(call, observe=_observes(request))), idempotency_key(request)
        verdict, ask = await self._gate.submit(call, caller, key=key, longest=longest)
        if ask is None:
            allowed = verdict.level is Level.ALLOW or call.observe
            return claude_code.no_opinion() if allowed else claude_code.deny(reasons.for_verdict(verdict))
        if ask.pending:
            # Sent ahead of the answer, so that a hook which loses us knows how long to keep trying.
            response.headers["Sayso-Holding"] = str((ask.deadline - ask.created) / SECOND)
            await response.prepare(request)
            ask = await self._outcome(request, ask, math.inf)
        return (claude_code.allow if ask.state is State.ALLOWED else claude_code.deny)(reasons.for_ask(ask))

    async def _outcome(self, request: web.Request, ask: Ask, seconds: float, revision: int | None = None) -> Ask:
        grace = 10 * SECOND if request.app[ON_SOCKET] else 2 * MINUTE
        return await self._waiters.wait(ask, seconds=seconds, grace=grace, revision=revision)

    async def _caller(self, request: web.Request) -> Caller:
        return (await self._access.admit(request, CALLERS)).caller

    async def _own(self, request: web.Request) -> Ask:
        caller = await self._caller(request)
        ask = await self._ledger.get(await self._ledger.id_for(request.match_info["id"]))
        if ask.caller_id != caller.id:
            raise NotFound("This caller has no such Ask. Use the token that opened it.")
        return ask

    def _located(self, request: web.Request, call: Call) -> Call:
        """A caller on the socket is this user, on this machine."""
        return replace(call, home=self._user_home) if request.app[ON_SOCKET] and not call.home else call


def _observes(request: web.Request) -> bool:
    return request.query.get("observe") == "1"
