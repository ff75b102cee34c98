"""Reading, trying and editing the policy."""

from functools import cached_property, partial
from pathlib import Path

from aiohttp import web
from msgspec import Struct

from sayso.agents.registry import GUARDED
from sayso.client import expand
from sayso.config import trust_edits
from sayso.config.builtin_rules import list_rules
from sayso.config.policy_edits import set_permission, set_posture, why_policy_is_read_only
from sayso.server.api.access import ADMINS, Access
from sayso.server.console.file_edits import Editor
from sayso.server.console.page_text import handle
from sayso.server.http.wire import read_body, reply, send
from sayso_base.errors import BadInput, Forbidden
from sayso_base.settings import nearest
from sayso_engine.analysis.paths import Own
from sayso_engine.facts.local import LocalFacts
from sayso_engine.facts.trust_file import TrustFile
from sayso_engine.intake.policy_file import PolicyFile
from sayso_engine.judge.judge import Judge
from sayso_engine.model.budget import Budget
from sayso_engine.model.calls import Call
from sayso_engine.model.facts import Facts
from sayso_engine.model.guardrails import GATES, WEB_OFF, Guardrails, Mismatch, Posture
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.permissions import Permission
from sayso_engine.policy.policy import Policy
from sayso_engine.pool.jobs import Runner, Submitter
from sayso_engine.pool.parcels import Bytes
from sayso_engine.rules.catalog import Catalog
from sayso_engine.subjects.subjects import subject_of


class _Trial(Struct, frozen=True, forbid_unknown_fields=True):
    command: str
    cwd: str = ""


class _NewPermission(Struct, frozen=True, forbid_unknown_fields=True):
    rule: str
    verdict: Level


class _NewPosture(Struct, frozen=True, forbid_unknown_fields=True):
    posture: str


class _Folder(Struct, frozen=True, forbid_unknown_fields=True):
    folder: str


