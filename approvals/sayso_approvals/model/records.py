"""What the audit log holds, and the Ask as the outside sees it. Both shapes are public: add keys, rename none."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from sayso_approvals.model.artifacts import Artifact
from sayso_approvals.model.asks import Ask, Cause, Kind, State, Vote
from sayso_approvals.model.excerpts import flagged_excerpts, replaced_excerpts
from sayso_approvals.model.sessions import session_name
from sayso_base.text.masking import distinct, mask_data
from sayso_base.times import SECOND, iso

_RECORDED_DETAIL = 16 * 1024
_UNRECORDED = frozenset({"id", "revision", "explanation", "flagged", "excerpts"})
_REPLACED_ROOM = 4000
_CAUSES = {Cause.DESK: "answered_at_desk", Cause.STOP: "stopped", Cause.RESUME: "resumed", Cause.FREEZE: "frozen"}


@dataclass(frozen=True)
class Record:
    """One entry for the audit log. The log gives it its id and its date."""

    event: str
    fields: Mapping[str, object]


def ask_view(ask: Ask) -> dict[str, Any]:
    """The Ask as JSON, for the HTTP API, the command line and webhooks."""
    subject = ask.subject
    closed = None
    if ask.closed:
        closed = iso(ask.closed)
    escalated_to = ""
    if ask.route.escalated:
        escalated_to = ask.route.escalation
    offer: dict[str, object] | None = None
    if ask.offer:
        offer = {"uses": ask.offer.uses, "longest_seconds": ask.offer.longest // SECOND}
        if ask.offer.like:
            offer["like"] = ask.offer.like.pattern
    grant = None
    if ask.granted:
        grant = {"id": ask.code, "expires_at": iso(ask.closed + ask.granted)}
        if ask.votes[-1].like and ask.offer and ask.offer.like:
            grant["like"] = ask.offer.like.pattern
    view: dict[str, Any] = {
        "id": ask.id,
        "code": ask.code,
        "state": ask.state.value,
        "allowed": ask.state is State.ALLOWED,
        "title": subject.title,
        "created": iso(ask.created),
        "deadline": iso(ask.deadline),
        "closed": closed,
        "quorum": ask.route.quorum,
        "route": ask.route.name,
        "group": ask.route.group,
        "escalated": escalated_to,
        "requester": ask.requester,
        "barred": list(ask.barred),
        "policy": ask.policy,
        "votes": [_vote_view(vote) for vote in ask.votes],
        "offer": offer,
        "grant": grant,
        "reason": ask.reason,
        "deliveries": msgspec.to_builtins(ask.deliveries),
        "tool": subject.tool,
        "detail": subject.body,
        "flagged": list(subject.flagged),
        "excerpts": msgspec.to_builtins([*flagged_excerpts(subject), *replaced_excerpts(subject, _REPLACED_ROOM)]),
        "fields": distinct(subject.other_fields),
        "link": subject.link,
        "topic": subject.topic,
        "rules": list(subject.rules),
        "explanation": msgspec.to_builtins(subject.explanation),
        "caller": ask.caller,
        "agent": subject.agent,
        "host": subject.host,
        "cwd": subject.cwd,
        "session": ask.session,
        "detached": ask.detached,
        "revision": ask.revision,
    }
    return view | _where_present(ask) | _question_view(ask) | _artifact_view(subject.artifact) | _places_view(ask)


def _where_present(ask: Ask) -> dict[str, object]:
    """The keys that are left out where they have nothing to say."""
    subject = ask.subject
    keys: dict[str, object] = {
        "stakes": list(subject.stakes),
        "project": subject.project,
        "branch": subject.branch,
        "session_name": session_name(ask.session),
        "task": subject.task,
        "claim": subject.claim,
        "note": ask.note,
        "metadata": subject.metadata,
        "proven": dict(subject.proven),
    }
    if ask.retry:
        keys["retry"] = {"agent_waiting": ask.retry.is_waiting, "text": ask.about_agent}
    if subject.kind is not Kind.REQUEST:
        keys["kind"] = subject.kind.value
    if ask.cause:
        keys[_CAUSES[ask.cause]] = True
    return {key: value for key, value in keys.items() if value}


def _question_view(ask: Ask) -> dict[str, object]:
    form = ask.subject.form
    if form is None:
        return {}
    view: dict[str, object] = {
        "options": [option.label for option in form.options],
        "multiple": form.multiple,
        "text": form.text,
        "answer": None,
    }
    if any(option.description for option in form.options):
        view["descriptions"] = [option.description for option in form.options]
    if answer := ask.answer:
        view["answer"] = {"chosen": form.labels(answer.picks), "text": answer.text}
        # Labels are masked, so a caller finds its own by number.
        view["chosen_numbers"] = list(answer.picks)
    return view


def _artifact_view(artifact: Artifact | None) -> dict[str, object]:
    if artifact is None:
        return {}
    view: dict[str, object] = {"subject": artifact.name}
    if file := artifact.file:
        view["file"] = {"name": file.name, "size": file.size, "shown": file.is_shown}
    if artifact.denials:
        view["denied_before"] = [msgspec.structs.asdict(each) | {"at": iso(each.at)} for each in artifact.denials]
    return view


def _places_view(ask: Ask) -> dict[str, object]:
    if not ask.route.require:
        return {}
    wanted = [group for group, _ in ask.route.require]
    if ask.places:
        wanted = list(ask.places.wanted)
    return {"require": dict(ask.route.require), "counted": ask.counted, "wanted": wanted}


def _vote_view(vote: Vote) -> dict[str, str]:
    return {
        "person": vote.person,
        "choice": vote.choice.value,
        "channel": vote.channel,
        "at": iso(vote.at),
        "reason": vote.reason,
    }


def ask_record(event: str, ask: Ask, /, **fields: object) -> Record:
    """A record of something that happened to an Ask, which it names by id and code."""
    return Record(event, {"ask": ask.id, "code": ask.code, **fields})


def whole_record(event: str, ask: Ask) -> Record:
    """A record of an Ask that can be read without any other."""
    view = {key: value for key, value in ask_view(ask).items() if key not in _UNRECORDED}
    view |= {"detail": ask.subject.body[:_RECORDED_DETAIL], "cut": len(ask.subject.body) > _RECORDED_DETAIL}
    for shown, vote in zip(view["votes"], ask.votes, strict=True):
        shown |= {"person_id": vote.person_id, "account": vote.account}
    if "file" in view:
        # The file has taken the place of the caller's detail, which is an excerpt then.
        view["excerpts"] = msgspec.to_builtins(ask.subject.excerpts)
    if "metadata" in view:
        view["metadata"] = mask_data(view["metadata"])
    if ask.loosened:
        view["loosened"] = ask.loosened
    return ask_record(event, ask, **view, digest=ask.digest)
