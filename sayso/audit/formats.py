"""An audit record as a line for a terminal, or as a row for a spreadsheet."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from sayso import ask_text
from sayso.audit.filters import verdict_of
from sayso.client import Json
from sayso_base.text.visible import clip, reveal, reveal_line

COLUMNS = (
    *("id", "at", "event", "verdict", "state", "code", "title", "tool", "detail", "requester"),
    *("approvers", "denied_by", "votes", "reason", "created", "closed", "person", "by", "rules", "topic"),
    *("caller", "agent", "host", "cwd", "session", "route", "quorum", "policy", "grant", "observed"),
    *("ask", "digest", "other", "barred"),
)
"""Public: add to the end, and rename none."""

_PLACED = frozenset({*COLUMNS, "format", "allowed"}) - {"other", "approvers", "denied_by"}
_UNSAID = frozenset({"id", "at", "format", "event", "ask", "code", "person_id", "proof"})
_LONGEST_CELL = 32_000
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# What a spreadsheet would run, or turn into a number, a date or a truth value.
_NOT_TEXT = re.compile(
    rf"\s*(?:[-=+@'#＝＋－＠]|(?:true|false)\s*$|(?=\D*\d)(?:[\d\W]|(?:{_MONTHS})[a-z]{{0,6}}|[ap]m?|e)++$)",
    re.IGNORECASE,
)


def line(record: Json) -> str:
    event, said = record["event"], None
    # A record of another release may lack what these expect.
    with suppress(KeyError, TypeError, AttributeError):
        event, said = _known(record)
        said = said and said + _notes(record)
    if said is None:
        said = ", ".join(f"{key}: {_text(value)}" for key, value in record.items() if value and key not in _UNSAID)
    code = reveal_line(_text(record.get("code")))
    return f"{ask_text.local_time(record['at'])}  {reveal_line(event):15} {code:5}  {reveal_line(said.strip())}"


def row(record: Json) -> list[str]:
    votes = [vote for vote in record.get("votes") or () if isinstance(vote, dict)]
    other = {key: value for key, value in record.items() if value and key not in _PLACED}
    cells = record | {
        "verdict": verdict_of(record),
        "approvers": [vote.get("person") for vote in votes if vote.get("choice") == "allow"],
        "denied_by": [vote.get("person") for vote in votes if vote.get("choice") == "deny"],
        "votes": "\n".join(map(_vote, votes)),
        "other": other,
    }
    return [record["id"], record["at"], *(_cell(cells.get(column)) for column in COLUMNS[2:])]


def _known(record: Json) -> tuple[str, str | None]:
    event, observed = record["event"], " (observed)" * bool(record.get("observed"))
    if event == "call":
        behind = f"  (answered by {record['person']})" if record.get("person") else ""
        said = f"{clip(record['detail'], 160)}  {' '.join(record['rules'])}{behind}"
        return record["verdict"] + observed, said.rstrip()
    if event == "content":
        said = f"{record['source']}{observed}: {clip(record['detail'], 160)}".removesuffix(": ")
        return f"content {record['verdict']}", f"{said}  {' '.join(record['rules'])}".rstrip()
    if event == "ask.opened":
        requester = f"  (for {record['requester']})" if record.get("requester") else ""
        requester += f"  (not to be answered by {', '.join(record['barred'])})" if record.get("barred") else ""
        return event, f"{record['title']}  {clip(record['detail'], 160)}".rstrip() + requester
    if event == "ask.closed":
        return event, f"{ask_text.outcome(record)}  ({clip(record['detail'] or record['title'], 80)})"
    if event == "ask.delivery":
        return event, " ".join(ask_text.deliveries({"deliveries": [record["delivery"]]})) or None
    return event, None


def _notes(record: Json) -> str:
    notes = {"warned": [each["rule"] for each in record.get("warnings") or ()], "loosened": record.get("loosened")}
    if record.get("rules") == ["error.gateway"]:
        return f"  {record['reason']}"
    return "".join(f"  ({name}: {' '.join(words)})" for name, words in notes.items() if words)


def _vote(vote: Json) -> str:
    said = f"{vote.get('person')}: {vote.get('choice')} on {vote.get('channel')} at {vote.get('at')}"
    # One line a vote, so that no reason can pass for another vote.
    return reveal_line(f"{said}: {vote['reason']}" if vote.get("reason") else said)


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or value is None:
        return "yes" if value else ""
    if isinstance(value, list) and _all_text(value):
        return ", ".join(value)
    return json.dumps(value, ensure_ascii=False) if value != {} else ""


def _all_text(values: Iterable[object]) -> bool:
    return all(isinstance(each, str) for each in values)


def _cell(value: object) -> str:
    if not value:
        return ""
    if isinstance(value, int):
        return _text(value)
    text = _text(value)
    if not (text.isascii() and text.isprintable()):
        text = reveal(text)
    return "'" * bool(_NOT_TEXT.match(text)) + clip(text, _LONGEST_CELL)
