"""The route for agents' hooks: the agent's own payload in, its own reply out."""

import logging
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from sayso.binary_parts import has_text, with_binary, without_binary
from sayso.hooks.agent import Cleared
from sayso.hooks.forwarder import DENIED_BY_EXIT_CODE
from sayso.hooks.results import origin_of, source_of
from sayso.hooks.sandboxing import runs_a_command, unwrapped, wrapped
from sayso.hooks.wiring import Sandbox, Stage, Wiring
from sayso_approvals.asks import Ask
from sayso_approvals.errors import BadInput, TooLarge
from sayso_engine.calls import Call, parse_json
from sayso_engine.contents import Content, Source
from sayso_engine.verdicts import Verdict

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
_ESCAPE = re.compile(rb"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F]\w\w")
"""In JSON: a backslash or a whole surrogate pair, which stay, or else half a pair."""


@dataclass(frozen=True)
class _Exchange:
    request: web.Request
    response: web.StreamResponse
    agent: Agent
    payload: Json
    caller: Caller
    wiring: Wiring
    stage: Stage

    @property
    def longest(self) -> int:
        limit = number("Sayso-Time-Limit", self.request.headers.get("Sayso-Time-Limit"))
        return LONGEST_TIMEOUT if limit is None else int(max(limit * SECOND - _MARGIN, limit * SECOND / 2))

    def header(self, name: str) -> str:
        return self.request.headers.get(name, "").encode(errors="replace").decode()[:200]

    def sandbox_for(self, call: Call) -> Sandbox | None:
        return self.wiring.sandbox if runs_a_command(call) and not self.wiring.observe else None

    def warned(self, answer: Json, verdict: Verdict) -> Json:
        return self.agent.warn(answer, reasons.for_warnings(verdict)) if verdict.warnings else answer


