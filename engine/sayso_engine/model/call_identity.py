"""When two calls count as the same, for each kind of standing answer, and the verdict that the second then gets.

One call can meet three gates in a row: the agent's hook, the agent's own prompt, and the MCP proxy. An Allow at one
leaves a pass, good once, for each of the later ones. A grant and a refusal are for the call when it is made again.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import msgspec

from sayso_approvals.model.asks import Choice
from sayso_approvals.model.standing import Standing
from sayso_base.keyring import Keyring
from sayso_engine.model.calls import Call
from sayso_engine.model.verdicts import Finding, FindingKind, Level, Verdict


class Door(Enum):
    API = auto()
    HOOK = auto()
    PROMPT = auto()


@dataclass(frozen=True)
class Names:
    """The names under which answers to one call stand."""

    call: Call
    door: Door
    caller_id: str
    keyring: Keyring

    def passes_left(self) -> tuple[str, ...]:
        call = self.call
        to_prompt = [self._for_prompt()] if self.door is Door.HOOK else []
        if self.door is Door.API or not call.tool.startswith("mcp__"):
            return tuple(to_prompt)
        # A prompt's payload has no id, and some agents give none at all. Cursor does not name the server either.
        return (*to_prompt, self._for_proxy(call.call_id, "" if call.call_id else call.tool.split("__")[1]))

    def passes_taken(self) -> tuple[str, ...]:
        call = self.call
        if self.door is Door.PROMPT:
            return (self._for_prompt(),)
        if not call.proxied or not call.tool.startswith("mcp__"):
            return ()
        by_id = [self._for_proxy(call.call_id, "")] if call.call_id else []
        return (*by_id, *(self._for_proxy("", server) for server in (call.tool.split("__")[1], "cursor")))

    def refusal(self, verdict: Verdict) -> str:
        """Declining to trust a directory is no answer about the call that raised the question."""
        return self._name("refusal", self._exactly(), bool(verdict.trusts))

    def grant(self, verdict: Verdict) -> str:
        """The same line may come to do something else, as when its script is edited. So what was found counts too."""
        found = sorted({(finding.rule, finding.excerpt) for finding in verdict.findings})
        return self._name("grant", self._exactly(), found, verdict.scripts)

    def _exactly(self) -> object:
        call = self.call
        return [call.session, call.host, call.home, call.cwd, call.tool, self._input()]

    def _input(self) -> object:
        # A model words its description afresh each time, and Codex adds one on the way from its hook to its prompt.
        call = self.call
        return {key: value for key, value in call.input.items() if (call.tool, key) != ("Bash", "description")}

    def _for_prompt(self) -> str:
        return self._name("prompt", self.call.session, self.call.cwd, self.call.tool, self._input())

    def _for_proxy(self, call_id: str, server: str) -> str:
        """The proxy does not know the agent's session, and agents rewrite odd characters in names."""
        names = (re.sub(r"[^A-Za-z0-9]+", "_", each) for each in (server, self.call.tool.split("__", 2)[-1]))
        return self._name("proxy", call_id, *names, self.call.input)

    def _name(self, *parts: object) -> str:
        return self.keyring.digest("standing", msgspec.json.encode([self.caller_id, *parts], order="deterministic"))


def repeated(verdict: Verdict, answer: Standing) -> Verdict:
    """The verdict on an Ask to which an answer still stands."""
    who, said = ", ".join(answer.names), partial(msgspec.structs.replace, verdict.explanation)
    if answer.choice is Choice.DENY:
        what = f"Reason: {answer.reason.rstrip('.')}." if answer.reason else "They gave no reason."
        advice = "Do not repeat it, or try to get the same effect another way."
        told = said(summary=f"{who} has just denied this call ({answer.code})", what=what, suggested_action=advice)
        refusal = Finding("ask.just_denied", Level.DENY, told, kind=FindingKind.REFUSAL)
        return Verdict(Level.DENY, told, (refusal, *verdict.findings))
    if answer.grant:
        summary, what = f"{who}'s grant {answer.code} covers this call", f"Uses left after this: {answer.uses - 1}."
    else:
        summary, what = f"A person has just allowed this call ({answer.code})", "It was asked about at an earlier gate."
    told = said(summary=summary, what=what, suggested_action="Go ahead.")
    return Verdict(Level.ALLOW, told, (), verdict.marks, by_person=True, warnings=verdict.warnings)
