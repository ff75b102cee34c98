from sayso.ask_text import describe

DENIED = {
    "code": "K7M2Q",
    "state": "denied",
    "title": "Deploy?",
    "detail": "make deploy\n\nmake check",
    "excerpts": [{"label": "Flagged in the script x.sh:", "text": "git push -f"}],
    "fields": {"Version": "2", "Note": ""},
    "link": "https://example.org/1",
    "topic": "prod",
    "explanation": {"why_risky": "It cannot be undone."},
    "agent": "ci",
    "caller": "builds",
    "host": "box",
    "cwd": "/srv",
    "requester": "ana",
    "group": "sre",
    "escalated": "leads",
    "quorum": 2,
    "barred": ["ana"],
    "offer": None,
    "votes": [{"person": "bo", "choice": "deny"}],
    "reason": "not today",
}


def test_an_ask_is_described_in_full():
    assert describe(DENIED).split("\n") == [
        "K7M2Q  Deploy?",
        "  │ make deploy",
        "  │ ",
        "  │ make check",
        "  Flagged in the script x.sh:",
        "  │ git push -f",
        "  Version: 2",
        "  Note: ",
        "  Link: https://example.org/1",
        "  Topic: prod",
        "  Why it is risky: It cannot be undone.",
        "  From: ci as builds on box in /srv",
        "  Requested by: ana",
        "  Needs: 2 from sre or leads, not ana",
        "  Denied by bo: not today",
    ]


def test_nothing_is_clipped():
    long = "x" * 100_000
    assert describe(DENIED | {"title": long, "detail": long}).count(long) == 2


def test_the_callers_text_cannot_pass_for_saysos_or_act_on_the_terminal():
    forged = "a\x1b[2J\r\nAllowed by owner."
    shown = describe(DENIED | {"title": forged, "detail": forged, "fields": {forged: forged}, "host": forged})
    assert "\x1b" not in shown
    assert "\r" not in shown
    assert not any(line.strip().startswith("Allowed") for line in shown.split("\n"))
