"""An Ask, as the HTTP API gives it, written out for a terminal."""

from datetime import datetime

from sayso.client import Json, seconds_left
from sayso_base.text.visible import reveal, reveal_line
from sayso_base.times import SECOND, spell_duration


def local_time(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def time_left(ask: Json) -> str:
    return spell_duration(round(seconds_left(ask) * SECOND))


def describe(ask: Json) -> str:
    """All of it. The caller's own lines are set behind a bar, so that none can pass for Sayso's."""
    lines = [f"{ask['code']}  {reveal_line(ask['title'])}"]
    lines += _barred(ask["detail"])
    for excerpt in _excerpts(ask):
        lines += [f"  {reveal_line(excerpt['label'])}", *_barred(excerpt["text"])]
    facts = [*ask["fields"].items(), ("Link", ask["link"]), ("Topic", ask["topic"])]
    facts.append(("Why it is risky", ask["explanation"]["why_risky"] if ask["explanation"] else ""))
    origin = (("", ask["agent"]), ("as ", ask["caller"]), ("on ", ask["host"]), ("in ", ask["cwd"]))
    facts.append(("From", " ".join(word + value for word, value in origin if value).removeprefix("as ")))
    facts += [("Requested by", ask["requester"]), ("Needs", _needs(ask))]
    if ask["offer"] and ask["state"] == "pending":
        terms = f"this exact call, folder, caller and session, up to {ask['offer']['uses']} more times"
        facts.append(("A grant would cover", terms))
    lines += [f"  {reveal_line(name)}: {reveal_line(value)}" for name, value in facts if value or name in ask["fields"]]
    lines.append(f"  Expires in {time_left(ask)}" if ask["state"] == "pending" else f"  {outcome(ask)}")
    return "\n".join(lines)


def _excerpts(ask: Json) -> list[Json]:
    if "excerpts" in ask:
        return list(ask["excerpts"])
    # A gateway of an earlier release gives the parts alone.
    return [{"label": "The flagged part:", "text": part} for part in ask["flagged"] if part != ask["detail"].strip()]


def _needs(ask: Json) -> str:
    if not ask["group"] and ask["quorum"] == 1:
        return ""
    groups = " or ".join(filter(None, (ask["group"], ask["escalated"])))
    allowed = ", ".join(vote["person"] for vote in ask["votes"] if vote["choice"] == "allow")
    return (
        f"{ask['quorum']} {f'from {groups}' if groups else 'people'}"
        + (f", not {' or '.join(ask['barred'])}" if ask["barred"] else "")
        + (f" ({len(ask['votes'])} of {ask['quorum']}: {allowed})" if allowed and ask["state"] == "pending" else "")
    )


def outcome(ask: Json) -> str:
    choice = {"allowed": "allow", "denied": "deny"}.get(ask["state"])
    names = ", ".join(vote["person"] for vote in ask["votes"] if vote["choice"] == choice)
    said = ask["state"].capitalize() + (f" by {names}" if names else "")
    return f"{said}: {reveal_line(ask['reason'])}" if ask["reason"] else f"{said}."


def deliveries(ask: Json) -> list[str]:
    """Where the prompt went, and where it could not."""
    lines = []
    for each in ask["deliveries"]:
        if each["status"] == "sent":
            lines.append(f"Sent on {each['channel']}" + (f" to {', '.join(each['to'])}." if each["to"] else "."))
        if each["status"] == "nobody":
            lines.append(f"Nobody who may answer is paired on {each['channel']}. Enrol someone with `sayso pair`.")
        if each["problem"]:
            lines.append(f"Not delivered on {each['channel']}. {each['problem']}")
    return lines


def _barred(text: str) -> list[str]:
    return [f"  │ {line}" for line in reveal(text).split("\n")] if text else []
