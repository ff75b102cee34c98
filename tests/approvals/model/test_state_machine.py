"""Votes, expiry, cancelling and revocation in any order against real Redis, beside a model of what should happen."""

import asyncio
import uuid
from collections import Counter
from dataclasses import dataclass, field

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from sayso_approvals.jobs.sweeper import Sweeper
from sayso_approvals.model.asks import Choice, State
from sayso_approvals.model.lifecycle import Cancelled
from sayso_approvals.redis.store import Store
from sayso_approvals.stores.all_stores import Approvals
from sayso_base.keyring import Keyring
from tests.support.enrolled import enrol, open_ask, records, vote

NAMES = st.sampled_from(["ana", "bo", "cy"])
CHANNELS = st.sampled_from(["slack", "telegram"])


@dataclass
class Model:
    id: str
    quorum: int
    state: State
    allows: set = field(default_factory=set)


def test_the_store_agrees_with_the_model(redis_url):
    reached = Counter()

    class Machine(RuleBasedStateMachine):
        asks = Bundle("asks")

        def __init__(self):
            super().__init__()
            self.runner = asyncio.Runner()
            self.run = self.runner.run
            self.approvals = Approvals(Store(redis_url, uuid.uuid4().hex, Keyring("k" * 32)))
            self.accounts = set()
            self.models = []

        def teardown(self):
            closed = Counter(each["ask"] for each in self.run(records(self.approvals, "ask.closed")))
            self.run(self.approvals.store.__aexit__())
            self.runner.close()
            assert closed == {model.id: 1 for model in self.models if model.state is not State.PENDING}
            reached.update((model.state, model.quorum > 1) for model in self.models)

        @initialize(target=asks)
        def begin(self):
            for name, channel in (("ana", "slack"), ("ana", "telegram"), ("bo", "slack")):
                self.pair(name, channel)
            model = self.open(2)
            self.allow_at_once(model, [("bo", "slack")])
            return model

        @rule(name=NAMES, channel=CHANNELS)
        def pair(self, name, channel):
            self.run(enrol(self.approvals, name, channel))
            self.accounts.add((name, channel))

        @rule(name=NAMES)
        def revoke(self, name):
            if any(each == name for each, _ in self.accounts):
                self.run(self.approvals.people.remove(name, by="test"))
            self.accounts = {account for account in self.accounts if account[0] != name}
            for model in self.models:
                model.allows.discard(name)

        @rule(target=asks, quorum=st.integers(1, 3))
        def open(self, quorum):
            ask = self.run(open_ask(self.approvals, quorum=quorum, timeout=600_000))
            enough = len({name for name, _ in self.accounts}) >= quorum
            self.models.append(Model(ask.id, quorum, State.PENDING if enough else State.UNDELIVERABLE))
            return self.models[-1]

        @rule(model=asks, voters=st.lists(st.tuples(NAMES, CHANNELS), min_size=1, max_size=4))
        def allow_at_once(self, model, voters):
            async def together():
                await asyncio.gather(*(vote(self.approvals, model, n, Choice.ALLOW, c) for n, c in voters))

            self.run(together())
            model.allows |= {name for name, _ in self.accounts.intersection(voters)}
            if len(model.allows) >= model.quorum:
                self.close(model, State.ALLOWED)

        @rule(model=asks, name=NAMES, channel=CHANNELS)
        def deny(self, model, name, channel):
            self.run(vote(self.approvals, model, name, Choice.DENY, channel))
            if (name, channel) in self.accounts:
                self.close(model, State.DENIED)

        @rule(model=asks)
        def cancel(self, model):
            self.run(self.approvals.ledger.apply(model.id, Cancelled()))
            self.close(model, State.CANCELLED)

        @rule(model=asks, swept=st.booleans(), name=NAMES)
        def pass_the_deadline(self, model, swept, name):
            """Redis's clock cannot be moved, so the stored deadline is."""
            store = self.approvals.store
            ask = self.run(self.approvals.ledger.get(model.id))
            stored = self.run(store.call("HGET", store.keys.ask(ask.id), "ask"))
            overdue = stored.replace(f'"deadline":{ask.deadline}', f'"deadline":{ask.created}')
            self.run(store.call("HSET", store.keys.ask(ask.id), "ask", overdue))
            self.run(store.call("ZADD", store.keys.due(), "XX", ask.created, ask.id))
            if swept:
                self.run(Sweeper(store, self.approvals.ledger).sweep())
            else:
                self.run(vote(self.approvals, model, name, Choice.ALLOW, "slack"))
            self.close(model, State.EXPIRED)

        def close(self, model, state):
            model.state = state if model.state is State.PENDING else model.state

        @invariant()
        def agrees(self):
            pending = {model.id for model in self.models if model.state is State.PENDING}
            assert set(self.run(self.approvals.ledger.pending_ids())) == pending
            for model in self.models:
                assert self.run(self.approvals.ledger.get(model.id)).state is model.state

    options = settings(
        max_examples=30, stateful_step_count=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(seed(2026)(Machine), settings=options)
    assert {state for state, _ in reached} == set(State)
    assert reached[State.ALLOWED, True]
