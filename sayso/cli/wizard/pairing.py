"""Pairing the owner's chat account."""

from datetime import UTC, datetime

from sayso.cli.wizard import qr
from sayso.cli.wizard.dialogue import bad, confirm, good, say, show, wait_for
from sayso.cli.wizard.local_server import Running
from sayso.config.channel_checks import Checked
from sayso_approvals.model.roster import OWNER
from sayso_channels.platforms.guides import GUIDES


def pair(sayso: Running, name: str, kind: str, checked: Checked) -> None:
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
        landed = _landed(sayso, name, kind, before, datetime.fromisoformat(minted["expires_at"]))
        if landed:
            good(f"Paired on {title}. You are {OWNER}.")
            return
        if landed is None:
            say(f"Not paired on {title}. To do it later, run `sayso pair`.")
            return
        bad("That code has expired.")
        if not confirm("Make another?"):
            return


def _offer(code: str, kind: str, title: str, checked: Checked) -> None:
    where = GUIDES[kind].pairing if kind in GUIDES else "Open a direct chat with the bot."
    link = checked.deep_link(code)
    say()
    if link:
        picture = qr.drawn(link)
        then = f", and {'tap Start' if kind == 'telegram' else 'send the message'}" if checked.link_carries_code else ""
        how = "Scan this with your phone, or open the link" if picture else "Open the link"
        say(f"{how}{then or f', to find the bot in {title}'}:")
        if picture:
            print(picture, end="")
        show(link)
    say("Or send the bot this in a direct message:" if checked.link_carries_code else f"{where} Send it this:")
    show(f"pair {code}")


def _landed(sayso: Running, name: str, kind: str, before: set[str], expires: datetime) -> bool | None:
    """False if the code expired, and None if the person would not wait."""

    def look() -> bool | None:
        if _accounts(sayso, name, kind) - before:
            return True
        return False if datetime.now(UTC) > expires else None

    return wait_for("Waiting for your message...", look)


def _accounts(sayso: Running, name: str, kind: str) -> set[str]:
    people = sayso.request("GET", "/v1/admin/people")
    accounts = (each for person in people if person["name"] == OWNER for each in person["accounts"])
    return {f"{each['id']} {each['paired_at']}" for each in accounts if (each["channel"], each["type"]) == (name, kind)}
