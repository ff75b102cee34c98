"""The route for agents' hooks: the agent's own payload in, its own reply out."""

import logging
import math

from aiohttp import web
from msgspec.structs import replace

from sayso.gateway.access import CALLERS, Access
from sayso.gateway.callers import grace_for, located
from sayso.gateway.wire import encode, idempotency_key, number, read_json, reply
from sayso.hooks import reasons
from sayso.hooks.agent import Agent, Json
from sayso.hooks.agents import AGENTS, sender_of
from sayso_approvals.asks import LONGEST_TIMEOUT, State
from sayso_approvals.errors import NotFound, SaysoError, StoreDown, Unauthenticated
from sayso_approvals.settings import nearest
from sayso_approvals.times import SECOND
from sayso_approvals.waiters import Waiters
from sayso_engine.callers import Caller
from sayso_engine.gate import Gate
from sayso_engine.sameness import Door
from sayso_engine.screen import Screen
from sayso_engine.verdicts import Level, failure

_log = logging.getLogger(__name__)
_MARGIN = 2 * SECOND
"""An Ask closes this long before its hook must answer, so that the hook can say what happened."""
# The last asks a proxy in front of the gateway to pass the headers on at once.
_HEADERS = {"Content-Type": "application/json", "Sayso-Hook": "1", "X-Accel-Buffering": "no"}


class HookRoutes:
    def __init__(self, access: Access, gate: Gate, screen: Screen, waiters: Waiters) -> None:
        self._screen = screen
        self._access = access
        self._gate = gate
        self._waiters = waiters

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/v1/hooks/{agent}", self._hook), web.delete("/v1/hooks/{agent}", self._withdraw)]

    async def _hook(self, request: web.Request) -> web.StreamResponse:
        """An agent runs the tool after an HTTP error, so every failure but a missing token is a 200 that denies."""
        agent, response = _agent(request), web.StreamResponse(headers=_HEADERS)
        payload: Json = {}
        try:
            caller = (await self._access.admit(request, CALLERS)).caller
            payload = sent if isinstance(sent := await read_json(request), dict) else {}
            agent = sender_of(payload, agent)
            answer = await self._hold(request, response, agent, payload, caller)
        except Exception as error:
            if isinstance(error, Unauthenticated) and "Authorization" not in request.headers:
                raise
            if not isinstance(error, SaysoError | ConnectionError):
                _log.exception("A hook's call failed")
            cause = str(error) if isinstance(error, SaysoError) else f"Sayso failed ({type(error).__name__})."
            reason = reasons.for_verdict(failure("error.gateway", cause))
            answer = agent.no_opinion(payload) if _observes(request) else agent.deny(reason, payload)
            if isinstance(error, StoreDown) and not response.prepared:
                response.headers["Sayso-Unsettled"] = "1"
        if not response.prepared:
            return web.Response(body=encode(answer), headers=response.headers)
        await response.write_eof(encode(answer))
        return response

    async def _hold(
        self, request: web.Request, response: web.StreamResponse, agent: Agent, payload: Json, caller: Caller
    ) -> Json:
        hooked, headers = agent.read(payload), request.headers
        if hooked is None or (hooked.is_prompt and _observes(request)):
            return agent.no_opinion(payload)
        host, home = (
            headers.get(name, "").encode(errors="replace").decode()[:200] for name in ("Sayso-Host", "Sayso-Home")
        )
        call = located(request, replace(hooked.call, observe=_observes(request), host=host, home=home))
        limit = number("Sayso-Time-Limit", headers.get("Sayso-Time-Limit"))
        longest = LONGEST_TIMEOUT if limit is None else int(max(limit * SECOND - _MARGIN, limit * SECOND / 2))
        door = Door.PROMPT if hooked.is_prompt else Door.HOOK
        verdict, ask = await self._gate.submit(call, caller, key=idempotency_key(request), longest=longest, door=door)
        if ask is None:
            if verdict.level is not Level.ALLOW and not call.observe:
                return agent.deny(reasons.for_verdict(verdict), payload)
            return agent.allow(verdict.explanation.summary, payload) if verdict.by_person else agent.no_opinion(payload)
        if ask.pending:
            # Sent ahead of the answer, so that a hook which loses us knows how long to keep trying.
            response.headers["Sayso-Holding"] = str((ask.deadline - ask.created) / SECOND)
            await response.prepare(request)
            ask = await self._waiters.wait(ask, seconds=math.inf, grace=grace_for(request))
        return (agent.allow if ask.state is State.ALLOWED else agent.deny)(reasons.for_ask(ask), payload)

    async def _withdraw(self, request: web.Request) -> web.Response:
        """A hook knows no Ask's id, only the key that it sent."""
        _agent(request)
        await self._gate.withdraw((await self._access.admit(request, CALLERS)).caller, idempotency_key(request))
        return reply({})


def _agent(request: web.Request) -> Agent:
    name = request.match_info["agent"]
    if name not in AGENTS:
        raise NotFound(f"There is no hook for {name!r:.60}. {nearest(name, AGENTS)}")
    return AGENTS[name]


def _observes(request: web.Request) -> bool:
    return request.query.get("observe") == "1"