class PolicyRoutes:
    def __init__(
        self, access: Access, editor: Editor, policy: PolicyFile, judge: Judge, own: Own, runner: Runner
    ) -> None:
        self._runner = runner
        self._access = access
        self._editor = editor
        self._home = editor.home
        self._policy = policy
        self._judge = judge
        self._own = own

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/console/api/policy", self._view),
            web.post("/console/api/trials", self._try),
            web.post("/console/api/permissions", self._permit),
            web.delete("/console/api/permissions", self._forget),
            web.put("/console/api/postures/{gate}", self._set_posture),
            web.post("/console/api/trusted", self._trust),
            web.delete("/console/api/trusted", self._distrust),
        ]

    @cached_property
    def _catalog(self) -> Catalog:
        return Catalog(GUARDED)

    async def _view(self, request: web.Request) -> web.Response:
        await self._access.admit(request, ADMINS)
        policy = await self._policy.latest()
        guardrails, problems = policy.guardrails, [self._policy.problem]
        try:
            trusted = [each | {"handle": handle(str(each["folder"]))} for each in trust_edits.listed(self._home)]
        except BadInput as error:
            trusted, problems = [], [*problems, str(error)]
        return reply(
            {
                "read_only": self._editor.why_read_only() or why_policy_is_read_only(self._home),
                "problems": list(filter(None, problems)),
                "rules": list_rules(self._catalog, policy),
                "permissions": [
                    {"verdict": level, "rule": each.text, "handle": handle(each.text)}
                    for level in reversed(Level)
                    for each in policy.permissions.get(level, ())
                ],
                "gates": [
                    {"gate": gate, "posture": posture, "choices": _choices(gate), "in_force": guardrails.view()[gate]}
                    for gate, posture in _written(guardrails).items()
                ],
                "may_lower": WEB_OFF in guardrails.loosening.flags,
                "loosened": guardrails.loosening.named,
                "trusted": trusted,
            }
        )

    async def _try(self, request: web.Request) -> web.StreamResponse:
        """Nothing is run or recorded. A fleet's callers have none of this gateway's files."""
        identity = await self._access.admit(request, ADMINS)
        trial, is_local = await read_body(request, _Trial), not self._editor.is_fleet
        cwd = str(_whole_path(trial.cwd)) if trial.cwd.strip() else ""
        call = Call(tool="Bash", input={"command": trial.command}, cwd=cwd, home=str(Path.home()) * is_local)
        facts, own = (LocalFacts(TrustFile(self._home.trusted)), self._own) if is_local else (Facts(), Own())
        job = partial(_tried, self._judge, call, await self._policy.latest(), facts, own)
        return await send(request, await self._runner.run(job, Submitter(identity.caller.id)))

    async def _permit(self, request: web.Request) -> web.Response:
        identity, new = await self._access.admit(request, ADMINS), await read_body(request, _NewPermission)
        Permission.parse(rule := new.rule.strip())
        change = partial(set_permission, self._home, rule, new.verdict)
        await self._editor.edit(identity, "permission", rule, new.verdict, change)
        return reply({})

    async def _forget(self, request: web.Request) -> web.Response:
        identity, rule = await self._access.admit(request, ADMINS), request.query.get("rule", "")
        change = partial(set_permission, self._home, rule, None)
        await self._editor.edit(identity, "permission", rule, None, change)
        return reply({})

    async def _set_posture(self, request: web.Request) -> web.Response:
        identity, gate = await self._access.admit(request, ADMINS), request.match_info["gate"]
        wanted = (await read_body(request, _NewPosture)).posture
        guardrails = (await self._policy.latest()).guardrails
        written, choices = _written(guardrails), _choices(gate)
        if gate not in written:
            raise BadInput(f"There is no gate {gate!r:.60}. {nearest(gate, written)}")
        if wanted not in choices:
            raise BadInput(f"{wanted!r:.40} is not a posture of {gate}. {nearest(wanted, choices)}")
        # A gate that is not set enforces a decision model's score, so even writing its default down would lower it.
        if wanted == written[gate]:
            return reply({})
        if choices.index(wanted) > choices.index(written[gate]) and WEB_OFF not in guardrails.loosening.flags:
            raise Forbidden(f"A gate cannot be lowered from here, unless the host starts Sayso with {WEB_OFF}.")
        change = partial(set_posture, self._home, gate, wanted)
        await self._editor.edit(identity, "posture", gate, wanted, change)
        return reply({})

    async def _trust(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, ADMINS)
        folder = _whole_path((await read_body(request, _Folder)).folder)
        change = partial(trust_edits.trust, self._home, folder, identity.actor)
        return reply({"message": await self._editor.edit(identity, "directory", str(folder), "trusted", change)})

    async def _distrust(self, request: web.Request) -> web.Response:
        identity, folder = await self._access.admit(request, ADMINS), request.query.get("folder", "")
        change = partial(trust_edits.distrust, self._home, _whole_path(folder))
        return reply({"folder": await self._editor.edit(identity, "directory", folder, None, change)})


def _written(guardrails: Guardrails) -> dict[str, str]:
    """Each gate as the files have it, which is what holds once this run's flags are gone."""
    return Guardrails(guardrails.postures).view()


def _choices(gate: str) -> list[str]:
    """Strictest first."""
    return list(Posture) if gate in GATES else list(Mismatch)


def _whole_path(text: str) -> Path:
    if "\0" in text or not (path := expand(text.strip())).is_absolute():
        raise BadInput(f"{text!r:.80} is not a whole path. Start it with / or ~.")
    return path


def _tried(judge: Judge, call: Call, policy: Policy, facts: Facts, own: Own, budget: Budget) -> Bytes:
    verdict = judge.judge(call, policy, {}, facts, own, budget=budget)
    shown = subject_of(call, verdict)
    return Bytes.json(verdict.view() | {"flagged": shown.flagged, "excerpts": shown.excerpts, "route": verdict.route})
