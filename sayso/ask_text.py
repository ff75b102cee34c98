"""An Ask, as the HTTP API gives it, in words for a terminal.

`describe` prints the card's own blocks, as the terminal channel does. It adds only what a terminal says differently.
"""

import sys
from datetime import datetime
from itertools import zip_longest
from typing import TYPE_CHECKING

from sayso.client import Json, seconds_left
from sayso_approvals.model.quorums import spell_require
from sayso_base.text.visible import reveal_line
from sayso_base.times import SECOND, from_iso, spell_duration

if TYPE_CHECKING:
    from sayso_approvals.model.artifacts import Artifact


def local_time(moment: str) -> str:
    """An ISO timestamp in this machine's time zone, to the second."""
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def time_left(ask: Json) -> str:
    """How long the Ask has until its deadline, such as "4m 30s"."""
    return spell_duration(round(seconds_left(ask) * SECOND))


def describe(ask: Json) -> str:
    """All that a person must read before answering. Nothing is clipped."""
    # Every command imports this module, and most show no Ask.
    from sayso_approvals.model.answers import AnswerForm, Option
    from sayso_approvals.model.asks import Excerpt, Subject
    from sayso_channels import Block, Message, Style
    from sayso_channels.cards.content import context_blocks, option_blocks, request_blocks, stakes_blocks, whereabouts
    from sayso_channels.cards.own_lines import set_apart
    from sayso_channels.cards.provenance import provenance_blocks
    from sayso_channels.cards.terminal_text import as_terminal_text

    subject = Subject(
        title=ask["title"],
        body=ask["detail"],
        excerpts=tuple(Excerpt(label=each["label"], text=each["text"]) for each in _excerpts(ask)),
        fields=tuple(ask["fields"].items()),
        project=ask.get("project", ""),
        branch=ask.get("branch", ""),
        task=ask.get("task", ""),
        claim=ask.get("claim", ""),
        tool=ask.get("tool", ""),
        host=ask["host"],
        cwd=ask["cwd"],
        artifact=_artifact(ask),
        proven=tuple(ask.get("proven", {}).items()),
    )
    described = zip_longest(ask.get("options", ()), ask.get("descriptions", ()), fillvalue="")
    form = AnswerForm(options=tuple(Option(label, description) for label, description in described))
    blocks = (
        Block(Style.HEADING, f"{ask['code']}  {set_apart(reveal_line(ask['title']))}"),
        *provenance_blocks(subject, ask["caller"], ask["requester"]),
        *stakes_blocks(ask.get("stakes", ())),
        *request_blocks(subject),
        *(Block(Style.TEXT, f"{name}: {set_apart(reveal_line(value))}") for name, value in _known(ask) if value),
        *option_blocks(form),
        *context_blocks(subject, ask.get("session", ""), quote_length=sys.maxsize),
        Block(Style.NOTE, f"From: {set_apart(reveal_line(_asker(ask)))}{whereabouts(subject)}"),
        *(Block(Style.NOTE, reveal_line(f"{name}: {value}")) for name, value in _audience_facts(ask) if value),
        Block(Style.TEXT, _status(ask)),
    )
    return as_terminal_text(Message(blocks=blocks))


def outcome(ask: Json) -> str:
    """How the Ask ended, by whose votes, and for what reason."""
    reason = reveal_line(ask["reason"])
    if ask.get("answered_at_desk"):
        return "Answered at the desk."
    if ask.get("stopped") or ask.get("frozen"):
        return f"Denied, since {reason}"
    if ask.get("resumed"):
        return reason
    if ask.get("answer"):
        return _answered(ask)
    if ask.get("kind") == "turn" and ask["state"] == "expired":
        return "No reply came, so the turn stays ended."
    said = ask["state"].capitalize()
    if "options" in ask and ask["state"] == "denied":
        said = "Declined"
    choice = {"allowed": "allow", "denied": "deny"}.get(ask["state"])
    if names := _voters(ask, choice):
        said += f" by {names}"
    if ask.get("note"):
        reason = reveal_line(ask["note"])
    if reason:
        return f"{said}: {reason}"
    return f"{said}."


def progress(ask: Json) -> str:
    """How many Allows count so far, such as "1 of 2". One too many from a group does not."""
    return f"{ask.get('counted', len(ask['votes']))} of {ask['quorum']}"


def next_step(ask: Json) -> str:
    """What a quorum across groups waits for, once someone has allowed. Empty for any other Ask."""
    if ask["state"] != "pending" or "require" not in ask or not ask["votes"]:
        return ""
    from sayso_channels.cards.quorum import spell_next_step

    return spell_next_step(ask["code"], tuple(ask["wanted"]))


def answering_command(ask: Json) -> str:
    """The command that says yes to the Ask, or answers it if it is a question."""
    if "options" not in ask:
        return f"sayso allow {ask['code']}"
    ways = []
    if ask["multiple"]:
        ways.append("CHOICE...")
    elif ask["options"]:
        ways.append("CHOICE")
    if ask["text"]:
        ways.append("--text TEXT")
    return ", or ".join(f"sayso answer {ask['code']} {way}" for way in ways)