class HookRoutes:
    def __init__(self, access: Access, gate: Gate, screen: Screen, waiters: Waiters) -> None:
        self._access = access
        self._gate = gate
        self._screen = screen
        self._waiters = waiters

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/v1/hooks/{agent}", self._hook), web.delete("/v1/hooks/{agent}", self._withdraw)]

    async def _hook(self, request: web.Request) -> web.StreamResponse:
        """An agent runs the tool after an HTTP error, so every failure but a missing token is a 200 that denies."""
        agent, response = _agent(request), web.StreamResponse(headers=_HEADERS)
        wiring = Wiring.from_query(request.query)
        payload: Json = {}
        stage = wiring.stage
        try:
            try:
                caller = (await self._access.admit(request, CALLERS)).caller
            except SaysoError as error:
                # A result can be withheld only in its own shape.
                if stage is Stage.RESULT and not isinstance(error, Unauthenticated):
                    with suppress(SaysoError):
                        payload = await _payload(request, stage)
                raise
            payload = await _payload(request, stage)
            agent = sender_of(payload, agent)
            stage = agent.stage(payload) if stage is Stage.CALL else stage
            exchange = _Exchange(request, response, agent, payload, caller, wiring, stage)
            answer = await (self._judge(exchange) if stage is Stage.CALL else self._examine(exchange))
        except Exception as error:
            if _lacks_token(request, error):
                raise
            if not isinstance(error, SaysoError | ConnectionError):
                _log.exception("A hook's call failed")
            cause = str(error) if isinstance(error, SaysoError) else f"Sayso failed ({type(error).__name__})."
            reason = reasons.for_failure(cause, stage)
            if wiring.observe:
                answer = agent.no_opinion(payload)
            else:
                answer = agent.deny(reason, payload) if stage is Stage.CALL else agent.withhold(reason, stage, payload)
            if isinstance(error, StoreDown) and not response.prepared:
                response.headers["Sayso-Unsettled"] = "1"
        if not response.prepared:
            return web.Response(body=encode(answer), headers=response.headers)
        await response.write_eof(encode(answer))
        return response

    async def _judge(self, exchange: _Exchange) -> Json:
        agent, payload, observe = exchange.agent, exchange.payload, exchange.wiring.observe
        hooked = agent.read(payload)
        if hooked is None or (hooked.is_prompt and observe):
            return agent.no_opinion(payload)
        call, sandbox = hooked.call, exchange.sandbox_for(hooked.call)
        if sandbox and hooked.is_prompt:
            if (original := unwrapped(call, sandbox)) is None:
                raise BadInput(reasons.NOT_SANDBOXED)
            call = original
        call = replace(call, observe=observe, host=exchange.header("Sayso-Host"), home=exchange.header("Sayso-Home"))
        verdict, ask = await self._gate.submit(
            located(exchange.request, call),
            exchange.caller,
            key=idempotency_key(exchange.request),
            longest=exchange.longest,
            door=Door.PROMPT if hooked.is_prompt else Door.HOOK,
        )
        if observe:
            return agent.no_opinion(payload)
        if ask:
            ask = await self._closed(ask, exchange)
            if ask.state is not State.ALLOWED:
                return agent.deny(reasons.for_ask(ask), payload)
            answer = agent.allow(reasons.for_ask(ask), payload)
        elif verdict.level is not Level.ALLOW:
            return agent.deny(reasons.for_verdict(verdict), payload)
        else:
            answer = agent.allow(verdict.explanation.summary, payload) if verdict.by_person else agent.no_opinion(payload)
        if sandbox and not hooked.is_prompt:
            answer = agent.rewrite(answer, wrapped(call.text("command"), call.cwd, sandbox), payload)
        return exchange.warned(answer, verdict)

    async def _examine(self, exchange: _Exchange) -> Json:
        agent, payload, stage = exchange.agent, exchange.payload, exchange.stage
        incoming = agent.incoming(payload)
        source = incoming and (incoming.source or source_of(incoming.call))
        if incoming is None or source is None:
            return agent.no_opinion(payload)
        call, data = incoming.call, without_binary(incoming.data)
        if sandbox := exchange.sandbox_for(call):
            original = unwrapped(call, sandbox, has_run=True)
            # These two pass over a reply that they cannot read, and so over the sandbox.
            if original is None and agent.name in DENIED_BY_EXIT_CODE:
                return agent.withhold(f"This command ran OUTSIDE the sandbox. {reasons.NOT_SANDBOXED}", stage, payload)
            call = original or call
        if not has_text(data):
            return agent.no_opinion(payload)
        is_text = isinstance(data, str)
        content = Content(
            text=data if is_text else "",
            data=None if is_text else data,
            source=source,
            origin=origin_of(call) if stage is Stage.RESULT else "",
            session=call.session,
            agent=call.agent,
            cwd=call.cwd,
            host=exchange.header("Sayso-Host"),
            observe=exchange.wiring.observe,
        )
        key = idempotency_key(exchange.request)
        screened, ask = await self._screen.screen(content, exchange.caller, key=key, longest=exchange.longest)
        verdict = screened.verdict
        if content.observe:
            return agent.no_opinion(payload)
        if ask:
            ask = await self._closed(ask, exchange)
            if ask.state is not State.ALLOWED:
                return agent.withhold(reasons.for_ask(ask, stage), stage, payload)
        elif verdict.level is not Level.ALLOW:
            return agent.withhold(reasons.for_verdict(verdict, stage), stage, payload)
        cleared = Cleared(
            data=screened.text if is_text else with_binary(screened.data, incoming.data),
            # An agent edits a file by quoting it, so it is to see even the colour codes in one.
            should_replace=screened.must_replace or (screened.changed and source is not Source.FILE),
            must_replace=screened.must_replace,
            note=screened.note,
            caution=reasons.for_caution(verdict),
        )
        return exchange.warned(agent.let_through(cleared, payload), verdict)

    async def _closed(self, ask: Ask, exchange: _Exchange) -> Ask:
        if not ask.pending:
            return ask
        # Sent ahead of the answer, so that a hook which loses us knows how long to keep trying.
        exchange.response.headers["Sayso-Holding"] = str((ask.deadline - ask.created) / SECOND)
        await exchange.response.prepare(exchange.request)
        return await self._waiters.wait(ask, seconds=math.inf, grace=grace_for(exchange.request))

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


def _lacks_token(request: web.Request, error: Exception) -> bool:
    return isinstance(error, Unauthenticated) and "Authorization" not in request.headers


async def _payload(request: web.Request, stage: Stage) -> Json:
    try:
        sent = await read_json(request)
    except BadInput as error:
        if stage is Stage.CALL or isinstance(error, TooLarge):
            raise
        # An agent that cuts long output short may cut an emoji in half, which is no reason to withhold the rest.
        sent = parse_json(_ESCAPE.sub(lambda found: found[1] or rb"\ufffd", await request.read()))
    return sent if isinstance(sent, dict) else {}
