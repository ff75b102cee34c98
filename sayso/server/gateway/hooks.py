"""The route for agents' hooks: the agent's own payload in, its own reply out."""

import asyncio
import dataclasses
import logging
import math
import time
from contextlib import suppress
from functools import partial
from typing import Any

from aiohttp import web
from msgspec.structs import replace

from sayso.agents.api.descriptor import Agent
from sayso.agents.api.wiring import Stage, Wiring
from sayso.agents.hooks import reasons
from sayso.agents.hooks.payloads import Payload, ToJudge, ToScreen
from sayso.agents.registry import AGENTS
from sayso.server.api.access import CALLERS, Admission
from sayso.server.api.operations import IDEMPOTENCY_KEY, NUMBER, Operation, Parameter, one_of
from sayso.server.api.routes import HttpRoute
from sayso.server.gateway.callers import grace_for, home_of
from sayso.server.gateway.denials import Attempt, Denials, cause_of
from sayso.server.gateway.kubeconfig_header import KUBECONFIG, kubeconfig_of
from sayso.server.http.wire import idempotency_key, number, read_bytes, send
from sayso_approvals.jobs.waiters import Waiters
from sayso_approvals.model.asks import LONGEST_TIMEOUT, Ask, State
from sayso_base.errors import BadInput, NotFound, SaysoError, StoreDown, Unauthenticated
from sayso_base.settings import nearest
from sayso_base.times import SECOND
from sayso_engine.intake.gate import Gate
from sayso_engine.intake.intake import Intake
from sayso_engine.intake.screen import Screen
from sayso_engine.model.budget import Budget
from sayso_engine.model.callers import Caller
from sayso_engine.model.verdicts import Level
from sayso_engine.pool.jobs import Job, Submitter
from sayso_engine.pool.parcels import Bytes

_log = logging.getLogger(__name__)
_MARGIN = 2 * SECOND
"""An Ask closes this long before its hook must answer, so that the hook can say what happened."""
_SLOW = 5.0
"""Seconds after which a hook is told that its request is being worked on. It waits ten for a first word."""
# X-Accel-Buffering asks a proxy in front of the gateway to pass the headers on at once.
_HEADERS = {"Content-Type": "application/json", "Sayso-Hook": "1", "X-Accel-Buffering": "no"}
_NO_BODY = Bytes([])

_AgentJson = dict[str, Any]
"""Each agent has shapes of its own for payloads and replies."""
_AGENT = Parameter("path", "agent", "Whose payloads and replies these are.", one_of(*AGENTS))
_HOLD = Operation(
    "holdHook",
    "Judge a call or screen a result or a prompt, and give the agent its own reply once any Ask has closed. "
    "A failure is a 200 that denies, unless the token is missing",
    parameters=[
        _AGENT,
        IDEMPOTENCY_KEY,
        Parameter(
            "header", "Sayso-Time-Limit", "Seconds within which the hook must answer. The Ask is cut to fit.", NUMBER
        ),
        KUBECONFIG,
        Parameter("query", "observe", "Record the verdict, but block nothing.", one_of("1")),
        Parameter(
            "query",
            "on",
            "The payload is a tool's result or a prompt, to be screened. "
            "One that cannot be read is then withheld as such.",
            one_of("result", "prompt"),
        ),
        Parameter(
            "query",
            "sandbox",
            "Rewrite an allowed shell command to run in the sandbox, in this mode.",
            one_of("auto", "required"),
        ),
        Parameter("query", "network", "With `sandbox`: 1 leaves the network on.", one_of("0", "1")),
        Parameter("query", "launcher", "With `sandbox`: the path of the sandbox's launcher on the agent's machine."),
    ],
)
_CANCEL = Operation(
    "cancelHook",
    "Cancel the Ask of the call held under this key",
    parameters=[_AGENT, dataclasses.replace(IDEMPOTENCY_KEY, required=True)],
)


