"""An Ask that is in no store, for tests of how it is shown."""

from channel_contracts.stage import EXPLANATION
from sayso_approvals.model.asks import Ask, Route, Subject


def ask_about(**subject):
    subject = Subject(**{"title": "Delete", "tool": "Bash", "explanation": EXPLANATION} | subject)
    return Ask(
        id="a" * 32,
        code="K7M2Q",
        subject=subject,
        route=Route(),
        caller="local",
        caller_id="local",
        digest="",
        created=0,
        deadline=300_000,
    )
