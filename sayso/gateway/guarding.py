"""The routes for screening content, sealing blocks, and the state of the guardrails."""

import asyncio

import msgspec
from aiohttp import web
from msgspec import Struct

from sayso.gateway.access import ADMINS, CALLERS, READERS, Access
from sayso.gateway.wire import idempotency_key, read_body, reply
from sayso_approvals.approvals import Approvals
from sayso_approvals.errors import Forbidden
from sayso_approvals.records import Record, ask_view
from sayso_approvals.sealing import BlockKind, Sealer
from sayso_engine.calls import Label
from sayso_engine.contents import Content
from sayso_engine.guardrails import WEB_OFF
from sayso_engine.policy_file import PolicyFile
from sayso_engine.screen import Screen
from sayso_engine.verdicts import Level


class NewSeal(Struct, frozen=True, forbid_unknown_fields=True):
    """Instructions, a profile and tools are sealed only if `trusted` says that the text is the caller's own."""

    kind: BlockKind
    text: str
    session: Label = ""
    trusted: bool = False


class Prompt(Struct, frozen=True, forbid_unknown_fields=True):
    text: str
    session: Label = ""


class Switch(Struct, frozen=True, forbid_unknown_fields=True):
    off: bool


class GuardRoutes:
    def __init__(self, access: Access, approvals: Approvals, screen: Screen, policy: PolicyFile) -> None:
        self._access = access
        self._audit = approvals.audit
        self._sealer = Sealer(approvals.store.keyring)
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

    async def _content(self, request: web.Request) -> web.Response:
        caller = (await self._access.admit(request, CALLERS)).caller
        content = await read_body(request, Content)
        screened, ask = await self._screen.screen(content, caller, key=idempotency_key(request))
        withheld = screened.verdict.level is Level.DENY and not content.observe
        return reply(
            {"warnings": []}
            | screened.verdict.view()
            | {"text": None if withheld else screened.text, "data": None if withheld else screened.data}
            | {"changed": screened.changed, "note": screened.note}
            | ({"observed": True} if content.observe else {})
            | ({"ask": ask_view(ask)} if ask else {})
        )

    async def _seal(self, request: web.Request) -> web.Response:
        caller = (await self._access.admit(request, CALLERS)).caller
        wanted = await read_body(request, NewSeal)
        scope = _scope(caller.id, wanted.session)
        block = await asyncio.to_thread(
            self._sealer.seal, wanted.kind, wanted.text, scope=scope, trusted=wanted.trusted
        )
        return reply({"block": block})

    async def _verify(self, request: web.Request) -> web.Response:
        caller = (await self._access.admit(request, CALLERS)).caller
        prompt = await read_body(request, Prompt)
        found = await asyncio.to_thread(self._sealer.verify, prompt.text, scope=_scope(caller.id, prompt.session))
        return reply(
            {"text": found.text, "valid": not found.stripped, "blocks": found.blocks, "stripped": found.stripped}
        )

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


def _scope(caller_id: str, session: str) -> str:
    return msgspec.json.encode([caller_id, session]).decode()
