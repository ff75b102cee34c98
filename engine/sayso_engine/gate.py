"""Where a verdict takes effect: each is recorded, and an Ask is published."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from sayso_approvals.approvals import Approvals
from sayso_approvals.asks import LONGEST_TIMEOUT, LONGEST_TITLE, Ask, Route, Subject
from sayso_approvals.errors import BadInput, Forbidden, KeyReused, TooLarge
from sayso_approvals.ledger import Draft
from sayso_approvals.lifecycle import Cancelled
from sayso_approvals.masking import mask, mask_data
from sayso_approvals.records import Record
from sayso_approvals.roster import OWNER
from sayso_approvals.store import Plan
from sayso_approvals.times import parse_duration
from sayso_engine.calls import Call, Folder, Label, Timeout
from sayso_engine.facts import Facts, LocalFacts
from sayso_engine.judge import Judge
from sayso_engine.passes import Door, passes_left, passes_taken
from sayso_engine.paths import Own
from sayso_engine.policy import PolicyFile
from sayso_engine.subjects import excerpt_of, subject_of
from sayso_engine.verdicts import Level, Verdict, already_allowed, with_agents_prompt


@dataclass(frozen=True)
class Caller:
    id: str
    name: str
    person_id: str = ""
    topics: tuple[str, ...] = ()
    host: str = ""
    """Stands in where a request names none."""
    is_local: bool = False
    """It is on the gateway's own socket, so its files are the gateway's too."""


class Question(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A plain Ask, which is put to people without being judged."""

    title: str
    detail: str = ""
    fields: dict[Label, str | int | float | bool | None] = {}
    link: Annotated[str, Meta(max_length=2000)] = ""
    topic: Label = ""
    timeout: Timeout = None
    requester: Label = ""
    detached: bool = False
    host: Label = ""
    cwd: Folder = ""


