"""Pairing the owner's chat account."""

from datetime import UTC, datetime
from enum import Enum, auto

from sayso.cli.wizard import qr
from sayso.cli.wizard.dialogue import bad, confirm, good, say, show, wait_for
from sayso.cli.wizard.local_server import Running
from sayso.config.channel_checks import Checked
from sayso_approvals.model.roster import OWNER
from sayso_channels.platforms.guides import GUIDES


class _Pairing(Enum):
    DONE = auto()
    EXPIRED = auto()
    SKIPPED = auto()


def pair(sayso: Running, name: str, kind: str, checked: Checked) -> None:
    """Shows a pairing code for the channel `name`, and waits until the owner has sent it or gives up."""
    title = GUIDES[kind].title if kind in GUIDES else kind
    if _accounts(sayso, name, kind):
        good(f"You are paired on {name} already.")
        if not confirm("Pair again, for a new bot or another account?", default=False):
            return
    if checked.invite:
        say(f"If the bot is not in a {title} server of yours yet, add it with this link:")
        show(checked.invite)
    while True:
        before = _accounts(sayso, name, kind)
        minted = sayso.request("POST", "/v1/admin/pairing-codes", {"person": OWNER})
        _offer(minted["code"], kind, title, checked)
        pairing = _await_pairing(sayso, name, kind, before, datetime.fromisoformat(minted["expires_at"]))
        if pairing is _Pairing.DONE:
            good(f"Paired on {title}. You are {OWNER}.")
            return
        if pairing is _Pairing.SKIPPED:
            say(f"Not paired on {title}. To do it later, run `sayso pair`.")
            return
        bad("That code has expired.")
        if not confirm("Make another?"):
            return


def _offer(code: str, kind: str, title: str, checked: Checked) -> None:
    say()
    if link := checked.deep_link(code):
        if not checked.link_carries_code:
            purpose = f"to find the bot in {title}"
        elif kind == "telegram":
            purpose = "and tap Start"
        else:
            purpose = "and send the message"
        if picture := qr.drawn(link):
            say(f"Scan this with your phone, or open the link, {purpose}:")
            print(picture, end="")
        else:
            say(f"Open the link, {purpose}:")
        show(link)
    if checked.link_carries_code:
        say("Or send the bot this in a direct message:")
    elif kind in GUIDES:
        say(f"{GUIDES[kind].pairing} Send it this:")
    else:
        say("Open a direct chat with the bot. Send it this:")
    show(f"pair {code}")


def _await_pairing(sayso: Running, name: str, kind: str, before: set[str], expires: datetime) -> _Pairing:
    def look() -> _Pairing | None:
        if _accounts(sayso, name, kind) - before:
            return _Pairing.DONE
        if datetime.now(UTC) > expires:
            return _Pairing.EXPIRED
        return None

    return wait_for("Waiting for your message...", look) or _Pairing.SKIPPED


def _accounts(sayso: Running, name: str, kind: str) -> set[str]:
    """The owner's accounts on a channel, each with when it was paired, so that pairing one again shows."""
    found = set()
    for person in sayso.request("GET", "/v1/admin/people"):
        if person["name"] != OWNER:
            continue
        for account in person["accounts"]:
            if account["channel"] == name and account["type"] == kind:
                found.add(f"{account['id']} {account['paired_at']}")
    return found
