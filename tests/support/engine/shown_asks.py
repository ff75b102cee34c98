"""An Ask about a real call in a real folder, as each of its readers gets it."""

from dataclasses import dataclass

import msgspec

from sayso.ask_text import describe
from sayso.server.console.diffs import diff_of
from sayso_approvals.model.asks import Ask
from sayso_approvals.model.records import ask_view
from sayso_channels import Controls, Traits
from sayso_channels.cards.card import Card
from sayso_engine.analysis.paths import Own
from sayso_engine.facts.local import LocalFacts
from sayso_engine.model.calls import Call
from sayso_engine.model.facts import Facts
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.policy import read_policy
from sayso_engine.subjects.subjects import subject_of
from tests.support.sample_asks import ask_about


@dataclass
class Shown:
    ask: Ask

    def card(self, size=4000):
        return Card(self.ask, Traits(size=size, controls=Controls.BUTTONS), lambda message: len(message.text))

    @property
    def chat(self):
        card = self.card()
        assert card.whole
        return "\n".join(each.text for each in [*map(card.part, range(1, card.leading + 1)), card.last()])

    @property
    def terminal(self):
        return describe(ask_view(self.ask))

    @property
    def diff(self):
        return [(run.kind, run.lines) for run in diff_of(self.ask.subject).runs]

    @property
    def stored(self):
        return msgspec.json.encode(self.ask).decode()


class Project:
    def __init__(self, engine, catalog, folder):
        self._engine = engine
        self._catalog = catalog
        self.home = folder / "home"
        self.folder = self.home / "project"
        self.sayso_home = folder / "state"
        self.policy = folder / "policy.toml"
        (self.folder / ".git").mkdir(parents=True)
        self.sayso_home.mkdir()
        self.policy.write_text("# Nothing of its own.\n")

    def write(self, name, text):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(file)

    def call(self, tool, tool_input, **more):
        return Call(tool=tool, input=tool_input, cwd=str(self.folder), home=str(self.home), **more)

    def judge(self, call, *, local=True, **more):
        policy = read_policy(self.policy, self._catalog)
        facts = LocalFacts() if local else Facts()
        return self._engine.judge(call, policy, {}, facts, Own(str(self.sayso_home)), **more)

    def verdict(self, tool="Bash", /, **tool_input):
        return self.judge(self.call(tool, tool_input))

    def shown(self, tool="Bash", /, *, local=True, **tool_input):
        call = self.call(tool, tool_input, min_verdict=Level.ASK)
        subject = subject_of(call, self.judge(call, local=local), LocalFacts() if local else Facts())
        return shown_as(subject)


def shown_as(subject):
    return Shown(msgspec.structs.replace(ask_about(), subject=subject))
