"""What callers may do: submit, wait for and cancel their own Asks."""

import os
from functools import partial
from typing import Any

from aiohttp import web

from sayso.server.api.access import CALLERS, ON_SOCKET, Access
from sayso.server.gateway.bodies import read_call, read_question
from sayso.server.gateway.denials import Attempt, Denials
from sayso.server.http.wire import idempotency_key, number, read_bytes, reply
from sayso_approvals.jobs.waiters import Waiters
from sayso_approvals.model.asks import Ask
from sayso_approvals.model.lifecycle import Cancelled
from sayso_approvals.model.records import ask_view
from sayso_base.errors import NotFound
from sayso_base.times import MINUTE, SECOND
from sayso_engine.intake.gate import Gate
from sayso_engine.intake.intake import Intake
from sayso_engine.model.callers import Caller
from sayso_engine.model.verdicts import Verdict
from sayso_engine.pool.jobs import Submitter


class CallerRoutes:
    def __init__(self, access: Access, denials: Denials, intake: Intake, gate: Gate, waiters: Waiters) -> None:
        self._access = access
        self._denials = denials
        self._intake = intake
        self._gate = gate
        self._ledger = intake.approvals.ledger
        self._waiters = waiters

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/calls", self._call),
            web.post("/v1/asks", self._ask),
            web.get("/v1/asks/{id}", self._wait),
            web.delete("/v1/asks/{id}", self._cancel),
        ]

    async def _call(self, request: web.Request) -> web.Response:
        async with self._denials.recorded(request, Attempt("call")) as attempt:
            caller = attempt.caller = await self._caller(request)
            read = partial(read_call, await read_bytes(request), self._intake.reception(caller), home_of(request))
            call = await self._intake.runner.run(read, Submitter(caller.id))
            attempt.learn(call)
            verdict, ask = await self._gate.submit(call, caller, key=idempotency_key(request))
        return reply(verdict_view(verdict, ask, observed=call.head.observe))

    async def _ask(self, request: web.Request) -> web.Response:
        caller = await self._caller(request)
        read = partial(read_question, await read_bytes(request), self._intake.reception(caller))
        question = await self._intake.runner.run(read, Submitter(caller.id))
        ask = await self._gate.ask(question, caller, key=idempotency_key(request))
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


def home_of(request: web.Request) -> str:
    """The caller's home folder, if that is known. A caller on the socket is this user, on this machine."""
    return os.path.expanduser("~") if request.app[ON_SOCKET] else ""  # noqa: PTH111 (pathlib is slow for each call)


def verdict_view(verdict: Verdict, ask: Ask | None, *, observed: bool) -> dict[str, Any]:
    """A verdict as the API gives it."""
    view = verdict.view()
    if observed:
        view["observed"] = True
    if ask:
        view["ask"] = ask_view(ask)
    return view
