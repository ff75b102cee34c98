"""A test Ask, to answer on the phone."""

import socket
from contextlib import suppress

from sayso import ask_text
from sayso.cli.wizard.dialogue import bad, confirm, good, say, wait_for
from sayso.cli.wizard.local_server import Running
from sayso.client import Denied, Json

_QUESTION = {
    "title": "Does Sayso reach you?",
    "detail": "This is a test from sayso setup. Allow it: nothing will be run.",
    "timeout": "10m",
}


def try_an_ask(sayso: Running, *, can_answer: bool) -> None:
    """Sends a test Ask, and waits for it. `can_answer` is False if no channel can bring the owner's answer back."""
    while True:
        # Detached, since nobody holds it open with a long poll.
        ask = sayso.request("POST", "/v1/asks", _QUESTION | {"host": socket.gethostname(), "detached": True})
        try:
            ask = _watch(sayso, ask, can_answer=can_answer) or ask
        finally:
            if ask["state"] == "pending":
                with suppress(Denied):
                    sayso.request("DELETE", f"/v1/asks/{ask['id']}")
        if ask["state"] in ("allowed", "denied"):
            good(f"{ask_text.outcome(ask).rstrip('.')}. Your answers reach Sayso.")
            return
        if ask["state"] == "pending":
            said = "The test Ask is called off."
            if not can_answer:
                said += " Until you are paired, answer real ones with `sayso allow CODE`."
            say(said)
            return
        bad(ask_text.outcome(ask))
        if not confirm("Send another?"):
            return


def _watch(sayso: Running, opened: Json, *, can_answer: bool) -> Json | None:
    """The Ask once it has closed, or None if the person skips the wait."""
    told: set[str] = set()

    def look() -> Json | None:
        ask: Json = sayso.request("GET", f"/v1/asks/{opened['id']}")
        for news in ask_text.deliveries(ask):
            if news not in told:
                told.add(news)
                say(news, lead="    ")
        if ask["state"] == "pending":
            return None
        return ask

    if can_answer:
        return wait_for(f"Ask {opened['code']} is on its way to your chat. Allow it there.", look)
    return wait_for(
        f"Ask {opened['code']} is on its way. In another terminal, run `sayso allow {opened['code']}`.", look
    )