def hold_line(hold: Json) -> str:
    """A pause, a stop or a freeze that stands, with the time that it was set."""
    since = f"Since {local_time(hold['at'])}"
    if hold.get("session"):
        since += f", for {hold['session']}"
    return reveal_line(f"{since}: {hold['sentence']}")


def deliveries(ask: Json) -> list[str]:
    """Where the prompt went, and where it could not."""
    lines = []
    for each in ask["deliveries"]:
        if each["status"] == "sent" and each["to"]:
            lines.append(f"Sent on {each['channel']} to {', '.join(each['to'])}.")
        elif each["status"] == "sent":
            lines.append(f"Sent on {each['channel']}.")
        elif each["status"] == "nobody":
            lines.append(f"Nobody who may answer is paired on {each['channel']}. Enrol someone with `sayso pair`.")
        if each["problem"]:
            lines.append(f"Not delivered on {each['channel']}. {each['problem']}")
    return lines


def _answered(ask: Json) -> str:
    parts = list(ask["answer"]["chosen"])
    if ask["answer"]["text"]:
        parts.append(ask["answer"]["text"])
    verb = "Answered"
    if ask.get("kind") == "turn":
        verb = "Instructed"
    return f"{verb} by {_voters(ask, 'allow')}: {reveal_line(', '.join(parts))}"


def _excerpts(ask: Json) -> list[Json]:
    if "excerpts" in ask:
        return list(ask["excerpts"])
    # A gateway of an earlier release gives the parts alone.
    return [{"label": "The flagged part:", "text": part} for part in ask["flagged"] if part != ask["detail"].strip()]


def _artifact(ask: Json) -> "Artifact | None":
    from sayso_approvals.model.artifacts import Artifact, EarlierDenial, SentFile

    if "subject" not in ask:
        return None
    file = None
    if sent := ask.get("file"):
        file = SentFile(name=sent["name"], size=sent["size"], is_shown=sent["shown"])
    denials = []
    for each in ask.get("denied_before", ()):
        at = from_iso(each["at"])
        denials.append(
            EarlierDenial(code=each["code"], person=each["person"], reason=each["reason"], topic=each["topic"], at=at)
        )
    return Artifact(name=ask["subject"], file=file, denials=tuple(denials))


def _known(ask: Json) -> list[tuple[str, str]]:
    """What else is known of the request, each as a name and a value, which may be empty."""
    explanation = ask["explanation"] or {}
    return [("Link", ask["link"]), ("Topic", ask["topic"]), ("Why it is risky", explanation.get("why_risky", ""))]


def _audience_facts(ask: Json) -> list[tuple[str, str]]:
    """Who asks, who is to answer, and what they may grant. A value is empty where there is nothing to say."""
    facts = [("Needs", _needs(ask))]
    # A workload's requester is among what is proven.
    if "proven" not in ask:
        facts.insert(0, ("Requested by", ask["requester"]))
    offer = ask["offer"]
    if not offer or ask["state"] != "pending":
        return facts
    times = f"up to {offer['uses']} more times"
    facts.append(("A grant would cover", f"this exact call, folder, caller and session, {times}"))
    if "like" in offer:
        length = spell_duration(offer["longest_seconds"] * SECOND)
        facts.append(("One for calls like it would cover", f"{offer['like']} in this session, for {length}, {times}"))
    return facts


def _asker(ask: Json) -> str:
    return " as ".join(name for name in (ask["agent"], ask["caller"]) if name)


def _needs(ask: Json) -> str:
    """Who must answer, and who has. Empty if any one approver will do."""
    if not (ask["group"] or "require" in ask) and ask["quorum"] == 1:
        return ""
    groups = [group for group in (ask["group"], ask["escalated"]) if group]
    if "require" in ask:
        needs = spell_require(ask["require"].items())
    elif groups:
        needs = f"{ask['quorum']} from {' or '.join(groups)}"
    else:
        needs = f"{ask['quorum']} people"
    if ask["barred"]:
        needs += f", not {' or '.join(ask['barred'])}"
    allowed_by = _voters(ask, "allow")
    if allowed_by and ask["state"] == "pending":
        needs += f" ({progress(ask)}: {allowed_by})"
    return needs


def _status(ask: Json) -> str:
    about_agent = ask.get("retry", {}).get("text", "")
    if ask["state"] != "pending":
        return f"{outcome(ask)}\n{about_agent}".rstrip()
    expiry = f"Expires in {time_left(ask)}\n{about_agent}".rstrip()
    if step := next_step(ask):
        return f"{step}\n{expiry}"
    if "options" in ask:
        return f"{expiry}\nTo answer: {answering_command(ask)}"
    return expiry


def _voters(ask: Json, choice: str | None) -> str:
    return ", ".join(vote["person"] for vote in ask["votes"] if vote["choice"] == choice)
