"""An Ask that is in no store, for tests of how it is shown."""

from msgspec.structs import replace

from channel_contracts.stage import EXPLANATION
from sayso_approvals.model.artifacts import EarlierDenial
from sayso_approvals.model.asks import Ask, Route, Subject
from sayso_engine.model.plain_asks import Question, subject_of_question, with_artifact
from sayso_engine.model.sent_artifacts import File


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


DENIAL = EarlierDenial(code="P3X9A", person="bo", reason="It drops a table", topic="prod-eu", at=0)
CLAIMS = (("repository", "acme/shop"), ("ref", "refs/heads/main"))
ACROSS_GROUPS = Route(quorum=2, require=(("sre", 1), ("security", 1)))


def deploy(*, content=None, name="plan.txt", denials=(), proven=(), **sent):
    """What people are shown of a plain Ask. `content` is that of its file."""
    if content is not None:
        sent["file"] = File(content, name)
    subject = subject_of_question(Question(**{"title": "Deploy?"} | sent), "")
    if denials:
        subject = with_artifact(subject, replace(subject.artifact, denials=denials))
    return replace(subject, proven=proven)
