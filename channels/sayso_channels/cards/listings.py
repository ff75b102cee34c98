"""The lists that people can ask for in chat."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import PurePosixPath

from sayso_approvals.model.asks import Ask, Kind
from sayso_approvals.model.holds import Hold
from sayso_approvals.model.sessions import Session, SessionState, session_name
from sayso_approvals.stores.grants import Grant
from sayso_base.text.visible import clip, quoted, reveal_line
from sayso_base.times import clock, spell_duration
from sayso_channels.cards import wording
from sayso_channels.cards.own_lines import set_apart
from sayso_channels.cards.provenance import denied_before
from sayso_channels.cards.vocabulary import REQUEST, vocabulary

_LISTED = 10
_SUBJECT_IN_A_LIST = 20


def of_asks(asks: Sequence[Ask], page: int = 1, batch: str = "") -> str:
    """The answer to the `pending` command: one page of the Asks, which are given oldest first.

    `batch` is the id of the batch that was asked for, if any.
    """
    if not asks:
        return "Nothing is waiting for you."
    if len(asks) <= _LISTED and not batch:
        return "\n".join(["Waiting for you:", *map(_by_title, asks)])
    pages = math.ceil(len(asks) / _LISTED)
    page = min(page, pages)
    listed = _in_turns(asks)[(page - 1) * _LISTED : page * _LISTED]
    if batch:
        describe = _by_call
        command = f"pending batch {batch}"
    else:
        describe = _by_title
        command = "pending"
    lines = [f"Waiting for you: {len(asks)}. Page {page} of {pages}:", *map(describe, listed)]
    if page < pages:
        lines.append(f"For more, send: {command} {page + 1}")
    lines.append("To see one whole, send: show CODE")
    return "\n".join(lines)


def of_questions(questions: Sequence[Ask]) -> str:
    """How to answer the open questions, for someone whose message may have been meant for one."""
    lines = [_by_title(ask) for ask in questions[:_LISTED]]
    if len(questions) == 1:
        lines.append(wording.how_to_answer(questions[0]))
    else:
        lines.append("Reply to the card that you mean, or send: answer CODE your answer")
    return "\n".join(lines)


def _by_title(ask: Ask) -> str:
    title = set_apart(clip(reveal_line(ask.subject.title), 60))
    if artifact := ask.subject.artifact:
        # The runs of one job share a title.
        title += f" · for {quoted(artifact.name, _SUBJECT_IN_A_LIST)}"
    if warning := denied_before(ask.subject):
        title += f" · {warning}"
    words = vocabulary(ask)
    if ask.subject.kind is not Kind.REQUEST:
        # Several agents' turns and questions look alike.
        title += f" · {_whose(ask)}"
    if words is REQUEST or not words.open_heading:
        return f"{ask.code}: {title}"
    return f"{ask.code} ({words.open_heading.lower()}): {title}"


def _whose(ask: Ask) -> str:
    named = (ask.subject.agent, ask.subject.project, session_name(ask.session))
    return " ".join(clip(reveal_line(each), 30) for each in named if each)


def _by_call(ask: Ask) -> str:
    """An Ask's line in a batch. It shows the call, since one session's calls tend to share a title."""
    if not ask.subject.tool or vocabulary(ask) is not REQUEST:
        return _by_title(ask)
    return f"{ask.code}: {clip(reveal_line(ask.subject.body[:200]), 60)}"


def _in_turns(asks: Sequence[Ask]) -> list[Ask]:
    """The Asks in round-robin order, among callers and among a caller's sessions, so that a flood buries nobody's."""
    seen: Counter[Hashable] = Counter()

    def turn(whose: Hashable) -> int:
        seen[whose] += 1
        return seen[whose]

    by_session = sorted(asks, key=lambda ask: turn((ask.caller_id, ask.session)))
    return sorted(by_session, key=lambda ask: turn(ask.caller_id))


def of_grants(grants: Sequence[Grant], now: int) -> str:
    """The answer to the `grants` command: the first few grants, and how many more there are."""
    if not grants:
        return "No grants stand that you could have given."
    lines = ["Grants that stand. To end one, send: revoke ID"]
    lines += [_grant_line(grant, now) for grant in grants[:_LISTED]]
    if len(grants) > _LISTED:
        lines.append(f"and {len(grants) - _LISTED} more")
    return "\n".join(lines)


def _grant_line(grant: Grant, now: int) -> str:
    answer = grant.found.answer
    call = clip(reveal_line(grant.covers.detail), 60)
    if grant.covers.like:
        call = f"{quoted(grant.covers.like.pattern)} in session {session_name(grant.covers.session)}"
    until = clock(answer.expires, seen_from=now)
    return f"{grant.id}: {call} (by {answer.names[0]}, until {until}, {answer.uses} left)"


def of_sessions(sessions: Sequence[Session], wide_holds: Sequence[Hold], now: int) -> str:
    """The answer to the `sessions` command. `wide_holds` are those that cover all of the person's sessions."""
    lines = [clip(reveal_line(hold.sentence), 120) for hold in wide_holds]
    if not sessions:
        return "\n".join(["Sayso has heard from no session of yours in the last day.", *lines])
    lines.append("Your sessions:")
    ended_last = sorted(sessions, key=lambda session: session.activity is SessionState.ENDED)
    for session in ended_last[:_LISTED]:
        lines.append(_session_line(session, now))
        if session.task:
            lines.append(f"  {quoted(session.task, 60)}")
    if len(sessions) > _LISTED:
        lines.append(f"and {len(sessions) - _LISTED} more")
    return "\n".join(lines)


def _session_line(session: Session, now: int) -> str:
    where = session.whereabouts
    who = clip(reveal_line(where.agent or where.caller), 30)
    if folder := PurePosixPath(where.cwd).name:
        who += f" in {clip(reveal_line(folder), 30)}"
    return f"{session.name}: {session.state} · {who} · {spell_duration(now - session.last_seen)} ago"
