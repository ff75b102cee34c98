"""Reading, trying and editing the policy."""

import asyncio
from functools import cached_property, partial
from pathlib import Path

from aiohttp import web
from msgspec import Struct

from sayso.agents.registry import GUARDED
from sayso.client import expand
from sayso.config import trust_edits
from sayso.config.builtin_rules import list_rules
from sayso.config.policy_edits import listed_under, set_permission, set_posture, why_policy_is_read_only
from sayso.server.api.access import ADMINS, Identity
from sayso.server.api.routes import HttpRoute
from sayso.server.console import replies
from sayso.server.console.file_edits import Editor
from sayso.server.console.page_text import handle
from sayso.server.policy_review import PolicyReview
from sayso_base.errors import BadInput, Forbidden, NotFound
from sayso_base.settings import nearest
from sayso_engine.analysis.paths import Own
from sayso_engine.facts.local import LocalFacts
from sayso_engine.facts.trust_file import TrustFile
from sayso_engine.intake.policy_file import PolicyFile
from sayso_engine.intake.terms import terms_for_call
from sayso_engine.judge.judge import Judge
from sayso_engine.model.budget import Budget
from sayso_engine.model.calls import Call
from sayso_engine.model.facts import Facts
from sayso_engine.model.guardrails import GATES, WEB_OFF, Guardrails, Mismatch, Posture
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.policy import Policy
from sayso_engine.policy.review.rule_warnings import check_new_rule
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
    replaces: list[Level] = []
    """The verdicts that the person has agreed to take the rule away from."""


class _NewPosture(Struct, frozen=True, forbid_unknown_fields=True):
    posture: str


class _Folder(Struct, frozen=True, forbid_unknown_fields=True):
    folder: str
    though_declined: bool = False