class _Exchange:
    """One hook's request, and its response, whose headers may go ahead of the reply."""

    def __init__(self, request: web.Request) -> None:
        self.request = request
        self.response = web.StreamResponse(headers=_HEADERS)
        self.submitter = Submitter("")
        self._began = time.monotonic()
        self._timer: asyncio.TimerHandle | asyncio.Task[None] | None = None
        wiring = Wiring.from_query(request.query)
        home = self._header("Sayso-Home") or home_of(request)
        host = self._header("Sayso-Host")
        self.payload = Payload(_NO_BODY, _agent(request), wiring, host, home, kubeconfig_of(request))

    async def read_body(self) -> None:
        if self.payload.body is _NO_BODY:
            self.payload = replace(self.payload, body=await read_bytes(self.request))

    @property
    def longest(self) -> int:
        """How long people can be given, from now."""
        limit = number("Sayso-Time-Limit", self.request.headers.get("Sayso-Time-Limit"))
        if limit is None:
            return LONGEST_TIMEOUT
        left = max(0.0, limit - int(time.monotonic() - self._began)) * SECOND
        return int(max(left - _MARGIN, left / 2))

    async def hold(self, duration: int) -> None:
        """Sends the headers early, so that the hook waits, and knows how long to retry if the connection breaks."""
        if not self.response.prepared:
            self.response.headers["Sayso-Holding"] = str(duration / SECOND)
            await self.response.prepare(self.request)

    def hold_if_slow(self) -> None:
        """Sends the headers early if the reply takes `_SLOW` seconds. `stop_timing` calls that off."""
        self._timer = asyncio.get_running_loop().call_later(_SLOW, self._hold_now)

    def stop_timing(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _hold_now(self) -> None:
        self._timer = asyncio.create_task(self._hold_for_all_the_time_left())

    async def _hold_for_all_the_time_left(self) -> None:
        # The handler meets the same faults, and answers for them.
        with suppress(BadInput, ConnectionError):
            await self.hold(self.longest)

    def _header(self, name: str) -> str:
        return self.request.headers.get(name, "").encode(errors="replace").decode()[:200]


class HookRoutes:
    """`/v1/hooks`."""

    def __init__(self, denials: Denials, intake: Intake, gate: Gate, screen: Screen, waiters: Waiters) -> None:
        self._denials = denials
        self._intake = intake
        self._gate = gate
        self._screen = screen
        self._waiters = waiters

    def routes(self) -> list[HttpRoute]:
        path = "/v1/hooks/{agent}"
        return [
            HttpRoute(
                "POST",
                path,
                CALLERS,
                self._hook,
                takes=_AgentJson,
                gives=_AgentJson,
                handler_admits=True,
                operation=_HOLD,
            ),
            HttpRoute(
                "DELETE", path, CALLERS, self._withdraw, gives=_AgentJson, handler_admits=True, operation=_CANCEL
            ),
        ]

    async def _hook(self, request: web.Request, admission: Admission) -> web.StreamResponse:
        """An agent runs the tool after an HTTP error, so every failure but a missing token is a 200 that denies."""
        exchange = _Exchange(request)
        wiring = exchange.payload.wiring
        about = {"agent": exchange.payload.installed_for.name, "observed": wiring.observe}
        if wiring.stage is Stage.CALL:
            attempt = Attempt("call", about)
        else:
            attempt = Attempt("content", about)
        try:
            async with self._denials.recorded(request, attempt):
                attempt.caller = (await admission.admit(request)).caller
                exchange.hold_if_slow()
                answer = await self._answer(exchange, attempt.caller, attempt)
        except Exception as error:
            if _lacks_token(request, error):
                raise
            if not isinstance(error, SaysoError | ConnectionError):
                _log.exception("A hook's call failed")
            if isinstance(error, StoreDown) and not exchange.response.prepared:
                exchange.response.headers["Sayso-Unsettled"] = "1"
            answer = await self._failure(exchange, error)
        finally:
            exchange.stop_timing()
        return await send(request, answer, exchange.response)

    async def _answer(self, exchange: _Exchange, caller: Caller, attempt: Attempt) -> Bytes:
        exchange.submitter = Submitter(caller.id)
        await exchange.read_body()
        read = partial(exchange.payload.read, self._intake.reception(caller))
        task = await self._intake.runner.run(read, exchange.submitter)
        if isinstance(task, Bytes):
            return task
        if isinstance(task, ToJudge):
            attempt.learn(task.call)
            exchange.submitter = Submitter(caller.id, task.call.head.session)
            job = await self._judge(task, exchange, caller)
        else:
            attempt.learn(task.content)
            exchange.submitter = Submitter(caller.id, task.content.head.session)
            job = await self._examine(task, exchange, caller)
        return await self._intake.runner.run(job, exchange.submitter)

    async def _judge(self, task: ToJudge, exchange: _Exchange, caller: Caller) -> Job[Bytes]:
        """Gives the job that writes the reply."""
        payload = exchange.payload
        key = idempotency_key(exchange.request)
        verdict, ask = await self._gate.submit(task.call, caller, key=key, longest=exchange.longest, door=task.door)
        if payload.wiring.observe:
            return payload.abstain
        if ask:
            ask = await self._closed(ask, exchange)
            if ask.state is not State.ALLOWED:
                return partial(payload.refuse, reasons.for_ask(ask))
            return partial(payload.let_run, verdict, reasons.for_ask(ask))
        if verdict.level is not Level.ALLOW:
            return partial(payload.refuse, reasons.for_verdict(verdict))
        if verdict.by_person:
            return partial(payload.let_run, verdict, verdict.explanation.summary)
        return partial(payload.let_run, verdict, "")

    async def _examine(self, task: ToScreen, exchange: _Exchange, caller: Caller) -> Job[Bytes]:
        """Gives the job that writes the reply."""
        payload = exchange.payload
        key = idempotency_key(exchange.request)
        screened, ask = await self._screen.screen(task.content, caller, key=key, longest=exchange.longest)
        if payload.wiring.observe:
            return payload.abstain
        if ask:
            ask = await self._closed(ask, exchange)
            if ask.state is not State.ALLOWED:
                return partial(payload.refuse, reasons.for_ask(ask, task.stage))
        elif screened.verdict.level is not Level.ALLOW:
            return partial(payload.refuse, reasons.for_verdict(screened.verdict, task.stage))
        return partial(payload.let_through, screened)

    async def _failure(self, exchange: _Exchange, error: Exception) -> Bytes:
        """The reply that denies, in the payload's own shape if that can be had. A stranger's payload is not read."""
        cause = cause_of(error)
        try:
            if not isinstance(error, Unauthenticated):
                await exchange.read_body()
            return await self._intake.runner.run(partial(exchange.payload.fail, cause), exchange.submitter)
        except Exception:
            return replace(exchange.payload, body=_NO_BODY).fail(cause, Budget())

    async def _closed(self, ask: Ask, exchange: _Exchange) -> Ask:
        if not ask.pending:
            return ask
        await exchange.hold(ask.deadline - ask.created)
        return await self._waiters.wait(ask, seconds=math.inf, grace=grace_for(exchange.request))

    async def _withdraw(self, request: web.Request, admission: Admission) -> _AgentJson:
        """A hook knows no Ask's id, only the key that it sent. An unknown agent is a 404 even without a token."""
        _agent(request)
        identity = await admission.admit(request)
        await self._gate.withdraw(identity.caller, idempotency_key(request))
        return {}


def _agent(request: web.Request) -> Agent:
    name = request.match_info["agent"]
    if name not in AGENTS:
        raise NotFound(f"There is no hook for {name!r:.60}. {nearest(name, AGENTS)}")
    return AGENTS[name]


def _lacks_token(request: web.Request, error: Exception) -> bool:
    return isinstance(error, Unauthenticated) and "Authorization" not in request.headers
