"""The routes for screening content, sealing blocks, and the state of the guardrails."""

from collections.abc import Callable
from functools import partial

from aiohttp import web
from msgspec import Struct

from sayso.server.api.access import ADMINS, CALLERS, READERS, Access
from sayso.server.gateway import bodies
from sayso.server.gateway.callers import verdict_view
from sayso.server.gateway.denials import Attempt, Denials
from sayso.server.http.wire import idempotency_key, read_body, read_bytes, reply, send
from sayso_approvals.model.records import Record
from sayso_base.errors import Forbidden
from sayso_engine.intake.intake import Intake
from sayso_engine.intake.policy_file import PolicyFile
from sayso_engine.intake.requests import Reception
from sayso_engine.intake.screen import Screen
from sayso_engine.model.budget import Budget
from sayso_engine.model.guardrails import WEB_OFF
from sayso_engine.model.verdicts import Level
from sayso_engine.pool.jobs import Submitter
from sayso_engine.pool.parcels import Bytes


class Switch(Struct, frozen=True, forbid_unknown_fields=True):
    off: bool


class GuardRoutes:
    def __init__(self, access: Access, denials: Denials, intake: Intake, screen: Screen, policy: PolicyFile) -> None:
        self._access = access
        self._denials = denials
        self._intake = intake
        self._audit = intake.approvals.audit
        self._screen = screen
        self._policy = policy

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/content", self._content),
            web.post("/v1/seals", self._seal),
            web.post("/v1/seals/verify", self._verify),
            web.get("/v1/admin/guardrails", self._state),
            web.put("/v1/admin/guardrails", self._switch),
        ]

    async def _content(self, request: web.Request) -> web.StreamResponse:
        runner = self._intake.runner
        async with self._denials.recorded(request, Attempt("content")) as attempt:
            caller = attempt.caller = (await self._access.admit(request, CALLERS)).caller
            read = partial(bodies.read_content, await read_bytes(request), self._intake.reception(caller))
            content = await runner.run(read, Submitter(caller.id))
            attempt.learn(content)
            screened, ask = await self._screen.screen(content, caller, key=idempotency_key(request))
            observed = content.head.observe
            view = {"warnings": [], **verdict_view(screened.verdict, ask, observed=observed)}
            view |= {"changed": screened.repaired is not None, "note": screened.note}
            if screened.verdict.level is Level.DENY and not observed:
                return reply(view | {"text": None, "data": None})
            write = partial(bodies.with_content, view, screened.repaired or content.whole)
            answer = await runner.run(write, Submitter(caller.id, content.head.session))
        return await send(request, answer)

    async def _seal(self, request: web.Request) -> web.StreamResponse:
        return await self._answered_by(bodies.seal, request)

    async def _verify(self, request: web.Request) -> web.StreamResponse:
        return await self._answered_by(bodies.verify, request)

    async def _answered_by(
        self, work: Callable[[Bytes, Reception, Budget], Bytes], request: web.Request
    ) -> web.StreamResponse:
        caller = (await self._access.admit(request, CALLERS)).caller
        job = partial(work, await read_bytes(request), self._intake.reception(caller))
        return await send(request, await self._intake.runner.run(job, Submitter(caller.id)))

    async def _state(self, request: web.Request) -> web.Response:
        await self._access.admit(request, READERS)
        return self._view()

    async def _switch(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, ADMINS)
        off, loosening = (await read_body(request, Switch)).off, self._policy.current().guardrails.loosening
        if off and WEB_OFF not in loosening.flags:
            raise Forbidden(
                f"Guardrails cannot be switched off from here, unless the host starts Sayso with {WEB_OFF}."
            )
        # Switching on must not wait for Redis, and switching off must not happen unrecorded.
        loosening.switched_off &= off
        await self._audit.record(Record("guardrails.switched", {"off": off, "by": identity.actor}))
        loosening.switched_off = off
        return self._view()

    def _view(self) -> web.Response:
        guardrails = self._policy.current().guardrails
        loosening = guardrails.loosening
        return reply({"postures": guardrails.view(), "loosened": loosening.named, "off": bool(loosening.all_off)})