class PolicyRoutes:
    def __init__(self, editor: Editor, policy: PolicyFile, judge: Judge, own: Own, runner: Runner) -> None:
        self._runner = runner
        self._editor = editor
        self._home = editor.home
        self._policy = policy
        self._review = PolicyReview()
        self._judge = judge
        self._own = own

    def routes(self) -> list[HttpRoute]:
        return [
            HttpRoute("GET", "/console/api/policy", ADMINS, self._page, gives=replies.PolicyPage),
            HttpRoute("POST", "/console/api/trials", ADMINS, self._try, takes=_Trial, gives=replies.Tried),
            HttpRoute(
                "POST", "/console/api/permissions", ADMINS, self._permit, takes=_NewPermission, gives=replies.Permitted
            ),
            HttpRoute("DELETE", "/console/api/permissions", ADMINS, self._forget, gives=replies.Done),
            HttpRoute(
                "PUT", "/console/api/postures/{gate}", ADMINS, self._set_posture, takes=_NewPosture, gives=replies.Done
            ),
            HttpRoute("POST", "/console/api/trusted", ADMINS, self._trust, takes=_Folder, gives=replies.Trusted),
            HttpRoute("DELETE", "/console/api/trusted", ADMINS, self._distrust, gives=replies.Distrusted),
        ]

    @cached_property
    def _catalog(self) -> Catalog:
        return Catalog(GUARDED)

    async def _page(self, _: web.Request, identity: Identity) -> replies.PolicyPage:
        policy = await self._policy.latest()
        loosening = policy.guardrails.loosening
        problems = []
        if self._policy.problem:
            problems.append(self._policy.problem)
        try:
            trusted = [each | {"handle": handle(each["folder"])} for each in trust_edits.listed(self._home)]
        except BadInput as error:
            trusted = []
            problems.append(str(error))
        return replies.PolicyPage(
            read_only=self._editor.why_read_only() or why_policy_is_read_only(self._home),
            problems=problems,
            warnings=[f"{each.text} {each.cure}" for each in await self._review.warnings(policy)],
            rules=list_rules(self._catalog, policy),
            permissions=_permission_rows(policy),
            gates=_gate_rows(policy.guardrails),
            may_lower=WEB_OFF in loosening.flags,
            loosened=loosening.named,
            trusted=trusted,
        )

    async def _try(self, _: web.Request, identity: Identity, trial: _Trial) -> Bytes:
        """Judges a command. Nothing is run or recorded."""
        cwd = ""
        if trial.cwd.strip():
            cwd = str(_whole_path(trial.cwd))
        if self._editor.is_fleet:
            # A fleet's callers have none of this gateway's files.
            home = ""
            facts = Facts()
            own = Own()
        else:
            home = str(Path.home())
            facts = LocalFacts(TrustFile(self._home.trusted))
            own = self._own
        call = Call(tool="Bash", input={"command": trial.command}, cwd=cwd, home=home)
        job = partial(_tried, self._judge, call, await self._policy.latest(), facts, own)
        return await self._runner.run(job, Submitter(identity.caller.id))

    async def _permit(self, _: web.Request, identity: Identity, new: _NewPermission) -> replies.Permitted:
        self._editor.check()
        rule = new.rule.strip()
        await asyncio.to_thread(check_new_rule, rule, new.verdict)
        listed = listed_under(await self._policy.latest(), rule)
        others = [level for level in listed if level is not new.verdict]
        if not set(others).issubset(new.replaces):
            return replies.Permitted(would_replace=others)
        # If the file has gained the rule under another verdict since it was read, that stays.
        change = partial(set_permission, self._home, rule, new.verdict, others)
        await self._editor.edit(identity, "permission", rule, new.verdict, change, was=others)
        return replies.Permitted(would_replace=[])

    async def _forget(self, request: web.Request, identity: Identity) -> replies.Done:
        """A file can have one rule under two verdicts. With `verdict`, only that row goes."""
        rule = request.query.get("rule", "")
        levels = listed_under(await self._policy.latest(), rule)
        if verdict := request.query.get("verdict"):
            levels = [level for level in levels if level.value == verdict]
            if not levels:
                raise NotFound(f"The policy no longer has that rule under {verdict!r:.20}. Nothing was removed.")
        change = partial(set_permission, self._home, rule, None, levels)
        await self._editor.edit(identity, "permission", rule, None, change, was=levels)
        return replies.Done()

    async def _set_posture(self, request: web.Request, identity: Identity, new: _NewPosture) -> replies.Done:
        gate = request.match_info["gate"]
        wanted = new.posture
        guardrails = (await self._policy.latest()).guardrails
        written = _written(guardrails)
        choices = _choices(gate)
        if gate not in written:
            raise BadInput(f"There is no gate {gate!r:.60}. {nearest(gate, written)}")
        if wanted not in choices:
            raise BadInput(f"{wanted!r:.40} is not a posture of {gate}. {nearest(wanted, choices)}")
        # A gate that is not set enforces a decision model's score, so even writing its default down would lower it.
        if wanted == written[gate]:
            return replies.Done()
        if choices.index(wanted) > choices.index(written[gate]) and WEB_OFF not in guardrails.loosening.flags:
            raise Forbidden(f"A gate cannot be lowered from here, unless the host starts Sayso with {WEB_OFF}.")
        change = partial(set_posture, self._home, gate, wanted)
        await self._editor.edit(identity, "posture", gate, wanted, change)
        return replies.Done()

    async def _trust(self, _: web.Request, identity: Identity, given: _Folder) -> replies.Trusted:
        self._editor.check()
        folder = _whole_path(given.folder)
        if not given.though_declined and (refusal := trust_edits.refusal_of(self._home, folder)):
            return replies.Trusted(f"{refusal.by} declined to trust {refusal.folder}.", is_declined=True)
        change = partial(trust_edits.trust, self._home, folder, identity.actor)
        message = await self._editor.edit(identity, "directory", str(folder), "trusted", change)
        return replies.Trusted(message)

    async def _distrust(self, request: web.Request, identity: Identity) -> replies.Distrusted:
        folder = request.query.get("folder", "")
        change = partial(trust_edits.distrust, self._home, _whole_path(folder))
        resolved = await self._editor.edit(identity, "directory", folder, None, change)
        return replies.Distrusted(resolved)


def _permission_rows(policy: Policy) -> list[replies.PermissionRow]:
    rows = []
    for level in reversed(Level):
        for permission in policy.permissions.get(level, ()):
            rows.append(replies.PermissionRow(level, permission.text, handle(permission.text)))
    return rows


def _gate_rows(guardrails: Guardrails) -> list[replies.GateRow]:
    in_force = guardrails.view()
    written = _written(guardrails)
    return [replies.GateRow(gate, posture, _choices(gate), in_force[gate]) for gate, posture in written.items()]


def _written(guardrails: Guardrails) -> dict[str, str]:
    """Each gate as the files have it, which is what holds once this run's flags are gone."""
    return Guardrails(guardrails.postures).view()


def _choices(gate: str) -> list[str]:
    """The postures that a gate can have, strictest first."""
    if gate in GATES:
        return list(Posture)
    return list(Mismatch)


def _whole_path(text: str) -> Path:
    if "\0" not in text:
        path = expand(text.strip())
        if path.is_absolute():
            return path
    raise BadInput(f"{text!r:.80} is not a whole path. Start it with / or ~.")


def _tried(judge: Judge, call: Call, policy: Policy, facts: Facts, own: Own, budget: Budget) -> Bytes:
    verdict = judge.judge(call, policy, {}, facts, own, budget=budget)
    shown = subject_of(call, verdict)
    tried = replies.Tried(**verdict.view(), flagged=shown.flagged, excerpts=shown.excerpts, route=verdict.route)
    if verdict.route and (rule := terms_for_call(policy, verdict).rule):
        tried.needs = rule.table.needs
    return Bytes.json(tried)
