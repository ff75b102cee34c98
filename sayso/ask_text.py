"""An Ask, as the HTTP API gives it, in words for a terminal.

`describe` prints the card's own blocks, as the terminal channel does. It adds only what a terminal says differently.
"""

from datetime import datetime

from sayso.client import Json, seconds_left
from sayso_base.text.visible import reveal_line
from sayso_base.times import SECOND, spell_duration


def local_time(moment: str) -> str:
    """An ISO timestamp in this machine's time zone, to the second."""
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def time_left(ask: Json) -> str:
    """How long the Ask has until its deadline, such as "4m 30s"."""
    return spell_duration(round(seconds_left(ask) * SECOND))


def describe(ask: Json) -> str:
    """All that a person must read before answering. Nothing is clipped."""
    # Every command imports this module, and most show no Ask.
    from sayso_approvals.model.asks import Excerpt, Subject
    from sayso_channels import Block, Message, Style
    from sayso_channels.cards.content import request_blocks, stakes_blocks
    from sayso_channels.cards.terminal_text import as_terminal_text

    excerpts = tuple(Excerpt(label=each["label"], text=each["text"]) for each in _excerpts(ask))
    subject = Subject(title=ask["title"], body=ask["detail"], excerpts=excerpts, fields=tuple(_facts(ask)))
    blocks = (
        Block(Style.HEADING, f"{ask['code']}  {reveal_line(ask['title'])}"),
        *stakes_blocks(ask.get("stakes", ())),
        *request_blocks(subject),
        Block(Style.TEXT, _status(ask)),
    )
    return as_terminal_text(Message(blocks=blocks))


def outcome(ask: Json) -> str:
    """How the Ask ended, by whose votes, and for what reason."""
    choice = {"allowed": "allow", "denied": "deny"}.get(ask["state"])
    said = ask["state"].capitalize()
    if names := _voters(ask, choice):
        said += f" by {names}"
    if ask["reason"]:
        return f"{said}: {reveal_line(ask['reason'])}"
    return f"{said}."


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


def _excerpts(ask: Json) -> list[Json]:
    if "excerpts" in ask:
        return list(ask["excerpts"])
    # A gateway of an earlier release gives the parts alone.
    return [{"label": "The flagged part:", "text": part} for part in ask["flagged"] if part != ask["detail"].strip()]


def _facts(ask: Json) -> list[tuple[str, str]]:
    """The caller's fields, and then Sayso's, each as a name and a value."""
    facts = [*ask["fields"].items(), ("Link", ask["link"]), ("Topic", ask["topic"])]
    explanation = ask["explanation"] or {}
    facts.append(("Why it is risky", explanation.get("why_risky", "")))
    facts.append(("From", _origin(ask)))
    facts.append(("Requested by", ask["requester"]))
    facts.append(("Needs", _needs(ask)))
    if ask["offer"] and ask["state"] == "pending":
        terms = f"this exact call, folder, caller and session, up to {ask['offer']['uses']} more times"
        facts.append(("A grant would cover", terms))
    return [(name, value) for name, value in facts if value or name in ask["fields"]]


def _origin(ask: Json) -> str:
    parts = (("", ask["agent"]), ("as ", ask["caller"]), ("on ", ask["host"]), ("in ", ask["cwd"]))
    return " ".join(word + value for word, value in parts if value).removeprefix("as ")


def _needs(ask: Json) -> str:
    """Who must answer, and who has. Empty if any one approver will do."""
    if not ask["group"] and ask["quorum"] == 1:
        return ""
    groups = [group for group in (ask["group"], ask["escalated"]) if group]
    if groups:
        needs = f"{ask['quorum']} from {' or '.join(groups)}"
    else:
        needs = f"{ask['quorum']} people"
    if ask["barred"]:
        needs += f", not {' or '.join(ask['barred'])}"
    allowed_by = _voters(ask, "allow")
    if allowed_by and ask["state"] == "pending":
        needs += f" ({len(ask['votes'])} of {ask['quorum']}: {allowed_by})"
    return needs


def _status(ask: Json) -> str:
    if ask["state"] == "pending":
        return f"Expires in {time_left(ask)}"
    return outcome(ask)


def _voters(ask: Json, choice: str | None) -> str:
    return ", ".join(vote["person"] for vote in ask["votes"] if vote["choice"] == choice)
