"""What an agent is told about a verdict."""

from sayso_approvals.asks import Ask, Explanation, State
from sayso_channels.wording import outcome
from sayso_engine.verdicts import Verdict


def for_verdict(verdict: Verdict) -> str:
    return f"Sayso denied this call ({', '.join(verdict.rules)}). {_explained(verdict.explanation)}"


def for_ask(ask: Ask) -> str:
    told = f"Sayso asked about this call ({ask.code}). {outcome(ask)}"
    if ask.state is State.ALLOWED or ask.subject.explanation is None:
        return told
    return f"{told}\n{_explained(ask.subject.explanation)}\nDo not try to get the same effect another way."


def _explained(explanation: Explanation) -> str:
    return f"{explanation.summary}. {explanation.what} {explanation.why_risky} {explanation.suggested_action}"