class Gate:
    def __init__(
        self, approvals: Approvals, judge: Judge, policy: PolicyFile, channels: Sequence[str], own: Own | None = None
    ) -> None:
        self._own = own or Own()
        self._approvals = approvals
        self._judge = judge
        self._policy = policy
        self._channels = channels

    async def submit(
        self, call: Call, caller: Caller, *, key: str = "", longest: int = LONGEST_TIMEOUT, door: Door = Door.API
    ) -> tuple[Verdict, Ask | None]:
        """A repeat under the same key finds the same Ask. `longest` is all the time that the caller has."""
        _check_topic(caller, "")
        digest, key = self._digest(call), self._key(caller, key)
        timeout = min(self._timeout(call.timeout), longest)
        call = msgspec.structs.replace(call, host=call.host or caller.host)
        sessions = self._approvals.sessions
        marks = await sessions.marks(caller.id, call.session)
        facts, own = (LocalFacts(), self._own) if caller.is_local else (Facts(), Own())
        verdict = self._judge.judge(call, self._policy.current(), marks, facts, own)
        if door is Door.PROMPT:
            verdict = with_agents_prompt(verdict, call.agent)
        if verdict.level is Level.ASK and not call.observe:
            if passed := await self._pass(call, caller, door, verdict, digest, key):
                return passed, None
            draft = self._draft(
                subject_of(call, verdict), await self._route(caller, call.requester), caller, digest, key, timeout
            )
            passes = passes_left(call, door, caller.id, self._approvals.store.keyring)
            draft = replace(draft, session=call.session, marks=verdict.marks, passes=passes)
            return verdict, await self._approvals.ledger.open(draft)
        marking = sessions.add(Plan(), caller.id, call.session, verdict.marks)
        if not await self._approvals.audit.record(
            self._record(call, caller, verdict, digest), unless_key=key, along_with=marking
        ):
            # The policy has changed since this call was first made. A new Deny holds; otherwise its Ask still decides.
            ask = await self._approvals.ledger.opened_under(key, digest)
            if ask is None or ask.subject.explanation is None:
                raise KeyReused("The Ask that was opened under this key is gone. Use a new key.")
            if verdict.level is Level.ALLOW:
                return Verdict(Level.ASK, ask.subject.explanation), ask
            await self._approvals.ledger.apply(ask.id, Cancelled())
            await self._approvals.audit.record(self._record(call, caller, verdict, digest))
        return verdict, None

    async def withdraw(self, caller: Caller, key: str) -> None:
        """Cancel the Ask that the caller opened under this key, if there is one."""
        if key and (ask_id := await self._approvals.ledger.id_under(self._key(caller, key))):
            await self._approvals.ledger.apply(ask_id, Cancelled())

    async def _pass(
        self, call: Call, caller: Caller, door: Door, verdict: Verdict, digest: str, key: str
    ) -> Verdict | None:
        """An Allow, if a person has just given one for this very call at an earlier gate."""
        plan = self._approvals.sessions.add(Plan(), caller.id, call.session, verdict.marks)
        answer = await self._approvals.standing.spend(
            plan, passes_taken(call, door, caller.id, self._approvals.store.keyring)
        )
        if answer is None:
            return None
        passed = already_allowed(verdict, answer.code)
        record = self._record(call, caller, passed, digest)
        record = Record(record.event, {**record.fields, "ask": answer.ask, "code": answer.code})
        return passed if await self._approvals.audit.record(record, unless_key=key, along_with=plan) else None

    async def ask(self, question: Question, caller: Caller, *, key: str = "") -> Ask:
        _check_topic(caller, question.topic)
        if not question.title.strip():
            raise BadInput("An Ask needs a title. Say in a line what people are to decide.")
        if len(question.title) > LONGEST_TITLE:
            raise TooLarge(f"The title is over the limit of {LONGEST_TITLE} characters. Move the rest to the detail.")
        if question.link and not _is_web_link(question.link):
            raise BadInput("The link must be an http:// or https:// address.")
        texts = {k: v if isinstance(v, str) else msgspec.json.encode(v).decode() for k, v in question.fields.items()}
        subject = Subject(
            title=mask(question.title),
            body=mask(question.detail),
            fields=tuple((mask(k), str(mask_data(v, k))) for k, v in texts.items()),
            link=mask(question.link),
            topic=mask(question.topic),
            host=mask(question.host or caller.host),
            cwd=mask(question.cwd),
        )
        # A job that is run again finds its Ask by key, perhaps from another machine.
        digest = self._digest(msgspec.structs.replace(question, host="", cwd=""))
        route, timeout = await self._route(caller, question.requester), self._timeout(question.timeout)
        draft = self._draft(subject, route, caller, digest, self._key(caller, key), timeout)
        return await self._approvals.ledger.open(replace(draft, detached=question.detached))

    def _draft(self, subject: Subject, route: Route, caller: Caller, digest: str, key: str, timeout: int) -> Draft:
        return Draft(
            subject=subject,
            route=route,
            caller=caller.name,
            caller_id=caller.id,
            digest=digest,
            key=key,
            timeout=timeout,
            channels=self._channels,
        )

    async def _route(self, caller: Caller, requester: str) -> Route:
        """The person on the caller's token (and the owner), or else everyone, but never the named requester."""
        if not caller.person_id and not requester:
            return Route()
        roster = await self._approvals.people.roster()
        barred, owner = roster.named(requester), roster.named(OWNER)
        if requester and barred is None:
            raise BadInput(f"The requester {requester!r} is not enrolled. `sayso people` lists who is.")
        people = (caller.person_id, *([owner.id] if owner else [])) if caller.person_id else ()
        return Route(people=people, barred=(barred.id,) if barred else ())

    def _timeout(self, wanted: Timeout) -> int:
        timeout = self._policy.current().timeout if wanted is None else parse_duration(wanted)
        if timeout > LONGEST_TIMEOUT:
            raise BadInput("The timeout is over the limit of 7 days.")
        return timeout

    def _digest(self, request: Call | Question) -> str:
        return self._approvals.store.keyring.digest("request", msgspec.json.encode(request, order="deterministic"))

    def _key(self, caller: Caller, key: str) -> str:
        return key and self._approvals.store.keyring.digest("idempotency", msgspec.json.encode([caller.id, key]))

    def _record(self, call: Call, caller: Caller, verdict: Verdict, digest: str) -> Record:
        detail, cut = excerpt_of(call)
        fields = {
            "verdict": verdict.level,
            "observed": call.observe,
            "rules": verdict.rules,
            "title": verdict.explanation.summary,
            "tool": call.tool,
            "detail": detail,
            "cut": cut,
            "digest": digest,
            "caller": caller.name,
            "agent": mask(call.agent),
            "host": mask(call.host),
            "cwd": mask(call.cwd),
            "session": call.session,
        }
        return Record("call", fields)


def _check_topic(caller: Caller, topic: str) -> None:
    if caller.topics and not (topic and any(fnmatchcase(topic, pattern) for pattern in caller.topics)):
        raise Forbidden(f"This token may only open Asks with a topic that matches {' or '.join(caller.topics)}.")


def _is_web_link(link: str) -> bool:
    try:
        parts = urlsplit(link)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)
